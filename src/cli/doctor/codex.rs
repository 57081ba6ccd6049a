//! Whether Codex has approved our hooks, which only Codex can say, and what its sandbox allows.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{ChildStdout, Stdio};
use std::sync::mpsc;

use nix::unistd::Pid;
use serde_json::{Value, json};

use super::PATIENCE;
use super::agents::enabled;
use super::check::Check;
use crate::Env;
use crate::files;
use crate::install::{HOW_TO_APPROVE, Host, MAX_FILE_BYTES, STOP_VALIDATOR, edit_command};

const APPROVED: &str = "approved";
const MAX_ANSWER_BYTES: u64 = 16 << 20;

pub fn examine(dir: &Path, env: &Env, cwd: &Path) -> Vec<Check> {
    let path = dir.join("config.toml");
    let (config, hooks) = match ask_codex(env, cwd) {
        Ok([mut config, hooks]) => (config["config"].take(), Ok(hooks)),
        Err(error) => {
            let text = files::read_text(&path, MAX_FILE_BYTES).unwrap_or_default();
            (
                toml_edit::de::from_str(&text).unwrap_or(Value::Null),
                Err(error),
            )
        }
    };
    if config["features"]["hooks"] == false {
        let off = Check::problem(
            "enabled",
            "features.hooks is false",
            "codex features enable hooks",
        );
        return vec![off, sandbox(&config, cwd)];
    }
    let approval = match hooks {
        Ok(hooks) => approval(&hooks["data"][0], dir),
        Err(_) if config["hooks"]["state"].is_null() => unapproved("none was ever approved"),
        Err(error) => Check::warning(
            APPROVED,
            format!("Codex did not say: {error}"),
            "codex  # see /hooks",
        ),
    };
    vec![approval, enabled(None), sandbox(&config, cwd)]
}

fn unapproved(cause: &str) -> Check {
    Check::problem(
        APPROVED,
        format!("Codex skips Maestro's hooks: {cause}"),
        format!("codex  # {HOW_TO_APPROVE}"),
    )
}

fn approval(listing: &Value, dir: &Path) -> Check {
    let hooks = listing["hooks"].as_array().into_iter().flatten();
    let is_ours = |hook: &&Value| {
        hook["command"]
            .as_str()
            .is_some_and(|command| command.contains(STOP_VALIDATOR))
    };
    let ours: Vec<_> = hooks.filter(is_ours).collect();
    let any = |key: &str, value: Value| ours.iter().any(|hook| hook[key] == value);
    if ours.is_empty() {
        let cause = listing["warnings"][0]
            .as_str()
            .or(listing["errors"][0]["message"].as_str());
        let detail = format!(
            "Codex does not load them: {}",
            cause.unwrap_or("it gives no cause")
        );
        Check::problem(APPROVED, detail, edit_command(dir.join("hooks.json")))
    } else if any("trustStatus", "untrusted".into()) {
        unapproved("they are not approved yet")
    } else if any("trustStatus", "modified".into()) {
        unapproved("they changed since they were approved")
    } else if any("enabled", false.into()) {
        Check::problem(
            APPROVED,
            "one of Maestro's hooks is switched off",
            "codex  # switch it on in /hooks",
        )
    } else {
        Check::ok(APPROVED, "Codex trusts the hooks")
    }
}

fn sandbox(config: &Value, cwd: &Path) -> Check {
    const NAME: &str = "sandbox";
    let opened = &config["sandbox_workspace_write"];
    let roots = opened["writable_roots"].as_array().into_iter().flatten();
    let mut roots = roots.filter_map(Value::as_str).map(Path::new);
    let git_is_open = roots.any(|root| cwd.ancestors().any(|dir| dir.join(".git") == root));
    let detail = match (
        config["default_permissions"].as_str(),
        config["sandbox_mode"].as_str(),
    ) {
        (Some(profile), _) => {
            format!("the permission profile {profile} must allow writing .git, and the network")
        }
        (_, Some("danger-full-access")) => return Check::ok(NAME, "it may commit and push"),
        (_, Some("workspace-write")) if git_is_open && opened["network_access"] == true => {
            return Check::ok(NAME, "it may commit and push here");
        }
        _ => "`codex exec` cannot commit and push unless flags open .git and the network".into(),
    };
    let flags = "-s workspace-write --add-dir .git -c sandbox_workspace_write.network_access=true";
    Check::warning(NAME, detail, format!("codex exec {flags} PROMPT"))
}

/// The settings in force in `cwd`, and the hooks there. The server drops its requests when its
/// input ends, which rules out `process::run`.
fn ask_codex(env: &Env, cwd: &Path) -> io::Result<[Value; 2]> {
    let program = Host::Codex
        .program(env)
        .ok_or_else(|| io::Error::other("it is not on PATH"))?;
    let cwd = cwd.to_string_lossy();
    let client = json!({"name": "maestro", "version": env!("CARGO_PKG_VERSION")});
    let requests = [
        json!({"id": "hello", "method": "initialize", "params": {"clientInfo": client}}),
        json!({"method": "initialized"}),
        json!({"id": 0, "method": "config/read", "params": {"cwd": cwd}}),
        json!({"id": 1, "method": "hooks/list", "params": {"cwds": [cwd]}}),
    ];
    let mut server = env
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
        // A server that has died shows as a missing answer.
        let _ = requests
            .iter()
            .try_for_each(|request| writeln!(input, "{request}"));
        std::thread::spawn(move || sender.send(answers(output)));
    }
    let answers = receiver.recv_timeout(PATIENCE).ok().flatten();
    crate::sys::kill_group(Pid::from_raw(server.id().cast_signed()));
    server.wait()?;
    answers.ok_or_else(|| io::Error::other("`codex app-server` gave no answer"))
}

fn answers(output: ChildStdout) -> Option<[Value; 2]> {
    let mut results = [Value::Null, Value::Null];
    for line in BufReader::new(output.take(MAX_ANSWER_BYTES)).lines() {
        let message: Value = serde_json::from_str(&line.ok()?).unwrap_or_default();
        if let Some(id) =
            (0..results.len()).find(|&id| message["id"] == id && message["method"].is_null())
        {
            results[id] = message.get("result")?.clone();
        }
        if !results.contains(&Value::Null) {
            return Some(results);
        }
    }
    None
}
