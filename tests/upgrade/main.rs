//! What a release's executables have stored opens in this tree's. `run.sh` builds the release.
//!
//! Each test uses the release as a person would, replaces the executables where they are, and goes
//! on with the same home folder.

#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::PathBuf;

use maestro::agent::Sessions;
use serde_json::{Value, json};
use support::build::this_build;
use support::chat::{Api, Turn, said_by};
use support::sandbox::{Ran, Sandbox};

fn on_the_release() -> Sandbox {
    let release = std::env::var_os("RELEASE_EXECUTABLES").expect("run tests/upgrade/run.sh");
    let release = PathBuf::from(release);
    assert!(
        fs::read(release.join("maestro")).unwrap()
            != fs::read(this_build().join("maestro")).unwrap(),
        "{} holds this tree's build, and not a release's",
        release.display()
    );
    Sandbox::new().with_repo().with_build(&release)
}

fn upgrade(sandbox: &Sandbox) {
    sandbox.install_build(&this_build());
}

fn hook(sandbox: &Sandbox, event: &str) -> Ran {
    let payload = json!({"session_id": "s1", "hook_event_name": event});
    sandbox.shell(&format!("echo '{payload}' | CI=1 stop-validator"))
}

/// The JSON values that `line` prints. It must succeed without a warning.
#[track_caller]
fn printed(sandbox: &Sandbox, line: &str) -> Vec<Value> {
    let ran = sandbox.shell(line);
    assert_eq!((ran.code, &*ran.stderr), (Some(0), ""), "{line}: {ran:#?}");
    let values = serde_json::Deserializer::from_str(&ran.stdout).into_iter();
    values.map(Result::unwrap).collect()
}

/// Asserts that `now` has all that `before` had. It may have further keys.
#[track_caller]
fn assert_keeps(before: &Value, now: &Value) {
    match (before, now) {
        (Value::Object(before), Value::Object(now)) => {
            for (key, value) in before {
                assert!(now.contains_key(key), "{key} is not in {now:?}");
                assert_keeps(value, &now[key]);
            }
        }
        (Value::Array(before), Value::Array(now)) if before.len() == now.len() => {
            for (before, now) in before.iter().zip(now) {
                assert_keeps(before, now);
            }
        }
        _ => assert_eq!(before, now),
    }
}

#[test]
fn a_gate_session_keeps_its_baseline_settings_and_count() {
    let sandbox = on_the_release();
    let settings = sandbox.write("home/.maestro/maestro.toml", "max_continuations = 3");
    sandbox.write("work/the-persons", "x");
    hook(&sandbox, "SessionStart");
    sandbox.write("work/first", "x");
    assert!(hook(&sandbox, "Stop").stderr.contains("check 1 of 3"));

    upgrade(&sandbox);
    // The limit can now come only from the session's record.
    fs::remove_file(settings).unwrap();
    sandbox.write("work/second", "x");
    let ran = hook(&sandbox, "Stop");
    assert_eq!(ran.code, Some(2), "{ran:#?}");
    assert!(ran.stderr.contains("check 2 of 3"), "{ran:#?}");
    assert!(ran.stderr.contains("work: first, second\n"), "{ran:#?}");
}

#[test]
fn the_gates_log_reads_the_same_and_grows() {
    let sandbox = on_the_release();
    hook(&sandbox, "SessionStart");
    for step in ["echo x >> README", "git commit -qam work", "git push -q"] {
        sandbox.sh("work", step);
        hook(&sandbox, "Stop");
    }
    hook(&sandbox, "SessionEnd");
    let before = printed(&sandbox, "maestro log --json");
    assert_eq!(before.len(), 4);

    upgrade(&sandbox);
    hook(&sandbox, "Stop");
    let now = printed(&sandbox, "maestro log --json");
    assert_eq!(now.len(), 5);
    assert_keeps(&json!(before), &json!(now[..4]));
}

#[test]
fn an_approval_and_a_pass_still_hold() {
    let sandbox = on_the_release();
    let settings = "[[verify]]\nname = 'tests'\nrun = 'echo ran >> $TMP/runs'";
    sandbox.write("work/.maestro.toml", settings);
    let deliver = "git add .; git commit -qm work; git push -q; maestro check";
    sandbox.sh("work", &format!("maestro trust; {deliver}"));
    assert_eq!(sandbox.read("runs"), "ran\n");

    upgrade(&sandbox);
    sandbox.sh("work", "maestro check");
    assert_eq!(sandbox.read("runs"), "ran\n", "the pass was forgotten");
    sandbox.sh("work", &format!("echo x >> README; {deliver}"));
    assert_eq!(sandbox.read("runs"), "ran\nran\n");
}

