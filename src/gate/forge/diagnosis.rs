//! Why a check failed, and whose business that is. These are the only follow-up requests, and one
//! that fails leaves the failure standing.

use std::collections::{HashMap, HashSet};

use super::current::current;
use crate::github::{Annotation, Check, Client, State, excerpt};
use crate::untrusted::{Keep, Redactor};

/// How many failed jobs are looked into, and how much is quoted from all of them together.
const MAX_JOBS: usize = 5;
const EVIDENCE_BYTES: usize = 4200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Diagnosis {
    /// With its quoted evidence, if there was room for it.
    Mendable(String),
    FailsOnBase,
    Billing,
}

pub type Diagnoses = HashMap<Check, Diagnosis>;

/// Diagnoses each of `failed`, given the checks on the base.
pub fn diagnose(
    failed: &[&Check],
    base: &[Check],
    client: &Client,
    redactor: &Redactor,
) -> Diagnoses {
    let base = current(base);
    let (inherited, own): (Vec<&Check>, Vec<&Check>) = failed
        .iter()
        .partition(|check| base.iter().any(|other| is_same_failure(check, other)));
    // A job that runs on both `push` and `pull_request` fails twice in the same way.
    let mut names = HashSet::new();
    let distinct = own.iter().filter(|check| names.insert(&check.name));
    let examined: Vec<_> = distinct.take(MAX_JOBS).collect();
    let share = EVIDENCE_BYTES / examined.len().max(1);
    let examine = |check: &&&Check| (Check::clone(check), examine(check, share, client, redactor));
    let mut diagnoses: Diagnoses = examined.iter().map(examine).collect();
    // Billing stops all of an account's jobs alike.
    let is_billing = diagnoses
        .values()
        .all(|diagnosis| *diagnosis == Diagnosis::Billing);
    for check in own {
        diagnoses.entry(check.clone()).or_insert_with(|| {
            if is_billing && check.is_actions() {
                Diagnosis::Billing
            } else {
                Diagnosis::Mendable(String::new())
            }
        });
    }
    diagnoses.extend(
        inherited
            .into_iter()
            .map(|check| (check.clone(), Diagnosis::FailsOnBase)),
    );
    diagnoses
}

fn is_same_failure(check: &Check, on_base: &Check) -> bool {
    let workflow = |check: &Check| Some(check.run.as_ref()?.trigger.as_ref()?.0);
    let workflows = workflow(check).zip(workflow(on_base));
    on_base.state == State::Failed
        && on_base.name == check.name
        && workflows.is_none_or(|(a, b)| a == b)
}

fn examine(check: &Check, max_bytes: usize, client: &Client, redactor: &Redactor) -> Diagnosis {
    let job = client.failed_job(check);
    let annotations = job
        .and_then(|job| client.annotations(check, job).ok())
        .unwrap_or_default();
    let messages = annotations.iter().map(|annotation| &annotation.message);
    if messages
        .chain([&check.title])
        .any(|message| is_billing(message))
    {
        return Diagnosis::Billing;
    }
    let log = job
        .filter(|_| check.is_actions())
        .map(|job| client.log(check, job));
    let room = if matches!(log, Some(Ok(_))) {
        max_bytes / 3
    } else {
        max_bytes
    };
    let report = redactor.quote(
        "Failed check",
        &report(check, &annotations, redactor),
        Keep::Start,
        room,
    );
    let room = max_bytes.saturating_sub(report.len());
    Diagnosis::Mendable(match log {
        None => report,
        Some(Ok(log)) => {
            let lines = excerpt(&log, redactor, room);
            format!(
                "{report}\n{}",
                redactor.quote("From its log", &lines, Keep::End, room)
            )
        }
        Some(Err(error)) => format!(
            "{report}\nIts log could not be read. {}",
            redactor.line(&error.to_string(), 120)
        ),
    })
}

fn is_billing(message: &str) -> bool {
    let message = message.to_lowercase();
    let causes = ["payment", "billing", "spending limit", "budget"];
    message.contains("job was not started") && causes.iter().any(|cause| message.contains(cause))
}

/// The check's own account of its failure.
fn report(check: &Check, annotations: &[Annotation], redactor: &Redactor) -> String {
    let heading = [(&check.name, 80), (&check.url, 160), (&check.title, 200)];
    let heading = heading.map(|(text, max_chars)| redactor.line(text, max_chars));
    let placed = annotations
        .iter()
        .filter(|annotation| {
            !annotation
                .message
                .starts_with("Process completed with exit code")
        })
        .map(
            |Annotation {
                 path,
                 start_line,
                 message,
                 ..
             }| match path.as_str() {
                // Where the runner puts an error that belongs to no file.
                "" | ".github" => message.clone(),
                _ => format!("{path}:{start_line}: {}", redactor.scrub(message)),
            },
        );
    let lines = heading
        .into_iter()
        .chain(placed)
        .filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join("\n")
}
