//! Timing commands against each other in one run.

#![allow(dead_code)] // Each benchmark uses its own part.

pub mod order;
#[path = "../../tests/support/sandbox.rs"]
pub mod sandbox;
pub mod transcript;

use std::process::ExitCode;
use std::time::{Duration, Instant};

/// The median time of each contender. They take turns, so that noise falls on all alike.
pub fn medians<const N: usize>(rounds: usize, contenders: [&mut dyn FnMut(); N]) -> [Duration; N] {
    medians_after(rounds, || {}, contenders)
}

/// The same, with a step before each round that is not timed.
pub fn medians_after<const N: usize>(
    rounds: usize,
    mut prepare: impl FnMut(),
    mut contenders: [&mut dyn FnMut(); N],
) -> [Duration; N] {
    let mut times = [(); N].map(|()| Vec::with_capacity(rounds));
    // The first round warms the caches.
    for round in 0..=rounds {
        prepare();
        for (contender, times) in contenders.iter_mut().zip(&mut times) {
            let start = Instant::now();
            contender();
            times.extend((round > 0).then(|| start.elapsed()));
        }
    }
    times.map(|mut times| {
        times.sort_unstable();
        times[times.len() / 2]
    })
}

/// Prints ratios, and remembers whether any missed its target.
#[derive(Default)]
pub struct Scores {
    missed: bool,
}

impl Scores {
    pub fn at_most(&mut self, what: &str, time: Duration, baseline: Duration, target: f64) {
        let ratio = time.div_duration_f64(baseline);
        self.judge(&row(what, time, baseline), ratio, target);
    }

    pub fn memory_at_most(&mut self, what: &str, megabytes: f64, baseline: f64, target: f64) {
        let ratio = megabytes / baseline;
        let what = format!("{what}, against {baseline:.0} MB");
        let row = format!("  {what:44} {megabytes:9.2} MB {ratio:7.2}x");
        self.judge(&row, ratio, target);
    }

    fn judge(&mut self, row: &str, ratio: f64, target: f64) {
        let holds = ratio <= target;
        self.missed |= !holds;
        println!(
            "{row}  target {target:.3}x: {}",
            if holds { "holds" } else { "MISSED" }
        );
    }

    pub fn exit_code(&self) -> ExitCode {
        u8::from(self.missed).into()
    }
}

pub fn row(what: &str, time: Duration, baseline: Duration) -> String {
    format!(
        "  {what:44} {:9.2} ms {:7.2}x",
        time.as_secs_f64() * 1000.0,
        time.div_duration_f64(baseline)
    )
}
