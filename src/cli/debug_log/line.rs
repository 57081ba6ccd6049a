//! An event as one line of bounded length, in which other people's text stays between its quotes.

use std::fmt::{self, Write};

use serde_json::Value;
use tracing::Event;
use tracing::field::{Field, Visit};

use super::secrets::{self, MARK, Secrets};
use crate::untrusted::{from_json, head};

const MAX_TEXT_BYTES: usize = 2000;
/// Of one string inside JSON, so that a long message does not crowd out the keys after it.
const MAX_STRING_BYTES: usize = 300;
const MAX_JSON_BYTES: usize = 4000;

/// The event's message, then each field as `name=value`.
pub fn describe(event: &Event, secrets: &Secrets) -> String {
    let mut line = Line {
        secrets,
        message: String::new(),
        fields: String::new(),
    };
    event.record(&mut line);
    line.message + &line.fields
}

struct Line<'a> {
    secrets: &'a Secrets,
    message: String,
    fields: String,
}

impl Line<'_> {
    fn add(&mut self, field: &Field, value: impl fmt::Display) {
        let _ = write!(self.fields, " {}={value}", field.name());
    }

    /// `text` as a Rust string literal, which spells out every control and invisible character.
    fn quote(&self, text: &str, max_bytes: usize) -> String {
        // A secret that was cut first would no longer be recognised.
        let text = self.secrets.hide(text);
        if text.len() > max_bytes {
            format!("{:?}…", head(&text, max_bytes))
        } else {
            format!("{text:?}")
        }
    }

    /// Each string is redacted after it has been decoded, since an escape would hide a secret.
    fn write_json(&self, value: &Value, out: &mut String) {
        match value {
            Value::String(text) => out.push_str(&self.quote(text, MAX_STRING_BYTES)),
            Value::Array(items) => {
                out.push('[');
                let mut follows_secret_flag = false;
                for (index, item) in items.iter().enumerate() {
                    if !separate(index, out) {
                        break;
                    }
                    self.write_member(item, follows_secret_flag, out);
                    follows_secret_flag = item.as_str().is_some_and(secrets::is_secret_flag);
                }
                out.push(']');
            }
            Value::Object(members) => {
                out.push('{');
                for (index, (key, member)) in members.iter().enumerate() {
                    if !separate(index, out) {
                        break;
                    }
                    out.push_str(&self.quote(key, MAX_STRING_BYTES));
                    out.push(':');
                    self.write_member(member, secrets::is_secret_key(key), out);
                }
                out.push('}');
            }
            other => out.push_str(&other.to_string()),
        }
    }

    fn write_member(&self, value: &Value, is_secret: bool, out: &mut String) {
        if is_secret {
            let _ = write!(out, "{MARK:?}");
        } else {
            self.write_json(value, out);
        }
    }
}

/// Writes what comes before a member of a list or an object, and returns whether it has room.
fn separate(index: usize, out: &mut String) -> bool {
    if out.len() > MAX_JSON_BYTES {
        out.push('…');
        return false;
    }
    if index > 0 {
        out.push(',');
    }
    true
}

impl Visit for Line<'_> {
    fn record_str(&mut self, field: &Field, text: &str) {
        let quoted = self.quote(text, MAX_TEXT_BYTES);
        if field.name() == "message" {
            let bare = quoted
                .strip_prefix('"')
                .and_then(|rest| rest.strip_suffix('"'));
            self.message.push_str(bare.unwrap_or(&quoted));
        } else {
            self.add(field, quoted);
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_bytes(&mut self, field: &Field, bytes: &[u8]) {
        match from_json::<Value>(bytes) {
            Ok(value) => {
                let mut json = String::new();
                self.write_json(&value, &mut json);
                self.add(field, json);
            }
            Err(_) => self.record_str(field, &String::from_utf8_lossy(bytes)),
        }
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, value);
    }

    fn record_u128(&mut self, field: &Field, value: u128) {
        self.add(field, value);
    }
}
