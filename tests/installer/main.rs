//! `maestro-install`, `maestro doctor` and the scripts that deliver them.

#[path = "../support/mod.rs"]
mod support;

mod agents;
mod codex;
mod doctor;
mod firstmate;
mod hooks;
mod identity;
#[cfg(target_os = "linux")]
mod killed;
mod leftovers;
mod machine;
mod placement;
mod project;
#[cfg(target_os = "linux")]
mod races;
mod safety;
mod script;
