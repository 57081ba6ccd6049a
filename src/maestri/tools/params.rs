//! Parameters. One declaration gives both the schema that a model sees and the check of its call.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use crate::maestri::asks::{Id, MAX_AGENT_CHARS, MAX_KEY_BYTES};
use crate::maestri::{cli, pattern};
use crate::untrusted::{clean, one_line};

/// The longest argument that the CLI is given.
pub const MAX_BYTES: usize = 65_536;

static FLAG: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:--$|--?[A-Za-z][A-Za-z0-9-]*(?:=|$))"));
static TOUCH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:@e[1-9][0-9]*|[0-9]+(?:\.[0-9]+)?,[0-9]+(?:\.[0-9]+)?)$"));

#[derive(Clone, Copy)]
pub enum Kind {
    Agent,
    /// A name of at most this many characters.
    Name(usize),
    Url,
    /// Text in which the CLI decodes escapes.
    Text {
        may_be_empty: bool,
    },
    /// Text for an agent.
    Prompt,
    /// Text that the CLI takes as it is.
    Raw {
        may_be_empty: bool,
    },
    /// A place on a device's screen.
    Touch,
    Key,
    RequestId,
    Integer(u64, u64),
    Choice(fn() -> Vec<&'static str>),
}

/// A parameter's name, kind and description.
pub struct Param(pub &'static str, pub Kind, pub &'static str);

pub fn schema(required: &[Param], optional: &[Param]) -> Value {
    let property = |Param(name, kind, description): &Param| {
        let mut schema = kind.schema();
        schema["description"] = (*description).into();
        ((*name).to_owned(), schema)
    };
    json!({
        "type": "object",
        "properties": required.iter().chain(optional).map(property).collect::<Map<_, _>>(),
        "required": required.iter().map(|param| param.0).collect::<Vec<_>>(),
        "additionalProperties": false,
    })
}

impl Kind {
    fn schema(self) -> Value {
        match self {
            Self::Integer(min, max) => json!({"type": "integer", "minimum": min, "maximum": max}),
            Self::Choice(choices) => json!({"type": "string", "enum": choices()}),
            _ => {
                let (min, max) = self.length();
                json!({"type": "string", "minLength": min, "maxLength": max})
            }
        }
    }

    /// The fewest characters, and the most.
    fn length(self) -> (usize, usize) {
        match self {
            Self::Agent => (1, MAX_AGENT_CHARS),
            Self::Name(max) => (1, max),
            Self::Touch => (1, 128),
            Self::Key => (1, MAX_KEY_BYTES),
            Self::Text { may_be_empty: true } | Self::Raw { may_be_empty: true } => (0, MAX_BYTES),
            _ => (1, MAX_BYTES),
        }
    }

    /// The value as text, or the rule that it breaks.
    fn check(self, value: &Value) -> Result<String, String> {
        if let Self::Integer(min, max) = self {
            let number = value.as_u64().filter(|number| (min..=max).contains(number));
            let rule = || format!("must be a whole number from {min} to {max}");
            return number.map(|number| number.to_string()).ok_or_else(rule);
        }
        let text = value.as_str().ok_or("must be a string")?;
        self.check_size(text)?;
        match self {
            Self::Choice(choices) if !choices().contains(&text) => {
                Err(format!("must be one of: {}", choices().join(", ")))
            }
            _ => match self.broken_rule(text) {
                Some(rule) => Err(rule.into()),
                None => Ok(text.into()),
            },
        }
    }

    fn check_size(self, text: &str) -> Result<(), String> {
        let (min, max) = self.length();
        let max_bytes = match self {
            Self::Key => MAX_KEY_BYTES,
            _ => MAX_BYTES,
        };
        if self.encode(text).len() > max_bytes {
            Err(format!("is over the limit of {max_bytes} bytes"))
        } else if text.chars().count() > max {
            Err(format!("is over the limit of {max} characters"))
        } else if text.len() < min {
            Err("must not be empty".into())
        } else {
            Ok(())
        }
    }

    fn broken_rule(self, text: &str) -> Option<&'static str> {
        Some(match self {
            _ if text.contains('\0') => "must not hold NUL",
            Self::Agent | Self::Name(_) | Self::Url if text.starts_with('-') => {
                "must not start with `-`, which the CLI would read as a flag"
            }
            Self::Name(_) | Self::Url if text.trim() != text || text.contains(char::is_control) => {
                "must have no control characters, and no spaces around it"
            }
            Self::Url if url::Url::parse(text).is_err() => {
                "must be an absolute URL, such as http://localhost:3000"
            }
            Self::Prompt => return broken_prompt_rule(text),
            Self::Touch if !TOUCH.is_match(text) => "must be a ref such as @e3, or x,y",
            Self::RequestId if text.parse::<Id>().is_err() => {
                "must be the UUID that maestri_ask_async returned"
            }
            _ => return None,
        })
    }

    fn encode(self, text: &str) -> String {
        match self {
            Self::Text { .. } | Self::Prompt => cli::escape(text),
            _ => text.to_owned(),
        }
    }
}

fn broken_prompt_rule(prompt: &str) -> Option<&'static str> {
    // A carriage return by itself is the Enter key.
    let is_keystroke = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    if FLAG.is_match(prompt) {
        Some("would be read by the CLI as a flag: put it in a sentence")
    } else if prompt.replace("\r\n", "\n").contains(is_keystroke) {
        Some("must not hold control characters, which a terminal takes for keys")
    } else if clean(prompt).trim_start().starts_with('!') {
        // Cleaned, because JavaScript trims a byte-order mark too.
        Some("must not start with `!`, which an agent runs in a shell: start with a word")
    } else {
        None
    }
}

/// The arguments of a call, each of which has passed its check.
pub struct Args(BTreeMap<&'static str, (Kind, String)>);

impl Args {
    /// Null stands for an argument that is left out, as some models write it.
    pub fn parse(given: &Value, required: &[Param], optional: &[Param]) -> Result<Self, String> {
        if !given.is_object() && !given.is_null() {
            return Err("The arguments must be a JSON object".into());
        }
        let mut args = Self(BTreeMap::new());
        for (key, value) in given.as_object().into_iter().flatten() {
            let param = required.iter().chain(optional).find(|param| param.0 == key);
            let Param(name, kind, _) =
                param.ok_or_else(|| format!("There is no parameter `{}`", one_line(key, 64)))?;
            if !value.is_null() {
                let text = kind
                    .check(value)
                    .map_err(|rule| format!("`{name}` {rule}"))?;
                args.0.insert(name, (*kind, text));
            }
        }
        match required.iter().find(|param| !args.has(param.0)) {
            Some(Param(name, ..)) => Err(format!("`{name}` is required")),
            None => Ok(args),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.keys().copied()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// An argument as it was given; empty if it was not.
    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", |(_, text)| text)
    }

    /// An argument as the CLI must be given it.
    pub fn word(&self, name: &str) -> Option<String> {
        self.0.get(name).map(|(kind, text)| kind.encode(text))
    }
}
