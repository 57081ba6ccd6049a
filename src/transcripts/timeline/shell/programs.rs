//! Which arguments of a program are files that it writes, or could.

use std::path::Path;

use super::syntax::EXPANSION;
use super::{Effect, Shell, operands, option};
use crate::transcripts::timeline::reach::patched_files;
use crate::transcripts::writes::is_reading;

/// How many programs such as `sudo` and `env` are looked through.
const MAX_WRAPPERS: usize = 8;
/// They never write, whatever their arguments.
const INERT: [&str; 16] = [
    "[",
    "basename",
    "cmp",
    "column",
    "comm",
    "date",
    "dirname",
    "false",
    "md5sum",
    "printf",
    "ps",
    "readlink",
    "realpath",
    "seq",
    "sha256sum",
    "test",
];
/// They can be made to write, but the files among their arguments are only read.
const READ_THEIR_ARGUMENTS: [&str; 16] = [
    ".", "awk", "bat", "egrep", "fd", "file", "less", "mkdir", "od", "rg", "source", "strings",
    "tac", "tree", "uniq", "xxd",
];
/// Test runners and linters, which leave their arguments alone unless they are told to fix them.
const CHECKERS: [&str; 16] = [
    "check",
    "eslint",
    "flake8",
    "jest",
    "mocha",
    "mypy",
    "phpunit",
    "pylint",
    "pyright",
    "pytest",
    "rspec",
    "shellcheck",
    "test",
    "tsc",
    "unittest",
    "vitest",
];
/// Their plain words are tasks and packages, such as `test` or `docs`, and not folders.
const TASK_RUNNERS: [&str; 18] = [
    "bun", "bundle", "cargo", "deno", "docker", "dotnet", "go", "gradle", "just", "make", "mvn",
    "npm", "npx", "pip", "pnpm", "poetry", "uv", "yarn",
];
/// The actions of `gh` and `glab` that run git here, such as `gh pr checkout`.
const FORGE_GIT_ACTIONS: [&str; 6] = ["checkout", "clone", "create", "develop", "merge", "sync"];
const DIR_OPTIONS: [&str; 5] = ["-C", "--cwd", "--dir", "--directory", "--prefix"];

impl Shell {
    pub(super) fn program(&mut self, mut words: &[&str], input: &str) {
        for _ in 0..MAX_WRAPPERS {
            let Some(inner) = wrapped(words) else { break };
            self.reach.detaches |= words[0] == "setsid";
            words = inner;
        }
        let [path, arguments @ ..] = words else {
            return;
        };
        if INERT.contains(path) || only_reads(words) {
            return;
        }
        let name = path.rsplit('/').next().unwrap_or(path);
        if matches!(name, "sh" | "bash" | "zsh" | "dash") {
            return self.inner_shell(arguments, input);
        }
        self.could_write = true;
        match name {
            "git" => self.git(arguments, input),
            "gt" | "jj" | "but" => self.reach.runs_git = true,
            "gh" | "glab" => {
                let action = arguments.get(1).copied().unwrap_or_default();
                self.reach.runs_git |= FORGE_GIT_ACTIONS.contains(&action);
                if matches!(arguments, ["pr" | "mr", "create", ..]) {
                    self.deliveries.push(Effect::Push {
                        to_default_branch: false,
                    });
                }
            }
            "mv" => self.transfer(arguments, true),
            "cp" | "ln" | "install" | "rsync" => self.transfer(arguments, false),
            "sed" | "gsed" => self.sed(arguments),
            "eval" => self.script(&arguments.join(" ")),
            "find" => self.find(arguments),
            _ if is_interpreter(name) => self.interpreter(name, arguments, input),
            _ => match written_by(name, arguments, input) {
                Some(files) => self.write_all(&files),
                None => self.other_program(name, arguments),
            },
        }
    }

    fn inner_shell(&mut self, arguments: &[&str], input: &str) {
        let operands = operands(arguments, &["-o"]);
        match operands.split_first() {
            Some((script, _)) if has_flag(arguments, 'c') => {
                self.could_write |= script.contains(EXPANSION);
                self.script(script);
            }
            None if !input.is_empty() => self.script(input),
            _ => {
                self.could_write = true;
                self.mention_all(operands.get(1..).unwrap_or_default());
            }
        }
    }

