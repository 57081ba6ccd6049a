//! The budgets of time, tokens and cost.

use std::time::Duration;

use maestro::agent::{
    Agent, Budget, Chunk, Chunks, Dollars, ErrorKind, Message, Price, Provider, Request,
    StopReason, StopVerdict, Tools,
};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::compaction::round;
use crate::support::chat::{Api, Dialect, Turn, said_by};
use crate::support::sandbox::Sandbox;
use crate::{agent, assert_has, call_echo, echo, hang};

fn is_told_to_wrap_up(body: &Value) -> bool {
    said_by("user", body)
        .last()
        .unwrap()
        .contains("Tools are now off")
}

/// Works until it is told to stop.
fn tireless(dialect: Dialect) -> Api {
    Api::answering(dialect, |body| {
        if is_told_to_wrap_up(body) {
            Turn::text("So far.")
        } else {
            round(said_by("tool", body).len(), 2000)
        }
    })
}

#[tokio::test]
async fn a_query_is_warned_and_wraps_up_within_its_tokens_or_its_cost() {
    for dialect in [Dialect::DeepSeek, Dialect::Anthropic, Dialect::OpenAi] {
        for budget in [Budget::Tokens, Budget::Cost] {
            let (sandbox, api) = (Sandbox::new(), tireless(dialect));
            let agent = agent(&sandbox, &api).tool(echo());
            let limited = match budget {
                Budget::Tokens => agent.clone().max_total_tokens(200_000),
                _ => agent.clone().max_cost(Dollars::new(1.0)),
            };
            let answer = limited.query("Go").session_id("s").await.unwrap();
            assert_eq!(
                (&*answer.content, answer.out_of, answer.wrap_up),
                ("So far.", Some(budget), true)
            );
            let usage = answer.usage;
            match budget {
                Budget::Tokens => assert!(
                    (160_000..=200_000).contains(&(usage.input_tokens + usage.output_tokens)),
                    "{usage:?}"
                ),
                _ => assert!(
                    (0.6..=1.0).contains(&f64::from(usage.cost_usd.unwrap())),
                    "{usage:?}"
                ),
            }
            let stored = json!(
                agent
                    .sessions()
                    .unwrap()
                    .load("s")
                    .unwrap()
                    .unwrap()
                    .messages
            )
            .to_string();
            assert!(!stored.contains("Tools are now off"));
            assert_eq!(api.dropped_reasoning(), 0);
            assert_has(&stored, "save your work now");
        }
    }
}

#[tokio::test]
async fn no_reply_may_write_more_than_the_budget_has_left() {
    let (sandbox, api) = (
        Sandbox::new(),
        Api::deepseek([Turn::text("I was say").finish("length")]),
    );
    let answer = agent(&sandbox, &api)
        .max_total_tokens(20_000)
        .query("Go")
        .await
        .unwrap();
    assert!(api.last_turn()["max_tokens"].as_u64().unwrap() < 10_000);
    assert_eq!(
        json!([answer.out_of, answer.stop_reason]),
        json!(["tokens", "budget"])
    );
}

#[tokio::test]
async fn a_budget_that_pays_for_no_call_makes_none_and_one_that_suffices_changes_nothing() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([call_echo("a")]));
    let agent = agent(&sandbox, &api).tool(echo());
    let answer = agent
        .clone()
        .max_total_tokens(100)
        .query("Go")
        .await
        .unwrap();
    assert_eq!((answer.out_of, api.turn_count()), (Some(Budget::Tokens), 0));
    let ample = agent
        .max_total_tokens(u64::MAX)
        .max_cost(Dollars::new(1e30))
        .max_duration(Duration::MAX);
    let answer = ample.query("Go").await.unwrap();
    assert_eq!(
        (answer.out_of, answer.stop_reason),
        (None, StopReason::EndTurn)
    );
    assert_eq!(api.last_turn()["max_tokens"], 65_536);
}

#[tokio::test]
async fn a_cost_needs_a_price_for_each_model() {
    let (sandbox, api) = (Sandbox::new(), Api::start(Dialect::Generic, []));
    let agent = agent(&sandbox, &api).model("local");
    assert_eq!(agent.query("Go").await.unwrap().usage.cost_usd, None);
    let agent = agent.max_cost(Dollars::new(1.0));
    let priced = agent.clone().price(Price::per_million(0.0, 1.0));
    for (agent, model) in [
        (agent, "local"),
        (priced.clone().aux_model("small"), "small"),
    ] {
        let error = agent.query("Go").await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Config);
        assert_has(
            &error.message,
            &format!("the price of {model} is not known"),
        );
    }
    assert_eq!(
        priced.query("Go").await.unwrap().usage.cost_usd,
        Some(Dollars::new(0.000_01))
    );
}

