//! The question that a stop asks of a forge, and the answer.

use jiff::Timestamp;

use super::checkout::Checkout;
use super::ci::Ci;
use super::pull_request::{ClosedPullRequest, PullRequest};
use crate::ids::{BranchName, CommitId};

/// The commit and the branch that are asked about.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub checkout: &'a dyn Checkout,
    pub head: &'a CommitId,
    /// The committer's date of `head`.
    pub committed_at: Timestamp,
    /// The branch's name on the remote. `None` when HEAD is detached.
    pub branch: Option<&'a BranchName>,
    /// The full ref that the local branch tracks, which may name a pull request.
    pub tracked_ref: Option<&'a str>,
    /// Whether to list the issues that are assigned to the token's owner.
    pub wants_issues: bool,
    /// Whether what reviewers have said is wanted. If not, a forge may leave it out.
    pub wants_comments: bool,
    /// Whether the verdicts of reviewers who cannot push may count, so that all must be read.
    pub wants_all_reviews: bool,
}

/// What a forge knows about a commit and its branch at one moment.
#[derive(Clone, Debug, Default)]
pub struct ChangeStatus {
    /// The forge's own name for the repository that is pushed to.
    pub project: String,
    /// The commit that the answer is about. For a [`TestMerge`] it is the commit that was merged.
    pub head: CommitId,
    /// Its committer's date. What reviewers said before then was about earlier work.
    pub committed_at: Timestamp,
    /// The branch that the answer is about. A CI job may know it though HEAD is detached.
    pub branch: Option<BranchName>,
    /// The commit that the branch is at, if the forge has the branch.
    pub tip: Option<CommitId>,
    pub default_branch: Option<BranchName>,
    /// Where the work is headed: the pull request's base, or else the default branch.
    pub target: Option<ProjectBranch>,
    /// The branch's open pull request.
    pub pull_request: Option<PullRequest>,
    pub closed_pull_requests: Vec<ClosedPullRequest>,
    /// Whether other branches have been merged into this one.
    pub has_taken_pull_requests: bool,
    pub ci: Ci,
    pub issues: Vec<Issue>,
    /// What is missing from the above. A part that is missing must never pass for an empty one.
    pub gaps: Vec<Gap>,
    /// What else the forge withheld. The rest can be judged without it.
    pub omissions: Vec<Omission>,
}

impl ChangeStatus {
    #[must_use]
    pub fn has_gap(&self, part: Part) -> bool {
        self.gaps.iter().any(|gap| gap.part == part)
    }
}

/// A branch of some repository on the forge. With forks, that need not be the one pushed to.
#[derive(Clone, Debug)]
pub struct ProjectBranch {
    /// The forge's own name for the repository.
    pub project: String,
    pub branch: BranchName,
}

/// A part of an answer that could not be read in full.
#[derive(Clone, Debug)]
pub struct Gap {
    pub part: Part,
    pub cause: String,
    /// Whether it comes of an outage or a rate limit, so that another look is worth it.
    pub may_pass: bool,
}

#[derive(Clone, Debug)]
pub struct Omission {
    /// The start of a sentence, such as `The base branch's rules`.
    pub what: &'static str,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Checks,
    PullRequest,
    Issues,
}

#[derive(Clone, Debug)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub url: String,
}

/// What a CI job checks out detached, which is often a pull request merged into its base. The
/// commit may be on no branch, and yet it is nobody's unpushed work.
#[derive(Clone, Debug)]
pub struct TestMerge {
    pub commit: CommitId,
    /// The pull request's own last commit, which is where its checks are.
    pub head: Option<CommitId>,
    pub number: Option<u64>,
    /// The branch to push to, unless that is in a fork.
    pub branch: Option<BranchName>,
}
