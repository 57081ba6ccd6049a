//! Long runs on Claude and GPT, and moving a session from one vendor to another.

use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::support::chat::{Api, Dialect, KEY, Turn, said_by};
use crate::support::hook::maestro;
use crate::support::sandbox::{Sandbox, wait_until};
use crate::{DELIVER, EDIT, Job, assert_has, bash, exits, json_lines, maestro_run, session_of};

/// A repository with a file of about 500 tokens, and the turn that reads it.
fn with_file() -> (Sandbox, impl Fn() -> Turn + Send + Sync) {
    let sandbox = Sandbox::new().with_repo();
    let file = sandbox.write("long.txt", "a line of some source code\n".repeat(60));
    (sandbox, move || {
        Turn::call("Read", json!({"file_path": file}))
    })
}

#[test]
fn two_hundred_turns_outlast_compactions_a_kill_and_a_resume() {
    for dialect in [Dialect::Anthropic, Dialect::OpenAi, Dialect::DeepSeek] {
        let ((mut sandbox, read), count) = (with_file(), AtomicUsize::new(0));
        let api = Api::answering(dialect, move |_| {
            match count.fetch_add(1, Ordering::SeqCst) {
                0 => bash(EDIT),
                100 => read().hanging(),
                1..100 | 101..200 => read(),
                200 => Turn::text("Edited."),
                201 => bash(DELIVER),
                _ => Turn::text("Pushed."),
            }
        });
        sandbox.set("MAESTRO_CONTEXT_WINDOW", "30000");
        let job = Job::with_api(sandbox, api.window(30_000));
        let mut command = job.command(&["--json", "--max-iterations", "300", "go"]);
        let output = std::fs::File::create(job.sandbox.path("events")).unwrap();
        let mut child = command.stdin(Stdio::null()).stdout(output).spawn().unwrap();
        wait_until("the hundredth turn", || job.api.turn_count() > 100);
        child.kill().and_then(|()| child.wait()).unwrap();
        let before_kill = job.api.summaries().len();

        let first = json_lines(job.sandbox.read("events").lines().next().unwrap()).remove(0);
        let ran = job.exits(
            0,
            &[
                "--max-iterations",
                "300",
                "--resume",
                first["sessionId"].as_str().unwrap(),
            ],
        );
        assert_eq!((&*ran.stdout, job.api.turn_count()), ("Pushed.\n", 203));
        assert!(before_kill > 1 && job.api.summaries().len() > before_kill + 1);
        assert_has(&job.told(), "You have uncommitted work: README");
        assert!(dialect == Dialect::DeepSeek || job.api.kept_reasoning() > 0);
    }
}

#[test]
fn a_session_moves_from_each_vendor_to_each_other() {
    let vendors = [
        (Dialect::Anthropic, "opus"),
        (Dialect::OpenAi, "gpt"),
        (Dialect::Kimi, "kimi"),
    ];
    let mut sandbox = Sandbox::new();
    let apis = vendors.map(|(dialect, model)| {
        let id = if dialect == Dialect::Kimi {
            "functions.Bash:0"
        } else {
            model
        };
        let api = Api::answering(dialect, move |body| {
            if body["messages"]
                .as_array()
                .unwrap()
                .iter()
                .rev()
                .take(2)
                .any(|last| last["role"] == "tool")
            {
                return Turn::text("Done.").thinking(&format!("{model}'s thought"));
            }
            let call = Turn::default().and_raw_call(id, "Bash", r#"{"command":"echo ran"}"#);
            call.thinking(&format!("{model}'s thought"))
        });
        sandbox.env = api.env(&sandbox.env);
        api
    });
    let first = exits(
        0,
        &mut maestro_run(&sandbox, &["--no-gate", "--model", "opus", "go"]),
    );
    for (earlier, at) in [1, 2, 0, 2, 1, 0].into_iter().enumerate() {
        let arguments = [
            "--no-gate",
            "--resume",
            session_of(&first),
            "--model",
            vendors[at].1,
            "more",
        ];
        exits(0, &mut maestro_run(&sandbox, &arguments));
        assert_eq!(said_by("tool", &apis[at].last_turn()).len(), earlier + 2);
        let body = apis[at].last_body().to_string();
        for (_, model) in vendors {
            assert_eq!(
                body.contains(&format!("{model}'s thought")),
                model == vendors[at].1,
                "{model} to {at}"
            );
        }
    }
    exits(
        0,
        &mut maestro_run(&sandbox, &["--no-gate", "--resume", session_of(&first)]),
    );
    assert_eq!(apis[0].turn_count(), 8, "the session keeps its last model");
}

#[test]
fn nine_tenths_of_a_50_turn_runs_input_are_read_from_the_cache() {
    for dialect in [Dialect::Anthropic, Dialect::OpenAi] {
        let (sandbox, read) = with_file();
        let job = Job::with_api(sandbox, Api::start(dialect, (0..49).map(|_| read())));
        let last = json_lines(&job.exits(0, &["--json", "go"]).stdout)
            .pop()
            .unwrap();
        let tokens = |kind: &str| last["usage"][kind].as_f64().unwrap();
        let share = tokens("cacheReadInputTokens") / tokens("inputTokens");
        println!("{dialect:?}: {share:.3}");
        assert!(job.api.turn_count() == 50 && share >= 0.9, "{last}");
        let shown = maestro(
            &job.sandbox,
            &["sessions", last["sessionId"].as_str().unwrap(), "--json"],
        );
        let shown: serde_json::Value = serde_json::from_str(&shown.stdout).unwrap();
        assert_eq!(
            shown["tokens"]["cache_write"],
            last["usage"]["cacheCreationInputTokens"]
        );
    }
}

#[test]
fn the_api_flag_goes_with_a_base_url_and_its_own_key() {
    for (dialect, api, model) in [
        (Dialect::Anthropic, "messages", "claude-opus-5-5"),
        (Dialect::OpenAi, "responses", "gpt-5"),
    ] {
        let (mut sandbox, server) = (Sandbox::new(), Api::start(dialect, []));
        sandbox.set("MAESTRO_API_KEY", KEY);
        let arguments = [
            "--base-url",
            &server.url(),
            "--api",
            api,
            "--model",
            model,
            "go",
        ];
        exits(0, &mut maestro_run(&sandbox, &arguments));
        assert_eq!(server.last_turn()["model"], model);
    }
    assert_has(
        &Job::new([]).exits(2, &["--api", "rest", "go"]).stderr,
        "responses",
    );
}

#[test]
fn an_overload_outlasts_the_usual_retries() {
    let busy = (0..5)
        .map(|_| Turn::error(529, "overloaded_error", "Overloaded").header("retry-after", "0"));
    let job = Job::with_api(Sandbox::new(), Api::start(Dialect::Anthropic, busy));
    assert_has(&job.exits(0, &["go"]).stderr, "Retry 5 in");
}
