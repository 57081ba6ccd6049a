//! Servers that die, hang or flood.

use maestro::Cancel;
use maestro::agent::ErrorKind;

use super::*;

const SHORT: Duration = Duration::from_millis(300);
const PING: &str = r#"{"jsonrpc":"2.0","id":7,"method":"ping"}"#;
const NOTE: &str =
    r#"{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"x"}}"#;

#[tokio::test]
async fn a_server_that_cannot_start_is_skipped_with_the_cause() {
    let harness = Harness::new();
    let missing = harness.skipped(McpServer::stdio("no-such-server")).await;
    assert!(
        missing.starts_with("cannot run `no-such-server` in /") && missing.contains("No such file"),
        "{missing}"
    );
    let fake = harness.fake(&["one"]);
    let misplaced = harness.skipped(fake.server().header("a", "b")).await;
    assert!(
        misplaced.starts_with("headers are for a server with a URL"),
        "{misplaced}"
    );
    fake.on("initialize", "refuse -32000 'not today'");
    assert_eq!(
        harness.skipped(fake.server()).await,
        "not today (error -32000)"
    );
    fake.on(
        "start",
        r#"printf '\033[31mbad token %s\033[0m\n' "$NOTES_TOKEN" >&2; exit 3"#,
    );
    let cause = harness
        .skipped(fake.server().env("NOTES_TOKEN", "hunter2hunter2"))
        .await;
    assert_eq!(
        cause,
        "it exited with code 3; its stderr ends: bad token [REDACTED]"
    );
    assert!(
        harness
            .log
            .lock()
            .unwrap()
            .contains(&(Level::Debug, "MCP server s: bad token [REDACTED]".into()))
    );
}

#[tokio::test]
async fn a_failed_server_costs_the_others_nothing_and_the_next_query_tries_it_again() {
    let harness = Harness::new();
    let (flaky, good) = (
        harness.fake(&["one"]),
        Fake::new(&harness.sandbox, "good", &["two"]),
    );
    flaky.on("start", "exit 1");
    let agent = harness
        .with(flaky.server())
        .mcp_server("good", good.server());
    let events = events(agent.query("mcp__good__two")).await;
    assert_eq!(
        statuses(&events),
        ["MCP server s is skipped: it exited with code 1"]
    );
    assert_eq!(answer_of(&events).content, "ran two");
    flaky.on("start", "");
    assert_eq!(ask(&agent, "mcp__s__one").await, ["ran one"]);
}

#[tokio::test]
async fn a_server_that_hangs_or_floods_at_the_start_is_skipped_and_killed() {
    let harness = Harness::new();
    let fake = harness.fake(&["one"]);
    let notes = format!("exec yes '{NOTE}'");
    for code in [
        "exec sleep 600",
        "exec yes",
        "exec cat /dev/zero",
        "exec yes >&2",
        &notes,
    ] {
        // The descriptor keeps stdout open where the program writes elsewhere.
        fake.on("start", &format!("exec 9>&1; {code}"));
        let cause = harness.skipped(fake.server().startup_timeout(SHORT)).await;
        assert!(
            cause.starts_with("no answer within 300ms") && cause.len() < 1000,
            "{code}: {cause}"
        );
        until(|| !fake.alive().contains(&true)).await;
    }
}

#[tokio::test]
async fn an_endless_list_of_tools_is_refused() {
    let harness = Harness::new();
    let fake = harness.fake(&[]);
    for tools in [&[][..], &["one"; 1000]] {
        let endless = json!({"tools": page(tools)["tools"], "nextCursor": "0"});
        fake.write("page.0", &endless.to_string());
        assert_eq!(
            harness.skipped(fake.server()).await,
            "its list of tools goes past 5000 tools, 1000 pages or 16 MiB"
        );
    }
    assert_eq!(fake.heard("tools/list").len(), 1000 + 6);
}

#[tokio::test]
async fn a_server_that_dies_in_a_call_gives_an_error_and_is_replaced_for_the_next() {
    let harness = Harness::new();
    let fake = harness.fake(&["pid", "crash"]);
    fake.on("crash", "echo 'out of memory' >&2; kill -KILL $$");
    let results = ask(
        &harness.with(fake.server()),
        "mcp__s__pid mcp__s__crash mcp__s__pid",
    )
    .await;
    let starts = fake.starts();
    let crashed = failure("it was killed by SIGKILL; its stderr ends: out of memory");
    assert_eq!(results, [&*starts[0], &crashed, &starts[1]]);
    assert_eq!(fake.heard("tools/call").len(), 3, "a call was repeated");
}

