//! Children: their input, their output and their end.

use std::time::Duration;

use maestro::Cancel;
use maestro::internal::process::{Cleanup, Ending, Finished, Job, Leftovers, Limits, Output, run};

use crate::support::process::group_is_alive;
use crate::support::sandbox::{Sandbox, wait_until};

const LIMITS: Limits = Limits {
    timeout: Duration::from_mins(2),
    grace: Duration::from_millis(100),
    output: Output::UpTo(8 << 20),
    leftovers: Leftovers::Stop,
};

fn start(sandbox: &Sandbox, script: &str, limits: Limits) -> Job {
    Job::start(sandbox.command("sh").args(["-c", script]), &[], limits).unwrap()
}

/// How the script ended, and whether anything of it is still alive.
fn finish(script: &str, limits: Limits) -> (Finished, bool) {
    let sandbox = Sandbox::new();
    let job = start(&sandbox, script, limits);
    let group = job.id();
    (job.wait(&Cancel::new()), group_is_alive(group))
}

#[test]
fn more_input_than_a_pipe_holds_comes_back_whole() {
    let input: Vec<u8> = (0..=250).cycle().take(3 << 20).collect();
    let finished = run(
        Sandbox::new().command("cat").current_dir("/"),
        &input,
        LIMITS,
        &Cancel::new(),
    )
    .unwrap();
    assert!(finished.succeeded() && finished.stdout.into_bytes() == input);
}

#[test]
fn the_ends_of_long_output_are_kept() {
    let (finished, _) = finish(
        "seq 100000; echo no >&2; exit 3",
        Limits {
            output: Output::Ends(14),
            ..LIMITS
        },
    );
    assert_eq!(finished.code(), Some(3));
    assert_eq!(
        finished.stdout.into_text(),
        "1\n2\n3\n4\n[588881 bytes left out]\n100000\n"
    );
    assert_eq!(finished.stderr.into_text(), "no\n");
}

#[test]
fn a_child_that_prints_too_much_is_stopped() {
    let (finished, alive) = finish(
        "yes",
        Limits {
            output: Output::UpTo(1000),
            ..LIMITS
        },
    );
    assert_eq!(
        (finished.ending, alive, finished.stdout.into_bytes().len()),
        (Ending::OutputLimit, false, 1000)
    );
}

#[test]
fn a_timeout_ends_the_group_even_if_it_ignores_term() {
    let (finished, alive) = finish(
        "trap '' TERM; sleep 600 & sleep 600",
        Limits {
            timeout: Duration::from_millis(300),
            ..LIMITS
        },
    );
    assert_eq!(
        (finished.ending, finished.cleanup, alive),
        (Ending::TimedOut, Cleanup::Stopped, false)
    );
}

#[test]
fn a_background_child_that_holds_the_pipes_is_stopped_or_kept_as_asked() {
    let (finished, alive) = finish("sleep 600 & echo done", LIMITS);
    assert_eq!(
        (finished.code(), finished.cleanup, alive),
        (Some(0), Cleanup::Stopped, false)
    );

    let sandbox = Sandbox::new();
    let job = start(
        &sandbox,
        "while [ -d $TMP ]; do sleep 0.1; done & echo done",
        Limits {
            leftovers: Leftovers::Keep,
            ..LIMITS
        },
    );
    let group = job.id();
    assert_eq!(job.wait(&Cancel::new()).stdout.into_text(), "done\n");
    assert!(group_is_alive(group));
}

#[test]
fn a_cancelled_token_ends_a_child_and_starts_no_other() {
    let (sandbox, cancel) = (Sandbox::new(), Cancel::new());
    let job = start(&sandbox, "sleep 600", LIMITS);
    cancel.cancel();
    assert_eq!(job.wait(&cancel).ending, Ending::Cancelled);
    assert!(
        run(sandbox.command("touch").arg("ran"), &[], LIMITS, &cancel).is_err()
            && !sandbox.path("ran").exists()
    );
}

#[test]
fn dropping_a_job_kills_its_group() {
    let sandbox = Sandbox::new();
    let job = start(&sandbox, "sleep 600 & sleep 600", LIMITS);
    let group = job.id();
    assert!(group_is_alive(group));
    drop(job);
    wait_until("the group is gone", || !group_is_alive(group));
}
