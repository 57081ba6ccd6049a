//! The gate against a fake GitLab: what is particular to it. `tests/forges` has what is not.

#[path = "../support/mod.rs"]
mod support;

mod errors;
mod in_a_job;
mod merge_requests;
mod pipelines;
mod project;
mod reviews;
mod triggers;
