//! A reply's opaque blocks go back, in order, to the API and the model that sent them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use maestro::agent::{
    Agent, Block, Chunk, Chunks, Message, ModelVerdict, Patience, Provider, Request, Role,
    StopReason, Tools,
};
use serde_json::{Value, json};

use crate::sessions::{LOG, rows};
use crate::support::chat::{Api, said_by};
use crate::support::sandbox::{Sandbox, fixture};
use crate::{assert_has, echo, events};

/// Plays a script, and then answers "Done." It records what each request gave back.
#[derive(Clone)]
struct Signer {
    api_name: &'static str,
    script: Arc<Mutex<VecDeque<Vec<Chunk>>>>,
    requests: Arc<Mutex<Vec<Received>>>,
}

#[derive(Clone)]
struct Received {
    messages: String,
    /// The opaque blocks of each earlier reply.
    blocks: Vec<Vec<Value>>,
}

impl Provider for Signer {
    fn stream<'a>(&'a self, request: Request<'a>) -> Chunks<'a> {
        let messages = request.messages.iter();
        let replies = messages.filter(|message| message.role == Role::Assistant);
        let blocks = replies.map(|reply| request.opaque_blocks(reply).to_vec());
        self.requests.lock().unwrap().push(Received {
            messages: format!("{:?}", request.messages),
            blocks: blocks.collect(),
        });
        let done = || vec![Chunk::Text("Done.".into()), END];
        let chunks = self.script.lock().unwrap().pop_front().unwrap_or_else(done);
        Box::pin(futures::stream::iter(chunks.into_iter().map(Ok)))
    }

    fn api_name(&self) -> &str {
        self.api_name
    }
}

impl Signer {
    fn new(script: impl IntoIterator<Item = Vec<Chunk>>) -> Self {
        Self {
            api_name: "signed",
            script: Arc::new(Mutex::new(script.into_iter().collect())),
            requests: Arc::default(),
        }
    }

    fn agent(&self, sandbox: &Sandbox) -> Agent {
        Agent::new("You are under test.", sandbox.root())
            .env(sandbox.env.clone())
            .patience(Patience::default().retries(1, Duration::ZERO))
            .model("signer")
            .provider(self.clone())
            .tool(echo())
    }

    fn last_blocks(&self) -> Vec<Vec<Value>> {
        self.requests.lock().unwrap().last().unwrap().blocks.clone()
    }
}

const END: Chunk = Chunk::Stop(StopReason::EndTurn);
const NONE: Vec<Value> = Vec::new();

fn blocks(tag: &str) -> Vec<Value> {
    vec![
        json!({"type": "reasoning", "signature": format!("sig-{tag}")}),
        json!({"type": "redacted", "data": format!("secret-{tag}")}),
    ]
}

/// `visible` between the two blocks of `tag`.
fn signed(tag: &str, visible: Chunk) -> Vec<Chunk> {
    let mut chunks: Vec<_> = blocks(tag).into_iter().map(Chunk::Opaque).collect();
    chunks.insert(1, visible);
    chunks.push(END);
    chunks
}

fn call(tag: &str) -> Vec<Chunk> {
    let call = Chunk::Call {
        id: format!("call-{tag}"),
        name: "Echo".into(),
        arguments: json!({"text": tag}).to_string(),
    };
    signed(tag, call)
}

fn text(tag: &str) -> Vec<Chunk> {
    signed(tag, Chunk::Text(format!("Said {tag}.")))
}

fn sample() -> String {
    std::fs::read_to_string(fixture("formats/session-v1-opaque.jsonl")).unwrap()
}

fn message_rows(log: &str) -> Vec<Value> {
    let mut rows = rows(log).split_off(1);
    for row in &mut rows {
        row.as_object_mut().unwrap().remove("ts");
    }
    rows
}

#[tokio::test]
async fn blocks_come_back_in_order_and_are_stored_as_in_the_frozen_sample() {
    let (sandbox, signer) = (Sandbox::new(), Signer::new([call("a"), text("b")]));
    let events = events(signer.agent(&sandbox).query("Go").session_id("s")).await;

    assert_eq!(signer.last_blocks(), [blocks("a")]);
    assert_eq!(message_rows(&sandbox.read(LOG)), message_rows(&sample()));
    assert!(!json!(events).to_string().contains("sig-"));
}

#[tokio::test]
async fn the_frozen_sample_resumes_and_forks_with_its_blocks() {
    let (sandbox, signer) = (Sandbox::new(), Signer::new([]));
    sandbox.write(LOG, sample());
    let agent = signer.agent(&sandbox);
    let fork = agent.sessions().unwrap().fork("s", 3).unwrap();

    agent.query("More").session_id("s").await.unwrap();
    assert_eq!(signer.last_blocks(), [blocks("a"), blocks("b")]);
    agent.query("Else").session_id(fork).await.unwrap();
    assert_eq!(signer.last_blocks(), [blocks("a")]);
}

