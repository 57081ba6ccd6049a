//! What a stop costs: beside an empty static program, `git status`, and the usual script hook.
//!
//! With `--order` it times nothing, and writes the order in which the hooks are linked.

mod support;

use std::fs::File;
use std::process::{Command, ExitCode, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};
use support::sandbox::Sandbox;
use support::transcript::Transcript;
use support::{Scores, medians, medians_after, order, row};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/baseline/stop-hook.py");
const FILES_PER_FOLDER: usize = 100;
const MEGABYTE: usize = 1_000_000;
/// The transcript of an ordinary task: some fifty calls.
const USUAL_TRANSCRIPT: usize = MEGABYTE / 5;

/// The hook as it is delivered.
static VALIDATOR: LazyLock<String> = LazyLock::new(|| install_hook(&[]));

/// Builds it with a profile of its own, and copies it as `install.sh` does. The linker's own output
/// lies in the page cache in smaller pieces, and so starts more slowly.
fn install_hook(cargo_options: &[&str]) -> String {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build-hooks",
        "--locked",
        "--message-format",
        "json-render-diagnostics",
    ]);
    cargo.args(cargo_options);
    let built = cargo.stderr(Stdio::inherit()).output().unwrap();
    let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>();
    let mut executables =
        messages.filter_map(|message| Some(message.ok()?["executable"].as_str()?.to_owned()));
    let built = executables.find(|path| path.ends_with("/stop-validator"));
    let installed = concat!(env!("CARGO_TARGET_TMPDIR"), "/stop-validator");
    let mut install = Command::new("install");
    install.args(["-m", "755", &built.expect("the hooks build"), installed]);
    assert!(install.status().unwrap().success());
    installed.to_owned()
}

