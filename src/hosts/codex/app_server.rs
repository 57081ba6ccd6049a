//! Asking `codex app-server` which settings and hooks are in force.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{ChildStdout, Stdio};
use std::sync::mpsc;

use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::hosts::Site;
use crate::sys;

const MAX_OUTPUT_BYTES: u64 = 16 << 20;
const CONFIG_REQUEST: u64 = 0;
const HOOKS_REQUEST: u64 = 1;

/// What Codex loads in one folder.
pub struct Loaded {
    pub config: Value,
    /// The hooks, with their approval, and the warnings and errors from reading them.
    pub hooks: Value,
}

/// The server drops its requests when its input ends, which rules out `process::run`.
pub fn query(program: &Path, site: &Site) -> io::Result<Loaded> {
    let cwd = site.cwd.to_string_lossy();
    let client = json!({"name": "maestro", "version": env!("CARGO_PKG_VERSION")});
    let requests = [
        json!({"id": "hello", "method": "initialize", "params": {"clientInfo": client}}),
        json!({"method": "initialized"}),
        json!({"id": CONFIG_REQUEST, "method": "config/read", "params": {"cwd": cwd}}),
        json!({"id": HOOKS_REQUEST, "method": "hooks/list", "params": {"cwds": [cwd]}}),
    ];
    let mut server = site
        .env
        .command(program)
        // With plugins on, it would start by fetching their catalogue.
        .args(["-c", "features.plugins=false", "app-server"])
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let (sender, receiver) = mpsc::channel();
    if let (Some(input), Some(output)) = (&mut server.stdin, server.stdout.take()) {
        for request in requests {
            // A server that has died shows as a missing answer.
            let _ = writeln!(input, "{request}");
        }
        std::thread::spawn(move || sender.send(read_responses(output)));
    }
    let loaded = receiver.recv_timeout(site.timeout).ok().flatten();
    sys::kill_group(Pid::from_raw(server.id().cast_signed()));
    server.wait()?;
    loaded.ok_or_else(|| io::Error::other("`codex app-server` gave no answer"))
}

/// `None` if the output ends early, or a request fails.
fn read_responses(output: ChildStdout) -> Option<Loaded> {
    let (mut config, mut hooks) = (Value::Null, Value::Null);
    for line in BufReader::new(output.take(MAX_OUTPUT_BYTES)).lines() {
        let message: Value = serde_json::from_str(&line.ok()?).unwrap_or_default();
        // The server's own requests have ids too.
        if !message["method"].is_null() {
            continue;
        }
        match message["id"].as_u64() {
            Some(CONFIG_REQUEST) => config = message.get("result")?.clone(),
            Some(HOOKS_REQUEST) => hooks = message.get("result")?.clone(),
            _ => {}
        }
        if !config.is_null() && !hooks.is_null() {
            return Some(Loaded {
                config: config["config"].clone(),
                hooks: hooks["data"][0].clone(),
            });
        }
    }
    None
}