#[tokio::test]
async fn another_api_or_model_gets_none_and_the_first_still_gets_them() {
    let (sandbox, signer) = (Sandbox::new(), Signer::new([]));
    sandbox.write(LOG, sample());
    let other_api = Signer {
        api_name: "other",
        ..signer.clone()
    };
    let agent = signer.agent(&sandbox);

    let query = other_api.agent(&sandbox).query("More");
    query.session_id("s").await.unwrap();
    assert_eq!(signer.last_blocks(), [NONE; 2]);
    let query = agent.clone().model("signer-2").query("More");
    query.session_id("s").await.unwrap();
    assert_eq!(signer.last_blocks(), [NONE; 3]);
    agent.query("More").session_id("s").await.unwrap();
    assert_eq!(signer.last_blocks(), [blocks("a"), blocks("b"), NONE, NONE]);
}

#[tokio::test]
async fn chat_completions_gets_the_messages_without_another_apis_blocks() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([]));
    sandbox.write(LOG, sample());
    let agent = crate::agent(&sandbox, &api);
    agent.query("More").session_id("s").await.unwrap();

    let body = api.last_turn();
    assert_eq!(said_by("assistant", &body), ["", "Said b."]);
    assert!(!body.to_string().contains("sig-"));
}

#[tokio::test]
async fn compaction_keeps_the_blocks_of_the_newest_rounds_and_summarises_none() {
    let long = signed("old", Chunk::Text("word ".repeat(2000)));
    let sandbox = Sandbox::new();
    let signer = Signer::new([long, call("a"), text("b"), text("summary")]);
    let agent = signer.agent(&sandbox);
    for prompt in ["One", "Two"] {
        agent.query(prompt).session_id("s").await.unwrap();
    }
    let query = agent.query("Three").session_id("s");
    query.compact_first().await.unwrap();
    assert_eq!(signer.last_blocks(), [blocks("a"), blocks("b")]);
    let summary_request = signer.requests.lock().unwrap()[3].messages.clone();
    assert_has(&summary_request, "<record>");
    assert!(!summary_request.contains("sig-"));

    agent.query("Four").session_id("s").await.unwrap();
    assert_eq!(signer.last_blocks(), [blocks("a"), blocks("b"), NONE]);
    let active = sandbox.read("home/.maestro/sessions/s.active.jsonl");
    assert_has(&active, "sig-b");
    assert!(!active.contains("sig-old") && !active.contains("sig-summary"));
    assert_has(&sandbox.read(LOG), "sig-old");
}

#[tokio::test]
async fn a_hosts_list_keeps_the_blocks_of_the_replies_that_it_does_not_edit() {
    let (sandbox, signer) = (Sandbox::new(), Signer::new([text("a"), text("b")]));
    let (agent, tools) = (signer.agent(&sandbox), Tools::new());
    let mut messages = Vec::new();
    for prompt in ["One", "Two"] {
        messages.push(Message::user(prompt));
        agent.run(&tools, &mut messages).await.unwrap();
    }
    assert_eq!(json!(messages[1]), json!(Message::assistant("Said a.")));

    messages[1].content = vec![Block::text("Edited.")];
    messages.push(Message::user("Three"));
    agent.run(&tools, &mut messages).await.unwrap();
    assert_eq!(signer.last_blocks(), [NONE, blocks("b")]);
}

#[tokio::test]
async fn a_reply_that_a_guardrail_replaces_keeps_no_blocks() {
    let (sandbox, signer) = (Sandbox::new(), Signer::new([text("a")]));
    let agent = signer
        .agent(&sandbox)
        .after_model(|_, _| async { Ok(ModelVerdict::RejectContent("Replaced.".into())) });
    agent.query("Go").session_id("s").await.unwrap();

    let log = sandbox.read(LOG);
    assert_has(&log, "Replaced.");
    assert!(!log.contains("opaque"));
}

#[tokio::test]
async fn a_failed_attempt_leaves_no_blocks_in_the_retry() {
    let mut cut_off = call("lost");
    cut_off.pop();
    let (sandbox, signer) = (Sandbox::new(), Signer::new([cut_off, call("a")]));
    signer.agent(&sandbox).query("Go").await.unwrap();
    assert_eq!(signer.last_blocks(), [blocks("a")]);
}

#[tokio::test]
async fn blocks_that_could_not_be_used_are_dropped_and_their_reply_is_kept() {
    let mut only_reasoning = signed("a", Chunk::Thinking("Hm.".into()));
    only_reasoning.push(Chunk::Stop(StopReason::MaxTokens));
    let mut too_deep = text("b");
    too_deep.push(Chunk::Opaque(
        (0..200).fold(json!(0), |inner, _| json!([inner])),
    ));
    let (sandbox, signer) = (Sandbox::new(), Signer::new([only_reasoning, too_deep]));
    let agent = signer.agent(&sandbox);
    for prompt in ["One", "Two", "Three"] {
        agent.query(prompt).session_id("s").await.unwrap();
    }
    assert_eq!(signer.last_blocks(), [NONE; 2]);
}

#[tokio::test]
async fn blocks_in_an_unknown_form_do_not_cost_their_message() {
    let (sandbox, signer) = (Sandbox::new(), Signer::new([]));
    sandbox.write(LOG, sample().replacen(r#""blocks":"#, r#""packed":"#, 1));
    let agent = signer.agent(&sandbox);
    agent.query("More").session_id("s").await.unwrap();
    assert_eq!(signer.last_blocks(), [NONE, blocks("b")]);
}
