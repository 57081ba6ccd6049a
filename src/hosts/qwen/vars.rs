//! The environment variables of Qwen Code that Maestro reads.

pub const HOME: &str = "QWEN_HOME";
/// Where it keeps its logs, if not beside its settings.
pub const RUNTIME_DIR: &str = "QWEN_RUNTIME_DIR";
