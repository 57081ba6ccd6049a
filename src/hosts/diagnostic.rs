//! One row of `maestro doctor`.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::install::{edit_command, read_json};

pub struct Diagnostic {
    pub name: &'static str,
    pub status: Status,
    pub detail: String,
    /// The command that fixes it.
    pub fix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// It may be as the person wants, or be put right by the flags of each run.
    Warning,
    /// The gate, or one of its checks, will not work.
    Problem,
}

impl Diagnostic {
    pub fn ok(name: &'static str, detail: impl Into<String>) -> Self {
        Self {
            name,
            status: Status::Ok,
            detail: detail.into(),
            fix: None,
        }
    }

    pub fn warning(name: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            name,
            status: Status::Warning,
            detail: detail.into(),
            fix: Some(fix.into()),
        }
    }

    pub fn problem(name: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            status: Status::Problem,
            ..Self::warning(name, detail, fix)
        }
    }

    pub(super) fn hooks_on() -> Self {
        Self::ok("enabled", "hooks are on")
    }

    /// Whether the switch `key` turns the hooks off. Each place is a file and the pointer to an object
    /// in it, and the first that has the switch decides.
    pub(super) fn hooks_unless(key: &str, places: &[(PathBuf, &str)]) -> Self {
        for (file, object) in places {
            match read_json(file).pointer(&format!("{object}/{key}")) {
                Some(Value::Bool(true)) => return Self::hooks_off(key, file),
                Some(Value::Bool(false)) => break,
                _ => {}
            }
        }
        Self::hooks_on()
    }

    /// `setting`, in the file at `path`, keeps the host from running hooks.
    pub(super) fn hooks_off(setting: &str, path: &Path) -> Self {
        Self::problem(
            "enabled",
            format!("{setting} turns the hooks off"),
            format!("{}  # remove the setting", edit_command(path)),
        )
    }
}
