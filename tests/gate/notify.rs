//! `notify-handler`, with a stand-in for `codex` that records its arguments. The host tests run
//! it under the real one.

use serde_json::{Value, json};

use crate::support::hook::{Hook, log, maestro, outcomes};
use crate::support::sandbox::{Ran, Sandbox, run, wait_until};

const THREAD: &str = "01a2ae12-ec7c-7233-9544-57095c42fefb";
const RECORD: &str = r#"printf '%s\n' "$@" >> $TMP/resumes"#;

/// A thread whose first turn, `t1`, ran with `context` and left README changed.
fn thread(before: &str, context: &Value) -> Sandbox {
    let sandbox = Sandbox::new().with_repo();
    sandbox.sh("work", &format!("{before}; sleep 0.05"));
    let record = |kind: &str, payload: &Value| {
        json!({"timestamp": jiff::Timestamp::now(), "type": kind, "payload": payload}).to_string()
    };
    let rollout = [
        record(
            "session_meta",
            &json!({"id": THREAD, "source": "exec", "model_provider": "mock"}),
        ),
        record(
            "event_msg",
            &json!({"type": "task_started", "turn_id": "t1"}),
        ),
        record("turn_context", context),
        record(
            "response_item",
            &json!({"type": "custom_tool_call", "name": "apply_patch", "call_id": "c", "input": ""}),
        ),
    ];
    sandbox.sh("work", "sleep 0.05; echo x >> README");
    sandbox.write(
        format!("home/.codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{THREAD}.jsonl"),
        rollout.join("\n"),
    );
    sandbox.write("resumes", "");
    sandbox.program("codex", RECORD);
    sandbox
}

fn full_access() -> Value {
    json!({"model": "m", "sandbox_policy": {"type": "danger-full-access"}})
}

fn event(sandbox: &Sandbox, turn: &str) -> Value {
    json!({"type": "agent-turn-complete", "thread-id": THREAD, "turn-id": turn, "cwd": sandbox.path("work"), "client": "codex_exec"})
}

fn notify(sandbox: &Sandbox, event: &Value) -> Ran {
    run(sandbox
        .command(env!("CARGO_BIN_EXE_notify-handler"))
        .arg(event.to_string()))
}

fn resumes(sandbox: &Sandbox) -> usize {
    sandbox.read("resumes").matches("\nresume\n").count()
}

