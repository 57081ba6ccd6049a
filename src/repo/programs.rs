//! The programs that a repository's config makes git run, read without running git.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::{Config, Location};
use crate::{Env, files, vars};

const FILE_LIMIT: u64 = 64 * 1024 * 1024;
const MOST_CONFIG_FILES: usize = 1000;

/// The start and the end of each key that names a program, or that lets a URL name one.
const KEYS: [(&str, &str); 18] = [
    ("core.fsmonitor", ""),
    ("core.sshcommand", ""),
    ("core.askpass", ""),
    ("core.gitproxy", ""),
    ("core.alternaterefscommand", ""),
    ("core.worktree", ""),
    ("filter.", ".clean"),
    ("filter.", ".smudge"),
    ("filter.", ".process"),
    ("lfs.", ".clean"),
    ("lfs.", ".path"),
    ("credential.", "helper"),
    ("diff.", "external"),
    ("diff.", ".command"),
    ("diff.", ".textconv"),
    ("remote.", ".uploadpack"),
    ("remote.", ".vcs"),
    ("protocol.", "allow"),
];

/// The settings that name programs, for one work tree and its submodules.
#[derive(Debug, Default)]
pub struct Programs {
    /// By key: a digest of its values, and of the scripts in the repository that they mention.
    pub digests: BTreeMap<String, String>,
    /// By key: when a file that sets it, or a script that it mentions, last changed. Keys that the
    /// user's own config alone sets are left out, unless they mention such a script.
    pub changed: BTreeMap<String, Timestamp>,
}

impl Programs {
    pub fn read(location: &Location, env: &Env) -> Self {
        let mut reader = Reader {
            env,
            seen: BTreeSet::new(),
            programs: Self::default(),
        };
        let home = env.path(vars::HOME);
        let xdg = env
            .path(vars::XDG_CONFIG_HOME)
            .or_else(|| Some(home.as_ref()?.join(".config")));
        let global = env
            .path(vars::GIT_CONFIG_GLOBAL)
            .or_else(|| Some(home?.join(".gitconfig")));
        for file in [xdg.map(|dir| dir.join("git/config")), global]
            .into_iter()
            .flatten()
        {
            reader.read_file(&file, location, None);
        }
        reader.read_tree(location);
        reader.programs
    }
}

struct Reader<'a> {
    env: &'a Env,
    seen: BTreeSet<PathBuf>,
    programs: Programs,
}

impl Reader<'_> {
    fn read_tree(&mut self, location: &Location) {
        if !self.visit(&location.git_dir) {
            return;
        }
        // Pointing `.git` at another directory changes the config as surely as editing it.
        let pointers = [
            location.root.join(".git"),
            location.git_dir.join("commondir"),
        ];
        let pointed = pointers
            .iter()
            .filter(|path| !is_real_dir(path))
            .filter_map(|path| changed_at(path))
            .max();
        for file in [
            location.common_dir.join("config"),
            location.git_dir.join("config.worktree"),
        ] {
            self.read_file(&file, location, pointed.max(changed_at(&file)));
        }
        for root in submodule_roots(location) {
            if let Some(submodule) = Location::at(&root, &root.join(".git")) {
                self.read_tree(&submodule);
            }
        }
    }

    /// `changed` is `None` for the user's own config.
    fn read_file(&mut self, file: &Path, location: &Location, changed: Option<Timestamp>) {
        if !file.exists() || !self.visit(file) {
            return;
        }
        let Some(config) = parse_config(file) else {
            let content = files::read(file, FILE_LIMIT).unwrap_or_default();
            return self.record("a config file that cannot be read", &content, changed);
        };
        for (key, value) in &config.0 {
            if key.starts_with("include") && key.rsplit('.').next() == Some("path") {
                // Conditional includes are all read, whatever their condition.
                let included = self.resolve(value, file.parent().unwrap_or(file));
                self.read_file(
                    &included,
                    location,
                    changed.and(changed.max(changed_at(&included))),
                );
            } else if names_program(key, value) {
                self.record(key, value.as_bytes(), changed);
                self.record_scripts(key, value, location);
            }
        }
    }

    fn record_scripts(&mut self, key: &str, command: &str, location: &Location) {
        for word in shlex::split(command.trim_start_matches('!')).unwrap_or_default() {
            let script = self.resolve(&word, &location.root);
            let is_within_reach =
                script.starts_with(&location.root) || script.starts_with(&location.common_dir);
            if is_within_reach && let Ok(content) = files::read(&script, FILE_LIMIT) {
                self.record(key, &content, changed_at(&script));
            }
        }
    }

    fn record(&mut self, key: &str, content: &[u8], changed: Option<Timestamp>) {
        let digest = self.programs.digests.entry(key.to_owned()).or_default();
        *digest = hex::encode(
            Sha256::new()
                .chain_update(&digest)
                .chain_update(content)
                .finalize(),
        );
        if let Some(changed) = changed {
            let latest = self
                .programs
                .changed
                .entry(key.to_owned())
                .or_insert(changed);
            *latest = changed.max(*latest);
        }
    }

    fn visit(&mut self, path: &Path) -> bool {
        if self.seen.len() >= MOST_CONFIG_FILES {
            self.record("too many config files", b"", Some(Timestamp::MAX));
            return false;
        }
        self.seen
            .insert(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
    }

    fn resolve(&self, path: &str, base: &Path) -> PathBuf {
        match (path.strip_prefix("~/"), self.env.path(vars::HOME)) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => base.join(path),
        }
    }
}

