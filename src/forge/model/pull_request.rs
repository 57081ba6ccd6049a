//! A pull request, and what reviewers have said on it.

use jiff::Timestamp;

use crate::ids::{BranchName, CommitId};

/// An open pull request.
#[derive(Clone, Debug, Default)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    /// Its last commit. This lags for a moment after a push.
    pub head: CommitId,
    pub base_branch: Option<BranchName>,
    /// As of `head`.
    pub mergeability: Mergeability,
    pub is_draft: bool,
    pub change_requests: Vec<ChangeRequest>,
    pub threads: Vec<Thread>,
    /// What was said in its conversation, and in reviews that give no verdict, in any order. It has
    /// at least those since the commit that was asked about.
    pub comments: Vec<Comment>,
    /// Set if it was taken out of a merge queue, and has not been put back.
    pub dequeued: Option<Dequeued>,
}

#[derive(Clone, Debug)]
pub struct Dequeued {
    pub at: Timestamp,
    /// In the forge's words. It may be empty.
    pub cause: String,
}

/// A pull request that was merged or closed.
#[derive(Clone, Debug)]
pub struct ClosedPullRequest {
    pub number: u64,
    pub head: CommitId,
    pub is_merged: bool,
    pub closed_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mergeability {
    Clean,
    Conflicts,
    /// It lacks commits of its base, and the project merges only what has them all.
    Behind,
    /// The forge has not worked it out yet.
    #[default]
    Unknown,
}

/// A review that requests changes, and that is still its author's latest verdict.
#[derive(Clone, Debug)]
pub struct ChangeRequest {
    pub review: Comment,
    pub reviewed: Reviewed,
}

/// Which commit a review is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reviewed {
    Commit(CommitId),
    /// One before the commit that was asked about.
    Earlier,
    /// The forge does not say. The gate takes it for the one on which it first sees the review.
    Unstated,
}

impl ChangeRequest {
    #[must_use]
    pub fn is_on(&self, commit: &CommitId) -> bool {
        matches!(&self.reviewed, Reviewed::Commit(reviewed) if reviewed == commit)
    }
}

/// A conversation that can be resolved. Drafts and hidden comments are left out.
#[derive(Clone, Debug)]
pub struct Thread {
    pub id: String,
    /// `None` if it is about no file.
    pub path: Option<String>,
    /// `None` for a comment on a whole file.
    pub line: Option<u64>,
    pub is_resolved: bool,
    pub is_outdated: bool,
    pub opening: Comment,
    /// At least the last few, oldest first.
    pub replies: Vec<Comment>,
}

#[derive(Clone, Debug)]
pub struct Comment {
    /// It stays the same from one poll and one session to the next.
    pub id: String,
    pub url: String,
    pub author: Author,
    /// Markdown.
    pub body: String,
    pub created_at: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Author {
    /// `None` for a deleted account.
    pub login: Option<String>,
    pub is_bot: bool,
    /// `None` for one of the project's people whose rights the token may not read.
    pub can_push: Option<bool>,
    /// Whether it is the token's owner, in whose name the agent replies.
    pub is_viewer: bool,
}

impl Author {
    /// Whether `listed` names this author. `name[bot]` names only a bot, never a user `name`.
    #[must_use]
    pub fn is(&self, listed: &str) -> bool {
        let Some(login) = &self.login else {
            return false;
        };
        let login = login.trim_end_matches("[bot]");
        let listed = listed.trim_start_matches('@');
        match listed.strip_suffix("[bot]") {
            Some(bot) => self.is_bot && bot.eq_ignore_ascii_case(login),
            None => listed.eq_ignore_ascii_case(login),
        }
    }
}
