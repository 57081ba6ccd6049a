//! Maestri's tools, async asks and the Firstmate adapter, against a fake `maestri` program.

#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod asks;
mod crashes;
mod firstmate;
mod junk;
mod live;
mod mcp;
mod notices;
mod portals;
mod screens;
mod stopping;
mod store;
mod terminal;
mod tools;
mod wait;
