//! Changed, staged, deleted and new files.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::rule::{Judge, Remark, Rule};
use super::{commit, nested};
use crate::gate::facts::model::{DirtyFile, LocalWork, Owner, Step};
use crate::gate::report::Kind;
use crate::gate::settings::level::Level;
use crate::repo::{Change, State};
use crate::untrusted::safe::{SafeText, text};

pub const RULE: Rule = Rule {
    kind: Kind::Uncommitted,
    urgency: 20,
    level: Level::Commit,
    is_on: |settings| settings.uncommitted_changes_block,
    judge: Judge::Local(Step::Files, judge),
};

/// A new folder with more files than this is named in their place.
const MOST_NAMED_IN_FOLDER: usize = 10;

const NOT_COUNTED: [(Owner, &str); 5] = [
    (Owner::Person, "changed before the session"),
    (Owner::Others, "not changed by the session's tool calls"),
    (Owner::Neighbour, "another worktree moved this branch"),
    (
        Owner::Unknown,
        "there is no baseline to tell whose change it is",
    ),
    (Owner::Nobody, "ignored"),
];

/// The files that may be the session's, and are not for it to commit.
const UNVERIFIED: [(Owner, &str); 3] = [
    (
        Owner::Doubt,
        "It cannot be told whether this session or somebody else changed these",
    ),
    (
        Owner::Hook,
        "These were committed and are dirty again, so a git hook seems to write them",
    ),
    (
        Owner::Misdated,
        "The clock was set back during the session, so these may be its work",
    ),
];

/// What some of the session's files need before a commit, said of one file and of several.
struct Caution {
    applies: fn(&DirtyFile) -> bool,
    one: &'static str,
    many: &'static str,
}

const CAUTIONS: [Caution; 5] = [
    Caution {
        applies: |file| looks_secret(&file.change),
        one: "looks like a secret: ignore it, do not commit it.",
        many: "look like secrets: ignore them, do not commit them.",
    },
    Caution {
        applies: |file| file.owner == Owner::Both,
        one: "also holds the person's earlier edits: commit only your own lines.",
        many: "also hold the person's earlier edits: commit only your own lines.",
    },
    Caution {
        applies: |file| file.owner == Owner::Shared,
        one: "also holds somebody else's edits: commit only your own lines.",
        many: "also hold somebody else's edits: commit only your own lines.",
    },
    Caution {
        applies: |file| file.change.state == State::Unmerged,
        one: "has a conflict to resolve.",
        many: "have conflicts to resolve.",
    },
    Caution {
        applies: |file| matches!(file.change.state, State::Submodule { edited: true, .. }),
        one: "is a submodule: commit inside it first.",
        many: "are submodules: commit inside them first.",
    },
];

fn judge(local: &LocalWork) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for (owner, why) in NOT_COUNTED {
        let names = names_where(local, |file| file.owner == owner);
        if !names.is_empty() {
            let names = SafeText::list(&names, 300);
            remarks.push(Remark::Note(text!(
                "Not counted ({why}): {names}",
                why,
                names
            )));
        }
    }
    for (owner, why) in UNVERIFIED {
        let names = names_where(local, |file| file.owner == owner);
        if !names.is_empty() {
            let names = SafeText::list(&names, 300);
            remarks.push(Remark::Unverified(text!("{why}: {names}", why, names)));
        }
    }
    let inseparable = names_where(local, |file| file.owner == Owner::Inseparable);
    if !inseparable.is_empty() {
        remarks.push(Remark::NeedsHuman(text!(
            "The session worked in the submodule {names} on top of somebody else's change, and a \
             commit of it here would take that along.",
            names = SafeText::list(&inseparable, 300)
        )));
    }
    if local.files.iter().any(DirtyFile::is_the_sessions) {
        let names = SafeText::list(&folded_names(local), 1200);
        let summary = text!("You have uncommitted work: {names}", names);
        remarks.push(Remark::finding(summary, advice(local)));
    }
    let embedded = local.embedded.iter();
    remarks.extend(embedded.map(|repository| nested::embedded(local, repository)));
    let strays = local.stray_pointers.iter();
    remarks.extend(strays.map(|path| nested::stray_pointer(local, path)));
    remarks
}

/// Sorted, and each once.
fn names_where(local: &LocalWork, is_wanted: impl Fn(&DirtyFile) -> bool) -> Vec<SafeText> {
    let files = local.files.iter().filter(|file| is_wanted(file));
    let paths: BTreeSet<&Path> = files.map(|file| file.change.path.as_path()).collect();
    paths.into_iter().map(SafeText::path).collect()
}

/// The names of the session's files, with one name for each large folder that is all its own.
pub fn folded_names(local: &LocalWork) -> Vec<SafeText> {
    let large = large_folders(local);
    let mut seen = HashSet::new();
    let mut names = Vec::new();
    for file in local.files.iter().filter(|file| file.is_the_sessions()) {
        let path = &file.change.path;
        let name = match path
            .ancestors()
            .find_map(|folder| large.get_key_value(folder))
        {
            Some((folder, &size)) => text!(
                "{folder}/ ({files})",
                folder = SafeText::path(folder),
                files = SafeText::count(size, "new file"),
            ),
            None => SafeText::path(path),
        };
        if seen.insert(name.clone()) {
            names.push(name);
        }
    }
    names
}

/// The new folders that hold many files and only the session's, with how many.
fn large_folders(local: &LocalWork) -> HashMap<&Path, usize> {
    let folders = local.new_folders.iter();
    let mut sizes: HashMap<&Path, usize> = folders.map(|folder| (folder.as_path(), 0)).collect();
    for file in &local.files {
        for folder in file.change.path.ancestors() {
            if file.owner != Owner::Session {
                sizes.remove(folder);
            } else if let Some(size) = sizes.get_mut(folder) {
                *size += 1;
            }
        }
    }
    sizes.retain(|_, size| *size > MOST_NAMED_IN_FOLDER);
    sizes
}

fn advice(local: &LocalWork) -> SafeText {
    let mut lines = Vec::new();
    for Caution { applies, one, many } in CAUTIONS {
        let names = names_where(local, |file| file.is_the_sessions() && applies(file));
        let caution = match names.len() {
            0 => continue,
            1 => one,
            _ => many,
        };
        let names = SafeText::list(&names, 400);
        lines.push(text!("{names} {caution}", names, caution));
    }
    // The command takes whole files, so it is not for those that the person has a part in. A
    // conflict may be resolved to nothing, and then the command would fail.
    let is_plain = |file: &&DirtyFile| {
        file.owner == Owner::Session
            && !looks_secret(&file.change)
            && file.change.state != State::Unmerged
    };
    let plain: Vec<&DirtyFile> = local.files.iter().filter(is_plain).collect();
    if local.may_hide_earlier_edits && plain.iter().any(|file| !file.change.state.is_new()) {
        lines.push(text!(
            "It is not known what the person had changed here before: commit only your own lines."
        ));
    }
    if asks_for_commit(local) {
        lines.push(commit::branch_first(local));
    }
    let folders = large_folders(local).into_keys().collect();
    lines.push(commit::advice(local, &plain, &folders));
    SafeText::join(&lines, "\n")
}

/// Whether the finding has the agent commit something, rather than only ignore it.
pub fn asks_for_commit(local: &LocalWork) -> bool {
    let mut files = local.files.iter();
    files.any(|file| file.is_the_sessions() && !looks_secret(&file.change))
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
