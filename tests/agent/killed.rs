//! A process that is killed in the middle of a query.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use maestro::agent::{Agent, Event, ToolVerdict};
use serde_json::{Value, json};

use crate::compaction::round;
use crate::support::chat::{Api, Dialect, Turn, said_by};
use crate::support::sandbox::Sandbox;
use crate::{agent, echo};

const WINDOW: usize = 12_000;

#[tokio::test]
#[ignore = "the process that the other test of this file starts"]
async fn victim() {
    assert!(
        std::env::var_os("VICTIM").is_some(),
        "not to be run by hand"
    );
    let agent = Agent::new("", ".").tool(echo()).context_window(WINDOW);
    // Echo is instant, so without this hardly a kill would land between a call and its result.
    let agent = agent.before_tool(|_| async {
        tokio::time::sleep(Duration::from_millis(10)).await;
        Ok(ToolVerdict::Allow)
    });
    let mut events = agent.query("Count").session_id("s").stream();
    while let Some(event) = events.next().await {
        if !matches!(event, Event::ThinkingDelta { .. }) {
            println!("\n{}", json!(event));
        }
    }
}

/// The ids of the calls that the victim announced before it was killed.
fn kill_after(sandbox: &Sandbox, events: usize, pause: Duration) -> Vec<Value> {
    let mut command = sandbox.command(std::env::current_exe().unwrap());
    command.args(["--exact", "killed::victim", "--ignored", "--nocapture"]);
    let mut child = command
        .env("VICTIM", "1")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut said = lines.filter_map(|line| serde_json::from_str::<Value>(&line.ok()?).ok());
    let mut seen: Vec<_> = said.by_ref().take(events).collect();
    std::thread::sleep(pause);
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None, "{seen:?}");
    seen.extend(said);
    seen.retain(|event| event["type"] == "tool_use");
    seen.iter().map(|event| event["id"].clone()).collect()
}

#[tokio::test]
async fn after_sigkill_at_any_point_the_session_resumes_with_every_finished_message() {
    let (mut sandbox, count) = (Sandbox::new(), AtomicUsize::new(0));
    let api = Api::answering(Dialect::DeepSeek, move |body| {
        match said_by("user", body).last() {
            Some(last) if last == "Resume" => Turn::text("Resumed."),
            _ => round(count.fetch_add(1, Ordering::SeqCst), 1500),
        }
    })
    .window(WINDOW);
    sandbox.env = api.env(&sandbox.env);
    let agent = agent(&sandbox, &api).tool(echo()).context_window(WINDOW);
    let (sessions, mut before) = (agent.sessions().unwrap(), Vec::new());

    for attempt in 0..40 {
        let pause = Duration::from_micros(attempt as u64 * 370 % 4000);
        let announced = kill_after(&sandbox, 1 + attempt % 13, pause);
        let sent = api
            .turns()
            .pop()
            .map(|turn| said_by("tool", &turn))
            .unwrap_or_default();
        assert_eq!(
            agent.query("Resume").session_id("s").await.unwrap().content,
            "Resumed."
        );

        let messages = sessions.load("s").unwrap().unwrap().messages;
        assert!(messages.starts_with(&before), "attempt {attempt}");
        let stored = json!(messages).to_string();
        // A failure is stored with a flag, and sent with a prefix.
        let results = sent
            .iter()
            .map(|result| Value::from(result.trim_start_matches("[tool error] ")));
        let finished = announced.into_iter().chain(results);
        for part in finished {
            assert!(
                stored.contains(&part.to_string()),
                "attempt {attempt} lost {part}"
            );
        }
        before = messages;
    }
    assert!(!api.summaries().is_empty());
    assert!(json!(before).to_string().contains("interrupted: the call"));
}
