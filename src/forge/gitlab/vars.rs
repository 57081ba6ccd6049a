//! The variables that say where GitLab is, and which of its jobs we are part of.

pub use crate::forge::vars::PUSH_STARTS_CI;

pub const GITLAB_TOKEN: &str = "GITLAB_TOKEN";
pub const GITLAB_ACCESS_TOKEN: &str = "GITLAB_ACCESS_TOKEN";
pub const GITLAB_HOST: &str = "GITLAB_HOST";
pub const GITLAB_URI: &str = "GITLAB_URI";
pub const GL_HOST: &str = "GL_HOST";
pub const GITLAB_API_HOST: &str = "GITLAB_API_HOST";
pub const GLAB_CONFIG_DIR: &str = "GLAB_CONFIG_DIR";

pub const GITLAB_CI: &str = "GITLAB_CI";
pub const CI_SERVER_URL: &str = "CI_SERVER_URL";
pub const CI_SERVER_SHELL_SSH_HOST: &str = "CI_SERVER_SHELL_SSH_HOST";
pub const CI_API_V4_URL: &str = "CI_API_V4_URL";
pub const CI_PROJECT_PATH: &str = "CI_PROJECT_PATH";
pub const CI_PIPELINE_ID: &str = "CI_PIPELINE_ID";
pub const CI_COMMIT_SHA: &str = "CI_COMMIT_SHA";
pub const CI_COMMIT_BRANCH: &str = "CI_COMMIT_BRANCH";
pub const CI_DEFAULT_BRANCH: &str = "CI_DEFAULT_BRANCH";
pub const CI_MERGE_REQUEST_IID: &str = "CI_MERGE_REQUEST_IID";
pub const CI_MERGE_REQUEST_SOURCE_PROJECT_PATH: &str = "CI_MERGE_REQUEST_SOURCE_PROJECT_PATH";
pub const CI_MERGE_REQUEST_SOURCE_BRANCH_NAME: &str = "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME";
pub const CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: &str = "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA";

/// The variables that hold a token: those that we or `glab` read, and the runner's own.
pub const TOKENS: [&str; 8] = [
    GITLAB_TOKEN,
    GITLAB_ACCESS_TOKEN,
    "OAUTH_TOKEN",
    "CI_JOB_TOKEN",
    // The job's token is in these too.
    "CI_REPOSITORY_URL",
    "CI_REGISTRY_PASSWORD",
    "CI_DEPENDENCY_PROXY_PASSWORD",
    "CI_BUILD_TOKEN",
];
