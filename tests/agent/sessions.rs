//! Sessions on disk.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use maestro::agent::{ErrorKind, Event, Level, Message, PastEvent, Sessions};
use serde_json::{Value, json};

use crate::support::chat::{Api, Turn, messages, said_by};
use crate::support::sandbox::Sandbox;
use crate::{Notes, agent, assert_has, call_echo, echo, events, hang, reports};

pub const LOG: &str = "home/.maestro/sessions/s.jsonl";

pub fn rows(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn column(rows: &[Value], pointer: &str) -> Value {
    rows.iter()
        .map(|row| row.pointer(pointer).cloned())
        .collect()
}

fn roles(body: &Value) -> String {
    let roles: Vec<_> = messages(body)
        .iter()
        .map(|message| message["role"].as_str().unwrap())
        .collect();
    roles[1..].join(" ")
}

#[tokio::test]
async fn a_session_is_a_private_log_that_only_grows() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([call_echo("a")]));
    let agent = agent(&sandbox, &api).tool(echo());
    let query = agent.query("One").session_id("s").user_id("ann");
    query.session_metadata(json!({"ticket": 7})).await.unwrap();
    let first = sandbox.read(LOG);
    agent.query("Two").session_id("s").await.unwrap();

    assert!(sandbox.read(LOG).starts_with(&first));
    let rows = rows(&sandbox.read(LOG));
    let created = rows[0]["_meta"]["createdAt"].as_str().unwrap();
    created.parse::<jiff::Timestamp>().unwrap();
    let meta = json!({"version": 1, "cwd": sandbox.root(), "createdAt": created, "model": "deepseek-v4-pro",
        "sdkVersion": env!("CARGO_PKG_VERSION"), "userId": "ann", "metadata": {"ticket": 7}});
    assert_eq!(rows[0], json!({"_meta": meta}));
    assert_eq!(column(&rows[1..], "/_seq"), json!([0, 1, 2, 3, 4, 5]));
    assert_eq!(
        column(&rows[1..], "/origin"),
        json!(["human", null, "tool", null, "human", null])
    );
    assert_eq!(
        column(&rows[1..], "/usage/outputTokens"),
        json!([null, 10, null, 10, null, 10])
    );
    assert!(rows[1..].iter().all(|row| row["ts"].is_string()));
    assert_eq!(
        roles(&api.last_turn()),
        "user assistant tool assistant user"
    );
    for file in std::fs::read_dir(sandbox.path("home/.maestro/sessions")).unwrap() {
        assert_eq!(
            file.unwrap().metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
}

#[tokio::test]
async fn a_query_without_an_id_gets_a_new_one_and_a_later_meta_line_wins() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([]));
    let agent = agent(&sandbox, &api);
    let events = events(agent.query("One").session_metadata(json!(1))).await;
    let Event::Session { session_id } = &events[0] else {
        panic!("{events:?}")
    };
    session_id.parse::<uuid::Uuid>().unwrap();
    agent
        .query("Two")
        .session_id(session_id)
        .session_metadata(json!(2))
        .await
        .unwrap();
    let session = agent.sessions().unwrap().load(session_id).unwrap().unwrap();
    assert_eq!(
        (session.meta.metadata, session.messages.len()),
        (Some(json!(2)), 4)
    );
}

#[tokio::test]
async fn the_trajectory_counts_from_zero_in_each_query_and_may_fail() {
    let sandbox = Sandbox::new();
    let round = || call_echo("a").and_call("Nothing", json!({}));
    let api = Api::deepseek([
        round(),
        Turn::text("One"),
        call_echo("b"),
        Turn::text("Two"),
        round(),
    ]);
    let warnings = Notes::default();
    let log = warnings.clone();
    let agent = agent(&sandbox, &api)
        .tool(echo())
        .logger(move |level, line| log.add(format!("{level:?} {line}")));
    let sessions = agent.sessions().unwrap();
    assert_eq!(sessions.trajectory("s").unwrap(), []);
    let first = events(agent.query("Go").session_id("s")).await;
    agent.query("Go").session_id("s").await.unwrap();

    let mut steps = rows(&sandbox.read("home/.maestro/sessions/s.trajectory.jsonl"));
    for step in &mut steps {
        let version = step.as_object_mut().unwrap().remove("version");
        assert_eq!(version, Some(json!(1)));
    }
    // Only the gate reads this key, so a `Step` does not have it.
    let refused = steps[1].as_object_mut().unwrap().remove("refused");
    assert_eq!(refused, Some(json!(true)));
    assert_eq!(json!(sessions.trajectory("s").unwrap()), json!(steps));
    let report = reports(&first)[0];
    let step = json!({"seq": 0, "callId": report.tool_use_id, "name": "Echo", "startedAt": report.started_at,
        "durationMs": report.duration_ms, "isError": false, "resultPreview": "a"});
    assert_eq!(steps[0], step);
    assert_eq!(
        json!([column(&steps, "/seq"), column(&steps, "/isError")]),
        json!([[0, 1, 0], [false, true, false]])
    );

    sandbox.write("home/.maestro/sessions/t.trajectory.jsonl/in-the-way", "");
    agent.query("Go").session_id("t").await.unwrap();
    assert!(warnings.all()[0].starts_with("Warn cannot write"));
}

