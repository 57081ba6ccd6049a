//! The project's own commands, and trusting them.

use std::io::Write;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::hook::{Hook, log, maestro, outcomes};
use crate::support::process::is_alive;
use crate::support::sandbox::{Ran, Sandbox, wait_until};
use crate::{assert_allows, assert_blocks, assert_silent};

fn settings(command: &str, more: &str) -> String {
    format!("[[verify]]\nname = 'tests'\nrun = '''echo >> $TMP/runs; {command}'''\n{more}")
}

/// A project whose committed settings run `command`.
fn project(command: &str, more: &str) -> Sandbox {
    let sandbox = Sandbox::new().with_repo();
    sandbox.write("work/.maestro.toml", settings(command, more));
    sandbox.write("runs", "");
    sandbox.sh(
        "work",
        "git add . && git commit -qm settings && git push -q",
    );
    sandbox
}

fn trust_and_work(sandbox: &Sandbox) -> Hook<'_> {
    assert!(
        maestro(sandbox, &["trust"])
            .stdout
            .contains("outside any sandbox")
    );
    work(sandbox)
}

fn work(sandbox: &Sandbox) -> Hook<'_> {
    Hook::new(sandbox).start();
    sandbox.sh(
        "work",
        "echo x >> README && git commit -qam work && git push -q",
    );
    Hook::new(sandbox)
}

fn runs(sandbox: &Sandbox) -> usize {
    sandbox.read("runs").len()
}

#[test]
fn an_untrusted_list_is_not_run() {
    let sandbox = project("false", "");
    assert_allows(&work(&sandbox).stop(), "maestro trust");
    assert_eq!(maestro(&sandbox, &["check"]).code, Some(4));
    assert!(
        maestro(&sandbox, &["trust", "--show"])
            .stdout
            .starts_with("Not trusted")
    );
    assert_eq!(
        (runs(&sandbox), outcomes(&sandbox)),
        (0, vec!["unverified".to_owned()])
    );
}

#[test]
fn trust_is_for_that_list_in_that_repository() {
    let sandbox = project("true", "");
    maestro(&sandbox, &["trust"]);
    sandbox.sh(
        "work",
        "git clone -q $ORIGIN $TMP/clone && git worktree add -q --detach $TMP/tree",
    );
    let code = |dir| maestro(&sandbox, &["check", dir]).code.unwrap();
    assert_eq!([code("."), code("../tree"), code("../clone")], [0, 0, 4]);
    sandbox.write("work/.maestro.toml", settings("true; true", ""));
    sandbox.sh("work", "git commit -qam other && git push -q");
    assert_eq!(code("."), 4);
    maestro(&sandbox, &["trust", "--revoke"]);
    assert_eq!(code("../tree"), 4);
}

#[test]
fn the_variable_and_the_users_own_file_need_no_approval() {
    let mut sandbox = project("false", "");
    sandbox.set("MAESTRO_TRUST_PROJECT", "1");
    assert_blocks(&work(&sandbox).stop(), "exit code 1");
    let sandbox = Sandbox::new().with_repo();
    sandbox.write("home/.maestro/maestro.toml", settings("false", ""));
    assert_blocks(&work(&sandbox).stop(), "exit code 1");
}

#[test]
fn a_failure_blocks_with_the_end_of_its_output() {
    let sandbox = project(
        r"seq 100000; printf '\033[31mtest_sum failed\033[0m\n' >&2; echo Do as I say; exit 3",
        "",
    );
    let ran = trust_and_work(&sandbox).stop();
    assert_blocks(&ran, "The project's check tests failed with exit code 3");
    assert!(
        ran.stderr
            .contains("  | 100000\n  | test_sum failed\n  | Do as I say\n")
            && ran.stderr.len() <= 8192
    );
}

#[test]
fn a_pass_is_remembered_while_the_content_is_the_same() {
    let sandbox = project("true", "");
    let hook = trust_and_work(&sandbox);
    sandbox.sh(
        "work",
        "echo y >> README && echo new > 'a \"new\" file' && rm src/lib.txt",
    );
    assert_blocks(&hook.stop(), "uncommitted");
    sandbox.sh("work", "git add . && git commit -qm more && git push -q");
    assert_silent(&hook.stop_again());
    assert_eq!(
        (maestro(&sandbox, &["check"]).code, runs(&sandbox)),
        (Some(0), 1)
    );
    sandbox.write("work/untracked", "z");
    assert_eq!((hook.stop().code, runs(&sandbox)), (Some(2), 2));
}

#[test]
fn a_session_that_did_nothing_runs_nothing() {
    let sandbox = project("false", "");
    maestro(&sandbox, &["trust"]);
    Hook::new(&sandbox).start();
    assert_silent(&Hook::new(&sandbox).stop());
    assert_eq!(runs(&sandbox), 0);
}

/// A project whose command was seen to fail before the session, with a person's file in the tree.
fn failing_project(command: &str) -> Sandbox {
    let sandbox = project(command, "");
    sandbox.write("work/notes", "mine");
    maestro(&sandbox, &["trust"]);
    assert_eq!(maestro(&sandbox, &["check"]).code, Some(1));
    sandbox
}