/// Calls this tool whenever it is on offer, and reports no usage.
struct Caller(&'static str);

impl Provider for Caller {
    fn stream<'a>(&'a self, request: Request<'a>) -> Chunks<'a> {
        let chunk = if request.tools.is_empty() {
            Chunk::Text("So far.".into())
        } else {
            Chunk::Call {
                id: String::new(),
                name: self.0.into(),
                arguments: json!({"text": "word ", "times": 500}).to_string(),
            }
        };
        Box::pin(futures::stream::iter([
            Ok(chunk),
            Ok(Chunk::Stop(StopReason::EndTurn)),
        ]))
    }
}

fn calling(tool: &'static str) -> (Agent, Tools) {
    let mut tools = Tools::new();
    tools.add(echo()).and_then(|()| tools.add(hang())).unwrap();
    (
        Agent::new("", ".")
            .env(maestro::Env::default())
            .provider(Caller(tool)),
        tools,
    )
}

#[tokio::test]
async fn a_provider_that_reports_no_usage_is_held_to_the_budget_by_estimates() {
    let (agent, tools) = calling("Echo");
    let agent = agent.max_total_tokens(50_000).max_iterations(100);
    let answer = agent
        .run(&tools, &mut vec![Message::user("Go")])
        .await
        .unwrap();
    assert_eq!(answer.out_of, Some(Budget::Tokens));
}

#[tokio::test(start_paused = true)]
async fn a_tool_is_stopped_in_time_for_the_answer() {
    for (limit, answered) in [(100, 80), (600, 540)] {
        let ((agent, tools), start) = (calling("Hang"), Instant::now());
        let mut list = vec![Message::user("Go")];
        let answer = agent
            .max_duration(Duration::from_secs(limit))
            .run(&tools, &mut list)
            .await
            .unwrap();
        assert_eq!(
            (&*answer.content, answer.out_of),
            ("So far.", Some(Budget::Time))
        );
        assert_eq!(start.elapsed().as_secs(), answered);
        assert_has(&json!(list[2]).to_string(), "interrupted");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_hook_has_until_the_end_and_no_longer() {
    for (takes, out_of) in [(95, None), (200, Some(Budget::Time))] {
        let agent = calling("")
            .0
            .max_duration(Duration::from_secs(100))
            .on_stop(move |_| async move {
                tokio::time::sleep(Duration::from_secs(takes)).await;
                Ok(StopVerdict::Allow)
            });
        let answer = agent
            .run(&Tools::new(), &mut vec![Message::user("Go")])
            .await
            .unwrap();
        assert_eq!((&*answer.content, answer.out_of), ("So far.", out_of));
    }
}

#[tokio::test]
async fn attempts_that_break_off_are_paid_for_and_stop_at_the_budget() {
    let api = Api::answering(Dialect::Anthropic, |_| {
        Turn::text("Hm")
            .thinking(&"word ".repeat(20_000))
            .cut_at(60_000)
    });
    let sandbox = Sandbox::new();
    let limited = agent(&sandbox, &api).max_cost(Dollars::new(0.4));
    let answer = limited.query("Go").await.unwrap();
    assert_eq!(answer.out_of, Some(Budget::Cost));
    assert!(api.turn_count() < 4, "{}", api.turn_count());
    assert!(f64::from(answer.usage.cost_usd.unwrap()) > 0.3);
}

#[tokio::test]
async fn thought_that_uses_up_the_share_for_work_is_followed_by_a_wrap_up() {
    let script = [Turn::text("").finish("length"), Turn::text("So far.")];
    let (sandbox, api) = (Sandbox::new(), Api::deepseek(script));
    let limited = agent(&sandbox, &api).max_total_tokens(20_000);
    let answer = limited.query("Go").await.unwrap();
    assert_eq!(
        (&*answer.content, answer.out_of),
        ("So far.", Some(Budget::Tokens))
    );
    assert!(is_told_to_wrap_up(&api.last_turn()));
}
