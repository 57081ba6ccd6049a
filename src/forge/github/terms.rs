//! GitHub's own words.

use super::vars;
use crate::forge::model::Terms;

pub const TERMS: Terms = Terms {
    name: "GitHub",
    pull_request: "pull request",
    number_prefix: "PR #",
    open_command: "gh pr create --fill",
    login_command: "gh auth login",
    how_to_reply: "reply there",
    merge_queue: "merge queue",
    workflow: "workflow",
    how_to_name_server: "for GitHub, set GH_HOST or run `gh auth login`",
    token_variables: &vars::TOKENS,
};
