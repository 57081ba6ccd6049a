//! OpenAI's Responses API, which stores nothing and encrypts its reasoning.

pub mod rules;
mod stream;

use serde_json::{Value, json};

use super::rules::size;
use super::{Accepted, KEY, Refusal, State, hash, is_summary, list, text_of};
use crate::support::http::Request;

const WINDOW: usize = 272_000;

pub(super) fn accept(request: &Request, state: &mut State) -> Result<Accepted, Refusal> {
    if (&*request.method, &*request.path) != ("POST", "/v1/responses") {
        return Err((404, format!("no such route: {}", request.path)));
    }
    let key = request.header("authorization").unwrap_or("");
    if key != format!("Bearer {KEY}") {
        return Err((401, format!("Incorrect API key provided: {key}")));
    }
    let body = request.json();
    rules::check(&body, state.secret, state.allows_extras).map_err(|message| (400, message))?;
    let as_chat = as_chat(&body);
    let tokens = size(&as_chat) / state.bytes_per_token;
    if tokens > state.window.unwrap_or(WINDOW) {
        return Err((
            400,
            "Your input exceeds the context window of this model.".into(),
        ));
    }
    if !is_summary(&as_chat) {
        let items = list(&body["input"]).iter();
        state.kept_reasoning = items.filter(|item| item["type"] == "reasoning").count();
    }
    let cached = use_cache(&body, state, tokens);
    let reply = stream::Reply {
        model: body["model"].as_str().unwrap().to_owned(),
        thinks: body["reasoning"].is_object(),
        summarises: body["reasoning"]["summary"].is_string(),
        encrypts: list(&body["include"]).contains(&json!("reasoning.encrypted_content")),
        secret: state.secret,
        usage: json!({"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10,
            "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": tokens - cached},
            "output_tokens_details": {"reasoning_tokens": 4}}),
    };
    Ok(Accepted {
        body: as_chat,
        render: Box::new(move |turn| reply.render(turn)),
    })
}

fn encrypt(secret: u64, model: &str, id: &str) -> String {
    format!("gAAAA{:x}", hash((secret, model, id)))
}

/// The tokens of the longest earlier request that this one extends.
fn use_cache(body: &Value, state: &mut State, tokens: usize) -> usize {
    let head = json!([
        body["model"],
        body["prompt_cache_key"],
        body["tools"],
        body["instructions"]
    ]);
    let (mut prefix, mut bytes, mut cached) = (0, 0, 0);
    for text in [&head]
        .into_iter()
        .chain(list(&body["input"]))
        .map(Value::to_string)
    {
        prefix = hash((prefix, &text));
        bytes += text.len();
        if state.cache.contains(&prefix) {
            cached = bytes;
        }
    }
    state.cache.insert(prefix);
    tokens * cached / bytes
}

fn as_chat(body: &Value) -> Value {
    let mut messages = vec![json!({"role": "system", "content": body["instructions"]})];
    for item in list(&body["input"]) {
        match item["type"].as_str().unwrap_or("message") {
            "message" => {
                let parts = list(&item["content"]).iter().map(|part| &part["text"]);
                let texts: Vec<_> = parts
                    .chain([&item["content"]])
                    .filter_map(Value::as_str)
                    .collect();
                messages.push(json!({"role": item["role"], "content": texts.join("\n\n")}));
            }
            "function_call" => {
                let call = json!({"id": item["call_id"], "function": {"name": item["name"], "arguments": item["arguments"]}});
                messages.push(json!({"role": "assistant", "tool_calls": [call]}));
            }
            "function_call_output" => {
                let text = text_of(&json!({"content": item["output"]})).replacen(
                    "[tool error]\n",
                    "[tool error] ",
                    1,
                );
                messages.push(
                    json!({"role": "tool", "tool_call_id": item["call_id"], "content": text}),
                );
            }
            _ => {}
        }
    }
    let tools = list(&body["tools"])
        .iter()
        .map(|tool| json!({"function": tool}));
    json!({"model": body["model"], "max_tokens": body["max_output_tokens"], "tool_choice": body["tool_choice"],
        "messages": messages, "tools": tools.collect::<Vec<_>>()})
}
