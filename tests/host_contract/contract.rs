//! A host's `contract.json`, and a machine on which to play that host.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::support::hook::maestro;
use crate::support::sandbox::{Ran, Sandbox, run, run_with_input};

pub type Payload = Map<String, Value>;

/// What a host does and expects. In its strings, `$BIN` stands for the folder of the executables,
/// `$COMMAND` for `command`, `$CWD` for the repository and `$TMP` for the scratch folder.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contract {
    /// The host's folder, below the home folder.
    pub folder: String,
    /// The variable that names another folder.
    pub folder_variable: Option<String>,
    /// Where the folder is in that one, if it is not that one itself.
    #[serde(default)]
    pub below_variable: String,
    /// The shell command that the host runs for each event.
    pub command: String,
    /// Each file that a fresh install writes in the folder: all of its JSON, or a part of its text.
    pub installed: BTreeMap<String, Value>,
    /// Whether the host reads those JSON files if they have comments.
    #[serde(default)]
    pub allows_comments: bool,
    pub start: Payload,
    /// Without its text. `None` for a host that has no tasks.
    pub prompt: Option<Payload>,
    /// Whether that event also follows a block, with the reason for its text.
    #[serde(default)]
    pub announces_blocks: bool,
    pub stop: Payload,
    pub end: Payload,
    /// Events that must never be judged.
    pub other_events: Vec<Payload>,
    pub headless: Signs,
    pub interactive: Signs,
    pub block: Block,
    /// The rows that the host adds to the doctor's.
    pub doctor_rows: Vec<String>,
    /// A session log, if Maestro reads the host's.
    pub log: Option<Log>,
}

/// How a hook can tell whether a person is watching.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Signs {
    env: BTreeMap<String, String>,
    /// More fields in every payload.
    payload: Payload,
    /// JSON files in the scratch folder.
    files: BTreeMap<String, Value>,
    /// Those of the host's own process.
    arguments: Vec<String>,
}

/// The output that makes the host send its agent back.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Block {
    code: i32,
    /// A JSON pointer into stdout.
    reason_at: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Log {
    /// A file under `hooks-fixtures`.
    pub fixture: String,
    /// Where the host would keep it, below its folder.
    pub path: String,
}

/// A throwaway home with a repository, and no agent on `PATH`.
pub struct Machine {
    pub host: &'static str,
    pub contract: Contract,
    pub sandbox: Sandbox,
}

impl Machine {
    pub fn new(host: &'static str) -> Self {
        let mut sandbox = Sandbox::new().with_repo();
        sandbox.sh(
            "",
            "mkdir bin; for name in bash git sh; do ln -s \"$(command -v $name)\" bin; done",
        );
        sandbox.set("PATH", sandbox.path("bin"));
        Self {
            host,
            contract: read_contract(host, &sandbox),
            sandbox,
        }
    }

    /// Runs the installer for this host, which must succeed.
    pub fn install(&self, arguments: &[&str]) -> String {
        let mut installer = self.sandbox.command(env!("CARGO_BIN_EXE_maestro-install"));
        let ran = run(installer.args(["--host", self.host]).args(arguments));
        assert_eq!(ran.code, Some(0), "{ran:#?}");
        ran.stdout
    }

    /// The doctor's rows about this host.
    pub fn doctor(&self) -> Vec<Value> {
        let ran = maestro(&self.sandbox, &["doctor", "--json"]);
        let report: Value = serde_json::from_str(&ran.stdout).unwrap();
        let mut rows = report["checks"].as_array().unwrap().clone();
        rows.retain(|row| row["subject"] == self.host);
        rows
    }

    /// Calls the hook as the host would, in a session with these signs.
    pub fn send(&self, event: &Payload, signs: &Signs) -> Ran {
        let mut payload = event.clone();
        payload.extend(signs.payload.clone());
        self.send_text(&Value::Object(payload).to_string(), signs)
    }

    pub fn send_text(&self, input: &str, signs: &Signs) -> Ran {
        for (name, content) in &signs.files {
            self.sandbox.write(name, format!("{content}\n"));
        }
        let script = "sh -c \"$HOOK\"\nexit $?\n";
        let host = self.sandbox.write(format!("hosts/{}", self.host), script);
        let mut shell = self.sandbox.command("sh");
        shell.arg(host).args(&signs.arguments).envs(&signs.env);
        shell.env("HOOK", &self.contract.command);
        run_with_input(&mut shell, input)
    }

    /// The reason with which the host would send its agent back, or `None` if it would let it stop.
    /// Any output that is neither fails the test.
    pub fn block_reason(&self, ran: &Ran) -> Option<String> {
        let block = &self.contract.block;
        let output: Value = match ran.stdout.as_str() {
            "" => Value::Null,
            text => serde_json::from_str(text).unwrap(),
        };
        let Some(reason) = output.pointer(&block.reason_at) else {
            assert_eq!(ran.code, Some(0), "{ran:#?}");
            return None;
        };
        assert_eq!(ran.code, Some(block.code), "{ran:#?}");
        Some(reason.as_str().unwrap().to_owned())
    }
}

fn read_contract(host: &str, sandbox: &Sandbox) -> Contract {
    let path = format!(
        "{}/src/hosts/{host}/contract.json",
        env!("CARGO_MANIFEST_DIR")
    );
    let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
    let validator = Path::new(env!("CARGO_BIN_EXE_stop-validator"));
    let validator = validator.canonicalize().unwrap();
    let validator_in_shell = shlex::try_quote(validator.to_str().unwrap()).unwrap();
    let command = serde_json::from_str::<Contract>(&text).unwrap().command;
    let mut filled = text;
    for (name, value) in [
        ("$COMMAND", command.as_str()),
        ("$BIN/stop-validator", &validator_in_shell),
        ("$BIN", validator.parent().unwrap().to_str().unwrap()),
        ("$CWD", sandbox.path("work").to_str().unwrap()),
        ("$TMP", sandbox.root().to_str().unwrap()),
    ] {
        let string = Value::from(value).to_string();
        filled = filled.replace(name, &string[1..string.len() - 1]);
    }
    serde_json::from_str(&filled).unwrap()
}
