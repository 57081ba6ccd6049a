//! What OpenAI refuses.

use std::collections::BTreeSet;

use serde_json::Value;

use super::encrypt;
use crate::support::chat::list;
use crate::support::chat::rules::{Verdict, check_root_schema, check_word, only, refuse_if};

pub fn check(body: &Value, secret: u64, allows_extras: bool) -> Verdict {
    let model = body["model"].as_str().unwrap_or("");
    let efforts: &[&str] = match model {
        "gpt-6.3-astra" | "gpt-6.2-sol" | "gpt-6-luna" => {
            &["low", "medium", "high", "xhigh", "max"]
        }
        "gpt-5" => &["low", "medium", "high"],
        "gpt-4.1" => &[],
        _ => return Err(format!("The requested model '{model}' does not exist.")),
    };
    let effort = body["reasoning"]["effort"].as_str();
    refuse_if(
        effort.is_some_and(|effort| !efforts.contains(&effort)),
        "Unsupported value: this 'reasoning.effort' is not supported with this model.",
    )?;
    if !allows_extras {
        known_fields(body)?;
    }
    refuse_if(body["stream"] != true, "only streams are played")?;
    refuse_if(body["store"] != false, "store must be false")?;
    let cap = body["max_output_tokens"].as_u64();
    refuse_if(
        cap.is_some_and(|cap| !(16..=128_000).contains(&cap)),
        "Invalid 'max_output_tokens'",
    )?;
    let cache_key = body["prompt_cache_key"].as_str().unwrap_or("");
    refuse_if(
        cache_key.len() > 64,
        "Invalid 'prompt_cache_key': string too long",
    )?;
    tools(body)?;
    check_pairing(body)?;
    reasoning(list(&body["input"]), secret, model)
}

fn known_fields(body: &Value) -> Verdict {
    only(
        body,
        "model instructions input stream store max_output_tokens reasoning include prompt_cache_key tools tool_choice",
    )?;
    only(&body["reasoning"], "effort summary")?;
    for tool in list(&body["tools"]) {
        only(tool, "type name description parameters strict")?;
        refuse_if(
            tool["strict"] != false,
            "without `strict: false`, optional arguments are required",
        )?;
    }
    for item in list(&body["input"]) {
        let own = match item["type"].as_str().unwrap_or("") {
            "message" => "role content phase",
            "reasoning" => "summary content encrypted_content",
            "function_call" => "call_id name arguments",
            "function_call_output" => "call_id output",
            other => return Err(format!("unknown item type: {other}")),
        };
        only(item, &format!("type id status {own}"))?;
        for part in list(&item["content"]).iter().chain(list(&item["output"])) {
            let is_valid = match part["type"].as_str().unwrap_or("") {
                "output_text" => item["role"] == "assistant" && part["text"].is_string(),
                "input_text" => item["role"] != "assistant" && part["text"].is_string(),
                "input_image" => part["image_url"]
                    .as_str()
                    .is_some_and(|url| url.starts_with("data:image/")),
                _ => false,
            };
            refuse_if(!is_valid, format!("Invalid value: {}", part["type"]))?;
        }
    }
    Ok(())
}

fn tools(body: &Value) -> Verdict {
    let tools = list(&body["tools"]);
    refuse_if(
        tools.len() > 128,
        "Invalid 'tools': array too long. Expected an array with maximum length 128",
    )?;
    for tool in tools.iter().filter(|tool| tool["type"] == "function") {
        check_word(&tool["name"])?;
        check_root_schema(&tool["parameters"])?;
        let properties = tool["parameters"]["properties"].as_object();
        for property in properties.into_iter().flat_map(|all| all.values()) {
            refuse_if(
                property["type"] == "array" && property["items"].is_null(),
                "array schema missing items",
            )?;
        }
        refuse_if(
            !tool["parameters"]["properties"].is_object(),
            "object schema missing properties",
        )?;
    }
    Ok(())
}

/// The rules that need no knowledge of the model.
pub fn check_pairing(body: &Value) -> Verdict {
    let mut open = BTreeSet::new();
    for item in list(&body["input"]) {
        let call = item["call_id"].as_str();
        if item["type"] == "function_call" {
            check_word(&item["call_id"])?;
            check_word(&item["name"])?;
            refuse_if(!item["arguments"].is_string(), "arguments must be a string")?;
            let id = item["id"].as_str();
            refuse_if(
                id.is_some_and(|id| !id.starts_with("fc_")),
                "Expected an ID that begins with 'fc'",
            )?;
            refuse_if(!open.insert(call), "Duplicate call_id")?;
        } else if item["type"] == "function_call_output" {
            refuse_if(
                !open.remove(&call),
                "No tool call found for function call output",
            )?;
        }
    }
    refuse_if(!open.is_empty(), "No tool output found for function call")
}

/// The ids of one reply's items share their middle part, as in `rs_7_0` and `fc_7_1`. In a reply
/// without reasoning, that part starts with `plain`.
fn reasoning(items: &[Value], secret: u64, model: &str) -> Verdict {
    let reply_of = |item: &Value| Some(item["id"].as_str()?.split('_').nth(1)?.to_owned());
    let mut reasoned = None;
    for (at, item) in items.iter().enumerate() {
        if item["type"] == "reasoning" {
            let ciphertext = item["encrypted_content"].as_str();
            refuse_if(
                ciphertext.is_none(),
                "Items are not persisted when `store` is set to false",
            )?;
            let right = encrypt(secret, model, item["id"].as_str().unwrap_or(""));
            refuse_if(ciphertext != Some(&right), "invalid_encrypted_content")?;
            reasoned = reply_of(item);
            refuse_if(
                items.get(at + 1).and_then(reply_of) != reasoned,
                "Item of type 'reasoning' was provided without its required following item",
            )?;
        } else if item["type"] == "function_call" || item["role"] == "assistant" {
            let reply = reply_of(item).filter(|reply| !reply.starts_with("plain"));
            refuse_if(
                reply.is_some() && reply != reasoned,
                "Item was provided without its required 'reasoning' item",
            )?;
        }
    }
    Ok(())
}
