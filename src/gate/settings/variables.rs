//! Settings from the environment: `MAESTRO_` and a key in capitals overrides that key.

use serde_json::Value;

use super::error::Error;
use super::parse::{Table, defaults, typed};
use crate::env::switch;
use crate::untrusted::one_line;
use crate::{Env, vars};

const PREFIX: &str = "MAESTRO_";
const FILE_ONLY_KEYS: [&str; 2] = ["verify", "schema"];

/// The keys that `env` overrides, with their values.
pub fn overrides(env: &Env) -> Result<Table, Error> {
    let mut table = Table::new();
    // The usual case, which is on the path of every session that is left alone.
    let mut names = env.iter().map(|(name, _)| name.as_encoded_bytes());
    if !names.any(|name| name.starts_with(PREFIX.as_bytes())) {
        return Ok(table);
    }
    for (key, default) in defaults() {
        let name = name_for(&key);
        if let Some(text) = env.get(&name)
            && !FILE_ONLY_KEYS.contains(&key.as_str())
        {
            let value = value_of(&key, &default, text)
                .map_err(|problem| Error::Variable { name, problem })?;
            table.insert(key, value);
        }
    }
    Ok(table)
}

/// The names of all the variables that override a key.
pub fn names() -> Vec<String> {
    let keys = defaults().into_iter().map(|(key, _)| key);
    let keys = keys.filter(|key| !FILE_ONLY_KEYS.contains(&key.as_str()));
    keys.map(|key| name_for(&key)).collect()
}

/// The variable that overrides `key`.
pub fn name_for(key: &str) -> String {
    format!("{PREFIX}{}", key.to_ascii_uppercase())
}

/// Whether `MAESTRO_ENFORCE` is on, which puts terminals at `ship` whatever else is set.
pub fn is_enforced(env: &Env) -> bool {
    env.get(vars::ENFORCE).and_then(switch) == Some(true)
}

/// A variable's text as a value of the same type as the key's `default`.
fn value_of(key: &str, default: &Value, text: &str) -> Result<Value, String> {
    let text = text.trim();
    let shown = one_line(text, 40);
    let value = match default {
        Value::Bool(_) => switch(text)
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
