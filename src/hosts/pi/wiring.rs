//! Wiring Pi: one extension file, which is wholly Maestro's.

use std::path::Path;

use serde_json::Value;

use super::node_package;
use crate::install::{BinDir, Edit, Error, STOP_VALIDATOR, SettingsFile, Wanted};

const SOURCE: &str = include_str!("../../../installer/pi/maestro.js");
const PLACEHOLDER: &str = "\"@MAESTRO_BIN_DIR@\"";
/// How the extension begins, in every release.
const MARK: &str = "// Installed by maestro-install";

pub fn files(dir: &Path) -> Vec<SettingsFile> {
    let extension = SettingsFile::at(dir.join("extensions/maestro.js"))
        .with(Wanted::Always, [Extension])
        .with_conflict(node_package::conflict(dir));
    vec![extension]
}

struct Extension;

impl Edit for Extension {
    fn executable(&self) -> &'static str {
        STOP_VALIDATOR
    }

    fn find(&self, text: &str) -> Result<Option<BinDir>, Error> {
        if !text.starts_with(MARK) {
            return Ok(None);
        }
        Ok(Some(BinDir::at(&bin_dir_in(text).unwrap_or_default())))
    }

    fn add(&self, text: &str, bin_dir: &BinDir) -> Result<String, Error> {
        if !text.is_empty() && !text.starts_with(MARK) {
            return Err(Error::Foreign("this extension"));
        }
        Ok(SOURCE.replace(PLACEHOLDER, &Value::from(bin_dir.as_str()).to_string()))
    }

    fn remove(&self, _text: &str, _original: &str) -> Result<String, Error> {
        Ok(String::new())
    }

    fn predates_terminals(&self, text: &str) -> bool {
        text.contains("export default") && !text.contains("UserPromptSubmit")
    }
}

/// The string that an installed extension has in place of the placeholder.
fn bin_dir_in(text: &str) -> Option<String> {
    let (line_start, _) = SOURCE
        .lines()
        .find_map(|line| line.split_once(PLACEHOLDER))?;
    let rest = text
        .lines()
        .find_map(|line| line.strip_prefix(line_start))?;
    let mut values = serde_json::Deserializer::from_str(rest).into_iter();
    values.next()?.ok()
}
