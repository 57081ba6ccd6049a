//! What Maestro puts into each host's settings. `maestro-install` writes it, and `maestro doctor`
//! reads it, which is why the library compiles it.
//!
//! A [`Host`] has a few [`SettingsFile`]s. Each tells its [`Wiring`], and plans a [`Change`] that
//! points the host at the executables of a [`Toolbox`] or takes them out again.
//!
//! ```
//! use maestro::internal::wiring::{Host, Wiring};
//!
//! let env: maestro::Env = [("HOME", "/nonexistent")].into_iter().collect();
//! let settings = &Host::Claude.files(&env)?[0];
//! assert_eq!(settings.wiring()?, Wiring::Absent);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![allow(clippy::missing_errors_doc)] // Each `Fault` describes itself.

mod call;
mod change;
mod claude;
mod codex;
mod droid;
mod error;
mod file;
mod hooks;
mod json;
mod pi;
mod record;
mod text;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

pub use change::Change;
pub use codex::{HOW_TO_APPROVE, uninstall_moves_hooks};
pub use droid::hooks_file as droid_hooks_file;
pub use error::Fault;
pub use file::{SettingsFile, Wiring};

use crate::{Env, files, untrusted, vars};

pub const STOP_VALIDATOR: &str = "stop-validator";
pub const NOTIFY_HANDLER: &str = "notify-handler";
pub const MPO_EXTENSION: &str = "mpo-extension";
/// Claude Code's `.claude.json` is the largest, and grows to tens of megabytes.
pub const MAX_FILE_BYTES: u64 = 128 << 20;

const MCP_SERVER: &str = "maestri";

/// A coding agent that Maestro can be wired into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Host {
    #[value(alias = "claude-code")]
    Claude,
    Codex,
    Droid,
    Pi,
}

impl Host {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Droid, Self::Pi];

    /// Its name in flags, which is its program's name too.
    #[must_use]
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Droid => "droid",
            Self::Pi => "pi",
        }
    }

    /// The folder of its settings.
    pub fn dir(self, env: &Env) -> io::Result<PathBuf> {
        let (variable, default) = match self {
            Self::Claude => (Some(vars::CLAUDE_CONFIG_DIR), "~/.claude"),
            Self::Codex => (Some(vars::CODEX_HOME), "~/.codex"),
            Self::Droid => (None, "~/.factory"),
            Self::Pi => (Some(vars::PI_CODING_AGENT_DIR), "~/.pi/agent"),
        };
        let dir = variable
            .and_then(|name| env.path(name))
            .unwrap_or(default.into());
        let Ok(below_home) = dir.strip_prefix("~") else {
            return std::path::absolute(dir);
        };
        let home = env.path(vars::HOME);
        let home =
            home.ok_or_else(|| io::Error::other("HOME is not set. Set it to your home folder"))?;
        std::path::absolute(home.join(below_home))
    }

    /// Its program, if that is on `PATH`.
    #[must_use]
    pub fn program(self, env: &Env) -> Option<PathBuf> {
        which::which_in_global(self.name(), env.path(vars::PATH))
            .ok()?
            .next()
    }

    #[must_use]
    pub fn is_present(self, env: &Env) -> bool {
        self.dir(env).is_ok_and(|dir| dir.is_dir()) || self.program(env).is_some()
    }

    pub fn files(self, env: &Env) -> io::Result<Vec<SettingsFile>> {
        let dir = self.dir(env)?;
        Ok(match self {
            Self::Claude => claude::files(&dir, env),
            Self::Codex => codex::files(&dir),
            Self::Droid => droid::files(&dir),
            Self::Pi => pi::files(&dir),
        })
    }
}

/// The folder that holds Maestro's executables. It is text, as it goes into JSON and TOML.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toolbox(String);

impl Toolbox {
    /// The folder of the running executable.
    pub fn current() -> io::Result<Self> {
        // A bare root has no /proc to ask.
        let as_called = |error| {
            let name = std::env::args_os().next().unwrap_or_default();
            which::which(name).or(Err(error))
        };
        let executable = std::env::current_exe().or_else(as_called)?.canonicalize()?;
        let dir = executable.parent().and_then(Path::to_str);
        dir.map(Self::at).ok_or_else(|| {
            io::Error::other("the path of Maestro's executables is not UTF-8. Move them")
        })
    }

    #[must_use]
    pub fn at(dir: &str) -> Self {
        Self(dir.to_owned())
    }

    #[must_use]
    pub fn dir(&self) -> &str {
        &self.0
    }

    #[must_use]
    pub fn path(&self, executable: &str) -> String {
        format!("{}/{executable}", self.0.trim_end_matches('/'))
    }

    /// The path of `executable`, if it can be run.
    pub fn require(&self, executable: &str) -> Result<PathBuf, Fault> {
        let path = self.path(executable);
        which::which(&path).map_err(|_| Fault::NoExecutable(path.into()))
    }

    /// The folder of `program`, if that is an absolute path to `executable`.
    fn holding(program: &str, executable: &str) -> Option<Self> {
        let (dir, name) = program.rsplit_once('/')?;
        (program.starts_with('/') && name == executable).then(|| Self::at(dir))
    }
}

/// `word` as a shell reads it back.
pub fn quoted(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    // Only a NUL cannot be quoted, and no path holds one.
    shlex::try_quote(&word).unwrap_or_default().into_owned()
}

/// The command that opens `path` in the person's editor.
pub fn edit_command(path: impl AsRef<OsStr>) -> String {
    format!("${{EDITOR:-vi}} {}", quoted(path))
}

/// A host's JSON file, to be looked at. One that cannot be read is null.
#[must_use]
pub fn read_json(path: &Path) -> serde_json::Value {
    let text = files::read_text(path, MAX_FILE_BYTES).unwrap_or_default();
    untrusted::from_json(text.as_bytes()).unwrap_or_default()
}

/// One thing of ours in a file's text.
trait Edit {
    /// The executable that it names.
    fn executable(&self) -> &'static str;

    /// The folder that it points at, if it is in `text`.
    fn find(&self, text: &str) -> Result<Option<Toolbox>, Fault>;

    /// `text` with it there once, pointing at `toolbox`.
    fn add(&self, text: &str, toolbox: &Toolbox) -> Result<String, Fault>;

    /// `text` without it, as far as it is ours alone. An emptied list stays if `original` had it.
    fn remove(&self, text: &str, original: &str) -> Result<String, Fault>;
}

/// When an edit belongs in its file.
#[derive(Clone, Copy)]
enum Role {
    Gate,
    /// When asked for, and from then on.
    Maestri,
    /// Never: the host would not read it there, or it would hide a hook of the person's.
    Unread,
}

impl Role {
    fn is_wanted(self, maestri: bool) -> bool {
        match self {
            Self::Gate => true,
            Self::Maestri => maestri,
            Self::Unread => false,
        }
    }
}
