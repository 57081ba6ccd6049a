//! Anthropic's Messages API: its rules, its prompt cache, and thinking that is bound to its prefix.

mod prefix;
pub mod rules;
mod stream;

use serde_json::{Value, json};

use super::rules::size;
use super::{Accepted, KEY, Refusal, State, is_summary, list, text_of};
use crate::support::http::Request;

pub(super) fn accept(request: &Request, state: &mut State) -> Result<Accepted, Refusal> {
    let path = request.path.split('?').next().unwrap();
    if (&*request.method, path) != ("POST", "/v1/messages") {
        return Err((404, format!("no such route: {}", request.path)));
    }
    let bearer = request
        .header("authorization")
        .and_then(|value| value.strip_prefix("Bearer "));
    let key = request.header("x-api-key").or(bearer).unwrap_or("");
    if key != KEY {
        return Err((401, format!("invalid x-api-key: {key}")));
    }
    if request.body.len() > 32_000_000 {
        return Err((413, "request_too_large".into()));
    }
    let body = request.json();
    let model = body["model"].as_str().unwrap_or("");
    let facts = rules::Facts::of(model).ok_or((404, format!("model: {model}")))?;
    rules::check(request, &body, &facts, state.allows_extras).map_err(|message| (400, message))?;
    let as_chat = as_chat(&body);
    let tokens = size(&as_chat) / state.bytes_per_token;
    // Unlike the others, it takes a prompt and a cap that together pass the window.
    let window = state.window.unwrap_or(facts.window);
    if tokens > window {
        return Err((
            400,
            format!("prompt is too long: {tokens} tokens > {window} maximum"),
        ));
    }
    let prefix = prefix::Prefix::of(&body);
    let (kept, dropped) = prefix.check_thinking(&body, &facts, state.secret)?;
    if !is_summary(&as_chat) {
        state.kept_reasoning = kept;
    }
    state.dropped_reasoning += dropped;
    let reply = stream::Reply {
        model: model.to_owned(),
        thinks: matches!(
            body["thinking"]["type"].as_str(),
            Some("adaptive" | "enabled")
        ),
        usage: prefix.use_cache(&mut state.cache, tokens),
        prefix: prefix.whole(),
        secret: state.secret,
    };
    Ok(Accepted {
        body: as_chat,
        render: Box::new(move |turn| reply.render(turn)),
    })
}

/// Content as a list of blocks, of which a string is the short form.
fn blocks(content: &Value) -> Vec<Value> {
    match content {
        Value::String(text) => vec![json!({"type": "text", "text": text})],
        _ => list(content).to_vec(),
    }
}

fn as_chat(body: &Value) -> Value {
    let system = text_of(&json!({"content": body["system"]}));
    let mut messages = vec![json!({"role": "system", "content": system})];
    for message in list(&body["messages"]) {
        let (mut texts, mut calls) = (Vec::new(), Vec::new());
        for block in blocks(&message["content"]) {
            match block["type"].as_str().unwrap() {
                "text" => texts.push(block["text"].as_str().unwrap().to_owned()),
                "tool_use" => calls.push(json!({"id": block["id"],
                    "function": {"name": block["name"], "arguments": block["input"].to_string()}})),
                "tool_result" => {
                    let mark = if block["is_error"] == true {
                        "[tool error] "
                    } else {
                        ""
                    };
                    let content = format!("{mark}{}", text_of(&block));
                    messages.push(json!({"role": "tool", "tool_call_id": block["tool_use_id"], "content": content}));
                }
                _ => {}
            }
        }
        if !texts.is_empty() || !calls.is_empty() {
            messages.push(json!({"role": message["role"], "content": texts.join("\n\n"), "tool_calls": calls}));
        }
    }
    let tools = list(&body["tools"]).iter().map(|tool| {
        json!({"function": {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}})
    });
    json!({"model": body["model"], "max_tokens": body["max_tokens"], "tool_choice": body["tool_choice"]["type"],
        "messages": messages, "tools": tools.collect::<Vec<_>>()})
}
