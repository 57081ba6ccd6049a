//! Where Maestro's executables are.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use super::error::Error;
use crate::{Env, vars};

/// Where the executables are installed by default, below the home folder.
pub(super) const USUAL_FOLDER: &str = ".local/bin";

pub const INSTALLER: &str = "maestro-install";
pub const MAESTRO: &str = "maestro";
pub const MPO_EXTENSION: &str = "mpo-extension";
pub const NOTIFY_HANDLER: &str = "notify-handler";
pub const STOP_VALIDATOR: &str = "stop-validator";

/// The folder that holds Maestro's executables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BinDir {
    /// It is text, as it goes into JSON and TOML.
    At(String),
    /// For a file that a team shares. Each machine looks on `PATH`, and then in `~/.local/bin`.
    Searched,
}

impl BinDir {
    /// The folder of the running executable.
    pub fn current() -> io::Result<Self> {
        let mut dir = current_executable()?.canonicalize()?;
        dir.pop();
        Self::from_path(&dir)
    }

    pub fn from_path(dir: &Path) -> io::Result<Self> {
        match dir.to_str() {
            Some(dir) => Ok(Self::at(dir)),
            None => Err(io::Error::other(
                "the path of Maestro's executables is not UTF-8. Move them",
            )),
        }
    }

    #[must_use]
    pub fn at(dir: &str) -> Self {
        Self::At(dir.to_owned())
    }

    /// The folder of `program`, if that is an absolute path to `executable`.
    #[must_use]
    pub fn of_program(program: &str, executable: &str) -> Option<Self> {
        let (dir, name) = program.rsplit_once('/')?;
        if program.starts_with('/') && name == executable {
            Some(Self::at(dir))
        } else {
            None
        }
    }

    /// Where a hook with [`Self::Searched`] finds the executables on this machine.
    #[must_use]
    pub fn search(env: &Env) -> Option<Self> {
        let on_path = which::which_in_global(STOP_VALIDATOR, env.path(vars::PATH));
        let program = match on_path.ok().and_then(|mut found| found.next()) {
            Some(program) => program,
            None => which::which(Self::usual(env)?.join(STOP_VALIDATOR)).ok()?,
        };
        Self::from_path(program.parent()?).ok()
    }

    /// `~/.local/bin`, unless `HOME` is not set.
    #[must_use]
    pub fn usual(env: &Env) -> Option<PathBuf> {
        Some(env.path(vars::HOME)?.join(USUAL_FOLDER))
    }

    #[must_use]
    pub fn path(&self, executable: &str) -> String {
        match self {
            Self::At(dir) => format!("{}/{executable}", dir.trim_end_matches('/')),
            Self::Searched => executable.to_owned(),
        }
    }

    /// The path of `executable`, if it can be run. One that is searched for need not be there.
    pub fn require(&self, executable: &str) -> Result<PathBuf, Error> {
        let path = self.path(executable);
        match self {
            Self::At(_) => which::which(&path).map_err(|_| Error::NoExecutable(path.into())),
            Self::Searched => Ok(path.into()),
        }
    }
}

impl fmt::Display for BinDir {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::At(dir) => out.write_str(dir),
            Self::Searched => write!(out, "PATH, or else ~/{USUAL_FOLDER}"),
        }
    }
}

fn current_executable() -> io::Result<PathBuf> {
    std::env::current_exe().or_else(|error| {
        // In a bare chroot the system cannot say, so go by the name that the program was called by.
        let name = std::env::args_os().next().unwrap_or_default();
        which::which(name).map_err(|_| error)
    })
}
