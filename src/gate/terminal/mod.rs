//! The gate in a terminal, where a person types one task after another.
//!
//! - `prompt` begins a task, at the level of its marker or the person's default.
//! - `stop` judges the task's stops. It never waits: a push is left to a watch.
//! - `waiter` runs beside the idle terminal, and has `follow` poll that watch for news.
//! - `offer` hands the news over. The waiter offers it and exits, the host starts a turn, and the
//!   prompt hook admits or withholds that turn. So news that has gone stale on the way is dropped.
//!
//! These are separate processes. All that they share is the `state` in the session's record.

mod follow;
mod glance;
mod handle;
mod news;
mod offer;
mod prompt;
pub(super) mod state;
mod stop;
mod waiter;

pub use handle::{Answer, Terminal};
pub use offer::{Admission, ApiFailure};
pub use prompt::Prompt;
pub use waiter::Cue;
