//! Reads the session logs of coding agents, and of `maestro run`.
//!
//! [`Transcript::open`] recognises the [`Agent`] from a file's content and reads its [`Header`].
//! The transcript is then an iterator of [`Event`]s that mean the same for every agent. It holds
//! one line at a time, and counts the lines that it cannot read instead of failing on them.
//! [`Nudge::of`] tells whether a person's message only says to carry on.
//!
//! ```
//! use maestro::transcripts::{Agent, EventKind, Transcript};
//!
//! let transcript = Transcript::open("hooks-fixtures/droid/session.jsonl")?;
//! assert_eq!(transcript.header().agent, Agent::Droid);
//!
//! let commands: Vec<String> = transcript
//!     .filter_map(|event| match event.kind {
//!         EventKind::ToolCall(call) => call.command(),
//!         _ => None,
//!     })
//!     .collect();
//! assert_eq!(commands, ["cat missing.txt"]);
//! # Ok::<(), maestro::transcripts::Error>(())
//! ```

pub(crate) mod catalog;
#[cfg(feature = "sqlite")]
pub(crate) mod database;
mod event;
mod formats;
pub(crate) mod history;
#[cfg(feature = "gate")]
pub(crate) mod latest_task;
pub(crate) mod lines;
pub(crate) mod locate;
pub(crate) mod nudge;
pub(crate) mod relatives;
#[cfg(feature = "gate")]
pub(crate) mod timeline;
mod transcript;
#[cfg(feature = "gate")]
pub(crate) mod writes;

pub use event::{Agent, Event, EventKind, Header, Todo, TodoStatus, Tokens, ToolCall, ToolResult};
pub(crate) use formats::holds_gate_reason;
pub use nudge::Nudge;
pub use transcript::{Error, Transcript};
