//! The environment variables of Copilot CLI that Maestro reads.

pub const HOME: &str = "COPILOT_HOME";
/// Set for its hooks, and for the commands that it runs.
pub const CLI: &str = "COPILOT_CLI";

/// Copilot keeps this one from hooks, and passes the next on.
pub const WITHHELD_TOKEN: &str = "GITHUB_TOKEN";
pub const PASSED_TOKEN: &str = "GH_TOKEN";
