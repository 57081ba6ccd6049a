//! GitLab's own words.

use super::vars;
use crate::forge::model::Terms;

pub const TERMS: Terms = Terms {
    name: "GitLab",
    pull_request: "merge request",
    number_prefix: "merge request !",
    open_command: "glab mr create --fill --yes",
    login_command: "glab auth login",
    how_to_reply: "reply there",
    merge_queue: "merge train",
    workflow: "pipeline",
    how_to_name_server: "for GitLab, set GITLAB_HOST or run `glab auth login`",
    token_variables: &vars::TOKENS,
};
