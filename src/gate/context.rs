//! The environment and the limits within which the gate runs.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::error::Error;
use crate::forge::Caller;
use crate::repo::{self, Git, Location, Repo, Snapshot, Untracked};
use crate::untrusted::Redactor;
use crate::{Cancel, Env, vars};

type OnProgress = Arc<dyn Fn(&str) + Send + Sync>;

/// What the caller has set on a gate. Its sessions share it.
#[derive(Clone)]
pub struct Options {
    pub env: Env,
    pub cancel: Cancel,
    pub time_limit: Duration,
    pub waits_for_ci: bool,
    pub progress: OnProgress,
}

impl Options {
    /// Starts the clock for one call.
    pub fn context(&self) -> Context {
        // A limit such as `Duration::MAX` would overflow the clock.
        let limit = self.time_limit.min(Duration::from_hours(24 * 365));
        // This much is kept for ending children, saving and answering.
        let reserve = (limit / 4).min(Duration::from_secs(5));
        Context {
            env: self.env.clone(),
            cancel: self.cancel.clone(),
            deadline: Instant::now() + limit.saturating_sub(reserve),
            waits_for_ci: self.waits_for_ci,
            progress: Arc::clone(&self.progress),
            on_wait: Box::new(|_| {}),
            forge_patience: None,
            asks_forge_once: false,
        }
    }
}

/// The environment is left out, since it holds tokens.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("time_limit", &self.time_limit)
            .finish_non_exhaustive()
    }
}

/// What all the checks of one call share.
pub struct Context {
    pub env: Env,
    pub cancel: Cancel,
    pub deadline: Instant,
    pub waits_for_ci: bool,
    pub progress: OnProgress,
    /// Is told once what a wait for the forge is for.
    pub on_wait: Box<dyn Fn(&str)>,
    /// How long the forge may take in all, where a person is waiting for the prompt.
    pub forge_patience: Option<Duration>,
    /// Whether to do without the further requests that explain a failed check.
    pub asks_forge_once: bool,
}

impl Context {
    pub fn repo(&self, location: Location) -> Repo {
        let git = Git::new(&location.root, &self.env, self.deadline, &self.cancel);
        Repo::new(location, git)
    }

    pub fn snapshot(&self, repo: &Repo) -> Result<Snapshot, repo::Error> {
        self.snapshot_while(repo, || {})
    }

    /// Does other work while `git status` runs.
    pub fn snapshot_while(
        &self,
        repo: &Repo,
        meanwhile: impl FnOnce(),
    ) -> Result<Snapshot, repo::Error> {
        // Untracked files are nobody's work in a repository that holds the home directory.
        if self.holds_home(repo.root()) {
            repo.snapshot_while(Untracked::Skipped, meanwhile)
        } else {
            repo.snapshot_while(Untracked::Listed, meanwhile)
        }
    }

    pub fn holds_home(&self, folder: &Path) -> bool {
        let home = self.env.path(vars::HOME);
        let home = home.and_then(|home| home.canonicalize().ok());
        home.is_some_and(|home| home.starts_with(folder))
    }

    pub fn redactor(&self) -> Redactor {
        Redactor::new(&self.env)
    }

    pub fn caller(&self) -> Caller<'_> {
        let deadline = match self.forge_patience {
            Some(patience) => self.deadline.min(Instant::now() + patience),
            None => self.deadline,
        };
        Caller {
            env: &self.env,
            cancel: &self.cancel,
            deadline,
        }
    }
}

/// The work tree that holds `dir`, if there is one.
pub fn locate(dir: &Path, env: &Env) -> Result<Option<Location>, Error> {
    Location::find(dir, env).map_err(|source| Error::Directory {
        path: dir.to_owned(),
        source,
    })
}
