//! The log readers, the nudge rules, and `maestro sessions`.

#[path = "../support/mod.rs"]
mod support;

mod nudges;
