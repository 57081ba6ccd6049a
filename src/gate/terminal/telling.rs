//! What the person is told at a stop: a line for each thing that is new.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::handle::{Answer, Terminal};
use super::news::{self, Line, News};
use super::state::{TerminalState, Watch};
use crate::gate::examine::Examination;
use crate::gate::facts::model::ForgeProblem;
use crate::gate::rules::push_news::{self, Standing};
use crate::gate::rules::{RULES, drafts, judgment};
use crate::gate::settings::level::Level;
use crate::gate::verdict::Verdict;
use crate::untrusted::one_line;
use crate::untrusted::safe::{SafeText, text};

/// In [`Watch::told`], once the person knows what is waited for.
const ANNOUNCED: &str = "announced";

impl Terminal {
    pub(super) fn answer(
        &self,
        state: &mut TerminalState,
        delivered: &BTreeSet<String>,
        found: &Examination,
        verdict: &Verdict,
    ) -> Answer {
        let first = verdict.asked.as_deref().unwrap_or_default();
        if let (Some(reason), Some(number)) = (&verdict.reason, verdict.continuation) {
            let max = found.settings.max_continuations;
            let first = one_line(first, 200);
            return Answer {
                reason: Some(reason.clone()),
                message: Some(format!(
                    "Maestro sent the agent back ({number} of {max}): {first}"
                )),
                needs_person: false,
            };
        }
        let mut lines = Vec::new();
        let mut needs_person = false;
        if state.level() > Level::Off {
            let standing = standing_lines(state, found, verdict);
            let is_new = |line: &&String| !state.said.contains(line);
            if verdict.gave_up.is_some() {
                // It names the work, so the drafts need no line of their own.
                lines.extend(standing.first().filter(is_new).cloned());
                needs_person = !lines.is_empty();
            } else {
                lines.extend(standing.iter().filter(is_new).cloned());
            }
            state.said = standing;
        }
        let mut answer =
            self.with_push_line(lines, state, delivered, found, verdict.gave_up.is_some());
        answer.needs_person |= needs_person;
        answer
    }

    /// For a stop that a background command has deferred. No other may follow, if that is a server.
    pub(super) fn answer_deferred(
        &self,
        state: &mut TerminalState,
        delivered: &BTreeSet<String>,
        found: &Examination,
    ) -> Answer {
        let mut lines = Vec::new();
        if let Some(drafts) = drafts::line(&found.facts) {
            lines.push(format!(
                "Maestro: {drafts} The check is put off, for a background command."
            ));
        }
        self.with_push_line(lines, state, delivered, found, false)
    }

    fn with_push_line(
        &self,
        mut lines: Vec<String>,
        state: &mut TerminalState,
        delivered: &BTreeSet<String>,
        found: &Examination,
        has_given_up: bool,
    ) -> Answer {
        let mut needs_person = false;
        if let Some(watch) = state.watch.as_mut().filter(|watch| !watch.is_over)
            && let Some(line) = self.push_line(watch, delivered, found, has_given_up)
        {
            lines.push(format!("Maestro: {}", line.text));
            needs_person = line.needs_person;
            watch.told.extend(line.ids);
        }
        Answer {
            reason: None,
            message: (!lines.is_empty()).then(|| lines.join("\n")),
            needs_person,
        }
    }

    /// What to say about the watched push, which is ended here if it is stale.
    fn push_line(
        &self,
        watch: &mut Watch,
        delivered: &BTreeSet<String>,
        found: &Examination,
        has_given_up: bool,
    ) -> Option<Line> {
        let Some(forge) = news::forge_facts(watch, &found.facts) else {
            // Where git has failed, nothing is known about the push.
            watch.is_over = found.facts.trees.iter().all(|tree| tree.error.is_none());
            return None;
        };
        let branch = news::branch_name(watch);
        let announcement = |text| Line {
            text,
            ids: vec![ANNOUNCED.to_owned()],
            needs_person: false,
        };
        let is_announced = watch.told.contains(ANNOUNCED);
        let about_push = forge.change.as_ref();
        let Some(change) = about_push.filter(|change| change.status.head == watch.commit) else {
            return match &forge.problem {
                Some(ForgeProblem::NotNeeded(_) | ForgeProblem::NotServed(_)) => {
                    watch.is_over = true;
                    None
                }
                Some(ForgeProblem::NoAccess(cause) | ForgeProblem::UnknownCi { cause, .. }) => {
                    watch.is_over = true;
                    let text = text!("CI on {branch} is not watched: {cause}.", branch, cause);
                    Some(announcement(text))
                }
                Some(ForgeProblem::Failed(cause)) if !is_announced => Some(announcement(text!(
                    "waiting for CI on {branch}, which could not be read yet: {cause}.",
                    branch,
                    cause
                ))),
                _ => None,
            };
        };
        if has_given_up {
            // The person has just been told that these are left.
            let items = push_news::items(change, &found.settings);
            watch.told.extend(items.into_iter().map(|item| item.id));
        }
        let news = News::of(watch, change, &found.settings, delivered);
        let is_late = !self.can_wake && Timestamp::now() >= watch.until;
        watch.is_over = is_late || matches!(news.standing, Standing::Overtaken);
        if let Some(text) = news.headline(watch) {
            // A waiter finds the same at once, and knows whether to wake the agent.
            return (!self.can_wake).then(|| Line {
                text,
                ids: news.item_ids(),
                needs_person: true,
            });
        }
        let later = if self.can_wake {
            ""
        } else {
            " You will hear of it at a later stop."
        };
        match news.standing {
            _ if news.ending.is_some() => news.ending,
            _ if is_announced => None,
            Standing::Running(checks) => Some(announcement(text!(
                "waiting for CI on {branch} ({checks}).{later}",
                branch,
                checks,
                later
            ))),
            Standing::NoChecks(Some(pull)) => Some(announcement(text!(
                "watching {pull} for reviews.{later}",
                pull,
                later
            ))),
            _ => None,
        }
    }
}

/// How the work stands apart from the push, the most urgent line first.
fn standing_lines(state: &TerminalState, found: &Examination, verdict: &Verdict) -> Vec<String> {
    let mut lines = Vec::new();
    if let (Some(why), Some(first)) = (&verdict.gave_up, &verdict.asked) {
        let first = one_line(first, 200);
        let mut line = format!("Maestro let the agent stop, since {why}. Left: {first}");
        if state.declined.is_some() && state.task.level > Level::Watch {
            line +=
                "\nDrafts are left alone until it commits, or a prompt ends in +commit or +ship.";
        }
        lines.push(line);
    }
    let remarks: Vec<Option<SafeText>> = vec![
        drafts::line(&found.facts),
        judgment::local_concern(RULES, &found.facts, &found.settings),
    ];
    let remarks = remarks.iter().flatten().chain(&found.unknown_keys);
    lines.extend(remarks.map(|remark| format!("Maestro: {remark}")));
    lines
}
