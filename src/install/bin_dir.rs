//! Where Maestro's executables are.

use std::io;
use std::path::{Path, PathBuf};

use super::error::Error;

pub const INSTALLER: &str = "maestro-install";
pub const MPO_EXTENSION: &str = "mpo-extension";
pub const NOTIFY_HANDLER: &str = "notify-handler";
pub const STOP_VALIDATOR: &str = "stop-validator";

/// The folder that holds Maestro's executables. It is text, as it goes into JSON and TOML.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BinDir(String);

impl BinDir {
    /// The folder of the running executable.
    pub fn current() -> io::Result<Self> {
        let executable = current_executable()?.canonicalize()?;
        match executable.parent().and_then(Path::to_str) {
            Some(dir) => Ok(Self::at(dir)),
            None => Err(io::Error::other(
                "the path of Maestro's executables is not UTF-8. Move them",
            )),
        }
    }

    #[must_use]
    pub fn at(dir: &str) -> Self {
        Self(dir.to_owned())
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

    #[must_use]
    pub fn as_str(&self) -> &str {
        &self.0
    }

    #[must_use]
    pub fn path(&self, executable: &str) -> String {
        format!("{}/{executable}", self.0.trim_end_matches('/'))
    }

    /// The path of `executable`, if it can be run.
    pub fn require(&self, executable: &str) -> Result<PathBuf, Error> {
        let path = self.path(executable);
        which::which(&path).map_err(|_| Error::NoExecutable(path.into()))
    }
}

fn current_executable() -> io::Result<PathBuf> {
    std::env::current_exe().or_else(|error| {
        // In a bare chroot the system cannot say, so go by the name that the program was called by.
        let name = std::env::args_os().next().unwrap_or_default();
        which::which(name).map_err(|_| error)
    })
}
