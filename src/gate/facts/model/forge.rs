//! What a forge has said about a work tree.

use std::collections::{BTreeSet, HashMap};

use crate::forge::model::{ChangeStatus, CiCheck, ClosedPullRequest, Mergeability, Terms};
use crate::ids::BranchName;
use crate::untrusted::Redactor;
use crate::untrusted::safe::SafeText;

#[derive(Default)]
pub struct ForgeFacts {
    /// The branch that was asked about, if the session has since switched away from it.
    pub left_branch: Option<BranchName>,
    /// From the last poll that was answered.
    pub change: Option<ChangeFacts>,
    pub problem: Option<ForgeProblem>,
}

pub enum ForgeProblem {
    /// The settings turn off every check that needs the forge of this name.
    NotNeeded(&'static str),
    /// No forge that we know serves the remote.
    NotServed(SafeText),
    /// The same, and the commit is pushed with this file, which configures CI.
    UnknownCi { cause: SafeText, file: &'static str },
    /// There is no token, or none that may be sent there.
    NoAccess(SafeText),
    /// The last poll failed.
    Failed(SafeText),
    /// The session has pushed, and this stop in a terminal had no need to ask.
    NotAsked,
}

/// A forge's answer, with what git and the follow-up requests add to it.
pub struct ChangeFacts {
    pub terms: &'static Terms,
    pub redactor: Redactor,
    pub status: ChangeStatus,
    /// The merged or closed pull request that holds HEAD, if none is open.
    pub closed: Option<ClosedPullRequest>,
    pub stray: Option<Stray>,
    pub git_says_pushed: bool,
    /// Why each failed check failed.
    pub diagnoses: HashMap<CiCheck, Diagnosis>,
    /// Those that `ignore_checks` has taken out of `status`.
    pub ignored_checks: Vec<CiCheck>,
    /// Whether HEAD starts no CI, and `status` has the checks of the session's last push that did.
    pub has_earlier_checks: bool,
    /// The ids of the comments that the agent has been given, and has stopped after.
    pub heard: BTreeSet<String>,
}

/// How a HEAD that is pushed has missed its branch's pull request.
#[derive(Clone, Debug)]
pub enum Stray {
    /// That had ended before.
    After(ClosedPullRequest),
    /// It is open, and HEAD went elsewhere. A push to its branch on `remote` would do.
    Ahead { remote: String },
    /// The same, but it has commits that HEAD lacks.
    Diverged { remote: String },
    /// Its last commit is not here, so git cannot tell.
    Unfetched { remote: String },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Diagnosis {
    /// The agent can fix it. The quoted evidence is empty if there was no room for it.
    Fixable(SafeText),
    FailsOnBase,
    Billing,
    /// With the command that runs it again, which may be empty.
    RunnerLost(SafeText),
}

impl ChangeFacts {
    /// Whether the forge itself proves that HEAD is pushed.
    pub fn is_published(&self) -> bool {
        let ChangeStatus {
            head,
            tip,
            pull_request,
            ..
        } = &self.status;
        self.closed.is_some()
            || tip.as_ref() == Some(head)
            || pull_request.as_ref().is_some_and(|pull| pull.head == *head)
    }

    pub fn is_pushed(&self) -> bool {
        self.git_says_pushed || self.is_published()
    }

    /// Whether CI has a say: HEAD is pushed, and its pull request is not over.
    pub fn is_subject_to_ci(&self) -> bool {
        self.is_pushed() && self.closed.is_none()
    }

    /// Whether HEAD conflicts with the base of its pull request. Without one it does not.
    pub fn mergeability(&self) -> Mergeability {
        let Some(pull) = &self.status.pull_request else {
            return Mergeability::Clean;
        };
        if pull.head == self.status.head {
            return pull.mergeability;
        }
        // The pull request is at another commit, and HEAD may be the one that resolves its conflict.
        let is_catching_up = self.status.tip.as_ref() == Some(&self.status.head);
        if is_catching_up && pull.mergeability != Mergeability::Clean {
            Mergeability::Unknown
        } else {
            Mergeability::Clean
        }
    }
}
