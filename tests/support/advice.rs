//! Reads a reason as an agent would: its findings, the files that they name, and their commands.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// One finding of a reason.
#[derive(Debug)]
pub struct Finding {
    pub summary: String,
    /// The indented lines below the summary.
    pub details: Vec<String>,
}

pub fn findings(reason: &str) -> Vec<Finding> {
    let body = reason.split("\n\n").nth(1).unwrap_or_default();
    let mut findings: Vec<Finding> = Vec::new();
    for line in body.lines() {
        match (line.strip_prefix("  "), findings.last_mut()) {
            (Some(detail), Some(finding)) => finding.details.push(detail.to_owned()),
            _ => findings.push(Finding {
                summary: line.to_owned(),
                details: Vec::new(),
            }),
        }
    }
    findings
}

impl Finding {
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        let lines = std::iter::once(&self.summary).chain(&self.details);
        lines.map(String::as_str)
    }

    /// The files that the summary lists.
    pub fn files(&self) -> Vec<Vec<u8>> {
        static LEAD: LazyLock<Regex> = LazyLock::new(|| Regex::new("^(In .*?: )?.*?: ").unwrap());
        let lead = LEAD.find(&self.summary);
        lead.map(|lead| names(&self.summary[lead.end()..]))
            .unwrap_or_default()
    }

    /// The files of which a line says more, such as `a, b also hold the person's earlier edits`.
    /// `caution` is a pattern for the words after the names.
    pub fn files_that(&self, caution: &Regex) -> Vec<Vec<u8>> {
        let lists = self.details.iter().filter_map(|line| {
            let found = caution.find(line)?;
            Some(&line[..found.start()])
        });
        lists.flat_map(names).collect()
    }

    /// The advised commands in order, with `branch` for NAME. FILE stands for the listed files,
    /// without those that the finding says not to commit whole.
    pub fn commands(&self, branch: &str) -> Vec<String> {
        static PLACEHOLDER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\b(FILE|MESSAGE|NAME)\b").unwrap());
        static NOT_WHOLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(" (also holds? |looks? like (a )?secret)").unwrap());
        let left_out = self.files_that(&NOT_WHOLE);
        let mut files = self.files();
        files.retain(|file| !left_out.contains(file));
        let files: Vec<String> = files.iter().map(quote).collect();
        let fill = |found: &Captures| match &found[0] {
            "FILE" => files.join(" "),
            "MESSAGE" => "work".to_owned(),
            _ => branch.to_owned(),
        };
        let commands = self.lines().filter_map(command_in);
        commands
            .map(|command| PLACEHOLDER.replace_all(command, &fill).into_owned())
            .collect()
    }
}

/// A command stands after a colon and runs to the end of its line. One inside a quoted name is
/// part of that name.
fn command_in(line: &str) -> Option<&str> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""[^"]*"|'.*?' \(quoted name\)|: (git |GIT_EDITOR=true git |mv )"#).unwrap()
    });
    if line.starts_with("Only if") {
        return None;
    }
    let start = START.captures_iter(line).find_map(|found| found.get(1))?;
    Some(&line[start.start()..])
}

/// Whether a command overrides one of git's refusals, or throws work away.
pub fn forces(command: &str) -> bool {
    const FORCING: [&str; 9] = [
        "-f",
        "-D",
        "-B",
        "--hard",
        "--amend",
        "--no-verify",
        "--mirror",
        "--delete",
        "--discard-changes",
    ];
    command.split(" && ").any(|part| {
        let words = shlex::split(part).unwrap_or_default();
        let is_push = words.iter().any(|word| word == "push");
        let mut options = words.iter().take_while(|word| *word != "--");
        options.any(|word| FORCING.contains(&word.as_str()) || word.starts_with("--force"))
            || (is_push && words.iter().any(|word| word.starts_with(['+', ':'])))
    })
}

/// The names in a list such as `a, "b, c" (quoted name), docs/ (12 new files)`.
fn names(list: &str) -> Vec<Vec<u8>> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let escaped = r"\$'([^']*)'";
        let quoted = r#"("[^"]*"|'[^']*'(?:\\''[^']*')*)"#;
        let label = r"(?: \(quoted name\))?/?(?: \(\d+ new files\))?";
        Regex::new(&format!("(?:{escaped}|{quoted}|(.+?)){label}(?:, |$)")).unwrap()
    });
    let name = |found: Captures| match (found.get(1), found.get(2)) {
        (Some(escaped), _) => unescape(escaped.as_str()),
        (_, Some(quoted)) => shlex::split(quoted.as_str()).unwrap().concat().into(),
        _ => found[3].into(),
    };
    NAME.captures_iter(list).map(name).collect()
}

/// The inside of the shell's `$'...'`.
fn unescape(quoted: &str) -> Vec<u8> {
    static ESCAPE: LazyLock<regex::bytes::Regex> =
        LazyLock::new(|| regex::bytes::Regex::new(r"\\([0-7]{3}|.)").unwrap());
    let meaning = |found: &regex::bytes::Captures| match &found[1] {
        b"n" => [b'\n'],
        b"t" => [b'\t'],
        [itself] => [*itself],
        digits => [u8::from_str_radix(str::from_utf8(digits).unwrap(), 8).unwrap()],
    };
    ESCAPE.replace_all(quoted.as_bytes(), meaning).into_owned()
}

/// Any bytes as one word for bash.
pub fn quote(name: impl AsRef<[u8]>) -> String {
    let name = name.as_ref();
    if let Ok(text) = str::from_utf8(name)
        && !text.contains(char::is_control)
    {
        return shlex::try_quote(text).unwrap().into_owned();
    }
    let mut word = "$'".to_owned();
    for &byte in name {
        if byte.is_ascii_alphanumeric() || b"./-".contains(&byte) {
            word.push(byte.into());
        } else {
            write!(word, "\\x{byte:02x}").unwrap();
        }
    }
    word + "'"
}
