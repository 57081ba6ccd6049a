//! `stop-validator` does the job of `notify-handler` when it is given that name.
//!
//! The two hold nearly the same code, and optimising each at link time takes most of a minute. So
//! `install.sh` builds one, and copies it. Cargo's own builds have both.

use std::ffi::OsStr;
use std::path::Path;

/// Whether this process was started as `name`, or through a symlink to a file of that name.
#[must_use]
pub fn is_started_as(name: &str) -> bool {
    let has_name = |path: &Path| path.file_name() == Some(OsStr::new(name));
    let called = std::env::args_os().next().unwrap_or_default();
    has_name(called.as_ref()) || std::env::current_exe().is_ok_and(|file| has_name(&file))
}
