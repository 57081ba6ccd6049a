//! The agent loop, through its public API and against the strict fake of the model APIs.

#[path = "../support/mod.rs"]
mod support;

mod apis;
mod budgets;
mod compaction;
mod dispatch;
mod faults;
mod formats;
mod guardrails;
mod killed;
mod leftovers;
mod local;
mod mcp;
mod opaque;
mod overloads;
mod properties;
mod providers;
mod queries;
mod scale;
mod sessions;
mod strictness;
mod tools;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::StreamExt;
use maestro::agent::{Agent, Answer, Error, Event, Patience, Query, Tool, ToolReport};
use serde_json::{Value, json};
use support::chat::{Api, Turn};
use support::sandbox::Sandbox;

/// An agent in the sandbox's root that talks to `api`, and retries without a pause.
fn agent(sandbox: &Sandbox, api: &Api) -> Agent {
    Agent::new("You are under test.", sandbox.root())
        .env(api.env(&sandbox.env))
        .patience(Patience::default().retries(4, Duration::ZERO))
}

/// All of a query's events, of which only the last may be, and must be, its end.
async fn events(query: Query<'_>) -> Vec<Event> {
    let events: Vec<_> = query.stream().collect().await;
    let is_end = |event: &Event| matches!(event, Event::Result(_) | Event::Error(_));
    assert_eq!(
        events.iter().position(is_end),
        Some(events.len() - 1),
        "{events:#?}"
    );
    events
}

#[track_caller]
fn answer_of(events: &[Event]) -> &Answer {
    match events.last() {
        Some(Event::Result(answer)) => answer,
        other => panic!("no answer: {other:?}"),
    }
}

#[track_caller]
fn error_of(events: &[Event]) -> &Error {
    match events.last() {
        Some(Event::Error(error)) => error,
        other => panic!("no error: {other:?}"),
    }
}

fn reports(events: &[Event]) -> Vec<&ToolReport> {
    let reports = events.iter().filter_map(|event| match event {
        Event::ToolResult(report) => Some(report),
        _ => None,
    });
    reports.collect()
}

fn statuses(events: &[Event]) -> Vec<String> {
    contents("status", events)
}

/// The `content` of each event of one `type`.
fn contents(kind: &str, events: &[Event]) -> Vec<String> {
    let all = events.iter().map(|event| json!(event));
    all.filter(|event| event["type"] == kind)
        .map(|event| event["content"].as_str().unwrap().to_owned())
        .collect()
}

/// `Echo`, which returns its `text`, `times` times over.
fn echo() -> Tool {
    Tool::from_schema(
        "Echo",
        "Repeats.",
        json!({"type": "object"}),
        |input: Value| async move {
            let times = usize::try_from(input["times"].as_u64().unwrap_or(1))?;
            Ok(input["text"].as_str().ok_or("no text")?.repeat(times))
        },
    )
}

fn call_echo(text: &str) -> Turn {
    Turn::call("Echo", json!({"text": text}))
}

/// `Hang`, which never returns.
fn hang() -> Tool {
    Tool::from_schema("Hang", "Waits.", json!({"type": "object"}), |_: Value| {
        std::future::pending::<Result<String, _>>()
    })
}

/// What hooks and tools have seen, in order.
#[derive(Clone, Default)]
struct Notes(Arc<Mutex<Vec<String>>>);

impl Notes {
    fn add(&self, note: impl Into<String>) {
        self.0.lock().unwrap().push(note.into());
    }

    fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

/// Waits for `condition`. The limit only turns a hang into a failure.
async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(2), wait)
        .await
        .unwrap();
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
