//! One ask through the real Maestri app, for people who have it. From a Maestri terminal:
//!
//! ```sh
//! MPO_LIVE_TARGET=Reviewer MPO_SMOKE_ARTIFACTS_DIR=smoke cargo test --test maestri live -- --ignored
//! ```

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use maestro::maestri::{Output, Tools};
use maestro::{Cancel, Env};
use serde_json::{Value, json};

use crate::terminal::{MPO, answer, terminal};

const PROMPT: &str = r"Reply with this word and nothing else, in a code span: pong\n$(x)";

struct Smoke {
    tools: Tools,
    /// This run's own folder, so that no later run overwrites a failure.
    artifacts: PathBuf,
}

impl Smoke {
    fn call(
        &self,
        tool: &str,
        arguments: &Value,
        is_good: impl Fn(&Output) -> bool,
    ) -> Result<Output, String> {
        let output = self.tools.call(tool, arguments, &Cancel::new());
        let record = json!({"tool": tool, "arguments": arguments, "text": output.text, "details": output.details});
        let calls = fs::File::options()
            .create(true)
            .append(true)
            .open(self.artifacts.join("calls.jsonl"));
        writeln!(calls.unwrap(), "{record}").unwrap();
        if !output.is_error && is_good(&output) {
            return Ok(output);
        }
        fs::write(
            self.artifacts.join("first-failure.json"),
            format!("{record:#}\n"),
        )
        .unwrap();
        Err(format!("{}\nSee {}", output.text, self.artifacts.display()))
    }
}

/// Sends one prompt, and stops at the first failure.
fn smoke(env: &Env) -> Result<(), String> {
    let target = env
        .get("MPO_LIVE_TARGET")
        .ok_or("set MPO_LIVE_TARGET to an idle Pi's name")?;
    let dir = env
        .path("MPO_SMOKE_ARTIFACTS_DIR")
        .ok_or("set MPO_SMOKE_ARTIFACTS_DIR")?;
    fs::create_dir_all(&dir).unwrap();
    let artifacts = tempfile::Builder::new()
        .prefix("run-")
        .tempdir_in(dir)
        .unwrap()
        .keep();
    let artifacts = artifacts.canonicalize().unwrap();
    // With a store of its own, the request is announced to no Pi in this terminal.
    let env = env.clone().with("XDG_STATE_HOME", &artifacts);
    let tools = Tools::new(&env, &artifacts, MPO).ok_or("run this in a Maestri terminal")?;
    let smoke = Smoke { tools, artifacts };

    smoke.call("maestri_list", &json!({}), |list| {
        list.text.contains(target)
    })?;
    smoke.call("maestri_check", &json!({"agent": target}), |_| true)?;
    let ask = json!({"agent": target, "prompt": PROMPT, "client_request_id": "smoke"});
    let id = answer(&smoke.call("maestri_ask_async", &ask, |_| true)?)["request_id"].take();
    let request = |action| json!({"action": action, "request_id": id});
    while answer(&smoke.call("maestri_ask_request", &request("status"), |_| true)?)["phase"]
        != "terminal"
    {
        std::thread::sleep(Duration::from_secs(1));
    }
    let is_pong = |result: &Output| {
        answer(result)["reply"] == "received" && result.text.contains(r"pong\n$(x)")
    };
    smoke
        .call("maestri_ask_request", &request("result"), is_pong)
        .map(drop)
}

#[test]
#[ignore = "needs the Maestri app, and types into the terminal that MPO_LIVE_TARGET names"]
fn the_real_app_carries_an_ask() {
    smoke(&Env::current()).unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn the_smoke_run_keeps_its_calls_and_its_first_failure() {
    let mut terminal = terminal();
    terminal.set("MPO_LIVE_TARGET", "Reviewer");
    terminal.set("MPO_SMOKE_ARTIFACTS_DIR", terminal.path("smoke"));
    assert!(smoke(&terminal.env).unwrap_err().contains("Looks fine."));
    terminal.sh(
        "smoke",
        "grep -q maestri_list */calls.jsonl && grep -q Looks */first-failure.json",
    );

    terminal.on("ask", r"reply='pong\n$(x)'");
    assert_eq!(smoke(&terminal.env), Ok(()));
}
