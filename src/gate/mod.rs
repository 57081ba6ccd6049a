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

mod account;
mod attribution;
mod context;
pub(crate) mod continuation;
mod ending;
mod error;
mod evidence;
mod examine;
pub(crate) mod facts;
mod gathering;
pub(crate) mod hearing;
pub(crate) mod inspection;
pub(crate) mod log;
mod memory;
pub(crate) mod open_tasks;
mod progress;
mod reason;
mod record;
mod report;
pub(crate) mod rules;
mod session;
#[allow(missing_docs)] // Public only through `internal`.
pub(crate) mod settings;
mod starting;
mod stop;
mod stopping;
mod store;
pub(crate) mod stored;
pub(crate) mod supervision;
pub(crate) mod terminal;
pub(crate) mod trust;
mod verdict;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use account::{MID_TURN, why_cut_short};
pub use error::Error;
pub use report::{Check, Finding, Kind, Outcome, Report};
pub use session::Session;
pub(crate) use settings::variables::is_enforced;
pub use starting::Start;
pub(crate) use stop::Pause;
pub use stop::Stop;
pub use verdict::Verdict;

use crate::{Cancel, Env};
use context::Options;
use record::SessionRecord;

/// The gate, with the environment that it and its children see.
#[derive(Clone, Debug)]
pub struct Gate {
    options: Options,
}

impl Gate {
    /// A gate that takes its settings, its tokens and its data directory from `env`.
    #[must_use]
    pub fn new(env: Env) -> Self {
        let options = Options {
            env,
            cancel: Cancel::new(),
            time_limit: Duration::from_secs(3500),
            waits_for_ci: false,
            progress: Arc::new(|_| {}),
        };
        Self { options }
    }

    /// Ends any call as soon as `cancel` is cancelled. The outcome is then never `Done`.
    #[must_use]
    pub fn cancel(mut self, cancel: Cancel) -> Self {
        self.options.cancel = cancel;
        self
    }

    /// The time within which each call returns, waits included. The default is 3,500 seconds.
    #[must_use]
    pub fn time_limit(mut self, time_limit: Duration) -> Self {
        self.options.time_limit = time_limit;
        self
    }

    /// Whether to wait for running checks, up to the setting `ci_wait_seconds`. Off by default.
    #[must_use]
    pub fn wait_for_ci(mut self, waits_for_ci: bool) -> Self {
        self.options.waits_for_ci = waits_for_ci;
        self
    }

    /// Calls `progress` with a line of text whenever long work begins or moves on.
    #[must_use]
    pub fn on_progress(mut self, progress: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.options.progress = Arc::new(progress);
        self
    }

    /// Judges the work tree that holds `dir`. With no session, everything in it counts.
    ///
    /// # Errors
    /// When `dir` cannot be read, or a setting is wrong.
    pub fn check(&self, dir: &Path) -> Result<Report, Error> {
        let mut no_session = SessionRecord::default();
        let found = examine::run(
            &self.options.context(),
            None,
            &mut no_session,
            &Stop::new(dir),
        )?;
        Ok(found.report)
    }

    /// The session `id` of the agent `host`, whether it is new or the gate remembers it.
    ///
    /// # Errors
    /// When `id` cannot name a file.
    pub fn session(&self, host: &str, id: &str) -> Result<Session, Error> {
        Session::open(self.options.clone(), host, Some(id))
    }

    /// The same, for a host that may give no id. Without one, nothing is remembered.
    pub(crate) fn into_session(self, host: &str, id: Option<&str>) -> Result<Session, Error> {
        Session::open(self.options, host, id)
    }
}

/// The root of the work tree that holds `dir`, if it is in one.
pub(crate) fn work_tree_root(dir: &Path, env: &Env) -> Option<PathBuf> {
    Some(context::locate(dir, env).ok()??.root)
}

/// The variables that a verdict may depend on in a job of Actions, on any forge.
pub(crate) fn variables_in_actions() -> Vec<String> {
    let mut names = settings::variables::names();
    names.push(crate::vars::TRUST_PROJECT.to_owned());
    names.extend(
        crate::forge::IN_ACTIONS
            .iter()
            .map(|name| (*name).to_owned()),
    );
    names
}
