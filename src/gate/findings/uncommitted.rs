//! Changed, staged, deleted and new files.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::ownership::{Owner, attribute};
use super::{Tree, count, list};
use crate::gate::assessment::Assessment;
use crate::gate::baseline::{Fingerprint, MOST_HASHED};
use crate::gate::{Finding, Kind, shown};
use crate::repo::{self, Change, State};

/// A new folder with more files than this is named in their place.
const MOST_NAMED_IN_FOLDER: usize = 10;

/// Naming the files leaves out whatever the person has staged.
const COMMIT: &str =
    "Commit what belongs to the task, by name: git add -- FILE && git commit -m MESSAGE -- FILE";

const NOT_COUNTED: [(Owner, &str); 4] = [
    (Owner::Person, "changed before the session"),
    (Owner::Neighbour, "another worktree moved this branch"),
    (
        Owner::Unknown,
        "there is no baseline to tell whose change it is",
    ),
    (Owner::Nobody, "ignored"),
];

pub fn check(tree: &Tree, assessment: &mut Assessment) -> Result<(), repo::Error> {
    let changes = tree.repo.changes(&tree.snapshot.status)?;
    if changes.is_empty() {
        return Ok(());
    }
    let files = attribute(tree, changes)?;
    for (owner, why) in NOT_COUNTED {
        let names = names(files.iter().filter(|file| file.1 == owner));
        if !names.is_empty() {
            assessment.note(format!("Not counted ({why}): {}", list(&names, 300)));
        }
    }
    let misdated = names(files.iter().filter(|file| file.1 == Owner::Misdated));
    if !misdated.is_empty() {
        assessment.unverified(format!(
            "The clock was set back during the session, so these may be its work: {}",
            list(&misdated, 300)
        ));
    }
    let ours: Vec<_> = files
        .iter()
        .filter(|(_, owner)| matches!(owner, Owner::Session | Owner::Both))
        .collect();
    for (index, (change, _)) in ours.iter().enumerate() {
        assessment.observe(format!(
            "{change:?}{:?}",
            Fingerprint::of(tree.repo, change, index < MOST_HASHED)
        ));
    }
    if !ours.is_empty() {
        let summary = format!(
            "You have uncommitted work: {}",
            list(&folded(tree, &files, &ours), 1200)
        );
        assessment.find(
            Finding::new(Kind::Uncommitted, summary)
                .with_detail(advice(&ours, tree.snapshot.operation.is_some())),
        );
    }
    Ok(())
}

fn names<'a>(files: impl Iterator<Item = &'a (Change, Owner)>) -> Vec<String> {
    let paths: BTreeSet<&Path> = files.map(|(change, _)| change.path.as_path()).collect();
    paths.into_iter().map(shown).collect()
}

/// The names of `ours`, with one name for each large folder that is all the session's.
fn folded(tree: &Tree, all: &[(Change, Owner)], ours: &[&(Change, Owner)]) -> Vec<String> {
    let folders = tree.snapshot.status.untracked_folders.iter();
    let mut sizes: HashMap<&Path, Option<usize>> =
        folders.map(|folder| (folder.as_path(), Some(0))).collect();
    for (change, owner) in all {
        for folder in change.path.ancestors() {
            if let Some(size) = sizes.get_mut(folder) {
                *size = size
                    .filter(|_| *owner == Owner::Session)
                    .map(|size| size + 1);
            }
        }
    }
    let name = |(change, _): &&(Change, Owner)| {
        let large = change.path.ancestors().find_map(|folder| {
            Some((
                folder,
                (*sizes.get(folder)?).filter(|size| *size > MOST_NAMED_IN_FOLDER)?,
            ))
        });
        large.map_or_else(
            || shown(&change.path),
            |(folder, size)| format!("{}/ ({})", shown(folder), count(size, "new file")),
        )
    };
    let mut seen = BTreeSet::new();
    ours.iter()
        .map(name)
        .filter(|name| seen.insert(name.clone()))
        .collect()
}

fn advice(ours: &[&(Change, Owner)], is_mid_operation: bool) -> String {
    let marked = |is_marked: fn(&Change, Owner) -> bool, one: &str, many: &str| {
        let names = names(
            ours.iter()
                .copied()
                .filter(|(change, owner)| is_marked(change, *owner)),
        );
        (!names.is_empty()).then(|| {
            format!(
                "{} {}",
                list(&names, 400),
                if names.len() == 1 { one } else { many }
            )
        })
    };
    // An open merge has a finding of its own, which says how to conclude it. The command takes
    // whole files, so it is not for those that the person has a part in.
    let is_plain =
        |(change, owner): &&(Change, Owner)| *owner == Owner::Session && !looks_secret(change);
    let may_commit = !is_mid_operation && ours.iter().any(is_plain);
    let lines = [
        marked(
            |change, _| looks_secret(change),
            "looks like a secret: ignore it, do not commit it.",
            "look like secrets: ignore them, do not commit them.",
        ),
        marked(
            |_, owner| owner == Owner::Both,
            "also holds the person's earlier edits: commit only your own lines.",
            "also hold the person's earlier edits: commit only your own lines.",
        ),
        marked(
            |change, _| change.state == State::Unmerged,
            "has a conflict to resolve.",
            "have conflicts to resolve.",
        ),
        marked(
            |change, _| matches!(change.state, State::Submodule { edited: true, .. }),
            "is a submodule: commit inside it first.",
            "are submodules: commit inside them first.",
        ),
        may_commit.then(|| COMMIT.to_owned()),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

/// A file that is new to git and has the kind of name that credentials have.
fn looks_secret(change: &Change) -> bool {
    const NAMES: [&str; 13] = [
        ".env",
        ".envrc",
        ".netrc",
        ".npmrc",
        ".pypirc",
        ".git-credentials",
        ".htpasswd",
        "credentials",
        "credentials.json",
        "id_dsa",
        "id_ecdsa",
        "id_ed25519",
        "id_rsa",
    ];
    const EXTENSIONS: [&str; 8] = [
        "env", "pem", "key", "p12", "pfx", "jks", "keystore", "tfstate",
    ];
    const SAMPLES: [&str; 4] = ["example", "sample", "template", "dist"];
    let name = change
        .path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let has_such_name = NAMES.contains(&name.as_str())
        || EXTENSIONS.contains(&extension)
        || name.starts_with(".env.")
        || (name.starts_with("secrets.") && ["json", "toml", "yaml", "yml"].contains(&extension));
    change.state.is_new() && has_such_name && !SAMPLES.contains(&extension)
}