    /// `cp`, `mv` and their like.
    pub(super) fn transfer(&mut self, arguments: &[&str], removes_sources: bool) {
        const INTO: [&str; 2] = ["-t", "--target-directory"];
        let mut sources = operands(arguments, &[INTO[0], INTO[1], "-m", "--exclude"]);
        let folder = option(arguments, &INTO);
        let Some(target) = folder.or_else(|| sources.pop()) else {
            return;
        };
        let is_folder = folder.is_some() || sources.len() > 1 || target.ends_with(['/', '.']);
        if !is_folder {
            self.write(target);
        }
        for source in sources {
            if removes_sources {
                self.write(source);
            }
            let Some(name) = Path::new(source).file_name().and_then(|name| name.to_str()) else {
                continue;
            };
            // A target without a slash may be a folder all the same.
            if is_folder {
                self.write(&format!("{target}/{name}"));
            } else if Path::new(target).extension().is_none() {
                self.mention(&format!("{target}/{name}"));
            }
        }
    }

    fn sed(&mut self, arguments: &[&str]) {
        const SCRIPTS: [&str; 4] = ["-e", "-f", "--expression", "--file"];
        let in_place = arguments.iter().any(|word| word.starts_with("--in-place"));
        if !in_place && !has_flag(arguments, 'i') {
            return;
        }
        let mut files = operands(arguments, &SCRIPTS);
        // BSD's `-i ''` is a suffix, and not the script.
        files.retain(|word| !word.is_empty());
        if option(arguments, &SCRIPTS).is_none() && !files.is_empty() {
            files.remove(0);
        }
        self.write_all(&files);
    }

    /// What `find` passes to another program is not known, so only that program's words count.
    fn find(&mut self, arguments: &[&str]) {
        let is_exec = |word: &&str| matches!(*word, "-exec" | "-execdir");
        // The split leaves no `-exec` in a command, so this goes one level deep.
        for command in arguments.split(is_exec).skip(1) {
            let words = command.iter().copied();
            let words = words.take_while(|word| !matches!(*word, ";" | "+"));
            let unknown = |word| if word == "{}" { "\0\0" } else { word };
            self.program(&words.map(unknown).collect::<Vec<_>>(), "");
        }
    }

    fn interpreter(&mut self, name: &str, arguments: &[&str], input: &str) {
        if only_checks(name, arguments) {
            return;
        }
        let is_script_option = |word: &&str| match name {
            "perl" | "ruby" => has_flag(&[word], 'e'),
            _ => matches!(*word, "-c" | "-e" | "-p" | "-r" | "--eval"),
        };
        let inline = arguments.iter().position(is_script_option);
        let inline = inline.and_then(|at| arguments.get(at + 1)).copied();
        let mut files = operands(arguments, &[]);
        // The first operand is the script, its file or a module.
        if !arguments.contains(&"-") && !files.is_empty() {
            files.remove(0);
        }
        if matches!(name, "perl" | "ruby") && has_flag(arguments, 'i') {
            self.write_all(&files);
        } else {
            self.mention_all(&files);
        }
        self.foreign_script(inline.unwrap_or(input));
    }

    /// Takes the strings that look like paths from a script in another language.
    fn foreign_script(&mut self, script: &str) {
        for line in script.lines() {
            for quote in ['"', '\'', '`'] {
                for text in line.split(quote).skip(1).step_by(2) {
                    if text == "git" || text.starts_with("git ") {
                        self.reach.runs_git = true;
                        self.reach.stashes |= line.contains("stash");
                    } else if looks_like_path(text) {
                        self.mention(text);
                    }
                }
            }
        }
    }

    fn other_program(&mut self, name: &str, arguments: &[&str]) {
        if READ_THEIR_ARGUMENTS.contains(&name) || only_reads(&[name]) {
            return;
        }
        let is_runner = TASK_RUNNERS.contains(&name);
        if is_runner && let Some(dir) = option(arguments, &DIR_OPTIONS) {
            self.visit(dir);
        }
        if only_checks(name, arguments) {
            return;
        }
        let mut files = operands(arguments, if is_runner { &DIR_OPTIONS } else { &[] });
        if is_runner {
            files.retain(|word| word.contains(['/', '.']));
        }
        let values = arguments.iter().filter(|word| word.starts_with("--"));
        let values = values.filter_map(|word| Some(word.split_once('=')?.1));
        files.extend(values.filter(|value| looks_like_path(value)));
        self.mention_all(&files);
    }

