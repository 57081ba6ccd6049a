//! Maestro keeps coding agents going until the job is done.
//!
//! The crate has four areas, each behind the Cargo feature of the same name:
//!
//! - `gate` decides whether an agent may stop, from git, CI and the pull request.
//! - `agent` is an embeddable agent loop.
//! - `transcripts` reads the session logs of coding agents.
//! - `maestri` reaches the agents, notes and portals on a Maestri canvas.
//!
//! They share two types. [`Env`] is the environment that a call sees, so that nothing depends on
//! the process's own. [`Cancel`] ends blocking work from another thread or a signal handler.
//!
//! ```
//! let env: maestro::Env = [("HOME", "/home/dev")].into_iter().collect();
//! assert_eq!(env.data_dir()?, std::path::Path::new("/home/dev/.maestro"));
//! # Ok::<(), maestro::NoDataDir>(())
//! ```

#![deny(
    clippy::print_stdout,
    clippy::print_stderr,
    clippy::exit,
    clippy::unwrap_used
)]
// A build with only some features leaves parts of the shared modules unused. The full build still
// reports code that nothing uses.
#![cfg_attr(
    not(all(
        feature = "cli",
        feature = "gate",
        feature = "maestri",
        feature = "agent"
    )),
    allow(dead_code, unused_imports)
)]

#[cfg(feature = "agent")]
pub mod agent;
#[cfg(feature = "gate")]
pub mod gate;
#[cfg(feature = "maestri")]
pub mod maestri;
#[cfg(feature = "transcripts")]
pub mod transcripts;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod internal;

mod cancel;
mod env;
#[allow(missing_docs)] // Public only through `internal`.
mod files;
#[cfg(feature = "gate")]
#[allow(missing_docs, reason = "it is reachable only through `internal`")]
mod forge;
#[cfg(all(feature = "cli", feature = "gate"))]
mod hosts;
#[cfg(any(feature = "gate", feature = "agent"))]
mod http;
#[cfg(feature = "gate")]
#[allow(missing_docs, reason = "it is reachable only through `internal`")]
mod ids;
#[cfg(all(feature = "cli", feature = "gate"))]
#[allow(missing_docs)] // Public only through `internal`.
mod install;
#[allow(missing_docs)] // Public only through `internal`.
mod process;
#[cfg(feature = "gate")]
mod repo;
#[allow(missing_docs)] // Public only through `internal`.
mod sys;
#[allow(missing_docs)] // Public only through `internal`.
mod untrusted;
mod vars;
#[cfg(feature = "gate")]
mod yaml;

pub use cancel::Cancel;
pub use env::{Env, NoDataDir};
