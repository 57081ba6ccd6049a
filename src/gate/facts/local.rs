//! The stage that needs only git: an open merge, dirty files, stashes and unpushed commits.

use std::time::Instant;

use super::baseline::{Fingerprint, MOST_HASHED};
use super::model::{DirtyFile, LocalWork, OpenOperation, Step, StepState, TreeFacts};
use super::work_tree::WorkTree;
use super::{content, ownership, stashes, swept, unpushed};
use crate::gate::attribution::Author;
use crate::gate::attribution::cover::{Deed, Period};
use crate::repo::{self, Operation};

const FILES: &str = "uncommitted files";
const COMMITS: &str = "unpushed commits";

/// Fills in `facts.local`. After an error, it holds what was found until then.
pub fn gather(tree: &WorkTree, facts: &mut TreeFacts) -> Result<(), repo::Error> {
    facts.progress.extend(commits_in_use(tree));
    if tree.settings.uncommitted_changes_block {
        run_step(facts, Step::Operation, "open merge or rebase", |local| {
            local.operation = open_operation(tree);
            Ok(())
        })?;
        run_step(facts, Step::Files, FILES, |local| {
            local.files = dirty_files(tree)?;
            // Such a repository has a finding of its own, and must not be committed as a pointer.
            let embedded = local.embedded.iter().map(|nested| &nested.path);
            let apart: Vec<_> = embedded.chain(&local.stray_pointers).collect();
            local
                .files
                .retain(|file| !apart.contains(&&file.change.path));
            content::prepare_commit(tree, local);
            local
                .new_folders
                .clone_from(&tree.snapshot.status.untracked_folders);
            Ok(())
        })?;
        facts.progress.extend(contents(tree, &facts.local.files));
        run_step(facts, Step::Stashes, "stashes", |local| {
            stashes::gather(tree, local)?;
            swept::gather_stashes(tree, local)
        })?;
    } else {
        facts.skip_step(Step::Files, FILES, "uncommitted_changes_block is off");
    }
    match why_pushes_do_not_count(tree) {
        Some(why) => facts.skip_step(Step::Commits, COMMITS, why),
        None => run_step(facts, Step::Commits, COMMITS, |local| {
            unpushed::gather(tree, local)?;
            swept::gather_commits(tree, local)
        })?,
    }
    Ok(())
}

/// With `uncommitted_changes_block` off, edits are no finding, but they are still work.
pub fn has_unreported_edits(tree: &WorkTree) -> Result<bool, repo::Error> {
    if tree.settings.uncommitted_changes_block {
        return Ok(false);
    }
    Ok(dirty_files(tree)?.iter().any(DirtyFile::is_the_sessions))
}

/// Runs one step, and records how it ended and how long it took.
pub fn run_step<T>(
    facts: &mut TreeFacts,
    step: Step,
    name: &str,
    run: impl FnOnce(&mut LocalWork) -> Result<T, repo::Error>,
) -> Result<T, repo::Error> {
    let began = Instant::now();
    let result = run(&mut facts.local);
    let state = match result {
        Ok(_) => StepState::Complete,
        Err(_) => StepState::Failed,
    };
    facts.record_step(step, name, state, began.elapsed());
    result
}

fn why_pushes_do_not_count(tree: &WorkTree) -> Option<&'static str> {
    let snapshot = &tree.snapshot;
    if !tree.settings.unpushed_commits_block {
        Some("unpushed_commits_block is off")
    } else if snapshot.config.remotes().is_empty() {
        Some("there is no remote")
    } else if snapshot.operation.is_some_and(Operation::detaches_head) {
        Some("a rebase or bisect is open")
    } else {
        None
    }
}

fn open_operation(tree: &WorkTree) -> Option<OpenOperation> {
    let Operation { command, opened } = tree.snapshot.operation?;
    let is_new = if let Some(baseline) = tree.cutoff.baseline {
        // The session may have concluded the person's merge, and opened another.
        baseline.operation.as_deref() != Some(command)
            || opened.is_some_and(|time| !tree.cutoff.is_after(time))
    } else if tree.cutoff.start.is_some() {
        opened.is_some_and(|time| !tree.cutoff.is_after(time))
    } else {
        true
    };
    let author = match opened.map(TryInto::try_into) {
        _ if !is_new => Author::Others,
        Some(Ok(time)) => tree.author(Deed::Git, Period::at(time)),
        _ => Author::Session,
    };
    Some(OpenOperation {
        command,
        is_the_sessions: author == Author::Session,
        is_in_doubt: author == Author::Doubt,
    })
}

fn dirty_files(tree: &WorkTree) -> Result<Vec<DirtyFile>, repo::Error> {
    let changes = tree.repo.changes(&tree.snapshot.status)?;
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let mut files = ownership::attribute(tree, changes)?;
    content::drop_unchanged(tree, &mut files);
    Ok(files)
}

/// HEAD, and the tip of each branch that the session visited.
fn commits_in_use(tree: &WorkTree) -> Vec<String> {
    let visited = tree.history.branches.iter();
    let tips = visited.filter_map(|branch| tree.snapshot.refs.branches.get(branch));
    let commits = tree.snapshot.status.head.iter().chain(tips);
    commits.map(ToString::to_string).collect()
}

/// For each of the session's files, a text that changes when the file does.
fn contents(tree: &WorkTree, files: &[DirtyFile]) -> Vec<String> {
    let ours = files.iter().filter(|file| file.is_the_sessions());
    ours.enumerate()
        .map(|(index, DirtyFile { change, .. })| {
            let fingerprint = Fingerprint::of(tree.repo, change, index < MOST_HASHED);
            format!("{change:?}{fingerprint:?}")
        })
        .collect()
}
