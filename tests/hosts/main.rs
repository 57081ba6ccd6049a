//! The tests that need real agents and servers. `tests/hosts/run.sh` installs those and runs these.

#[path = "../support/mod.rs"]
mod support;

mod agents;
mod analyzer;
mod delivery;
mod doctor;
mod gate;
mod gate_codex;
mod github;
mod install;
mod maestri;
mod mcp;
mod ownership;
mod run;
mod terminal;
mod typing;
