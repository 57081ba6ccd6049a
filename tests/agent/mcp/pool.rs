//! Which queries share a server, and when it ends.

use futures::future::join_all;
use maestro::agent::{ErrorKind, Query};

use super::*;

const PID: &str = "mcp__s__pid";
/// Ignores the end of its input and TERM, and has a child that does the same.
const STUBBORN: &str =
    r#"trap '' TERM; sleep 600 & echo $! >>"$dir/starts"; echo 'sleep 600' >"$dir/on.end""#;

async fn pid(query: Query<'_>) -> String {
    query.await.unwrap().content
}

#[tokio::test]
async fn queries_share_a_server_only_when_the_whole_key_is_equal() {
    let harness = Harness::new();
    let fake = harness.fake(&["pid"]);
    let agent = harness.with(fake.server());
    let with = |server| agent.clone().mcp_server("s", server).query(PID);
    let queries = || {
        [
            agent.query(PID),
            agent.query(PID).user_id("x"),
            agent.query(PID).user_id("y"),
            agent.query(PID).topic("x"),
            agent.query(PID).group_id("x"),
            with(fake.server().env("TOKEN", "one")),
            with(fake.server().env("TOKEN", "two")),
            with(fake.server().args(["more"])),
            agent.clone().cwd(&fake.0).query(PID),
            agent
                .clone()
                .env(harness.api.env(&harness.sandbox.env).with("MORE", "1"))
                .query(PID),
            agent
                .clone()
                .mcp_server("t", fake.server())
                .query("mcp__t__pid"),
        ]
    };
    for _ in 0..2 {
        let mut served_by = Vec::new();
        for query in queries() {
            served_by.push(pid(query).await);
        }
        assert_eq!(served_by, fake.starts());
    }
    let stranger = pid(harness.with(fake.server()).query(PID)).await;
    assert_eq!(fake.starts()[11..], [stranger]);
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_queries_share_one_start() {
    let harness = Harness::new();
    let fake = harness.fake(&["pid"]);
    let agent = harness.with(fake.server());
    let served_by = join_all((0..30).map(|_| tokio::spawn(pid(agent.query(PID))))).await;
    let served_by: Vec<_> = served_by.into_iter().map(Result::unwrap).collect();
    assert_eq!(served_by, vec![fake.starts().concat(); 30]);
}

#[tokio::test]
async fn a_start_outlives_the_query_that_began_it_only_for_another_that_waits() {
    let harness = Harness::new();
    let fake = harness.fake(&["pid"]);
    fake.on("start", "until [ -e $TMP/go ]; do sleep 0.02; done");
    let agent = harness.with(fake.server());
    let starting = async |count| {
        let mut query = agent.query(PID).into_future();
        tokio::select! {
            end = &mut query => panic!("{end:?}"),
            () = until(|| fake.starts().len() == count) => Some(query),
        }
    };
    drop(starting(1).await);
    until(|| fake.alive() == [false]).await;
    let _no_longer_polled = starting(2).await;
    harness.sandbox.write("go", "");
    assert_eq!(ask(&agent, PID).await, fake.starts()[1..]);
}

#[tokio::test]
async fn an_idle_server_is_asked_for_its_tools_again_and_replaced_if_it_has_died() {
    let harness = Harness::new();
    let fake = harness.fake(&["pid"]);
    let agent = harness.with(fake.server());
    ask(&agent, PID).await;
    fake.lists(&["pid", "leave"]);
    fake.on("leave", "say bye; exit");
    assert_eq!(
        ask(&agent, "mcp__s__pid mcp__s__leave").await,
        [&*fake.starts()[0], "bye"]
    );
    assert_eq!(ask(&agent, PID).await, fake.starts()[1..]);
}

#[tokio::test]
async fn an_idle_server_is_closed_after_its_time() {
    let mut harness = Harness::new();
    harness.sandbox.set("MAESTRO_MCP_POOL_IDLE_TTL_MS", "50");
    let fake = harness.fake(&["slow"]);
    fake.on("slow", "sleep 0.3; say $$");
    fake.on("end", ": >$TMP/saw-the-end");
    let patient = harness.with(fake.server()).mcp_pool_idle_ttl(Duration::MAX);
    ask(&patient, "Hi").await;
    let agent = harness.with(fake.server());
    assert_eq!(
        ask(&agent, "mcp__s__slow mcp__s__slow").await,
        vec![fake.starts()[1].clone(); 2]
    );
    until(|| fake.alive() == [true, false]).await;
    assert!(harness.sandbox.path("saw-the-end").exists());
    let at_once = agent.mcp_pool_idle_ttl(Duration::ZERO);
    ask(&at_once, "Hi").await;
    until(|| fake.alive() == [true, false, false]).await;
}

#[tokio::test]
async fn past_the_maximum_the_longest_idle_server_goes() {
    let mut harness = Harness::new();
    harness.sandbox.set("MAESTRO_MCP_POOL_MAX", "2");
    let fake = harness.fake(&["pid"]);
    let agent = harness.with(fake.server());
    for user in ["a", "b", "a", "c"] {
        pid(agent.query(PID).user_id(user)).await;
    }
    until(|| fake.alive() == [true, false, true]).await;
    assert_eq!(pid(agent.query(PID).user_id("a")).await, fake.starts()[0]);
}

#[tokio::test]
async fn sixteen_servers_are_kept_by_default() {
    let harness = Harness::new();
    let fake = harness.fake(&["pid"]);
    let agent = harness.with(fake.server());
    for user in (0..17).chain(1..17) {
        pid(agent.query(PID).user_id(user.to_string())).await;
    }
    let expected: Vec<_> = (0..17).map(|user| user > 0).collect();
    until(|| fake.alive() == expected).await;
}

#[tokio::test]
async fn a_leased_server_is_never_closed_to_make_room() {
    let harness = Harness::new();
    let fake = harness.fake(&["pid", "wait"]);
    fake.on("wait", "until [ -e $TMP/go ]; do sleep 0.02; done; say $$");
    let agent = harness.with(fake.server()).mcp_pool_max(0);
    let (waited, ()) = tokio::join!(pid(agent.query("mcp__s__wait")), async {
        until(|| fake.heard("tools/call").len() == 1).await;
        pid(agent.query(PID).user_id("other")).await;
        until(|| fake.alive() == [true, false]).await;
        harness.sandbox.write("go", "");
    });
    assert_eq!(waited, fake.starts()[0]);
}

#[tokio::test]
async fn a_wrong_pool_variable_is_named() {
    for name in ["MAESTRO_MCP_POOL_MAX", "MAESTRO_MCP_POOL_IDLE_TTL_MS"] {
        let mut harness = Harness::new();
        harness.sandbox.set(name, "lots");
        let error = harness
            .with(harness.fake(&[]).server())
            .query("Hi")
            .await
            .unwrap_err();
        assert!(
            error.kind == ErrorKind::Config && error.message.starts_with(name),
            "{error}"
        );
    }
}

#[tokio::test]
async fn shutdown_ends_stubborn_busy_and_starting_servers_and_a_later_query_starts_anew() {
    let harness = Harness::new();
    let (busy, starting) = (
        harness.fake(&["pid", "ignore"]),
        Fake::new(&harness.sandbox, "slow", &[]),
    );
    busy.on("start", STUBBORN);
    busy.on("ignore", "");
    starting.on("start", "exec sleep 600");
    let agent = harness.with(busy.server());
    let other = agent.clone().mcp_server("s", starting.server());
    let (results, skipping, ()) = tokio::join!(
        ask(&agent, "mcp__s__ignore mcp__s__pid"),
        events(other.query("Hi")),
        async {
            until(|| busy.heard("tools/call").len() == 1 && starting.alive() == [true]).await;
            agent.shutdown().await;
            assert_eq!(busy.alive(), [false, false]);
        }
    );
    assert!(results[0].starts_with("[tool error]"), "{results:?}");
    assert_eq!(results[1], failure("it was shut down"));
    assert_eq!(
        statuses(&skipping),
        ["MCP server s is skipped: it was shut down"]
    );
    until(|| starting.alive() == [false]).await;
    assert_eq!(ask(&agent, PID).await, busy.starts()[2..3]);
}

#[tokio::test]
async fn shutdown_sends_term_before_kill() {
    let harness = Harness::new();
    let fake = harness.fake(&[]);
    fake.on("start", "trap 'echo TERM >$TMP/signal; exit' TERM");
    fake.on("end", "sleep 600 & wait");
    let agent = harness.with(fake.server());
    ask(&agent, "Hi").await;
    agent.shutdown().await;
    assert_eq!(harness.sandbox.read("signal"), "TERM\n");
}

#[test]
fn servers_end_with_the_last_query_of_a_dropped_agent_or_with_the_agent_after_its_runtime() {
    let harness = Harness::new();
    let fake = harness.fake(&["pid"]);
    fake.on("start", STUBBORN);
    let runtime = || {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
    };
    let all_ended =
        || crate::support::sandbox::wait_until("their end", || !fake.alive().contains(&true));
    let (resting, query) = (runtime(), harness.with(fake.server()).query(PID));
    assert_eq!(resting.block_on(pid(query)), fake.starts()[0]);
    all_ended();

    let agent = harness.with(fake.server());
    for start in [2, 4] {
        assert_eq!(
            runtime().block_on(pid(agent.query(PID))),
            fake.starts()[start]
        );
    }
    drop(agent);
    all_ended();
}
