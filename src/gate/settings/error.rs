//! A setting that cannot be used.

use std::path::PathBuf;

/// Where the setting is, and what is wrong with it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {problem}", crate::untrusted::name(&path.to_string_lossy()))]
    File { path: PathBuf, problem: String },
    #[error("{name}: {problem}")]
    Variable { name: String, problem: String },
}
