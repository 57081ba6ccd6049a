//! Facts from a forge: CI, the pull request and its reviews. Nothing here judges them, and nothing
//! here writes to a forge.
//!
//! [`connect`] finds the forge that serves a git remote. The [`Forge`] that it returns answers in
//! the terms of [`model`], which are the same for every forge. Each forge has a folder, in which its
//! wire types stay, and a line in `registry`. `wait` says when to ask again, and `workflow` reads the
//! files that configure Actions. The other files are what forges share: `account` and `server` say
//! where a token may go, and `rest`, `transport` and `download` make the requests.

mod account;
mod configuration;
mod download;
mod error;
mod excerpt;
mod gitea;
mod github;
mod gitlab;
mod helper;
mod inspection;
mod json;
pub mod model;
mod registry;
mod remote;
mod repository;
mod rest;
mod runner;
mod server;
mod shortfall;
mod subject;
mod traits;
mod transport;
mod vars;
mod wait;
mod workflow;

pub use configuration::CI_CONFIGURATIONS;
pub use error::{AccessError, ForgeError};
pub use excerpt::excerpt;
pub use registry::{connect, default_name, name_for, names, test_merge, token_variables};
pub use traits::{Caller, Forge};
pub use vars::IN_ACTIONS;
pub use wait::{Turn, Wait};

#[cfg(fuzzing)]
pub mod fuzzing {
    pub use super::excerpt::excerpt;
    pub use super::gitea::fuzzing::*;
    pub use super::github::fuzzing::*;
    pub use super::gitlab::fuzzing::*;
    pub use super::remote::Remote;
    pub use super::repository::Repository;
    pub use super::workflow::{Event, Workflows};
}
