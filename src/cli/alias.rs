//! Executables that do another's job when they are given its name.
//!
//! Link-time optimisation takes most of a minute for each executable. So `install.sh` builds three,
//! and copies two of them under a second name. Cargo's own builds have all five.

use std::ffi::OsStr;
use std::path::Path;

/// Whether this process was started as `name`, or through a symlink to a file of that name.
#[must_use]
pub fn is_started_as(name: &str) -> bool {
    let has_name = |path: &Path| path.file_name() == Some(OsStr::new(name));
    let called = std::env::args_os().next().unwrap_or_default();
    has_name(called.as_ref()) || std::env::current_exe().is_ok_and(|file| has_name(&file))
}
