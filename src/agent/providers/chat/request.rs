//! From the loop's messages to the body of a chat completion request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use super::Dialect;
use crate::agent::message::text_of;
use crate::agent::{Block, Effort, Image, Message, Model, Request, Role, Tool};

/// The images of one request, in Base64. DeepSeek refuses a body over 48 MiB.
const MAX_IMAGE_BYTES: usize = 36 << 20;

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    stream_options: Value,
    #[serde(flatten)]
    options: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Function<Definition<'a>>>,
    messages: Vec<Turn<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Function<F> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    function: F,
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
        tool_calls: Vec<Function<Invocation<'a>>>,
    },
    Tool {
        tool_call_id: &'a str,
        content: String,
    },
}

pub(super) fn encode(request: Request<'_>, dialect: &Dialect) -> serde_json::Result<Vec<u8>> {
    let model = request.model;
    let images = request
        .messages
        .iter()
        .flat_map(|message| images_in(&message.content));
    let mut writer = Writer {
        model,
        dialect,
        remaining_image_bytes: images.map(|image| image.data.len()).sum(),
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
        model: &model.id,
        stream: true,
        stream_options: json!({"include_usage": true}),
        options: options(request, dialect),
        tools: request
            .tools
            .iter()
            .map(|tool| definition(tool, dialect))
            .collect(),
        messages: writer.turns,
    })
}

/// The output cap and the reasoning options.
fn options(request: Request<'_>, dialect: &Dialect) -> Value {
    let mut fields = json!({dialect.max_tokens_field: request.max_tokens});
    if dialect.has_thinking_switch {
        if request.effort.is_none() {
            fields["thinking"] = json!({"type": "disabled"});
            return fields;
        }
        fields["thinking"] = json!({"type": "enabled"});
    }
    if request.model.takes_effort {
        fields["reasoning_effort"] = Value::from(match request.effort {
            None | Some(Effort::Low) => "low",
            Some(Effort::Medium | Effort::High | Effort::XHigh) => "high",
            Some(Effort::Max) => "max",
        });
    }
    fields
}

fn definition<'a>(tool: &'a Tool, dialect: &Dialect) -> Function<Definition<'a>> {
    let parameters = match dialect.rewrite_schema {
        Some(rewrite) => Cow::Owned(rewrite(tool.input_schema())),
        None => Cow::Borrowed(tool.input_schema()),
    };
    Function {
        id: None,
        function: Definition {
            name: tool.name(),
            description: tool.description(),
            parameters,
        },
    }
}

/// A message's own images, and those in its results.
fn images_in(blocks: &[Block]) -> impl Iterator<Item = &Image> {
    let flat = blocks.iter().flat_map(|block| match block {
        Block::ToolResult { content, .. } => content.as_slice(),
        other => std::slice::from_ref(other),
    });
    flat.filter_map(|block| match block {
        Block::Image { source } => Some(source),
        _ => None,
    })
}

struct Writer<'a> {
    model: &'a Model,
    dialect: &'a Dialect,
    /// The size of the images that are not written yet. The oldest are left out until these fit.
    remaining_image_bytes: usize,
    turns: Vec<Turn<'a>>,
}

impl<'a> Writer<'a> {
    /// Results come first, each a turn of its own. Images are only allowed in the user's turn.
    fn user(&mut self, message: &'a Message) {
        self.turns.extend(message.content.iter().filter_map(result));
        let (mut parts, mut texts) = (Vec::new(), Vec::new());
        for image in images_in(&message.content) {
            match self.image_part(image) {
                Ok(part) => parts.push(part),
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

    /// Fails with the text to send in place of the image.
    fn image_part(&mut self, image: &Image) -> Result<Value, &'static str> {
        let fits = self.remaining_image_bytes <= MAX_IMAGE_BYTES;
        self.remaining_image_bytes -= image.data.len();
        if !self.model.vision {
            return Err("[An image, which this model cannot see.]");
        }
        if !fits {
            return Err("[An earlier image, left out to make room.]");
        }
        let url = format!("data:{};base64,{}", image.media_type, image.data);
        Ok(json!({"type": "image_url", "image_url": {"url": url}}))
    }

    fn assistant(&mut self, message: &'a Message) {
        let tool_calls: Vec<_> = message
            .calls()
            .map(|call| Function {
                id: Some(call.id.clone()),
                function: Invocation {
                    name: &call.name,
                    arguments: call.input.to_string(),
                },
            })
            .collect();
        let content = message.text();
        if content.trim().is_empty() && tool_calls.is_empty() {
            return;
        }
        let reasoning_content = if self.dialect.needs_reasoning_back {
            Some(reasoning(message))
        } else {
            None
        };
        self.turns.push(Turn::Assistant {
            content,
            reasoning_content,
            tool_calls,
        });
    }
}

/// DeepSeek and Kimi want their reasoning back on every reply, and take no empty string for it.
fn reasoning(message: &Message) -> String {
    let thoughts = message.content.iter().filter_map(|block| match block {
        Block::Thinking { thinking } => Some(thinking.as_str()),
        _ => None,
    });
    let text: String = thoughts.collect();
    if text.is_empty() { " ".into() } else { text }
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
