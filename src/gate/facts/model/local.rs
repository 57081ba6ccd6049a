//! What git alone shows of one work tree.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::ids::{BranchName, CommitId};
use crate::repo::Change;
use crate::untrusted::safe::SafeText;

#[derive(Default)]
pub struct LocalWork {
    pub agent_dir: AgentDir,
    pub operation: Option<OpenOperation>,
    pub files: Vec<DirtyFile>,
    /// The folders that hold nothing but untracked files.
    pub new_folders: Vec<PathBuf>,
    /// Whether the session's files may hold edits from before it, with no baseline to tell.
    pub may_hide_earlier_edits: bool,
    pub staging: Staging,
    /// Set if there is something to commit, or the agent is about to be briefed.
    pub needs_branch: Option<NeedsBranch>,
    /// The session's stashes, oldest first.
    pub stashes: Vec<Stash>,
    pub unpushed: Vec<Unpushed>,
    /// The branches that a remote has, though no remote-tracking branch shows it. `None` stands for
    /// a detached HEAD.
    pub proved_pushed: Vec<Option<BranchName>>,
    /// Why each remote that could not be reached gave no answer.
    pub unreachable_remotes: Vec<SafeText>,
    pub swept: Vec<Swept>,
    pub embedded: Vec<Embedded>,
    /// The repositories that the session added like submodules, with no entry in `.gitmodules`.
    pub stray_pointers: Vec<PathBuf>,
    pub unpushed_submodules: Vec<UnpushedSubmodule>,
}

impl LocalWork {
    /// Whether any of it is the session's, or may be.
    pub fn holds_session_work(&self) -> bool {
        let may_be_ours = |file: &DirtyFile| {
            file.is_the_sessions() || matches!(file.owner, Owner::Misdated | Owner::Inseparable)
        };
        self.operation.is_some_and(|open| open.is_the_sessions)
            || self.files.iter().any(may_be_ours)
            || !self.stashes.is_empty()
            || !self.unpushed.is_empty()
            || !self.embedded.is_empty()
            || !self.stray_pointers.is_empty()
    }

    /// Whether anything here may be the session's, though it is not for the agent to finish.
    pub fn holds_open_question(&self) -> bool {
        let is_open = |file: &DirtyFile| matches!(file.owner, Owner::Doubt | Owner::Hook);
        self.files.iter().any(is_open)
            || !self.swept.is_empty()
            || self.operation.is_some_and(|open| open.is_in_doubt)
    }
}

