//! Finding a host's folder, and reading the settings in it.
//!
//! Every variable that names a host's folder is read through here, so that the installer, the
//! doctor, the hooks and the analyzer agree on where it is.

use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::install::comments;
use crate::{Env, files, untrusted, vars};

const MAX_SETTINGS_BYTES: u64 = 16 << 20;

/// The home folder.
///
/// # Errors
/// When `HOME` is not set.
pub fn home(env: &Env) -> io::Result<PathBuf> {
    env.path(vars::HOME).ok_or_else(no_home)
}

fn no_home() -> io::Error {
    io::Error::other("HOME is not set. Set it to your home folder")
}

/// `path` made absolute. A leading `~` is the home folder.
pub(super) fn resolve(path: impl AsRef<Path>, env: &Env) -> io::Result<PathBuf> {
    std::path::absolute(env.expand_home(path.as_ref()).ok_or_else(no_home)?)
}

/// The folder that `variable` names, or else `default`.
pub(super) fn from_variable(variable: &str, default: &str, env: &Env) -> io::Result<PathBuf> {
    resolve(env.path(variable).unwrap_or_else(|| default.into()), env)
}

/// The value at a JSON pointer in a settings file that may have comments. Null if there is none.
pub(super) fn setting(file: &Path, pointer: &str) -> Value {
    let text = files::read_text(file, MAX_SETTINGS_BYTES).unwrap_or_default();
    let settings = comments::parse(&text);
    settings.pointer(pointer).cloned().unwrap_or_default()
}

/// What a host's JSON settings file says, if it can be read.
pub(super) fn read_settings<T: DeserializeOwned>(file: &Path) -> Option<T> {
    let bytes = files::read(file, MAX_SETTINGS_BYTES).ok()?;
    untrusted::from_json(&bytes).ok()
}
