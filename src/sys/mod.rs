//! Everything that depends on the operating system: facts about processes, and stopping them.
//!
//! The rest of the crate sees only this module. Each system has one file behind it, which is
//! imported as `os`; `linux.rs` shows what such a file must provide.

#![allow(clippy::missing_errors_doc)] // Each function fails as the system does.

mod brood;
#[cfg(target_os = "linux")]
mod linux;
mod process;
mod stop;

#[cfg(target_os = "linux")]
use linux as os;
#[cfg(not(target_os = "linux"))]
compile_error!("Maestro builds only for Linux: src/sys has no file for this system");

pub use brood::Brood;
pub use os::{
    DirWatch, erase_variables, is_ignored, lead_own_session, peek_exit, use_builtin_lookups,
};
pub use process::{Process, ancestors, group_is_alive, group_members, output_files};
pub use stop::{StopTimeouts, kill_group, stop, stop_group, stop_groups};
