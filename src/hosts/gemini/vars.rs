//! The environment variables of Gemini CLI that Maestro reads.

use crate::Env;

/// It takes the place of the home folder, and so holds `.gemini`.
pub const HOME: &str = "GEMINI_CLI_HOME";
/// By this it knows that it runs in GitHub Actions.
const IN_ACTIONS: &str = "GITHUB_SHA";

/// Whether it keeps all but a few variables from its hooks and its shell.
pub fn strips_variables(env: &Env) -> bool {
    env.get(IN_ACTIONS).is_some()
}
