//! The environment variables of Codex that Maestro reads.

pub const HOME: &str = "CODEX_HOME";
