//! Telling a nudge from a message that says something new.
//!
//! A new task names things, and a nudge does not. So [`words`] reduces a message to a few plain
//! English words, and [`rules`] lets it hold others only in a remark or a short report. What is left
//! must ask for one of the kinds, and must not forbid it, ask about it or take it over.

mod patterns;
mod rules;
mod words;

use serde::Serialize;

use super::EventKind;
use crate::untrusted::tail;

/// What a nudge asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Nudge {
    /// Carry on, or finish.
    KeepGoing,
    /// Commit, push, or open the pull request.
    CommitAndPush,
    /// Make the checks pass.
    FixCi,
    /// Answer the reviewers.
    AddressReview,
    /// Resolve the conflicts with the base branch.
    ResolveConflicts,
    /// Run the tests or the linter on this machine.
    RunTests,
}

impl Nudge {
    /// Every kind.
    pub const ALL: &[Self] = &[
        Self::KeepGoing,
        Self::CommitAndPush,
        Self::FixCi,
        Self::AddressReview,
        Self::ResolveConflicts,
        Self::RunTests,
    ];

    /// The kind of nudge that `message` is, if it only tells an agent to carry on or finish.
    /// Of several kinds in one message, the one that comes latest in the work counts.
    ///
    /// A session's first message is its task whatever it says, so leave that one out.
    ///
    /// ```
    /// use maestro::transcripts::Nudge;
    ///
    /// assert_eq!(Nudge::of("ok, commit and push please"), Some(Nudge::CommitAndPush));
    /// assert_eq!(Nudge::of("add push notifications"), None);
    /// ```
    #[must_use]
    pub fn of(message: &str) -> Option<Self> {
        Request::in_message(message, &Situation::default()).map(|request| request.kind)
    }

    /// The kind in words, such as `keep going`.
    #[must_use]
    pub fn label(self) -> &'static str {
        match self {
            Self::KeepGoing => "keep going",
            Self::CommitAndPush => "commit and push",
            Self::FixCi => "fix CI",
            Self::AddressReview => "address review",
            Self::ResolveConflicts => "resolve conflicts",
            Self::RunTests => "run tests",
        }
    }
}

/// What came before a message.
#[derive(Default)]
pub(crate) struct Situation {
    /// The question with which the agent ended its turn.
    question: Option<String>,
    /// Whether the turn ended in a failed request to the model.
    was_cut_short: bool,
}

#[cfg_attr(not(feature = "cli"), allow(dead_code))]
impl Situation {
    pub fn follow(&mut self, event: &EventKind) {
        match event {
            EventKind::Assistant(reply) => {
                self.question = last_question(reply);
                self.was_cut_short = false;
            }
            EventKind::ApiError(_) => {
                self.question = None;
                self.was_cut_short = true;
            }
            EventKind::Human(_) | EventKind::Continuation { .. } | EventKind::ToolCall(_) => {
                *self = Self::default();
            }
            _ => {}
        }
    }
}

/// The last sentence of `reply`, if it is a question.
fn last_question(reply: &str) -> Option<String> {
    const MAX_BYTES: usize = 400;
    let before_mark = reply.trim_end().trim_end_matches('*').strip_suffix('?')?;
    let line = tail(before_mark, MAX_BYTES).rsplit('\n').next()?;
    Some(line.rsplit(". ").next()?.to_owned())
}

/// A nudge, with what a replay of the gate needs to know of it.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub kind: Nudge,
    pub delivery: Option<Delivery>,
}

/// How far a [`Nudge::CommitAndPush`] wants the work to go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Delivery {
    Commit,
    Push,
    PullRequest,
}

impl Request {
    pub fn in_message(message: &str, situation: &Situation) -> Option<Self> {
        rules::judge(message, situation)
    }

    /// For a slash command such as `/git:commit-push`, whose name says what it does.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub fn in_command(line: &str) -> Option<Self> {
        let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let name = name.rsplit(':').next()?.replace(['/', '-', '_'], " ");
        // These two are the host's own, and open another session.
        if matches!(name.trim(), "resume" | "continue") {
            return None;
        }
        let situation = Situation::default();
        let request = rules::judge(&name, &situation)?;
        // The arguments of `/commit` are its message, and those of another may be a new task.
        if request.delivery.is_some() && name.trim() != "pr" {
            return Some(request);
        }
        rules::judge(&format!("{name}, {arguments}"), &situation)
    }
}
