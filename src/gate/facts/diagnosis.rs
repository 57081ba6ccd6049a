//! Why a check failed, and whose business that is. These are the only follow-up requests, and one
//! that fails leaves the failure standing.

use std::collections::{HashMap, HashSet};

use super::model::Diagnosis;
use crate::forge::model::{Annotation, CheckState, CiCheck, Failure};
use crate::forge::{Forge, excerpt};
use crate::untrusted::safe::{SafeText, text};
use crate::untrusted::{Keep, Redactor};

/// How many failed jobs are looked into, and how much is quoted from all of them together.
const MAX_JOBS: usize = 5;
const EVIDENCE_BYTES: usize = 4200;

/// Diagnoses each of `failed`, given the checks on the base.
pub fn diagnose(
    failed: &[&CiCheck],
    on_base: &[CiCheck],
    forge: &dyn Forge,
) -> HashMap<CiCheck, Diagnosis> {
    let (inherited, own): (Vec<&CiCheck>, Vec<&CiCheck>) = failed
        .iter()
        .partition(|check| on_base.iter().any(|other| is_same_failure(check, other)));
    let names: HashSet<&String> = own.iter().map(|check| &check.name).collect();
    let share = EVIDENCE_BYTES / names.len().clamp(1, MAX_JOBS);
    let mut diagnoses = HashMap::new();
    // A job that runs both for a push and for its pull request fails twice in the same way.
    let mut quoted = HashSet::new();
    for &check in &own {
        if diagnoses.len() < MAX_JOBS && !quoted.contains(&check.name) {
            let found = examine(check, share, forge);
            if matches!(found, Diagnosis::Fixable(_)) {
                quoted.insert(&check.name);
            }
            diagnoses.insert(check.clone(), found);
        }
    }
    let examined = diagnoses.clone();
    for check in own {
        diagnoses
            .entry(check.clone())
            .or_insert_with(|| assume(check, &examined));
    }
    for check in inherited {
        diagnoses.insert(check.clone(), Diagnosis::FailsOnBase);
    }
    diagnoses
}

/// For a check that there was no room to examine. Billing stops all of an account's jobs alike, and
/// the runners of one run tend to be lost together.
fn assume(check: &CiCheck, examined: &HashMap<CiCheck, Diagnosis>) -> Diagnosis {
    if check.is_native && examined.values().all(|found| *found == Diagnosis::Billing) {
        return Diagnosis::Billing;
    }
    let is_lost = |found: &Diagnosis| matches!(found, Diagnosis::RunnerLost(_));
    let sibling = examined
        .iter()
        .find(|(other, _)| other.locator.run == check.locator.run);
    match sibling {
        Some((_, found)) if examined.values().all(is_lost) => found.clone(),
        _ => Diagnosis::Fixable(SafeText::default()),
    }
}

/// Whether `check` is a service's refusal to work until a person allows it, as previews of a fork
/// are refused.
pub fn awaits_permission(check: &CiCheck) -> bool {
    const PHRASES: [&str; 5] = [
        "authorization required to deploy",
        "must have access to the project",
        "must have access to the team",
        "deploy request needs approval",
        "deploy request pending review",
    ];
    let title = check.title.to_lowercase();
    !check.is_native
        && !check.state.is_fine()
        && PHRASES.iter().any(|phrase| title.contains(phrase))
}

fn is_same_failure(check: &CiCheck, on_base: &CiCheck) -> bool {
    let is_same_workflow = match (check.workflow, on_base.workflow) {
        (Some(ours), Some(theirs)) => ours == theirs,
        _ => true,
    };
    on_base.state == CheckState::Failed && on_base.name == check.name && is_same_workflow
}

fn examine(check: &CiCheck, max_bytes: usize, forge: &dyn Forge) -> Diagnosis {
    let (annotations, log) = match forge.explain(check) {
        Failure::Ran { annotations, log } => (annotations, log),
        Failure::Billing => return Diagnosis::Billing,
        Failure::RunnerLost { rerun } => {
            let words: Vec<SafeText> = rerun.iter().map(SafeText::shell_word).collect();
            return Diagnosis::RunnerLost(SafeText::join(&words, " "));
        }
    };
    let redactor = forge.redactor();
    // A log says more than the check's own account, so it gets most of the room.
    let room = match log {
        Some(Ok(_)) => max_bytes / 3,
        _ => max_bytes,
    };
    let account = own_account(check, &annotations, redactor);
    let account = SafeText::quote(
        redactor,
        &text!("Failed check"),
        &account,
        Keep::Start,
        room,
    );
    let from_log = match log {
        None => SafeText::default(),
        Some(Ok(log)) => {
            let room = max_bytes.saturating_sub(account.len());
            let lines = excerpt(&log, redactor, room);
            SafeText::quote(redactor, &text!("From its log"), &lines, Keep::End, room)
        }
        Some(Err(error)) => {
            let cause = SafeText::redacted_line(redactor, &error.message(forge.terms().name), 120);
            text!("Its log could not be read. {cause}", cause)
        }
    };
    Diagnosis::Fixable(SafeText::join(&[account, from_log], "\n"))
}

/// What the check itself says about its failure.
fn own_account(check: &CiCheck, annotations: &[Annotation], redactor: &Redactor) -> String {
    let mut lines = vec![
        redactor.line(&check.name, 80),
        redactor.line(&check.url, 160),
        redactor.line(&check.title, 200),
    ];
    for Annotation { location, message } in annotations {
        // `TOKEN=…` is known for a secret only at the start of a line, so it is scrubbed first.
        let message = redactor.scrub(message);
        lines.push(match location {
            Some((path, line)) => format!("{path}:{line}: {message}"),
            None => message,
        });
    }
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}
