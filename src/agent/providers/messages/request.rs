//! From the loop's messages to the body of a Messages request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use super::thinking;
use crate::agent::providers::call_ids::{CallIds, tool_name};
use crate::agent::providers::fallbacks::Fallbacks;
use crate::agent::providers::images::{ImageFilter, ImageLimits, all_images, longest_side};
use crate::agent::providers::schema::for_anthropic;
use crate::agent::providers::wire::text_field;
use crate::agent::{Block, Image, Message, Request, Role, ToolCall};

/// A request may have 32 MB, of which this leaves a quarter for text.
const MAX_IMAGE_BYTES: usize = 24_000_000;
/// In a request with more than this many images, no side may be longer than [`SMALL_IMAGE_PIXELS`].
const FEW_IMAGES: usize = 20;
const SMALL_IMAGE_PIXELS: usize = 2000;

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    max_tokens: usize,
    stream: bool,
    #[serde(flatten)]
    options: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Cacheable<Definition<'a>>>,
    system: [Cacheable<Part<'a>>; 1],
    messages: Vec<Turn<'a>>,
}

/// With `cache_control`, all of the request up to here is cached.
#[derive(Serialize)]
struct Cacheable<T> {
    #[serde(flatten)]
    item: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum CacheControl {
    Ephemeral,
}

impl<T> From<T> for Cacheable<T> {
    fn from(item: T) -> Self {
        Self {
            item,
            cache_control: None,
        }
    }
}

#[derive(Serialize)]
struct Definition<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: Cow<'a, Value>,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: Role,
    content: Vec<Cacheable<Part<'a>>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: &'a Image,
    },
    ToolUse {
        id: Cow<'a, str>,
        name: &'a str,
        input: Cow<'a, Value>,
    },
    ToolResult {
        tool_use_id: Cow<'a, str>,
        content: Vec<Part<'a>>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    #[serde(untagged)]
    Verbatim(&'a Value),
}

pub(super) fn encode(request: Request<'_>, fallbacks: &Fallbacks) -> serde_json::Result<Vec<u8>> {
    let mut options = thinking::options(request, fallbacks);
    if request.is_withholding_tools() {
        options["tool_choice"] = json!({"type": "none"});
    }
    let tools = request.listed_tools().iter().map(|tool| {
        Cacheable::from(Definition {
            name: tool.name(),
            description: tool.description(),
            input_schema: for_anthropic(tool.input_schema()),
        })
    });
    let mut body = Body {
        model: &request.model.id,
        max_tokens: request.max_tokens,
        stream: true,
        options,
        tools: tools.collect(),
        system: [Part::Text {
            text: request.system,
        }
        .into()],
        messages: turns(request),
    };
    if request.cache_key.is_some() {
        add_cache_marks(&mut body, request.is_withholding_tools());
    }
    // Claude may take text after results for the end of its turn, and would do the same again.
    if request.follows_empty_reply {
        body.messages.push(Turn {
            role: Role::User,
            content: vec![
                Part::Text {
                    text: "Please go on.",
                }
                .into(),
            ],
        });
    }
    serde_json::to_vec(&body)
}

/// Uses all four marks that a request may have. The server looks only 20 blocks back from a mark,
/// so one stays where the last request ended, for a reply that has made many calls.
fn add_cache_marks(body: &mut Body<'_>, is_wrap_up: bool) {
    fn mark_last<T>(items: &mut [Cacheable<T>]) {
        if let Some(last) = items.last_mut() {
            last.cache_control = Some(CacheControl::Ephemeral);
        }
    }
    mark_last(&mut body.tools);
    mark_last(&mut body.system);
    // Its `tool_choice` misses the cache of the messages, and no later call would read a new one.
    if is_wrap_up {
        return;
    }
    let newest_first = body.messages.iter_mut().rev();
    for turn in newest_first.filter(|turn| turn.role == Role::User).take(2) {
        mark_last(&mut turn.content);
    }
}

fn image_limits(request: Request<'_>) -> ImageLimits {
    let are_small = all_images(request).all(|image| longest_side(image) <= SMALL_IMAGE_PIXELS);
    ImageLimits {
        total_bytes: MAX_IMAGE_BYTES,
        count: if are_small { 100 } else { FEW_IMAGES },
        bytes: 10_000_000,
        pixels: Some(8000),
    }
}

fn turns(request: Request<'_>) -> Vec<Turn<'_>> {
    let mut writer = Writer {
        ids: CallIds::default(),
        images: ImageFilter::new(request, image_limits(request)),
    };
    let mut turns = Vec::new();
    for message in request.messages {
        let parts = match (message.role, request.opaque_blocks(message)) {
            (Role::User, _) => writer.user(message),
            (Role::Assistant, []) => writer.rebuilt_reply(message),
            (Role::Assistant, blocks) => writer.replayed_reply(message, blocks),
        };
        if !parts.is_empty() {
            turns.push(Turn {
                role: message.role,
                content: parts.into_iter().map(Cacheable::from).collect(),
            });
        }
    }
    turns
}

struct Writer<'a> {
    ids: CallIds<'a>,
    images: ImageFilter,
}

impl<'a> Writer<'a> {
    /// Results come first. One that is an error may hold no image, so those follow the results.
    fn user(&mut self, message: &'a Message) -> Vec<Part<'a>> {
        let (mut results, mut rest) = (Vec::new(), Vec::new());
        for block in &message.content {
            let Block::ToolResult {
                tool_use_id,
                content,
                is_error,
            } = block
            else {
                rest.extend(self.text_or_image(block));
                continue;
            };
            let mut inside = Vec::new();
            for part in content.iter().filter_map(|block| self.text_or_image(block)) {
                match part {
                    Part::Image { .. } if *is_error => rest.push(part),
                    _ => inside.push(part),
                }
            }
            results.push(Part::ToolResult {
                tool_use_id: self.ids.of_result(tool_use_id),
                content: unless_empty(inside, "[No output.]"),
                is_error: *is_error,
            });
        }
        results.extend(rest);
        unless_empty(results, "[No text.]")
    }

    fn text_or_image(&mut self, block: &'a Block) -> Option<Part<'a>> {
        match block {
            Block::Text { text } if !text.trim().is_empty() => Some(Part::Text { text }),
            Block::Image { source } => Some(match self.images.admit(source) {
                Ok(()) => Part::Image { source },
                Err(text) => Part::Text { text },
            }),
            _ => None,
        }
    }

    /// A reply without its reasoning, as for one that another model wrote.
    fn rebuilt_reply(&mut self, message: &'a Message) -> Vec<Part<'a>> {
        let texts = message.content.iter().filter_map(Block::as_text);
        let texts = texts.filter(|text| !text.trim().is_empty());
        let calls = message.calls().map(|call| self.tool_use(call));
        texts.map(|text| Part::Text { text }).chain(calls).collect()
    }

    /// A reply in its own blocks. A `tool_use` among them only marks the place of the next call.
    fn replayed_reply(&mut self, message: &'a Message, blocks: &'a [Value]) -> Vec<Part<'a>> {
        let mut calls = message.calls();
        let mut parts = Vec::new();
        for block in blocks {
            match text_field(block, "type") {
                "tool_use" => parts.extend(calls.next().map(|call| self.tool_use(call))),
                _ => parts.push(Part::Verbatim(block)),
            }
        }
        parts.extend(calls.map(|call| self.tool_use(call)));
        parts
    }

    fn tool_use(&mut self, call: &'a ToolCall) -> Part<'a> {
        Part::ToolUse {
            id: self.ids.of_call(&call.id),
            name: tool_name(&call.name),
            input: match &call.input {
                input @ Value::Object(_) => Cow::Borrowed(input),
                _ => Cow::Owned(json!({})),
            },
        }
    }
}

/// Anthropic refuses empty content.
fn unless_empty<'a>(parts: Vec<Part<'a>>, text: &'a str) -> Vec<Part<'a>> {
    if parts.is_empty() {
        vec![Part::Text { text }]
    } else {
        parts
    }
}
