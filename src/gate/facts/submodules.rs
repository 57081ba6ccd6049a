//! What a submodule means for the repository around it, once it has been judged itself.

use std::path::Path;

use super::baseline::Fingerprint;
use super::model::{LocalWork, Owner, SubmoduleHold, UnpushedSubmodule};
use super::nested::Nested;
use super::work_tree::WorkTree;
use crate::repo::Change;

/// Why a push of `outer` would name a commit that a fresh clone cannot get, if it would.
pub fn unpushed(
    outer: &WorkTree,
    nested: &Nested,
    tree: &WorkTree,
    local: &LocalWork,
) -> Option<UnpushedSubmodule> {
    let needs_person = local
        .unpushed
        .iter()
        .any(|work| work.is_checked_out && (work.own_commits == 0 || work.earlier_commits > 0));
    let hold = if needs_person {
        SubmoduleHold::NeedsPerson
    } else if local.unpushed.iter().any(|work| work.is_checked_out) {
        SubmoduleHold::PushedFirst
    } else if nested.was_committed && records_unpushed_commit(outer, &nested.path, tree, local) {
        if local.unpushed.is_empty() {
            SubmoduleHold::NotTheSessions
        } else {
            SubmoduleHold::PushedFirst
        }
    } else {
        return None;
    };
    Some(UnpushedSubmodule {
        path: nested.path.clone(),
        hold,
    })
}

/// Whether the outer HEAD names a commit of the submodule that no remote has, such as the person's.
fn records_unpushed_commit(
    outer: &WorkTree,
    path: &Path,
    tree: &WorkTree,
    local: &LocalWork,
) -> bool {
    let head = outer.snapshot.status.head.as_ref();
    let Some(recorded) = head.and_then(|head| outer.repo.submodule_commit_in(head, path)) else {
        return false;
    };
    let is_proved =
        !local.proved_pushed.is_empty() && tree.snapshot.status.head.as_ref() == Some(&recorded);
    let is_local = || {
        tree.repo
            .local_commits(&[&recorded], &[])
            .is_ok_and(|found| !found.is_empty())
    };
    !tree.snapshot.config.remotes().is_empty() && !is_proved && is_local()
}

/// Whose it is that a submodule has edits, or is at another commit than the one that is recorded.
pub fn owner(tree: &WorkTree, change: &Change, moved: bool, edited: bool) -> Option<Owner> {
    let inner = tree
        .submodules
        .iter()
        .find(|inner| inner.path == change.path);
    let Some(baseline) = tree.cutoff.baseline else {
        let inner = inner?;
        let is_own = (edited && inner.has_own_files) || (moved && inner.has_moved);
        return Some(if is_own {
            Owner::Session
        } else {
            Owner::Person
        });
    };
    let then = baseline.file(&change.path);
    let now = Fingerprint::of(tree.repo, change, true);
    let head_then = baseline.head.as_ref();
    let recorded_then =
        head_then.and_then(|head| tree.repo.submodule_commit_in(head, &change.path));
    let commit_then = then.map_or(&recorded_then, |then| &then.commit);
    let has_new_edits = edited && then.is_none_or(|then| then.content != now.content);
    let has_new_commit = moved && now.commit != *commit_then;
    if !has_new_edits && !has_new_commit {
        return Some(Owner::Person);
    }
    let is_own = match inner {
        Some(inner) if tree.attribution.is_some() => {
            (has_new_edits && inner.has_own_files) || (has_new_commit && inner.has_moved)
        }
        // What is left of the person's edits differs from the baseline after a commit beside them.
        Some(inner) => has_new_commit || inner.has_own_files,
        None => true,
    };
    Some(if !is_own {
        Owner::Others
    } else if *commit_then == recorded_then {
        Owner::Session
    } else {
        Owner::Both
    })
}

/// Whether an untracked file in a submodule is likely what building the outer project left there.
/// The submodule's own ignore rules know nothing of that build.
pub fn is_build_output(path: &Path) -> bool {
    const FOLDERS: [&str; 7] = [
        "build",
        "dist",
        "out",
        "target",
        "node_modules",
        "__pycache__",
        "CMakeFiles",
    ];
    const EXTENSIONS: [&str; 13] = [
        "a", "class", "d", "dll", "dylib", "la", "lo", "log", "o", "obj", "out", "pyc", "so",
    ];
    let mut folders = path.parent().into_iter().flat_map(Path::iter);
    let extension = path.extension().unwrap_or_default();
    folders.any(|folder| FOLDERS.iter().any(|name| folder == *name))
        || EXTENSIONS.iter().any(|name| extension == *name)
}
