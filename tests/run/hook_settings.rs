//! Which hooks run, how they are started, and files that cannot be used.

use serde_json::{Value, json};

use crate::hooks::{command, on};
use crate::support::chat::Turn;
use crate::support::sandbox::Sandbox;
use crate::{Job, assert_has, bash, session_of};

/// Of `candidates`, those whose PreToolUse group runs for `call`.
fn fired(
    call: impl FnOnce(&Sandbox) -> Turn,
    candidates: &[&'static str],
    group: impl Fn(&str, Value) -> Value,
) -> Vec<&'static str> {
    let sandbox = Sandbox::new().with_repo();
    let call = call(&sandbox);
    let job = Job::in_sandbox(sandbox, [call]);
    let numbered = || candidates.iter().copied().enumerate();
    let groups = numbered().map(|(at, text)| group(text, command(&format!("touch $TMP/{at}"))));
    job.hooked(
        0,
        &json!({"PreToolUse": groups.collect::<Value>()}),
        &["--no-gate"],
    );
    let ran = numbered().filter(|(at, _)| job.sandbox.path(at.to_string()).exists());
    ran.map(|(_, text)| text).collect()
}

fn with_condition(rule: &str, mut hook: Value) -> Value {
    hook["if"] = rule.into();
    json!({"hooks": [hook]})
}

#[test]
fn a_matcher_is_exact_names_or_a_pattern() {
    let matching = ["", "*", "Bash", "Edit|Bash", "Edit, Bash", "Bas.", "as+"];
    let all = [&matching[..], &["Bas", "bash", "Edit|Write", "^ash"]].concat();
    let group = |matcher: &str, hook| json!({"matcher": matcher, "hooks": [hook]});
    assert_eq!(fired(|_| bash("true"), &all, group), matching);
}

#[test]
fn a_condition_is_met_by_any_command_of_a_script() {
    let met = [
        "Bash",
        "Bash(*)",
        "Bash(git status*)",
        "Bash(git:*)",
        "Bash(ls *)",
        "Bash(pwd)",
    ];
    let all = [
        &met[..],
        &["Edit", "Bash(git push*)", "Bash(gi *)", "Bash(status*)"],
    ]
    .concat();
    let call = |_: &Sandbox| bash("ls && A='b c' git status -s; echo $(pwd)");
    assert_eq!(fired(call, &all, with_condition), met);
}

#[test]
fn a_condition_sees_through_keywords_wrappers_and_redirections() {
    let rules = ["Bash(git status *)", "Bash(git push *)"];
    for script in [
        "timeout -k 1 9 git status",
        "if ! git status; then :; fi",
        "time git  status",
        "git status>/dev/null",
    ] {
        let call = |_: &Sandbox| bash(script);
        assert_eq!(fired(call, &rules, with_condition), rules[..1], "{script}");
    }
}

#[test]
fn a_condition_may_name_files() {
    let met = [
        "Write(*.ts)",
        "Edit(src/**)",
        "Write(./src/a.ts)",
        "Write(//**/work/src/*)",
        // Too large to compile, and so in doubt.
        format!("Write({})", "?".repeat(400_000)).leak(),
    ];
    let all = [&met[..], &["Write(*.rs)", "Write(docs/**)", "Read(*.ts)"]].concat();
    let call = |sandbox: &Sandbox| {
        Turn::call(
            "Write",
            json!({"file_path": sandbox.path("work/src/a.ts"), "content": ""}),
        )
    };
    assert_eq!(fired(call, &all, with_condition), met);
}

#[test]
fn session_start_tells_a_resume_from_a_start() {
    let job = Job::new([]);
    let group = |source| json!({"matcher": source, "hooks": [command(&format!("echo {source} >> $TMP/seen"))]});
    let hooks = json!({"SessionStart": [group("startup"), group("resume")]});
    let first = job.hooked(0, &hooks, &[]);
    job.hooked(0, &hooks, &["--resume", session_of(&first)]);
    assert_eq!(job.sandbox.read("seen"), "startup\nresume\n");
}

#[test]
fn files_add_up_and_hooks_run_side_by_side_each_once() {
    let job = Job::new([]);
    let meet = |mine, other| {
        command(&format!(
            "echo >> $TMP/{mine}; until [ -e $TMP/{other} ]; do sleep 0.02; done"
        ))
    };
    let both = json!({"hooks": {"Stop": [{"hooks": [meet("a", "b"), meet("b", "a")]}]}});
    let saved_on_windows = format!("\u{feff}{both:#}\n").replace('\n', "\r\n");
    job.sandbox.write("more.json", saved_on_windows);
    job.hooked(
        0,
        &json!({"Stop": on(meet("a", "b"))}),
        &["--hooks", "../more.json"],
    );
    assert_eq!(job.sandbox.read("a") + &job.sandbox.read("b"), "\n\n");
}

