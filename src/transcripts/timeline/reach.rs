//! What one call named and ran, as its input shows it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// How many paths of each kind a call keeps. The others are still dated by its span.
const MAX_PATHS: usize = 256;
const MAX_PATH_BYTES: usize = 4096;

/// Its paths are relative to the directory in which the call starts, unless they are absolute.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reach {
    pub written: Paths,
    pub mentioned: Paths,
    pub discarded: Paths,
    pub dirs: Paths,
    pub runs_git: bool,
    pub stashes: bool,
    /// Whether it leaves a process running, as `server &` does.
    pub detaches: bool,
}

impl Reach {
    /// Takes the files that it would have written for only mentioned.
    pub fn doubt_written(&mut self) {
        self.mentioned.extend(std::mem::take(&mut self.written).0);
        self.discarded = Paths::default();
    }
}

/// A few distinct paths, in the order in which they were named.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Paths(Vec<PathBuf>);

impl Paths {
    pub fn add(&mut self, path: PathBuf) {
        let bytes = path.as_os_str().as_encoded_bytes();
        // A path that is not UTF-8 could not be stored as JSON.
        let is_usable =
            bytes.len() <= MAX_PATH_BYTES && !bytes.contains(&0) && path.to_str().is_some();
        if is_usable && self.0.len() < MAX_PATHS && !self.0.contains(&path) {
            self.0.push(path);
        }
    }

    pub fn extend(&mut self, paths: Vec<PathBuf>) {
        for path in paths {
            self.add(path);
        }
    }

    /// The paths for a call that starts in `base`. Without one, the relative paths mean nothing.
    pub fn absolute(&self, base: Option<&Path>) -> Vec<PathBuf> {
        let mut paths = Self::default();
        for path in &self.0 {
            let path = base.unwrap_or(Path::new("")).join(path);
            if path.is_absolute() {
                paths.add(path.components().collect());
            }
        }
        paths.0
    }
}

/// The files that a patch changes, in the format of `apply_patch` or as a unified diff.
pub fn patched_files(patch: &str) -> impl Iterator<Item = &str> {
    const HEADINGS: [&str; 6] = [
        "*** Add File: ",
        "*** Update File: ",
        "*** Delete File: ",
        "*** Move to: ",
        "--- a/",
        "+++ b/",
    ];
    patch.lines().filter_map(|line| {
        let name = HEADINGS.iter().find_map(|start| line.strip_prefix(start))?;
        name.split('\t').next().map(str::trim)
    })
}
