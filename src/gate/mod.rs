//! The stop gate: may the agent stop, and if not, what is left?
//!
//! A [`Gate`] holds the environment and the time limit. Its [`check`](Gate::check) gives a
//! [`Report`] on a directory as it stands. A [`Session`] adds memory: a baseline of what was there
//! before, and a budget. For each [`Stop`] it gives a [`Verdict`], whose reason, if it has one, is
//! the message that sends the agent back.
//!
//! ```
//! use maestro::gate::{Gate, Start, Stop};
//! # let scratch = tempfile::tempdir()?;
//! # let project = scratch.path().join("project");
//! # let env = maestro::Env::default()
//! #     .with("HOME", scratch.path())
//! #     .with("PATH", std::env::var("PATH")?);
//! # assert!(env.command("git").args(["init", "-q"]).arg(&project).status()?.success());
//!
//! let session = Gate::new(env).session("my-agent", "42")?;
//! session.start(&project, Start::New)?;
//!
//! std::fs::write(project.join("notes.md"), "half done")?;
//!
//! let verdict = session.stop(&Stop::new(&project))?;
//! assert!(verdict.reason.is_some_and(|reason| reason.contains("notes.md")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every call blocks. From async code, use `spawn_blocking` and a [`Cancel`].

mod assessment;
mod baseline;
#[allow(missing_docs)] // Public only through `internal`.
pub(crate) mod continuation;
mod examine;
mod findings;
mod forge;
#[allow(missing_docs)] // Public only through `internal`.
pub(crate) mod log;
mod memory;
mod reason;
mod report;
mod sandbox;
mod session;
#[allow(missing_docs)] // Public only through `internal`.
pub(crate) mod settings;
mod stop;
mod store;
mod trail;
#[allow(missing_docs)] // Public only through `internal`.
pub(crate) mod trust;
mod verdict;
mod verify;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use report::{Check, Finding, Kind, Outcome, Report};
pub use session::{Session, Start};
pub use stop::Stop;
pub use verdict::Verdict;

use crate::repo::{self, Git, Location, Repo, Snapshot, Untracked};
use crate::untrusted::{self, Redactor};
use crate::{Cancel, Env, vars};

type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// The gate, with the environment that it and its children see.
#[derive(Clone)]
pub struct Gate {
    env: Env,
    cancel: Cancel,
    time_limit: Duration,
    waits_for_ci: bool,
    progress: Progress,
}

/// Why the gate could not run. What it merely could not find out is [`Outcome::Unverified`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A settings file or variable is wrong. The text says which, and how.
    #[error("{0}")]
    Settings(String),
    /// The session's id cannot name a file.
    #[error("`{0}` is not a session id: use 1 to 128 letters, digits, `-`, `_`, `:` and `.`")]
    SessionId(String),
    /// The directory to judge cannot be read.
    #[error("cannot read the directory {}: {source}", shown(path))]
    #[non_exhaustive]
    Directory {
        /// The directory.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// The gate's own data cannot be read or written. The text says why, and what to do.
    #[error("{0}")]
    Store(String),
}

impl From<settings::Error> for Error {
    fn from(error: settings::Error) -> Self {
        Self::Settings(error.to_string())
    }
}

impl Gate {
    /// A gate that takes its settings, its tokens and its data directory from `env`.
    #[must_use]
    pub fn new(env: Env) -> Self {
        Self {
            env,
            cancel: Cancel::new(),
            time_limit: Duration::from_secs(3500),
            waits_for_ci: false,
            progress: Arc::new(|_| {}),
        }
    }

    /// Ends any call as soon as `cancel` is cancelled. The outcome is then never `Done`.
    #[must_use]
    pub fn cancel(self, cancel: Cancel) -> Self {
        Self { cancel, ..self }
    }

    /// The time within which each call returns, waits included. The default is 3,500 seconds.
    #[must_use]
    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Whether to wait for running checks, up to the setting `ci_wait_seconds`. Off by default.
    #[must_use]
    pub fn wait_for_ci(self, waits_for_ci: bool) -> Self {
        Self {
            waits_for_ci,
            ..self
        }
    }

    /// Calls `progress` with a line of text whenever long work begins or moves on.
    #[must_use]
    pub fn on_progress(self, progress: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self {
            progress: Arc::new(progress),
            ..self
        }
    }

    /// Judges the work tree that holds `dir`. With no session, everything in it counts.
    ///
    /// # Errors
    /// When `dir` cannot be read, or a setting is wrong.
    pub fn check(&self, dir: &Path) -> Result<Report, Error> {
        let (_, examined) = examine::run(
            &self.context(),
            &mut memory::Memory::default(),
            &Stop::new(dir),
        )?;
        Ok(examined.into_report())
    }

    /// The session `id` of the agent `host`, whether it is new or the gate remembers it.
    ///
    /// # Errors
    /// When `id` cannot name a file.
    pub fn session(&self, host: &str, id: &str) -> Result<Session, Error> {
        Session::open(self.clone(), host, Some(id))
    }

    fn context(&self) -> Context {
        // What is left over is for ending children, saving and answering.
        let limit = self.time_limit.min(Duration::from_hours(24 * 365));
        let working_time = limit.saturating_sub((limit / 4).min(Duration::from_secs(5)));
        Context {
            env: self.env.clone(),
            cancel: self.cancel.clone(),
            deadline: Instant::now() + working_time,
            waits_for_ci: self.waits_for_ci,
            progress: Arc::clone(&self.progress),
        }
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate")
            .field("time_limit", &self.time_limit)
            .finish_non_exhaustive()
    }
}

/// What all the checks of one call share.
struct Context {
    env: Env,
    cancel: Cancel,
    deadline: Instant,
    waits_for_ci: bool,
    progress: Progress,
}

impl Context {
    fn repo(&self, location: Location) -> Repo {
        let git = Git::new(&location.root, &self.env, self.deadline, &self.cancel);
        Repo::new(location, git)
    }

    fn snapshot(&self, repo: &Repo) -> Result<Snapshot, repo::Error> {
        // Untracked files are nobody's work in a repository that holds the home directory.
        let home = self.env.path(vars::HOME);
        let home = home.and_then(|home| home.canonicalize().ok());
        repo.snapshot(if home.is_some_and(|home| home.starts_with(repo.root())) {
            Untracked::Skipped
        } else {
            Untracked::Listed
        })
    }

    fn redactor(&self) -> Redactor {
        Redactor::new(&self.env)
    }
}

fn locate(dir: &Path, env: &Env) -> Result<Option<Location>, Error> {
    Location::find(dir, env).map_err(|source| Error::Directory {
        path: dir.to_owned(),
        source,
    })
}

/// A path as it may stand in a message.
fn shown(path: &Path) -> String {
    untrusted::name(untrusted::head(&path.to_string_lossy(), 300))
}

/// A variable's text as a boolean.
pub(crate) fn switch(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "1" | "true" => Some(true),
        "0" | "false" => Some(false),
        _ => None,
    }
}
