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

/// A host's hooks in a repository.
pub struct ProjectWiring {
    /// The host's folder in the repository.
    pub dir: PathBuf,
    pub file: SettingsFile,
    /// Whether the host finds the file when it is started in a folder below the root.
    pub is_found_from_below: bool,
    /// What each teammate has to do before the host runs them.
    pub advice: &'static str,
}

/// How a host's settings name Maestro's plugin. Other marketplaces have plugins called `maestro` too.
pub(super) const PLUGIN: &str = "maestro@maestro";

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

    /// How a team can wire it in a repository, if it can.
    fn project_wiring(&self, _root: &Path) -> Option<ProjectWiring> {
        None
    }

    /// Whether the settings in `dir`, or those of the project at `root`, turn Maestro's plugin on.
    fn has_plugin(&self, _dir: &Path, _root: &Path) -> bool {
        false
    }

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
