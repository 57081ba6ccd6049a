//! What a `git` command does to the work tree, and which repositories it visits.

use super::{Effect, Shell, operands, option};
use crate::transcripts::timeline::reach::patched_files;

/// The actions that make no commit, stash, branch or worktree. Any other may be an alias that does.
const MAKE_NOTHING: [&str; 30] = [
    "add",
    "apply",
    "blame",
    "cat-file",
    "check-ignore",
    "clean",
    "config",
    "describe",
    "diff",
    "diff-tree",
    "for-each-ref",
    "grep",
    "log",
    "ls-files",
    "ls-remote",
    "ls-tree",
    "merge-base",
    "mv",
    "push",
    "reflog",
    "remote",
    "restore",
    "rev-list",
    "rev-parse",
    "rm",
    "shortlog",
    "show",
    "show-ref",
    "status",
    "tag",
];
const CLONE_OPTIONS: [&str; 12] = [
    "-b",
    "-c",
    "-j",
    "-o",
    "--branch",
    "--config",
    "--depth",
    "--filter",
    "--jobs",
    "--origin",
    "--reference",
    "--template",
];

impl Shell {
    pub(super) fn git(&mut self, mut arguments: &[&str], input: &str) {
        let start = self.dir.clone();
        loop {
            arguments = match arguments {
                ["-C", dir, rest @ ..] => {
                    self.visit(dir);
                    self.dir = self.path(dir);
                    rest
                }
                ["--git-dir" | "--work-tree", dir, rest @ ..] => {
                    self.visit_repository(dir);
                    rest
                }
                ["-c" | "--namespace", _, rest @ ..] => rest,
                [flag, rest @ ..] if flag.starts_with('-') => {
                    if let Some(dir) = option(&[flag], &["--git-dir", "--work-tree"]) {
                        self.visit_repository(dir);
                    }
                    rest
                }
                [action, rest @ ..] => break self.git_action(action, rest, input),
                [] => break,
            };
        }
        self.dir = start;
    }

    fn git_action(&mut self, action: &str, arguments: &[&str], input: &str) {
        let only_lists = matches!(
            (action, arguments.first().copied()),
            ("stash" | "worktree", Some("list" | "show")) | ("branch", None)
        );
        if only_lists {
            return;
        }
        self.reach.runs_git |= !MAKE_NOTHING.contains(&action);
        self.deliveries.extend(delivery(action, arguments));
        self.reach.stashes |= can_stash(action, arguments);
        if let Some(files) = discarded_files(action, arguments) {
            return files.iter().for_each(|file| self.discard(file));
        }
        let after_dashes = arguments.iter().skip_while(|word| **word != "--").skip(1);
        let mut written = Vec::new();
        match action {
            "mv" => self.transfer(arguments, true),
            "rm" => written = operands(arguments, &[]),
            // What comes back from a stash may be anybody's.
            "restore" | "checkout" if can_stash(action, arguments) => {}
            "restore" => written = operands(arguments, &["-s", "--source"]),
            "checkout" | "stash" => written = after_dashes.copied().collect(),
            "apply" | "am" => written = patched_files(input).collect(),
            "worktree" => self.git_worktree(arguments),
            "clone" => self.git_clone(arguments),
            "submodule" if arguments.contains(&"add") => {
                let add = arguments.iter().position(|word| *word == "add");
                self.git_clone(&arguments[add.map_or(0, |at| at + 1)..]);
            }
            "init" => {
                if let Some(dir) = operands(arguments, &["-b", "--initial-branch"]).first() {
                    self.visit(dir);
                }
            }
            _ => {}
        }
        self.write_all(&written);
    }

    fn git_worktree(&mut self, arguments: &[&str]) {
        if let ["add", dir, ..] | ["move", _, dir] =
            operands(arguments, &["-b", "-B", "--reason"])[..]
        {
            self.visit(dir);
        }
    }

    fn git_clone(&mut self, arguments: &[&str]) {
        match operands(arguments, &CLONE_OPTIONS)[..] {
            [.., _, dir] => self.visit(dir),
            [url] => {
                let url = url.trim_end_matches('/').trim_end_matches(".git");
                let name = url.trim_end_matches('/').rsplit(['/', ':']).next();
                self.visit(name.unwrap_or_default());
            }
            [] => {}
        }
    }
}

/// The files that a command only puts back as the index or HEAD has them.
fn discarded_files<'a>(action: &str, arguments: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let has_option = arguments.iter().any(|word| word.starts_with('-'));
    match (action, arguments) {
        ("restore" | "checkout", ["--", files @ ..]) | ("checkout", ["HEAD", "--", files @ ..]) => {
            Some(files)
        }
        ("restore", files) if !has_option => Some(files),
        _ => None,
    }
}

fn can_stash(action: &str, arguments: &[&str]) -> bool {
    match action {
        "stash" => !matches!(arguments.first().copied(), Some("drop" | "clear")),
        // A setting can turn `--autostash` on for these.
        "pull" | "rebase" | "merge" => !arguments.contains(&"--no-autostash"),
        "restore" | "checkout" => arguments.iter().any(|word| word.contains("stash@{")),
        _ => arguments.contains(&"--autostash"),
    }
}

fn delivery(action: &str, arguments: &[&str]) -> Option<Effect> {
    let is_default = |refspec: &&str| matches!(refspec.rsplit(':').next(), Some("main" | "master"));
    match action {
        _ if arguments.contains(&"--dry-run") => None,
        "commit" => Some(Effect::Commit),
        "push" => Some(Effect::Push {
            to_default_branch: arguments.iter().any(is_default),
        }),
        _ => None,
    }
}
