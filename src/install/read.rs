//! Reading a settings file only to look at it.

use std::path::Path;

use crate::{files, untrusted};

/// Some hosts keep their state beside their settings, in a file that grows to tens of megabytes.
pub const MAX_FILE_BYTES: u64 = 128 << 20;

/// The file's text, which is empty if it cannot be read.
#[must_use]
pub fn read_text(path: &Path) -> String {
    files::read_text(path, MAX_FILE_BYTES).unwrap_or_default()
}

/// The file's JSON, which is null if it cannot be read.
#[must_use]
pub fn read_json(path: &Path) -> serde_json::Value {
    untrusted::from_json(read_text(path).as_bytes()).unwrap_or_default()
}
