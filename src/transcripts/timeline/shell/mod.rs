//! What a shell command writes, mentions and visits, as far as its words show.

mod git;
mod programs;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::reach::Reach;
use crate::untrusted::head;
use syntax::{EXPANSION, Simple, Step};

/// Only this much of a command is read.
const MAX_COMMAND_BYTES: usize = 1 << 20;
/// A longer value or directory is no path, and counts as unknown.
const MAX_VALUE_BYTES: usize = 4096;
/// How deep `sh -c` and the like are followed.
const MAX_DEPTH: usize = 4;
/// Words that stand before a command, or end a block of them.
const KEYWORDS: [&str; 13] = [
    "!", "{", "}", "do", "done", "elif", "else", "esac", "fi", "if", "then", "until", "while",
];

/// What `command` reaches when it is run in `dir`. `None` if it only reads.
pub fn reach(command: &str, dir: &Path, home: Option<&Path>) -> Option<Reach> {
    let mut shell = Shell {
        dir: Some(dir.to_owned()),
        could_write: command.len() > MAX_COMMAND_BYTES,
        ..Shell::default()
    };
    if let Some(home) = home.and_then(Path::to_str) {
        shell.variables.insert("HOME".to_owned(), home.to_owned());
    }
    shell.reach.dirs.add(dir.to_owned());
    shell.script(head(command, MAX_COMMAND_BYTES));
    shell.could_write.then_some(shell.reach)
}

/// A step by which work comes about, or gets further on its way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    #[allow(dead_code, reason = "only the analyzer follows edits")]
    Edit,
    Commit,
    Push {
        to_default_branch: bool,
    },
}

/// The commits and pushes of `command`, in their order.
#[allow(dead_code, reason = "only the analyzer follows them")]
pub fn deliveries(command: &str) -> Vec<Effect> {
    let mut shell = Shell::default();
    shell.script(head(command, MAX_COMMAND_BYTES));
    shell.deliveries
}

#[derive(Default)]
struct Shell {
    reach: Reach,
    deliveries: Vec<Effect>,
    could_write: bool,
    /// The directory in force. `None` after a `cd` to a place that the command does not show.
    dir: Option<PathBuf>,
    /// Where `cd -` goes.
    previous_dir: Option<PathBuf>,
    pushed_dirs: Vec<Option<PathBuf>>,
    variables: HashMap<String, String>,
    /// The words that each loop's variable runs through.
    loops: HashMap<String, Vec<String>>,
    depth: usize,
}

impl Shell {
    /// Follows a script in a shell of its own.
    fn script(&mut self, text: &str) {
        if self.depth == MAX_DEPTH {
            self.could_write = true;
            return;
        }
        self.depth += 1;
        let start = self.dir.clone();
        let mut outer_dirs = Vec::new();
        for step in syntax::parse(text) {
            match step {
                Step::Run(simple) => self.simple(&simple),
                Step::Enter => outer_dirs.push((self.dir.clone(), self.previous_dir.clone())),
                Step::Leave => (self.dir, self.previous_dir) = outer_dirs.pop().unwrap_or_default(),
                Step::Detach => self.reach.detaches |= self.could_write,
            }
        }
        self.dir = start;
        self.depth -= 1;
    }

    fn simple(&mut self, simple: &Simple) {
        for output in &simple.outputs {
            let output = self.expand(output);
            if !is_device(&output) {
                self.could_write = true;
                self.write(&output);
            }
        }
        let words: Vec<String> = simple.words.iter().map(|word| self.expand(word)).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let keywords = words.iter().take_while(|word| KEYWORDS.contains(word));
        self.command(&words[keywords.count()..], &simple.input);
    }

    /// Follows a command that may begin with assignments, or be one of the shell's own.
    fn command(&mut self, words: &[&str], input: &str) {
        let assignments = words.iter().map_while(|word| assignment(word)).count();
        let (settings, words) = words.split_at(assignments);
        match words {
            [] => self.assign(settings),
            ["export" | "local" | "declare" | "readonly", settings @ ..] => self.assign(settings),
            ["for", name, "in", values @ ..] => self.start_loop(name, values),
            ["read", names @ ..] => {
                for name in names {
                    self.variables.remove(*name);
                }
            }
            ["for" | "case" | "set" | "exit" | ":", ..] => {}
            ["wait" | "kill", ..] => self.reach.detaches = false,
            ["cd", arguments @ ..] => self.change_dir(arguments),
            ["pushd", arguments @ ..] => {
                self.pushed_dirs.push(self.dir.clone());
                self.change_dir(arguments);
            }
            ["popd", ..] => self.dir = self.pushed_dirs.pop().flatten(),
            _ => {
                // A variable such as `GIT_EXTERNAL_DIFF` can make any program run another.
                self.could_write |= !settings.is_empty();
                self.note_git_variables(settings);
                self.program(words, input);
            }
        }
    }

