//! What Anthropic refuses, but for signatures.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::blocks;
use crate::support::chat::list;
use crate::support::chat::rules::{Verdict, check_root_schema, check_word, only, refuse_if};
use crate::support::http::Request;

pub struct Facts {
    pub window: usize,
    max_cap: u64,
    max_images: usize,
    is_adaptive: bool,
    efforts: &'static [&'static str],
    pub binds_thinking: bool,
}

impl Facts {
    pub fn of(model: &str) -> Option<Self> {
        let newest = Self {
            window: 1_000_000,
            max_cap: 128_000,
            max_images: 600,
            is_adaptive: true,
            efforts: &["low", "medium", "high", "xhigh", "max"],
            binds_thinking: true,
        };
        match model.strip_prefix("claude-")? {
            "fable-5-2" | "opus-5-6" | "opus-5-5" | "sonnet-5-6" | "sonnet-5-5" | "haiku-5-5" => {
                Some(newest)
            }
            "sonnet-4-6" => Some(Self {
                efforts: &["low", "medium", "high", "max"],
                binds_thinking: false,
                ..newest
            }),
            "haiku-4-5" | "haiku-4-5-20251001" => Some(Self {
                window: 200_000,
                max_cap: 64_000,
                max_images: 100,
                is_adaptive: false,
                efforts: &[],
                binds_thinking: false,
            }),
            _ => None,
        }
    }
}

pub fn check(request: &Request, body: &Value, facts: &Facts, allows_extras: bool) -> Verdict {
    refuse_if(
        request.header("anthropic-version") != Some("2023-06-01"),
        "anthropic-version: header is required",
    )?;
    if !allows_extras {
        known_fields(body)?;
    }
    refuse_if(body["stream"] != true, "only streams are played")?;
    let cap = body["max_tokens"].as_u64().unwrap_or(0);
    refuse_if(
        !(1..=facts.max_cap).contains(&cap),
        format!("max_tokens: {cap} is out of range"),
    )?;
    thinking(request, body, facts, cap)?;
    tools(body, allows_extras)?;
    check_messages(body)?;
    images(body, facts)?;
    cache_marks(body)
}

/// Each block of each message, and those inside results.
fn all_blocks(body: &Value) -> Vec<Value> {
    let outer = list(&body["messages"])
        .iter()
        .flat_map(|message| blocks(&message["content"]));
    outer
        .flat_map(|block| [blocks(&block["content"]), vec![block]].concat())
        .collect()
}

/// No sampling field is among them.
fn known_fields(body: &Value) -> Verdict {
    only(
        body,
        "model max_tokens stream system messages tools tool_choice thinking output_config",
    )?;
    only(
        &body["thinking"],
        "type display budget_tokens block_binding",
    )?;
    only(&body["output_config"], "effort")?;
    for tool in list(&body["tools"]) {
        only(tool, "name description input_schema cache_control")?;
    }
    for message in list(&body["messages"]) {
        only(message, "role content")?;
    }
    all_blocks(body).iter().try_for_each(|block| {
        let own = match block["type"].as_str().unwrap_or("") {
            "text" => "text citations",
            "image" => "source",
            "thinking" => "thinking signature",
            "redacted_thinking" => "data",
            "tool_use" => "id name input",
            "tool_result" => "tool_use_id content is_error",
            other => return Err(format!("unknown block type: {other}")),
        };
        only(block, &format!("type cache_control {own}"))
    })
}

fn thinking(request: &Request, body: &Value, facts: &Facts, cap: u64) -> Verdict {
    let thinking = &body["thinking"];
    let budget = thinking["budget_tokens"].as_u64().unwrap_or(0);
    let is_valid = match thinking["type"].as_str() {
        Some("adaptive") => facts.is_adaptive && budget == 0,
        Some("enabled") => !facts.is_adaptive && (1024..cap).contains(&budget),
        Some("disabled") => !facts.is_adaptive,
        _ => thinking.is_null(),
    };
    refuse_if(
        !is_valid,
        format!("{} is not supported for this model", thinking["type"]),
    )?;
    let betas = request.header("anthropic-beta").unwrap_or("");
    refuse_if(
        thinking.get("block_binding").is_some()
            && !betas.contains("thinking-binding-controls-2026-08-01"),
        "thinking.block_binding: Extra inputs are not permitted",
    )?;
    let effort = body["output_config"]["effort"].as_str();
    refuse_if(
        effort.is_some_and(|effort| !facts.efforts.contains(&effort)),
        "This model does not support this effort level",
    )
}

