//! The log readers, the nudge rules, and `maestro sessions`.

#[path = "../support/mod.rs"]
mod support;

mod advice;
mod catalog;
mod damage;
mod forks;
mod formats;
mod gemini_qwen_copilot;
mod limits;
mod logs;
mod messages;
mod nudges;
mod opencode;
mod trend;
mod views;
