//! Screens, receipts, and the requests of a Firstmate host.

use std::fs;
use std::sync::LazyLock;

use maestro::Env;
use maestro::internal::files::{self, Durability};
use maestro::internal::maestri::{Id, Store, envelope, firstmate};
use maestro::internal::untrusted::clean;
use maestro::maestri::Readiness;
use serde_json::Value;

use super::{assert_line, scratch};

const RECEIPT: &[u8] = include_bytes!("../../../hooks-fixtures/firstmate/receipt.json");
const CLASSIFY: &[u8] = include_bytes!("../../../hooks-fixtures/firstmate/classify.request.json");

static ID: LazyLock<Id> = LazyLock::new(|| "4f1c2a9e-7b3d-4e58-9a60-2c8d5e7f1b34".parse().unwrap());

pub fn readiness(input: &[u8]) {
    let screen = String::from_utf8_lossy(input);
    let rendered = clean(&screen).replace('\n', "\u{1b}[0m  \r\n") + "\n\n";
    assert_eq!(Readiness::of(&rendered), Readiness::of(&screen));
    for prompt in ["dev@host:~$ ", "$ ", "❯ ", "host% "] {
        assert_ne!(
            Readiness::of(&format!("{screen}\n{prompt}")),
            Readiness::Ready
        );
    }
}

pub fn envelope(input: &[u8]) {
    let screen = clean(&String::from_utf8_lossy(input));
    let [begin, end] = ["BEGIN", "END"].map(|side| format!("<<<MAESTRI_REPLY_{side}:{}>>>", *ID));
    let reply = envelope::extract(&screen, *ID);
    if let Ok(reply) = &reply {
        assert!(
            !reply.trim().is_empty() && !reply.contains("<<<MAESTRI_REPLY_"),
            "{reply:?}"
        );
    }
    let echoed = format!("{}\n{screen}", envelope::request("Review it", *ID));
    assert_eq!(envelope::extract(&echoed, *ID), reply);

    // Any reply comes back whole, wherever the screen's edge breaks a marker.
    if !screen.contains(['<', '├']) && !screen.trim().is_empty() {
        let (start, rest) = begin.split_at(input.len() % begin.len());
        let found = envelope::extract(&format!(" {start}\n {rest}\n{screen}\n│ {end}"), *ID);
        assert!(
            found
                .unwrap()
                .split_whitespace()
                .eq(screen.split_whitespace())
        );
    }
}

/// The terminal of the sample receipt, whose store holds `receipt` in its place.
fn terminal_with(receipt: &[u8]) -> Env {
    let sample: Value = serde_json::from_slice(RECEIPT).unwrap();
    let scopes = scratch().join("maestri-pi-operator/ask/scopes");
    let dir = scopes.join(sample["scope_key"].as_str().unwrap());
    let path = dir.join(format!("{}.json", *ID));
    if !path.exists() {
        files::create_private_dir(&dir).unwrap();
        files::write_private(&path, b"", Durability::Cached).unwrap();
    }
    fs::write(path, receipt).unwrap();
    Env::default()
        .with("XDG_STATE_HOME", scratch())
        .with("MAESTRI_WORKSPACE_ID", "workspace-1")
        .with("MAESTRI_TERMINAL_ID", "terminal-1")
}

pub fn receipt(input: &[u8]) {
    let env = terminal_with(input);
    match Store::open(&env).unwrap().wait(*ID, 0) {
        Ok(None) => {}
        Ok(Some(event)) => {
            assert!(event.len() < 4096 && !event.contains('\n'));
            let mut request: Value = serde_json::from_slice(CLASSIFY).unwrap();
            request["input"]["content"] = event.into();
            let response = firstmate::invoke(&env, request.to_string().as_bytes());
            assert!(response.contains("maestri-ask-terminal"), "{response}");
        }
        Err(error) => {
            assert!(error.is_conflict() && input != RECEIPT, "{error}");
            assert_line(&error.to_string(), 500);
        }
    }
}

pub fn firstmate(input: &[u8]) {
    static ENV: LazyLock<Env> = LazyLock::new(|| terminal_with(RECEIPT));
    if let Err(failure) = firstmate::handshake(input) {
        assert_line(&failure.to_string(), 512);
    }
    let line = firstmate::invoke(&ENV, input);
    assert_line(&line, 65_536);
    let response: Value = serde_json::from_str(&line).unwrap();
    assert_eq!(response["ok"], response["error"].is_null());
    assert_ne!(response["ok"], response["result"].is_null());
    assert_eq!(
        response["request_id"].as_str().unwrap().len(),
        "sha256:".len() + 64
    );
    assert!(response["error"]["diagnostic"].as_str().unwrap_or("").len() <= 512);
    assert_ne!(response["error"]["code"], "internal", "{line}");
}
