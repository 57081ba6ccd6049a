//! The checks on a commit, and why one failed.

use crate::forge::error::ForgeError;
use crate::ids::{BranchName, CommitId};

/// The state of CI on one commit.
#[derive(Clone, Debug, Default)]
pub struct Ci {
    /// The checks that count. Those that a newer run replaced are left out, and so is the run that
    /// we are part of, which cannot finish before we do.
    pub checks: Vec<CiCheck>,
    /// The names of the checks that the base branch requires, and that have not appeared.
    pub missing_required: Vec<String>,
    /// Set when the repository configures the forge's own CI, and none of that has appeared.
    pub silence: Option<Silence>,
    /// A file of that configuration which could not be read, and so is taken to apply.
    pub unreadable: Option<String>,
    /// A sentence that says why our push can start no CI, if it cannot. A wait would be in vain.
    pub cannot_start: Option<&'static str>,
    /// A sentence that says how the checks are coarser than usual, if they are.
    pub caveat: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Silence {
    /// Nothing at all has reported on the commit.
    Total,
    /// Only other services have.
    OthersReported,
    /// None of that CI applies to this branch.
    NotTriggered,
    /// Some does, but not to the files that were changed.
    FilteredOut,
}

/// One job or status on a commit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CiCheck {
    pub name: String,
    pub state: CheckState,
    /// What it says about itself.
    pub title: String,
    /// For people to open. It is anybody's address, and is never fetched.
    pub url: String,
    /// Tells apart jobs of the same name in different workflows, where the forge has such an id.
    pub workflow: Option<u64>,
    /// Whether the forge's own CI runs it, and not another service.
    pub is_native: bool,
    pub locator: Locator,
}

/// Where the forge finds a check again when it is asked to explain it. Only the forge reads this.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Locator {
    pub project: String,
    pub run: Option<u64>,
    pub job: Option<u64>,
    pub commit: Option<CommitId>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum CheckState {
    Passed,
    PassedWithWarning,
    Skipped,
    Failed,
    /// It failed, its configuration allows that, and the base branch does not require it.
    FailedButAllowed,
    /// It failed for a cause that is not in the code, which the forge gives this name.
    Obstructed(String),
    #[default]
    Running,
    AwaitsHuman,
    Cancelled,
    /// A value that the forge has added since this release.
    Unknown(String),
}

impl Ci {
    /// Whether nothing has reported but what was skipped.
    #[must_use]
    pub fn is_blank(&self) -> bool {
        let mut checks = self.checks.iter();
        checks.all(|check| check.state == CheckState::Skipped)
    }
}

impl CheckState {
    /// Whether it is over, and stands in nobody's way.
    #[must_use]
    pub fn is_fine(&self) -> bool {
        matches!(
            self,
            Self::Passed | Self::PassedWithWarning | Self::Skipped | Self::FailedButAllowed
        )
    }
}

/// The commit whose checks show whether a failure was there before the work.
#[derive(Clone, Copy, Debug)]
pub struct Base<'a> {
    /// It is the tip of this branch of this project, unless that tip is `head`.
    pub project: &'a str,
    pub branch: &'a BranchName,
    pub head: &'a CommitId,
    /// Then it is this commit, at which the work began. Without it there is nothing to compare.
    pub start: Option<&'a CommitId>,
}

impl<'a> Base<'a> {
    /// The commit to compare with, given where the branch is.
    #[must_use]
    pub fn commit(&self, tip: Option<&'a CommitId>) -> Option<&'a CommitId> {
        if tip == Some(self.head) {
            self.start
        } else {
            tip
        }
    }
}

/// Why a check failed.
#[derive(Debug)]
pub enum Failure {
    /// The forge did not start it, since the account cannot pay.
    Billing,
    /// The machine that ran it went away, which says nothing about the code.
    RunnerLost {
        /// The words of the command that runs it again. It may be empty.
        rerun: Vec<String>,
    },
    Ran {
        annotations: Vec<Annotation>,
        /// `None` for a check that keeps no log on the forge.
        log: Option<Result<JobLog, ForgeError>>,
    },
}

/// An error that a job reported.
#[derive(Debug)]
pub struct Annotation {
    /// The file and the line, unless it belongs to none.
    pub location: Option<(String, u64)>,
    pub message: String,
}

/// What the failed steps of a job printed, without the runner's timestamps and headings.
#[derive(Debug)]
pub struct JobLog {
    pub text: String,
    /// How the lines start in which the runner itself reports an error.
    pub error_mark: &'static str,
}
