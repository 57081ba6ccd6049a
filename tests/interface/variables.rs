//! The variables and settings that the executables read.

use std::fs;
use std::path::Path;

use regex::Regex;
use serde_json::Value;

use crate::record::Facts;
use crate::support::build::EXECUTABLES;
use crate::{build, project};

fn manual(page: &str) -> String {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
    fs::read_to_string(docs.join(page)).unwrap()
}

/// A name that no code uses is not linked in, so this notices a variable that was renamed or
/// dropped. What the main ones do is in `outputs`.
#[test]
fn variables_stay() {
    let executables = EXECUTABLES.map(|name| fs::read(build().join(name)).unwrap());
    let (page, mut facts) = (manual("settings.md"), Facts::default());
    for found in Regex::new("`([A-Z][A-Z_]*[A-Z])`")
        .unwrap()
        .captures_iter(&page)
    {
        let name = &found[1];
        let holds_name = |bytes: &Vec<u8>| memchr::memmem::find(bytes, name.as_bytes()).is_some();
        if executables.iter().any(holds_name) {
            facts.add("in the manual and in an executable", name);
        }
    }
    facts.keep_record("variables");
}

/// A setting that is read complains of a value that no setting takes.
#[test]
fn settings_stay() {
    let schema: Value = serde_json::from_str(&manual("maestro.schema.json")).unwrap();
    let (sandbox, mut facts) = (project(), Facts::default());
    for key in schema["properties"].as_object().unwrap().keys() {
        let variable = format!("MAESTRO_{}", key.to_uppercase());
        let ran = sandbox.shell(&format!("{variable}='[\"' maestro check"));
        if ran.stderr.contains(&variable) {
            facts.add(key, format!("is read from {variable}"));
        }
        facts.add(key, "is in the schema");
    }
    facts.keep_record("settings");
}
