//! The real logs, logs made to order, and a way to run `maestro sessions` on them.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::sandbox::{Ran, Sandbox, fixture, run};

pub const CLAUDE_HEADLESS: &str = "claude-code/transcript-headless.jsonl";
pub const CLAUDE_INTERACTIVE: &str = "claude-code/transcript-interactive.jsonl";
pub const CLAUDE_SUBAGENT: &str = "claude-code/transcript-subagent.jsonl";
pub const CODEX_SCRIPT: &str = "codex/rollout-code-mode-stop-hook.jsonl";
pub const CODEX_DIRECT: &str = "codex/rollout-direct-tools-resume-compaction.jsonl";
pub const DROID: &str = "droid/session.jsonl";
pub const PI_HEADLESS: &str = "pi/sessions/headless-gate-errors.jsonl";
pub const PI_INTERACTIVE: &str = "pi/sessions/interactive-branch-compaction.jsonl";

/// Each real log, and where its agent keeps it below HOME.
pub const REAL: [(&str, &str); 8] = [
    (CLAUDE_HEADLESS, ".claude/projects/-p/cb7fef54.jsonl"),
    (CLAUDE_INTERACTIVE, ".claude/projects/-p/7f529d54.jsonl"),
    (
        CLAUDE_SUBAGENT,
        ".claude/projects/-p/7f529d54/subagents/agent-af43.jsonl",
    ),
    (
        CODEX_SCRIPT,
        ".codex/archived_sessions/rollout-1-01a2ae12-ec7c.jsonl",
    ),
    (
        CODEX_DIRECT,
        ".codex/sessions/2026/12/25/rollout-2-01a2ae12-fa73.jsonl",
    ),
    (DROID, ".factory/sessions/-p/208ac649.jsonl"),
    (
        PI_HEADLESS,
        ".pi/agent/sessions/--p--/1_01a2ae15-91bf.jsonl",
    ),
    (
        PI_INTERACTIVE,
        ".pi/agent/sessions/--p--/2_01a2ae15-9f17.jsonl",
    ),
];

pub const REASON: &str = "Maestro (automatic check 1 of 5): the work is not finished.";

pub fn real(name: &str) -> String {
    fs::read_to_string(fixture(name)).unwrap()
}

/// A machine that holds every real log.
pub fn machine() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, place) in REAL {
        // The clock here may be behind the one that wrote the logs.
        let path = sandbox.write(format!("home/{place}"), real(name));
        set_modified(&path, "2027-01-01T00:00:00Z");
    }
    let settings = real("droid/session.settings.json");
    sandbox.write("home/.factory/sessions/-p/208ac649.settings.json", settings);
    sandbox
}

pub fn set_modified(path: &Path, time: &str) {
    let time = time.parse::<Timestamp>().unwrap().try_into().unwrap();
    File::open(path).unwrap().set_modified(time).unwrap();
}

pub fn sessions(sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_maestro"));
    let mut ran = run(command.arg("sessions").args(arguments));
    for text in [&mut ran.stdout, &mut ran.stderr] {
        *text = text.replace(sandbox.root().to_str().unwrap(), "$TMP");
    }
    ran
}

pub fn json_of(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    let ran = sessions(sandbox, &[arguments, &["--json"]].concat());
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    serde_json::from_str(&ran.stdout).unwrap()
}

/// The JSON view of a log that holds `content`, alone on a machine.
pub fn analysed(content: impl AsRef<[u8]>) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("log.jsonl", content);
    json_of(&sandbox, &["log.jsonl"])
}

/// The values at these `/`-separated paths, as a list.
pub fn pick(value: &Value, paths: &[&str]) -> Value {
    let at = |path| value.pointer(&format!("/{path}")).expect(path).clone();
    paths.iter().copied().map(at).collect()
}

/// One field of each item of a list.
pub fn each(list: &Value, key: &str) -> Value {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[key].clone()).collect()
}

pub fn jsonl(rows: impl IntoIterator<Item = Value>) -> String {
    rows.into_iter().fold(String::new(), |mut lines, row| {
        writeln!(lines, "{row}").unwrap();
        lines
    })
}

/// A Claude Code transcript in the making.
#[derive(Clone)]
pub struct Claude {
    pub id: &'static str,
    pub cwd: &'static str,
    pub rows: Vec<Value>,
    now: Timestamp,
}

impl Claude {
    pub fn new(id: &'static str, start: &str) -> Self {
        Self {
            id,
            cwd: "/home/dev/project",
            rows: Vec::new(),
            now: start.parse().unwrap(),
        }
    }

    pub fn after(mut self, minutes: i64) -> Self {
        self.now = self
            .now
            .checked_add(jiff::SignedDuration::from_mins(minutes))
            .unwrap();
        self
    }

    pub fn row(mut self, mut row: Value) -> Self {
        row["uuid"] = json!(format!("{}-{}", self.id, self.rows.len()));
        row["timestamp"] = json!(self.now);
        self.rows.push(row);
        self
    }

    pub fn person(self, text: &str) -> Self {
        self.row(json!({"type": "user", "origin": {"kind": "human"}, "message": {"content": text}}))
    }

    pub fn command(self, name: &str, arguments: &str) -> Self {
        let tags = format!(
            "<command-name>{name}</command-name>\n<command-args>{arguments}</command-args>"
        );
        self.row(json!({"type": "user", "message": {"content": tags}}))
    }

    pub fn sent_back(self) -> Self {
        let text = format!("Stop hook feedback:\n{REASON}");
        self.row(json!({"type": "user", "isMeta": true, "message": {"content": text}}))
    }

    /// A reply that costs 100 tokens in and 10 out.
    pub fn reply(self, block: &Value) -> Self {
        let id = format!("msg-{}-{}", self.id, self.rows.len());
        let usage = json!({"input_tokens": 100, "output_tokens": 10});
        self.row(
            json!({"type": "assistant", "message": {"id": id, "content": [block], "usage": usage}}),
        )
    }

    pub fn says(self, text: &str) -> Self {
        self.reply(&json!({"type": "text", "text": text}))
    }

    pub fn calls(self, name: &str, input: &Value, outcome: Result<Value, &str>) -> Self {
        let id = format!("call-{}", self.rows.len());
        let result = json!({"type": "tool_result", "tool_use_id": id,
            "is_error": outcome.is_err(), "content": outcome.as_ref().err()});
        self.reply(&json!({"type": "tool_use", "id": id, "name": name, "input": input}))
            .row(json!({"type": "user", "message": {"content": [result]}, "toolUseResult": outcome.ok()}))
    }

    pub fn text(&self) -> String {
        jsonl(self.rows.iter().cloned().map(|mut row| {
            row["sessionId"] = json!(self.id);
            row["cwd"] = json!(self.cwd);
            row
        }))
    }

    pub fn save(&self, sandbox: &Sandbox) -> PathBuf {
        let place = format!("home/.claude/projects/-p/{}.jsonl", self.id);
        let path = sandbox.write(place, self.text());
        set_modified(&path, &self.now.to_string());
        path
    }
}

/// How many of a session's events are of this type.
pub fn events(session: &Value, kind: &str) -> usize {
    let all = session["events"].as_array().unwrap();
    all.iter().filter(|event| event["type"] == kind).count()
}
