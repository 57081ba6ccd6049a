//! Keeping a conversation inside the window.

use maestro::Cancel;
use maestro::agent::{Agent, ErrorKind, Event, Message, Model, Tools};
use serde_json::{Value, json};

use crate::sessions::{LOG, rows};
use crate::support::chat::{Api, Dialect, SUMMARY, Turn, said_by};
use crate::support::sandbox::Sandbox;
use crate::{agent, answer_of, assert_has, contents, echo, error_of, events, statuses, until};

const ACTIVE: &str = "home/.maestro/sessions/s.active.jsonl";
const BUILT_IN: [&str; 7] = ["Bash", "Read", "Write", "Edit", "Glob", "Grep", "WebFetch"];

/// An agent whose window holds little besides the conversation.
pub fn small(sandbox: &Sandbox, api: &Api, window: usize) -> Agent {
    agent(sandbox, api)
        .tool(echo())
        .disallow(BUILT_IN)
        .context_window(window)
}

/// A round whose result is `rN.` many times over, and about `bytes` long.
pub fn round(number: usize, bytes: usize) -> Turn {
    let text = format!("r{number}.");
    Turn::call("Echo", json!({"times": bytes / text.len(), "text": text}))
}

fn rounds(count: usize) -> impl Iterator<Item = Turn> {
    (0..count).map(|number| round(number, 2000))
}

fn record(summary_request: &Value) -> String {
    said_by("user", summary_request).concat()
}

#[tokio::test]
async fn the_middle_becomes_a_summary_between_the_anchor_and_the_newest_rounds() {
    let sandbox = Sandbox::new();
    let api = Api::deepseek([Turn::text("Hi")].into_iter().chain(rounds(14))).window(12_000);
    let mut aux = Model::named("deepseek-flash");
    aux.window = 12_000;
    let agent = small(&sandbox, &api, 12_000)
        .define_model(aux)
        .aux_model("deepseek");
    agent.query("First").session_id("s").await.unwrap();
    let events = events(
        agent
            .query("Anchor")
            .session_id("s")
            .ephemeral_prompt("Whisper."),
    )
    .await;

    assert_eq!(
        answer_of(&events).usage.output_tokens,
        160,
        "summaries are counted"
    );
    assert!(
        statuses(&events)[0].starts_with("Compacting")
            && statuses(&events)[1].starts_with("Compacted")
    );
    let [request] = &api.summaries()[..] else {
        panic!("{events:?}")
    };
    assert_eq!(
        json!([request["model"], request["thinking"], request["tools"]]),
        json!(["deepseek-flash", {"type": "disabled"}, null])
    );
    assert!(record(request).contains("r0.r0.") && !record(request).contains("Whisper"));

    let users = said_by("user", &api.last_turn());
    assert!(
        users.len() == 3
            && users[0] == "First"
            && users[1].starts_with("Anchor")
            && users[1].contains("Whisper.")
    );
    assert!(users[2].starts_with("<compacted-history>") && users[2].contains(SUMMARY));
    let kept = api.results();
    assert!(kept.len() < 14 && kept.last().unwrap().starts_with("r13."));
    assert_has(&record(request), &format!("r{}.", 13 - kept.len()));

    let active = rows(&sandbox.read(ACTIVE));
    let pair = [
        json!({"role": "user", "content": "\0maestro-compaction\0"}),
        json!({"role": "assistant", "content": SUMMARY}),
    ];
    assert_eq!(
        (json!([active[1]["_seq"], active[2]["_seq"]]), &active[3..5]),
        (json!([0, 2]), &pair[..])
    );
    assert_eq!(rows(&sandbox.read(LOG)).len(), 1 + 2 + 30);

    agent.query("Later").session_id("s").await.unwrap();
    assert_eq!(
        said_by("user", &api.last_turn()),
        ["First", "Anchor", &users[2], "Later"]
    );
    assert_eq!(api.results(), kept);

    sandbox.write(ACTIVE, format!("{}\n{}\n", active[0], active[1]));
    agent
        .context_window(100_000)
        .max_tokens(100)
        .query("Whole")
        .session_id("s")
        .await
        .unwrap();
    assert_eq!(
        api.results().len(),
        14,
        "an active file without its summary is ignored"
    );
}

#[tokio::test]
async fn the_host_can_force_it_and_a_second_summary_builds_on_the_first() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek(rounds(16)));
    let agent = small(&sandbox, &api, 1_000_000);
    agent
        .query("Go")
        .session_id("s")
        .compact_first()
        .await
        .unwrap();
    assert_eq!(api.summaries().len(), 0);
    for _ in 0..2 {
        agent
            .query("More")
            .session_id("s")
            .compact_first()
            .await
            .unwrap();
    }
    let records: Vec<_> = api.summaries().iter().map(record).collect();
    assert_has(&records[0], "bytes]");
    assert_has(&records[1], &format!("<previous-summary>\n{SUMMARY}"));
    assert!(!records[1].contains("r0."));
    let summaries = said_by("user", &api.last_turn())
        .concat()
        .matches("<compacted-history>")
        .count();
    assert_eq!(summaries, 1);
}

