//! When the gate acts, and what it says.

use serde_json::{Value, json};

use crate::support::hook::{Hook, log};
use crate::support::sandbox::{Sandbox, fixture, run, run_with_input};
use crate::{after, assert_blocks, assert_silent};

const VALIDATOR: &str = env!("CARGO_BIN_EXE_stop-validator");

fn code_with(host: &str, extra: &Value, variables: &[(&str, &str)]) -> i32 {
    let sandbox = Sandbox::new().with_repo();
    sandbox.write("work/new", "x");
    let mut payload = json!({"session_id": "test", "cwd": ".", "stop_hook_active": false});
    payload
        .as_object_mut()
        .unwrap()
        .extend(extra.as_object().unwrap().clone());
    let mut command = sandbox.command(VALIDATOR);
    command
        .args(["--host", host])
        .envs(variables.iter().copied());
    run_with_input(&mut command, payload.to_string())
        .code
        .unwrap()
}

#[test]
fn claude_is_judged_only_when_headless_or_asked_for() {
    const ATTENDED: &str = "CLAUDE_CODE_SESSION_ATTENDED";
    const ENTRYPOINT: &str = "CLAUDE_CODE_ENTRYPOINT";
    let cases: [(&[(&str, &str)], i32); 12] = [
        (&[], 0),
        (&[("MAESTRO_ENFORCE", "1")], 2),
        (&[("MAESTRO_ENFORCE", "0")], 0),
        (&[("MAESTRO_HEADLESS_ONLY", "0")], 2),
        (&[("CLAUDE_CODE_HEADLESS", "1"), (ATTENDED, "1")], 2),
        (&[(ATTENDED, "0"), (ENTRYPOINT, "cli")], 2),
        (&[(ATTENDED, "1"), (ENTRYPOINT, "sdk-ts")], 0),
        (&[(ENTRYPOINT, "sdk-cli")], 2),
        (&[(ENTRYPOINT, "cli")], 0),
        (&[("CI", "true")], 2),
        (&[("CI", "false")], 0),
        (&[("CI", "true"), (ATTENDED, "1")], 0),
    ];
    for (variables, code) in cases {
        assert_eq!(
            code_with("claude", &json!({}), variables),
            code,
            "{variables:?}"
        );
    }
}

#[test]
fn pi_is_judged_by_its_mode() {
    let codes = ["print", "json", "tui", "rpc"]
        .map(|mode| code_with("pi", &json!({"mode": mode}), &[("CI", "1")]));
    assert_eq!(codes, [2, 2, 0, 0]);
}

#[test]
fn droid_is_judged_by_its_tag() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "exec.settings.json",
        std::fs::read(fixture("droid/session.settings.json")).unwrap(),
    );
    sandbox.write("tui.settings.json", "{}");
    let code = |name| {
        code_with(
            "droid",
            &json!({"transcript_path": sandbox.path(name)}),
            &[],
        )
    };
    assert_eq!([code("exec.jsonl"), code("tui.jsonl")], [2, 0]);
}

