//! What the vendors refuse. Where reports differ, this takes the strictest.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Dialect::{self, DeepSeek, Generic, Kimi};
use super::{KEY, list, messages, text_of, tool_names};
use crate::support::http::Request;

pub type Verdict = Result<(), String>;

struct Facts {
    window: usize,
    max_cap: usize,
    vision: bool,
}

pub fn check(
    dialect: Dialect,
    request: &Request,
    body: &Value,
    tokens: usize,
    window: Option<usize>,
) -> Result<(), (u16, String)> {
    if (&*request.method, &*request.path) != ("POST", "/v1/chat/completions") {
        return Err((404, format!("no such route: {}", request.path)));
    }
    let key = request.header("authorization").unwrap_or("");
    if dialect != Generic && key != format!("Bearer {KEY}") {
        return Err((401, format!("Authentication fails: {key} is invalid")));
    }
    let model = body["model"].as_str().unwrap_or("");
    let mut facts = facts(dialect, model).ok_or((404, format!("Model not found: {model}")))?;
    facts.window = window.unwrap_or(facts.window);
    fields(dialect, body)
        .and_then(|()| pairing(messages(body)))
        .and_then(|()| contents(dialect, body, &facts))
        .and_then(|()| tools(dialect, body))
        .and_then(|()| room(dialect, body, tokens, &facts))
        .map_err(|message| (400, message))
}

/// The bytes that are tokenized. An image counts as a few thousand.
pub fn size(body: &Value) -> usize {
    fn size_of(value: &Value) -> usize {
        match value {
            Value::Object(fields) if fields.contains_key("image_url") => 6000,
            Value::Object(fields) => fields.values().map(size_of).sum(),
            Value::Array(items) => items.iter().map(size_of).sum(),
            Value::String(text) => text.len() + 2,
            _ => 2,
        }
    }
    size_of(&body["messages"]) + size_of(&body["tools"])
}

fn facts(dialect: Dialect, model: &str) -> Option<Facts> {
    let (window, max_cap, vision) = match (dialect, model) {
        (DeepSeek, "deepseek-v4-pro") => (1_048_576, 393_216, false),
        (DeepSeek, "deepseek-flash") => (1_048_576, 393_216, true),
        (Kimi, "kimi-k3" | "kimi-k3.1-pro") => (1_048_576, 1_048_576, true),
        (Kimi, "kimi-k2.7-code") => (262_144, 262_144, true),
        (Generic, _) => (200_000, 200_000, true),
        _ => return None,
    };
    Some(Facts {
        window,
        max_cap,
        vision,
    })
}

pub fn refuse_if(is_wrong: bool, message: impl Into<String>) -> Verdict {
    if is_wrong {
        Err(message.into())
    } else {
        Ok(())
    }
}

/// Refuses a key of `object` that is not among the words of `known`.
pub fn only(object: &Value, known: &str) -> Verdict {
    let mut keys = object
        .as_object()
        .into_iter()
        .flat_map(|object| object.keys());
    match keys.find(|key| !known.split(' ').any(|name| name == *key)) {
        Some(key) => Err(format!("{key}: Extra inputs are not permitted")),
        None => Ok(()),
    }
}

/// What Anthropic and OpenAI take as the name of a tool or the id of a call.
pub fn check_word(word: &Value) -> Verdict {
    let text = word.as_str().unwrap_or("");
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let is_valid = (1..=64).contains(&text.len()) && text.chars().all(is_allowed);
    refuse_if(
        !is_valid,
        format!("{word} should match pattern '^[a-zA-Z0-9_-]+$'"),
    )
}

pub fn check_root_schema(schema: &Value) -> Verdict {
    refuse_if(
        schema["type"] != "object",
        "a schema's type should be 'object'",
    )?;
    refuse_if(
        ["anyOf", "oneOf", "allOf"]
            .iter()
            .any(|key| schema.get(key).is_some()),
        "a schema does not support oneOf, allOf, or anyOf at the top level",
    )
}

/// No sampling field and no `tool_choice` is on any list, since Kimi refuses most of their values.
fn fields(dialect: Dialect, body: &Value) -> Verdict {
    let shared = ["model", "messages", "stream", "stream_options", "tools"];
    let own: &[&str] = match dialect {
        DeepSeek => &["max_tokens", "thinking", "reasoning_effort"],
        Kimi => &["max_completion_tokens", "reasoning_effort"],
        _ => &["max_tokens", "reasoning_effort"],
    };
    for name in body.as_object().into_iter().flat_map(|body| body.keys()) {
        let is_known = shared.contains(&name.as_str()) || own.contains(&name.as_str());
        refuse_if(!is_known, format!("invalid field: {name}"))?;
    }
    let effort = body.get("reasoning_effort");
    let is_known = |effort: &Value| ["low", "high", "max"].iter().any(|word| effort == word);
    refuse_if(!effort.is_none_or(is_known), "unknown reasoning_effort")?;
    refuse_if(body["stream"] != true, "only streams are played")?;
    refuse_if(messages(body).is_empty(), "messages must not be empty")
}

