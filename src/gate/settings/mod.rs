//! The gate's settings: defaults, the user's file, the repository's file, then the environment.

pub(super) mod error;
pub(super) mod keys;
pub(super) mod layers;
mod parse;
pub(super) mod variables;

pub use error::Error;
pub use keys::{Scope, Settings};
pub use layers::{Files, PROJECT_FILE};
