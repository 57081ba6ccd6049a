//! Messages, as the loop keeps and stores them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::opaque::Opaque;

/// One turn of a conversation.
///
/// A reply also carries its [opaque blocks](super::Chunk::Opaque). They stay with its clones, and
/// are no part of its JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Who speaks. Tool results come from the user's side.
    pub role: Role,
    /// In JSON, a lone text block is a plain string.
    #[serde(with = "content")]
    pub content: Vec<Block>,
    #[serde(skip)]
    attachment: Option<Box<Attachment>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Attachment {
    opaque: Opaque,
    /// The content that the blocks came with. They may repeat it, so sending them after a host has
    /// edited the message would undo the edit.
    original_content: Vec<Block>,
}

/// The two sides of a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The person, a hook or a tool.
    User,
    /// The model.
    Assistant,
}

/// A part of a [`Message`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Block {
    /// Plain text.
    Text {
        /// The text.
        text: String,
    },
    /// The model's reasoning.
    Thinking {
        /// The reasoning.
        thinking: String,
    },
    /// The model calls a tool.
    ToolUse(ToolCall),
    /// The answer to a call. One user message holds all of a round's results.
    ToolResult {
        /// The id of the call.
        tool_use_id: String,
        /// Text and images.
        #[serde(with = "content")]
        content: Vec<Block>,
        /// Whether the call failed.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    /// A picture.
    Image {
        /// Its type and bytes.
        source: Image,
    },
}

/// A call of a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Unique in its conversation.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments, a JSON object.
    pub input: Value,
}

/// An encoded picture.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename = "base64")]
#[non_exhaustive]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// The file, in Base64.
    pub data: String,
}

impl Message {
    /// A message of these blocks.
    #[must_use]
    pub fn new(role: Role, content: Vec<Block>) -> Self {
        Self {
            role,
            content,
            attachment: None,
        }
    }

    /// Text from the user.
    pub fn user(text: impl Into<String>) -> Self {
        Self::new(Role::User, vec![Block::text(text)])
    }

    /// Text from the model.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::new(Role::Assistant, vec![Block::text(text)])
    }

    /// Its text blocks, joined by blank lines.
    #[must_use]
    pub fn text(&self) -> String {
        text_of(&self.content)
    }

    /// The calls that it makes.
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.content.iter().filter_map(|block| match block {
            Block::ToolUse(call) => Some(call),
            _ => None,
        })
    }

    pub(super) fn with_opaque(mut self, opaque: Option<Opaque>) -> Self {
        self.attachment = opaque.map(|opaque| {
            Box::new(Attachment {
                opaque,
                original_content: self.content.clone(),
            })
        });
        self
    }

    /// Its opaque blocks, unless its content has changed since they came.
    pub(super) fn opaque(&self) -> Option<&Opaque> {
        let attachment = self.attachment.as_ref()?;
        if attachment.original_content != self.content {
            return None;
        }
        Some(&attachment.opaque)
    }

    pub(super) fn has_calls(&self) -> bool {
        self.calls().next().is_some()
    }

    pub(super) fn has_results(&self) -> bool {
        self.content.iter().any(|block| block.result_id().is_some())
    }
}

impl Block {
    /// A text block.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    /// An image block, from the bytes of a file.
    pub fn image(media_type: impl Into<String>, bytes: &[u8]) -> Self {
        Self::Image {
            source: Image::new(media_type, bytes),
        }
    }

    pub(super) fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            _ => None,
        }
    }

    /// The id of the call whose result this is.
    pub(super) fn result_id(&self) -> Option<&str> {
        match self {
            Self::ToolResult { tool_use_id, .. } => Some(tool_use_id),
            _ => None,
        }
    }
}

impl ToolCall {
    /// A call, as for a history that the host builds.
    pub fn new(id: impl Into<String>, name: impl Into<String>, input: Value) -> Self {
        Self {
            id: id.into(),
            name: name.into(),
            input,
        }
    }
}

impl Image {
    pub(super) fn new(media_type: impl Into<String>, bytes: &[u8]) -> Self {
        Self {
            media_type: media_type.into(),
            data: BASE64_STANDARD.encode(bytes),
        }
    }
}

pub(super) fn text_of(blocks: &[Block]) -> String {
    let texts: Vec<_> = blocks.iter().filter_map(Block::as_text).collect();
    texts.join("\n\n")
}

/// Puts `text` in place of all the text blocks, before any images.
pub(super) fn replace_text(blocks: &mut Vec<Block>, text: String) {
    blocks.retain(|block| block.as_text().is_none());
    blocks.insert(0, Block::Text { text });
}

mod content {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::Block;

    pub fn serialize<S: Serializer>(blocks: &[Block], serializer: S) -> Result<S::Ok, S::Error> {
        match blocks {
            [Block::Text { text }] => text.serialize(serializer),
            _ => blocks.serialize(serializer),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<Block>, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "content must be a string or a list of blocks")]
        enum Content {
            Text(String),
            Blocks(Vec<Block>),
        }
        Ok(match Content::deserialize(source)? {
            Content::Text(text) => vec![Block::Text { text }],
            Content::Blocks(blocks) => blocks,
        })
    }
}
