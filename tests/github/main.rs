//! The gate against GitHub, through the executables. GitHub is a fake; git is real.

#[path = "../support/mod.rs"]
mod support;

mod actions;
mod checks;
mod comments;
mod doctor;
mod errors;
mod evidence;
mod fleet;
mod project;
mod pulls;
mod required;
mod reviews;
mod runs;
mod status;
mod strays;
mod tokens;
mod triggers;
mod untrusted;
mod waiting;
mod waking;
