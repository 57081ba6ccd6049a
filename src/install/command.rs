//! The shell command of a hook that calls `stop-validator`, as written or as a person adapted it.

use super::bin_dir::{BinDir, STOP_VALIDATOR};
use super::portable;
use super::shell::quoted;

/// The gate answers within this many seconds, since a host that times a hook out says nothing.
const DEADLINE: u32 = 3500;
/// The same for a waiter, which is a little more than the longest watch.
pub const WAITER_DEADLINE: u32 = 87_000;

/// The command that the installer writes for one host.
#[derive(Clone, Copy)]
pub struct Template {
    pub host: &'static str,
    pub suffix: &'static str,
    /// Its `--wait` stands before `--host`, so an older installer does not take it for a duplicate.
    pub is_waiter: bool,
    /// Whether it runs as a session starts, which is the one time to say that Maestro is missing.
    pub is_at_start: bool,
}

/// A command found in a settings file that calls `stop-validator` for the host.
pub struct HookCommand {
    pub text: String,
    pub bin_dir: BinDir,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// As the installer writes it.
    Plain,
    /// With variables or a deadline of the person's choosing.
    Customized,
    /// Among other commands, which are not ours to remove.
    Embedded,
}

impl HookCommand {
    /// The variables that a person has put before the program, as they wrote them.
    pub fn variables(&self) -> &str {
        let program = match self.bin_dir {
            BinDir::At(_) => quoted(self.bin_dir.path(STOP_VALIDATOR)),
            BinDir::Searched => "sh -c".to_owned(),
        };
        match self.text.rsplit_once(&program) {
            Some((before, _)) if self.form == Form::Customized && before.ends_with(' ') => before,
            _ => "",
        }
    }
}

impl Template {
    pub fn render(self, bin_dir: &BinDir) -> String {
        let Self { host, suffix, .. } = self;
        let (flags, deadline) = (self.flags().join(" "), self.deadline());
        let arguments = format!("{flags} {host} --deadline {deadline}");
        if *bin_dir == BinDir::Searched {
            return portable::command(&arguments, self.is_at_start) + suffix;
        }
        let program = quoted(bin_dir.path(STOP_VALIDATOR));
        format!("{program} {arguments}{suffix}")
    }

    /// The words between the program and the host's name.
    fn flags(self) -> &'static [&'static str] {
        if self.is_waiter {
            &["--wait", "--host"]
        } else {
            &["--host"]
        }
    }

    fn deadline(self) -> u32 {
        if self.is_waiter {
            WAITER_DEADLINE
        } else {
            DEADLINE
        }
    }

    /// Recognises the call in `text`, wherever the executable was when it was written.
    pub fn parse(self, text: String) -> Option<HookCommand> {
        if let Some(form) = self.portable_form(&text) {
            return Some(HookCommand {
                text,
                bin_dir: BinDir::Searched,
                form,
            });
        }
        let words = shlex::split(text.strip_suffix(self.suffix).unwrap_or(&text))?;
        let (start, bin_dir) = self.find_call(&words)?;
        let form = self.form(&words[..start], &words[start + 1 + self.flags().len()..]);
        Some(HookCommand {
            text,
            bin_dir,
            form,
        })
    }

    /// `command` for the executable in `bin_dir`, or `None` if its quoting stands in the way.
    pub fn repoint(self, command: &HookCommand, bin_dir: &BinDir) -> Option<String> {
        if command.form == Form::Plain {
            return Some(self.render(bin_dir));
        }
        if *bin_dir == BinDir::Searched || command.bin_dir == BinDir::Searched {
            // The two kinds differ in more than a path, so an adapted one cannot become the other.
            return (*bin_dir == command.bin_dir).then(|| command.text.clone());
        }
        let old = quoted(command.bin_dir.path(STOP_VALIDATOR));
        let new = quoted(bin_dir.path(STOP_VALIDATOR));
        let moved = self.parse(command.text.replace(&old, &new))?;
        if moved.bin_dir == *bin_dir {
            Some(moved.text)
        } else {
            None
        }
    }

    /// How `text` holds the call that is written for a project, if it does.
    fn portable_form(self, text: &str) -> Option<Form> {
        let call = format!("--wiring project {} {} ", self.flags().join(" "), self.host);
        if !text.contains(STOP_VALIDATOR) || !text.contains(&call) {
            return None;
        }
        let before = text.strip_suffix(&self.render(&BinDir::Searched));
        Some(match before.and_then(shlex::split) {
            Some(words) if words.is_empty() => Form::Plain,
            Some(words) if words.iter().all(|word| word.contains('=')) => Form::Customized,
            _ => Form::Embedded,
        })
    }

    /// Where `PATH/stop-validator --host NAME` begins in `words`, and its folder.
    fn find_call(self, words: &[String]) -> Option<(usize, BinDir)> {
        let flags = self.flags();
        for (start, call) in words.windows(flags.len() + 2).enumerate() {
            // Splitting into words leaves a shell operator attached to the word before it.
            let host = call[flags.len() + 1]
                .split([';', '&', '|', ')', '>'])
                .next();
            if call[1..=flags.len()] == *flags
                && host == Some(self.host)
                && let Some(bin_dir) = BinDir::of_program(&call[0], STOP_VALIDATOR)
            {
                return Some((start, bin_dir));
            }
        }
        None
    }

    /// Judges a call by the words `before` the program, and those `after` its `--host`.
    fn form(self, before: &[String], after: &[String]) -> Form {
        let deadline = match after {
            [host] if host == self.host => Some(self.deadline()),
            [host, flag, seconds] if host == self.host && flag == "--deadline" => {
                seconds.parse().ok()
            }
            _ => None,
        };
        let Some(deadline) = deadline else {
            return Form::Embedded;
        };
        if before.is_empty() && deadline == self.deadline() {
            Form::Plain
        } else if before.iter().all(|word| word.contains('=')) {
            Form::Customized
        } else {
            Form::Embedded
        }
    }
}