#[tokio::test]
async fn a_log_torn_at_any_byte_resumes_with_every_whole_line() {
    let sandbox = Sandbox::new();
    let api = Api::deepseek([call_echo("é").and_call("Echo", json!({"text": "b"}))]);
    let agent = agent(&sandbox, &api)
        .tool(echo())
        .disallow(["Bash", "Grep", "Glob", "Read", "Edit", "Write"]);
    agent.query("Go").session_id("s").await.unwrap();
    let sessions = agent.sessions().unwrap();
    let (log, whole) = (
        sandbox.read(LOG).into_bytes(),
        sessions.load("s").unwrap().unwrap().messages,
    );

    for at in 0..=log.len() {
        sandbox.write(LOG, &log[..at]);
        agent.query("Go on").session_id("s").await.unwrap();
        let finished = log[..(at + 1).min(log.len())]
            .split(|&byte| byte == b'\n')
            .count()
            .saturating_sub(2);
        let loaded = sessions.load("s").unwrap().unwrap().messages;
        assert_eq!(loaded[..finished], whole[..finished], "torn at {at}");
        assert_eq!(
            loaded.len(),
            finished + 2 + usize::from(finished == 2),
            "torn at {at}"
        );
    }
}

#[tokio::test]
async fn a_log_that_a_person_saved_loads_like_a_clean_one() {
    let (sandbox, api, warnings) = (Sandbox::new(), Api::deepseek([]), Notes::default());
    let call = json!([{"type": "tool_use", "id": "c", "name": "Echo", "input": {}}]);
    let stray = json!([{"type": "tool_result", "tool_use_id": "gone", "content": "x"}]);
    let lines = [
        format!("\u{feff}{}", json!({"role": "user", "content": "One"})),
        String::new(),
        json!({"role": "user", "content": stray}).to_string(),
        "not JSON".into(),
        json!({"role": "assistant", "content": call}).to_string(),
    ];
    sandbox.write(LOG, lines.join("\r\n"));
    let log = warnings.clone();
    let agent = agent(&sandbox, &api)
        .logger(move |level, line| log.add(format!("{} {line}", level == Level::Warn)));
    let before = agent
        .sessions()
        .unwrap()
        .load("s")
        .unwrap()
        .unwrap()
        .messages;
    assert_has(&json!(before[2]).to_string(), "interrupted");

    agent.query("Two").session_id("s").await.unwrap();
    assert_eq!(roles(&api.last_turn()), "user assistant tool user");
    assert!(warnings.all()[0].starts_with("true skipped 1 unreadable line"));
    assert_eq!(
        agent
            .sessions()
            .unwrap()
            .load("s")
            .unwrap()
            .unwrap()
            .messages[..3],
        before
    );
}

#[tokio::test]
async fn a_newer_or_foreign_file_gets_a_message_and_stays_as_it_is() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([]));
    let agent = agent(&sandbox, &api);
    for (text, cause) in [
        ("{\"_meta\":{\"version\":2}}\n", "update Maestro"),
        ("a,b\n1,2\n", "is not a session"),
    ] {
        sandbox.write(LOG, text);
        let error = agent.query("Go").session_id("s").await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Storage);
        assert_has(&error.message, cause);
        assert_eq!(
            agent.sessions().unwrap().sweep(Duration::ZERO).unwrap(),
            [""; 0]
        );
        assert_eq!(sandbox.read(LOG), text);
    }
}

#[tokio::test]
async fn one_query_holds_a_session_at_a_time() {
    let (sandbox, api) = (
        Sandbox::new(),
        Api::deepseek([Turn::call("Hang", json!({}))]),
    );
    let agent = agent(&sandbox, &api).tool(hang());
    let mut holder = agent.query("One").session_id("s").stream();
    while !matches!(holder.next().await.unwrap(), Event::ToolUse(_)) {}

    let sessions = agent.sessions().unwrap();
    assert_eq!(
        agent.query("Two").session_id("s").await.unwrap_err().kind,
        ErrorKind::SessionBusy
    );
    assert_eq!(
        sessions.delete("s").unwrap_err().kind,
        ErrorKind::SessionBusy
    );
    assert_eq!(sessions.sweep(Duration::ZERO).unwrap(), [""; 0]);
    drop(holder);
    assert_has(&sandbox.read(LOG), "interrupted");
    agent.query("Three").session_id("s").await.unwrap();
    assert_eq!(said_by("user", &api.last_turn()), ["One", "Three"]);
}

