//! The environment as a value.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use crate::vars;

/// A set of environment variables, cheap to clone. An empty variable reads as unset.
#[derive(Clone, Default)]
pub struct Env(Arc<BTreeMap<OsString, OsString>>);

/// There is nowhere to keep Maestro's data.
#[derive(Debug, thiserror::Error)]
#[error("neither MAESTRO_DATA_DIR nor HOME is set: set one to a directory you can write to")]
#[non_exhaustive]
pub struct NoDataDir;

impl Env {
    /// This process's environment, as it is now.
    #[must_use]
    pub fn current() -> Self {
        std::env::vars_os().collect()
    }

    /// The same environment with one variable set.
    #[must_use]
    pub fn with(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        Arc::make_mut(&mut self.0).insert(name.into(), value.into());
        self
    }

    /// The same without the variables whose value is `$` and their own name. Gemini CLI leaves
    /// that in a hook's entry for a variable that is not set.
    #[cfg(all(feature = "cli", feature = "gate"))]
    pub(crate) fn without_placeholders(mut self) -> Self {
        Arc::make_mut(&mut self.0).retain(|name, value| {
            value.as_encoded_bytes().strip_prefix(b"$") != Some(name.as_encoded_bytes())
        });
        self
    }

    /// A variable's text.
    #[must_use]
    pub fn get(&self, name: &str) -> Option<&str> {
        self.get_os(name)?.to_str()
    }

    /// A variable's value as a path.
    #[must_use]
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get_os(name).map(PathBuf::from)
    }

    /// Every variable, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    /// Where Maestro keeps its data: `MAESTRO_DATA_DIR`, else `~/.maestro`.
    ///
    /// # Errors
    /// When the folder is below `~`, and `HOME` is not set.
    pub fn data_dir(&self) -> Result<PathBuf, NoDataDir> {
        let dir = self
            .path(vars::DATA_DIR)
            .unwrap_or_else(|| "~/.maestro".into());
        self.expand_home(&dir).ok_or(NoDataDir)
    }

    /// `path` with the home folder for a leading `~`: no shell expands one that was quoted, or set
    /// in a workflow or a Dockerfile. `None` if that takes `HOME`, and it is not set.
    pub(crate) fn expand_home(&self, path: &Path) -> Option<PathBuf> {
        match path.strip_prefix("~") {
            Ok(below_home) => Some(self.path(vars::HOME)?.join(below_home)),
            Err(_) => Some(path.to_owned()),
        }
    }

    /// A command that runs `program` with exactly these variables.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.iter());
        command
    }

    fn get_os(&self, name: &str) -> Option<&OsStr> {
        let value = self.0.get(OsStr::new(name))?;
        (!value.is_empty()).then_some(value)
    }
}

/// A variable's text as a boolean.
#[cfg(feature = "gate")]
pub(crate) fn switch(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "1" | "true" => Some(true),
        "0" | "false" => Some(false),
        _ => None,
    }
}

impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let pairs = pairs.into_iter().map(|(n, v)| (n.into(), v.into()));
        Self(Arc::new(pairs.collect()))
    }
}

/// Shows the names alone, since values may be tokens.
impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
