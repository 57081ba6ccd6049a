//! Input at each stated limit, in capped memory.

use crate::support::hook::Hook;
use crate::support::sandbox::{Ran, Sandbox, run_with_input};
use crate::{after, assert_allows, assert_blocks};

const MEGABYTE: usize = 1 << 20;

fn send_within(megabytes: usize, sandbox: &Sandbox, payload: String) -> Ran {
    let script = format!(
        "ulimit -d {}; MAESTRO_ENFORCE=1 exec \"$0\"",
        megabytes * 1024
    );
    let mut shell = sandbox.command("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_stop-validator")]);
    run_with_input(&mut shell, payload)
}

#[test]
fn an_event_of_16_mb_is_judged_in_96_mb() {
    let sandbox = after("echo x >> README");
    let stop = |bytes| {
        let hook = Hook::new(&sandbox).with("last_assistant_message", "x".repeat(bytes));
        send_within(96, &sandbox, hook.payload("Stop"))
    };
    assert_blocks(&stop(16 * MEGABYTE - 1000), "README");
    assert_allows(&stop(16 * MEGABYTE), "larger than the limit");
}

#[test]
fn a_settings_file_of_1_mb_is_read_in_96_mb() {
    let sandbox = Sandbox::new().with_repo();
    let stop = |bytes| {
        let reviewers = "'a-reviewer',\n".repeat(bytes / 14);
        sandbox.write(
            "work/.maestro.toml",
            format!("trusted_reviewers = [{reviewers}]"),
        );
        send_within(96, &sandbox, Hook::new(&sandbox).payload("Stop"))
    };
    assert_blocks(&stop(MEGABYTE - 100), ".maestro.toml");
    assert_allows(&stop(MEGABYTE), "larger than the limit");
}

#[test]
fn more_untracked_files_than_the_baseline_lists_stay_the_persons_in_64_mb() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.sh("work", "mkdir data; cd data; seq 12000 | xargs touch");
    let send = |event| send_within(64, &sandbox, Hook::new(&sandbox).payload(event));
    assert_eq!(send("SessionStart").stderr, "");
    sandbox.write("work/data/new", "x");
    assert_blocks(&send("Stop"), "uncommitted work: data/new\n");
}

#[test]
fn globs_of_16_kb_are_matched_in_64_mb() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.sh("work", "mkdir d0007; touch d0007/a.x new");
    let stop = |count| {
        let globs: Vec<_> = (0..count).map(|n| format!("d{n:04}/*.x")).collect();
        sandbox.write("home/.maestro/maestro.toml", format!("ignore = {globs:?}"));
        send_within(64, &sandbox, Hook::new(&sandbox).payload("Stop"))
    };
    assert_blocks(&stop(1638), "uncommitted work: new\n");
    assert_allows(&stop(70_000), "move globs to .gitignore");
}
