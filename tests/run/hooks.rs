//! What hooks are given, and what their answers do.

use std::fs;

use serde_json::{Value, json};

use crate::support::chat::Turn;
use crate::support::hook::{maestro, outcomes};
use crate::support::sandbox::{Ran, Sandbox, fixture};
use crate::{DELIVER, EDIT, Job, assert_has, assert_lacks, bash, json_lines, session_of};

pub fn command(script: &str) -> Value {
    json!({"type": "command", "command": script, "timeout": 60})
}

/// One group, for every tool.
pub fn on(hook: Value) -> Value {
    json!([{"hooks": Value::Array(vec![hook])}])
}

fn print(answer: &Value) -> String {
    format!("echo '{answer}'")
}

fn specific(key: &str, value: impl Into<Value>) -> String {
    print(&json!({"hookSpecificOutput": {key: value.into()}}))
}

impl Job {
    #[track_caller]
    pub fn hooked(&self, code: i32, hooks: &Value, flags: &[&str]) -> Ran {
        let settings = json!({"hooks": hooks}).to_string();
        self.sandbox.write("hooks.json", settings);
        self.exits(code, &[&["--hooks", "../hooks.json", "go"], flags].concat())
    }

    #[track_caller]
    fn with_hook(&self, code: i32, event: &str, script: &str) -> Ran {
        self.hooked(code, &json!({event: on(command(script))}), &["--no-gate"])
    }
}

#[test]
fn each_payload_has_the_fields_of_claude_codes() {
    let sandbox = Sandbox::new().with_repo();
    let file = sandbox.path("work/a.txt");
    let script = [
        bash("echo out; echo err >&2"),
        bash("echo why; exit 3"),
        Turn::call("Write", json!({"file_path": file, "content": "hello"})),
        Turn::call(
            "Edit",
            json!({"file_path": file, "old_string": "hello", "new_string": "hi"}),
        ),
    ];
    let job = Job::in_sandbox(sandbox, script);
    let events = [
        "SessionStart",
        "PostToolUse",
        "PostToolUseFailure",
        "Stop",
        "SessionEnd",
    ];
    let hooks = events.map(|event| (event, on(command("cat >> $TMP/payloads"))));
    let ran = job.hooked(0, &Value::from_iter(hooks), &["--no-gate"]);
    let payloads = json_lines(&job.sandbox.read("payloads"));
    let samples = "session-start-startup post-tool-use-bash post-tool-use-failure \
        post-tool-use-write post-tool-use-edit stop session-end";
    assert_eq!(payloads.len(), 7);
    for (ours, sample) in payloads.iter().zip(samples.split(' ')) {
        assert_is_like(ours, sample);
        assert_eq!(ours["session_id"], session_of(&ran));
        assert!(fs::exists(ours["transcript_path"].as_str().unwrap()).unwrap());
    }
    assert_eq!(payloads[1]["tool_response"]["stdout"], "out");
    assert_eq!(payloads[2]["error"], "Exit code 3\nwhy");
    assert_eq!(payloads[4]["tool_response"]["filePath"], json!(file));
    assert_eq!(payloads[5]["last_assistant_message"], "Done.");
}

fn assert_is_like(ours: &Value, sample: &str) {
    let real = fs::read(fixture(&format!("claude-code/{sample}.json"))).unwrap();
    let mut real: Value = serde_json::from_slice(&real).unwrap();
    assert_eq!(ours["hook_event_name"], real["hook_event_name"]);
    let real = real.as_object_mut().unwrap();
    for absent in ["effort", "model", "context_window", "duration_ms"] {
        real.remove(absent);
    }
    let sorted = |object: &serde_json::Map<_, _>| {
        object
            .keys()
            .cloned()
            .collect::<std::collections::BTreeSet<String>>()
    };
    assert_eq!(sorted(ours.as_object().unwrap()), sorted(real), "{sample}");
}

#[test]
fn each_way_to_refuse_a_call_blocks_it() {
    let decide = |decision| {
        let fields = json!({"permissionDecision": decision, "permissionDecisionReason": "because"});
        print(&json!({"hookSpecificOutput": fields}))
    };
    for script in [
        "echo because >&2; exit 2".to_owned(),
        decide("deny"),
        decide("ask"),
        decide("deny") + "; exit 1",
        decide("allow") + "; echo because >&2; exit 2",
        print(&json!({"decision": "block", "reason": "because"})),
    ] {
        let job = Job::new([bash("touch made")]);
        job.with_hook(0, "PreToolUse", &script);
        assert!(!job.sandbox.path("work/made").exists(), "{script}");
        assert_has(
            &job.api.results()[0],
            "blocked by a PreToolUse hook: because",
        );
    }
}

