//! From the text of a settings file to a table, and from a table to settings.
//!
//! A repository's file is shared by people with different releases, so a key that this one does not
//! know is passed over. A key that is nearly a known one is a typing error, and is refused.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::keys::Settings;
use crate::untrusted::one_line;

const VERSION: u64 = 1;
/// Compiling globs takes time and memory that grow faster than their length.
const IGNORE_LIMIT: usize = 16 * 1024;
const VERIFY_KEYS: [&str; 3] = ["name", "run", "timeout_seconds"];
/// An unknown key this many edits from a known one, or fewer, is taken for a typing error.
const TYPO_EDITS: usize = 2;

pub type Table = Map<String, Value>;

/// A key that this release does not know.
pub struct UnknownKey<'a> {
    pub key: &'a str,
    /// Whether it stands under `[[verify]]`.
    pub is_in_verify: bool,
}

impl UnknownKey<'_> {
    /// The known key that this one is a typing error for.
    fn misspelt(&self, defaults: &Table) -> Option<String> {
        let key = self.key.to_lowercase();
        let edits = |known: &&str| strsim::osa_distance(&key, known);
        let nearest = self.neighbours(defaults).into_iter().min_by_key(edits)?;
        if edits(&nearest) > TYPO_EDITS {
            return None;
        }
        Some(nearest.to_owned())
    }

    /// A known key that this one is short for, such as `timeout_seconds` for `timeout`. A looser
    /// likeness would point a newer release's key at an unrelated one.
    pub fn short_for(&self, defaults: &Table) -> Option<String> {
        let start = format!("{}_", self.key.to_lowercase());
        let mut known = self.neighbours(defaults).into_iter();
        known
            .find(|known| known.starts_with(&start))
            .map(str::to_owned)
    }

    /// The known keys that could stand in its place.
    fn neighbours<'a>(&self, defaults: &'a Table) -> Vec<&'a str> {
        if self.is_in_verify {
            VERIFY_KEYS.to_vec()
        } else {
            defaults.keys().map(String::as_str).collect()
        }
    }
}

/// Every known key, with its default.
pub fn defaults() -> Table {
    match serde_json::to_value(Settings::default()) {
        Ok(Value::Object(table)) => table,
        _ => Table::new(),
    }
}

/// The table holds the unknown keys too, so that they can be named at each stop.
pub fn parse(text: &str) -> Result<Table, String> {
    let with_line = |error: toml_edit::de::Error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text.get(..offset).unwrap_or_default().matches('\n').count() + 1;
        format!("line {line}: {}", in_plain_words(error.message()))
    };
    let table: Table = toml_edit::de::from_str(text).map_err(with_line)?;
    let version = table.get("schema").and_then(Value::as_u64);
    if version.is_some_and(|version| version > VERSION) {
        return Err("it is written for a newer Maestro: upgrade Maestro".to_owned());
    }
    check_keys(&table)?;
    // Read once more, as the typed value, for an error that names its line.
    toml_edit::de::from_str::<Settings>(text).map_err(with_line)?;
    typed(table.clone())?;
    Ok(table)
}

pub fn unknown_keys<'a>(table: &'a Table, defaults: &Table) -> Vec<UnknownKey<'a>> {
    let mut unknown = Vec::new();
    for key in table.keys() {
        if !defaults.contains_key(key) {
            unknown.push(UnknownKey {
                key,
                is_in_verify: false,
            });
        }
    }
    let commands = table.get("verify").and_then(Value::as_array).into_iter();
    for key in commands
        .flatten()
        .filter_map(Value::as_object)
        .flat_map(Map::keys)
    {
        if !VERIFY_KEYS.contains(&key.as_str()) {
            unknown.push(UnknownKey {
                key,
                is_in_verify: true,
            });
        }
    }
    unknown
}

fn check_keys(table: &Table) -> Result<(), String> {
    if table.get("verify").is_some_and(|verify| !verify.is_array()) {
        return Err("each command stands under [[verify]], with a `name` and a `run`".to_owned());
    }
    let defaults = defaults();
    for unknown in unknown_keys(table, &defaults) {
        let key = one_line(unknown.key, 80);
        // In TOML, a key that follows a table belongs to it.
        if unknown.is_in_verify && defaults.contains_key(unknown.key) {
            return Err(format!("`{key}` must stand above the first [[verify]]"));
        }
        if let Some(known) = unknown.misspelt(&defaults) {
            return Err(format!("unknown key `{key}`: did you mean `{known}`?"));
        }
    }
    Ok(())
}

pub fn typed(table: Table) -> Result<Settings, String> {
    let settings = Settings::deserialize(Value::Object(table))
        .map_err(|error| in_plain_words(&error.to_string()))?;
    let length: usize = settings.ignore.iter().map(|glob| glob.len() + 1).sum();
    if length > IGNORE_LIMIT {
        return Err(format!(
            "`ignore` is longer than the limit of {IGNORE_LIMIT} bytes: move globs to .gitignore"
        ));
    }
    settings
        .ignored()
        .map_err(|error| format!("`ignore`: {}", one_line(&error.to_string(), 200)))?;
    if let Some(glob) = settings.ignore.iter().find(|glob| glob.starts_with('!')) {
        let glob = one_line(glob, 80);
        return Err(format!(
            "`ignore`: `{glob}` cannot make an exception: narrow the other globs"
        ));
    }
    if settings
        .verify
        .iter()
        .any(|verify| verify.timeout_seconds == 0)
    {
        return Err("`timeout_seconds` must be at least 1".to_owned());
    }
    Ok(settings)
}

/// serde names Rust's types.
fn in_plain_words(message: &str) -> String {
    one_line(message, 200)
        .replace("expected u32", "expected a whole number")
        .replace("expected u64", "expected a whole number")
        .replace("expected a sequence", "expected a list")
}
