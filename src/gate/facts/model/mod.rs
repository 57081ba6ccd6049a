//! What is known about one stop. These types are plain data, and do no I/O.

mod forge;
mod local;
mod loose_ends;

use std::path::PathBuf;
use std::time::Duration;

pub use forge::{ChangeFacts, Diagnosis, ForgeFacts, ForgeProblem, Stray};
use jiff::Timestamp;
pub use local::*;
pub use loose_ends::{Intent, LooseEnds};

use crate::ids::{BranchName, CommitId};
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
