//! Glob.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use globset::{GlobBuilder, GlobSet};
use ignore::{DirEntry, Walk};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::existing_dir;
use super::walk::{Deadline, walker};
use crate::Cancel;
use crate::agent::{BoxError, Tool};

const DESCRIPTION: &str = "Lists the files that match a pattern, newest first. It includes hidden \
    files, and leaves out what .gitignore names.";
const MAX_PATHS: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Input {
    /// Such as `src/**/*.{ts,tsx}`. `*`, `?` and `[a-z]` stay within one name; `**` spans directories.
    pattern: String,
    /// The absolute directory to start from, if not the working directory.
    path: Option<String>,
    /// Whether to list ignored files too. Default false.
    no_ignore: Option<bool>,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    count: usize,
    paths: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
}

pub fn tool(cwd: PathBuf) -> Tool {
    Tool::blocking("Glob", DESCRIPTION, move |input: Input, cancel| {
        glob(&input, &cwd, cancel)
    })
    .with_paths(&["path", "pattern"])
    .parallel_safe()
}

fn glob(input: &Input, cwd: &Path, cancel: &Cancel) -> Result<String, BoxError> {
    let pattern = Pattern::parse(&input.pattern, existing_dir(input.path.as_deref(), cwd)?)?;
    let deadline = Deadline::start(cancel);
    let (mut newest, mut truncated) = (BinaryHeap::new(), false);
    for entry in pattern.walk(input.no_ignore != Some(true)).flatten() {
        if deadline.has_passed() {
            truncated = true;
            break;
        }
        if let Some(modified) = pattern.modified_if_matching(&entry) {
            newest.push((Reverse(modified), entry.into_path()));
        }
        if newest.len() > MAX_PATHS {
            newest.pop();
            truncated = true;
        }
    }
    let paths = newest.into_sorted_vec().into_iter();
    let paths: Vec<_> = paths
        .map(|(_, path)| path.to_string_lossy().into_owned())
        .collect();
    Ok(serde_json::to_string(&Report {
        ok: true,
        count: paths.len(),
        paths,
        truncated,
    })?)
}

/// A pattern without its plain directories, so that only the part of the tree that can match is read.
struct Pattern {
    root: PathBuf,
    rest: GlobSet,
    depth: Option<usize>,
}

impl Pattern {
    fn parse(pattern: &str, base: &Path) -> Result<Self, BoxError> {
        if pattern.is_empty() {
            return Err("the pattern is empty: `**` matches every file".into());
        }
        if pattern.split('/').any(|part| part == "..") {
            return Err("a pattern cannot hold `..`: give the directory as path".into());
        }
        let wild = pattern
            .find(['*', '?', '[', '{', '\\'])
            .unwrap_or(pattern.len());
        let (plain, rest) = pattern.split_at(pattern[..wild].rfind('/').map_or(0, |at| at + 1));
        Ok(Self {
            root: base.join(plain).components().collect(),
            // A lone glob panics on a pattern that is too large to compile, and a set does not.
            rest: GlobSet::new([GlobBuilder::new(rest).literal_separator(true).build()?])?,
            depth: if rest.contains("**") {
                None
            } else {
                Some(rest.split('/').count())
            },
        })
    }

    fn walk(&self, ignores: bool) -> Walk {
        walker(&self.root)
            .ignore(ignores)
            .git_ignore(ignores)
            .git_exclude(ignores)
            .require_git(self.root.ancestors().any(|dir| dir.join(".git").exists()))
            .hidden(false)
            .filter_entry(move |entry| !ignores || entry.file_name() != ".git")
            .max_depth(self.depth)
            .build()
    }

    fn modified_if_matching(&self, entry: &DirEntry) -> Option<SystemTime> {
        let relative = entry.path().strip_prefix(&self.root).ok()?;
        if entry.depth() == 0 || !self.rest.is_match(relative) {
            return None;
        }
        let metadata = entry.path().metadata().ok()?;
        if metadata.is_dir() {
            return None;
        }
        metadata.modified().ok()
    }
}