#[tokio::test]
async fn a_fork_takes_whole_rounds_and_goes_its_own_way() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([call_echo("a")]));
    let agent = agent(&sandbox, &api).tool(echo());
    agent.query("Go").session_id("s").await.unwrap();
    let (sessions, before) = (agent.sessions().unwrap(), sandbox.read(LOG));
    let whole = sessions.load("s").unwrap().unwrap().messages;

    for (index, kept) in [(0, 0), (1, 1), (2, 1), (3, 3), (4, 4)] {
        let id = sessions.fork("s", index).unwrap();
        agent.query("Else").session_id(&id).await.unwrap();
        let fork = sessions.load(&id).unwrap().unwrap();
        assert_eq!(
            (
                fork.meta.parent_session_id.as_deref(),
                fork.meta.forked_at_message_index
            ),
            (Some("s"), Some(kept))
        );
        assert_eq!(
            fork.messages[..=kept],
            [&whole[..kept], &[Message::user("Else")]].concat()
        );
    }
    assert_eq!(sandbox.read(LOG), before);
    assert_has(
        &sessions.fork("s", 5).unwrap_err().message,
        "only 4 messages",
    );
    assert_has(&sessions.fork("t", 0).unwrap_err().message, "no session t");
}

#[tokio::test]
async fn delete_and_sweep_take_all_of_a_sessions_files_and_no_others() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([]));
    let agent = agent(&sandbox, &api);
    for id in ["gone", "old", "young"] {
        agent.query("Go").session_id(id).await.unwrap();
        sandbox.sh(
            "home/.maestro/sessions",
            &format!("cp {id}.jsonl {id}.active.jsonl; : > {id}.trajectory.jsonl"),
        );
    }
    sandbox.write("home/.maestro/sessions/theirs.jsonl", "{}\n");
    for (name, days) in [
        ("old", 31),
        ("theirs", 31),
        ("young", 29),
        ("young.active", 31),
    ] {
        let file =
            File::open(sandbox.path(format!("home/.maestro/sessions/{name}.jsonl"))).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_hours(24 * days))
            .unwrap();
    }
    let sessions = Sessions::new(sandbox.path("home/.maestro/sessions"));
    assert_eq!(
        [
            sessions.delete("gone").unwrap(),
            sessions.delete("gone").unwrap()
        ],
        [true, false]
    );
    assert_eq!(sessions.load("gone").unwrap(), None);
    assert_eq!(sessions.sweep(Sessions::DEFAULT_MAX_AGE).unwrap(), ["old"]);
    let left = "theirs.jsonl young.active.jsonl young.jsonl young.trajectory.jsonl";
    assert_eq!(sandbox.sh("home/.maestro/sessions", "echo *"), left);
}

#[tokio::test]
async fn the_conversation_reader_fills_only_a_new_session() {
    let (sandbox, api, calls) = (Sandbox::new(), Api::deepseek([]), Notes::default());
    let seen = calls.clone();
    let agent = agent(&sandbox, &api).conversation_reader(move |session| {
        seen.add(json!([session.user_id, session.topic, session.group_id]).to_string());
        let record = [
            json!({"type": "user_message", "content": "Earlier"}),
            json!({"type": "tool_use", "id": "c", "name": "Echo", "input": {}}),
            json!({"type": "text", "content": "Yes"}),
            json!({"type": "result", "content": "Yes", "stopReason": "end_turn", "usage": {"inputTokens": 1, "outputTokens": 1}}),
        ];
        let record = record.map(|event| json!({"ts": "2026-01-01T00:00:00Z", "agent": "other", "event": event}));
        async move {
            session.user_id.ok_or("whose?")?;
            Ok(serde_json::from_value::<Vec<PastEvent>>(json!(record))?)
        }
    });
    for prompt in ["One", "Two"] {
        agent
            .query(prompt)
            .session_id("s")
            .user_id("ann")
            .topic("lunch")
            .group_id("g")
            .await
            .unwrap();
    }
    assert_eq!(calls.all(), [r#"["ann","lunch","g"]"#]);
    assert_eq!(said_by("user", &api.last_turn()), ["Earlier", "One", "Two"]);
    assert_eq!(said_by("assistant", &api.last_turn()), ["Yes", "Done."]);
    assert_eq!(
        agent.query("Go").await.unwrap_err().message,
        "the conversation reader failed: whose?"
    );
}
