//! GitLab, by its REST API.
//!
//! `accounts` says which servers are known and which token may go to each. `connection` puts an
//! answer together: `merge_request` finds the merge request, `pipelines` and `jobs` its checks, and
//! `discussion` what people said. `job` is about the CI job that we may be part of.

mod accounts;
mod api;
mod ci;
mod configuration;
mod connection;
mod connector;
mod discussion;
mod inspection;
mod job;
mod jobs;
mod members;
mod merge_request;
mod pipelines;
mod project;
mod terms;
mod trace;
mod vars;

pub use connector::GitLab;

#[cfg(fuzzing)]
pub mod fuzzing {
    pub use super::trace::script_output;
}