#[test]
fn a_plugins_hook_has_its_places_and_variables_and_no_model_key() {
    let job = Job::new([]);
    let script = r#"echo "$0|$CLAUDE_PROJECT_DIR|$CLAUDE_CODE_SESSION_ATTENDED|$OWN|$DEEPSEEK_API_KEY" > $TMP/seen"#;
    let hook = json!({"type": "command", "command": "sh", "args": ["-c", script, "${CLAUDE_PLUGIN_ROOT}"]});
    let settings = json!({"env": {"OWN": "set"}, "hooks": {"Stop": on(hook)}});
    let file = job
        .sandbox
        .write("my plugin/hooks/hooks.json", settings.to_string());
    job.exits(0, &["--hooks", file.to_str().unwrap(), "go"]);
    let root = job.sandbox.root().display();
    assert_eq!(
        job.sandbox.read("seen"),
        format!("{root}/my plugin|{root}/work|0|set|\n")
    );
}

#[test]
fn an_async_hook_holds_nothing_up() {
    let job = Job::new([bash("until [ -e $TMP/began ]; do sleep 0.02; done")]);
    let script = "touch $TMP/began; sleep 300; touch $TMP/ended";
    let hook = json!({"type": "command", "command": script, "async": true});
    let last =
        json!({"type": "command", "command": "touch $TMP/last", "async": true, "timeout": 60});
    job.hooked(
        0,
        &json!({"PreToolUse": on(hook), "SessionEnd": on(last)}),
        &[],
    );
    let exists = |mark| job.sandbox.path(mark).exists();
    assert_eq!(["began", "ended", "last"].map(exists), [true, false, true]);
}

#[test]
fn what_is_not_supported_is_named() {
    let job = Job::new([]);
    let settings = json!({
        "permissions": {"deny": ["Bash(rm *)"]},
        "hooks": {"Notification": on(command("true")), "Stop": on(json!({"type": "prompt"}))},
    });
    job.sandbox.write("hooks.json", settings.to_string());
    let ran = job.exits(0, &["--hooks", "../hooks.json", "go"]);
    for words in [
        "`permissions` are not enforced",
        "Notification hooks are not run",
        "`prompt`",
    ] {
        assert_has(&ran.stderr, words);
    }
}

#[test]
fn a_file_that_cannot_be_used_stops_the_run_before_it_starts() {
    let job = Job::new([]);
    let with = |groups: Value| json!({"hooks": {"PreToolUse": groups}}).to_string();
    let many: Vec<_> = (0..300).map(|_| command("true")).collect();
    for (content, cause) in [
        ("{ // guards\n}".to_owned(), "without comments"),
        (with(json!({})), "expected a sequence"),
        (with(json!([command("true")])), "missing field `hooks`"),
        (with(on(json!({"type": "command"}))), "no `command`"),
        (
            with(json!([{"matcher": "(", "hooks": []}])),
            "PreToolUse: the matcher",
        ),
        (
            with(on(
                json!({"type": "command", "command": "x", "timeout": -1}),
            )),
            "timeout",
        ),
        (with(json!([{"hooks": many}])), "more than 256"),
        (" ".repeat(2 << 20), "larger than"),
    ] {
        job.sandbox.write("hooks.json", content);
        let ran = job.exits(2, &["--hooks", "../hooks.json", "go"]);
        assert_has(&ran.stderr, "cannot use the hooks in ../hooks.json");
        assert_has(&ran.stderr, cause);
    }
    assert_has(
        &job.exits(2, &["--hooks", "none.json", "go"]).stderr,
        "No such file",
    );
    assert_eq!(job.api.turn_count(), 0);
}

#[test]
fn a_matcher_that_guards_no_tool_is_named() {
    for (matcher, is_named) in [
        ("BASH", true),
        ("Bash.", true),
        ("Edit|bash", true),
        ("Task", true),
        ("Edit|MultiEdit", false),
        ("Ba.*", false),
        ("mcp__github__.*", false),
    ] {
        let hooks = json!({"PreToolUse": [{"matcher": matcher, "hooks": [command("true")]}]});
        let ran = Job::new([]).hooked(0, &hooks, &["--no-gate"]);
        let note = format!("matcher `{matcher}` names a tool that is not here");
        assert_eq!(ran.stderr.contains(&note), is_named, "{}", ran.stderr);
    }
}
