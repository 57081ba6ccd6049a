//! A script that a host loads, in a file that is wholly Maestro's.

use serde_json::Value;

use super::bin_dir::{BinDir, STOP_VALIDATOR};
use super::edit::Edit;
use super::error::Error;

const PLACEHOLDER: &str = "\"@MAESTRO_BIN_DIR@\"";
/// How each begins, in every release.
const MARK: &str = "// Installed by maestro-install";

pub struct Script {
    pub source: &'static str,
    /// What messages call it, such as "this extension".
    pub title: &'static str,
}

impl Edit for Script {
    fn executable(&self) -> &'static str {
        STOP_VALIDATOR
    }

    fn find(&self, text: &str) -> Result<Option<BinDir>, Error> {
        if !text.starts_with(MARK) {
            return Ok(None);
        }
        Ok(Some(match value_in(text, self.source) {
            Some(Value::Null) => BinDir::Searched,
            Some(Value::String(dir)) => BinDir::At(dir),
            _ => BinDir::at(""),
        }))
    }

    fn add(&self, text: &str, bin_dir: &BinDir) -> Result<String, Error> {
        if !text.is_empty() && !text.starts_with(MARK) {
            return Err(Error::Foreign(self.title));
        }
        let value = match bin_dir {
            BinDir::At(dir) => Value::from(dir.as_str()),
            BinDir::Searched => Value::Null,
        };
        let script = self.source.replace(PLACEHOLDER, &value.to_string());
        // git may check a project's copy out with CRLF.
        if text.lines().eq(script.lines()) {
            return Ok(text.to_owned());
        }
        Ok(script)
    }

    fn remove(&self, _text: &str, _original: &str) -> Result<String, Error> {
        Ok(String::new())
    }

    fn predates_terminals(&self, text: &str) -> bool {
        text.contains("export default") && !text.contains("UserPromptSubmit")
    }
}

/// The value that an installed script has in place of the placeholder.
fn value_in(text: &str, source: &str) -> Option<Value> {
    let (line_start, _) = source
        .lines()
        .find_map(|line| line.split_once(PLACEHOLDER))?;
    let rest = text
        .lines()
        .find_map(|line| line.strip_prefix(line_start))?;
    serde_json::from_str(rest.trim_end().strip_suffix(';')?).ok()
}
