//! The gate against a real Gitea. `tests/hosts/run.sh` runs these, since they need `gitea` and `tea`.

#[path = "../support/mod.rs"]
mod support;

mod access;
mod contract;
mod in_a_job;
mod logs;
mod project;
mod pulls;
mod reviews;
mod statuses;
