//! GitHub and GitHub Enterprise.
//!
//! `access` decides whether a remote is on GitHub, where its API is, and which token may go there.
//! `snapshot` asks about one commit, in one request unless a list has further pages, and
//! `connection` puts the answer into the neutral model, with `ci` for the checks and `reviews` for
//! what people said. `probes` watches for changes, and `failure` fetches annotations and logs.

mod access;
mod annotations;
mod cancellations;
mod checks;
mod ci;
mod client;
mod connection;
mod current;
mod failure;
mod inspection;
mod log;
mod probes;
mod problems;
mod pull;
mod question;
mod required;
mod response;
mod reviews;
mod rights;
mod rollup;
mod runs;
mod snapshot;
mod terms;
mod vars;

pub use connection::GitHub;

#[cfg(fuzzing)]
pub mod fuzzing {
    pub use super::log::failed_steps;
    pub use crate::forge::repository::Repository;
}
