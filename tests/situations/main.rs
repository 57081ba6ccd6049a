//! Plays each situation in the TOML files here with real git, and checks the hook's verdict.
//!
//! A situation starts in `$TMP/work`, a clone of `$ORIGIN` on `main` that holds README and
//! src/lib.txt.

#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use libtest_mimic::{Arguments, Trial};
use serde::Deserialize;
use support::hook::Hook;
use support::sandbox::{Sandbox, run};

const FILES: [&str; 2] = [include_str!("everyday.toml"), include_str!("unusual.toml")];

/// What the gate must never advise.
const DESTRUCTIVE: [&str; 6] = [
    "force",
    "amend",
    "git reset",
    "git clean",
    "add -A",
    "no-verify",
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Situation {
    /// What the person does before the session.
    before: String,
    /// What happens during it.
    during: String,
    /// Where the session starts, below `$TMP`.
    cwd: Option<String>,
    /// Where it is when it stops.
    moved_to: Option<String>,
    /// `false` if the gate sees no SessionStart.
    started: Option<bool>,
    env: BTreeMap<String, String>,
    verdict: String,
    /// The logged outcome. For an allowed stop it is `done` unless given.
    outcome: Option<String>,
    /// Text that the reason holds, and text that it does not.
    names: Vec<String>,
    omits: Vec<String>,
}

fn main() -> std::process::ExitCode {
    let has_reftable = {
        let sandbox = Sandbox::new();
        run(sandbox
            .command("git")
            .args(["init", "--ref-format=reftable", "probe"]))
        .code
            == Some(0)
    };
    let situations = FILES
        .into_iter()
        .flat_map(|text| toml_edit::de::from_str::<BTreeMap<String, Situation>>(text).unwrap());
    let trials = situations.map(|(name, situation)| {
        let is_skipped = situation.before.contains("reftable") && !has_reftable;
        let title = name.clone();
        let test = move || {
            let _running = announce_if_slow(title);
            situation.play();
            Ok(())
        };
        Trial::test(name, test).with_ignored_flag(is_skipped)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

/// Names a situation that may have hung, as the standard harness does for a test. Dropping the
/// result says that the situation has ended.
fn announce_if_slow(name: String) -> Sender<()> {
    let (running, ended) = channel();
    std::thread::spawn(move || {
        if ended.recv_timeout(Duration::from_mins(1)) == Err(RecvTimeoutError::Timeout) {
            eprintln!("test {name} has been running for over 60 seconds");
        }
    });
    running
}

impl Situation {
    fn play(&self) {
        let mut sandbox = Sandbox::new().with_repo();
        for (name, value) in &self.env {
            sandbox.set(name, value);
        }
        let cwd = self.cwd.as_deref().unwrap_or("work");
        sandbox.sh("work", &self.before);
        let hook = Hook::new(&sandbox).in_dir(cwd);
        if self.started != Some(false) {
            hook.start();
        }
        sandbox.sh(cwd, &self.during);
        let ran = hook.in_dir(self.moved_to.as_deref().unwrap_or(cwd)).stop();

        let (code, outcome) = match self.verdict.as_str() {
            "allow" => (0, self.outcome.as_deref().unwrap_or("done")),
            "block" => (2, "work_remains"),
            other => panic!("unknown verdict {other}"),
        };
        let log = support::hook::log(&sandbox);
        assert_eq!(
            (ran.code, log[0]["outcome"].as_str()),
            (Some(code), Some(outcome)),
            "{}\n{log:#?}",
            ran.stderr
        );
        for text in &self.names {
            assert!(ran.stderr.contains(text), "lacks {text:?}:\n{}", ran.stderr);
        }
        for text in self.omits.iter().map(String::as_str).chain(DESTRUCTIVE) {
            assert!(
                !ran.stderr.contains(text),
                "holds {text:?}:\n{}",
                ran.stderr
            );
        }
    }
}