    pub(super) fn write_all(&mut self, words: &[&str]) {
        for word in words {
            self.write(word);
        }
    }

    fn mention_all(&mut self, words: &[&str]) {
        for word in words {
            if !word.contains('\n') && !word.contains("://") {
                self.mention(word);
            }
        }
    }
}

/// The files that a program writes, if it is one whose arguments tell.
fn written_by<'a>(name: &str, arguments: &[&'a str], input: &'a str) -> Option<Vec<&'a str>> {
    let output = |names| option(arguments, names).into_iter().collect();
    Some(match name {
        "tee" | "rm" | "unlink" | "sponge" => operands(arguments, &[]),
        "touch" | "truncate" => operands(arguments, &["-d", "-r", "-s", "-t"]),
        "sort" | "curl" => output(&["-o", "--output"]),
        "wget" => output(&["-O", "--output-document"]),
        "dd" => output(&["of"]),
        "apply_patch" | "applypatch" | "patch" => {
            let patches = arguments.iter().copied().chain([input]);
            patches.flat_map(patched_files).collect()
        }
        _ => return None,
    })
}

/// The command that a program such as `sudo` or `xargs` runs.
fn wrapped<'a, 'b>(words: &'a [&'b str]) -> Option<&'a [&'b str]> {
    let (with_value, own_operands): (&[&str], usize) = match *words.first()? {
        "command" if words.get(1) == Some(&"-v") => return Some(&[]),
        "command" | "builtin" | "exec" | "nohup" | "setsid" | "time" | "stdbuf" => (&[], 0),
        "sudo" | "env" => (&["-u", "-g"], 0),
        "nice" => (&["-n"], 0),
        "xargs" => (&["-I", "-L", "-P", "-d", "-n"], 0),
        "timeout" => (&["-k", "-s"], 1),
        _ => return None,
    };
    let mut at = 1;
    while let Some(word) = words.get(at) {
        if with_value.contains(word) {
            at += 2;
        } else if word.starts_with('-') || super::assignment(word).is_some() {
            at += 1;
        } else {
            break;
        }
    }
    Some(words.get(at + own_operands..).unwrap_or_default())
}

fn only_reads(words: &[&str]) -> bool {
    // An unknown value could be any option, which is how `is_reading` takes a brace.
    let known = |word: &&str| word.replace(EXPANSION, "{");
    is_reading(&words.iter().map(known).collect::<Vec<_>>())
}

/// Whether it runs one of the [`CHECKERS`], as `pytest`, `npx eslint` and `uv run mypy` do.
fn only_checks(name: &str, arguments: &[&str]) -> bool {
    let is_launcher = |word: &&&str| matches!(**word, "-m" | "run" | "exec" | "ruff");
    let task = arguments.iter().find(|word| !is_launcher(word));
    let has_tasks = TASK_RUNNERS.contains(&name) || is_interpreter(name) || name == "ruff";
    let is_checker =
        CHECKERS.contains(&name) || (has_tasks && task.is_some_and(|task| CHECKERS.contains(task)));
    let fixes = |word: &&str| word.starts_with("--fix") || matches!(*word, "--write" | "-u");
    is_checker && !arguments.iter().any(fixes)
}

fn is_interpreter(name: &str) -> bool {
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    matches!(name, "python" | "node" | "perl" | "ruby" | "php" | "lua")
}

/// Whether a short option is given, alone or run together with others.
fn has_flag(arguments: &[&str], letter: char) -> bool {
    let letters = arguments.iter().filter_map(|word| word.strip_prefix('-'));
    letters
        .flat_map(|word| word.chars().take_while(char::is_ascii_alphanumeric))
        .any(|given| given == letter)
}

fn looks_like_path(text: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+@".contains(c);
    text.contains(['/', '.']) && text.contains(char::is_alphabetic) && text.chars().all(is_plain)
}
