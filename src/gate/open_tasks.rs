//! The sessions that have not come to `done`, checked again.
//!
//! Their records alone say which those are, so a finished session costs one small read.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::attribution::neighbours::SILENCE;
use super::context::{Context, locate};
use super::error::Error;
use super::examine::{self, Examination};
use super::facts::model::{Facts, ForgeProblem, StepState};
use super::gathering::Depth;
use super::record::SessionRecord;
use super::report::{Kind, Outcome};
use super::rules::pending::pending_checks;
use super::rules::unfinished;
use super::session::later_look;
use super::settings::keys::Settings;
use super::store::{SESSIONS, Store};
use super::stored::StoredOutcome;
use super::{Gate, account, supervision};
use crate::forge::model::Pending;
use crate::ids::BranchName;
use crate::untrusted::shell_word;

/// CI that has not started this long after a stop is not going to.
const CI_STARTS_WITHIN: SignedDuration = SignedDuration::from_mins(30);
const FORGE_PATIENCE: Duration = Duration::from_secs(15);

/// A session whose record says that it is not done.
pub struct Candidate {
    pub id: String,
    /// Where it worked last.
    pub dir: PathBuf,
    pub updated_at: Timestamp,
    record: SessionRecord,
}

/// In the order in which a person should look at them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    NeedsHuman,
    Unfinished,
    /// What was open could not be checked again.
    Unverified,
    WaitingForCi,
}

/// How a candidate stands now.
pub struct Standing {
    pub state: State,
    pub outcome: Outcome,
    pub branch: Option<String>,
    /// The most urgent first.
    pub reasons: Vec<String>,
}

/// The candidates that were active at or after `since`, newest first, and a line for each record
/// that cannot be read.
///
/// # Errors
/// When there is no data directory.
pub fn candidates(gate: &Gate, since: Timestamp) -> Result<(Vec<Candidate>, Vec<String>), Error> {
    let env = &gate.options.env;
    let store = Store::new(env)?;
    let (mut found, mut problems) = (Vec::new(), Vec::new());
    let recent = store.newest_first(SESSIONS).into_iter();
    for (id, updated_at) in recent.take_while(|(_, modified)| *modified >= since) {
        let record = match store.read::<SessionRecord>(SESSIONS, &id) {
            Ok(Some(record)) => record,
            Ok(None) => continue,
            Err(error) => {
                problems.push(error.to_string());
                continue;
            }
        };
        // A work tree that is gone holds nothing to finish.
        if may_be_open(&record, updated_at)
            && let Some(dir) = record.dir()
            && (record.is_waiting || !supervision::is_supervised(env, &id))
        {
            found.push(Candidate {
                id,
                dir: dir.to_owned(),
                updated_at,
                record,
            });
        }
    }
    Ok((found, problems))
}

fn may_be_open(record: &SessionRecord, updated_at: Timestamp) -> bool {
    if record.cut_short.is_some() || record.is_waiting {
        return true;
    }
    let Some(last) = &record.last else {
        let is_old = || Timestamp::now().duration_since(updated_at) > SILENCE;
        let is_silent = || account::is_silent(record).unwrap_or_else(is_old);
        return !record.attended && (record.ended_at.is_some() || is_silent());
    };
    !last.findings.is_empty() || last.outcome == StoredOutcome::NeedsHuman || last.is_open_on_forge
}

impl Candidate {
    pub fn host(&self) -> &str {
        &self.record.host
    }

    pub fn transcript(&self) -> Option<&Path> {
        self.record.transcript()
    }

    /// `None` if it has been mended. Asks the forge once, waits for nothing, runs none of the
    /// project's commands, and stores nothing.
    pub fn recheck(&self, gate: &Gate) -> Option<Standing> {
        let context = Context {
            forge_patience: Some(FORGE_PATIENCE),
            asks_forge_once: true,
            ..gate.options.context()
        };
        let mut stop = later_look(&self.dir, &self.record);
        stop.evidence.ended_at = self.record.ended_at;
        let depth = |_: &Facts, _: &Settings| Depth::Recheck;
        let mut record = self.record.clone();
        let found = examine::run_to_depth(&context, Some(&self.id), &mut record, &stop, &depth);
        let SessionRecord {
            cut_short, last, ..
        } = &self.record;
        let at_end = cut_short.as_ref().and_then(|cut| cut.branch.clone());
        let mut branch = at_end.or_else(|| last.as_ref()?.branch.clone());
        let (state, outcome, reasons) = match found {
            Ok(found) => {
                let is_closed = branch
                    .as_ref()
                    .is_some_and(|name| self.lacks_branch(&context, name));
                branch = branch.or_else(|| found.facts.branch_here());
                let (state, reasons) = self.state_in(&found, is_closed)?;
                (state, found.report.outcome, reasons)
            }
            Err(error) => (
                State::Unverified,
                Outcome::Unverified,
                vec![error.to_string()],
            ),
        };
        Some(Standing {
            state,
            outcome,
            branch,
            reasons,
        })
    }

