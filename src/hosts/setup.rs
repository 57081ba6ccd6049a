//! What the installer and the doctor need to know about a coding agent.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Diagnostic, Host};
use crate::install::SettingsFile;
use crate::{Env, vars};

/// What the installer does to a host's settings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Install,
    Uninstall,
}

/// Where a host is diagnosed.
pub struct Site<'a> {
    /// The folder of the host's user settings.
    pub dir: &'a Path,
    /// The folder whose project settings apply.
    pub cwd: &'a Path,
    pub env: &'a Env,
    /// How long another program may take to answer.
    pub timeout: Duration,
}

/// How Maestro is wired into a host, and what can keep that wiring from working.
pub trait Setup: Host {
    /// The files that may hold entries of Maestro's, given the host's folder. Installing goes
    /// through them in this order, and uninstalling in reverse.
    fn wiring(&self, dir: &Path, env: &Env) -> Vec<SettingsFile>;

    /// What the person will have to do if `action` changes a file. It is asked before the change.
    fn advice(&self, _action: Action, _dir: &Path) -> Option<String> {
        None
    }

    /// The doctor's rows that are particular to this host. It is asked once the host is wired.
    fn diagnose(&self, site: &Site) -> Vec<Diagnostic>;

    /// The host's executable, if it is on `PATH`.
    fn find_program(&self, env: &Env) -> Option<PathBuf> {
        let mut found = which::which_in_global(self.info().program, env.path(vars::PATH)).ok()?;
        found.next()
    }

    /// Whether the host has a folder or an executable on this machine.
    fn is_present(&self, env: &Env) -> bool {
        self.dir(env).is_ok_and(|dir| dir.is_dir()) || self.find_program(env).is_some()
    }
}
