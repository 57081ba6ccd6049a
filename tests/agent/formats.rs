//! Stored sessions keep opening, in the loop and in the analyzer.

use maestro::agent::StopVerdict;
use serde_json::{Value, json};

use crate::support::chat::{Api, Turn, said_by};
use crate::support::sandbox::{Sandbox, fixture, run};
use crate::{agent, assert_has, call_echo, echo};

#[tokio::test]
async fn a_session_of_format_1_resumes_from_its_summary() {
    let sandbox = Sandbox::new();
    let work = sandbox.write("work/notes.txt", "milk\n");
    for suffix in ["", ".active", ".trajectory"] {
        let sample =
            std::fs::read_to_string(fixture(&format!("formats/session-v1{suffix}.jsonl"))).unwrap();
        let sample = sample.replace("/home/dev/project", sandbox.path("work").to_str().unwrap());
        sandbox.write(format!("home/.maestro/sessions/s{suffix}.jsonl"), sample);
    }
    let api = Api::deepseek([Turn::call(
        "Write",
        json!({"file_path": work, "content": "eggs\n"}),
    )]);
    let agent = agent(&sandbox, &api);
    let sessions = agent.sessions().unwrap();
    let session = sessions.load("s").unwrap().unwrap();
    assert_eq!(session.messages.len(), 12);
    assert_eq!(
        json!([session.meta.user_id, session.meta.metadata]),
        json!(["ann", {"ticket": 7}])
    );
    let steps: Vec<_> = sessions
        .trajectory("s")
        .unwrap()
        .into_iter()
        .map(|step| (step.name, step.is_error))
        .collect();
    assert_eq!(
        json!(steps),
        json!([["Read", false], ["Read", false], ["Nothing", true]])
    );

    agent.query("Now eggs.").session_id("s").await.unwrap();
    let users = said_by("user", &api.last_turn());
    assert_eq!(users[0], "What is on the list?");
    assert_has(&users[1], "<compacted-history>");
    assert_eq!(
        users[users.len() - 3..],
        ["Thanks.", "Anything else?", "Now eggs."]
    );
    assert_eq!(
        sandbox.read("work/notes.txt"),
        "eggs\n",
        "the session remembers what it has read"
    );
}

#[tokio::test]
async fn the_analyzer_reads_what_the_loop_writes() {
    let sandbox = Sandbox::new();
    let api = Api::deepseek([
        call_echo("a").and_call("Nothing", json!({})),
        Turn::text("Shall I go on?"),
    ]);
    let agent = agent(&sandbox, &api)
        .tool(echo())
        .max_iterations(20)
        .on_stop(|stop| async move {
            let is_early = stop.text.ends_with('?');
            Ok(if is_early {
                StopVerdict::SendBack("Commit first.".into())
            } else {
                StopVerdict::Allow
            })
        });
    let first = agent.query("Fix it").session_id("s").await.unwrap().usage;
    let second = agent
        .query("go on")
        .session_id("s")
        .compact_first()
        .await
        .unwrap()
        .usage;
    let fork = agent.sessions().unwrap().fork("s", 6).unwrap();

    let analyzed = |id: &str| -> Value {
        let ran = run(sandbox
            .command(env!("CARGO_BIN_EXE_maestro"))
            .args(["sessions", id, "--json"]));
        serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"))
    };
    let session = analyzed("s");
    let pointers = [
        "/human_messages",
        "/nudges",
        "/tool_calls",
        "/tool_errors",
        "/cwd",
    ];
    let found = pointers.map(|pointer| session.pointer(pointer));
    assert_eq!(
        json!(found),
        json!([2, 1, 2, 1, sandbox.root()]),
        "{session:#}"
    );
    assert_eq!(session["tokens"]["output"], 40);
    assert!(
        session["tokens"]["total"].as_u64().unwrap()
            <= first.input_tokens + second.input_tokens + 50
    );
    assert_has(&session.to_string(), "Commit first.");
    assert!(!session.to_string().contains("system-reminder"));
    assert_eq!(analyzed(&fork)["human_messages"], 0);
}

#[tokio::test]
async fn a_trajectory_carries_its_version_and_a_newer_one_is_refused() {
    const TRAJECTORY: &str = "home/.maestro/sessions/s.trajectory.jsonl";
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([call_echo("a")]));
    let agent = agent(&sandbox, &api).tool(echo());
    agent.query("Go").session_id("s").await.unwrap();
    let sessions = agent.sessions().unwrap();
    assert_eq!(sessions.trajectory("s").unwrap()[0].name, "Echo");

    let written = sandbox.read(TRAJECTORY);
    assert_has(&written, r#""version":1"#);
    sandbox.write(TRAJECTORY, written + "{\"version\":2}\n");
    let error = sessions.trajectory("s").unwrap_err();
    assert_has(&error.message, "is in format 2");
}