fn parse_config(file: &Path) -> Option<Config> {
    // libgit2 would block on a FIFO.
    files::open_regular(file).ok()?;
    Config::read(&git2::Config::open(file).ok()?).ok()
}

fn names_program(key: &str, value: &str) -> bool {
    // Every submodule has a `core.worktree` that leads back to it.
    let is_routine = key == "core.worktree" && value.starts_with("../");
    !is_routine
        && KEYS
            .iter()
            .any(|(start, end)| key.starts_with(start) && key.ends_with(end))
}

/// `git status` runs in every gitlink of the index, whether `.gitmodules` lists it or not.
fn submodule_roots(location: &Location) -> Vec<PathBuf> {
    const GITLINK: u32 = 0o16_0000;
    let paths: Vec<PathBuf> = if let Ok(index) = git2::Index::open(&location.git_dir.join("index"))
    {
        let links = index.iter().filter(|entry| entry.mode == GITLINK);
        links
            .map(|entry| super::git::path_from(&entry.path))
            .collect()
    } else {
        return nested_repositories(&location.root);
    };
    paths.iter().map(|path| location.root.join(path)).collect()
}

/// For an index that libgit2 cannot read: every folder below `dir` that holds a `.git`.
fn nested_repositories(dir: &Path) -> Vec<PathBuf> {
    let (mut found, mut pending) = (Vec::new(), vec![dir.to_owned()]);
    while let Some(dir) = pending.pop() {
        let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| {
            entry.file_name() != ".git" && entry.file_type().is_ok_and(|kind| kind.is_dir())
        });
        for folder in folders.map(|entry| entry.path()) {
            if folder.join(".git").exists() {
                found.push(folder);
            } else {
                pending.push(folder);
            }
        }
    }
    found
}

fn is_real_dir(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// The later ctime of `path` and of what it links to. Unlike an mtime, it cannot be set back.
fn changed_at(path: &Path) -> Option<Timestamp> {
    [path.symlink_metadata(), path.metadata()]
        .iter()
        .flatten()
        .map(ctime)
        .max()
}

/// When a file's content or attributes last changed.
pub fn ctime(found: &std::fs::Metadata) -> Timestamp {
    Timestamp::new(found.ctime(), found.ctime_nsec().try_into().unwrap_or(0)).unwrap_or_default()
}

/// When a file was made, if the file system keeps that.
pub fn birth(found: &std::fs::Metadata) -> Option<Timestamp> {
    found.created().ok()?.try_into().ok()
}
