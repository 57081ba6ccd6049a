//! The environment variables of Claude Code that Maestro reads.

// `maestro run` sets these two for the hooks that it runs, so they are named in the shared list.
pub use crate::vars::{
    CLAUDE_CODE_SESSION_ATTENDED as SESSION_ATTENDED, CLAUDE_PROJECT_DIR as PROJECT_DIR,
};

pub const CONFIG_DIR: &str = "CLAUDE_CONFIG_DIR";
pub const ENTRYPOINT: &str = "CLAUDE_CODE_ENTRYPOINT";
pub const PID: &str = "CLAUDE_PID";
