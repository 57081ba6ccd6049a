//! What holds for any mix of rounds, failures, compactions, cancels and resumes.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use maestro::Cancel;
use maestro::agent::{Agent, Block, ErrorKind, Event, Message, ModelVerdict};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::compaction::small;
use crate::sessions::{LOG, rows};
use crate::support::chat::{Api, Dialect, SUMMARY, Turn, messages, said_by};
use crate::support::sandbox::Sandbox;

const WINDOW: usize = 6000;

#[derive(Clone, Debug)]
enum Reply {
    /// The size of each call's result. A size of 0 is a call that fails.
    Calls(Vec<usize>),
    Busy,
    Cut(usize),
}

#[derive(Clone, Debug)]
enum End {
    Answer,
    /// After this many events.
    Cancel(usize),
    Drop(usize),
}

#[derive(Clone, Debug)]
struct Plan {
    replies: Vec<Reply>,
    end: End,
    cap: Option<u32>,
    compacts: bool,
    is_judged: bool,
}

fn plans() -> impl Strategy<Value = Vec<Plan>> {
    let size = prop_oneof![1 => Just(0), 12 => 1..2500_usize, 1 => Just(40_000)];
    let reply = prop_oneof![
        10 => prop::collection::vec(size, 1..4).prop_map(Reply::Calls),
        1 => Just(Reply::Busy),
        1 => (0..700_usize).prop_map(Reply::Cut),
    ];
    let end = prop_oneof![
        Just(End::Answer),
        (0..40_usize).prop_map(End::Cancel),
        (0..40_usize).prop_map(End::Drop)
    ];
    let parts = (
        prop::collection::vec(reply, 0..9),
        end,
        prop::option::of(1..12_u32),
        prop::bool::weighted(0.2),
        prop::bool::weighted(0.2),
    );
    let plan = parts.prop_map(|(replies, end, cap, compacts, is_judged)| Plan {
        replies,
        end,
        cap,
        compacts,
        is_judged,
    });
    prop::collection::vec(plan, 1..5)
}

fn turn(reply: Option<Reply>) -> Turn {
    // Every call has the same id, as on some servers.
    let add = |turn: Turn, size| match size {
        0 => turn.and_raw_call("c", "Echo", "{"),
        _ => turn.and_raw_call(
            "c",
            "Echo",
            &json!({"text": "x", "times": size}).to_string(),
        ),
    };
    match reply {
        Some(Reply::Calls(sizes)) => sizes.into_iter().fold(Turn::default(), add),
        Some(Reply::Busy) => Turn::rate_limited("0"),
        Some(Reply::Cut(at)) => add(Turn::default(), 1).cut_at(at),
        None => Turn::text("Done."),
    }
}

/// Runs one query, and returns how often it said that it had shortened the conversation.
async fn play(mut agent: Agent, plan: &Plan, number: usize) -> usize {
    if let Some(cap) = plan.cap {
        agent = agent.max_iterations(cap);
    }
    if plan.is_judged {
        agent = agent.before_model(|_| async { Ok(ModelVerdict::Allow) });
    }
    let (cancel, notes) = (Cancel::new(), crate::Notes::default());
    let log = notes.clone();
    let agent = agent.logger(move |_, line| log.add(line));
    let query = agent.query("Go").session_id("s").cancel_on(cancel.clone());
    let query = query.ephemeral_prompt(format!("whisper-{number}"));
    let mut stream = if plan.compacts {
        query.compact_first()
    } else {
        query
    }
    .stream();
    for count in 0.. {
        match plan.end {
            End::Cancel(after) if count == after => cancel.cancel(),
            End::Drop(after) if count == after => break,
            _ => {}
        }
        match stream.next().await {
            Some(Event::Error(error)) => assert_eq!(error.kind, ErrorKind::Cancelled, "{error}"),
            Some(_) => {}
            None => break,
        }
    }
    let shortens = |line: &&String| {
        ["Compacted", "Trimmed", "sending only"]
            .iter()
            .any(|word| line.contains(word))
    };
    notes.all().iter().filter(shortens).count()
}

fn assert_requests_extend(requests: &[Value], shortenings: usize) {
    let breaks = requests
        .windows(2)
        .filter(|pair| !messages(&pair[1]).starts_with(messages(&pair[0])));
    assert!(breaks.count() <= shortenings);
    let mut tool_lists: Vec<_> = requests
        .iter()
        .filter_map(|request| request.get("tools"))
        .collect();
    tool_lists.dedup();
    assert!(tool_lists.len() <= 1);
}

/// The log as it was written, without the mending that a load does.
fn assert_calls_have_results(log: &str) {
    let stored = rows(log)
        .into_iter()
        .filter_map(|mut row| serde_json::from_value::<Message>(row["m"].take()).ok());
    let mut open = Vec::new();
    for message in stored {
        let answered = message.content.iter().filter_map(|block| match block {
            Block::ToolResult { tool_use_id, .. } => Some(tool_use_id.clone()),
            _ => None,
        });
        assert_eq!(answered.collect::<Vec<_>>(), open);
        open = message.calls().map(|call| call.id.clone()).collect();
    }
    assert_eq!(open, [""; 0]);
}

async fn check(plans: Vec<Plan>, dialect: Dialect, summaries_fail: bool) {
    let sandbox = Sandbox::new();
    let scripts: Vec<_> = plans
        .iter()
        .map(|plan| Mutex::new(VecDeque::from(plan.replies.clone())))
        .collect();
    let scripts = Arc::new(scripts);
    let number_of = |body: &Value| -> usize {
        let text = said_by("user", body).concat();
        let [_, rest] = text.split("whisper-").collect::<Vec<_>>()[..] else {
            panic!("not one ephemeral prompt: {text}")
        };
        rest[..1].parse().unwrap()
    };
    let api = Api::answering(dialect, move |body| {
        turn(scripts[number_of(body)].lock().unwrap().pop_front())
    })
    .window(WINDOW)
    .summarising(move |_| {
        if summaries_fail {
            Turn::error(402, "billing", "no")
        } else {
            Turn::text(SUMMARY)
        }
    });
    let model = if dialect == Dialect::Kimi {
        "kimi"
    } else {
        "deepseek"
    };
    let patience = maestro::agent::Patience::default().retries(9, std::time::Duration::ZERO);
    let agent = small(&sandbox, &api, WINDOW)
        .model(model)
        .patience(patience);

    for (number, plan) in plans.iter().enumerate() {
        let shortenings = play(agent.clone(), plan, number).await;
        let mut requests = api.turns();
        requests.retain(|request| number_of(request) == number);
        assert_requests_extend(&requests, shortenings);
        assert_calls_have_results(&std::fs::read_to_string(sandbox.path(LOG)).unwrap_or_default());
    }
    assert_eq!(
        api.refusals(),
        [""; 0],
        "a call was parted from its result, or a request was too long"
    );
    assert!(!json!(api.summaries()).to_string().contains("whisper"));
    assert_eq!(sandbox.sh("", "grep -rl whisper . || true"), "");
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, max_shrink_iters: 200, ..ProptestConfig::default() })]

    #[test]
    fn requests_extend_calls_keep_their_results_and_the_ephemeral_prompt_is_never_stored(
        plans in plans(),
        dialect in prop::sample::select(&[Dialect::DeepSeek, Dialect::Kimi, Dialect::Generic]),
        summaries_fail in prop::bool::weighted(0.2),
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(check(plans, dialect, summaries_fail));
    }
}
