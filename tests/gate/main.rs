//! The gate, through its executables and its public API.

#[path = "../support/mod.rs"]
mod support;

mod acting;
mod budget;
mod commands;
mod exec;
mod failures;
mod formats;
mod levels;
mod limits;
mod machine;
mod notify;
mod other_releases;
mod ownership;
mod read_only;
mod remotes;
mod sandboxed;
mod settings;
mod status;
mod tasks;
mod unfinished;
mod verify;
mod wirings;

use support::hook::Hook;
use support::sandbox::{Ran, Sandbox};

/// A repository in which the session `s1` has started and then run `script`.
fn after(script: &str) -> Sandbox {
    let sandbox = Sandbox::new().with_repo();
    Hook::new(&sandbox).start();
    sandbox.sh("work", script);
    sandbox
}

#[track_caller]
fn assert_silent(ran: &Ran) {
    assert_eq!(
        (ran.code, ran.stdout.as_str(), ran.stderr.as_str()),
        (Some(0), "", "")
    );
}

/// The stop is allowed, and the person is told `text`.
#[track_caller]
fn assert_allows(ran: &Ran, text: &str) {
    assert!(ran.code == Some(0) && ran.stderr.contains(text), "{ran:#?}");
    let answer: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(
        answer,
        serde_json::json!({"systemMessage": ran.stderr.trim_end()})
    );
}

/// The agent is sent back with a reason that holds `text`.
#[track_caller]
fn assert_blocks(ran: &Ran, text: &str) {
    assert!(ran.code == Some(2) && ran.stderr.contains(text), "{ran:#?}");
    let answer: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(
        answer,
        serde_json::json!({"decision": "block", "reason": ran.stderr.trim_end()})
    );
}