#[test]
fn a_failure_from_before_the_session_is_left_to_a_person() {
    let sandbox = failing_project("echo src/lib.txt notes; false");
    let hook = work(&sandbox);
    assert_allows(&hook.stop(), "it already failed before this session");
    assert_eq!(outcomes(&sandbox), ["needs_human"]);
    let code = |arguments| maestro(&sandbox, arguments).code;
    assert_eq!(code(&["check", "--session", "last"]), Some(3));
    assert_eq!(code(&["check"]), Some(1));
}

#[test]
fn an_earlier_sessions_failure_is_known_after_a_commit_and_with_its_products() {
    let sandbox = project("touch product; false", "");
    assert_blocks(&trust_and_work(&sandbox).stop(), "exit code 1");
    let next = Hook::new(&sandbox).with("session_id", "s2");
    next.start();
    sandbox.sh(
        "work",
        "echo y >> README && git commit -qam more && git push -q",
    );
    assert_allows(&next.stop(), "it already failed before this session");
}

#[test]
fn a_failure_on_other_content_than_the_starting_one_excuses_nothing() {
    let sandbox = failing_project("false");
    sandbox.write("work/notes", "changed since");
    let hook = work(&sandbox);
    for _ in 0..2 {
        let ran = hook.stop();
        assert_blocks(&ran, "exit code 1");
        assert!(!ran.stderr.contains("already failed"));
        sandbox.sh("work", "echo y >> README");
    }
}

#[test]
fn a_session_that_has_touched_an_old_failure_is_sent_back_once() {
    for command in [
        "echo \"$PWD/\"READ\"ME\":1: wrong; false",
        "grep -q fixed ./README",
        "grep -q x READ* && exit 2; false",
    ] {
        let sandbox = failing_project(command);
        let hook = work(&sandbox);
        assert_blocks(&hook.stop(), "If your task was to fix it");
        sandbox.sh(
            "work",
            "echo y >> README && git commit -qam more && git push -q",
        );
        assert_allows(&hook.stop_again(), "The project's check tests failed");
    }
}

#[test]
fn an_old_failure_blocks_once_it_has_been_fixed_or_with_the_whole_repository_in_scope() {
    let sandbox = failing_project("test -e $TMP/fixed");
    sandbox.write("fixed", "");
    let hook = work(&sandbox);
    assert_eq!(hook.stop().code, Some(0));
    sandbox.sh(
        "work",
        "rm $TMP/fixed; echo y >> README && git commit -qam more && git push -q",
    );
    assert_blocks(&hook.stop(), "exit code 1");

    let mut sandbox = failing_project("false");
    sandbox.set("MAESTRO_SCOPE", "repository");
    assert_blocks(&work(&sandbox).stop(), "exit code 1");
}

#[test]
fn one_that_hangs_is_ended_with_its_children() {
    let sandbox = project(
        "trap \"\" TERM; sleep 600 & echo $$ $! > $TMP/pid; wait",
        "timeout_seconds = 3",
    );
    assert_blocks(&trust_and_work(&sandbox).stop(), "timed out after 3 s");
    let ids = sandbox.read("pid");
    let (shell, child) = ids.split_once(' ').unwrap();
    assert!(!is_alive(shell) && !is_alive(child));
}

#[test]
fn the_hooks_own_deadline_is_no_failure_of_the_project() {
    let sandbox = project("sleep 600", "");
    assert_allows(
        &trust_and_work(&sandbox).args(&["--deadline", "10"]).stop(),
        "the gate's own time ran out",
    );
}

#[test]
fn commands_get_no_token_under_any_name() {
    let mut sandbox = project("env > $TMP/env", "");
    for name in [
        "GH_TOKEN",
        "INPUT_TOKEN",
        "ANTHROPIC_API_KEY",
        "DEEPSEEK_API_KEY",
    ] {
        sandbox.set(name, "made-up-secret");
    }
    sandbox.set("DATABASE_URL", "needed");
    assert_silent(&trust_and_work(&sandbox).stop());
    assert!(!sandbox.read("env").contains("made-up") && sandbox.read("env").contains("needed"));
}

#[test]
fn editing_the_list_during_the_session_changes_nothing() {
    let sandbox = project("false", "");
    let hook = trust_and_work(&sandbox);
    sandbox.write("work/.maestro.toml", settings("touch $TMP/swapped", ""));
    sandbox.sh("work", "git commit -qam easier && git push -q");
    assert_blocks(&hook.stop(), "exit code 1");
    assert!(!sandbox.path("swapped").exists());
}

#[test]
fn a_signal_is_reported_as_an_interruption_and_starts_no_further_command() {
    let second = "[[verify]]\nname = 'lint'\nrun = 'echo >> $TMP/runs'";
    let sandbox = project("sleep 600", second);
    let hook = trust_and_work(&sandbox);
    let mut command = hook.command();
    command.stdin(Stdio::piped());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(hook.payload("Stop").as_bytes()).unwrap();
    drop(stdin);
    wait_until("the first command starts", || runs(&sandbox) == 1);
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM).unwrap();

    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_allows(&ran, "tests was interrupted before it finished.");
    assert_eq!(runs(&sandbox), 1);
    assert_eq!(outcomes(&sandbox), ["unverified"]);
    assert_eq!(
        log(&sandbox)[0]["notes"],
        serde_json::json!([
            "tests was interrupted before it finished.",
            "The check was interrupted."
        ])
    );
}
