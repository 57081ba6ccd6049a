//! The host's own process, for hosts that tell a hook nothing of how they were started.

use super::Mode;
use super::arguments::{Arguments, Grammar};
use crate::sys;

/// The hook's shell and a wrapper of the person's may stand before it.
const MAX_DISTANCE: usize = 3;

pub struct Caller {
    pub arguments: Arguments,
    is_on_terminal: bool,
}

impl Caller {
    /// The nearest ancestor that runs `program`, which has the flags of `grammar`.
    pub fn find(program: &str, grammar: &Grammar) -> Option<Self> {
        sys::ancestors().take(MAX_DISTANCE).find_map(|process| {
            let words = process.arguments();
            Some(Self {
                arguments: grammar.parse(arguments_of(program, &words)?),
                is_on_terminal: process.is_on_terminal(),
            })
        })
    }

    /// `has_task` is whether its arguments give it one prompt to run.
    pub fn mode(&self, has_task: bool) -> Mode {
        // An editor drives it through pipes, and a person is at the editor.
        if self.arguments.has("--acp --experimental-acp") {
            Mode::Interactive
        } else if has_task || !self.is_on_terminal {
            Mode::Headless
        } else {
            Mode::Interactive
        }
    }
}

/// The words after `program`, which is the first word or the script of an interpreter.
fn arguments_of<'a>(program: &str, words: &'a [String]) -> Option<&'a [String]> {
    let (first, rest) = words.split_first()?;
    if first.rsplit('/').next()?.starts_with(program) {
        return Some(rest);
    }
    let script = rest.iter().position(|word| !word.starts_with("--"))?;
    // This leaves out a shell's `-c`, whose command names the program too.
    let is_program = !rest[script].starts_with('-') && rest[script].contains(program);
    is_program.then(|| &rest[script + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hosts::arguments::words;

    #[test]
    fn the_program_is_found_behind_its_interpreter_and_not_in_a_hooks_command() {
        for (line, expected) in [
            ("/opt/bin/gemini -p go", Some("-p go")),
            ("node /usr/bin/gemini -p go", Some("-p go")),
            ("node --expose-gc /lib/gemini-cli/index.js", Some("")),
            ("bash -c 'stop-validator --host gemini'", None),
            ("/home/gemini/bin/node app.js -p go", None),
            ("timeout 60 gemini", None),
            ("node", None),
        ] {
            let line = words(line);
            assert_eq!(
                arguments_of("gemini", &line),
                expected.map(words).as_deref(),
                "{line:?}"
            );
        }
    }
}
