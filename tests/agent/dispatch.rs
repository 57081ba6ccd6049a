//! How the calls of one reply are run.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use maestro::agent::{Event, Tool, ToolVerdict};
use serde_json::{Value, json};

use crate::support::chat::{Api, Turn};
use crate::support::sandbox::Sandbox;
use crate::{Notes, agent, answer_of, assert_has, echo, events, reports, until};

/// `Step`, which notes its start and end. It is parallel-safe unless its input says `alone`.
fn step(notes: &Notes) -> Tool {
    let notes = notes.clone();
    let tool = Tool::from_schema(
        "Step",
        "Steps.",
        json!({"type": "object"}),
        move |input: Value| {
            let notes = notes.clone();
            async move {
                let name = input["name"].as_str().unwrap().to_owned();
                notes.add(format!("+{name}"));
                tokio::task::yield_now().await;
                if let Some(other) = input["after"].as_str() {
                    until(|| notes.all().contains(&format!("-{other}"))).await;
                }
                notes.add(format!("-{name}"));
                Ok(name)
            }
        },
    );
    tool.parallel_safe_if(|input| input["alone"] != true)
}

fn steps(inputs: impl IntoIterator<Item = Value>) -> Turn {
    inputs
        .into_iter()
        .fold(Turn::default(), |turn, input| turn.and_call("Step", input))
}

#[tokio::test]
async fn safe_calls_overlap_others_run_alone_and_results_keep_their_order() {
    let (sandbox, notes) = (Sandbox::new(), Notes::default());
    let api = Api::deepseek([steps([
        json!({"name": "a", "after": "b"}),
        json!({"name": "b"}),
        json!({"name": "c", "alone": true}),
        json!({"name": "d"}),
    ])]);
    let judged = notes.clone();
    let agent = agent(&sandbox, &api)
        .tool(step(&notes))
        .before_tool(move |call| {
            judged.add(format!("?{}", call.input["name"].as_str().unwrap()));
            async { Ok(ToolVerdict::Allow) }
        });
    let events = events(agent.query("Go")).await;
    assert_eq!(notes.all().join(" "), "?a ?b +a +b -b -a ?c +c -c ?d +d -d");
    assert_eq!(
        crate::contents("tool_result", &events),
        ["a", "b", "c", "d"]
    );
    assert_eq!(api.results(), ["a", "b", "c", "d"]);
}

#[tokio::test]
async fn safety_is_judged_on_the_input_that_hooks_leave() {
    let (sandbox, notes) = (Sandbox::new(), Notes::default());
    let api = Api::deepseek([steps([json!({"name": "a"}), json!({"name": "b"})])]);
    let agent = agent(&sandbox, &api)
        .tool(step(&notes))
        .before_tool(|mut call| async {
            call.input["alone"] = true.into();
            Ok(ToolVerdict::Modify(call.input))
        });
    agent.query("Go").await.unwrap();
    assert_eq!(notes.all().join(" "), "+a -a +b -b");
}

#[tokio::test]
async fn ten_calls_run_at_once_and_the_others_clocks_start_later() {
    let sandbox = Sandbox::new();
    let counts = Arc::new([0, 0].map(AtomicUsize::new));
    let shared = Arc::clone(&counts);
    let tool = Tool::from_schema(
        "Step",
        "Steps.",
        json!({"type": "object"}),
        move |_: Value| {
            let counts = Arc::clone(&shared);
            async move {
                let [now, most] = &*counts;
                most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
                until(|| most.load(SeqCst) >= 10).await;
                tokio::time::sleep(Duration::from_millis(30)).await;
                now.fetch_sub(1, SeqCst);
                Ok("ok")
            }
        },
    );
    let api = Api::deepseek([steps(vec![json!({}); 25])]);
    let events = events(agent(&sandbox, &api).tool(tool.parallel_safe()).query("Go")).await;
    assert_eq!(counts[1].load(SeqCst), 10);
    let reports = reports(&events);
    assert!(reports[0].duration_ms >= 30);
    assert!(reports[10].started_at >= reports[0].started_at + 30);
}

#[tokio::test]
async fn every_kind_of_failed_call_gets_an_error_result_and_the_loop_goes_on() {
    let sandbox = Sandbox::new();
    let panics = Tool::from_schema(
        "Panic",
        "Panics.",
        json!({"type": "object"}),
        |input: Value| async move { Ok(input["text"].as_str().expect("out of cheese").to_owned()) },
    );
    let deep = format!(r#"{{"text":{}{}}}"#, "[".repeat(110), "]".repeat(110));
    let cases = [
        ("Nothing", "{}", "there is no tool named"),
        ("Bash", r#"{"command":"true"}"#, "not allowed"),
        ("Echo", "", "no text"),
        ("Panic", "{}", "panicked: out of cheese"),
        ("Echo", r#"{"text": "a"#, "not a JSON object"),
        ("Echo", r#"["a"]"#, "not a JSON object"),
        ("Echo", &deep, "nest over 100 deep"),
        ("", "{}", "there is no tool named"),
        (
            "Echo",
            r#"{"text": "a"#,
            "the output cap cut the arguments off",
        ),
    ];
    let turn = cases
        .iter()
        .fold(Turn::default(), |turn, (name, arguments, _)| {
            turn.and_raw_call("same", name, arguments)
        });
    let api = Api::deepseek([turn.finish("length")]);
    let agent = agent(&sandbox, &api)
        .tool(echo())
        .tool(panics)
        .disallow(["Bash"]);
    let events = events(agent.query("Go")).await;

    assert_eq!(answer_of(&events).content, "Done.");
    assert_eq!(api.results().len(), cases.len());
    for (result, (.., cause)) in api.results().iter().zip(cases) {
        let json: Value =
            serde_json::from_str(result.strip_prefix("[tool error] ").unwrap()).unwrap();
        assert_has(json["error"].as_str().unwrap(), cause);
    }
    let is_failure = |event: &&Event| json!(event)["isError"] == true;
    assert_eq!(events.iter().filter(is_failure).count(), cases.len());
}

#[tokio::test]
async fn a_report_holds_200_characters_and_the_model_gets_all() {
    let sandbox = Sandbox::new();
    let api = Api::deepseek([Turn::call("Echo", json!({"text": "é", "times": 300}))]);
    let events = events(agent(&sandbox, &api).tool(echo()).query("Go")).await;
    assert_eq!(reports(&events)[0].content, "é".repeat(200));
    assert_eq!(api.results(), ["é".repeat(300)]);
}
