//! `maestro run --no-gate` against `pi -p`, with a model that answers at once.
//!
//! It needs the Pi that `tests/hosts/run.sh` installs, and GNU `time` for the peak memory.

#[allow(dead_code)]
#[path = "../tests/support/http.rs"]
mod http;
mod support;

use std::process::{Command, ExitCode};

use http::{Response, Server};
use serde_json::{Value, json};
use support::sandbox::{Sandbox, run};
use support::{Scores, medians, row};

const PI: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/hosts/node_modules/.bin/pi"
);
const ROUNDS: usize = 9;
/// Each tool result holds it once, and nothing else does.
const MARK: &str = "seen-by-the-model";

fn main() -> ExitCode {
    let mut scores = Scores::default();
    let sandbox = Sandbox::new().with_repo();
    let file = sandbox.write(
        "work/file.txt",
        format!("{MARK}\n{}", "a line of code\n".repeat(40)),
    );
    let read = [
        ("read", json!({"path": file})),
        ("Read", json!({"file_path": file})),
    ];
    let bash = ["bash", "Bash"].map(|tool| (tool, json!({"command": "cat file.txt"})));
    for (title, calls, turns, shells, speedup) in [
        ("One turn", &read, 0, 0, Some(20.0)),
        ("50 turns that read a file", &read, 50, 0, Some(10.0)),
        // No target: the commands alone take about a tenth of Pi's time.
        ("50 turns that run a command", &bash, 50, 50, None),
    ] {
        let models = calls
            .each_ref()
            .map(|(tool, input)| model(tool, input, turns));
        let mut commands = [pi(&sandbox, &models[0]), ours(&sandbox, &models[1])];
        let peaks = commands
            .each_ref()
            .map(|command| peak_megabytes(&sandbox, command));
        let [pi, ours] = commands.each_mut().map(|command| || finish(command));
        let script = format!("for _ in $(seq {shells}); do bash -c 'cat file.txt'; done");
        let mut bare = || drop(sandbox.sh("work", &script));
        let [pi, ours, bare] = medians(ROUNDS, [&mut { pi }, &mut { ours }, &mut bare]);
        println!("{title}\n{}", row("pi -p", pi, pi));
        let what = format!(
            "maestro run ({:.0} times as fast)",
            pi.div_duration_f64(ours)
        );
        if let Some(speedup) = speedup {
            scores.at_most(&what, ours, pi, 1.0 / speedup);
        } else {
            println!("{}", row(&what, ours, pi));
            println!("{}", row("the commands, from a shell loop", bare, pi));
        }
        scores.memory_at_most("maestro run's peak memory", peaks[1], peaks[0], 0.2);
    }
    scores.exit_code()
}

/// Calls `tool` until it has been shown `turns` good results, and then answers.
fn model(tool: &str, input: &Value, turns: usize) -> Server {
    let function = json!({"name": tool, "arguments": input.to_string()});
    Server::start(move |request| {
        let count = |text: &str| memchr::memmem::find_iter(&request.body, text).count();
        let seen = count(MARK);
        let (delta, finish_reason) = if seen != count(r#""role":"tool""#) {
            (json!({"content": "A tool failed."}), "stop")
        } else if seen < turns {
            let call = json!({"index": 0, "id": format!("call_{seen}"), "type": "function", "function": function});
            (json!({"tool_calls": [call]}), "tool_calls")
        } else {
            (json!({"content": "Done."}), "stop")
        };
        let chunk = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}});
        Response::new(
            200,
            "text/event-stream",
            format!("data: {chunk}\n\ndata: [DONE]\n\n"),
        )
    })
}

fn pi(sandbox: &Sandbox, model: &Server) -> Command {
    let provider = json!({"baseUrl": model.url(), "api": "openai-completions", "apiKey": "made-up",
        "models": [{"id": "m"}]});
    sandbox.write(
        "home/.pi/agent/models.json",
        json!({"providers": {"mock": provider}}).to_string(),
    );
    let mut command = sandbox.command(PI);
    command
        .env("PI_OFFLINE", "1")
        .args(["--model", "mock/m", "-p", "go"]);
    command
}

fn ours(sandbox: &Sandbox, model: &Server) -> Command {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_maestro"));
    command.args([
        "run",
        "--no-gate",
        "--base-url",
        &model.url(),
        "--model",
        "m",
        "go",
    ]);
    command
}

fn finish(command: &mut Command) {
    let ran = run(command);
    assert_eq!(
        (ran.code, ran.stdout.trim()),
        (Some(0), "Done."),
        "{ran:#?}"
    );
}

fn peak_megabytes(sandbox: &Sandbox, command: &Command) -> f64 {
    let variables = command
        .get_envs()
        .filter_map(|(name, value)| Some((name, value?)));
    let mut timed = sandbox.command("time");
    timed
        .args(["--format=%M", "--output=../peak"])
        .envs(variables);
    finish(timed.arg(command.get_program()).args(command.get_args()));
    sandbox.read("peak").trim().parse::<f64>().unwrap() / 1024.0
}
