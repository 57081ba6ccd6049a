//! How soon `mpo-extension wait` wakes, and how much memory it holds meanwhile.

#[path = "../tests/support/maestri.rs"]
#[allow(dead_code)]
mod maestri;
mod support;

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};

use maestri::{FINISHED, finished_receipt, running_receipt};
use sandbox::Sandbox;
use support::{Scores, medians, row, sandbox};

const ROUNDS: usize = 100;
const WAKE_TARGET: Duration = Duration::from_millis(50);
const MEMORY_TARGET_KB: u32 = 5000;
const WAIT: [&str; 3] = ["wait", "--request", FINISHED];
const MPO: &str = env!("CARGO_BIN_EXE_mpo-extension");

struct Round {
    /// From the writing of the result to the waiter's line, and to its exit.
    line: Duration,
    exit: Duration,
    peak_kb: u32,
}

fn round(terminal: &Sandbox) -> Round {
    terminal.plant_receipt(&running_receipt(FINISHED));
    let mut waiter = terminal
        .command(MPO)
        .args(WAIT)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdout = BufReader::new(waiter.stdout.take().unwrap());
    std::thread::sleep(Duration::from_millis(100));
    let status = fs::read_to_string(format!("/proc/{}/status", waiter.id())).unwrap();
    let peak = status
        .split_once("VmHWM:")
        .unwrap()
        .1
        .split_whitespace()
        .next();

    let finished = finished_receipt();
    let start = Instant::now();
    terminal.plant_receipt(&finished);
    assert!(stdout.read_line(&mut String::new()).unwrap() > 0);
    let line = start.elapsed();
    assert!(waiter.wait().unwrap().success());
    Round {
        line,
        exit: start.elapsed(),
        peak_kb: peak.unwrap().parse().unwrap(),
    }
}

fn main() -> ExitCode {
    let terminal = Sandbox::new().with_maestri();
    let rounds: Vec<_> = (0..ROUNDS).map(|_| round(&terminal)).collect();
    let [at_once] = medians(
        ROUNDS,
        [&mut || drop(terminal.command(MPO).args(WAIT).output())],
    );
    let sorted = |time: fn(&Round) -> Duration| {
        let mut times: Vec<_> = rounds.iter().map(time).collect();
        times.sort_unstable();
        times
    };
    let (lines, exits) = (sorted(|round| round.line), sorted(|round| round.exit));

    println!("mpo-extension wait, {ROUNDS} rounds, against a whole run on a finished request");
    println!("{}", row("a finished request", at_once, at_once));
    println!(
        "{}",
        row("result to line, median", lines[ROUNDS / 2], at_once)
    );
    println!(
        "{}",
        row("result to exit, median", exits[ROUNDS / 2], at_once)
    );
    println!("against {WAKE_TARGET:?}");
    let mut scores = Scores::default();
    scores.at_most(
        "result to line, slowest",
        lines[ROUNDS - 1],
        WAKE_TARGET,
        1.0,
    );
    scores.at_most(
        "result to exit, slowest",
        exits[ROUNDS - 1],
        WAKE_TARGET,
        1.0,
    );
    let peak_kb = rounds.iter().map(|round| round.peak_kb).max().unwrap();
    println!("peak resident memory while idle: {peak_kb} kB, target {MEMORY_TARGET_KB} kB");
    if peak_kb < MEMORY_TARGET_KB {
        scores.exit_code()
    } else {
        ExitCode::FAILURE
    }
}
