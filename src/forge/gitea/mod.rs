//! Gitea and Forgejo, which share a REST API.
//!
//! `accounts` says which servers are known and which token may go to each. `connection` puts an
//! answer together: `pulls` finds the pull request, `statuses` has the checks, and `reviews` and
//! `threads` what people said. `runs` finds the log behind a status.

mod absence;
mod accounts;
mod api;
mod ci;
mod connection;
mod connector;
mod inspection;
mod log;
mod people;
mod pulls;
mod repository;
mod reviews;
mod runs;
mod statuses;
mod terms;
mod threads;
mod vars;

pub use connector::Gitea;

#[cfg(fuzzing)]
pub mod fuzzing {
    pub use super::log::failed_step;
}