    fn lacks_branch(&self, context: &Context, name: &str) -> bool {
        let location = locate(&self.dir, &context.env).ok().flatten();
        let refs = location.and_then(|here| context.repo(here).refs().ok());
        // Before the first commit, there is no branch at all.
        refs.is_some_and(|refs| {
            let mut names = refs.branches.keys().map(BranchName::to_lossy_string);
            !refs.branches.is_empty() && !names.any(|known| known == name)
        })
    }

    /// Once a person has deleted its branch, the task `is_closed` and how its turn ended is moot.
    fn state_in(&self, found: &Examination, is_closed: bool) -> Option<(State, Vec<String>)> {
        let Examination {
            facts,
            report,
            settings,
            ..
        } = found;
        let question = unfinished::question(facts).map(String::from);
        let mut for_person = Vec::from_iter(
            question
                .clone()
                .filter(|_| settings.unfinished_block && !is_closed),
        );
        if report.outcome == Outcome::NeedsHuman {
            let first = report.notes.first();
            for_person.extend(
                first
                    .filter(|note| Some(*note) != question.as_ref())
                    .cloned(),
            );
        }
        // A command that failed at its launch has left nothing to go on with.
        let has_begun = self.transcript().is_some_and(Path::exists)
            || facts.trees.iter().any(|tree| tree.has_worked);
        let cut_short = facts
            .evidence
            .cut_short
            .clone()
            .filter(|_| has_begun && !is_closed);
        let mut left = Vec::from_iter(cut_short.map(String::from));
        let findings = report.findings.iter();
        let findings = findings.filter(|found| !(is_closed && found.kind == Kind::Unfinished));
        left.extend(findings.map(|found| found.summary.clone()));
        if !for_person.is_empty() {
            return Some((State::NeedsHuman, [for_person, left].concat()));
        }
        if !left.is_empty() {
            return Some((State::Unfinished, left));
        }
        if let Some(awaited) = self.awaited(found) {
            return Some((State::WaitingForCi, vec![awaited]));
        }
        Some((State::Unverified, vec![self.doubt(found)?]))
    }

    fn awaited(&self, found: &Examination) -> Option<String> {
        let may_yet_start = Timestamp::now().duration_since(self.updated_at) < CI_STARTS_WITHIN;
        let trees = found.facts.trees.iter();
        let mut changes = trees.filter_map(|tree| tree.forge.change.as_ref());
        changes.find_map(|change| match pending_checks(change, &found.settings)? {
            Pending::Checks(names) => Some(format!("CI is still running: {names}")),
            _ => may_yet_start.then(|| "CI has not started yet.".to_owned()),
        })
    }

    /// Why something that was open cannot be shown to be mended. Other doubts need nobody.
    fn doubt(&self, found: &Examination) -> Option<String> {
        let last = self.record.last.as_ref();
        let verify_failed = Kind::VerifyFailed.to_string();
        let mut findings = last.iter().flat_map(|last| &last.findings);
        let had_failed_verify = findings.any(|finding| finding.kind == verify_failed);
        let was_open_on_forge =
            self.record.is_waiting || last.is_some_and(|last| last.is_open_on_forge);
        found.facts.trees.iter().find_map(|tree| {
            let is_omitted = tree
                .steps
                .iter()
                .any(|step| step.state == StepState::Omitted);
            match (&tree.error, &tree.forge.problem) {
                (Some(error), _) => Some(error.to_string()),
                (_, Some(ForgeProblem::Failed(cause) | ForgeProblem::NoAccess(cause)))
                    if was_open_on_forge =>
                {
                    Some(format!("CI and reviews were not checked: {cause}."))
                }
                _ if is_omitted && had_failed_verify => Some(format!(
                    "A verify command failed, and the files have changed since. To run it again: \
                     maestro check --session {}",
                    shell_word(&self.id)
                )),
                _ => None,
            }
        })
    }
}
