//! The Firstmate adapter, run with the host's bare environment.

use std::fs;
use std::process::Command;

use maestro::internal::maestri::firstmate::manifest;
use serde_json::{Value, json};

use crate::support::maestri::{FINISHED, SCOPE, finished_receipt, running_receipt};
use crate::support::sandbox::{Sandbox, fixture, run_with_input};
use crate::terminal::terminal;

pub fn sample(name: &str) -> Value {
    let text = fs::read_to_string(fixture(&format!("firstmate/{name}.json"))).unwrap();
    serde_json::from_str(&text.replace("0.1.0", env!("CARGO_PKG_VERSION"))).unwrap()
}

fn stocked() -> Sandbox {
    let terminal = terminal();
    terminal.plant_receipt(&finished_receipt());
    terminal.plant_receipt(&running_receipt("0b6d1c52-93ae-4f07-8c11-5e2a7d90c3f8"));
    terminal
}

fn host(terminal: &Sandbox, verb: &str) -> Command {
    let mut command = terminal.mpo(&[verb]);
    let bare = [("PATH", "/usr/bin:/bin"), ("LANG", "C"), ("LC_ALL", "C")];
    command
        .env_clear()
        .envs(bare)
        .env("HOME", terminal.path("home"));
    command
}

fn respond(command: &mut Command, request: impl AsRef<[u8]>) -> Value {
    let ran = run_with_input(command, request);
    assert_eq!((ran.code, &*ran.stderr), (Some(0), ""));
    serde_json::from_str(&ran.stdout).unwrap()
}

fn with_input(name: &str, key: &str, value: &str) -> String {
    let mut request = sample(&format!("{name}.request"));
    request["input"][key] = value.into();
    request.to_string()
}

#[test]
fn every_fixture_gets_its_response_and_nothing_is_written() {
    let terminal = stocked();
    let before = terminal.disk();
    let mut count = 0;
    for entry in fs::read_dir(fixture("firstmate")).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        let Some(name) = file.strip_suffix(".request.json") else {
            continue;
        };
        let verb = if name == "handshake" { name } else { "invoke" };
        let response = respond(
            &mut host(&terminal, verb),
            sample(&format!("{name}.request")).to_string(),
        );
        let mut expected = sample(&format!("{name}.response"));
        if let Some(wording) = expected.pointer_mut("/error/diagnostic") {
            *wording = response["error"]["diagnostic"].as_str().unwrap().into();
        }
        assert_eq!(response, expected, "{name}");
        count += 1;
    }
    assert_eq!((count, terminal.disk()), (10, before));
}

#[test]
fn the_manifest_is_the_fixture() {
    assert_eq!(
        serde_json::from_str::<Value>(&manifest()).unwrap(),
        sample("firstmate-extension")
    );
}

#[test]
fn a_bad_handshake_gets_stderr_and_exit_4() {
    let terminal = terminal();
    for (pointer, value) in [
        ("/extension_version", json!("99.0.0")),
        ("/host_protocols", json!([2])),
        ("/capability/adapter_names", json!(["other"])),
        (
            "/capability",
            json!(["process-event-adapter", [1], ["maestri-ask"]]),
        ),
    ] {
        let mut request = sample("handshake.request");
        *request.pointer_mut(pointer).unwrap() = value;
        let ran = run_with_input(&mut host(&terminal, "handshake"), request.to_string());
        assert_eq!(
            (ran.code, &*ran.stdout, ran.stderr.is_empty()),
            (Some(4), "", false),
            "{pointer}"
        );
    }
}

#[test]
fn json_is_read_strictly() {
    let terminal = stocked();
    let good = sample("poll-result.request");
    let (text, id) = (good.to_string(), good["request_id"].as_str().unwrap());
    let zeros = format!("sha256:{}", "0".repeat(64));
    for (request, echoed) in [
        (format!("\u{feff}{text}"), &*zeros),
        (format!("{text}{{}}"), &zeros),
        (format!("{text}{}", " ".repeat(65_536)), &zeros),
        (String::new(), &zeros),
        (text.replacen('{', r#"{"adapter":"maestri-ask","#, 1), id),
        (
            text.replacen('{', &format!(r#"{{"\n{}":1,"#, "é".repeat(600)), 1),
            id,
        ),
        (
            text.replace(r#""input":{"#, r#""input":{"source_id":"a","#),
            id,
        ),
        (text.replace("source.poll", "source.stop"), id),
        (text.replace("maestri-ask", "other"), id),
    ] {
        let response = respond(&mut host(&terminal, "invoke"), &request);
        assert_eq!(
            (&response["error"]["code"], &response["request_id"]),
            (&json!("invalid-request"), &json!(echoed))
        );
        let diagnostic = response["error"]["diagnostic"].as_str().unwrap();
        assert!((1..=512).contains(&diagnostic.len()) && !diagnostic.contains(char::is_control));
    }
}

#[test]
fn the_scope_comes_from_the_reference_or_the_environment() {
    let terminal = stocked();
    let (own, other) = (
        format!("?timeout=1&scope={SCOPE}"),
        format!("?scope={}", "0".repeat(64)),
    );
    for (query, terminal_id, code) in [
        (&*own, "", Value::Null),
        (&own, "terminal-1", Value::Null),
        ("", "terminal-1", Value::Null),
        (&own, "terminal-2", json!("conflict")),
        (&other, "terminal-1", json!("conflict")),
        ("?scope=../..", "", json!("invalid-request")),
        ("?timeout=56", "terminal-1", json!("invalid-request")),
        (
            "?timeout=1&timeout=1",
            "terminal-1",
            json!("invalid-request"),
        ),
        ("?", "terminal-1", json!("invalid-request")),
    ] {
        let mut command = host(&terminal, "invoke");
        command
            .env("MAESTRI_WORKSPACE_ID", "workspace-1")
            .env("MAESTRI_TERMINAL_ID", terminal_id);
        let request = with_input(
            "poll-result",
            "config_ref",
            &format!("ask:{FINISHED}{query}"),
        );
        assert_eq!(
            respond(&mut command, request)["error"]["code"],
            code,
            "{query} {terminal_id}"
        );
    }
    let request = sample("poll-result.request").to_string();
    let error = respond(host(&terminal, "invoke").env_remove("HOME"), request)["error"].take();
    assert_eq!(
        (&error["code"], &error["retryable"]),
        (&json!("internal"), &json!(true))
    );
}

#[test]
fn only_our_event_and_hopeless_errors_retire_a_source() {
    let terminal = terminal();
    let error =
        |code| json!({"schema": "firstmate.process-event-extension-error.v1", "code": code});
    let mut forged = sample("ask-terminal");
    forged["agent"] = "Somebody else".into();
    for (content, is_final) in [
        (error("extension-invalid-request"), true),
        (error("extension-conflict"), true),
        (error("extension-internal"), false),
        (forged, false),
        (json!("text"), false),
    ] {
        let result = |operation| {
            let request = with_input(operation, "content", &content.to_string());
            respond(&mut host(&terminal, "invoke"), request)["result"].take()
        };
        assert_eq!(
            result("classify"),
            json!({"classification": "maestri-ask-error"})
        );
        assert_eq!(result("terminal"), json!({"value": is_final}), "{content}");
        assert_eq!(result("silent"), json!({"value": false}));
    }
}
