//! Which level would have paid, by the replay of a person's own sessions.

use std::ops::AddAssign;

use serde::Serialize;

use super::format::{count, grouped};
use super::report::SessionReport;
use crate::gate::settings::Level;

const LEVELS: [Level; 3] = [Level::Watch, Level::Commit, Level::Ship];
/// Fewer spared nudges than this may be chance.
const MIN_SPARED: u64 = 3;

/// With fewer stops than this, "no level pays" says little.
const FEW_STOPS: u64 = 20;

pub const COLUMNS: [&str; 4] = [
    "Level",
    "Nudges spared",
    "Sent back unasked",
    "At this level",
];
pub const CAVEAT: &str = "These are estimates from tool calls. The logs do not show what you \
    committed yourself, nor red CI or reviews that you did not mention.";

/// What each of [`LEVELS`] would have done at the stops that a person answered.
#[derive(Default)]
pub struct Tally {
    stops: u64,
    nudges: u64,
    spared: [u64; LEVELS.len()],
    unasked: [u64; LEVELS.len()],
}

/// What one level would have done at one stop.
pub struct Outcome {
    /// The person would not have had to nudge.
    pub is_spared: bool,
    /// The agent would have been sent back for more than the person then asked.
    pub is_unasked: bool,
}

impl Tally {
    pub fn of_stop(is_nudged: bool, outcome_at: impl Fn(Level) -> Outcome) -> Self {
        let outcomes = LEVELS.map(outcome_at);
        Self {
            stops: 1,
            nudges: is_nudged.into(),
            spared: outcomes.each_ref().map(|outcome| outcome.is_spared.into()),
            unasked: outcomes.each_ref().map(|outcome| outcome.is_unasked.into()),
        }
    }
}

impl AddAssign<&Self> for Tally {
    fn add_assign(&mut self, other: &Self) {
        self.stops += other.stops;
        self.nudges += other.nudges;
        for index in 0..LEVELS.len() {
            self.spared[index] += other.spared[index];
            self.unasked[index] += other.unasked[index];
        }
    }
}

#[derive(Serialize)]
pub struct Advice {
    stops: u64,
    nudges: u64,
    levels: Vec<Estimate>,
    /// `off` if no level pays.
    recommended: Level,
    pub command: String,
}

#[derive(Serialize)]
struct Estimate {
    level: Level,
    spared: u64,
    unasked: u64,
}

impl Estimate {
    /// An unwanted continuation is taken to cost as much as a nudge.
    fn gain(&self) -> u64 {
        self.spared.saturating_sub(self.unasked)
    }
}

impl Advice {
    pub fn of(sessions: &[SessionReport]) -> Self {
        let mut tally = Tally::default();
        for session in sessions {
            tally += &session.tally;
        }
        let estimate = |(index, level): (usize, Level)| Estimate {
            level,
            spared: tally.spared[index],
            unasked: tally.unasked[index],
        };
        let levels: Vec<Estimate> = LEVELS.into_iter().enumerate().map(estimate).collect();
        let paying = levels
            .iter()
            .filter(|one| one.gain() > 0 && one.spared >= MIN_SPARED);
        // Of equals the last wins, which is then the lowest.
        let best = paying.rev().max_by_key(|one| one.gain());
        let recommended = best.map_or(Level::Off, |one| one.level);
        Self {
            stops: tally.stops,
            nudges: tally.nudges,
            levels,
            recommended,
            command: format!("maestro level {recommended}"),
        }
    }

    pub fn opening(&self) -> String {
        format!(
            "You answered {} of your agents, {} of them with a nudge. What you typed in mid-turn or after Esc is left out.",
            count(self.stops, "stop"),
            grouped(self.nudges)
        )
    }

    /// The cells under [`COLUMNS`].
    pub fn rows(&self) -> Vec<Vec<String>> {
        let row = |one: &Estimate| {
            vec![
                one.level.name().to_owned(),
                grouped(one.spared),
                grouped(one.unasked),
                one.level.meaning().to_owned(),
            ]
        };
        self.levels.iter().map(row).collect()
    }

    /// What leads up to the command.
    pub fn conclusion(&self) -> String {
        match self.recommended {
            Level::Off if self.stops < FEW_STOPS => "That is too little to go by. Until there is more, +ship at the end of a prompt works at any level:".to_owned(),
            Level::Off => "No level spares you more than it costs. End a prompt with +ship when you want that, and choose:".to_owned(),
            level => format!("The level {level} spares you the most beyond what it costs:"),
        }
    }
}
