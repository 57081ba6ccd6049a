//! Using the tools and `mpo-extension` from a sandboxed Maestri terminal.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use maestro::Cancel;
use maestro::maestri::{Output, Tools};
use serde_json::{Value, json};

use crate::support::process::{Process, living};
use crate::support::sandbox::{Sandbox, wait_until};

pub const MPO: &str = env!("CARGO_BIN_EXE_mpo-extension");

pub fn terminal() -> Sandbox {
    Sandbox::new().with_maestri()
}

pub fn ask_arguments(agent: &str, key: &str) -> Value {
    json!({"agent": agent, "prompt": format!("Review {key}."), "client_request_id": key})
}

/// The JSON on the first line of an answer that is no error.
#[track_caller]
pub fn answer(output: &Output) -> Value {
    assert!(!output.is_error, "{}", output.text);
    serde_json::from_str(output.text.lines().next().unwrap()).unwrap()
}

/// Delivery, reply and reason, in a line.
pub fn outcome(status: &Value) -> String {
    let words = ["delivery", "reply", "reason"].map(|key| status[key].as_str().unwrap_or("-"));
    words.join(" ")
}

#[track_caller]
pub fn assert_refused(output: &Output, cause: &str) {
    assert!(
        output.is_error && output.text.contains(cause),
        "{cause:?} in {output:#?}"
    );
}

impl Sandbox {
    pub fn tools(&self) -> Tools {
        Tools::new(&self.env, self.root(), MPO).unwrap()
    }

    pub fn call(&self, tool: &str, arguments: &Value) -> Output {
        self.tools()
            .call(&format!("maestri_{tool}"), arguments, &Cancel::new())
    }

    /// Has the CLI run `script` first, whenever it is given `command`.
    pub fn on(&self, command: &str, script: &str) {
        self.write(format!("canvas/{command}.sh"), script);
    }

    pub fn ask(&self, key: &str) -> Output {
        self.call("ask_async", &ask_arguments("Reviewer", key))
    }

    /// Asks the Reviewer, and returns the request's id.
    pub fn send(&self, key: &str) -> String {
        answer(&self.ask(key))["request_id"]
            .as_str()
            .unwrap()
            .into()
    }

    /// Sends a request that stays open until `release`.
    pub fn send_and_hold(&self, key: &str) -> String {
        self.write("canvas/hold", "");
        let before = self.prompts().len();
        let id = self.send(key);
        wait_until("the prompt is typed", || self.prompts().len() > before);
        id
    }

    pub fn release(&self) {
        fs::remove_file(self.path("canvas/hold")).unwrap();
    }

    pub fn request(&self, action: &str, id: &str) -> Output {
        self.call("ask_request", &json!({"action": action, "request_id": id}))
    }

    /// The request's status, once it is over.
    pub fn ended(&self, id: &str) -> Value {
        let status = || answer(&self.request("status", id));
        wait_until("the request ends", || status()["phase"] == "terminal");
        status()
    }

    pub fn mpo(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(MPO);
        command.args(arguments);
        command
    }

    /// Calls a tool as the Pi extension does, in a process of its own.
    pub fn spawn_call(&self, tool: &str, arguments: &Value) -> Child {
        let mut command = self.mpo(&["pi", "call", &format!("maestri_{tool}")]);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        write!(child.stdin.take().unwrap(), "{arguments}").unwrap();
        child
    }

    /// The living processes that were started in this sandbox.
    pub fn processes(&self) -> Vec<Process> {
        let mut processes = living();
        processes.retain(|process| process.cwd().as_deref() == Some(self.root()));
        processes
    }

    /// Everything below `home`, with its mode and the time of its last change.
    pub fn disk(&self) -> BTreeMap<PathBuf, (u32, i64, i64)> {
        fn walk(path: &Path, found: &mut BTreeMap<PathBuf, (u32, i64, i64)>) {
            let file = path.symlink_metadata().unwrap();
            found.insert(path.into(), (file.mode(), file.ctime(), file.ctime_nsec()));
            for entry in fs::read_dir(path).into_iter().flatten() {
                walk(&entry.unwrap().path(), found);
            }
        }
        let mut found = BTreeMap::new();
        walk(&self.path("home"), &mut found);
        found
    }
}
