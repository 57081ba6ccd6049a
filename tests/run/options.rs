//! The task, the model, the instructions and the flags.

use serde_json::json;

use crate::support::chat::{Api, Dialect, Turn, said_by, tool_names};
use crate::support::hook::maestro;
use crate::support::sandbox::{Sandbox, run_with_input};
use crate::{Job, assert_has, assert_lacks, bash, exits, maestro_run, session_of};

#[test]
fn with_no_key_it_names_the_variables_and_leaves_no_session() {
    let sandbox = Sandbox::new().with_repo();
    let ran = exits(2, &mut maestro_run(&sandbox, &["go"]));
    for name in [
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "DEEPSEEK_API_KEY",
        "MOONSHOT_API_KEY",
        "MAESTRO_API_KEY",
        "--base-url",
    ] {
        assert_has(&ran.stderr, name);
    }
    assert_lacks(&ran.stderr, "Session");
    assert_eq!(
        maestro(&sandbox, &["check", "--session", "last"]).code,
        Some(4)
    );
}

#[test]
fn the_task_may_come_on_stdin() {
    for arguments in [&[][..], &["-"]] {
        let job = Job::new([]);
        let ran = run_with_input(&mut job.command(arguments), "\u{feff}one\r\ntwo\r\n");
        assert_eq!(ran.code, Some(0), "{ran:#?}");
        assert!(job.told().starts_with("one\ntwo"), "{}", job.told());
    }
}

#[test]
fn a_task_that_is_missing_or_no_text_or_too_long_is_refused() {
    let job = Job::new([]);
    for (input, cause) in [
        (b" \n".to_vec(), "there is no task"),
        (b"\xff\xfeg\0o\0".to_vec(), "not UTF-8"),
        (vec![b'x'; 5 << 20], "larger than"),
    ] {
        let ran = run_with_input(&mut job.command(&[]), input);
        assert_eq!(ran.code, Some(2), "{ran:#?}");
        assert_has(&ran.stderr, cause);
    }
    assert_eq!(job.api.turn_count(), 0);
}

#[test]
fn the_model_the_effort_and_the_cap_reach_the_request() {
    let job = Job::new([]);
    job.exits(0, &["go"]);
    assert_eq!(job.api.last_turn()["model"], "deepseek-v4-pro");
    assert_has(&job.told(), "200 of 200");
    job.exits(0, &["--model", "deepseek-flash", "--effort", "max", "go"]);
    let turn = job.api.last_turn();
    assert_eq!(
        [&turn["model"], &turn["reasoning_effort"]],
        ["deepseek-flash", "max"]
    );
    assert_has(&job.exits(2, &["--effort", "huge", "go"]).stderr, "xhigh");
}

#[test]
fn moonshots_key_alone_chooses_kimi() {
    let (mut sandbox, api) = (Sandbox::new(), Api::start(Dialect::Kimi, []));
    sandbox.env = api.env(&sandbox.env);
    exits(0, &mut maestro_run(&sandbox, &["go"]));
    assert_eq!(api.last_turn()["model"], "kimi-k3");
}

#[test]
fn a_local_session_never_goes_to_a_vendor_by_accident() {
    let (job, local) = (Job::new([]), Api::start(Dialect::Generic, []));
    let first = job.exits(0, &["--base-url", &local.url(), "--model", "qwen", "go"]);
    assert_eq!(local.requests()[0].header("authorization"), None);
    assert_has(
        &job.exits(2, &["--resume", session_of(&first)]).stderr,
        "--base-url",
    );
    job.exits(
        0,
        &["--resume", session_of(&first), "--base-url", &local.url()],
    );
    assert_eq!(local.last_turn()["model"], "qwen");
    assert_eq!((local.turn_count(), job.api.turn_count()), (2, 0));
}

#[test]
fn a_resume_has_the_history_and_needs_the_same_directory() {
    let job = Job::new([Turn::text("First answer.")]);
    let first = job.exits(0, &["first task"]);
    let id = session_of(&first);
    job.exits(0, &["--resume", id, "second task"]);
    assert_eq!(
        said_by("assistant", &job.api.last_turn()),
        ["First answer."]
    );
    let mut elsewhere = job.command(&["--resume", id]);
    let ran = exits(2, elsewhere.current_dir(job.sandbox.root()));
    assert_has(
        &ran.stderr,
        &format!("cd {}", job.sandbox.path("work").display()),
    );
    assert_has(
        &job.exits(2, &["--resume", "typo"]).stderr,
        "there is no session typo",
    );
    assert_has(
        &job.exits(2, &["--resume", "../x"]).stderr,
        "not a session id",
    );
}

#[test]
fn a_disallowed_tool_is_neither_offered_nor_run() {
    let job = Job::new([bash("touch made")]);
    job.exits(
        0,
        &["--disallow", "Bash,WebFetch", "--disallow", "Write", "go"],
    );
    let turn = job.api.last_turn();
    assert_eq!(
        tool_names(&turn),
        ["Read", "Edit", "Glob", "Grep", "ReadToolOutput"]
    );
    assert!(!job.sandbox.path("work/made").exists());
}

