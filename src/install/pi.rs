//! Pi: one extension file, which is wholly ours.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::error::Fault;
use super::{
    Edit, MAX_FILE_BYTES, Role, STOP_VALIDATOR, SettingsFile, Toolbox, edit_command, quoted,
    read_json,
};
use crate::files;

const SOURCE: &str = include_str!("../../installer/pi/maestro.js");
const PLACEHOLDER: &str = "\"@MAESTRO_BIN_DIR@\"";
const MARK: &str = "// Installed by maestro-install";
const NODE_PACKAGE: &str = "maestri-pi-operator";

pub fn files(dir: &Path) -> Vec<SettingsFile> {
    let file = SettingsFile::at(dir.join("extensions/maestro.js")).with(Role::Gate, [Extension]);
    vec![file.in_conflict(node_package_removal(dir).map(|removal| {
        format!(
            "Pi loads the Node package {NODE_PACKAGE}, whose tools have the same names as Maestro's, \
             and would not start with both. Drain it: in each Pi that uses it, let every async ask \
             finish or cancel it, then quit. Unread results carry over. Remove it with `{removal}`"
        )
    }))]
}

/// The command that removes the Node package, if Pi loads it.
fn node_package_removal(dir: &Path) -> Option<String> {
    let is_it = |source: &str| {
        let manifest = read_json(&dir.join(source).join("package.json"));
        source.contains(NODE_PACKAGE) || manifest["name"] == NODE_PACKAGE
    };
    let settings_path = dir.join("settings.json");
    let settings = read_json(&settings_path);
    let listed = |key: &str| {
        let entries = settings[key].as_array()?.iter();
        let mut sources = entries.filter_map(|entry| entry.get("source").unwrap_or(entry).as_str());
        sources.find(|source| !source.starts_with(['!', '-']) && is_it(source))
    };
    if let Some(source) = listed("packages") {
        return Some(format!("pi remove {}", quoted(source)));
    }
    // Settings that cannot be parsed now will load the package once they are mended.
    let text = || files::read_text(&settings_path, MAX_FILE_BYTES).unwrap_or_default();
    if listed("extensions").is_some() || (settings.is_null() && text().contains(NODE_PACKAGE)) {
        return Some(edit_command(settings_path));
    }
    let entries = dir.join("extensions").read_dir().ok()?.flatten();
    let mut names = entries.map(|entry| PathBuf::from("extensions").join(entry.file_name()));
    let found = names.find(|name| is_it(&name.to_string_lossy()))?;
    Some(format!("mv {} {}", quoted(dir.join(found)), quoted(dir)))
}

struct Extension;

impl Edit for Extension {
    fn executable(&self) -> &'static str {
        STOP_VALIDATOR
    }

    fn find(&self, text: &str) -> Result<Option<Toolbox>, Fault> {
        let dir = || {
            let (lead, _) = SOURCE
                .lines()
                .find_map(|line| line.split_once(PLACEHOLDER))?;
            let rest = text.lines().find_map(|line| line.strip_prefix(lead))?;
            serde_json::Deserializer::from_str(rest)
                .into_iter()
                .next()?
                .ok()
        };
        Ok(text
            .starts_with(MARK)
            .then(|| Toolbox(dir().unwrap_or_default())))
    }

    fn add(&self, text: &str, toolbox: &Toolbox) -> Result<String, Fault> {
        if !text.is_empty() && !text.starts_with(MARK) {
            return Err(Fault::Foreign("this extension"));
        }
        Ok(SOURCE.replace(PLACEHOLDER, &Value::from(toolbox.0.as_str()).to_string()))
    }

    fn remove(&self, _: &str, _: &str) -> Result<String, Fault> {
        Ok(String::new())
    }
}