#[test]
fn codex_is_judged_by_what_triggered_the_turn() {
    let sandbox = Sandbox::new();
    let rollout =
        std::fs::read_to_string(fixture("codex/rollout-code-mode-stop-hook.jsonl")).unwrap();
    let code = |text: String| {
        let path = sandbox.write("rollout.jsonl", text.replace("2026-12-25T", "2020-12-25T"));
        code_with(
            "codex",
            &json!({"transcript_path": path, "turn_id": "01a2ae12-eccb-79d2-9c0c-143418e31716"}),
            &[],
        )
    };
    assert_eq!(code(rollout.clone()), 2);
    assert_eq!(
        code(rollout.replace(r#""turn_trigger":"exec""#, r#""turn_trigger":"user""#)),
        0
    );
    assert_eq!(
        code(rollout.replace(r#""source":"exec""#, r#""source":"vscode""#)),
        2
    );
}

#[test]
fn a_session_that_is_left_alone_runs_no_git_and_writes_only_its_end() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.write("work/new", "x");
    sandbox.program("git", "touch $TMP/git-ran");
    let send = |event| {
        run_with_input(
            &mut sandbox.command(VALIDATOR),
            Hook::new(&sandbox).payload(event),
        )
    };
    assert_silent(&send("SessionStart"));
    assert_silent(&send("Stop"));
    assert!(!sandbox.path("home/.maestro").exists());
    assert_silent(&send("SessionEnd"));
    assert!(!sandbox.path("git-ran").exists());
    let entries: Vec<_> = log(&sandbox)
        .iter()
        .map(|entry| json!([entry["event"], entry["outcome"]]))
        .collect();
    assert_eq!(entries, [json!(["session_end", null])]);
}

#[test]
fn real_payloads_block_unless_the_agent_only_pauses() {
    let cases = [
        ("stop", 2, "stop"),
        ("stop-cron", 2, "stop"),
        ("stop-json-schema", 2, "stop"),
        ("stop-plan-mode", 0, "deferred"),
        ("stop-background-shell", 0, "deferred"),
        ("stop-background-subagent", 0, "deferred"),
        ("subagent-stop", 0, ""),
        ("stop-failure", 0, ""),
        ("user-prompt-submit", 0, ""),
    ];
    for (name, code, event) in cases {
        let sandbox = Sandbox::new().with_repo();
        sandbox.write("work/new", "x");
        let payload =
            std::fs::read_to_string(fixture(&format!("claude-code/{name}.json"))).unwrap();
        let ran = run_with_input(
            &mut Hook::new(&sandbox).command(),
            payload.replace("/home/dev/project", "."),
        );
        let entries = log(&sandbox);
        let events = entries.iter().filter_map(|entry| entry["event"].as_str());
        let logged: String = events.collect();
        assert_eq!((ran.code, logged.as_str()), (Some(code), event), "{name}");
    }
}

#[test]
fn the_reason_leads_with_the_most_urgent() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.sh("work", "echo mine >> README");
    Hook::new(&sandbox).start();
    sandbox.sh(
        "work",
        "git switch -qc topic && git commit -q --allow-empty -m one && git commit -q --allow-empty -m two
        echo x > half && git stash -qu -- half && git bisect start
        echo x >> README && mkdir docs && echo x > docs/new.md && echo KEY=1 > .env",
    );
    let with_bisect = Hook::new(&sandbox).stop();
    sandbox.sh("work", "git bisect reset");
    insta::assert_snapshot!(
        with_bisect.stderr + "-----\n" + &Hook::new(&sandbox).stop_again().stderr
    );
}

#[test]
fn thousands_of_long_names_stay_within_eight_kilobytes() {
    let sandbox =
        after("for i in $(seq 2000); do echo $i-$(printf %0200d 0).key; done | xargs touch");
    let ran = Hook::new(&sandbox).stop();
    assert_blocks(&ran, "more\n");
    assert!(ran.stderr.len() <= 8192);
}

#[test]
fn compaction_keeps_the_baseline_and_a_resume_renews_a_settled_one() {
    let sandbox = after("echo x >> README");
    let hook = Hook::new(&sandbox);
    hook.with("source", "compact").start();
    assert_blocks(&hook.stop(), "README");
    hook.with("source", "resume").start();
    assert_blocks(&hook.stop(), "check 2 of 5");
    sandbox.sh("work", "git commit -qam work && git push -q");
    assert_silent(&hook.stop_again());
    sandbox.write("work/the-persons", "between the two runs");
    hook.with("source", "resume").start();
    assert_silent(&hook.stop());
}

#[test]
fn the_file_that_the_agents_output_goes_to_is_not_its_work() {
    let sandbox = after("true");
    sandbox.write("payload", Hook::new(&sandbox).payload("Stop"));
    let agent =
        format!("echo printed; MAESTRO_ENFORCE=1 {VALIDATOR} < $TMP/payload; echo $? > $TMP/code");
    sandbox.sh("work", &format!("sh -c '{agent}' > answer.txt"));
    assert_eq!(sandbox.read("code"), "0\n");
    assert_blocks(&Hook::new(&sandbox).stop(), "answer.txt");
}

#[test]
fn output_that_goes_through_tee_is_not_its_work_after_the_session_either() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.write("payload", Hook::new(&sandbox).payload("SessionStart"));
    let agent = format!(
        "echo started; until [ -s run.log ]; do sleep 0.02; done
        MAESTRO_ENFORCE=1 {VALIDATOR} < $TMP/payload; echo more; echo warning >&2"
    );
    sandbox.sh(
        "work",
        &format!("sh -c '{agent}' 2> errors | cat | tee run.log"),
    );
    assert_silent(&Hook::new(&sandbox).stop());
}

#[test]
fn help_and_version_go_to_stdout() {
    let sandbox = Sandbox::new();
    for program in [
        VALIDATOR,
        env!("CARGO_BIN_EXE_notify-handler"),
        env!("CARGO_BIN_EXE_maestro"),
    ] {
        assert!(
            run(sandbox.command(program).arg("--help"))
                .stdout
                .contains("Usage:")
        );
        assert!(
            run(sandbox.command(program).arg("--version"))
                .stdout
                .contains(env!("CARGO_PKG_VERSION"))
        );
    }
}
