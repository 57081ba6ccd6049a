//! The executables keep the last release's subcommands, flags, variables, exit codes and JSON keys.
//!
//! Each test observes a build from outside, and compares what it sees with a file in `records/`.
//! `INTERFACE_RECORD=1` writes those files, and `INTERFACE_OF=DIR` observes the executables in
//! `DIR` and not this tree's. See docs/maintainers/compatibility.md.

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod json;
mod outputs;
mod record;
mod variables;

use std::path::PathBuf;

use support::build::this_build;
use support::sandbox::Sandbox;

/// The folder of the executables to observe.
fn build() -> PathBuf {
    match std::env::var_os("INTERFACE_OF") {
        Some(dir) => std::path::absolute(dir).unwrap(),
        None => this_build(),
    }
}

fn project() -> Sandbox {
    Sandbox::new().with_repo().with_build(&build())
}
