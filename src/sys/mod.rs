//! The calls that differ between operating systems: facts about processes, and stopping them.
//!
//! The rest of the crate sees only this module. Each system has one file behind it, which is
//! imported as `os`. `linux.rs` says what each of its functions must do.

#![allow(clippy::missing_errors_doc)] // Each function fails as the system does.

mod brood;
mod descriptors;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(any(target_os = "macos", test))]
mod procargs;
mod process;
mod startup;
mod stop;

#[cfg(target_os = "linux")]
use linux as os;
#[cfg(target_os = "macos")]
use macos as os;
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
compile_error!("Maestro builds only for Linux and macOS. On Windows, use WSL");

pub use brood::Brood;
pub use os::{DirWatch, file_clock, peek_exit, use_builtin_lookups};
pub use process::{Process, ancestors, group_is_alive, group_members, output_files};
pub use startup::{erase_variables, is_ignored, lead_own_session};
pub use stop::{StopTimeouts, kill_group, stop, stop_group, stop_groups};