fn history(texts: impl IntoIterator<Item = String>) -> Vec<Message> {
    let pairs = texts
        .into_iter()
        .flat_map(|text| [Message::user(text), Message::assistant("Yes")]);
    pairs.chain([Message::user("Now")]).collect()
}

#[tokio::test]
async fn a_long_middle_goes_in_pieces_and_the_hosts_list_stays_whole() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([]));
    let mut list = history((0..12).map(|_| "~".repeat(100_000)));
    agent(&sandbox, &api)
        .run(&Tools::new(), &mut list)
        .compact_first()
        .await
        .unwrap();
    let sizes: Vec<_> = api
        .summaries()
        .iter()
        .map(|request| record(request).matches('~').count())
        .collect();
    assert!(
        sizes.len() == 3 && sizes.iter().all(|size| *size <= 400_000),
        "{sizes:?}"
    );
    assert_eq!(
        sizes.iter().sum::<usize>(),
        1_000_000,
        "all but the newest 64K tokens"
    );
    assert_eq!(list.len(), 26);
}

#[tokio::test]
async fn cjk_text_weighs_more() {
    let sandbox = Sandbox::new();
    for (letter, summaries) in [("a", false), ("世", true)] {
        let api = Api::deepseek([]);
        let mut list = history((0..10).map(|_| letter.repeat(500)));
        small(&sandbox, &api, 10_000)
            .run(&Tools::new(), &mut list)
            .await
            .unwrap();
        assert_eq!(!api.summaries().is_empty(), summaries);
    }
}

#[tokio::test]
async fn the_providers_own_count_corrects_the_estimate() {
    let sandbox = Sandbox::new();
    let api = Api::deepseek((0..60).map(|number| round(number, 400)))
        .window(20_000)
        .bytes_per_token(1);
    small(&sandbox, &api, 20_000).query("Go").await.unwrap();
    assert!(!api.summaries().is_empty());
}

#[tokio::test]
async fn an_overflow_error_compacts_and_is_retried_once() {
    let sandbox = Sandbox::new();
    for (dialect, model) in [(Dialect::DeepSeek, "deepseek"), (Dialect::Kimi, "kimi")] {
        let api = Api::start(dialect, rounds(50)).window(25_000);
        let agent = small(&sandbox, &api, 30_000).model(model).max_tokens(100);
        assert_eq!(agent.query("Go").await.unwrap().content, "Done.");
        assert_eq!(
            (api.refusals().len(), api.summaries().is_empty()),
            (1, false)
        );
    }
    let api = Api::deepseek([]).window(50);
    let error = agent(&sandbox, &api).query("Go").await.unwrap_err();
    assert_eq!(
        (error.kind, api.refusals().len()),
        (ErrorKind::ContextOverflow, 2)
    );
    assert_has(&error.message, "MAESTRO_CONTEXT_WINDOW");
}

#[tokio::test]
async fn when_summaries_fail_the_newest_rounds_are_sent() {
    let sandbox = Sandbox::new();
    let api = Api::deepseek(rounds(40))
        .window(12_000)
        .summarising(|_| Turn::error(402, "billing", "no balance"));
    let events = events(small(&sandbox, &api, 12_000).query("Go").session_id("s")).await;
    assert_eq!(answer_of(&events).content, "Done.");
    assert_has(
        &statuses(&events)[1],
        "no balance): sending only the newest messages",
    );
    assert_eq!(said_by("user", &api.last_turn()), ["Go"]);
    assert!(api.results().last().unwrap().starts_with("r39."));
    assert!(!sandbox.path(ACTIVE).exists());
}

#[tokio::test]
async fn summaries_that_save_too_little_are_given_up_after_two() {
    let sandbox = Sandbox::new();
    let wordy = |_: &Value| Turn::text("words ".repeat(3000));
    let api = Api::deepseek(rounds(40)).window(12_000).summarising(wordy);
    let events = events(small(&sandbox, &api, 12_000).query("Go")).await;
    assert_eq!(answer_of(&events).content, "Done.");
    assert_eq!(statuses(&events).concat().matches("discarded").count(), 2);
    assert_eq!(api.summaries().len(), 2);
    assert!(!api.last_turn().to_string().contains("words"));
}

