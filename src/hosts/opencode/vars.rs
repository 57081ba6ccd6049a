//! The environment variables that concern OpenCode.

pub use crate::vars::{XDG_CONFIG_HOME, XDG_DATA_HOME};

/// Its database, as a path from its data folder.
pub const DATABASE: &str = "OPENCODE_DB";
/// With this it loads no plugin.
pub const PURE: &str = "OPENCODE_PURE";