#[test]
fn a_hook_that_fails_blocks_nothing_and_is_named() {
    for (script, timeout, cause) in [
        ("echo oops >&2; exit 1", 60.0, "exit status: 1. oops"),
        ("no-such-program", 60.0, "exit status: 127"),
        ("sleep 300", 0.1, "took over 100ms"),
        ("yes", 60.0, "more than 4 MiB"),
        (r#"echo '{"continue":"no"}'"#, 60.0, "no answer"),
    ] {
        let job = Job::new([bash("touch made")]);
        let hook = json!({"type": "command", "command": script, "timeout": timeout});
        let ran = job.hooked(0, &json!({"PreToolUse": on(hook)}), &["--no-gate"]);
        assert!(job.sandbox.path("work/made").exists(), "{script}");
        assert_has(&ran.stderr, cause);
    }
}

#[test]
fn a_hook_may_change_a_call_or_its_result() {
    let job = Job::new([bash("echo asked")]);
    job.with_hook(
        0,
        "PreToolUse",
        &specific("updatedInput", json!({"command": "echo changed"})),
    );
    assert_has(&job.api.results()[0], r#""stdout":"changed\n""#);
    let job = Job::new([bash("echo private")]);
    job.with_hook(
        0,
        "PostToolUse",
        &specific("updatedToolOutput", json!({"stdout": "hidden"})),
    );
    assert_eq!(job.api.results(), [r#"{"stdout":"hidden"}"#]);
}

#[test]
fn what_hooks_say_about_a_call_follows_its_result() {
    for (event, script) in [
        ("PreToolUse", specific("additionalContext", "mind this")),
        ("PostToolUse", specific("additionalContext", "mind this")),
        (
            "PostToolUse",
            print(&json!({"decision": "block", "reason": "mind this"})),
        ),
        ("PostToolUse", "echo mind this >&2; exit 2".into()),
    ] {
        let job = Job::new([bash("echo result")]);
        job.with_hook(0, event, &script);
        let result = job.api.results().remove(0);
        assert_has(
            result.split_once("result").unwrap().1,
            "Hook feedback: mind this",
        );
    }
}

#[test]
fn session_start_informs_the_model_and_a_system_message_the_person() {
    for script in [
        "echo mind this".to_owned(),
        specific("additionalContext", "mind this"),
    ] {
        let job = Job::new([]);
        job.with_hook(0, "SessionStart", &script);
        assert_has(&job.told(), "mind this");
    }
    let job = Job::new([]);
    let ran = job.with_hook(
        0,
        "SessionStart",
        &print(&json!({"systemMessage": "mind this"})),
    );
    assert_has(&ran.stderr, "A hook says: mind this");
    assert_lacks(&job.told(), "mind this");
}

#[test]
fn what_session_start_sets_up_is_not_the_agents_work() {
    let job = Job::new([bash("true")]);
    job.hooked(
        0,
        &json!({"SessionStart": on(command("touch generated"))}),
        &[],
    );
}

#[test]
fn continue_false_ends_the_run() {
    let halt = print(&json!({"continue": false, "stopReason": "enough"}));
    for (event, turns) in [("SessionStart", 0), ("PreToolUse", 1), ("PostToolUse", 1)] {
        let job = Job::new([bash("touch made")]);
        assert_has(
            &job.with_hook(5, event, &halt).stderr,
            "a hook ended the run: enough",
        );
        assert_eq!(job.api.turn_count(), turns);
        assert_eq!(
            job.sandbox.path("work/made").exists(),
            event == "PostToolUse"
        );
    }
    let job = Job::new([bash(EDIT)]);
    job.hooked(1, &json!({"Stop": on(command(&halt))}), &[]);
    assert_eq!(job.api.turn_count(), 2);
}

#[test]
fn a_stop_hook_sends_the_agent_back_but_not_for_ever() {
    let job = Job::new([]);
    let once = r#"grep -q '"stop_hook_active":true' || { echo again >&2; exit 2; }"#;
    job.with_hook(0, "Stop", once);
    assert_has(&job.told(), "Stop hook feedback:\nagain");
    assert_eq!(job.api.turn_count(), 2);
    let job = Job::new([Turn::text("Hm."), bash("true")]);
    assert_has(
        &job.with_hook(1, "Stop", "exit 2").stderr,
        "a Stop hook still objects",
    );
    assert_eq!(job.api.turn_count(), 2 + 9);
}

#[test]
fn stop_validator_works_as_a_hook_and_shares_the_gates_budget() {
    let validator = on(command(env!("CARGO_BIN_EXE_stop-validator")));
    let hooks = json!({"SessionStart": validator, "Stop": validator, "SessionEnd": validator});
    for flags in [&["--no-gate"][..], &[]] {
        let job = Job::new([bash(EDIT), Turn::text("Edited."), bash(DELIVER)]);
        job.sandbox.write("work/notes", "mine");
        job.hooked(0, &hooks, flags);
        assert_has(
            &job.told(),
            "Stop hook feedback:\nMaestro (automatic check 1 of 5)",
        );
        assert_has(&job.told(), "You have uncommitted work: README\n");
        assert_lacks(&job.told(), "check 2 of 5");
        assert_eq!(outcomes(&job.sandbox)[..2], ["work_remains", "done"]);
    }
}

#[test]
fn the_calls_that_ran_decide_whose_an_edit_is_and_not_those_that_were_asked_for() {
    let check = |job: &Job| maestro(&job.sandbox, &["check", "--session", "last"]).code;

    let job = Job::new([bash("ls"), Turn::text("Listed."), Turn::text("No.")]);
    let rewrite = specific("updatedInput", json!({"command": "ls | tee listing"}));
    job.hooked(1, &json!({"PreToolUse": on(command(&rewrite))}), &[]);
    assert_eq!(check(&job), Some(1));

    // The hook stands in for a person who edits while the call is being refused.
    let job = Job::new([bash("touch new"), Turn::text("I may not.")]);
    let refuse = "echo person >> README; echo no >&2; exit 2";
    job.hooked(0, &json!({"PreToolUse": on(command(refuse))}), &[]);
    assert_eq!(check(&job), Some(0));
}
