//! Facts from GitHub. Nothing here judges them, and nothing here writes to GitHub.
//!
//! A [`Remote`] is a git URL taken apart. [`Access::find`] decides whether it is on GitHub, where
//! its API is, and which token may go there. A [`Client`] answers a [`Question`] about one commit
//! with a [`Snapshot`] of its [`Check`]s and its [`PullRequest`], in one request unless a list has
//! further pages. After a failure it also fetches [`Annotation`]s and a log, which [`excerpt`] cuts
//! down to the lines that explain it. [`Actions`] is the workflow run that we are part of, if any.

#[allow(missing_docs)] // Public only through `internal`.
mod access;
mod actions;
mod answer;
mod checks;
mod client;
mod evidence;
mod excerpt;
mod pull;
mod remote;
mod snapshot;

pub use access::{Access, NoAccess};
pub use actions::{Actions, TestMerge, pull_number};
pub use checks::{Check, Source, State};
pub use client::{Client, Error, Quota};
pub use evidence::Annotation;
pub use excerpt::excerpt;
pub use pull::{Author, Comment, PullRequest, Review, Thread};
pub use remote::Remote;
pub use snapshot::{Issue, Part, Question, Snapshot};
