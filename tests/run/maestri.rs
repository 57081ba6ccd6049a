//! The Maestri tools, against the fake CLI.

#![cfg(target_os = "linux")]

use serde_json::json;

use crate::support::chat::{Turn, tool_names};
use crate::support::sandbox::{Sandbox, wait_until};
use crate::{Job, assert_has};

fn offered(job: &Job) -> usize {
    let turn = job.api.last_turn();
    let names = tool_names(&turn).into_iter();
    names.filter(|name| name.starts_with("maestri_")).count()
}

#[test]
fn there_are_fourteen_tools_inside_a_terminal_and_none_outside() {
    let outside = Job::new([]);
    outside.exits(0, &["go"]);
    assert_eq!(offered(&outside), 0);
    let script = [Turn::call("maestri_list", json!({})).and_call("maestri_check", json!({}))];
    let inside = Job::in_sandbox(Sandbox::new().with_maestri(), script);
    inside.exits(0, &["go"]);
    assert_eq!(offered(&inside), 14);
    assert_eq!(inside.sandbox.maestri_calls(), [["list"]]);
    assert_has(&inside.api.results()[0], "UNTRUSTED PEER OUTPUT");
    assert_has(&inside.api.results()[1], "[tool error] `agent` is required");
}

#[test]
fn a_screenshot_reaches_a_model_that_sees() {
    let script = [Turn::call(
        "maestri_portal",
        json!({"portal": "Docs", "action": "screenshot"}),
    )];
    let job = Job::in_sandbox(Sandbox::new().with_maestri(), script);
    job.exits(0, &["--model", "deepseek-flash", "go"]);
    assert_has(&job.api.last_turn().to_string(), "data:image/png;base64,");
}

#[test]
fn an_async_ask_is_carried_to_its_end() {
    let ask = json!({"agent": "Reviewer", "prompt": "Review it", "client_request_id": "one"});
    let script = [Turn::call("maestri_ask_async", ask)];
    let job = Job::in_sandbox(Sandbox::new().with_maestri(), script);
    job.exits(0, &["go"]);
    let id = regex::Regex::new("[0-9a-f-]{36}").unwrap();
    let result = job.api.results().remove(0);
    let id = id.find(&result).expect(&result).as_str();
    wait_until("the reply", || {
        job.sandbox.receipt(id)["phase"] == "terminal"
    });
    assert_has(&job.sandbox.prompts()[0], "Review it");
}