#[tokio::test]
async fn a_result_that_cannot_fit_is_cut_on_the_wire_only() {
    let (sandbox, api) = (
        Sandbox::new(),
        Api::deepseek([round(0, 90_000)]).window(12_000),
    );
    let events = events(small(&sandbox, &api, 12_000).query("Go").session_id("s")).await;
    assert!(statuses(&events)[0].starts_with("Trimmed"));
    let sent = &api.results()[0];
    assert!(sent.len() < 21_000 && sent.contains("cut to fit") && sent.ends_with("r0."));
    assert_has(&sandbox.read(LOG), &"r0.".repeat(30_000));
}

#[tokio::test]
async fn a_prompt_that_cannot_fit_is_an_error_and_its_session_lives_on() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([]).window(12_000));
    let agent = small(&sandbox, &api, 12_000);
    for _ in 0..2 {
        let events = events(agent.query("x".repeat(90_000)).session_id("s")).await;
        assert_eq!(error_of(&events).kind, ErrorKind::ContextOverflow);
        assert_has(&error_of(&events).message, "shorten the prompt");
        agent.query("Short").session_id("s").await.unwrap();
    }
    assert_eq!(api.turn_count(), 2);
}

#[tokio::test]
async fn an_echoed_summary_is_stripped_from_the_reply() {
    let echoed = Turn::text("A <compacted-history>\nold\n</compacted-history>B, and more text");
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([echoed]));
    let events = events(agent(&sandbox, &api).query("Go")).await;
    assert_eq!(
        contents("text_delta", &events).concat(),
        "A B, and more text"
    );
    assert_eq!(answer_of(&events).content, "A B, and more text");
}

#[tokio::test]
async fn a_cancel_stops_a_summary() {
    let (sandbox, cancel) = (Sandbox::new(), Cancel::new());
    let api = Api::deepseek(rounds(14)).summarising(|_| Turn::text("Part").hanging());
    let query = events(
        small(&sandbox, &api, 12_000)
            .query("Go")
            .cancel_on(cancel.clone()),
    );
    let (events, ()) = tokio::join!(query, async {
        until(|| !api.summaries().is_empty()).await;
        cancel.cancel();
    });
    assert_eq!(error_of(&events).kind, ErrorKind::Cancelled);
    assert!(
        !events
            .iter()
            .any(|event| matches!(event, Event::TextDelta { .. }))
    );
}

#[tokio::test]
async fn repeated_results_and_old_arguments_are_stubs_for_the_summariser_alone() {
    let wordy = Turn::call("Echo", json!({"text": "old", "note": "~".repeat(900)}));
    let same = (0..4).map(|_| round(7, 3000));
    let script = [wordy]
        .into_iter()
        .chain((0..6).map(|_| round(1, 30)))
        .chain(same);
    let (sandbox, api) = (Sandbox::new(), Api::deepseek(script));
    let agent = small(&sandbox, &api, 1_000_000);
    agent.query("Go").session_id("s").await.unwrap();
    agent
        .query("More")
        .session_id("s")
        .compact_first()
        .await
        .unwrap();

    let (record, whole) = (record(&api.summaries()[0]), "r7.".repeat(1000));
    assert!((700..800).contains(&record.matches('~').count()));
    assert_eq!(record.matches("Result: r7.").count(), 2);
    assert_eq!(record.matches(&whole).count(), 1);
    assert_eq!(sandbox.read(LOG).matches(&whole).count(), 4);
}

#[tokio::test]
async fn a_summary_that_is_cut_off_does_not_take_the_place_of_its_messages() {
    let sandbox = Sandbox::new();
    let api = Api::deepseek(rounds(14)).window(12_000);
    let api = api.summarising(|_| Turn::text("## Active Task\nHalf a sent").finish("length"));
    let events = events(small(&sandbox, &api, 12_000).query("Go").session_id("s")).await;
    assert_eq!(answer_of(&events).content, "Done.");
    assert_has(
        &statuses(&events).concat(),
        "The summary failed (it was cut off at its output cap)",
    );
    assert!(
        !json!(api.turns()).to_string().contains("Half a sent") && !sandbox.path(ACTIVE).exists()
    );
}

#[tokio::test]
async fn one_reply_of_very_many_large_reads_is_cut_to_fit_in_bounded_time_and_memory() {
    crate::tools::in_bounded_memory(500, async {
        for (count, line, lines) in [(900, 60, 2000), (40, 2000, 2000)] {
            let sandbox = Sandbox::new();
            let file = sandbox.write("file", format!("{}\n", "x".repeat(line)).repeat(lines));
            let read = |turn: Turn, _| turn.and_call("Read", json!({"file_path": file}));
            let api = Api::deepseek([(0..count).fold(Turn::default(), read)]);
            let agent = agent(&sandbox, &api).context_window(500_000);
            agent
                .run(&agent.tools().unwrap(), &mut vec![Message::user("Go")])
                .await
                .unwrap();
            assert_eq!(api.results().len(), count);
        }
    })
    .await;
}
