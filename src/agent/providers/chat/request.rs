//! From the loop's messages to the body of a chat completion request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Dialect;
use super::echo::Echo;
use crate::agent::message::text_of;
use crate::agent::providers::fallbacks::{Fallback, Fallbacks};
use crate::agent::providers::images::{ImageFilter, ImageLimits, data_url, images_in};
use crate::agent::{Block, Effort, Message, Request, Role, Tool, Vendor};

/// DeepSeek refuses a body over 48 MiB.
const IMAGE_LIMITS: ImageLimits = ImageLimits {
    total_bytes: 36 << 20,
    count: usize::MAX,
    bytes: usize::MAX,
    pixels: None,
};

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    stream_options: Value,
    #[serde(flatten)]
    options: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Entry<Definition<'a>>>,
    messages: Vec<Turn<'a>>,
}

/// A tool or a call, in its list.
#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Entry<F> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    function: F,
    #[serde(skip_serializing_if = "Value::is_null")]
    extra_content: Value,
}

#[derive(Serialize)]
struct Definition<'a> {
    name: &'a str,
    description: &'a str,
    parameters: Cow<'a, Value>,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: &'a str,
    arguments: String,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Turn<'a> {
    System {
        content: &'a str,
    },
    User {
        content: Value,
    },
    Assistant {
        content: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_content: Option<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        reasoning_details: Vec<Map<String, Value>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Entry<Invocation<'a>>>,
    },
    Tool {
        tool_call_id: &'a str,
        content: String,
    },
}

pub(super) fn encode(
    request: Request<'_>,
    dialect: &Dialect,
    fallbacks: &Fallbacks,
) -> serde_json::Result<Vec<u8>> {
    let mut writer = Writer {
        request,
        dialect,
        fallbacks,
        images: ImageFilter::new(request, IMAGE_LIMITS),
        turns: vec![Turn::System {
            content: request.system,
        }],
    };
    for message in request.messages {
        match message.role {
            Role::User => writer.user(message),
            Role::Assistant => writer.assistant(message),
        }
    }
    serde_json::to_vec(&Body {
        model: &request.model.id,
        stream: true,
        stream_options: json!({"include_usage": true}),
        options: options(request, dialect, fallbacks),
        tools: request
            .tools
            .iter()
            .map(|tool| definition(tool, dialect))
            .collect(),
        messages: writer.turns,
    })
}

/// The output cap and the reasoning options.
fn options(request: Request<'_>, dialect: &Dialect, fallbacks: &Fallbacks) -> Value {
    let cap = if fallbacks.has(Fallback::MaxCompletionTokens) {
        Dialect::OPENAI.max_tokens_field
    } else {
        dialect.max_tokens_field
    };
    let mut fields = json!({cap: request.max_tokens});
    if dialect.has_thinking_switch {
        if request.effort.is_none() {
            fields["thinking"] = json!({"type": "disabled"});
            return fields;
        }
        fields["thinking"] = json!({"type": "enabled"});
    }
    // A server that knows no effort may fail on the field, so it is sent only when it was chosen.
    let is_default = matches!(request.effort, None | Some(Effort::Medium));
    if request.model.takes_effort
        && !(is_default && request.model.vendor == Vendor::Generic)
        && let Some(effort) = fallbacks.effort(request.effort)
    {
        fields["reasoning_effort"] = Value::from(match effort {
            "medium" | "xhigh" if dialect.has_three_efforts => "high",
            effort => effort,
        });
    }
    fields
}

fn definition<'a>(tool: &'a Tool, dialect: &Dialect) -> Entry<Definition<'a>> {
    Entry {
        id: None,
        function: Definition {
            name: tool.name(),
            description: tool.description(),
            parameters: (dialect.schema)(tool.input_schema()),
        },
        extra_content: Value::Null,
    }
}

struct Writer<'a> {
    request: Request<'a>,
    dialect: &'a Dialect,
    fallbacks: &'a Fallbacks,
    images: ImageFilter,
    turns: Vec<Turn<'a>>,
}

impl<'a> Writer<'a> {
    /// Results come first, each a turn of its own. Images are only allowed in the user's turn.
    fn user(&mut self, message: &'a Message) {
        self.turns.extend(message.content.iter().filter_map(result));
        let (mut parts, mut texts) = (Vec::new(), Vec::new());
        for image in images_in(&message.content) {
            match self.images.admit(image) {
                Ok(()) => {
                    parts.push(json!({"type": "image_url", "image_url": {"url": data_url(image)}}));
                }
                Err(placeholder) => texts.push(placeholder),
            }
        }
        texts.extend(message.content.iter().filter_map(Block::as_text));
        texts.retain(|text| !text.trim().is_empty());
        let text = texts.join("\n\n");
        let content = match (parts.is_empty(), text.is_empty()) {
            (true, true) => return,
            (true, false) => text.into(),
            (false, true) => parts.into(),
            (false, false) => {
                parts.push(json!({"type": "text", "text": text}));
                parts.into()
            }
        };
        self.turns.push(Turn::User { content });
    }

    fn assistant(&mut self, message: &'a Message) {
        let echo = Echo::of(message, self.request);
        let mut extra_contents = echo.extra_content.into_iter();
        let tool_calls: Vec<_> = message
            .calls()
            .map(|call| Entry {
                id: Some(call.id.clone()),
                function: Invocation {
                    name: &call.name,
                    arguments: call.input.to_string(),
                },
                extra_content: extra_contents.next().unwrap_or_default(),
            })
            .collect();
        let content = message.text();
        if content.trim().is_empty() && tool_calls.is_empty() {
            return;
        }
        let echoes = echo.reasoning_content && !self.fallbacks.has(Fallback::NoReasoningEcho);
        let reasoning_content = if self.dialect.needs_reasoning_back || echoes {
            Some(self.reasoning(message))
        } else {
            None
        };
        self.turns.push(Turn::Assistant {
            content,
            reasoning_content,
            reasoning_details: echo.reasoning_details,
            tool_calls,
        });
    }

    /// DeepSeek and Kimi want their reasoning back on every reply, and take no empty string for it.
    fn reasoning(&self, message: &Message) -> String {
        let is_another_models =
            message.opaque().is_some() && self.request.opaque_blocks(message).is_empty();
        let thoughts = message.content.iter().filter_map(|block| match block {
            Block::Thinking { thinking } if !is_another_models => Some(thinking.as_str()),
            _ => None,
        });
        let text: String = thoughts.collect();
        if text.is_empty() { " ".into() } else { text }
    }
}

fn result(block: &Block) -> Option<Turn<'_>> {
    let Block::ToolResult {
        tool_use_id,
        content,
        is_error,
    } = block
    else {
        return None;
    };
    let text = text_of(content);
    let content = if *is_error {
        format!("[tool error] {text}")
    } else if !text.trim().is_empty() {
        text
    } else if images_in(content).next().is_some() {
        "[An image, in the next message.]".into()
    } else {
        "[No output.]".into()
    };
    Some(Turn::Tool {
        tool_call_id: tool_use_id,
        content,
    })
}
