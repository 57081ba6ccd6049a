//! The gate's settings: defaults, the user's file, the repository's file, then the environment.

pub(super) mod error;
pub(super) mod keys;
pub(super) mod layers;
pub(super) mod level;
mod parse;
mod user_file;
pub(super) mod variables;

pub use error::Error;
pub use keys::{Scope, Settings};
pub use layers::{Files, Origin, PROJECT_FILE, USER_FILE};
pub use level::Level;
pub use user_file::set_interactive_level;
