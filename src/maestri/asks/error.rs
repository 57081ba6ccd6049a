//! Why an async ask cannot be made or read. No message quotes a stored file.

use std::io;
use std::path::{Path, PathBuf};

use super::Id;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("async asks need MAESTRI_WORKSPACE_ID and MAESTRI_TERMINAL_ID: use a Maestri terminal")]
    NoScope,
    #[error("there is nowhere to keep async asks: set XDG_STATE_HOME or HOME to an absolute path")]
    NoStateDir,
    #[error("there is no request {0}: check the id; finished ones are kept for 7 days")]
    Unknown(Id),
    #[error("request {0} belongs to another scope: use the terminal that sent it")]
    Foreign(Id),
    #[error("{0} is an unscoped record of an old release: finish with it there, then remove it")]
    Unscoped(PathBuf),
    #[error("{path} is unsafe ({cause}): it must be yours, private (chmod go=) and no symlink")]
    Unsafe { path: PathBuf, cause: String },
    #[error("{0} is not a valid receipt: it is left in place, and other requests are unaffected")]
    Corrupt(PathBuf),
    #[error("{path} has schema {schema}, from a newer release: upgrade Maestro to read it")]
    Newer { path: PathBuf, schema: u64 },
    #[error("{0} is an older release's lock: stop all old writers, then remove it")]
    LegacyLock(PathBuf),
    #[error(
        "this client_request_id belongs to request {0}, with another agent or prompt: use a new one"
    )]
    KeyReused(Id),
    #[error(
        "nothing was sent: that agent still has request {0}; wait for its result, or cancel it"
    )]
    AgentTaken(Id),
    #[error("the runner's job is incomplete, or not for this request")]
    BadJob,
    #[error("{path}: {source}")]
    Io { path: PathBuf, source: io::Error },
}

impl Error {
    /// Whether the caller named nothing that can be looked up.
    #[must_use]
    pub fn is_bad_request(&self) -> bool {
        matches!(self, Self::NoScope | Self::Unknown(_))
    }

    /// Whether a record exists, but must not be used.
    #[must_use]
    pub fn is_conflict(&self) -> bool {
        use Error::{Corrupt, Foreign, Newer, Unsafe, Unscoped};
        matches!(
            self,
            Foreign(_) | Unscoped(_) | Unsafe { .. } | Corrupt(_) | Newer { .. }
        )
    }

    pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| {
            let path = path.to_owned();
            match source.kind() {
                io::ErrorKind::InvalidInput | io::ErrorKind::FileTooLarge => Self::Unsafe {
                    path,
                    cause: source.to_string(),
                },
                _ => Self::Io { path, source },
            }
        }
    }
}
