//! What the fake API answers, and the frames that it comes in.

use std::io::{Read, Write};

use serde_json::{Value, json};

use super::Dialect;
use crate::support::http::Response;

/// One answer to one request.
#[derive(Default)]
pub struct Turn {
    pub(super) thinking: Option<String>,
    pub(super) text: String,
    /// Id, name and arguments.
    pub(super) calls: Vec<(String, String, String)>,
    pub(super) finish: Option<String>,
    cut: Option<usize>,
    pub(super) hangs: bool,
    drips: bool,
    instead: Option<Instead>,
}

enum Instead {
    Stream(String),
    Error(u16, Value, Vec<(String, String)>),
    Computed(Box<dyn FnOnce(&Value) -> Turn + Send>),
}

impl Turn {
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    pub fn call(name: &str, input: Value) -> Self {
        Self::default().and_call(name, input)
    }

    #[allow(clippy::needless_pass_by_value)] // Callers write `json!` in place.
    pub fn and_call(self, name: &str, input: Value) -> Self {
        let id = format!("call_{}", &uuid::Uuid::new_v4().simple().to_string()[..12]);
        self.and_raw_call(&id, name, &input.to_string())
    }

    /// A call with any id and any text for arguments.
    pub fn and_raw_call(mut self, id: &str, name: &str, arguments: &str) -> Self {
        self.calls.push((id.into(), name.into(), arguments.into()));
        self
    }

    /// The reasoning, in place of a few stock words. The generic dialect has no stock words.
    pub fn thinking(mut self, text: &str) -> Self {
        self.thinking = Some(text.into());
        self
    }

    pub fn finish(mut self, reason: &str) -> Self {
        self.finish = Some(reason.into());
        self
    }

    /// Closes the connection after this many bytes of the body.
    pub fn cut_at(mut self, bytes: usize) -> Self {
        self.cut = Some(bytes);
        self
    }

    /// Sends its text, and then nothing until the client hangs up.
    pub fn hanging(mut self) -> Self {
        self.hangs = true;
        self
    }

    /// Sends one byte at a time, with CRLF and keep-alive comments.
    pub fn dripping(mut self) -> Self {
        self.drips = true;
        self
    }

    /// A body exactly as given.
    pub fn raw(stream: impl Into<String>) -> Self {
        Self::instead(Instead::Stream(stream.into()))
    }

    /// These frames, and `[DONE]`.
    pub fn frames(frames: &[Value]) -> Self {
        Self::raw(data_lines(frames) + "data: [DONE]\n\n")
    }

    pub fn error(status: u16, kind: &str, message: &str) -> Self {
        let error = json!({"error": {"message": message, "type": kind}});
        Self::instead(Instead::Error(status, error, Vec::new()))
    }

    pub fn rate_limited(retry_after: &str) -> Self {
        Self::error(429, "rate_limit_error", "slow down").header("retry-after", retry_after)
    }