fn flags_for(context: &Value) -> String {
    let sandbox = thread("true", context);
    notify(&sandbox, &event(&sandbox, "t1"));
    sandbox
        .read("resumes")
        .lines()
        .take_while(|word| *word != THREAD)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn a_resume_keeps_the_model_and_the_permissions() {
    let policy =
        json!({"type": "workspace-write", "network_access": true, "writable_roots": ["/a b"]});
    assert_eq!(
        flags_for(&json!({"model": "m", "effort": "high", "sandbox_policy": policy})),
        r#"exec -m m -c model_reasoning_effort="high" -c model_provider="mock" -s workspace-write -c sandbox_workspace_write={ network_access = true, writable_roots = ["/a b"], exclude_slash_tmp = false, exclude_tmpdir_env_var = false } resume"#
    );
    assert_eq!(
        flags_for(
            &json!({"model": "m", "sandbox_policy": policy, "active_permission_profile": {"id": "mine"}})
        ),
        r#"exec -m m -c model_provider="mock" resume"#
    );
}

#[test]
fn unknown_permissions_are_never_resumed() {
    assert_eq!(
        flags_for(&json!({"model": "m", "sandbox_policy": {"type": "new-kind"}})),
        ""
    );
    assert_eq!(flags_for(&json!({"model": "m"})), "");
}

#[test]
fn earlier_changes_are_not_blamed_and_no_progress_ends_it() {
    let sandbox = thread(
        "echo mine > notes; echo mine >> src/lib.txt",
        &full_access(),
    );
    for turn in ["t1", "t1", "t2"] {
        assert_eq!(notify(&sandbox, &event(&sandbox, turn)).stderr, "");
    }
    assert!(
        sandbox
            .read("resumes")
            .contains("You have uncommitted work: README\n")
    );
    assert_eq!(
        (resumes(&sandbox), outcomes(&sandbox)),
        (1, vec!["work_remains".to_owned(), "gave_up".to_owned()])
    );
}

#[test]
fn settings_that_the_agent_wrote_are_not_obeyed() {
    let sandbox = thread(
        "echo 'max_continuations = 2' > .maestro.toml; git add .; git commit -qm s; git push -q",
        &full_access(),
    );
    sandbox.sh(
        "work",
        "echo 'max_continuations = 0' > .maestro.toml; git commit -qm off .maestro.toml",
    );
    notify(&sandbox, &event(&sandbox, "t1"));
    assert!(sandbox.read("resumes").contains("check 1 of 2"));
}

#[test]
fn both_routes_share_a_budget_and_never_judge_one_turn_twice() {
    let sandbox = thread("true", &full_access());
    let native = Hook::new(&sandbox)
        .args(&["--host", "codex"])
        .with("session_id", THREAD)
        .with("turn_id", "t1");
    assert_eq!(
        crate::support::sandbox::run_with_input(
            native.command().env("CI", "1"),
            native.payload("Stop")
        )
        .code,
        Some(2)
    );
    notify(&sandbox, &event(&sandbox, "t1"));
    assert_eq!(resumes(&sandbox), 0);
    sandbox.sh("work", "echo y >> README");
    notify(&sandbox, &event(&sandbox, "t2"));
    assert!(sandbox.read("resumes").contains("check 2 of 5"));
}

#[test]
fn sub_agents_titles_and_the_tui_are_ignored() {
    let mut sandbox = thread("true", &full_access());
    sandbox.set("MAESTRO_ENFORCE", "1");
    for client in [json!("codex-tui"), Value::Null] {
        let mut event = event(&sandbox, "t1");
        event["client"] = client;
        notify(&sandbox, &event);
    }
    assert_eq!((resumes(&sandbox), log(&sandbox).len()), (0, 0));
}

#[test]
fn what_cannot_be_resumed_is_logged() {
    let sandbox = thread("true", &full_access());
    for (id, why) in [
        ("--last", "not a UUID"),
        ("01a2ae12-0000-7233-9544-57095c42fefb", "no rollout"),
    ] {
        let mut event = event(&sandbox, "t1");
        event["thread-id"] = id.into();
        assert_eq!(notify(&sandbox, &event).code, Some(0));
        assert!(
            log(&sandbox).pop().unwrap()["notes"][0]
                .as_str()
                .unwrap()
                .contains(why)
        );
    }
    assert_eq!(resumes(&sandbox), 0);
}

#[test]
fn only_the_writer_lock_is_retried() {
    let sandbox = thread("true", &full_access());
    let script = "[ $(grep -cx resume $TMP/resumes) -lt 3 ] && echo 'thread already has an active writer' >&2 || echo 'API error' >&2; exit 1";
    sandbox.program("codex", &format!("{RECORD}; {script}"));
    assert!(
        notify(&sandbox, &event(&sandbox, "t1"))
            .stderr
            .contains("API error")
    );
    assert_eq!(resumes(&sandbox), 3);
}

#[test]
fn a_sandboxed_turn_that_set_a_program_gets_no_git() {
    let sandbox = thread(
        "true",
        &json!({"model": "m", "sandbox_policy": {"type": "workspace-write"}}),
    );
    sandbox.sh("work", "git config core.fsmonitor 'touch $TMP/escaped'");
    notify(&sandbox, &event(&sandbox, "t1"));
    assert_eq!(
        (outcomes(&sandbox), sandbox.path("escaped").exists()),
        (vec!["unverified".to_owned()], false)
    );
}

#[test]
fn the_users_own_program_gets_every_event() {
    let sandbox = Sandbox::new();
    sandbox.program(
        "theirs",
        r#"printf '%s|' "$@" > $TMP/part; mv $TMP/part $TMP/heard"#,
    );
    let arguments = ["--then", "theirs", "--help", "--", "a b", "not json"];
    assert_eq!(
        run(sandbox
            .command(env!("CARGO_BIN_EXE_notify-handler"))
            .args(arguments))
        .code,
        Some(0)
    );
    wait_until("their program ran", || sandbox.path("heard").exists());
    assert_eq!(sandbox.read("heard"), "--help|--|a b|not json|");
}

#[test]
fn check_waits_for_a_continuation_that_is_running() {
    let sandbox = thread("true", &full_access());
    sandbox.program("codex", "touch $TMP/resumed; until [ -e $TMP/go ]; do sleep 0.05; done; git commit -qam work; git push -q");
    std::thread::scope(|scope| {
        scope.spawn(|| notify(&sandbox, &event(&sandbox, "t1")));
        wait_until("the resume starts", || sandbox.path("resumed").exists());
        let hurried = maestro(&sandbox, &["check", "--session", "last", "--deadline", "1"]);
        let patient = scope.spawn(|| maestro(&sandbox, &["check", "--session", "last"]).code);
        sandbox.write("go", "");
        assert_eq!((hurried.code, patient.join().unwrap()), (Some(4), Some(0)));
    });
}

#[test]
fn a_torn_record_costs_one_turn() {
    let sandbox = thread("true", &full_access());
    sandbox.write(format!("home/.maestro/gate/sessions/{THREAD}.json"), "");
    notify(&sandbox, &event(&sandbox, "t1"));
    assert_eq!(resumes(&sandbox), 0);
    notify(&sandbox, &event(&sandbox, "t1"));
    assert_eq!(resumes(&sandbox), 1);
    assert_eq!(outcomes(&sandbox), ["unverified", "work_remains"]);
}
