//! The variables that say where GitHub is, and which run of Actions we are part of.

pub use crate::forge::vars::{GITHUB_API_URL, GITHUB_SERVER_URL, GITHUB_TOKEN, PUSH_STARTS_CI};

pub const GH_TOKEN: &str = "GH_TOKEN";
pub const GH_ENTERPRISE_TOKEN: &str = "GH_ENTERPRISE_TOKEN";
pub const GITHUB_ENTERPRISE_TOKEN: &str = "GITHUB_ENTERPRISE_TOKEN";
pub const GH_HOST: &str = "GH_HOST";
pub const GITHUB_GRAPHQL_URL: &str = "GITHUB_GRAPHQL_URL";
pub const GITHUB_RUN_ID: &str = "GITHUB_RUN_ID";

/// The variables that hold a token: those that we read, and the Actions runner's own.
pub const TOKENS: [&str; 6] = [
    GH_TOKEN,
    GITHUB_TOKEN,
    GH_ENTERPRISE_TOKEN,
    GITHUB_ENTERPRISE_TOKEN,
    "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
];
