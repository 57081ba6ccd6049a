//! All that a run prints: progress on stderr and the answer on stdout, or JSON lines.
//!
//! Each line of progress starts with a mark of ours, so that the model's words are never taken for
//! a command by a GitHub Actions runner.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write, stderr, stdout};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anstream::AutoStream;
use clap::builder::styling::Style;
use indicatif::{HumanCount, ProgressBar};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{RunOutcome, RunSession};
use crate::Env;
use crate::agent::{Event, ToolCall, ToolReport, Usage};
use crate::cli::style::{BAD, BOLD, DIM, GOOD, UNSURE};
use crate::untrusted::{Redactor, clean, head, one_line};
use crate::vars;

const LINE_CHARS: usize = 160;
/// How much of a long text is searched for secrets, and then shown.
const TEXT_BYTES: usize = 16 << 10;
/// The argument that says most about a call, in order of preference.
const SUBJECTS: [&str; 6] = [
    "command",
    "pattern",
    "file_path",
    "image_path",
    "url",
    "query",
];

pub struct Reporter {
    json: bool,
    in_actions: bool,
    /// With a final slash.
    cwd: String,
    redactor: Redactor,
    spinner: ProgressBar,
    started: Instant,
    pending: Mutex<Pending>,
}

#[derive(Default)]
struct Pending {
    /// A reply's text, until it is known not to be the answer.
    text: Option<String>,
    /// The tool of each call that has no result yet.
    calls: HashMap<String, String>,
}

impl Reporter {
    pub fn new(env: &Env, cwd: &Path, json: bool) -> Self {
        Self {
            json,
            in_actions: env.get(vars::GITHUB_ACTIONS).is_some(),
            cwd: cwd.join("").to_string_lossy().into_owned(),
            redactor: Redactor::new(env),
            spinner: ProgressBar::new_spinner(),
            started: Instant::now(),
            pending: Mutex::default(),
        }
    }

    /// Fails when stdout does.
    pub fn event(&self, event: &Event) -> io::Result<()> {
        if self.json {
            return self.json_line(serde_json::to_value(event)?);
        }
        let mut pending = self.pending.lock().unwrap_or_else(PoisonError::into_inner);
        if matches!(
            event,
            Event::ToolUse(_) | Event::UserMessage { .. } | Event::Error(_)
        ) && let Some(text) = pending.text.take()
        {
            self.print_marked('│', Style::new(), &text);
        }
        match event {
            Event::Text { content } => pending.text = Some(content.clone()),
            Event::ToolUse(call) => {
                pending.calls.insert(call.id.clone(), call.name.clone());
                self.call(call);
            }
            Event::ToolResult(report) => {
                let tool = pending.calls.remove(&report.tool_use_id);
                self.result(&tool.unwrap_or_default(), report);
            }
            Event::UserMessage { content } => self.print_marked('←', UNSURE, content),
            Event::Status { content } => self.note(content),
            Event::Result(answer) => return self.answer(&answer.content),
            _ => {}
        }
        Ok(())
    }

    /// Something for the person, from the gate, a hook or the run itself.
    pub fn note(&self, text: &str) {
        if self.json {
            // If stdout has failed, the next event reports that.
            let _ = self.json_line(json!({"type": "status", "content": text}));
        } else {
            self.print_marked('·', DIM, text);
        }
    }

    /// `usage` is `None` if the session was never opened.
    pub fn finish(&self, outcome: &RunOutcome, usage: Option<Usage>, session: &RunSession) {
        self.spinner.finish_and_clear();
        if self.json {
            let session_id = if usage.is_some() {
                Some(&session.id)
            } else {
                None
            };
            let _ = self.json_line(json!({
                "type": "exit",
                "schema": 1,
                "code": outcome.code(),
                "outcome": outcome.name(),
                "message": outcome.message(),
                "sessionId": session_id,
                "usage": usage.unwrap_or_default(),
                "costUsd": usage.and_then(|usage| usage.cost_usd),
                "budget": outcome.budget(),
                "report": outcome.report(),
            }));
        }
        let message = self.scrub(outcome.message());
        match (outcome, usage) {
            (RunOutcome::Misconfigured(_), _) | (_, None) => {
                self.print_progress(&format!("maestro: {message}"));
            }
            _ if self.json => {}
            (_, Some(usage)) => self.print_summary(outcome, &message, usage, &session.id),
        }
    }

