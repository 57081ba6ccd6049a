//! A scripted model that speaks the four wire formats of the real hosts.

use std::collections::VecDeque;
use std::fmt::Write;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::http::{Request, Response, Server};

/// One answer of the model.
pub enum Reply {
    Text(String),
    Tool(String, Value),
    /// An HTTP status, with the error's type and message.
    Error(u16, &'static str, &'static str),
    /// A text that runs into the output limit.
    CutOff(&'static str),
    /// A stream that breaks off after its first event.
    Dropped,
    /// A plan's limit that resets in this many seconds, with the marks that each API gives it.
    UsageLimit(i64),
    /// Decided when it is asked for, from the request's body.
    Computed(Box<dyn FnOnce(&Value) -> Reply + Send>),
}

impl Reply {
    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub fn tool(name: &str, input: Value) -> Self {
        Self::Tool(name.to_owned(), input)
    }

    pub fn computed(decide: impl FnOnce(&Value) -> Self + Send + 'static) -> Self {
        Self::Computed(Box::new(decide))
    }
}

enum Said {
    Text(String),
    CutOff(String),
    Call { name: String, arguments: String },
}

/// Gives its replies in order, then "Done.". A host's own chores, which offer no tools or ask for
/// a schema, use up nothing.
pub struct Model {
    server: Server,
    script: Arc<Mutex<VecDeque<Reply>>>,
}

impl Model {
    pub fn start(script: impl IntoIterator<Item = Reply>) -> Self {
        let script = Arc::new(Mutex::new(script.into_iter().collect::<VecDeque<_>>()));
        let replies = Arc::clone(&script);
        let server = Server::start(move |request| {
            let Some(format) = wire_format(request) else {
                return Response::json(404, &json!({"error": {"message": "not scripted"}}));
            };
            let next = is_turn(request).then(|| replies.lock().unwrap().pop_front());
            let reply = next.flatten().unwrap_or_else(|| Reply::text("Done."));
            respond(reply, &request.json(), format)
        });
        Self { server, script }
    }

    /// Adds to the end of the script.
    pub fn extend(&self, replies: impl IntoIterator<Item = Reply>) {
        self.script.lock().unwrap().extend(replies);
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    /// The body of each request that was a turn of the conversation.
    pub fn turns(&self) -> Vec<Value> {
        self.server
            .requests()
            .iter()
            .filter(|request| is_turn(request))
            .map(Request::json)
            .collect()
    }

    /// For each turn, all the text that the model was given since it last spoke.
    pub fn heard(&self) -> Vec<String> {
        self.turns().iter().map(news).collect()
    }
}

/// All the text in a request after the model's last message or call.
pub fn news(body: &Value) -> String {
    let items = body
        .get("messages")
        .or(body.get("contents"))
        .unwrap_or(&body["input"])
        .as_array()
        .unwrap();
    let is_models = |item: &Value| {
        item["role"] == "assistant" || item["role"] == "model" || item["type"] == "function_call"
    };
    let start = items
        .iter()
        .rposition(is_models)
        .map_or(0, |index| index + 1);
    items[start..].iter().map(text_of).collect()
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(text_of).collect(),
        Value::Object(_) => [
            "text",
            "content",
            "parts",
            "functionResponse",
            "response",
            "output",
        ]
        .map(|key| text_of(&value[key]))
        .concat(),
        _ => String::new(),
    }
}

fn respond(reply: Reply, body: &Value, format: fn(&Said, &str) -> String) -> Response {
    let said = match reply {
        Reply::Text(text) => Said::Text(text),
        Reply::Tool(name, input) => Said::Call {
            name,
            arguments: input.to_string(),
        },
        Reply::Error(status, kind, message) => {
            let error = json!({"type": "error", "error": {"type": kind, "message": message}});
            return Response::json(status, &error);
        }
        Reply::CutOff(text) => Said::CutOff(text.to_owned()),
        Reply::Dropped => return dropped(&format(&Said::Text("Half".to_owned()), "dropped")),
        Reply::UsageLimit(seconds) => return usage_limit(seconds),
        Reply::Computed(decide) => return respond(decide(body), body, format),
    };
    let id = uuid::Uuid::new_v4().simple().to_string();
    Response::new(200, "text/event-stream", format(&said, &id[..24]))
}

/// It promises more than it sends, as a connection that is lost does.
fn dropped(stream: &str) -> Response {
    let first = stream.split_inclusive("\n\n").next().unwrap();
    let first = first.replace(r#""stop""#, "null");
    Response::streamed("text/event-stream", move |socket| {
        std::io::Write::write_all(socket, first.as_bytes())
    })
    .header("content-length", "100000")
}

fn usage_limit(seconds: i64) -> Response {
    let reset = jiff::Timestamp::now().as_second() + seconds;
    let error = json!({"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset,
        "message": "The usage limit has been reached"});
    Response::json(429, &json!({"type": "error", "error": error}))
        .header("anthropic-ratelimit-unified-status", "rejected")
        .header(
            "anthropic-ratelimit-unified-representative-claim",
            "five_hour",
        )
        .header("anthropic-ratelimit-unified-reset", reset.to_string())
        .header("x-codex-primary-used-percent", "100")
        .header("x-codex-primary-window-minutes", "300")
        .header("x-codex-primary-reset-at", reset.to_string())
}

fn wire_format(request: &Request) -> Option<fn(&Said, &str) -> String> {
    match request.path.split('?').next()? {
        "/v1/messages" => Some(messages),
        "/v1/responses" => Some(responses),
        "/v1/chat/completions" => Some(chat),
        path if path.ends_with(":streamGenerateContent") => Some(generate_content),
        _ => None,
    }
}

fn is_turn(request: &Request) -> bool {
    let body = request.json();
    wire_format(request).is_some()
        && body["tools"]
            .as_array()
            .is_some_and(|tools| !tools.is_empty())
        && body["text"]["format"]["type"] != "json_schema"
}

fn named_events(events: &[Value]) -> String {
    events.iter().fold(String::new(), |mut stream, event| {
        write!(
            stream,
            "event: {}\ndata: {event}\n\n",
            event["type"].as_str().unwrap()
        )
        .unwrap();
        stream
    })
}

/// Anthropic's Messages API.
fn messages(said: &Said, id: &str) -> String {
    let (block, delta, stop_reason) = match said {
        Said::Text(text) | Said::CutOff(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            if matches!(said, Said::CutOff(_)) {
                "max_tokens"
            } else {
                "end_turn"
            },
        ),
        Said::Call { name, arguments } => (
            json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": arguments}),
            "tool_use",
        ),
    };
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": "mock",
        "content": [], "usage": {"input_tokens": 100, "output_tokens": 1},
    });
    named_events(&[
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 10}}),
        json!({"type": "message_stop"}),
    ])
}

