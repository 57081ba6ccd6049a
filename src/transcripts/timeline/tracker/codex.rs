//! Codex's commands, which it logs only at their end, and the scripts that run them.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Open, Tracker};
use crate::transcripts::{Agent, ToolCall};

/// Codex takes a command's starting time only after it has started it and waited for a quick exit.
const CODEX_START_LAG: SignedDuration = SignedDuration::from_secs(2);
/// How long Codex waits for a command before it leaves it running, unless the call says otherwise.
const CODEX_YIELD: SignedDuration = SignedDuration::from_secs(10);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Script {
    /// How many commands its text holds, less those that have ended.
    commands_left: usize,
    /// Whether it asks Codex not to wait as long as usual for a command.
    yields_early: bool,
    ended: Option<Timestamp>,
}

impl Script {
    pub fn new(text: &str) -> Self {
        Self {
            commands_left: text.matches("tools.exec_command(").count(),
            yields_early: text.contains("yield_time_ms"),
            ended: None,
        }
    }
}

impl Tracker {
    /// A script's command has ended. If no script is running, one left it in the background.
    pub(super) fn count_step(&mut self, step: &ToolCall) {
        if step.name != "exec_command" {
            return;
        }
        let mut scripts = self.open.iter_mut().filter_map(|open| open.script.as_mut());
        if let Some(script) = scripts.rfind(|script| script.commands_left > 0) {
            script.commands_left -= 1;
        }
        // The command's own call now stands for the time in which it ran.
        let is_over = |script: &Script| script.ended.is_some() && script.commands_left == 0;
        self.open
            .retain(|open| !open.script.as_ref().is_some_and(is_over));
    }

    /// When a call began, given the time that its host measured.
    pub(super) fn true_beginning(
        &self,
        open: &Open,
        agent: Agent,
        measured: Timestamp,
    ) -> Timestamp {
        if agent != Agent::Codex {
            return measured;
        }
        if !open.is_undated {
            return open.began.min(measured);
        }
        let earliest = measured.checked_sub(CODEX_START_LAG).unwrap_or(measured);
        match self.script_began {
            Some(script) if script <= measured => script.max(earliest),
            Some(_) => earliest,
            None => measured,
        }
    }

    /// Codex logs a script's command only when it ends, so one that is missing may be running.
    pub(super) fn finish_script(&mut self, mut open: Open, failed: bool) {
        let (Some(script), Some(now)) = (&mut open.script, self.latest) else {
            return;
        };
        let could_yield = script.yields_early || now.duration_since(open.began) >= CODEX_YIELD;
        if script.commands_left > 0 && could_yield && !failed {
            script.ended = Some(now);
            open.task = Some(open.id.clone());
            self.open.push(open);
        }
    }
}
