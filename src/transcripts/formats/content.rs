//! The pieces that the formats share. They borrow from the line, and leave a tool's input and
//! output unparsed, since those are most of a log's bytes.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde::de::{self, DeserializeOwned, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::record::record;
use crate::transcripts::{Todo, TodoStatus, Tokens};
use crate::untrusted::{from_json, repair_json};

pub const IMAGE: &str = "[image]";

/// A value that is parsed only when it is needed, and so may have any shape.
pub type Raw<'a> = Option<&'a RawValue>;

/// The value, if it is there and has the shape of `T`.
pub fn parse<T: DeserializeOwned>(raw: Raw) -> Option<T> {
    from_json(raw?.get().as_bytes()).ok()
}

/// A time given as ISO 8601 text or as milliseconds since 1970.
pub fn time(raw: Raw) -> Option<SystemTime> {
    let json = raw?.get();
    let time = match json.strip_prefix('"') {
        Some(text) => text.trim_end_matches('"').parse().ok()?,
        None => Timestamp::from_millisecond(json.parse().ok()?).ok()?,
    };
    time.try_into().ok()
}

/// The time of a row. Every row has one, and reading it as a [`Raw`] would scan it three times.
#[derive(Clone, Copy, Default)]
pub struct RowTime(pub Option<SystemTime>);

impl<'de> Deserialize<'de> for RowTime {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TimeVisitor).map(Self)
    }
}

struct TimeVisitor;

impl Visitor<'_> for TimeVisitor {
    type Value = Option<SystemTime>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("ISO 8601 text, or milliseconds since 1970")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        // Several times as fast as jiff, for the form in UTC that the agents write.
        let in_utc = humantime::parse_rfc3339(text).ok();
        Ok(in_utc.or_else(|| text.parse::<Timestamp>().ok()?.try_into().ok()))
    }

    fn visit_u64<E: de::Error>(self, milliseconds: u64) -> Result<Self::Value, E> {
        Ok(SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(milliseconds)))
    }
}

/// The text of a value that has the shape of [`Content`].
pub fn text_of(raw: Raw) -> String {
    let json = raw.map_or("", RawValue::get).as_bytes();
    let text = |json: &[u8]| serde_json::from_slice(json).map(|content: Content| content.text());
    text(json)
        .or_else(|_| text(&repair_json(json)))
        .unwrap_or_default()
}

/// The to-dos in the arguments of a tool that sets the whole list. Those that the agent has set
/// aside are left out, since they are neither done nor to be done.
pub fn todo_list(arguments: &Value) -> Vec<Todo> {
    let todo = |item: &Value| {
        let text = item["content"].as_str().or(item["description"].as_str())?;
        let status = item["status"].as_str().unwrap_or_default();
        (!matches!(status, "cancelled" | "blocked")).then(|| Todo {
            text: text.to_owned(),
            status: TodoStatus::named(status),
        })
    };
    let items = arguments["todos"].as_array().into_iter().flatten();
    items.filter_map(todo).collect()
}

/// A string, empty where it is absent or null.
#[derive(Default)]
pub struct Str<'a>(Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Str<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);
        let text = Option::<Borrowed>::deserialize(deserializer)?;
        Ok(text.map(|text| Self(text.0)).unwrap_or_default())
    }
}

impl Str<'_> {
    /// The text, unless it is empty.
    pub fn present(&self) -> Option<&str> {
        if self.is_empty() { None } else { Some(self) }
    }
}

impl Deref for Str<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A message's content: a list of blocks, or a string, which is taken for one block of text.
#[derive(Default)]
pub struct Content<'a>(Vec<Block<'a>>);

record! {
    pub struct Block<'a> {
        "type" => kind: Str<'a>,
        "text" => text: Str<'a>,
        "id" => pub id: Str<'a>,
        "name" => pub name: Str<'a>,
        "input" | "arguments" => pub input: Raw<'a>,
        "tool_use_id" => pub tool_use_id: Str<'a>,
        "content" => pub content: Raw<'a>,
        "is_error" => is_error: Option<bool>,
    }
}

impl Block<'_> {
    pub fn failed(&self) -> bool {
        self.is_error == Some(true)
    }
}

