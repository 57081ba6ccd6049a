//! `maestro run --no-gate` against `pi -p`, with a model that answers at once, in each API.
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

/// An API, by our name for it and Pi's.
struct Api {
    ours: &'static str,
    pi: &'static str,
    /// What each tool result in a request has once.
    result_mark: &'static str,
    /// The events of a reply.
    reply: fn(&Reply) -> Vec<Value>,
}

enum Reply<'a> {
    Text(&'a str),
    Call {
        id: String,
        tool: &'a str,
        arguments: &'a str,
    },
}

const APIS: [Api; 3] = [
    Api {
        ours: "chat",
        pi: "openai-completions",
        result_mark: r#""role":"tool""#,
        reply: chat,
    },
    Api {
        ours: "messages",
        pi: "anthropic-messages",
        result_mark: r#""tool_result""#,
        reply: messages,
    },
    Api {
        ours: "responses",
        pi: "openai-responses",
        result_mark: r#""function_call_output""#,
        reply: responses,
    },
];

fn main() -> ExitCode {
    let mut scores = Scores::default();
    for api in &APIS {
        measure(api, &mut scores);
    }
    scores.exit_code()
}

fn measure(api: &'static Api, scores: &mut Scores) {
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
            .map(|(tool, input)| model(api, tool, input, turns));
        let mut commands = [
            pi(&sandbox, api, &models[0]),
            ours(&sandbox, api, &models[1]),
        ];
        let peaks = commands
            .each_ref()
            .map(|command| peak_megabytes(&sandbox, command));
        let [pi, ours] = commands.each_mut().map(|command| || finish(command));
        let script = format!("for _ in $(seq {shells}); do bash -c 'cat file.txt'; done");
        let mut bare = || drop(sandbox.sh("work", &script));
        let [pi, ours, bare] = medians(ROUNDS, [&mut { pi }, &mut { ours }, &mut bare]);
        println!("{title}, in {}\n{}", api.ours, row("pi -p", pi, pi));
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
}

/// Calls `tool` until it has been shown `turns` good results, and then answers.
fn model(api: &'static Api, tool: &'static str, input: &Value, turns: usize) -> Server {
    let arguments = input.to_string();
    Server::start(move |request| {
        let count = |text: &str| memchr::memmem::find_iter(&request.body, text).count();
        let seen = count(MARK);
        let reply = if seen != count(api.result_mark) {
            Reply::Text("A tool failed.")
        } else if seen < turns {
            Reply::Call {
                id: format!("call_{seen}"),
                tool,
                arguments: &arguments,
            }
        } else {
            Reply::Text("Done.")
        };
        let event = |data: &Value| match data["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {data}\n\n"),
            None => format!("data: {data}\n\ndata: [DONE]\n\n"),
        };
        let events: Vec<_> = (api.reply)(&reply).iter().map(event).collect();
        Response::new(200, "text/event-stream", events.concat())
    })
}

fn chat(reply: &Reply) -> Vec<Value> {
    let (delta, finish_reason) = match reply {
        Reply::Text(text) => (json!({"content": text}), "stop"),
        Reply::Call {
            id,
            tool,
            arguments,
        } => {
            let function = json!({"name": tool, "arguments": arguments});
            (
                json!({"tool_calls": [{"index": 0, "id": id, "type": "function", "function": function}]}),
                "tool_calls",
            )
        }
    };
    vec![
        json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}}),
    ]
}

fn messages(reply: &Reply) -> Vec<Value> {
    let (block, delta, stop_reason) = match reply {
        Reply::Text(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Reply::Call {
            id,
            tool,
            arguments,
        } => (
            json!({"type": "tool_use", "id": id, "name": tool, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": arguments}),
            "tool_use",
        ),
    };
    vec![
        json!({"type": "message_start", "message": {"id": "msg", "content": [], "usage": {"input_tokens": 100}}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 10}}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(reply: &Reply) -> Vec<Value> {
    let item = match reply {
        Reply::Text(text) => json!({"type": "message", "id": "msg", "role": "assistant",
            "content": [{"type": "output_text", "text": text}]}),
        Reply::Call {
            id,
            tool,
            arguments,
        } => json!({"type": "function_call", "id": format!("fc_{id}"),
            "call_id": id, "name": tool, "arguments": arguments}),
    };
    let usage = json!({"input_tokens": 100, "output_tokens": 10, "total_tokens": 110});
    vec![
        json!({"type": "response.output_item.added", "output_index": 0, "item": item}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"status": "completed", "usage": usage}}),
    ]
}

fn pi(sandbox: &Sandbox, api: &Api, model: &Server) -> Command {
    let provider = json!({"baseUrl": model.url(), "api": api.pi, "apiKey": "made-up",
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

fn ours(sandbox: &Sandbox, api: &Api, model: &Server) -> Command {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_maestro"));
    command.args([
        "run",
        "--no-gate",
        "--base-url",
        &model.url(),
        "--api",
        api.ours,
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
