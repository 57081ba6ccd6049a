//! SIGKILL at random points. `cargo test --test maestri thousand -- --ignored --nocapture` is the
//! long run, and prints what became of its requests.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::Value;

use crate::support::sandbox::{Sandbox, wait_until};
use crate::terminal::{answer, ask_arguments, outcome, terminal};

/// Few enough for none to be pruned.
const RUNS_PER_TERMINAL: usize = 50;

/// Each run has its own agent, so that none waits for another's request.
fn arguments(run: usize) -> Value {
    ask_arguments(&format!("Reviewer {run}"), &format!("run {run}"))
}

/// How long a request takes here and now, from its sender's start to its runner's exit.
fn lifetime() -> Duration {
    let terminal = terminal();
    let start = Instant::now();
    terminal
        .spawn_call("ask_async", &arguments(0))
        .wait()
        .unwrap();
    wait_until("the runner exits", || terminal.processes().is_empty());
    start.elapsed()
}

fn kill_runners(terminal: &Sandbox) -> bool {
    let mut runners = terminal.processes();
    runners.retain(|process| process.command_line().ends_with(b"run-ask\0"));
    runners.retain(|runner| kill(runner.id, Signal::SIGKILL).is_ok());
    !runners.is_empty()
}

/// Returns whether the signal found something alive.
fn send_and_kill(terminal: &Sandbox, run: usize, delay: Duration) -> bool {
    let mut sender = terminal.spawn_call("ask_async", &arguments(run));
    std::thread::sleep(delay);
    // In turn: the sender, the runner, both.
    if run % 3 != 1 {
        sender.kill().unwrap();
    }
    let hit_runner = !run.is_multiple_of(3) && kill_runners(terminal);
    let hit_sender = sender.wait().unwrap().signal() == Some(Signal::SIGKILL as i32);
    hit_sender || hit_runner
}

/// Repeats each call, as a client that lost its answer would, and follows it to its end.
fn audit(terminal: &Sandbox, runs: usize, fates: &mut BTreeMap<String, usize>) {
    let replay = |run| answer(&terminal.call("ask_async", &arguments(run)));
    for (run, replayed) in (0..runs).map(replay).collect::<Vec<_>>().iter().enumerate() {
        let id = replayed["request_id"].as_str().unwrap();
        terminal.ended(id);
        let result = answer(&terminal.request("result", id));
        let prompts = terminal.prompts();
        let typed = prompts
            .iter()
            .filter(|prompt| prompt.starts_with(&format!("Review run {run}.")));
        let allowed = match result["delivery"].as_str().unwrap() {
            "confirmed" => 1..=1,
            "not-attempted" => 0..=0,
            _ => 0..=1,
        };
        assert!(allowed.contains(&typed.count()), "run {run}: {result}");
        *fates.entry(outcome(&result)).or_default() += 1;
    }
    let is_receipt = |name: &std::path::Path| name.extension().is_some_and(|found| found == "json");
    assert_eq!(
        terminal
            .disk()
            .keys()
            .filter(|path| is_receipt(path))
            .count(),
        runs
    );
    wait_until("every process ends", || terminal.processes().is_empty());
}

/// Goes on until `kills` signals have each found a living process.
fn survive(kills: usize) {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let mut batches = Vec::new();
    let mut hits = 0;
    while hits < kills {
        let (terminal, lifetime) = (terminal(), lifetime());
        let runs = RUNS_PER_TERMINAL.min(kills);
        for run in 0..runs {
            let delay = lifetime.mul_f64(f64::from(random.next_u32()) / f64::from(u32::MAX));
            hits += usize::from(send_and_kill(&terminal, run, delay));
        }
        batches.push((terminal, runs));
    }
    let mut fates = BTreeMap::new();
    for (terminal, runs) in &batches {
        audit(terminal, *runs, &mut fates);
    }
    println!(
        "{hits} kills in {} runs: {fates:#?}",
        fates.values().sum::<usize>()
    );
}

#[test]
fn twenty_kills_send_nothing_twice_and_lose_no_request() {
    survive(20);
}

#[test]
#[ignore = "takes some minutes"]
fn a_thousand_kills_send_nothing_twice_and_lose_no_request() {
    survive(1000);
}
