//! What is known about one stop. These types are plain data, and do no I/O.

mod local;
mod loose_ends;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
pub use local::*;
pub use loose_ends::{Intent, LooseEnds};

use crate::forge::model::{ChangeStatus, CiCheck, ClosedPullRequest, Mergeability, Terms};
use crate::ids::{BranchName, CommitId};
use crate::untrusted::Redactor;
use crate::untrusted::safe::SafeText;

#[derive(Default)]
pub struct Facts {
    /// The root of the work tree that the agent is in, if it is in one.
    pub root: Option<PathBuf>,
    /// Whether it is known when the session started.
    pub has_start: bool,
    /// Whether the baseline may hold the session's own work, since its earlier record was lost.
    pub baseline_may_hide_work: bool,
    pub evidence: Evidence,
    pub trees: Vec<TreeFacts>,
    pub obstacles: Vec<Obstacle>,
    /// One sentence for each setting that was passed over.
    pub ignored_settings: Vec<SafeText>,
    pub is_interrupted: bool,
}

impl Facts {
    /// The session's latest push to a forge, and the work tree that it came from.
    pub fn newest_push(&self) -> Option<(&TreeFacts, &OwnPush)> {
        let trees = self.trees.iter();
        let pushes = trees.filter_map(|tree| Some((tree, tree.push.as_ref()?)));
        pushes.max_by_key(|(_, push)| push.seconds)
    }

    /// The branch of the work tree that the agent is in.
    pub fn branch_here(&self) -> Option<String> {
        let here = self.trees.iter().find(|tree| !tree.is_elsewhere)?;
        here.branch.as_ref().map(BranchName::to_lossy_string)
    }

    /// Whether the forge has answered, or would have been asked with a chance of an answer.
    pub fn involves_forge(&self) -> bool {
        self.trees.iter().any(|tree| {
            let may_answer_later = matches!(
                tree.forge.problem,
                Some(ForgeProblem::Failed(_) | ForgeProblem::NotAsked)
            );
            tree.forge.change.is_some() || may_answer_later
        })
    }

    /// Whether any work that is the session's, or may be, is not pushed.
    pub fn has_drafts(&self) -> bool {
        self.trees.iter().any(|tree| {
            tree.local.holds_session_work() || tree.local.holds_open_question() || tree.has_edits
        })
    }
}

/// What the session says that it did.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// At a stop, the agent's last words as it wrote them. The transcript is asked for them only
    /// where nobody will answer.
    pub last_message: Option<String>,
    /// What it leaves open where nobody will answer.
    pub loose_ends: Option<LooseEnds>,
    /// Why its last turn came to no proper end, or is not known to have.
    pub cut_short: Option<SafeText>,
    /// How many prompts the transcript holds, and how many calls since the last.
    pub task_number: u64,
    pub task_calls: u64,
    /// `None` if nothing was there that needed an owner.
    pub writes: Option<Writes>,
    /// No call that could write began after this. `None` if no transcript shows that.
    pub quiet_since: Option<Timestamp>,
}

/// Whether any of the session's tool calls could write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    None,
    Possible,
    /// There is no transcript, or it is incomplete.
    Unknown,
}