    /// Adds a header to an error.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        if let Some(Instead::Error(_, _, headers)) = &mut self.instead {
            headers.push((name.into(), value.into()));
        }
        self
    }

    /// Decided when it is asked for, from the request's body.
    pub fn computed(decide: impl FnOnce(&Value) -> Self + Send + 'static) -> Self {
        Self::instead(Instead::Computed(Box::new(decide)))
    }

    fn instead(instead: Instead) -> Self {
        Self {
            instead: Some(instead),
            ..Self::default()
        }
    }

    pub(super) fn play(mut self, body: &Value, render: &dyn Fn(&Self) -> String) -> Response {
        let mut stream = match self.instead.take() {
            None => render(&self),
            Some(Instead::Stream(stream)) => stream,
            Some(Instead::Computed(decide)) => return decide(body).play(body, render),
            Some(Instead::Error(status, error, headers)) => {
                let add =
                    |response: Response, (name, value): (String, _)| response.header(&name, value);
                return headers
                    .into_iter()
                    .fold(Response::json(status, &error), add);
            }
        };
        if self.drips {
            stream = stream.replace("\n\n", "\r\n\r\n: keep-alive\r\n\r\n");
        }
        if self.cut.is_none() && !self.hangs && !self.drips {
            return Response::new(200, "text/event-stream", stream);
        }
        let mut bytes = stream.into_bytes();
        bytes.truncate(self.cut.unwrap_or(usize::MAX));
        Response::streamed("text/event-stream", move |socket| {
            let mut pieces = bytes.chunks(if self.drips { 1 } else { usize::MAX });
            pieces.try_for_each(|piece| socket.write_all(piece))?;
            if self.hangs {
                socket.read_to_end(&mut Vec::new())?;
            }
            Ok(())
        })
    }

    /// As a chat completion.
    pub(super) fn stream(&self, dialect: Dialect, body: &Value, tokens: usize) -> String {
        let frame = |delta: Value| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]});
        let mut frames: Vec<_> = self.deltas(dialect, body).into_iter().map(frame).collect();
        if self.hangs {
            return data_lines(&frames);
        }
        let usual = if self.calls.is_empty() {
            "stop"
        } else {
            "tool_calls"
        };
        let reason = self.finish.as_deref().unwrap_or(usual);
        let mut last = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]});
        let mut usage = json!({"prompt_tokens": tokens, "completion_tokens": 10});
        let mut after = None;
        match dialect {
            _ if body["stream_options"]["include_usage"] != true => {}
            Dialect::DeepSeek => {
                usage["prompt_cache_hit_tokens"] = 7.into();
                last["usage"] = usage;
            }
            Dialect::Kimi => {
                usage["cached_tokens"] = 7.into();
                last["choices"][0]["usage"] = usage;
            }
            _ => {
                usage["prompt_tokens_details"] = json!({"cached_tokens": 7});
                after = Some(json!({"choices": [], "usage": usage}));
            }
        }
        frames.extend([last].into_iter().chain(after));
        data_lines(&frames) + "data: [DONE]\n\n"
    }

    /// Text, reasoning and arguments each come in two halves.
    fn deltas(&self, dialect: Dialect, body: &Value) -> Vec<Value> {
        let thinks = dialect != Dialect::Generic && body["thinking"]["type"] != "disabled";
        let thinking = self.thinking.as_deref().or(thinks.then_some("Let me see."));
        let mut deltas = vec![json!({"role": "assistant", "content": null, "tool_calls": null})];
        let thoughts = halves(thinking.unwrap_or(""));
        deltas.extend(thoughts.map(|half| json!({"content": null, "reasoning_content": half})));
        let words = halves(&self.text);
        deltas.extend(words.map(|half| json!({"content": half, "reasoning_content": null})));
        for (index, (id, name, arguments)) in self.calls.iter().enumerate() {
            let function = json!({"name": name, "arguments": ""});
            let head = json!({"index": index, "id": id, "type": "function", "function": function});
            let rest = halves(arguments)
                .map(|half| json!({"index": index, "function": {"arguments": half}}));
            let pieces = [head].into_iter().chain(rest);
            deltas.extend(pieces.map(|piece| json!({"tool_calls": [piece]})));
        }
        deltas
    }
}

pub(super) fn halves(text: &str) -> impl Iterator<Item = &str> {
    let halves: [&str; 2] = text
        .split_at(text.floor_char_boundary(text.len() / 2))
        .into();
    halves.into_iter().filter(|half| !half.is_empty())
}

fn data_lines(frames: &[Value]) -> String {
    let lines: Vec<_> = frames
        .iter()
        .map(|frame| format!("data: {frame}\n\n"))
        .collect();
    lines.concat()
}

/// Events that are named by their `type`, as in Messages and Responses.
pub(super) fn named_events(events: &[Value]) -> String {
    let lines: Vec<_> = events
        .iter()
        .map(|event| {
            format!(
                "event: {}\ndata: {event}\n\n",
                event["type"].as_str().unwrap()
            )
        })
        .collect();
    lines.concat()
}