impl<'a> Content<'a> {
    fn of_text(text: Cow<'a, str>) -> Self {
        Self(vec![Block {
            text: Str(text),
            ..Block::default()
        }])
    }

    pub fn text(&self) -> String {
        joined(self.texts())
    }

    /// The text without the blocks that a host adds to a person's message, which begin with one
    /// of `marks`. A picture sent alone reads [`IMAGE`].
    pub fn typed(&self, marks: &[&str]) -> String {
        let added = |text: &str| marks.iter().any(|mark| text.trim_start().starts_with(mark));
        let typed = joined(self.texts().filter(|text| !added(text)));
        if typed.is_empty() && self.0.iter().any(|block| block.kind.ends_with("image")) {
            return IMAGE.to_owned();
        }
        typed
    }

    /// The first block of text that begins with `mark`.
    pub fn marked(&self, mark: &str) -> Option<&str> {
        self.texts().find(|text| text.starts_with(mark))
    }

    pub fn calls(&self) -> impl Iterator<Item = &Block<'_>> {
        let is_call = |block: &&Block| matches!(&*block.kind, "tool_use" | "toolCall");
        self.0.iter().filter(is_call)
    }

    pub fn results(&self) -> impl Iterator<Item = &Block<'_>> {
        self.0.iter().filter(|block| &*block.kind == "tool_result")
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|block| block.text.present())
    }
}

/// The texts as lines. There is nearly always one, or none.
fn joined<'a>(mut texts: impl Iterator<Item = &'a str>) -> String {
    let mut joined = texts.next().unwrap_or_default().to_owned();
    for text in texts {
        joined.push('\n');
        joined.push_str(text);
    }
    joined
}

impl<'de: 'a, 'a> Deserialize<'de> for Content<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // An untagged enum would copy every value first, and cannot hold a `RawValue`.
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string or a list of blocks")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
        Ok(Content::default())
    }

    fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Content::of_text(text.into()))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Content::of_text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, blocks: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(blocks)).map(Content)
    }
}

/// Token counts, under any of the names that the agents give them.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Usage {
    #[serde(
        alias = "input_tokens",
        alias = "inputTokens",
        alias = "promptTokenCount"
    )]
    input: Option<u64>,
    #[serde(
        alias = "output_tokens",
        alias = "outputTokens",
        alias = "candidatesTokenCount"
    )]
    output: Option<u64>,
    #[serde(
        alias = "cache_read_input_tokens",
        alias = "cached_input_tokens",
        alias = "cacheRead",
        alias = "cacheReadTokens",
        alias = "cacheReadInputTokens",
        alias = "cached",
        alias = "cachedContentTokenCount"
    )]
    cache_read: Option<u64>,
    #[serde(
        alias = "cache_creation_input_tokens",
        alias = "cache_write_input_tokens",
        alias = "cacheWrite",
        alias = "cacheWriteTokens",
        alias = "cacheCreationInputTokens",
        alias = "cacheCreationTokens"
    )]
    cache_write: Option<u64>,
    #[serde(alias = "totalTokenCount")]
    total: Option<u64>,
}

impl Usage {
    /// For an agent whose input count leaves the cache out.
    pub fn tokens(self) -> Tokens {
        Tokens {
            input: self.input.unwrap_or(0),
            output: self.output.unwrap_or(0),
            cache_read: self.cache_read.unwrap_or(0),
            cache_write: self.cache_write.unwrap_or(0),
        }
    }

    /// For an agent whose input count takes the cache in.
    pub fn tokens_less_cache(self) -> Tokens {
        let tokens = self.tokens();
        let cached = tokens.cache_read.saturating_add(tokens.cache_write);
        Tokens {
            input: tokens.input.saturating_sub(cached),
            ..tokens
        }
    }

    /// The same, for an agent whose output count may leave the reasoning out.
    pub fn tokens_by_total(self) -> Tokens {
        let tokens = self.tokens_less_cache();
        let rest = self
            .total
            .unwrap_or(0)
            .saturating_sub(self.input.unwrap_or(0));
        Tokens {
            output: tokens.output.max(rest),
            ..tokens
        }
    }
}
