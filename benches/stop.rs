//! What a stop costs: beside an empty static program, `git status`, and the usual script hook.

mod support;

use std::fs::File;
use std::process::{Command, ExitCode, Stdio};

use serde_json::json;
use support::sandbox::Sandbox;
use support::{Scores, medians, row};

const VALIDATOR: &str = env!("CARGO_BIN_EXE_stop-validator");
const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/baseline/stop-hook.py");
const FILES_PER_FOLDER: usize = 100;

fn main() -> ExitCode {
    let mut scores = Scores::default();
    left_alone(&mut scores);
    quiet_stop(&mut scores, 1000, 200, 1.5);
    quiet_stop(&mut scores, 100_000, 25, 1.15);
    scores.exit_code()
}

/// Runs `command`, which must allow the stop, with `event` on its stdin.
fn send(sandbox: &Sandbox, command: &mut Command, event: &str) {
    let status = command
        .stdin(File::open(sandbox.path(event)).unwrap())
        .stdout(Stdio::null())
        .status();
    assert!(status.unwrap().success(), "{command:?}");
}

fn write_events(sandbox: &Sandbox) {
    for event in ["SessionStart", "Stop"] {
        let payload =
            json!({"session_id": "bench", "cwd": sandbox.path("work"), "hook_event_name": event});
        sandbox.write(event, payload.to_string());
    }
}

fn left_alone(scores: &mut Scores) {
    let sandbox = Sandbox::new().with_repo();
    write_events(&sandbox);
    sandbox.sh(
        "",
        "echo 'int main(void) { return 0; }' | cc -O2 -static -x c -o empty -",
    );
    let mut commands =
        [sandbox.path("empty"), VALIDATOR.into()].map(|program| sandbox.command(program));
    let [empty, ours] = commands
        .each_mut()
        .map(|command| || send(&sandbox, command, "Stop"));
    let [empty, ours] = medians(1000, [&mut { empty }, &mut { ours }]);
    let [script] = medians(
        20,
        [&mut || send(&sandbox, &mut sandbox.command(SCRIPT), "Stop")],
    );
    println!(
        "A session that is left alone\n{}",
        row("an empty static C program", empty, empty)
    );
    scores.at_most("stop-validator", ours, empty, 2.0);
    println!("{}", row("the usual script", script, empty));
}

/// The session has committed and pushed, and its remote is not GitHub.
fn quiet_stop(scores: &mut Scores, files: usize, rounds: usize, target: f64) {
    let mut sandbox = Sandbox::new().with_repo();
    sandbox.set("MAESTRO_ENFORCE", "1");
    write_events(&sandbox);
    for file in 0..files {
        sandbox.write(
            format!(
                "work/d{}/f{}",
                file / FILES_PER_FOLDER,
                file % FILES_PER_FOLDER
            ),
            "text\n".repeat(400),
        );
    }
    // git rereads every file that is as young as its index.
    sandbox.sh(
        "work",
        "sleep 1 && git add . && git commit -qm files && git push -q && sleep 1 && git status",
    );
    send(&sandbox, &mut sandbox.command(VALIDATOR), "SessionStart");
    sandbox.sh(
        "work",
        "echo x >> README && sleep 1 && git commit -qam work && git push -q && sync",
    );

    let git = sandbox.sh("", "command -v git");
    let mut commands = [git.as_str(), VALIDATOR].map(|program| sandbox.command(program));
    commands[0].arg("status");
    let [status, ours] = commands
        .each_mut()
        .map(|command| || send(&sandbox, command, "Stop"));
    let [status, ours] = medians(rounds, [&mut { status }, &mut { ours }]);
    let [script] = medians(
        10,
        [&mut || send(&sandbox, &mut sandbox.command(SCRIPT), "Stop")],
    );
    let log = sandbox.sh("home/.maestro/gate/logs", "cat *");
    assert_eq!(
        log.matches(r#""outcome":"done""#).count(),
        rounds + 1,
        "each stop must be judged"
    );
    println!(
        "A stop with nothing to report, {files} files\n{}",
        row("git status", status, status)
    );
    scores.at_most("stop-validator", ours, status, target);
    println!("{}", row("the usual script", script, status));
}
