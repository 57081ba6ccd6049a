//! Reading the settings from files and variables, with errors that say what to change.

#![allow(clippy::missing_errors_doc)] // Each fails on a setting that cannot be used.

use std::ffi::OsStr;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Error, Settings};
use crate::untrusted::one_line;
use crate::{Env, files};

pub const PROJECT_FILE: &str = ".maestro.toml";
const USER_FILE: &str = "maestro.toml";
const TWIN_PREFIX: &str = "MAESTRO_";
const FILE_LIMIT: u64 = 1024 * 1024;
/// Compiling globs takes time and memory that grow faster than their length.
const IGNORE_LIMIT: usize = 16 * 1024;
const VERIFY_KEYS: [&str; 3] = ["name", "run", "timeout_seconds"];

type Table = Map<String, Value>;

/// What the two settings files say. A session keeps this from its start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Files {
    user: Table,
    project: Table,
}

impl Files {
    /// Reads the user's file, and the repository's if `root` is given. Either may be missing.
    pub fn read(env: &Env, root: Option<&Path>) -> Result<Self, Error> {
        let user = env.data_dir().ok().map(|dir| dir.join(USER_FILE));
        let [user, project] = [user, root.map(|root| root.join(PROJECT_FILE))]
            .map(|path| path.map_or_else(|| Ok(Table::new()), |path| read_table(&path)));
        Ok(Self {
            user: user?,
            project: project?,
        })
    }

    /// The same, with `text` in place of the repository's file.
    pub(crate) fn with_project(self, text: &str) -> Result<Self, Error> {
        let table = parse(text.trim_start_matches('\u{feff}'));
        let project = table.map_err(|problem| Error::File {
            path: PROJECT_FILE.into(),
            problem,
        })?;
        Ok(Self { project, ..self })
    }

    /// The settings in force.
    pub fn settings(&self, env: &Env) -> Result<Settings, Error> {
        let mut table = self.user.clone();
        let project = self
            .project
            .iter()
            .filter(|(key, _)| *key != "headless_only");
        table.extend(project.map(|(key, value)| (key.clone(), value.clone())));
        // The usual case, on the path of every session that is left alone.
        let is_ours = |name: &OsStr| name.as_encoded_bytes().starts_with(TWIN_PREFIX.as_bytes());
        if table.is_empty() && !env.iter().any(|(name, _)| is_ours(name)) {
            return Ok(Settings::default());
        }
        for (key, default) in defaults() {
            let name = format!("{TWIN_PREFIX}{}", key.to_ascii_uppercase());
            if let Some(text) = env
                .get(&name)
                .filter(|_| !matches!(key.as_str(), "verify" | "schema"))
            {
                let value = twin(&key, &default, text)
                    .map_err(|problem| Error::Variable { name, problem })?;
                table.insert(key, value);
            }
        }
        typed(table).map_err(|problem| Error::File {
            path: USER_FILE.into(),
            problem,
        })
    }

    /// Whether the repository's file sets `key`.
    #[must_use]
    pub fn project_sets(&self, key: &str) -> bool {
        self.project.contains_key(key)
    }
}

fn defaults() -> Table {
    match serde_json::to_value(Settings::default()) {
        Ok(Value::Object(table)) => table,
        _ => Table::new(),
    }
}

fn typed(table: Table) -> Result<Settings, String> {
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

fn read_table(path: &Path) -> Result<Table, Error> {
    let text = match files::read_text(path, FILE_LIMIT) {
        Err(error)
            if matches!(
                error.kind(),
                std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory
            ) =>
        {
            return Ok(Table::new());
        }
        other => other.map_err(|error| error.to_string()),
    };
    text.and_then(|text| parse(&text))
        .map_err(|problem| Error::File {
            path: path.to_owned(),
            problem,
        })
}

fn parse(text: &str) -> Result<Table, String> {
    let located = |error: toml_edit::de::Error| {
        let before = error
            .span()
            .and_then(|span| text.get(..span.start))
            .unwrap_or_default();
        format!(
            "line {}: {}",
            before.matches('\n').count() + 1,
            in_plain_words(error.message())
        )
    };
    let table: Table = toml_edit::de::from_str(text).map_err(located)?;
    if table
        .get("schema")
        .and_then(Value::as_u64)
        .is_some_and(|schema| schema > 1)
    {
        return Err("it is written for a newer Maestro: upgrade Maestro".to_owned());
    }
    check_keys(&table)?;
    // Read once more, as the typed value, for an error that names its line.
    toml_edit::de::from_str::<Settings>(text).map_err(located)?;
    typed(table.clone())?;
    Ok(table)
}

fn check_keys(table: &Table) -> Result<(), String> {
    let defaults = defaults();
    let known: Vec<&str> = defaults.keys().map(String::as_str).collect();
    if let Some(key) = table.keys().find(|key| !defaults.contains_key(*key)) {
        return Err(unknown_key(key, &known));
    }
    if table.get("verify").is_some_and(|verify| !verify.is_array()) {
        return Err("each command stands under [[verify]], with a `name` and a `run`".to_owned());
    }
    let commands = table
        .get("verify")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    let mut keys = commands.filter_map(Value::as_object).flat_map(Map::keys);
    match keys.find(|key| !VERIFY_KEYS.contains(&key.as_str())) {
        Some(key) if defaults.contains_key(key) => {
            Err(format!("`{key}` must stand above the first [[verify]]"))
        }
        Some(key) => Err(unknown_key(key, &VERIFY_KEYS)),
        None => Ok(()),
    }
}

fn unknown_key(key: &str, known: &[&str]) -> String {
    let key = one_line(key, 80);
    let likeness = |known: &&&str| strsim::jaro_winkler(&key.to_lowercase(), known);
    let nearest = known
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    format!(
        "unknown key `{key}`: did you mean `{}`?",
        nearest.copied().unwrap_or_default()
    )
}

/// A variable's text as a value of the same type as the key's `default`.
fn twin(key: &str, default: &Value, text: &str) -> Result<Value, String> {
    let text = text.trim();
    let shown = one_line(text, 40);
    let value = match default {
        Value::Bool(_) => crate::gate::switch(text)
            .ok_or_else(|| format!("`{shown}` is not 0, 1, true or false"))?
            .into(),
        Value::Number(_) => text
            .parse::<u64>()
            .map_err(|_| format!("`{shown}` is not a whole number"))?
            .into(),
        Value::Array(_) if text.starts_with("[\"") || text == "[]" => {
            serde_json::from_str(text).map_err(|_| format!("`{shown}` is not a list of strings"))?
        }
        Value::Array(_) => text
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .collect(),
        _ => text.into(),
    };
    typed(Table::from_iter([(key.to_owned(), Value::clone(&value))]))?;
    Ok(value)
}
