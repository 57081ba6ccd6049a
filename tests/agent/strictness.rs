//! The fake API refuses what it should, since every other test leans on that.

use serde_json::{Value, json};

use crate::assert_has;
use crate::support::chat::{Api, Dialect, KEY};

fn tool(name: &str, parameters: &Value) -> Value {
    json!({"type": "function", "function": {"name": name, "parameters": parameters}})
}

#[rustfmt::skip]
fn cases() -> Vec<(Dialect, Value, &'static str)> {
    use Dialect::{DeepSeek, Kimi};
    let user = json!({"role": "user", "content": "Go"});
    let calls =
        json!([{"id": "c", "type": "function", "function": {"name": "T", "arguments": "{}"}}]);
    let asks = json!({"role": "assistant", "reasoning_content": " ", "tool_calls": calls});
    let result = json!({"role": "tool", "tool_call_id": "c", "content": "ok"});
    let image = json!([{"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}]);
    let plain = tool("T", &json!({"type": "object"}));
    let with = |property: Value| json!({"tools": [tool("T", &json!({"type": "object", "properties": {"p": property}}))]});
    vec![
        (DeepSeek, json!({"messages": [user, result]}), "must be a response"),
        (DeepSeek, json!({"messages": [user, asks, result, result]}), "must be a response"),
        (DeepSeek, json!({"messages": [user, asks, user]}), "insufficient tool messages"),
        (DeepSeek, json!({"messages": [user, {"role": "assistant", "content": "Hi"}, user], "tools": [plain]}), "passed back"),
        (Kimi, json!({"messages": [user, {"role": "assistant", "tool_calls": calls}, result]}), "reasoning_content is missing"),
        (Kimi, json!({"messages": []}), "must not be empty"),
        (Kimi, json!({"messages": [{"role": "user", "content": " "}]}), "must not be empty"),
        (Kimi, json!({"messages": [user, {"role": "assistant", "content": ""}]}), "must not be empty"),
        (DeepSeek, json!({"tools": []}), "empty array"),
        (DeepSeek, json!({"tools": [plain, plain]}), "unique"),
        (DeepSeek, json!({"tools": [tool("_T", &json!({"type": "object"}))]}), "invalid function name"),
        (DeepSeek, json!({"tools": [tool("T", &json!({}))]}), "of type 'object'"),
        (Kimi, with(json!({})), "moonshot flavored"),
        (Kimi, with(json!({"type": "string", "anyOf": []})), "moonshot flavored"),
        (Kimi, with(json!({"$ref": "#", "description": ""})), "moonshot flavored"),
        (Kimi, json!({"temperature": 0}), "invalid field"),
        (Kimi, json!({"thinking": {"type": "disabled"}}), "invalid field"),
        (DeepSeek, json!({"messages": [{"role": "user", "content": image}]}), "unknown variant"),
        (Kimi, json!({"messages": [{"role": "system", "content": image}]}), "unknown variant"),
        (DeepSeek, json!({"reasoning_effort": "medium"}), "unknown reasoning_effort"),
        (DeepSeek, json!({"max_tokens": 400_000}), "valid range"),
        (DeepSeek, json!({"max_tokens": 1000}), "maximum context length is"),
        (Kimi, json!({"max_completion_tokens": 1000}), "exceeded model token limit"),
    ]
}

#[test]
fn the_fake_answers_400_to_each_known_mistake() {
    for (dialect, changes, cause) in cases() {
        let api = Api::start(dialect, []).window(1000);
        let mut body = match dialect {
            Dialect::Kimi => json!({"model": "kimi-k3", "max_completion_tokens": 9}),
            _ => json!({"model": "deepseek-v4-pro", "max_tokens": 9}),
        };
        (body["stream"], body["messages"]) =
            (true.into(), json!([{"role": "user", "content": "Go"}]));
        assert_eq!(post(&api, &body), "200");
        body.as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        assert_eq!(post(&api, &body), "400", "{body}");
        assert_has(&api.refusals().concat(), cause);
    }
}

/// The status of the answer.
fn post(api: &Api, body: &Value) -> String {
    use std::io::{Read, Write};
    let (url, body) = (api.url(), body.to_string());
    let mut socket = std::net::TcpStream::connect(url.split('/').nth(2).unwrap()).unwrap();
    let head = format!(
        "authorization: Bearer {KEY}\r\ncontent-length: {}",
        body.len()
    );
    write!(
        socket,
        "POST /v1/chat/completions HTTP/1.1\r\n{head}\r\n\r\n{body}"
    )
    .unwrap();
    let mut line = [0; 12];
    socket.read_exact(&mut line).unwrap();
    String::from_utf8_lossy(&line[9..]).into_owned()
}