fn tools(body: &Value, allows_extras: bool) -> Verdict {
    let tools = list(&body["tools"]);
    refuse_if(
        tools.is_empty() && !body["tool_choice"].is_null(),
        "tool_choice needs tools",
    )?;
    let mut names = BTreeSet::new();
    for tool in tools
        .iter()
        .filter(|tool| !allows_extras || tool.get("type").is_none())
    {
        check_word(&tool["name"])?;
        refuse_if(
            !names.insert(tool["name"].as_str()),
            "Tool names must be unique",
        )?;
        check_root_schema(&tool["input_schema"])?;
        let properties = tool["input_schema"]["properties"].as_object();
        for name in properties.into_iter().flat_map(|all| all.keys()) {
            check_word(&name.replace('.', "-").into())?;
        }
    }
    Ok(())
}

/// The rules that need no knowledge of the model.
pub fn check_messages(body: &Value) -> Verdict {
    const UNANSWERED: &str =
        "`tool_use` ids were found without `tool_result` blocks immediately after";
    let messages = list(&body["messages"]);
    let last = messages
        .last()
        .ok_or("messages: at least one message is required")?;
    refuse_if(
        last["role"] == "assistant",
        "This model does not support assistant message prefill",
    )?;
    let (mut open, mut used) = (BTreeSet::new(), BTreeSet::new());
    for message in messages {
        let content = blocks(&message["content"]);
        let last = content
            .last()
            .ok_or("all messages must have non-empty content")?;
        refuse_if(
            last["type"] == "thinking",
            "The final block in an assistant message cannot be `thinking`",
        )?;
        let results = content
            .iter()
            .take_while(|block| block["type"] == "tool_result")
            .count();
        for result in &content[..results] {
            refuse_if(
                !open.remove(&result["tool_use_id"].to_string()),
                "unexpected `tool_use_id` found in `tool_result` blocks",
            )?;
            let has_image = list(&result["content"])
                .iter()
                .any(|part| part["type"] == "image");
            refuse_if(
                result["is_error"] == true && has_image,
                "all content must be type `text` if `is_error` is true",
            )?;
        }
        refuse_if(!open.is_empty(), UNANSWERED)?;
        for block in &content[results..] {
            refuse_if(block["type"] == "tool_result", UNANSWERED)?;
            if block["type"] == "tool_use" {
                check_word(&block["id"])?;
                check_word(&block["name"])?;
                refuse_if(
                    !block["input"].is_object(),
                    "tool_use.input: Input should be an object",
                )?;
                refuse_if(
                    !used.insert(block["id"].to_string()),
                    "`tool_use` ids must be unique",
                )?;
                open.insert(block["id"].to_string());
            }
        }
    }
    let is_blank = |block: &Value| {
        block["type"] == "text" && block["text"].as_str().unwrap_or("").trim().is_empty()
    };
    let mut everything = all_blocks(body);
    everything.extend(blocks(&body["system"]));
    refuse_if(
        everything.iter().any(is_blank),
        "text content blocks must contain non-whitespace text",
    )
}

fn images(body: &Value, facts: &Facts) -> Verdict {
    let mut images = all_blocks(body);
    images.retain(|block| block["type"] == "image");
    refuse_if(images.len() > facts.max_images, "too many images")?;
    let max_side = if images.len() > 20 { 2000 } else { 8000 };
    for image in images {
        let source = &image["source"];
        let data = source["data"].as_str().unwrap_or("");
        refuse_if(
            source["type"] != "base64" || source["media_type"] != "image/png",
            "only PNGs are read",
        )?;
        refuse_if(data.len() > 10_000_000, "image exceeds 10 MB maximum")?;
        let header = BASE64_STANDARD
            .decode(data.get(..32).unwrap_or(""))
            .unwrap_or_default();
        let sides = header.get(16..24).ok_or("Could not process image")?;
        let is_too_long = |side: &[u8]| u32::from_be_bytes(side.try_into().unwrap()) > max_side;
        refuse_if(
            sides.chunks(4).any(is_too_long),
            "image dimensions exceed max allowed size",
        )?;
    }
    Ok(())
}

fn cache_marks(body: &Value) -> Verdict {
    let mut marked = [
        all_blocks(body),
        blocks(&body["system"]),
        list(&body["tools"]).to_vec(),
    ]
    .concat();
    marked.retain(|item| item.get("cache_control").is_some());
    refuse_if(
        marked.len() > 4,
        "A maximum of 4 blocks with cache_control may be provided",
    )?;
    marked.iter().try_for_each(|item| {
        let is_thinking = item["type"]
            .as_str()
            .is_some_and(|kind| kind.ends_with("thinking"));
        refuse_if(
            is_thinking || item["cache_control"]["type"] != "ephemeral",
            "invalid cache_control",
        )
    })
}