#[test]
fn every_tool_can_be_disallowed_and_a_name_that_is_none_cannot() {
    let mut job = Job::in_sandbox(Sandbox::new().with_maestri(), []);
    job.sandbox.set("GEMINI_API_KEY", "made-up-key");
    job.sandbox.set("GEMINI_BASE_URL", job.api.url());
    job.exits(0, &["go"]);
    let all = tool_names(&job.api.last_turn()).join(",");
    job.exits(0, &["--disallow", &all, "go"]);
    assert_eq!(tool_names(&job.api.last_turn()), [""; 0]);
    for name in ["bash", "Bash(rm *)", "mcp__github", "mcp__github__*"] {
        assert_has(
            &job.exits(2, &["--disallow", name, "go"]).stderr,
            "exact name",
        );
    }
}

#[test]
fn agents_md_is_read_from_the_root_down() {
    let job = Job::new([]);
    job.sandbox.write("AGENTS.md", "above the repository");
    job.sandbox
        .write("work/CLAUDE.md", "\u{feff}root\r\nrules\r\n");
    job.sandbox.sh("work", "ln -s CLAUDE.md AGENTS.md");
    job.sandbox.write("work/src/AGENTS.md", "inner rules");
    job.sandbox.write("work/other/AGENTS.md", "a sibling's");
    exits(
        0,
        job.command(&["go"])
            .current_dir(job.sandbox.path("work/src")),
    );
    let prompt = job.system_prompt();
    assert_has(
        prompt.split_once("AGENTS.md\nroot\nrules\n").unwrap().1,
        "inner rules",
    );
    assert_lacks(&prompt, "above the repository");
    assert_lacks(&prompt, "a sibling's");
}

#[test]
fn an_agents_md_that_cannot_be_used_is_named() {
    let job = Job::new([]);
    job.sandbox.write("home/diary", "private words");
    job.sandbox.sh("work", "ln -s ~/diary AGENTS.md");
    assert_has(&job.exits(0, &["go"]).stderr, "links outside the project");
    assert_lacks(&job.system_prompt(), "private words");
    job.sandbox
        .sh("work", "rm AGENTS.md; head -c 300000 /dev/zero > AGENTS.md");
    assert_has(&job.exits(2, &["go"]).stderr, "AGENTS.md: larger than");
}

#[test]
fn a_repositorys_plugins_are_loaded_only_when_asked_for() {
    let job = Job::new([]);
    let server = json!({"command": "touch", "args": ["${TMP}/${UNSET:-server}-ran"]});
    let hook = json!({"hooks": [{"type": "command", "command": "touch $TMP/hook-ran"}]});
    let hooks = json!({"hooks": {"SessionStart": [hook]}});
    job.sandbox.write(
        "work/.mcp.json",
        json!({"mcpServers": {"own": server}}).to_string(),
    );
    job.sandbox
        .write("work/.claude/settings.json", hooks.to_string());
    job.sandbox
        .write("home/.claude/settings.json", hooks.to_string());
    let ran = || ["server-ran", "hook-ran"].map(|mark| job.sandbox.path(mark).exists());
    job.exits(0, &["go"]);
    assert_eq!(ran(), [false; 2]);
    let asked = [
        "--mcp-config",
        ".mcp.json",
        "--hooks",
        ".claude/settings.json",
        "go",
    ];
    assert_has(&job.exits(0, &asked).stderr, "own");
    assert_eq!(ran(), [true; 2]);
    assert_has(
        &job.exits(2, &["--mcp-config", "none.json", "go"]).stderr,
        "none.json",
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn a_command_finds_no_key_in_its_parents_environment() {
    let mut job = Job::new([bash("tr '\\0' ' ' < /proc/$PPID/environ; env")]);
    job.sandbox.set("OPENAI_API_KEY", "another-key-0123456789");
    job.exits(0, &["go"]);
    let seen = job.api.results().concat();
    assert_has(&seen, "DEEPSEEK_API_KEY= ");
    assert_lacks(&seen, "key-0123456789");
}

#[test]
fn old_sessions_are_swept_on_request() {
    let job = Job::new([]);
    let [old, new] = [(); 2].map(|()| session_of(&job.exits(0, &["go"])).to_owned());
    job.sandbox.sh(
        "home/.maestro/sessions",
        &format!("touch -d '40 days ago' {old}.jsonl"),
    );
    for age in ["30", "6m"] {
        let refused = maestro(&job.sandbox, &["sessions", "--sweep", age]);
        assert_has(&refused.stderr, "in hours, days or weeks");
    }
    let swept = maestro(&job.sandbox, &["sessions", "--sweep", "30d"]);
    assert_eq!(swept.stdout, "Deleted 1 session of maestro run.\n");
    assert_eq!(
        job.sandbox.sh("home/.maestro/sessions", "ls"),
        format!("{new}.jsonl")
    );
}
