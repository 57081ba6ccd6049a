//! What a run did, as aligned text or as JSON.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

use crate::hosts::HOSTS;
use crate::untrusted;

const LABEL_WIDTH: usize = "not installed".len();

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
    status: FileStatus,
}

/// What there is to say about one file.
#[derive(Serialize)]
pub struct FileStatus {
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

impl From<State> for FileStatus {
    fn from(state: State) -> Self {
        Self {
            state,
            detail: None,
            backup: None,
            diff: None,
        }
    }
}

impl FileStatus {
    pub fn failed(cause: &impl Display) -> Self {
        Self {
            detail: Some(cause.to_string()),
            ..State::Failed.into()
        }
    }
}

impl Report {
    pub fn add(&mut self, host: &'static str, path: Option<PathBuf>, status: FileStatus) {
        let path = path.map(|path| path.display().to_string());
        self.files.push(Row { host, path, status });
    }

    pub fn has_wired_host(&self) -> bool {
        let mut states = self.files.iter().map(|row| row.status.state);
        states.any(|state| matches!(state, State::Installed | State::Unchanged))
    }

    pub fn failed(&self) -> bool {
        let mut states = self.files.iter().map(|row| row.status.state);
        states.any(|state| matches!(state, State::Broken | State::Failed))
    }

    /// A reader that has gone away is no failure: the work is done by now.
    pub fn print(&self, json: bool) -> io::Result<()> {
        let mut out = anstream::stdout().lock();
        let written = if json {
            let report = serde_json::json!({"schema": 1, "files": self.files, "notes": self.notes});
            writeln!(out, "{report}")
        } else {
            let written = out.write_all(self.text().as_bytes());
            for cause in self.files.iter().filter_map(Row::cause) {
                anstream::eprintln!("maestro-install: {cause}.");
            }
            written
        };
        match written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(io::Error::other(
                format!("cannot print the report: {error}"),
            )),
            _ => Ok(()),
        }
    }

    fn text(&self) -> String {
        let table: String = self.files.iter().map(Row::text).collect();
        let diffs = self.files.iter().filter_map(|row| row.status.diff.as_ref());
        let paragraphs = [&table].into_iter().chain(diffs).chain(&self.notes);
        let paragraphs = paragraphs.map(|text| text.trim_end_matches('\n'));
        let paragraphs: Vec<_> = paragraphs.filter(|text| !text.is_empty()).collect();
        paragraphs.join("\n\n") + "\n"
    }
}

impl Row {
    fn text(&self) -> String {
        let status = &self.status;
        let (label, style) = status.state.label();
        let path = untrusted::name(self.path.as_deref().unwrap_or_default());
        let name_lengths = HOSTS.iter().map(|host| host.info().name.len());
        let host_width = name_lengths.max().unwrap_or_default();
        let mut text = format!(
            "{:host_width$}  {style}{label:LABEL_WIDTH$}{style:#}  {path}\n",
            self.host
        );
        let mut below = Vec::new();
        // The cause of a failure goes to stderr instead.
        if status.state != State::Failed {
            below.extend(status.detail.clone());
        }
        if let Some(backup) = &status.backup {
            below.push(format!("backup: {backup}"));
        }
        let indent = " ".repeat(host_width + 2 + LABEL_WIDTH + 2);
        for line in below {
            text.extend([&indent, &untrusted::clean(&line), "\n"]);
        }
        text
    }

    /// Why the file was left alone, if it was.
    fn cause(&self) -> Option<String> {
        if self.status.state != State::Failed {
            return None;
        }
        let subject = untrusted::name(self.path.as_deref().unwrap_or(self.host));
        let cause = untrusted::clean(self.status.detail.as_deref()?);
        Some(format!("{subject} was left alone: {cause}"))
    }
}
