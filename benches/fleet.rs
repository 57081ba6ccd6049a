//! How many waiting agents one job's token carries, on a virtual clock, beside timed queries.

#[path = "../tests/support/mod.rs"]
mod support;

use std::process::ExitCode;
use std::time::Duration;

use support::github::fleet::{Fleet, Outcome, timed_queries};

const RESERVE: u64 = 200;
/// How finely the number of agents is searched for.
const STEP: u32 = 10;

fn serves_all(fleet: Fleet, outcome: &Outcome) -> bool {
    outcome.delays.len() == fleet.agents as usize
        && outcome.refusals == 0
        && outcome.points_left.min(outcome.requests_left) >= RESERVE
}

/// The most agents, starting evenly over an hour, that all get their verdict and leave the reserve.
fn agents_an_hour(fleet: Fleet) -> u32 {
    let (mut carried, mut too_many) = (0, 32 * STEP);
    while too_many - carried > STEP {
        let hour = Fleet {
            agents: u32::midpoint(carried, too_many),
            start_within: Duration::from_hours(1),
            ..fleet
        };
        if serves_all(hour, &hour.run()) {
            carried = hour.agents;
        } else {
            too_many = hour.agents;
        }
    }
    carried
}

fn main() -> ExitCode {
    let probing = Fleet::hundred();
    let without_probes = Fleet {
        can_probe: false,
        ..probing
    };
    let timed = Fleet {
        policy: timed_queries,
        surcharge: 1,
        ..probing
    };
    println!(
        "| Schedule | Verdicts, of 100 at once | Refused | Points left | Requests left | Longest delay | Agents an hour |"
    );
    println!("|---|---|---|---|---|---|---|");
    for (name, fleet) in [
        ("the gate's", probing),
        ("the gate's, where it may not probe", without_probes),
        ("timed queries of two points", timed),
    ] {
        let outcome = fleet.run();
        let delay = outcome
            .delays
            .last()
            .map_or("none".to_owned(), |delay| format!("{} s", delay.as_secs()));
        println!(
            "| {name} | {} | {} | {} | {} | {delay} | {} |",
            outcome.delays.len(),
            outcome.refusals,
            outcome.points_left,
            outcome.requests_left,
            agents_an_hour(fleet),
        );
    }
    if serves_all(probing, &probing.run()) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
