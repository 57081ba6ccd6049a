//! The log readers, the nudge rules, and `maestro sessions`.

#[path = "../support/mod.rs"]
mod support;

mod catalog;
mod damage;
mod forks;
mod formats;
mod logs;
mod nudges;
mod trend;
mod views;