#[tokio::test]
async fn a_call_that_times_out_or_is_refused_leaves_the_server_running() {
    let harness = Harness::new();
    let fake = harness.fake(&["ignore", "refuse"]);
    fake.on("ignore", "");
    fake.on("refuse", "refuse -32602 'wrong arguments'");
    let hasty = harness.with(fake.server().timeout(SHORT));
    assert_eq!(
        ask(&hasty, "mcp__s__ignore mcp__s__ignore").await,
        vec![failure("no answer within 300ms"); 2]
    );
    until(|| fake.heard("notifications/cancelled").len() == 2).await;
    assert_eq!(fake.alive(), [true]);
    let results = ask(
        &harness.with(fake.server()),
        "mcp__s__refuse mcp__s__refuse",
    )
    .await;
    assert_eq!(results, vec![failure("wrong arguments (error -32602)"); 2]);
    assert_eq!(fake.starts().len(), 2);
}

#[tokio::test]
async fn a_server_that_has_hung_is_replaced() {
    let harness = Harness::new();
    let fake = harness.fake(&["pid", "hang"]);
    fake.on("hang", "say bye; exec sleep 600");
    let agent = harness.with(fake.server().startup_timeout(Duration::from_secs(8)));
    ask(&agent, "mcp__s__hang").await;
    assert_eq!(ask(&agent, "mcp__s__pid").await, fake.starts()[1..]);
    until(|| fake.alive() == [false, true]).await;
}

#[tokio::test]
async fn a_cancel_or_a_drop_ends_the_call_and_not_the_server() {
    let harness = Harness::new();
    let fake = harness.fake(&["pid", "ignore"]);
    fake.on("ignore", "");
    let (agent, cancel) = (harness.with(fake.server()), Cancel::new());
    let calls = |count| {
        until({
            let fake = fake.clone();
            move || fake.heard("tools/call").len() == count
        })
    };
    let query = agent.query("mcp__s__ignore").cancel_on(cancel.clone());
    let (end, ()) = tokio::join!(query.into_future(), async {
        calls(1).await;
        cancel.cancel();
    });
    assert_eq!(end.unwrap_err().kind, ErrorKind::Cancelled);
    tokio::select! {
        end = agent.query("mcp__s__ignore").into_future() => panic!("{end:?}"),
        () = calls(2) => {}
    }
    assert_eq!(ask(&agent, "mcp__s__pid").await, fake.starts());
    let ids = |method, pointer| -> Vec<_> {
        fake.heard(method)
            .iter()
            .map(|message| message.pointer(pointer).cloned())
            .collect()
    };
    assert_eq!(
        ids("notifications/cancelled", "/params/requestId"),
        ids("tools/call", "/id")[..2]
    );
}

#[tokio::test]
async fn noise_on_both_streams_is_passed_over_and_little_of_it_is_logged() {
    let harness = Harness::new();
    let fake = harness.fake(&["chatter"]);
    fake.on("start", "echo 'Listening on stdio'");
    fake.on(
        "chatter",
        &format!(
            "head -c 5000000 /dev/zero | tr '\\0' x >&2; yes | head -n 200000 >&2
        yes '{NOTE}' | head -n 5000; printf '\\377\\r\\n\\n'; say through"
        ),
    );
    assert_eq!(
        ask(&harness.with(fake.server()), "mcp__s__chatter").await,
        ["through"]
    );
    let log = harness.log.lock().unwrap();
    assert!((1..20_000).contains(&log.len()), "{}", log.len());
    assert!(log.iter().all(|(_, line)| line.len() < 1100));
}

#[tokio::test]
async fn half_a_character_does_not_lose_the_answer() {
    let harness = Harness::new();
    let fake = harness.fake(&["cut"]);
    fake.on("cut", r"say 'a\ud83d b'$'\377'' \ud83d\ude00'");
    let results = ask(&harness.with(fake.server()), "mcp__s__cut").await;
    assert_eq!(results, ["a\u{fffd} b\u{fffd} 😀"]);
}

#[tokio::test]
async fn an_answer_past_the_limit_is_an_error_and_the_server_goes_on() {
    let harness = Harness::new();
    let fake = harness.fake(&["pid", "huge"]);
    fake.on(
        "huge",
        r#"printf '{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"' $id
        head -c 17000000 /dev/zero | tr '\0' x; echo '"}]}}'"#,
    );
    let results = ask(&harness.with(fake.server()), "mcp__s__huge mcp__s__pid").await;
    assert_eq!(
        results,
        [
            failure("its answer is larger than 16 MiB"),
            fake.starts()[0].clone()
        ]
    );
}

#[tokio::test]
async fn a_server_may_ping_at_length_but_not_without_reading_the_answers() {
    let harness = Harness::new();
    let fake = harness.fake(&["polite", "rude"]);
    fake.on(
        "polite",
        &format!("for _ in {{1..1500}}; do echo '{PING}'; read -r; done; say answered"),
    );
    fake.on(
        "rude",
        r#"n=0; while echo '{"jsonrpc":"2.0","id":'$((n++))',"method":"ping"}'; do :; done"#,
    );
    let results = ask(&harness.with(fake.server()), "mcp__s__polite mcp__s__rude").await;
    assert_eq!(
        results,
        ["answered".into(), failure("the connection was closed")]
    );
    until(|| fake.alive() == [false]).await;
}