fn main() -> ExitCode {
    if std::env::args().any(|argument| argument == "--order") {
        write_order();
        return ExitCode::SUCCESS;
    }
    let mut scores = Scores::default();
    left_alone(&mut scores);
    quiet_stop(&mut scores, 1000, 200, 1.4);
    quiet_stop(&mut scores, 100_000, 25, 1.15);
    later_stop(&mut scores);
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

/// A terminal in which nothing was set.
fn left_alone(scores: &mut Scores) {
    let mut sandbox = Sandbox::new().with_repo();
    sandbox.set("CLAUDE_CODE_SESSION_ATTENDED", "1");
    for event in ["Stop", "UserPromptSubmit"] {
        let payload = json!({"session_id": "bench", "cwd": sandbox.path("work"),
            "hook_event_name": event, "prompt": "Fix the off-by-one in the pager"});
        sandbox.write(event, payload.to_string());
    }
    sandbox.sh(
        "",
        "echo 'int main(void) { return 0; }' | cc -O2 -static -x c -o empty -",
    );
    sandbox.program("git", "touch $TMP/ran-git");
    let mut empty = sandbox.command(sandbox.path("empty"));
    let (mut stop, mut prompt) = (sandbox.command(&*VALIDATOR), sandbox.command(&*VALIDATOR));
    let [empty, stop, prompt] = medians(
        1000,
        [
            &mut || send(&sandbox, &mut empty, "Stop"),
            &mut || send(&sandbox, &mut stop, "Stop"),
            &mut || send(&sandbox, &mut prompt, "UserPromptSubmit"),
        ],
    );
    assert!(!sandbox.path("ran-git").exists(), "git must not run");
    std::fs::remove_file(sandbox.path("bin/git")).unwrap();
    let [script] = medians(
        20,
        [&mut || send(&sandbox, &mut sandbox.command(SCRIPT), "Stop")],
    );
    println!(
        "A terminal at the level off\n{}",
        row("an empty static C program", empty, empty)
    );
    scores.at_most("stop-validator, at a stop", stop, empty, 2.0);
    scores.at_most("stop-validator, at a prompt", prompt, empty, 2.0);
    println!("{}", row("the usual script", script, empty));
}

/// A session that has committed and pushed, to a remote that is on no forge.
fn session(hook: &str, files: usize, transcript_bytes: usize) -> (Sandbox, Transcript) {
    let mut sandbox = Sandbox::new().with_repo();
    sandbox.set("MAESTRO_ENFORCE", "1");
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
    let mut transcript = Transcript::new(&sandbox);
    write_event(&sandbox, "SessionStart", &transcript, "");
    send(&sandbox, &mut sandbox.command(hook), "SessionStart");
    transcript.fill(transcript_bytes);
    transcript.run(
        &sandbox,
        "echo x >> README && sleep 1 && git commit -qam work && git push -q",
    );
    take_turn(&sandbox, &mut transcript);
    sandbox.sh("", "sync");
    (sandbox, transcript)
}

fn write_event(sandbox: &Sandbox, event: &str, transcript: &Transcript, last_message: &str) {
    let payload = json!({"session_id": "bench", "cwd": sandbox.path("work"), "hook_event_name": event,
        "transcript_path": transcript.path, "last_assistant_message": last_message});
    sandbox.write(event, payload.to_string());
}

fn take_turn(sandbox: &Sandbox, transcript: &mut Transcript) {
    let answer = transcript.turn();
    write_event(sandbox, "Stop", transcript, &answer);
}

fn assert_all_done(sandbox: &Sandbox, stops: usize) {
    let log = sandbox.sh("home/.maestro/gate/logs", "cat *");
    let done = log.matches(r#""outcome":"done""#).count();
    assert_eq!(done, stops, "each stop must be judged");
}

/// The transcript gains a turn before each stop, and the repository nothing.
fn quiet_stop(scores: &mut Scores, files: usize, rounds: usize, target: f64) {
    let (sandbox, mut transcript) = session(&VALIDATOR, files, USUAL_TRANSCRIPT);
    let git = sandbox.sh("", "command -v git");
    let mut commands = [&git, &*VALIDATOR].map(|program| sandbox.command(program));
    commands[0].arg("status");
    let [status, ours] = commands
        .each_mut()
        .map(|command| || send(&sandbox, command, "Stop"));
    let [status, ours] = medians_after(
        rounds,
        || take_turn(&sandbox, &mut transcript),
        [&mut { status }, &mut { ours }],
    );
    let [script] = medians(
        10,
        [&mut || send(&sandbox, &mut sandbox.command(SCRIPT), "Stop")],
    );
    assert_all_done(&sandbox, rounds + 1);
    println!(
        "A stop with nothing to report, {files} files\n{}",
        row("git status", status, status)
    );
    scores.at_most("stop-validator", ours, status, target);
    println!("{}", row("the usual script", script, status));

    sandbox.program("git", &format!("echo >> $TMP/children; exec {git} \"$@\""));
    take_turn(&sandbox, &mut transcript);
    send(&sandbox, &mut sandbox.command(&*VALIDATOR), "Stop");
    assert_eq!(sandbox.read("children"), "\n", "git must run once");
}

/// The first round, which is not timed, reads each transcript whole.
fn later_stop(scores: &mut Scores) {
    const ROUNDS: usize = 100;
    let (short, mut short_log) = session(&VALIDATOR, 1000, 2 * MEGABYTE);
    let (long, mut long_log) = session(&VALIDATOR, 1000, 200 * MEGABYTE);
    let stop = |sandbox: &Sandbox| send(sandbox, &mut sandbox.command(&*VALIDATOR), "Stop");
    let take_turns = || {
        take_turn(&short, &mut short_log);
        take_turn(&long, &mut long_log);
    };
    let [at_short, at_long] = medians_after(
        ROUNDS,
        take_turns,
        [&mut || stop(&short), &mut || stop(&long)],
    );
    assert_all_done(&short, ROUNDS + 1);
    assert_all_done(&long, ROUNDS + 1);
    println!(
        "A later stop, 1000 files\n{}",
        row("at the end of a 2 MB transcript", at_short, at_short)
    );
    scores.at_most("at the end of a 200 MB transcript", at_long, at_short, 1.5);
}

/// The second stop is traced, since it reads what the first has kept.
fn write_order() {
    let hook = install_hook(&[
        "--config",
        "profile.hooks.package.maestro-hooks.strip=false",
    ]);
    let (sandbox, mut transcript) = session(&hook, 1000, USUAL_TRANSCRIPT);
    send(&sandbox, &mut sandbox.command(&hook), "Stop");
    take_turn(&sandbox, &mut transcript);
    let (mut valgrind, profile) = (sandbox.command("valgrind"), sandbox.path("profile"));
    order::trace(&mut valgrind, &hook, &profile);
    send(&sandbox, &mut valgrind, "Stop");
    assert_all_done(&sandbox, 2);
    order::write_script(&profile);
}
