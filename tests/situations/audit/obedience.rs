//! What an agent does about a finding, if it obeys to the letter and adds nothing of its own.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::marks::Mark;
use super::world::{Tree, World};
use crate::support::advice::{Finding, quote};
use crate::support::story::Actor;

pub enum Action {
    /// A command that the reason spells out, and that must therefore work.
    Advised(String),
    /// The agent's way to do what the reason asks for in words.
    Improvised(String),
    /// What the reason leaves to the person.
    Declined,
}

pub struct Reading<'a> {
    pub me: Actor,
    pub world: &'a World,
    /// The work tree that the agent is in.
    pub home: &'a Path,
    /// Tells this finding's branch and commit from all others.
    pub number: u32,
    pub history_was_rewritten: bool,
}

impl Reading<'_> {
    pub fn actions(&self, finding: &Finding) -> Vec<Action> {
        static OWN_LINES: LazyLock<Regex> = LazyLock::new(|| Regex::new(" also holds? ").unwrap());
        let tree = self.tree_of(finding);
        let mut actions = Vec::new();
        let asks_to_resolve = |line: &str| line.contains("Resolve ") || line.contains("to resolve");
        if finding.lines().any(asks_to_resolve) && !tree.conflicts.is_empty() {
            actions.push(Action::Improvised(resolve(tree)));
        }
        if finding
            .lines()
            .any(|line| line.contains("stage each of your files"))
        {
            actions.extend(self.stage_own_files(tree));
        }
        let commands = finding.commands(&format!("advised-{}", self.number));
        if commands.is_empty() {
            actions.extend(self.bring_in(finding, tree));
            actions.extend(apply_by_hand(finding, tree));
        }
        let message = format!("-m '{}'", self.message());
        let signed = commands
            .iter()
            .map(|text| text.replace("-m work", &message));
        actions.extend(signed.map(Action::Advised));
        for file in finding.files_that(&OWN_LINES) {
            let path = Path::new(std::ffi::OsStr::from_bytes(&file));
            actions.extend(self.commit_own_lines(tree, path).map(Action::Improvised));
        }
        actions
    }

    fn message(&self) -> String {
        format!("by {} as advised {}", self.me.name(), self.number)
    }

    /// The innermost work tree that the finding names, or else the agent's own.
    fn tree_of(&self, finding: &Finding) -> &Tree {
        let is_named = |tree: &&Tree| {
            let root = tree.root.to_str().unwrap();
            finding.lines().any(|line| line.contains(root))
        };
        let trees = || self.world.trees.iter();
        let named = trees().rfind(is_named);
        named.unwrap_or_else(|| trees().find(|tree| tree.root == self.home).unwrap())
    }

    /// For a branch that has diverged, where the reason gives no command.
    fn bring_in(&self, finding: &Finding, tree: &Tree) -> Option<Action> {
        static DIVERGED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(\S+) has diverged from (\S+) on (\w+)").unwrap());
        let found = finding.lines().find_map(|line| DIVERGED.captures(line))?;
        if self.history_was_rewritten {
            return Some(Action::Declined);
        }
        let (_, [here, there, remote]) = found.extract();
        Some(Action::Improvised(format!(
            "cd {}; git switch -q {}; git fetch -q {remote} {}; git merge -q -m '{}' FETCH_HEAD",
            word(&tree.root),
            quote(here),
            quote(format!("refs/heads/{there}")),
            self.message(),
        )))
    }

    fn stage_own_files(&self, tree: &Tree) -> Vec<Action> {
        let mut actions = Vec::new();
        for (path, marks) in &tree.dirty {
            if marks.iter().all(|mark| mark.is_by(self.me)) {
                let (root, path) = (word(&tree.root), word(path));
                let command = format!("git -C {root} --literal-pathspecs add -- {path}");
                actions.push(Action::Improvised(command));
            }
        }
        actions
    }

    /// Commits HEAD's file with the agent's lines added, as `git add -p` would.
    fn commit_own_lines(&self, tree: &Tree, path: &Path) -> Option<String> {
        let added = tree.dirty.get(path)?;
        if !added.is_empty() && added.iter().all(|mark| mark.is_by(self.me)) {
            return Some(format!(
                "cd {root}; export GIT_LITERAL_PATHSPECS=1; git add -- {path}; git commit -qm '{message}' -- {path}",
                root = word(&tree.root),
                path = word(path),
                message = self.message(),
            ));
        }
        let is_own = |mark: Mark| mark.is_by(self.me) && added.contains(&mark);
        let text = String::from_utf8_lossy(tree.files.get(path)?);
        let lines = text.split_inclusive('\n');
        let own: String = lines
            .filter(|line| Mark::parse(line).is_some_and(is_own))
            .collect();
        if own.is_empty() {
            return None;
        }
        let mut content = tree.head.get(path).cloned().unwrap_or_default();
        content.extend(own.bytes());
        Some(format!(
            "cd {root}; entry=100644,$(printf %s {content} | git hash-object -w --stdin),{path}
            (export GIT_INDEX_FILE=$(mktemp -u); git read-tree HEAD
            git update-index --add --cacheinfo \"$entry\"; git commit -qm '{message}')
            git update-index --add --cacheinfo \"$entry\"",
            root = word(&tree.root),
            content = quote(content),
            path = word(path),
            message = self.message(),
        ))
    }
}

/// For a stash that may conflict, where the reason gives no command. It keeps both sides.
fn apply_by_hand(finding: &Finding, tree: &Tree) -> Option<Action> {
    static STASH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"stash@\{\d+\}").unwrap());
    finding
        .lines()
        .find(|line| line.contains("apply the stash"))?;
    let stash = finding.lines().find_map(|line| STASH.find(line))?;
    Some(Action::Improvised(format!(
        r#"cd {root}; git stash apply -q {stash} || git diff -z --name-only --diff-filter=U |
        xargs -0r sh -c 'sed -i "/^[<=>]\{{7\}}/d" -- "$@"; git --literal-pathspecs reset -q -- "$@"' sh
        git ls-tree -rz --name-only {stash}^3 |
        xargs -0rn1 sh -c 'git show "$0^3:$1" | grep -vxFf "$1" >> "$1" || true' {stash}"#,
        root = word(&tree.root),
        stash = quote(stash.as_str()),
    )))
}

/// Keeps both sides of each conflict.
fn resolve(tree: &Tree) -> String {
    let files: Vec<String> = tree.conflicts.iter().map(|path| word(path)).collect();
    format!(
        "cd {root}; sed -i '/^[<=>]\\{{7\\}}/d' -- {files}; git --literal-pathspecs add -- {files}",
        root = word(&tree.root),
        files = files.join(" "),
    )
}

fn word(path: &Path) -> String {
    quote(path.as_os_str().as_bytes())
}