#[test]
fn an_install_stays_wired_and_is_undone_to_the_byte() {
    let sandbox = on_the_release();
    // Only the install record knows that these empty parts were there before.
    let originals = [
        ("home/.claude/settings.json", "{\"hooks\": {\"Stop\": [ ]}}"),
        ("home/.codex/config.toml", "notify = [ 'say' ]  # mine\n"),
    ];
    for (path, text) in originals {
        sandbox.write(path, text);
    }
    sandbox.sh("", "maestro-install --host claude,codex,droid,pi --maestri");
    let codex_hooks = sandbox.read("home/.codex/hooks.json");

    upgrade(&sandbox);
    sandbox.sh("", "maestro-install --status; maestro-install");
    // Codex drops its approval of an entry that changes.
    let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    let rewired = sandbox.read("home/.codex/hooks.json");
    assert_keeps(&parse(&codex_hooks), &parse(&rewired));
    sandbox.sh("", "maestro-install --uninstall");
    for (path, text) in originals {
        assert_eq!(sandbox.read(path), text);
    }
    for made in [".codex/hooks.json", ".factory", ".pi"] {
        assert!(!sandbox.path("home").join(made).exists(), "{made} is left");
    }
}

#[test]
fn a_loop_session_is_analysed_and_resumed_with_its_trajectory() {
    let mut sandbox = on_the_release();
    let readme = json!({"file_path": sandbox.path("work/README")});
    let api = Api::deepseek([
        Turn::call("Read", readme).thinking("I should look first."),
        Turn::text("It says readme."),
        Turn::call("Bash", json!({"command": "echo later"})),
    ]);
    sandbox.env = api.env(&sandbox.env);
    let events = printed(&sandbox, "maestro run --json 'Read it'");
    let id = events[0]["sessionId"].as_str().unwrap();
    let analyse = format!("maestro sessions --json {id}");
    let (analysis, sent) = (printed(&sandbox, &analyse), api.last_turn());

    upgrade(&sandbox);
    assert_keeps(&analysis[0], &printed(&sandbox, &analyse)[0]);
    printed(&sandbox, &format!("maestro run --json --resume {id} Again"));
    let resumed = api.last_turn();
    // The prompt, the call with its reasoning, and its result follow the system prompt.
    for index in 1..=3 {
        assert_keeps(&sent["messages"][index], &resumed["messages"][index]);
    }
    assert!(said_by("assistant", &resumed).contains(&"It says readme.".to_owned()));
    let sessions = Sessions::new(sandbox.path("home/.maestro/sessions"));
    let steps = sessions.trajectory(id).unwrap();
    let names: Vec<_> = steps.iter().map(|step| &step.name).collect();
    assert_eq!(names, ["Read", "Bash"]);
}

#[test]
fn an_ask_keeps_its_reply_and_is_not_typed_again() {
    let sandbox = on_the_release().with_maestri();
    let call = |tool: &str, arguments: &Value| {
        let line = format!("echo '{arguments}' | mpo-extension pi call maestri_{tool}");
        let result = printed(&sandbox, &line).remove(0);
        assert_eq!(result["isError"], false, "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    };
    let ask = json!({"agent": "Reviewer", "prompt": "Review it.", "client_request_id": "key"});
    let accepted = call("ask_async", &ask);
    let accepted: Value = serde_json::from_str(accepted.lines().next().unwrap()).unwrap();
    let id = accepted["request_id"].as_str().unwrap();
    let wait = format!("mpo-extension wait --request {id}");
    let ending = printed(&sandbox, &wait);
    assert_eq!(ending[0]["reply"], "received");

    upgrade(&sandbox);
    assert_keeps(&json!(ending), &json!(printed(&sandbox, &wait)));
    let result = call(
        "ask_request",
        &json!({"action": "result", "request_id": id}),
    );
    assert!(result.contains("Looks fine."), "{result}");
    assert!(call("ask_async", &ask).contains(id));
    assert_eq!(sandbox.prompts().len(), 1);
}
