//! The variables that more than one forge reads. Most are set by every runner of Actions.

pub use crate::vars::GITHUB_ACTIONS;
pub const GITEA_ACTIONS: &str = "GITEA_ACTIONS";
pub const FORGEJO_ACTIONS: &str = "FORGEJO_ACTIONS";

pub const GITHUB_TOKEN: &str = "GITHUB_TOKEN";
pub const GITHUB_SERVER_URL: &str = "GITHUB_SERVER_URL";
pub const GITHUB_API_URL: &str = "GITHUB_API_URL";
pub const GITHUB_REPOSITORY: &str = "GITHUB_REPOSITORY";
pub const GITHUB_REF: &str = "GITHUB_REF";
pub const GITHUB_SHA: &str = "GITHUB_SHA";
pub const GITHUB_HEAD_REF: &str = "GITHUB_HEAD_REF";
pub const GITHUB_EVENT_PATH: &str = "GITHUB_EVENT_PATH";

/// Whether a job pushes with another token than its own. The Action sets it.
pub const PUSH_STARTS_CI: &str = "MAESTRO_PUSH_STARTS_CI";

/// Every variable that a forge which has Actions reads there. A test keeps the list whole.
pub const IN_ACTIONS: &[&str] = &[
    GITHUB_ACTIONS,
    GITEA_ACTIONS,
    FORGEJO_ACTIONS,
    GITHUB_TOKEN,
    GITHUB_SERVER_URL,
    GITHUB_API_URL,
    GITHUB_REPOSITORY,
    GITHUB_REF,
    GITHUB_SHA,
    GITHUB_HEAD_REF,
    GITHUB_EVENT_PATH,
    PUSH_STARTS_CI,
    "FORGEJO_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GH_HOST",
    "GH_TOKEN",
    "GITEA_INSTANCE_URL",
    "GITEA_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITHUB_GRAPHQL_URL",
    "GITHUB_RUN_ID",
    "GITHUB_RUN_NUMBER",
];