fn pairing(messages: &[Value]) -> Verdict {
    const UNANSWERED: &str = "insufficient tool messages following tool_calls message";
    let mut open = BTreeSet::new();
    for message in messages {
        if message["role"] == "tool" {
            refuse_if(
                !open.remove(&message["tool_call_id"].as_str()),
                "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'",
            )?;
            continue;
        }
        refuse_if(!open.is_empty(), UNANSWERED)?;
        for call in list(&message["tool_calls"]) {
            let id = call["id"].as_str().filter(|id| !id.is_empty());
            refuse_if(id.is_none() || !open.insert(id), "missing or repeated id")?;
            let arguments = call["function"]["arguments"].as_str().unwrap_or("");
            let is_json = serde_json::from_str::<Value>(arguments).is_ok();
            refuse_if(!is_json, "arguments must be a JSON string")?;
        }
    }
    refuse_if(!open.is_empty(), UNANSWERED)
}

fn contents(dialect: Dialect, body: &Value, facts: &Facts) -> Verdict {
    let thinks_with_tools = body["thinking"]["type"] != "disabled" && body["tools"].is_array();
    for message in messages(body) {
        let parts = list(&message["content"]).iter();
        let images: Vec<_> = parts.filter_map(|part| part.get("image_url")).collect();
        for image in &images {
            let is_allowed = facts.vision && message["role"] == "user";
            refuse_if(!is_allowed, "unknown variant `image_url`, expected `text`")?;
            let is_inline = image["url"].as_str().unwrap_or("").starts_with("data:");
            refuse_if(!is_inline, "an image must be a data URL")?;
        }
        let is_blank = text_of(message).trim().is_empty() && images.is_empty();
        match message["role"].as_str() {
            Some("user") => refuse_if(is_blank, "a user message must not be empty")?,
            Some("assistant") => assistant(dialect, message, thinks_with_tools)?,
            Some("system" | "tool") => {}
            _ => return Err(format!("unknown role: {}", message["role"])),
        }
    }
    Ok(())
}

fn assistant(dialect: Dialect, message: &Value, thinks_with_tools: bool) -> Verdict {
    let has_calls = !list(&message["tool_calls"]).is_empty();
    let reasoning = message["reasoning_content"].as_str().unwrap_or("");
    refuse_if(
        !has_calls && text_of(message).is_empty() && reasoning.trim().is_empty(),
        "the message with role 'assistant' must not be empty",
    )?;
    match dialect {
        DeepSeek => refuse_if(
            thinks_with_tools && reasoning.is_empty(),
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
        ),
        Kimi => refuse_if(
            has_calls && reasoning.is_empty(),
            "thinking is enabled but reasoning_content is missing in assistant tool call message",
        ),
        _ => refuse_if(!reasoning.is_empty(), "invalid field: reasoning_content"),
    }
}

fn tools(dialect: Dialect, body: &Value) -> Verdict {
    let is_empty = body.get("tools").is_some_and(|all| list(all).is_empty());
    refuse_if(is_empty, "tools: empty array")?;
    refuse_if(
        dialect == Generic && list(&body["tools"]).len() > 128,
        "Invalid 'tools': array too long. Expected an array with maximum length 128",
    )?;
    let mut seen = BTreeSet::new();
    for (tool, name) in list(&body["tools"]).iter().zip(tool_names(body)) {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let is_valid = name.len() <= 64
            && name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(is_allowed);
        refuse_if(!is_valid, format!("invalid function name: {name}"))?;
        refuse_if(!seen.insert(name), "Tool names must be unique.")?;
        let schema = &tool["function"]["parameters"];
        refuse_if(
            tool["type"] != "function" || schema["type"] != "object",
            format!("{name}: the schema must be of type 'object'"),
        )?;
        refuse_if(
            dialect == Generic && !schema["properties"].is_object(),
            format!("Invalid schema for function '{name}': object schema missing properties"),
        )?;
        refuse_if(
            dialect == Kimi && !is_moonshot_flavored(schema),
            format!("{name} is not a valid moonshot flavored json schema: {schema}"),
        )?;
    }
    Ok(())
}

fn is_moonshot_flavored(schema: &Value) -> bool {
    let has = |key: &str| schema.get(key).is_some();
    if has("$ref") {
        return schema.as_object().is_some_and(|keys| keys.len() == 1);
    }
    let named = ["properties", "$defs"].map(|key| schema[key].as_object());
    let mut children = named
        .into_iter()
        .flatten()
        .flat_map(|children| children.values())
        .chain(list(&schema["anyOf"]))
        .chain(schema.get("items"));
    let is_typed = if has("type") {
        !has("anyOf") && !has("oneOf")
    } else {
        has("anyOf")
    };
    is_typed && children.all(is_moonshot_flavored)
}

fn room(dialect: Dialect, body: &Value, tokens: usize, facts: &Facts) -> Verdict {
    let cap = body.get("max_tokens").or(body.get("max_completion_tokens"));
    let cap = usize::try_from(cap.and_then(Value::as_u64).unwrap_or(0)).unwrap();
    refuse_if(
        !(1..=facts.max_cap).contains(&cap),
        format!("the valid range of max_tokens is [1, {}]", facts.max_cap),
    )?;
    let (window, asked) = (facts.window, tokens + cap);
    let message = match dialect {
        Kimi => format!("Your request exceeded model token limit: {window} (requested: {asked})"),
        _ => format!("This model's maximum context length is {window} tokens. You asked {asked}"),
    };
    refuse_if(asked > window, message)
}