    fn assign(&mut self, settings: &[&str]) {
        self.note_git_variables(settings);
        for (name, value) in settings.iter().filter_map(|word| assignment(word)) {
            self.loops.remove(name);
            if value.contains(EXPANSION) || value.len() > MAX_VALUE_BYTES {
                self.variables.remove(name);
            } else {
                self.variables.insert(name.to_owned(), value.to_owned());
            }
        }
    }

    fn note_git_variables(&mut self, settings: &[&str]) {
        for (name, value) in settings.iter().filter_map(|word| assignment(word)) {
            if matches!(name, "GIT_DIR" | "GIT_WORK_TREE") {
                self.visit_repository(value);
            }
        }
    }

    fn start_loop(&mut self, name: &str, values: &[&str]) {
        const MAX_VALUES: usize = 64;
        self.variables.remove(name);
        let values = values.iter().take(MAX_VALUES);
        let values = values.filter(|value| value.len() <= MAX_VALUE_BYTES);
        let values = values.map(|&value| value.to_owned()).collect();
        self.loops.insert(name.to_owned(), values);
    }

    fn change_dir(&mut self, arguments: &[&str]) {
        let is_target = |word: &&&str| **word == "-" || !word.starts_with('-');
        let target = match arguments.iter().find(is_target) {
            Some(&"-") => self.previous_dir.clone(),
            Some(word) => {
                self.visit(word);
                self.path(word)
            }
            None => self.variables.get("HOME").map(PathBuf::from),
        };
        self.previous_dir = std::mem::replace(&mut self.dir, target);
    }

    /// `word` with the values of the variables that the command itself has set.
    fn expand(&self, word: &str) -> String {
        let mut expanded = String::new();
        for (index, part) in word.split(EXPANSION).enumerate() {
            if index % 2 == 0 {
                expanded.push_str(part);
            } else if let Some(value) = self.variables.get(part)
                && expanded.len() <= MAX_VALUE_BYTES
            {
                expanded.push_str(value);
            } else if part == "PWD" && expanded.is_empty() {
                expanded.push('.');
            } else {
                expanded.extend([EXPANSION].into_iter().chain(part.chars()));
                expanded.push(EXPANSION);
            }
        }
        expanded
    }

    /// The path that `word` names from the directory in force, if both are known.
    fn path(&self, word: &str) -> Option<PathBuf> {
        if word.is_empty() || word.contains(EXPANSION) || is_device(word) {
            return None;
        }
        let path = if word.starts_with('/') {
            PathBuf::from(word)
        } else {
            self.dir.as_ref()?.join(word)
        };
        (path.as_os_str().len() <= MAX_VALUE_BYTES).then_some(path)
    }

    /// The same, once for each value if `word` holds the variable of a loop.
    fn paths(&self, word: &str) -> Vec<PathBuf> {
        let mut parts = word.splitn(3, EXPANSION);
        if let (Some(before), Some(name), Some(after)) = (parts.next(), parts.next(), parts.next())
            && let Some(values) = self.loops.get(name)
        {
            let path = |value| self.path(&format!("{before}{value}{after}"));
            return values.iter().filter_map(path).collect();
        }
        self.path(word).into_iter().collect()
    }

    fn write(&mut self, word: &str) {
        for path in self.paths(word) {
            self.reach.written.add(path);
        }
    }

    fn mention(&mut self, word: &str) {
        for path in self.paths(word) {
            self.reach.mentioned.add(path);
        }
    }

    fn discard(&mut self, word: &str) {
        for path in self.paths(word) {
            self.reach.discarded.add(path);
        }
    }

    fn visit(&mut self, word: &str) {
        for path in self.paths(word) {
            self.reach.dirs.add(path);
        }
    }

    /// Visits a work tree, which may be given by its `.git`.
    fn visit_repository(&mut self, word: &str) {
        match word.trim_end_matches('/') {
            ".git" => {}
            word => self.visit(word.strip_suffix("/.git").unwrap_or(word)),
        }
    }
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once('=')?;
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_name && !name.is_empty()).then_some((name, value))
}

fn is_device(path: &str) -> bool {
    matches!(
        path,
        "/dev/null" | "/dev/stdout" | "/dev/stderr" | "/dev/tty"
    ) || path.starts_with("/dev/fd/")
}

/// The arguments that are neither options nor the values of the options in `with_value`.
fn operands<'a>(arguments: &[&'a str], with_value: &[&str]) -> Vec<&'a str> {
    let mut operands = Vec::new();
    let mut words = arguments.iter().copied();
    while let Some(word) = words.next() {
        if word == "--" {
            operands.extend(words.by_ref());
        } else if with_value.contains(&word) {
            words.next();
        } else if !word.starts_with('-') {
            operands.push(word);
        }
    }
    operands
}

/// The value of the first of the options `names`, given as the next word or after `=`.
fn option<'a>(arguments: &[&'a str], names: &[&str]) -> Option<&'a str> {
    arguments.iter().enumerate().find_map(|(at, word)| {
        if names.contains(word) {
            return arguments.get(at + 1).copied();
        }
        let (name, value) = word.split_once('=')?;
        names.contains(&name).then_some(value)
    })
}
