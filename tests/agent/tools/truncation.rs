//! Truncation, saved outputs and ReadToolOutput.

use maestro::agent::{Block, Message, Tool, Tools, Truncated, Truncation};
use serde_json::{Value, json};

use super::{Harness, PNG};
use crate::support::chat::{Api, Turn};
use crate::support::sandbox::Sandbox;
use crate::{agent, events, reports};

const OUTPUTS: &str = "home/.maestro/tool-outputs";
const ID: &str = "0a1b2c3d-0000-4000-8000-000000000000";

fn saving() -> Truncation {
    Truncation::new().max_bytes(1000).save_full_output(true)
}

fn returning(content: Vec<Block>) -> Tool {
    let body = move |_: Value| std::future::ready(Ok(content.clone()));
    Tool::from_schema("Long", "", json!({"type": "object"}), body)
}

/// What the model gets of `text`, and what the host is told.
async fn through(
    sandbox: &Sandbox,
    rule: Option<Truncation>,
    text: &str,
) -> (String, Option<Truncated>) {
    let api = Api::deepseek([Turn::call("Long", json!({}))]);
    let mut agent = agent(sandbox, &api).tool(returning(vec![Block::text(text)]));
    if let Some(rule) = rule {
        agent = agent.truncation(rule);
    }
    let events = events(agent.query("Go")).await;
    (
        api.results().remove(0),
        reports(&events)[0].metadata.clone(),
    )
}

/// A harness whose ReadToolOutput has `text`, and its reference.
async fn saved(rule: Truncation, text: &str) -> (Harness, String) {
    let sandbox = Sandbox::new();
    let (shown, report) = through(&sandbox, Some(rule.clone()), text).await;
    let reference = report.unwrap().output_ref.unwrap();
    assert!(shown.lines().next().unwrap().contains(&reference));
    (
        Harness::of(sandbox, |agent| agent.truncation(rule)),
        reference,
    )
}

#[tokio::test]
async fn is_off_by_default_and_starts_past_64_kib() {
    let sandbox = Sandbox::new();
    for (rule, bytes, is_cut) in [
        (None, 100_000, false),
        (Some(Truncation::new()), 65_536, false),
        (Some(Truncation::new()), 65_537, true),
        (
            Some(Truncation::new().ignore_tools(["Long"])),
            65_537,
            false,
        ),
    ] {
        let (shown, report) = through(&sandbox, rule, &"x".repeat(bytes)).await;
        assert_eq!((shown.len() < bytes, report.is_some()), (is_cut, is_cut));
    }
    assert!(!sandbox.path(OUTPUTS).exists());
    assert!(
        Harness::with(|agent| agent.truncation(Truncation::new()))
            .tools
            .get("ReadToolOutput")
            .is_none()
    );
}

#[tokio::test]
async fn keeps_a_head_and_a_tail_of_whole_characters() {
    let rule = Truncation::new().max_bytes(600).keep(5, 3);
    let (shown, report) = through(
        &Sandbox::new(),
        Some(rule),
        &format!("a{}z", "一".repeat(300)),
    )
    .await;
    assert_eq!(
        shown,
        "[Showing 5 of 902 bytes of this result.]\na一\n[897 bytes left out]\nz"
    );
    let expected = json!({"truncatedForModel": true, "originalBytes": 902, "returnedBytes": 5, "omittedBytes": 897});
    assert_eq!(json!(report), expected);
}

#[tokio::test]
async fn the_ends_are_scaled_to_fit() {
    let text = "<".repeat(5000) + &">".repeat(5000);
    for (rule, ends) in [
        (saving(), (372, 372)),
        (saving().keep(3000, 1000), (558, 186)),
        (saving().keep(0, usize::MAX), (0, 744)),
    ] {
        let (shown, _) = through(&Sandbox::new(), Some(rule), &text).await;
        assert_eq!(
            (shown.matches('<').count(), shown.matches('>').count()),
            ends
        );
        assert!(shown.len() <= 1000);
    }
}

#[tokio::test]
async fn images_survive_a_cut() {
    let image = Block::image("image/png", PNG);
    let (mut tools, mut messages) = (Tools::new(), vec![Message::user("Go")]);
    tools
        .add(returning(vec![
            Block::text("x".repeat(5000)),
            image.clone(),
        ]))
        .unwrap();
    let (sandbox, api) = (
        Sandbox::new(),
        Api::deepseek([Turn::call("Long", json!({}))]),
    );
    agent(&sandbox, &api)
        .truncation(saving())
        .run(&tools, &mut messages)
        .await
        .unwrap();
    let Block::ToolResult { content, .. } = &messages[2].content[0] else {
        panic!("{messages:?}");
    };
    assert!(
        matches!(&content[..], [Block::Text { text }, kept] if text.len() <= 1000 && *kept == image)
    );
}