/// Why git was not run somewhere.
pub enum Obstacle {
    NoRepository,
    /// The repository that the session started in is no longer there.
    RepositoryGone,
    /// The tool of this name manages the work tree, by a model that the gate does not know.
    ForeignTool(&'static str),
    ForeignToolElsewhere {
        root: PathBuf,
        tool: &'static str,
    },
    /// The agent stops in a repository that it made outside the project.
    Scratch(PathBuf),
    /// The session has worked in more than this many.
    TooManyTrees(usize),
    /// The session may have changed these git settings, which name programs.
    ProgramsChanged {
        root: PathBuf,
        keys: Vec<String>,
    },
}

#[derive(Default)]
pub struct TreeFacts {
    pub root: PathBuf,
    pub branch: Option<BranchName>,
    /// Whether the agent is elsewhere, so that a finding must say which work tree it means.
    pub is_elsewhere: bool,
    /// How the facts below were gathered, in order.
    pub steps: Vec<StepRecord>,
    pub local: LocalWork,
    /// Whether the session edited, committed or pushed here.
    pub has_worked: bool,
    /// Whether it has uncommitted edits that the settings keep out of `local`.
    pub has_edits: bool,
    /// The last commit that it made here.
    pub newest_commit: Option<CommitId>,
    pub push: Option<OwnPush>,
    pub predecessors: Vec<Predecessor>,
    pub verify: Vec<VerifyRun>,
    pub forge: ForgeFacts,
    /// Why git gave no more answers. What was gathered until then still holds.
    pub error: Option<SafeText>,
    /// The commits and the content that must change for the agent to have made progress.
    pub progress: Vec<String>,
}

/// A commit that the session put at the tip of a branch on a forge.
#[derive(Clone, Debug)]
pub struct OwnPush {
    pub branch: BranchName,
    pub commit: CommitId,
    /// When, in git's whole seconds.
    pub seconds: i64,
    /// Whether HEAD is still that commit, on that branch.
    pub is_head: bool,
    pub is_to_default: bool,
}

/// An earlier session that had not finished, and what is still left of its work.
pub struct Predecessor {
    pub host: String,
    pub session: String,
    /// Whether it ended without a verdict.
    pub has_died: bool,
    pub files: Vec<PathBuf>,
    pub has_unpushed_commit: bool,
}

/// A part of the gathering. Each is one row in a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Status,
    Operation,
    Files,
    Stashes,
    Commits,
    /// With the command's place in [`TreeFacts::verify`], unless it was skipped.
    Verify(Option<usize>),
    Forge,
}

pub struct StepRecord {
    pub step: Step,
    pub name: String,
    pub state: StepState,
    pub duration: Duration,
}

#[derive(Debug, PartialEq, Eq)]
pub enum StepState {
    Complete,
    Failed,
    /// It does not apply, for this reason.
    Skipped(String),
    /// It applies, but the level does not ask for it. So the work is not proved to be done.
    Omitted,
}

impl TreeFacts {
    pub fn record_step(&mut self, step: Step, name: &str, state: StepState, duration: Duration) {
        self.steps.push(StepRecord {
            step,
            name: name.to_owned(),
            state,
            duration,
        });
    }

    pub fn skip_step(&mut self, step: Step, name: &str, why: &str) {
        let state = StepState::Skipped(why.to_owned());
        self.record_step(step, name, state, Duration::ZERO);
    }
}

/// One of the project's own commands.
pub struct VerifyRun {
    pub name: SafeText,
    pub result: VerifyResult,
}

pub enum VerifyResult {
    Passed,
    /// No command of the list was run, for this reason.
    Untrusted(SafeText),
    CouldNotStart(SafeText),
    /// A signal or the caller ended it.
    Interrupted,
    /// The gate's own time limit ended it.
    OutOfTime,
    Failed {
        how: VerifyFailure,
        command: SafeText,
        /// The end of its output, quoted. It is empty if the command printed nothing.
        output: SafeText,
        precedent: Precedent,
    },
}

/// Whether a command had already failed on the content that the session started with.
#[derive(Clone, Copy)]
pub enum Precedent {
    /// It had not, or nobody knows.
    None,
    /// It had, and nothing shows that the session has had to do with it.
    Untouched,
    /// It had, but it now ends differently, or names a file that the session changed.
    Touched,
}

#[derive(Clone, Copy)]
pub enum VerifyFailure {
    ExitCode(i32),
    Killed,
    TimedOut { seconds: u64 },
}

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
    pub git_says_pushed: bool,
    /// Why each failed check failed.
    pub diagnoses: HashMap<CiCheck, Diagnosis>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Diagnosis {
    /// The agent can fix it. The quoted evidence is empty if there was no room for it.
    Fixable(SafeText),
    FailsOnBase,
    Billing,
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
