//! What an earlier session left unfinished in the work tree. It is in this session's baseline, and
//! so not counted, but a retry that says `done` over it must at least name it.

use std::path::Path;

use super::baseline::{Baseline, file_key};
use super::model::{DirtyFile, Owner, Predecessor};
use super::work_tree::WorkTree;
use crate::Env;
use crate::gate::attribution::cover::{Deed, Period};
use crate::gate::attribution::neighbours::{self, Neighbour};
use crate::gate::record::{Leftovers, SessionStart};
use crate::ids::CommitId;
use crate::repo::{Repo, Snapshot, ctime};

const MOST_SESSIONS: usize = 3;
const MOST_FILES: usize = 100;

/// HEAD, unless a remote-tracking branch is at it, or there is no remote to push it to.
pub fn unpushed_head(snapshot: &Snapshot) -> Option<CommitId> {
    let head = snapshot.status.head.clone()?;
    let is_due = !snapshot.config.remotes().is_empty() && !snapshot.refs.is_tracking_tip(&head);
    is_due.then_some(head)
}

/// At the start of the session `own_id`: the parts of its baseline that unfinished sessions made.
pub fn find(
    env: &Env,
    own_id: &str,
    repo: &Repo,
    baseline: &Baseline,
    unpushed_head: Option<CommitId>,
) -> Vec<Leftovers> {
    let committed = unpushed_head.and_then(|head| {
        let written = repo.commit_written(&head)?.try_into().ok()?;
        Some((Period::at(written), head))
    });
    let mut found = Vec::new();
    for neighbour in neighbours::find(env, Some(own_id), repo.root(), None) {
        if neighbour.has_finished || found.len() == MOST_SESSIONS {
            continue;
        }
        let files = baseline.paths();
        let files = files.filter(|path| has_changed(&neighbour, repo.root(), path));
        let leftovers = Leftovers {
            files: files.take(MOST_FILES).map(file_key).collect(),
            commit: committed
                .clone()
                .filter(|(period, _)| was_at_work(&neighbour, Deed::Git, *period))
                .map(|(_, head)| head),
            has_died: neighbour.has_died,
            host: neighbour.record.host,
            session: neighbour.id,
            ..Leftovers::default()
        };
        if !leftovers.files.is_empty() || leftovers.commit.is_some() {
            found.push(leftovers);
        }
    }
    found
}

fn has_changed(neighbour: &Neighbour, root: &Path, path: &Path) -> bool {
    let on_disk = root.join(path);
    match on_disk.symlink_metadata() {
        Ok(found) => was_at_work(neighbour, Deed::File, Period::at(ctime(&found))),
        Err(_) => neighbour.claims.on(&on_disk).is_some(),
    }
}

fn was_at_work(neighbour: &Neighbour, deed: Deed, period: Period) -> bool {
    match &neighbour.cover {
        Some(cover) => cover.explain(deed, period).is_some(),
        None => neighbour.presence.overlaps(period),
    }
}

/// At a stop: those leftovers that are still as they were.
pub fn remaining(tree: &WorkTree, start: &SessionStart, files: &[DirtyFile]) -> Vec<Predecessor> {
    if !start.was_in(tree.repo.root()) || tree.cutoff.start.is_none() {
        return Vec::new();
    }
    let mut predecessors = Vec::new();
    for leftovers in &start.leftovers {
        let is_left = |file: &&DirtyFile| {
            file.owner == Owner::Person && leftovers.files.contains(&file_key(&file.change.path))
        };
        let files = files.iter().filter(is_left);
        let predecessor = Predecessor {
            host: leftovers.host.clone(),
            session: leftovers.session.clone(),
            has_died: leftovers.has_died,
            files: files.map(|file| file.change.path.clone()).collect(),
            has_unpushed_commit: leftovers.commit.is_some()
                && leftovers.commit == unpushed_head(&tree.snapshot),
        };
        if !predecessor.files.is_empty() || predecessor.has_unpushed_commit {
            predecessors.push(predecessor);
        }
    }
    predecessors
}