/// The Responses API.
fn responses(said: &Said, id: &str) -> String {
    let item_id = format!("item_{id}");
    let (mut item, blank, kind, delta) = match said {
        Said::Text(text) | Said::CutOff(text) => (
            json!({"type": "message", "id": item_id, "role": "assistant",
                "content": [{"type": "output_text", "text": text, "annotations": []}]}),
            ("content", json!([])),
            "response.output_text.delta",
            text,
        ),
        Said::Call { name, arguments } => (
            json!({"type": "function_call", "id": item_id, "call_id": format!("call_{id}"),
                "name": name, "arguments": arguments}),
            ("arguments", json!("")),
            "response.function_call_arguments.delta",
            arguments,
        ),
    };
    // Codex keeps a server's tools in a namespace, which a script names as `namespace/tool`.
    if let Said::Call { name, .. } = said
        && let Some((namespace, tool)) = name.split_once('/')
    {
        (item["namespace"], item["name"]) = (namespace.into(), tool.into());
    }
    let mut opening = item.clone();
    opening[blank.0] = blank.1;
    let mut response = json!({"id": format!("resp_{id}"), "status": "completed", "output": [item],
        "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}});
    let mut end = "response.completed";
    if matches!(said, Said::CutOff(_)) {
        end = "response.incomplete";
        response["status"] = json!("incomplete");
        response["incomplete_details"] = json!({"reason": "max_output_tokens"});
    }
    named_events(&[
        json!({"type": "response.created", "response": {"id": response["id"]}}),
        json!({"type": "response.output_item.added", "output_index": 0, "item": opening}),
        json!({"type": kind, "item_id": item_id, "output_index": 0, "content_index": 0, "delta": delta}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": end, "response": response}),
    ])
}

/// The chat completions API.
fn chat(said: &Said, id: &str) -> String {
    let (delta, finish_reason) = match said {
        Said::Text(text) => (json!({"content": text}), "stop"),
        Said::CutOff(text) => (json!({"content": text}), "length"),
        Said::Call { name, arguments } => (
            json!({"tool_calls": [{"index": 0, "id": format!("call_{id}"), "type": "function",
                "function": {"name": name, "arguments": arguments}}]}),
            "tool_calls",
        ),
    };
    let chunk = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}});
    format!("data: {chunk}\n\ndata: [DONE]\n\n")
}

/// Google's API.
fn generate_content(said: &Said, _id: &str) -> String {
    let (part, reason) = match said {
        Said::Text(text) => (json!({"text": text}), "STOP"),
        Said::CutOff(text) => (json!({"text": text}), "MAX_TOKENS"),
        Said::Call { name, arguments } => {
            let args: Value = serde_json::from_str(arguments).unwrap();
            (
                json!({"functionCall": {"name": name, "args": args}}),
                "STOP",
            )
        }
    };
    let content = json!({"role": "model", "parts": [part]});
    let chunk = json!({"candidates": [{"index": 0, "content": content, "finishReason": reason}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}});
    format!("data: {chunk}\n\n")
}
