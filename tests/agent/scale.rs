//! Long queries, and many at once.

use maestro::agent::{Role, StopReason};

use crate::compaction::round;
use crate::support::chat::{Api, Dialect, Turn, said_by};
use crate::support::sandbox::Sandbox;
use crate::{agent, answer_of, call_echo, contents, echo, events};

#[tokio::test]
async fn a_query_of_500_rounds_finishes_in_a_small_window() {
    let sandbox = Sandbox::new();
    let api = Api::deepseek((0..500).map(|number| round(number, 600))).window(16_000);
    let agent = agent(&sandbox, &api).tool(echo()).context_window(16_000);
    let events = events(agent.query("Count").session_id("s")).await;

    assert_eq!(answer_of(&events).stop_reason, StopReason::EndTurn);
    assert_eq!(
        (api.turn_count(), contents("tool_result", &events).len()),
        (501, 500)
    );
    assert!(
        (10..100).contains(&api.summaries().len()),
        "{}",
        api.summaries().len()
    );
    assert!(
        api.turns()
            .iter()
            .all(|turn| said_by("user", turn)[0] == "Count")
    );
    assert_eq!(
        agent
            .sessions()
            .unwrap()
            .load("s")
            .unwrap()
            .unwrap()
            .messages
            .len(),
        1002
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_hundred_queries_run_at_once_without_touching_each_other() {
    const QUERIES: usize = 100;
    let sandbox = Sandbox::new();
    let everyone = std::sync::Barrier::new(QUERIES);
    let api = Api::answering(Dialect::DeepSeek, move |body| {
        let (prompt, results) = (said_by("user", body).concat(), said_by("tool", body));
        if results.is_empty() {
            everyone.wait();
        }
        match results.len() {
            ..3 => call_echo(&prompt),
            _ => Turn::text(results.concat()),
        }
    });
    let agent = agent(&sandbox, &api).tool(echo());
    let tasks = (0..QUERIES).map(|n| {
        let query = agent.query(format!("<q{n}>")).session_id(format!("s{n}"));
        tokio::spawn(events(query.ephemeral_prompt(format!("<e{n}>"))))
    });
    let all = futures::future::try_join_all(tasks);
    let all = tokio::time::timeout(std::time::Duration::from_mins(5), all).await;

    for (n, events) in all.unwrap().unwrap().iter().enumerate() {
        let anchor = format!("<q{n}>\n\n<system-instructions>\n<e{n}>\n</system-instructions>");
        assert_eq!(answer_of(events).content, anchor.repeat(3));
        assert_eq!(answer_of(events).usage.output_tokens, 40);
        let stored = agent
            .sessions()
            .unwrap()
            .load(&format!("s{n}"))
            .unwrap()
            .unwrap()
            .messages;
        let texts = [&stored[0], &stored[7]].map(|message| (message.role, message.text()));
        assert_eq!(
            texts,
            [
                (Role::User, format!("<q{n}>")),
                (Role::Assistant, anchor.repeat(3))
            ]
        );
    }
}
