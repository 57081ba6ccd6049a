//! `maestro-install`, `maestro doctor` and the scripts that deliver them.

#[path = "../support/mod.rs"]
mod support;

mod agents;
mod codex;
mod doctor;
mod firstmate;
mod hooks;
mod identity;
mod machine;
mod safety;
mod script;
