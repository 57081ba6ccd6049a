//! GitHub and GitHub Enterprise.
//!
//! `access` decides whether a remote is on GitHub, where its API is, and which token may go there.
//! `snapshot` asks about one commit, in one request unless a list has further pages, and
//! `connection` puts the answer into the neutral model. `failure` fetches annotations and logs.

mod access;
mod actions;
mod checks;
mod client;
mod connection;
mod current;
mod failure;
mod log;
mod pull;
mod repository;
mod response;
mod snapshot;
mod terms;
mod vars;

pub use connection::GitHub;

#[cfg(fuzzing)]
pub mod fuzzing {
    pub use super::log::failed_steps;
    pub use super::repository::Repository;
}
