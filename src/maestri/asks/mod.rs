//! Async asks: a prompt is sent at most once, and its state can be read after any crash.
//!
//! A [`Store`] holds one terminal's [`Receipt`]s. [`Store::send`] writes one and starts a detached
//! runner, which moves it to `running` under its lock and only then types the prompt. No other
//! path types a prompt and no receipt moves back, so none is typed twice. The runner records the
//! result; if it dies, the next process to read the receipt does, in [`Store::reconcile`]. A [`Notifier`] tells the
//! asking agent, and [`Store::wait`] tells anyone else.
//!
//! The files are those of the Node package `maestri-pi-operator`, whose results stay readable.

pub mod envelope;
mod error;
mod event;
mod identity;
mod notice;
mod receipt;
mod retention;
mod runner;
mod send;
mod store;
mod supervision;
mod wait;

pub use error::Error;
pub use event::is_event;
pub use notice::Notifier;
pub use receipt::{Id, MAX_AGENT_CHARS, MAX_KEY_BYTES, Receipt, Reply};
pub use runner::{Launch, RUNNER_COMMAND, run_ask};
pub use send::Ask;
pub use store::{Store, scope_of};
pub use wait::MAX_WAIT_SECONDS;
