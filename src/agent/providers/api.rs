//! The model APIs that the built-in provider speaks.

use std::fmt;
use std::str::FromStr;

use super::chat::ChatCompletions;
use super::messages::Messages;
use super::responses::Responses;
use super::wire::WireFormat;
use crate::agent::{Error, ErrorKind};

/// How a server is asked. It parses from, and prints as, `chat`, `messages` or `responses`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// OpenAI's Chat Completions, which most other servers copy.
    ChatCompletions,
    /// Anthropic's Messages.
    Messages,
    /// OpenAI's Responses.
    Responses,
}

impl Api {
    pub(super) fn wire_format(self) -> &'static dyn WireFormat {
        match self {
            Self::ChatCompletions => &ChatCompletions,
            Self::Messages => &Messages,
            Self::Responses => &Responses,
        }
    }
}

impl FromStr for Api {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self, Error> {
        match word {
            "chat" | "chat-completions" => Ok(Self::ChatCompletions),
            "messages" | "anthropic" => Ok(Self::Messages),
            "responses" => Ok(Self::Responses),
            _ => Err(ErrorKind::Config
                .because("the API is chat, messages (Anthropic's) or responses (OpenAI's)")),
        }
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ChatCompletions => "chat",
            Self::Messages => "messages",
            Self::Responses => "responses",
        })
    }
}
