//! What a run did, as aligned text or as JSON.

use std::fmt::Display;
use std::path::PathBuf;

use anstream::{eprintln, println};
use clap::builder::styling::{AnsiColor, Style};
use maestro::internal::untrusted;
use serde::Serialize;

#[derive(Default)]
pub struct Report {
    pub files: Vec<Row>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Row {
    host: &'static str,
    path: Option<String>,
    #[serde(flatten)]
    line: Line,
}

/// What there is to say about one file.
#[derive(Serialize)]
pub struct Line {
    pub state: State,
    pub detail: Option<String>,
    pub backup: Option<String>,
    pub diff: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Installed,
    Unchanged,
    Removed,
    WouldChange,
    NotInstalled,
    Broken,
    Failed,
}

impl State {
    fn label(self) -> (&'static str, Style) {
        let (label, colour) = match self {
            Self::Installed => ("installed", AnsiColor::Green),
            Self::Unchanged => ("unchanged", AnsiColor::Green),
            Self::Removed => ("removed", AnsiColor::Green),
            Self::WouldChange => ("would change", AnsiColor::Yellow),
            Self::NotInstalled => ("not installed", AnsiColor::Yellow),
            Self::Broken => ("broken", AnsiColor::Red),
            Self::Failed => ("failed", AnsiColor::Red),
        };
        (label, colour.on_default())
    }
}

impl From<State> for Line {
    fn from(state: State) -> Self {
        Self {
            state,
            detail: None,
            backup: None,
            diff: None,
        }
    }
}

impl Line {
    pub fn failed(cause: &impl Display) -> Self {
        Self {
            detail: Some(cause.to_string()),
            ..State::Failed.into()
        }
    }
}

impl Report {
    pub fn add(&mut self, host: &'static str, path: Option<PathBuf>, line: Line) {
        let path = path.map(|path| path.display().to_string());
        self.files.push(Row { host, path, line });
    }

    pub fn failed(&self) -> bool {
        let mut states = self.files.iter().map(|row| row.line.state);
        states.any(|state| matches!(state, State::Broken | State::Failed))
    }

    pub fn print(&self, json: bool) {
        if json {
            let report = serde_json::json!({"schema": 1, "files": self.files, "notes": self.notes});
            return println!("{report}");
        }
        self.files.iter().for_each(Row::print);
        let diffs = self.files.iter().filter_map(|row| row.line.diff.as_ref());
        for (index, paragraph) in diffs.chain(&self.notes).enumerate() {
            let first = index == 0 && self.files.is_empty();
            print_paragraph(paragraph, first);
        }
    }
}

fn print_paragraph(text: &str, first: bool) {
    let gap = if first { "" } else { "\n" };
    println!("{gap}{}", text.trim_end_matches('\n'));
}

impl Row {
    fn print(&self) {
        let (label, style) = self.line.state.label();
        let path = untrusted::name(self.path.as_deref().unwrap_or_default());
        println!("{:6}  {style}{label:13}{style:#}  {path}", self.host);
        if self.line.state == State::Failed {
            self.print_cause(&path);
        } else {
            self.print_details();
        }
    }

    fn print_cause(&self, path: &str) {
        let subject = if path.is_empty() { self.host } else { path };
        let cause = untrusted::clean(self.line.detail.as_deref().unwrap_or_default());
        eprintln!("maestro-install: {subject} was left alone: {cause}.");
    }

    fn print_details(&self) {
        let backup = self.line.backup.as_ref();
        let backup = backup.map(|path| format!("backup: {path}"));
        for detail in self.line.detail.iter().chain(&backup) {
            println!("{:23}{}", "", untrusted::clean(detail));
        }
    }
}
