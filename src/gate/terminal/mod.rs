//! The gate in a terminal, where a person types one task after another.
//!
//! - `prompt` begins a task, at the level of its marker or the person's default. `queue`
//!   keeps back the marker of a prompt that has not been delivered.
//! - `stop` judges the task's stops, by its `charge`, and `telling` words them for the person. A
//!   stop never waits: a push is left to a watch.
//! - `waiter` runs beside the idle terminal, and has `follow` poll that watch for news.
//! - `offer` hands the news over. The waiter offers it and exits, the host starts a turn, and the
//!   prompt hook admits or withholds that turn. So news that has gone stale on the way is dropped.
//!
//! These are separate processes. All that they share is the `state` in the session's record.

mod charge;
mod follow;
mod glance;
mod handle;
mod news;
mod offer;
mod prompt;
mod queue;
pub(super) mod state;
mod stop;
mod telling;
mod waiter;

pub use handle::{Answer, Terminal};
pub use offer::{Admission, ApiFailure};
pub use prompt::Prompt;
pub use waiter::Cue;
