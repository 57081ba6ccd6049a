//! The executables. Each `main` in `bin/` calls one module here.
//!
//! Only this module prints, exits and handles signals. Nothing in it is promised to later releases.

#![allow(clippy::print_stdout, clippy::print_stderr, clippy::exit, missing_docs)]

pub mod alias;
#[cfg(all(feature = "gate", feature = "maestri"))]
pub mod installer;
#[cfg(all(feature = "gate", feature = "maestri", feature = "agent"))]
pub mod maestro;
#[cfg(feature = "maestri")]
pub mod mpo_extension;
#[cfg(feature = "gate")]
pub mod notify_handler;
#[cfg(feature = "gate")]
pub mod stop_validator;

#[cfg(feature = "gate")]
mod crash;
#[cfg(any(feature = "gate", feature = "maestri"))]
mod debug_log;
#[cfg(feature = "maestri")]
mod output;
#[cfg(any(feature = "gate", feature = "maestri"))]
mod signals;

// The parts of `maestro`, which needs every feature.
#[cfg(all(feature = "gate", feature = "maestri", feature = "agent"))]
mod actions;
#[cfg(all(feature = "gate", feature = "maestri", feature = "agent"))]
mod check;
#[cfg(all(feature = "gate", feature = "maestri", feature = "agent"))]
mod completions;
#[cfg(all(feature = "gate", feature = "maestri", feature = "agent"))]
mod doctor;
#[cfg(all(feature = "gate", feature = "maestri", feature = "agent"))]
mod exec;
#[cfg(all(feature = "gate", feature = "maestri", feature = "agent"))]
mod level;
#[cfg(all(feature = "gate", feature = "maestri", feature = "agent"))]
mod log;
#[cfg(all(feature = "gate", feature = "maestri", feature = "agent"))]
pub(crate) mod run;
#[cfg(all(feature = "gate", feature = "maestri", feature = "agent"))]
mod selection;
#[cfg(all(feature = "gate", feature = "maestri", feature = "agent"))]
mod sessions;
#[cfg(all(feature = "gate", feature = "maestri", feature = "agent"))]
mod status;
#[cfg(all(feature = "gate", feature = "maestri", feature = "agent"))]
mod style;
#[cfg(all(feature = "gate", feature = "maestri", feature = "agent"))]
mod trust;

#[cfg(all(feature = "gate", feature = "maestri", feature = "agent"))]
use maestro::Exit;