/// A stash or an unpushed commit that somebody else made with the session's edits in it, or whose
/// maker is in doubt.
pub struct Swept {
    pub id: CommitId,
    pub into: SweptInto,
    pub files: Vec<PathBuf>,
    pub is_in_doubt: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SweptInto {
    Commit,
    /// With the `N` of `stash@{N}`.
    Stash(usize),
}

/// A repository with no remote that the session made inside the work tree.
pub struct Embedded {
    pub path: PathBuf,
    /// Whether it has been added as if it were a submodule.
    pub is_recorded: bool,
    /// Whether that record differs from HEAD's.
    pub is_changed: bool,
    /// Whether somebody else may have made it.
    pub is_in_doubt: bool,
}

/// What happened in a submodule.
pub struct Submodule {
    pub path: PathBuf,
    pub has_own_files: bool,
    /// Whether the session moved its HEAD.
    pub has_moved: bool,
    pub own_commits: HashSet<CommitId>,
    /// Whether a new pointer to it would take in commits that others have made.
    pub has_others_commits: bool,
}

/// A submodule with a commit that no remote has, and that this repository names or soon will.
pub struct UnpushedSubmodule {
    pub path: PathBuf,
    pub hold: SubmoduleHold,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SubmoduleHold {
    /// It has a finding of its own, and is not ready for a push.
    FinishedFirst,
    /// It has a finding of its own, which pushes it.
    PushedFirst,
    /// It has a note of its own, which says why only a person can push it.
    NeedsPerson,
    /// The session recorded a commit that is somebody else's, or on no branch.
    NotTheSessions,
    /// The commit is pushed, but not to where a clone takes the submodule from.
    OnlyOnFork,
}

/// Where the agent is, seen from one work tree. An advised command must work from there.
#[derive(Default)]
pub enum AgentDir {
    #[default]
    Root,
    /// In a folder of the work tree at `root`.
    Below { root: PathBuf },
    /// In another work tree, which may be nested in this one, or in none.
    Outside { root: PathBuf },
}

impl AgentDir {
    /// For the work tree at `root`, and an agent in `dir` of the work tree at `agent_root`. All
    /// three are canonical.
    pub fn new(root: &Path, dir: &Path, agent_root: Option<&Path>) -> Self {
        let root = root.to_owned();
        if agent_root != Some(&root) {
            Self::Outside { root }
        } else if dir == root {
            Self::Root
        } else {
            Self::Below { root }
        }
    }
}

/// A merge, rebase or the like.
#[derive(Clone, Copy)]
pub struct OpenOperation {
    /// The git command that opened it.
    pub command: &'static str,
    pub is_the_sessions: bool,
    /// Whether it may be the session's all the same.
    pub is_in_doubt: bool,
}

pub struct DirtyFile {
    pub change: Change,
    pub owner: Owner,
}

impl DirtyFile {
    /// Whether the session changed it, alone or not.
    pub fn is_the_sessions(&self) -> bool {
        matches!(self.owner, Owner::Session | Owner::Both | Owner::Shared)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Session,
    /// The session changed a file that the person had changed already.
    Both,
    /// Somebody else has changed it too, during the session.
    Shared,
    /// A submodule in which the session has worked on top of somebody else's commit. A pointer to
    /// it cannot be committed in part.
    Inseparable,
    /// It changed before the session.
    Person,
    /// It changed during the session, and none of the session's calls did that.
    Others,
    /// It changed during a call of the session's that proves too little.
    Doubt,
    /// A git hook writes it anew at each commit or push.
    Hook,
    /// Another worktree moved the branch, which makes its changes look staged here.
    Neighbour,
    /// There is no baseline, and the change leaves no date.
    Unknown,
    /// Only its date could tell, and the clock has been set back.
    Misdated,
    /// It matches `ignore`, or is nobody's work.
    Nobody,
}

/// What decides which commands commit the dirty files.
#[derive(Default)]
pub struct Staging {
    /// Every path with a staged change, whoever made it.
    pub staged: Vec<PathBuf>,
    /// The files whose staged change `git add` would undo.
    pub only_in_index: HashSet<PathBuf>,
    /// Whether git cannot commit one of the changes by name.
    pub needs_whole_index: bool,
    /// Such as one that `git rm` has removed, or a tracked one in an ignored folder.
    pub has_file_that_add_refuses: bool,
    pub is_sparse: bool,
}

/// Why a commit made on HEAD could not be pushed as it is.
pub enum NeedsBranch {
    OnDefault(BranchName),
    Detached,
}

/// A stash that holds changes which are nowhere else.
pub struct Stash {
    pub id: CommitId,
    /// The `N` of `stash@{N}`.
    pub index: usize,
    /// The files with those changes.
    pub files: Vec<PathBuf>,
    pub content: StashContent,
    pub recovery: Recovery,
}

/// How a stash's changes get back into the work tree.
#[derive(PartialEq, Eq)]
pub enum Recovery {
    Pop,
    /// Its other files are back already, which a pop would trip over.
    Restore {
        tracked: Vec<PathBuf>,
        untracked: Vec<PathBuf>,
    },
    /// It may conflict with HEAD, but fits the commit that it was made on.
    Branch,
    /// It may conflict with HEAD.
    ByHand {
        /// Whether one of its untracked files is there again, which git does not merge.
        has_collision: bool,
    },
    /// Uncommitted changes, an open operation or an older stash are in its way.
    Later,
    /// Uncommitted changes that the agent must leave alone are in its way.
    ByThePerson,
}

#[derive(Clone, Copy)]
pub enum StashContent {
    SessionOnly,
    /// Some of its files were dirty before the session.
    WithThePersons,
    /// There is no baseline to tell by.
    Unknown,
}

/// A branch, or a detached HEAD, with commits of the session's that are on no remote.
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct Unpushed {
    pub branch: Option<BranchName>,
    pub is_checked_out: bool,
    /// Whether git takes the branch's short name for nothing else, such as a tag or an option.
    pub has_plain_name: bool,
    /// How many of those commits are new work. With none, the session only rewrote pushed commits.
    pub own_commits: usize,
    /// How many unpushed commits of others would go with them.
    pub earlier_commits: usize,
    /// Whether some of those were made during the session.
    pub has_recent_of_others: bool,
    /// The remote that it is pushed to: a name, or a URL without its credentials.
    pub remote: String,
    /// Whether `git push REMOTE NAME` is sure to update the branch NAME there.
    pub keeps_names: bool,
    /// A detached HEAD has one only by a push refspec, or in a CI job for a pull request.
    pub destination: Option<Destination>,
    /// The files that the person had changed before the session, and that its commits took in.
    pub persons_files: Vec<PathBuf>,
}

pub struct Destination {
    /// The full name of a ref on the remote.
    pub reference: String,
    pub divergence: Divergence,
    pub is_default: bool,
}

/// Whether a destination has commits that our branch lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Divergence {
    None,
    /// It has, and a pull merges them without a conflict.
    Pullable,
    /// It has, and they may conflict, or the session took them off its branch.
    Tangled,
}
