//! A transcript of Claude Code's that grows, made of the rows of a real one.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::sandbox::{Sandbox, fixture};

pub struct Transcript {
    pub path: PathBuf,
    work: PathBuf,
    file: BufWriter<File>,
    /// A call's start, request and result, as Claude Code wrote them.
    samples: [Value; 3],
    bytes: usize,
    calls: usize,
    turns: usize,
}

impl Transcript {
    pub fn new(sandbox: &Sandbox) -> Self {
        let sample = fs::read_to_string(fixture("claude-code/transcript-writes.jsonl")).unwrap();
        let mut rows = sample.lines().map(|row| serde_json::from_str(row).unwrap());
        let path = sandbox.write("home/.claude/projects/work/bench.jsonl", "");
        Self {
            file: BufWriter::new(File::create(&path).unwrap()),
            path,
            work: sandbox.path("work"),
            samples: [(); 3].map(|()| rows.next().unwrap()),
            bytes: 0,
            calls: 0,
            turns: 0,
        }
    }

    /// Adds calls until there are `bytes`: searches, edits and test runs, with 1 KB of output each.
    pub fn fill(&mut self, bytes: usize) {
        while self.bytes < bytes {
            self.any_call();
        }
    }

    /// Adds a prompt, three calls and an answer, and returns the answer.
    pub fn turn(&mut self) -> String {
        self.turns += 1;
        let mut prompt = self.samples[2].clone();
        prompt["message"]["content"] = "Go on.".into();
        self.write(prompt, Timestamp::now());
        for _ in 0..3 {
            self.any_call();
        }
        let text = format!("Turn {} is done.", self.turns);
        let mut answer = self.samples[1].clone();
        answer["message"]["content"] = json!([{"type": "text", "text": text}]);
        self.write(answer, Timestamp::now());
        self.file.flush().unwrap();
        text
    }

    /// Runs `script` as one of the agent's calls.
    pub fn run(&mut self, sandbox: &Sandbox, script: &str) {
        let began = Timestamp::now();
        sandbox.sh("work", script);
        self.call("Bash", &json!({"command": script}), began);
    }

    fn any_call(&mut self) {
        let file = format!("d{}/f{}", self.calls % 10, self.calls % 97);
        let (name, input) = match self.calls % 3 {
            0 => (
                "Bash",
                json!({"command": format!("grep -n text {file} | head")}),
            ),
            1 => (
                "Edit",
                json!({"file_path": self.work.join(file), "old_string": "a", "new_string": "b"}),
            ),
            _ => (
                "Bash",
                json!({"command": format!("make check FILE={file} 2>&1 | tail")}),
            ),
        };
        self.call(
            name,
            &input,
            Timestamp::now() - SignedDuration::from_millis(1),
        );
    }

    fn call(&mut self, name: &str, input: &Value, began: Timestamp) {
        self.calls += 1;
        let id = format!("toolu_{:024}", self.calls);
        let [mut start, mut request, mut result] = self.samples.clone();
        start["toolUseId"] = id.as_str().into();
        start["name"] = name.into();
        start["input"] = input.clone();
        request["message"]["content"] =
            json!([{"type": "tool_use", "id": id, "name": name, "input": input}]);
        result["message"]["content"] =
            json!([{"type": "tool_result", "tool_use_id": id, "content": "a line\n".repeat(128)}]);
        self.write(start, began);
        self.write(request, began);
        self.write(result, Timestamp::now());
    }

    fn write(&mut self, mut row: Value, at: Timestamp) {
        row["timestamp"] = format!("{at:.3}").into();
        row["sessionId"] = "bench".into();
        if let Some(cwd) = row.get_mut("cwd") {
            *cwd = json!(self.work);
        }
        let line = row.to_string() + "\n";
        self.bytes += line.len();
        self.file.write_all(line.as_bytes()).unwrap();
    }
}
