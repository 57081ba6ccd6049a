//! From the loop's messages to the body of a Responses request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::agent::providers::call_ids::{CallIds, tool_name};
use crate::agent::providers::fallbacks::{Fallback, Fallbacks};
use crate::agent::providers::images::{ImageFilter, ImageLimits, data_url};
use crate::agent::providers::schema::for_openai;
use crate::agent::providers::wire::text_field;
use crate::agent::{Block, Message, Request, Role, ToolCall};

const MIN_OUTPUT_TOKENS: usize = 16;
const MAX_CACHE_KEY_BYTES: usize = 64;
const IMAGE_LIMITS: ImageLimits = ImageLimits {
    total_bytes: 36 << 20,
    count: 500,
    bytes: 20_000_000,
    pixels: None,
};

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    store: bool,
    max_output_tokens: usize,
    #[serde(flatten)]
    options: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Definition<'a>>,
    instructions: &'a str,
    input: Vec<Item<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Definition<'a> {
    name: &'a str,
    description: &'a str,
    parameters: Cow<'a, Value>,
    /// Left out, it counts as true, and then every optional argument becomes required.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: Role,
        content: Vec<Part<'a>>,
    },
    FunctionCall {
        call_id: Cow<'a, str>,
        name: &'a str,
        arguments: String,
    },
    FunctionCallOutput {
        call_id: Cow<'a, str>,
        output: Output<'a>,
    },
    #[serde(untagged)]
    Replayed(Cow<'a, Value>),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Output<'a> {
    Text(String),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText {
        text: &'a str,
    },
    InputImage {
        image_url: String,
        detail: &'static str,
    },
    OutputText {
        text: String,
        annotations: [(); 0],
    },
}

pub(super) fn encode(request: Request<'_>, fallbacks: &Fallbacks) -> serde_json::Result<Vec<u8>> {
    let mut writer = Writer {
        ids: CallIds::default(),
        images: ImageFilter::new(request, IMAGE_LIMITS),
        items: Vec::new(),
    };
    for message in request.messages {
        match (message.role, request.opaque_blocks(message)) {
            (Role::User, _) => writer.user(message),
            (Role::Assistant, []) => writer.rebuilt_reply(message),
            (Role::Assistant, items) => writer.replayed_reply(message, items),
        }
    }
    let tools = request.listed_tools().iter().map(|tool| Definition {
        name: tool.name(),
        description: tool.description(),
        parameters: for_openai(tool.input_schema()),
        strict: false,
    });
    serde_json::to_vec(&Body {
        model: &request.model.id,
        stream: true,
        store: false,
        max_output_tokens: request.max_tokens.max(MIN_OUTPUT_TOKENS),
        options: options(request, fallbacks),
        tools: tools.collect(),
        instructions: request.system,
        input: writer.items,
    })
}

fn options(request: Request<'_>, fallbacks: &Fallbacks) -> Value {
    let mut fields = json!({});
    if request.model.takes_effort
        && let Some(effort) = fallbacks.effort(request.effort)
    {
        fields["reasoning"] = json!({"effort": effort});
        if !fallbacks.has(Fallback::NoReasoningSummary) {
            fields["reasoning"]["summary"] = "auto".into();
        }
        fields["include"] = json!(["reasoning.encrypted_content"]);
    }
    if let Some(key) = request.cache_key {
        fields["prompt_cache_key"] = if key.len() <= MAX_CACHE_KEY_BYTES {
            key.into()
        } else {
            hex::encode(Sha256::digest(key)).into()
        };
    }
    if request.is_withholding_tools() {
        fields["tool_choice"] = "none".into();
    }
    fields
}

struct Writer<'a> {
    ids: CallIds<'a>,
    images: ImageFilter,
    items: Vec<Item<'a>>,
}

impl<'a> Writer<'a> {
    fn user(&mut self, message: &'a Message) {
        for block in &message.content {
            if let Block::ToolResult {
                tool_use_id,
                content,
                is_error,
            } = block
            {
                let call_id = self.ids.of_result(tool_use_id);
                let output = self.output(content, *is_error);
                self.items
                    .push(Item::FunctionCallOutput { call_id, output });
            }
        }
        let content = self.parts(&message.content);
        if !content.is_empty() {
            let role = Role::User;
            self.items.push(Item::Message { role, content });
        }
    }

    /// A string unless it has images, since not every server takes parts here.
    fn output(&mut self, content: &'a [Block], is_error: bool) -> Output<'a> {
        let mut parts = self.parts(content);
        if is_error {
            parts.insert(
                0,
                Part::InputText {
                    text: "[tool error]",
                },
            );
        }
        let texts = parts.iter().map(|part| match part {
            Part::InputText { text } => Some(*text),
            _ => None,
        });
        match texts.collect::<Option<Vec<_>>>() {
            Some(texts) if texts.is_empty() => Output::Text("[No output.]".into()),
            Some(texts) => Output::Text(texts.join("\n")),
            None => Output::Parts(parts),
        }
    }

    fn parts(&mut self, blocks: &'a [Block]) -> Vec<Part<'a>> {
        let parts = blocks.iter().filter_map(|block| match block {
            Block::Text { text } if !text.trim().is_empty() => Some(Part::InputText { text }),
            Block::Image { source } => Some(match self.images.admit(source) {
                Ok(()) => Part::InputImage {
                    image_url: data_url(source),
                    detail: "auto",
                },
                Err(text) => Part::InputText { text },
            }),
            _ => None,
        });
        parts.collect()
    }

    /// A reply without its reasoning, and so without item ids: an id would ask for that reasoning.
    fn rebuilt_reply(&mut self, message: &'a Message) {
        let text = message.text();
        if !text.trim().is_empty() {
            let annotations = [];
            self.items.push(Item::Message {
                role: Role::Assistant,
                content: vec![Part::OutputText { text, annotations }],
            });
        }
        for call in message.calls() {
            self.items.push(Item::FunctionCall {
                call_id: self.ids.of_call(&call.id),
                name: tool_name(&call.name),
                arguments: call.input.to_string(),
            });
        }
    }

    fn replayed_reply(&mut self, message: &'a Message, items: &'a [Value]) {
        let mut calls = message.calls();
        for item in items {
            let item = match text_field(item, "type") {
                "function_call" => calls.next().map(|call| self.completed_call(item, call)),
                _ => Some(Cow::Borrowed(item)),
            };
            self.items.extend(item.map(Item::Replayed));
        }
    }

    /// The stored item has no arguments, which the message holds.
    fn completed_call(&mut self, item: &Value, call: &'a ToolCall) -> Cow<'a, Value> {
        let mut item = item.clone();
        item["call_id"] = self.ids.of_call(&call.id).into();
        item["name"] = tool_name(&call.name).into();
        item["arguments"] = call.input.to_string().into();
        Cow::Owned(item)
    }
}
