//! The paths that one session's tool calls named, as the file system spells them.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use globset::Glob;

use super::cover::Period;
use crate::files;
use crate::transcripts::timeline::Call;

/// The calls that named one path.
#[derive(Default)]
pub struct Claim {
    /// Those that wrote to it, oldest first.
    pub writes: Vec<Period>,
    /// Those that may have.
    pub mentions: Vec<Period>,
    /// Those that threw its unstaged changes away.
    pub discards: Vec<Period>,
    /// Those that ran in it.
    pub visits: Vec<Period>,
}

#[derive(Default)]
pub struct Claims(BTreeMap<PathBuf, Claim>);

impl Claims {
    pub fn new(calls: &[Call]) -> Self {
        let mut claims = BTreeMap::<PathBuf, Claim>::new();
        let mut resolved = HashMap::<&PathBuf, _>::new();
        let mut expanded = HashMap::<&PathBuf, _>::new();
        for call in calls {
            let mut add = |paths, list: fn(&mut Claim) -> &mut Vec<Period>| {
                for path in paths {
                    let spellings = resolved.entry(path).or_insert_with(|| spellings(path));
                    for spelling in spellings.iter().cloned() {
                        list(claims.entry(spelling).or_default()).push(Period::of(call));
                    }
                }
            };
            add(&call.written, |claim| &mut claim.writes);
            add(&call.mentioned, |claim| &mut claim.mentions);
            add(&call.discarded, |claim| &mut claim.discards);
            add(&call.dirs, |claim| &mut claim.visits);
            let paths = call.written.iter().chain(&call.mentioned).chain(&call.dirs);
            for pattern in paths.filter(|path| is_pattern(path.as_os_str())) {
                let folders = expanded.entry(pattern);
                for folder in folders.or_insert_with(|| matching_folders(pattern)) {
                    let claim = claims.entry(folder.clone()).or_default();
                    claim.visits.push(Period::of(call));
                }
            }
        }
        Self(claims)
    }

    pub fn on(&self, path: &Path) -> Option<&Claim> {
        self.0.get(path)
    }

    /// Every path, each folder before what it holds.
    pub fn iter(&self) -> impl Iterator<Item = (&Path, &Claim)> {
        self.0.iter().map(|(path, claim)| (path.as_path(), claim))
    }

    /// The claims on `folder` and on what it holds.
    pub fn within(&self, folder: &Path) -> impl Iterator<Item = &Claim> {
        let from_folder = self.0.range(folder.to_owned()..);
        let inside = from_folder.take_while(move |(path, _)| path.starts_with(folder));
        inside.map(|(_, claim)| claim)
    }

    /// Whether the call that ran for `period` named anything in `folder`.
    pub fn reaches(&self, folder: &Path, period: Period) -> bool {
        self.within(folder).any(|claim| {
            [&claim.writes, &claim.mentions, &claim.visits]
                .into_iter()
                .any(|calls| calls.contains(&period))
        })
    }
}

fn is_pattern(text: &OsStr) -> bool {
    text.as_encoded_bytes().contains(&b'*')
}

/// The folders that a shell's pattern leads into, such as each service of `../svc-*/README`. Which
/// files it matched when the command ran is not known.
fn matching_folders(pattern: &Path) -> Vec<PathBuf> {
    const MOST_FOLDERS: usize = 64;
    const MOST_ENTRIES_READ: usize = 500;
    let mut prefixes = pattern.ancestors();
    let last_pattern = prefixes.find(|prefix| prefix.file_name().is_some_and(is_pattern));
    let mut folders = vec![PathBuf::new()];
    for part in last_pattern.unwrap_or(Path::new("")) {
        let glob = part.to_str().filter(|_| is_pattern(part));
        let Some(Ok(glob)) = glob.map(Glob::new) else {
            for folder in &mut folders {
                folder.push(part);
            }
            continue;
        };
        let matcher = glob.compile_matcher();
        let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
        let matching = entries.take(MOST_ENTRIES_READ).filter(|entry| {
            let name = entry.file_name();
            !name.as_encoded_bytes().starts_with(b".") && matcher.is_match(name)
        });
        let matching = matching.map(|entry| entry.path());
        folders = matching
            .filter(|path| path.is_dir())
            .take(MOST_FOLDERS)
            .collect();
    }
    folders.iter().flat_map(fs::canonicalize).collect()
}

/// A write to a link may replace the link, or go through it.
fn spellings(path: &Path) -> Vec<PathBuf> {
    let mut spellings = Vec::new();
    if let (Some(folder), Some(name)) = (path.parent(), path.file_name()) {
        spellings.push(files::resolve(folder).join(name));
    }
    if spellings.is_empty() || path.is_symlink() {
        spellings.push(files::resolve(path));
    }
    spellings
}
