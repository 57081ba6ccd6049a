//! The modules that every area stands on, and the shape of the crate.

#[path = "../support/mod.rs"]
mod support;

mod architecture;
mod files;
mod process;
mod seams;
