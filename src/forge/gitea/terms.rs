//! Gitea's own words, and Forgejo's.

use super::vars;
use crate::forge::model::Terms;

pub const TERMS: Terms = Terms {
    name: "Gitea",
    pull_request: "pull request",
    number_prefix: "PR #",
    open_command: "tea pulls create --title TITLE",
    login_command: "tea login add",
    how_to_reply: "reply with a review comment on the same line",
    merge_queue: "merge queue",
    workflow: "workflow",
    how_to_name_server: "for Gitea or Forgejo, set GITEA_INSTANCE_URL or run `tea login add`",
    token_variables: &[vars::GITEA_TOKEN, vars::FORGEJO_TOKEN],
};

pub const FORGEJO_TERMS: Terms = Terms {
    name: "Forgejo",
    ..TERMS
};
