//! The environment variables of Pi that Maestro reads.

pub const AGENT_DIR: &str = "PI_CODING_AGENT_DIR";
pub const SESSION_DIR: &str = "PI_CODING_AGENT_SESSION_DIR";