#[tokio::test]
async fn the_whole_is_saved_privately_and_pages_add_up_to_it() {
    let text = "aé一😀".repeat(300);
    let (harness, reference) = saved(saving(), &text).await;
    let id = reference.strip_prefix("maestro://tool-output/").unwrap();
    let stored = harness.sandbox.sh(
        OUTPUTS,
        &format!("stat -c %a ????-??-?? */{id}.txt; cat */*"),
    );
    assert_eq!(stored, format!("700\n600\n{text}"));
    let mut read = String::new();
    while read.len() < text.len() {
        let input = json!({"output_ref": reference, "byte_offset": read.len(), "max_bytes": 333});
        let page = harness.text("ReadToolOutput", input).await;
        let (head, body) = page.split_once('\n').unwrap();
        assert!((1..=333).contains(&body.len()));
        let (start, end) = (read.len(), read.len() + body.len());
        let next = if end < 3000 {
            format!("Next byte_offset: {end}.")
        } else {
            "That is the end.".into()
        };
        assert_eq!(head, format!("[Bytes {start} to {end} of 3000. {next}]"));
        read.push_str(body);
    }
    assert_eq!(read, text);
}

#[tokio::test]
async fn a_page_is_bounded_and_never_tears_a_character() {
    for (max_bytes, end) in [(1000, 500), (200_000, 49_152)] {
        let (harness, reference) = saved(saving().max_bytes(max_bytes), &"😀".repeat(60_000)).await;
        let page = |offset: u64, size: usize| {
            harness.text(
                "ReadToolOutput",
                json!({"output_ref": reference, "byte_offset": offset, "max_bytes": size}),
            )
        };
        assert!(
            page(0, usize::MAX)
                .await
                .starts_with(&format!("[Bytes 0 to {end} of"))
        );
        assert_eq!(
            page(1, 1).await,
            "[Bytes 4 to 8 of 240000. Next byte_offset: 8.]\n😀"
        );
        assert_eq!(
            page(240_000, 1).await,
            "[Nothing at byte 240000: the output has 240000 bytes.]"
        );
    }
}

#[tokio::test]
async fn only_a_reference_to_a_real_file_is_read() {
    let harness = Harness::with(|agent| agent.truncation(saving()));
    harness
        .sandbox
        .write(format!("other/{ID}.txt"), "not an output");
    let refuses = |reference: String, cause| {
        harness.refuses("ReadToolOutput", json!({"output_ref": reference}), cause)
    };
    for reference in [
        format!("$W/other/{ID}.txt"),
        ID.into(),
        format!("maestro://tool-output/../{ID}"),
    ] {
        refuses(reference, "must be maestro://").await;
    }
    harness.sandbox.sh(
        "",
        &format!("mkdir -p {OUTPUTS}; ln -s $TMP/other {OUTPUTS}/2020-01-01"),
    );
    refuses(format!("maestro://tool-output/{ID}"), "no such output").await;
    harness
        .sandbox
        .sh(OUTPUTS, "mkdir 2020-01-02; ln -s $TMP/other/* 2020-01-02");
    refuses(format!("maestro://tool-output/{ID}"), "symlink").await;
}

#[tokio::test]
async fn a_failed_save_only_drops_the_reference() {
    let sandbox = Sandbox::new();
    let rule = saving().output_dir(sandbox.write("a-file", ""));
    let (shown, report) = through(&sandbox, Some(rule), &"x".repeat(5000)).await;
    assert!(shown.starts_with("[Showing 744 of 5000 bytes of this result.]\nxxx"));
    assert_eq!(report.unwrap().output_ref, None);
}

#[tokio::test]
async fn a_save_removes_old_outputs_and_nothing_else() {
    for (rule, kept) in [
        (saving(), [true, false, false]),
        (saving().retention_days(20), [true, true, false]),
    ] {
        let sandbox = Sandbox::new();
        let day = |age| sandbox.sh("", &format!("date -d '{age} days ago' +%F"));
        let outputs = [6, 8, 21].map(|age| sandbox.write(format!("out/{}/{ID}.txt", day(age)), ""));
        let hosts = sandbox.write("out/2001-01-01/notes.txt", "");
        through(
            &sandbox,
            Some(rule.output_dir(sandbox.path("out"))),
            &"x".repeat(5000),
        )
        .await;
        assert_eq!(outputs.map(|path| path.parent().unwrap().exists()), kept);
        assert!(hosts.exists());
    }
}
