//! Writes a session's transcript as Claude Code does, row by row and with the real time.

use std::cell::{Cell, RefCell};
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::sandbox::Sandbox;

pub struct Transcript {
    path: PathBuf,
    session: String,
    /// The id of the sub-agent, if the transcript is one's.
    subagent: Option<String>,
    cwd: RefCell<PathBuf>,
    rows: Cell<u32>,
}

/// A tool call that has no result yet.
#[must_use]
pub struct Call {
    pub id: String,
}

impl Transcript {
    /// For a session that starts in `dir`, below the sandbox's root. The first row makes the file.
    pub fn new(sandbox: &Sandbox, session: &str, dir: &str) -> Self {
        let cwd = sandbox.path(dir);
        let project = cwd.to_string_lossy();
        let project = project.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let path = sandbox.path(format!("home/.claude/projects/{project}/{session}.jsonl"));
        Self::create(path, session, None, &cwd)
    }

    /// The transcript of the sub-agent `id`, which starts in `cwd`.
    pub fn subagent(&self, id: &str, cwd: &Path) -> Self {
        let folder = self.path.with_extension("").join("subagents");
        let path = folder.join(format!("agent-{id}.jsonl"));
        Self::create(path, &self.session, Some(id), cwd)
    }

    fn create(path: PathBuf, session: &str, subagent: Option<&str>, cwd: &Path) -> Self {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        Self {
            path,
            session: session.to_owned(),
            subagent: subagent.map(str::to_owned),
            cwd: RefCell::new(cwd.to_owned()),
            rows: Cell::new(0),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Sets the directory that later rows give.
    pub fn move_to(&self, cwd: &Path) {
        self.cwd.replace(cwd.to_owned());
    }

    pub fn prompt(&self, text: &str) {
        self.append_message(json!({"type": "user", "message": {"role": "user", "content": text}}));
    }

    /// The reason of a Stop hook that sent the agent back.
    pub fn feedback(&self, reason: &str) {
        let content = format!("Stop hook feedback:\n{reason}");
        let message = json!({"role": "user", "content": content});
        self.append_message(json!({"type": "user", "isMeta": true, "message": message}));
    }

    pub fn say(&self, text: &str) {
        self.append_reply(&json!({"type": "text", "text": text}), "end_turn");
    }

    /// The row that ends a turn whose request the API refused.
    pub fn fail(&self, text: &str) {
        let message = json!({"role": "assistant", "content": [{"type": "text", "text": text}]});
        self.append_message(
            json!({"type": "assistant", "isApiErrorMessage": true, "message": message}),
        );
    }

    pub fn start_call(&self, tool: &str, input: &Value) -> Call {
        let id = format!("toolu_{}", self.row_id(self.rows.get()));
        let block = json!({"type": "tool_use", "id": id, "name": tool, "input": input});
        self.append_reply(&block, "tool_use");
        // A sub-agent's transcript has no such rows.
        if self.subagent.is_none() {
            self.append(
                json!({"type": "call-started", "toolUseId": id, "name": tool, "input": input}),
            );
        }
        Call { id }
    }

    /// `details` is what Claude Code keeps beside the text that the model sees.
    pub fn end_call(&self, call: &Call, text: &str, is_error: bool, details: &Value) {
        let block = json!({
            "tool_use_id": call.id, "type": "tool_result", "content": text, "is_error": is_error,
        });
        let message = json!({"role": "user", "content": [block]});
        self.append_message(json!({"type": "user", "message": message, "toolUseResult": details}));
    }

    /// The notice that the background command `task`, which `call` started, has ended.
    pub fn end_background(&self, call: &Call, task: &str) {
        self.prompt(&format!(
            "<task-notification>\n<task-id>{task}</task-id>\n<tool-use-id>{}</tool-use-id>\n\
             <status>completed</status>\n\
             <summary>Background command completed (exit code 0)</summary>\n</task-notification>",
            call.id
        ));
    }

    fn append_reply(&self, block: &Value, stop_reason: &str) {
        let message = json!({
            "id": format!("msg_{}", self.row_id(self.rows.get())),
            "type": "message",
            "role": "assistant",
            "model": "claude-opus-5-6",
            "content": [block],
            "stop_reason": stop_reason,
            "usage": {"input_tokens": 100, "output_tokens": 20},
        });
        self.append_message(json!({"type": "assistant", "message": message}));
    }

    fn append_message(&self, mut row: Value) {
        let number = self.rows.replace(self.rows.get() + 1);
        row["uuid"] = json!(self.row_id(number));
        row["parentUuid"] = json!(number.checked_sub(1).map(|parent| self.row_id(parent)));
        row["isSidechain"] = json!(self.subagent.is_some());
        row["cwd"] = json!(*self.cwd.borrow());
        row["userType"] = json!("external");
        row["version"] = json!("2.1.358");
        if let Some(id) = &self.subagent {
            row["agentId"] = json!(id);
        }
        self.append(row);
    }

    fn append(&self, mut row: Value) {
        row["sessionId"] = json!(self.session);
        row["timestamp"] = json!(format!("{:.3}", Timestamp::now()));
        let file = OpenOptions::new()
            .create(true)
            .append(true)
            .open(&self.path);
        let line = format!("{row}\n");
        file.unwrap().write_all(line.as_bytes()).unwrap();
    }

    fn row_id(&self, number: u32) -> String {
        let author = self.subagent.as_ref().unwrap_or(&self.session);
        format!("{author}_{number}")
    }
}
