//! The gate's own failures never block, and leave nothing behind.

use std::io::Write;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use proptest::prelude::*;

use crate::support::hook::{Hook, outcomes};
use crate::support::process::is_alive;
use crate::support::sandbox::{Ran, Sandbox, run_with_input, wait_until};
use crate::{after, assert_allows, assert_blocks};

fn files(sandbox: &Sandbox) -> String {
    sandbox.sh("", "find . -type f -exec cksum {} + | sort")
}

#[test]
fn bad_input_is_explained_and_writes_nothing() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.write("work/new", "x");
    let before = files(&sandbox);
    let cases = [
        (String::new(), "stdin is empty"),
        ("{\"cwd\":".into(), "not a hook event"),
        ("[]".into(), "does not hold a JSON object"),
        (
            "{\"stop_hook_active\":\"yes\"}".into(),
            "expected a boolean",
        ),
        (
            format!("{{\"cwd\":{}", "[".repeat(100_000)),
            "not a hook event",
        ),
        (" ".repeat(17 << 20), "larger than the limit"),
        (
            "{\"session_id\":\"../../x\"}".into(),
            "`../../x` is not a session id",
        ),
        (
            format!("{{\"session_id\":\"{}\"}}", "x".repeat(5000)),
            "is not a session id",
        ),
    ];
    for (input, message) in cases {
        assert_allows(
            &run_with_input(&mut Hook::new(&sandbox).command(), input),
            message,
        );
    }
    assert_eq!(files(&sandbox), before);
}

#[test]
fn a_bad_flag_does_not_exit_with_the_status_that_blocks() {
    let sandbox = after("echo x >> README");
    let hook = Hook::new(&sandbox);
    assert_allows(
        &hook.args(&["--host", "emacs"]).stop(),
        "claude, codex, droid, pi",
    );
    assert_allows(&hook.args(&["--dedline=3"]).stop(), "--deadline");
}

#[test]
fn half_an_emoji_a_byte_order_mark_and_crlf_are_ordinary_input() {
    let sandbox = after("echo x >> README");
    let input =
        "\u{feff}{\r\n\"session_id\":\"s1\",\"last_assistant_message\":\"Done \\ud83d\"\r\n}\r\n";
    assert_blocks(
        &run_with_input(&mut Hook::new(&sandbox).command(), input),
        "README",
    );
}

#[test]
fn a_missing_directory_is_named() {
    let sandbox = after("true");
    assert_allows(
        &Hook::new(&sandbox).in_dir("gone").stop(),
        "cannot read the directory",
    );
}

#[test]
fn a_missing_git_is_unverified() {
    let mut sandbox = after("echo x >> README");
    sandbox.set("PATH", sandbox.path("bin"));
    assert_allows(&Hook::new(&sandbox).stop(), "install git");
    assert_eq!(outcomes(&sandbox), ["unverified"]);
}

#[test]
fn a_repository_of_another_user_is_unverified() {
    let mut sandbox = after("echo x >> README");
    sandbox.set("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    assert_allows(
        &Hook::new(&sandbox).stop(),
        "git config --global --add safe.directory /",
    );
}

fn with_hanging_git() -> Sandbox {
    let sandbox = after("echo x >> README");
    sandbox.program(
        "git",
        "trap '' TERM; sleep 600 & echo $$ $! > $TMP/starting; mv $TMP/starting $TMP/pid; wait",
    );
    sandbox
}

fn assert_git_is_gone(sandbox: &Sandbox) {
    let ids = sandbox.read("pid");
    let (git, child) = ids.split_once(' ').unwrap();
    assert!(!is_alive(git) && !is_alive(child));
}

#[test]
fn a_git_that_hangs_is_ended_with_its_children() {
    let sandbox = with_hanging_git();
    assert_allows(
        &Hook::new(&sandbox).args(&["--deadline", "8"]).stop(),
        "`git status` did not answer in time",
    );
    assert_git_is_gone(&sandbox);
}

#[test]
fn sigterm_ends_the_hook_and_its_children() {
    let sandbox = with_hanging_git();
    let hook = Hook::new(&sandbox);
    let mut child = hook
        .command()
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(hook.payload("Stop").as_bytes())
        .unwrap();
    wait_until("git starts", || sandbox.path("pid").exists());
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM).unwrap();
    assert_allows(&Ran::from(child.wait_with_output().unwrap()), "interrupted");
    assert_git_is_gone(&sandbox);
}

#[test]
fn a_stdin_that_stays_open_ends_at_the_deadline() {
    let sandbox = after("echo x >> README");
    let mut child = Hook::new(&sandbox)
        .args(&["--deadline", "1"])
        .command()
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let _open = child.stdin.take();
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn the_repository_is_never_written_to_or_locked() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.sh(
        "work",
        "touch -d 2020-01-01T00:00:00 src/lib.txt && echo mine >> README",
    );
    let repository = || sandbox.sh("work", "find .git -type f -exec cksum {} + | sort");
    let before = repository();
    Hook::new(&sandbox).start();
    assert_eq!(repository(), before);
    sandbox.sh("work", "git switch -qc topic && git commit -qam work && echo x >> README && touch src/lib.txt .git/index.lock");
    let before = repository();
    assert_blocks(&Hook::new(&sandbox).stop(), "not pushed");
    assert_eq!(repository(), before);
}

proptest! {
    #[test]
    fn no_payload_crashes_or_blocks_outside_a_repository(cut in 0..600_usize, junk in any::<Vec<u8>>(), host in any::<proptest::sample::Index>()) {
        use maestro::internal::hosts::{HOSTS, Reply, handle};
        let payload = std::fs::read(crate::support::sandbox::fixture("claude-code/stop.json")).unwrap();
        let (head, tail) = payload.split_at(cut.min(payload.len()));
        let env = maestro::Env::default();
        let payload = &[head, &junk, tail].concat();
        let delivery = maestro::internal::hosts::Delivery { payload, wiring: "user" };
        let reply = handle(*host.get(HOSTS), delivery, maestro::gate::Gate::new(env.clone()), &env);
        prop_assert!(!matches!(reply, Reply::Block(_)), "{reply:?}");
    }
}