    fn print_summary(&self, outcome: &RunOutcome, message: &str, usage: Usage, id: &str) {
        if let Some(report) = outcome.report() {
            for finding in &report.findings {
                self.print_marked('✗', BOLD, &finding.summary);
            }
            report.notes.iter().for_each(|note| self.note(note));
        }
        let cached = match usage.cache_read_input_tokens {
            Some(tokens @ 1..) => format!(" ({} cached)", HumanCount(tokens)),
            _ => String::new(),
        };
        self.note(&format!(
            "Tokens: {} in{}, {} out. Time: {:.1} s.",
            HumanCount(usage.input_tokens),
            cached,
            HumanCount(usage.output_tokens),
            self.started.elapsed().as_secs_f64(),
        ));
        let style = match outcome.code() {
            0 => GOOD,
            3 | 4 => UNSURE,
            _ => {
                self.note(&format!("To go on, repeat the options with: --resume {id}"));
                BAD
            }
        };
        let mut message = message.replace('\n', " ");
        if let Some(cost) = usage.cost_usd {
            let _ = write!(message, " (cost: {cost})");
        }
        self.print_progress(&format!("{style}{}{style:#}: {message}", outcome.name()));
    }

    /// Prints the id of a session that has been opened, and so can be resumed.
    pub fn begin(&self, id: &str) {
        if self.json {
            return;
        }
        self.print_progress(&format!("{DIM}· Session {id}{DIM:#}"));
        if !self.spinner.is_hidden() {
            self.spinner.set_message("Working");
            self.spinner.enable_steady_tick(Duration::from_millis(100));
        }
    }

    fn call(&self, call: &ToolCall) {
        let subject = SUBJECTS.iter().find_map(|key| call.input[key].as_str());
        let subject = subject.map_or_else(|| call.input.to_string(), str::to_owned);
        let subject = self.line(subject.strip_prefix(&self.cwd).unwrap_or(&subject));
        self.print_progress(&format!(
            "→ {BOLD}{}{BOLD:#} {subject}",
            self.line(&call.name)
        ));
    }

    /// Only a failure is shown.
    fn result(&self, tool: &str, report: &ToolReport) {
        let preview = &report.content;
        let cause = match field::<i32>(preview, "exitCode") {
            Some(code) if tool == "Bash" && code != 0 => format!("exit status {code}"),
            _ if !report.is_error => return,
            _ => self.line(&field(preview, "error").unwrap_or_else(|| preview.clone())),
        };
        self.print_progress(&format!("  {BAD}✗ {}: {cause}{BAD:#}", self.line(tool)));
    }

    fn answer(&self, answer: &str) -> io::Result<()> {
        let mut text = self.redactor.remove_known(answer.trim_end());
        if stdout().is_terminal() {
            text = clean(&text);
        }
        if self.in_actions {
            text = without_runner_commands(&text);
        }
        if text.is_empty() {
            return Ok(());
        }
        match self.spinner.suspend(|| writeln!(stdout(), "{text}")) {
            // The reader has stopped reading, as `head` does.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written,
        }
    }

    fn json_line(&self, mut value: Value) -> io::Result<()> {
        self.remove_secrets(&mut value);
        let line = value.to_string().replace("##[", r"#\u0023[") + "\n";
        stdout().write_all(line.as_bytes())
    }

    fn remove_secrets(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.redactor.remove_known(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.remove_secrets(item)),
            Value::Object(fields) => fields
                .values_mut()
                .for_each(|item| self.remove_secrets(item)),
            _ => {}
        }
    }

    fn print_marked(&self, mark: char, style: Style, text: &str) {
        let mut lines = String::new();
        for line in self.scrub(text).trim().lines() {
            let line = format!("{mark} {line}");
            let _ = writeln!(lines, "{style}{}{style:#}", line.trim_end());
        }
        self.print_progress(lines.trim_end());
    }

    fn scrub(&self, text: &str) -> String {
        let scrubbed = self.redactor.scrub(head(text, 2 * TEXT_BYTES));
        head(&scrubbed, TEXT_BYTES).replace("##[", "## [")
    }

    fn line(&self, text: &str) -> String {
        one_line(&self.scrub(text).trim().replace('\n', " ⏎ "), LINE_CHARS)
    }

    fn print_progress(&self, lines: &str) {
        if !lines.is_empty() {
            // Styled in memory, so that it goes out in one write.
            let mut styled = AutoStream::new(Vec::new(), AutoStream::choice(&stderr()));
            let _ = writeln!(styled, "{lines}");
            let bytes = styled.into_inner();
            // A closed stderr must not end the run.
            let _ = self.spinner.suspend(|| stderr().write_all(&bytes));
        }
    }
}

/// One field of a JSON object that may be cut off, even within that field's text.
fn field<T: DeserializeOwned>(preview: &str, name: &str) -> Option<T> {
    let (_, rest) = preview.split_once(&format!(r#""{name}":"#))?;
    let closed = format!(r#"{rest}…""#);
    T::deserialize(&mut serde_json::Deserializer::from_str(&closed)).ok()
}

/// A runner obeys `::command` at the start of a line, and `##[command]` anywhere.
fn without_runner_commands(text: &str) -> String {
    let lines = text.split_inclusive(['\n', '\r']).map(|line| {
        if line.trim_start().starts_with("::") {
            line.replacen("::", ": :", 1)
        } else {
            line.to_owned()
        }
    });
    lines.collect::<String>().replace("##[", "## [")
}
