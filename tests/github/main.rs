//! The gate against GitHub, through the executables. GitHub is a fake; git is real.

#[path = "../support/mod.rs"]
mod support;

mod actions;
mod checks;
mod errors;
mod evidence;
mod project;
mod pulls;
mod reviews;
mod status;
mod tokens;
mod untrusted;
mod waiting;
mod waking;
