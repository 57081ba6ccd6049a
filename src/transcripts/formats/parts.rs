//! The messages of Google's API, which Gemini CLI and Qwen Code both log.

use serde::Deserialize;

use super::content::{Raw, Str, parse};

/// What follows these is the text of the files that a prompt has named with `@`.
const FILES_FOLLOW: &str = "--- Content from referenced files ---";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Part<'a> {
    text: Str<'a>,
    /// Set on the model's reasoning.
    thought: Option<bool>,
    inline_data: Raw<'a>,
    pub function_call: Option<Function<'a>>,
    pub function_response: Option<Function<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Function<'a> {
    pub id: Str<'a>,
    pub name: Str<'a>,
    pub args: Raw<'a>,
    response: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Response {
    pub output: Option<String>,
    pub error: Option<String>,
}

impl Function<'_> {
    pub fn response(&self) -> Response {
        parse(self.response).unwrap_or_default()
    }
}

/// A list of parts, or a string, which is taken for one part.
pub fn parts(raw: Raw<'_>) -> serde_json::Result<Vec<Part<'_>>> {
    match raw.map(serde_json::value::RawValue::get) {
        None => Ok(Vec::new()),
        Some(json) if json.starts_with('"') => Ok(vec![Part {
            text: serde_json::from_str(json)?,
            ..Part::default()
        }]),
        Some(json) => serde_json::from_str(json),
    }
}

/// What the model said aloud.
pub fn said(parts: &[Part]) -> String {
    let aloud = parts.iter().filter(|part| part.thought != Some(true));
    aloud.map(|part| &*part.text).collect()
}

/// A person's message, without the parts that the host adds, which begin with one of `marks`.
pub fn typed(parts: &[Part], marks: &[&str]) -> String {
    if parts.iter().any(|part| part.function_response.is_some()) {
        return String::new();
    }
    let is_added = |text: &str| marks.iter().any(|mark| text.trim_start().starts_with(mark));
    let texts = parts.iter().filter_map(|part| part.text.present());
    let typed: Vec<&str> = texts
        .take_while(|text| text.trim() != FILES_FOLLOW)
        .filter(|text| !is_added(text))
        .collect();
    if typed.is_empty() && parts.iter().any(|part| part.inline_data.is_some()) {
        return "[image]".to_owned();
    }
    typed.join("\n")
}
