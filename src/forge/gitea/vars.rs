//! The variables that say where Gitea or Forgejo is, and which run of its Actions we are part of.

pub use crate::forge::vars::{GITHUB_API_URL, GITHUB_SERVER_URL, GITHUB_TOKEN, PUSH_STARTS_CI};
pub use crate::vars::XDG_DATA_HOME;

pub const GITEA_TOKEN: &str = "GITEA_TOKEN";
pub const FORGEJO_TOKEN: &str = "FORGEJO_TOKEN";
pub const GITEA_INSTANCE_URL: &str = "GITEA_INSTANCE_URL";
pub const GITHUB_RUN_NUMBER: &str = "GITHUB_RUN_NUMBER";
