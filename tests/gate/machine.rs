//! Machines in a poor state: no room, no home, no listener, no rights, a clock that jumps.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::support::hook::{Hook, maestro, outcomes};
use crate::support::sandbox::{Ran, Sandbox, run, run_with_input};
use crate::{after, assert_allows, assert_blocks};

const VALIDATOR: &str = env!("CARGO_BIN_EXE_stop-validator");
const MAESTRO: &str = env!("CARGO_BIN_EXE_maestro");
const MEMORY: &str = "home/.maestro/gate/sessions/s1.json";

#[test]
fn an_unwritable_data_directory_allows_one_block() {
    let mut sandbox = Sandbox::new().with_repo();
    sandbox.set("MAESTRO_DATA_DIR", sandbox.write("a-file", "").join("data"));
    let hook = Hook::new(&sandbox);
    assert_allows(&hook.send("SessionStart"), "Point MAESTRO_DATA_DIR at");
    assert_allows(&hook.stop(), "cannot write");
    sandbox.write("work/new", "x");
    assert_blocks(&hook.stop(), "new");
    sandbox.write("work/newer", "x");
    assert_allows(&hook.stop_again(), "cannot write");
}

/// With a file size limit of 0 every write fails, as on a full disk, and no mount is needed.
#[test]
fn a_disk_that_fills_up_keeps_the_baseline_and_causes_no_loop() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.write("work/mine", "x");
    let hook = Hook::new(&sandbox);
    hook.start();
    let files = || {
        sandbox.sh(
            "home",
            "find . -type f -size +0 -exec cksum {} +; find . -name '*tmp*'",
        )
    };
    let before = files();
    let stop = |hook: &Hook| {
        let script = "trap '' XFSZ; ulimit -f 0; MAESTRO_ENFORCE=1 exec \"$0\"";
        let mut shell = sandbox.command("sh");
        run_with_input(shell.args(["-c", script, VALIDATOR]), hook.payload("Stop"))
    };
    sandbox.write("work/new", "x");
    assert_blocks(&stop(&hook), "uncommitted work: new\n");
    sandbox.write("work/newer", "x");
    assert_allows(&stop(&hook.with("stop_hook_active", true)), "cannot write");
    assert_eq!(files(), before);
    assert_blocks(&hook.stop(), "uncommitted work: new, newer\n");
}

#[test]
fn a_missing_home_is_named_and_check_needs_none() {
    let sandbox = Sandbox::new().with_repo();
    let hook = Hook::new(&sandbox);
    let ran = run_with_input(hook.command().env_remove("HOME"), hook.payload("Stop"));
    assert_allows(&ran, "neither MAESTRO_DATA_DIR nor HOME is set");
    let ran = run(sandbox.command(MAESTRO).arg("check").env_remove("HOME"));
    assert_eq!(ran.code, Some(0), "{ran:#?}");
}

#[test]
fn an_ordinary_user_with_a_read_only_home_and_repository_is_still_judged() {
    const NOBODY: u32 = 65534;
    let sandbox = Sandbox::new().with_repo();
    let is_root = nix::unistd::geteuid().is_root();
    sandbox.sh(
        "work",
        &format!("echo x >> README; cp '{VALIDATOR}' $TMP/hook"),
    );
    if is_root {
        sandbox.sh("", &format!("chown -R {NOBODY} ."));
    }
    let stop = |hook: &Hook| {
        let mut command = sandbox.command(sandbox.path("hook"));
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        run_with_input(command.env("MAESTRO_ENFORCE", "1"), hook.payload("Stop"))
    };
    let hook = Hook::new(&sandbox);
    sandbox.sh("", "chmod -R a-w home work");
    let (first, second) = (stop(&hook), stop(&hook.with("stop_hook_active", true)));
    sandbox.sh("", "chmod -R u+w home work");
    assert_blocks(&first, "README");
    assert_allows(&second, "Permission denied");
}

fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let sandbox = after("echo x >> README");
    let hook = Hook::new(&sandbox);
    let payload = File::open(sandbox.write("payload", hook.payload("Stop"))).unwrap();
    let unheard = |command: &mut Command| run(command.stdout(closed_pipe()).stderr(closed_pipe()));
    assert_eq!(unheard(hook.command().stdin(payload)).code, Some(2));
    assert_eq!(outcomes(&sandbox), ["work_remains"]);
    for (arguments, code) in [
        (&["check"][..], 1),
        (&["check", "gone"], 2),
        (&["log"], 0),
        (&["trust", "--show"], 0),
        (&["completions", "bash"], 0),
    ] {
        let ran = unheard(sandbox.command(MAESTRO).args(arguments));
        assert_eq!(ran.code, Some(code), "{arguments:?}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /dev/full")]
fn a_report_that_cannot_be_saved_is_an_error() {
    let sandbox = after("true");
    Hook::new(&sandbox).stop();
    for verb in [
        "check",
        "log",
        "trust",
        "doctor",
        "sessions --list --json",
        "completions bash",
    ] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let Ran { code, stderr, .. } =
            run(sandbox.command(MAESTRO).args(verb.split(' ')).stdout(full));
        assert_eq!(code, Some(2), "{stderr}");
        assert!(
            stderr.contains("maestro: cannot write the output: No space"),
            "{stderr}"
        );
    }
}

fn move_start(sandbox: &Sandbox, start: &str) {
    let mut memory: serde_json::Value = serde_json::from_str(&sandbox.read(MEMORY)).unwrap();
    memory["origin"]["time"] = start.into();
    sandbox.write(MEMORY, memory.to_string());
}

#[test]
fn a_clock_that_jumps_neither_blames_the_agent_nor_hides_its_work() {
    let (past, future) = ("2001-01-01T00:00:00Z", "2101-01-01T00:00:00Z");
    let sandbox = Sandbox::new().with_repo();
    sandbox.sh(
        "work",
        "echo mine > notes && git commit -q --allow-empty -m mine",
    );
    Hook::new(&sandbox).start();
    let check_from = |start| {
        move_start(&sandbox, start);
        maestro(&sandbox, &["check", "--session", "s1"])
            .code
            .unwrap()
    };
    assert_eq!([past, future].map(check_from), [0, 0]);
    sandbox.sh("work", "echo x >> README");
    assert_eq!([past, future].map(check_from), [1, 4]);
    sandbox.sh("work", "git commit -qam work");
    assert_eq!([past, future].map(check_from), [3, 3]);
}

#[test]
fn a_quoted_tilde_in_the_data_folder_is_the_home_folder() {
    let mut sandbox = Sandbox::new().with_repo();
    sandbox.set("MAESTRO_DATA_DIR", "~/data");
    Hook::new(&sandbox).start();
    assert!(sandbox.path("home/data/gate/sessions/s1.json").exists());
    assert_eq!(sandbox.sh("work", "git status --short"), "");
}
