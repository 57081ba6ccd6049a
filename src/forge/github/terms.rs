//! GitHub's own words.

use super::vars;
use crate::forge::model::Terms;

pub const TERMS: Terms = Terms {
    name: "GitHub",
    pull_request: "pull request",
    number_prefix: "PR #",
    open_command: "gh pr create --fill",
    workflow: "workflow",
    how_to_name_server: "set GH_HOST or run `gh auth login`",
    token_variables: &vars::TOKENS,
};
