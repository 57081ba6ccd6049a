//! The Node package that has the same tools as Maestro's extension. Pi does not start with both.

use std::path::Path;

use serde_json::Value;

use crate::install::{edit_command, quoted, read_json, read_text};

const NAME: &str = "maestri-pi-operator";

/// Why the extension must not be installed in `dir`, if Pi loads the package there.
pub fn conflict(dir: &Path) -> Option<String> {
    let removal = removal_command(dir)?;
    Some(format!(
        "Pi loads the Node package {NAME}, whose tools have the same names as Maestro's, \
         and would not start with both. Drain it: in each Pi that uses it, let every async ask \
         finish or cancel it, then quit. Unread results carry over. Remove it with `{removal}`"
    ))
}

fn removal_command(dir: &Path) -> Option<String> {
    let settings_path = dir.join("settings.json");
    let settings = read_json(&settings_path);
    if let Some(source) = find_in_list(&settings["packages"], dir) {
        return Some(format!("pi remove {}", quoted(source)));
    }
    // Settings that cannot be parsed now will load the package once they are fixed.
    let is_in_broken_settings = settings.is_null() && read_text(&settings_path).contains(NAME);
    if is_in_broken_settings || find_in_list(&settings["extensions"], dir).is_some() {
        return Some(edit_command(settings_path));
    }
    for entry in dir.join("extensions").read_dir().ok()?.flatten() {
        let source = Path::new("extensions").join(entry.file_name());
        if is_the_package(&source.to_string_lossy(), dir) {
            return Some(format!("mv {} {}", quoted(dir.join(source)), quoted(dir)));
        }
    }
    None
}

/// The source that loads the package, among entries that are a source or an object with one.
fn find_in_list<'a>(list: &'a Value, dir: &Path) -> Option<&'a str> {
    let entries = list.as_array()?.iter();
    let mut sources = entries.filter_map(|entry| entry.get("source").unwrap_or(entry).as_str());
    // A leading `!` or `-` excludes what follows.
    sources.find(|source| !source.starts_with(['!', '-']) && is_the_package(source, dir))
}

fn is_the_package(source: &str, dir: &Path) -> bool {
    source.contains(NAME) || read_json(&dir.join(source).join("package.json"))["name"] == NAME
}
