//! A command whose session Maestro cannot find or resume. It is run once, and judged.

use std::error::Error;
use std::path::Path;

use super::attempt::{Attempt, Tag};
use super::conclusion::Conclusion;
use super::{Job, note};
use crate::gate::supervision::{Hooked, Outset, Supervised};
use crate::gate::{self, Outcome, Report, Stop};
use crate::hosts::LAUNCHES;
use crate::untrusted::safe::SafeText;

/// What the log has in the place of a host.
const HOST: &str = "exec";

pub fn run_once(job: &Job) -> Result<Conclusion, Box<dyn Error>> {
    let dir = std::env::current_dir()?;
    let outset = Outset::take(&job.gate, &dir, None)?;
    let tag = Tag::new();
    note(&format!(
        "This command is run once and judged. Only these can be resumed: {}.",
        known_commands()
    ));
    let failure = Attempt::start(job, &job.args.command[1..], &tag, true, None)?.finish(&dir);
    Ok(conclude(job, &outset, &tag, &dir, failure, None))
}

/// Judges all that has changed since `outset`, and each session that hooks have seen meanwhile.
/// The `doubt` stands unless a hook has judged how the agent ended.
pub fn conclude(
    job: &Job,
    outset: &Outset,
    tag: &Tag,
    dir: &Path,
    failure: Option<String>,
    doubt: Option<SafeText>,
) -> Conclusion {
    let mut conclusion = judge(job, outset, tag, dir, failure.as_deref(), doubt)
        .unwrap_or_else(|error| Conclusion::unjudged(&error));
    let outcome = conclusion.report.as_ref().map(|report| report.outcome);
    match (job.halt.cause(), failure) {
        (Some(halted), _) => {
            return Conclusion {
                cut_short: Some(halted),
                ..Conclusion::default()
            };
        }
        // The command may be a gated one, which says the same by its status.
        (None, Some(failure))
            if matches!(outcome, Some(Outcome::WorkRemains | Outcome::NeedsHuman)) =>
        {
            conclusion.remarks.push(failure);
        }
        (None, failure) => conclusion.cut_short = failure.map(|cause| ("failed", cause)),
    }
    conclusion
}

fn judge(
    job: &Job,
    outset: &Outset,
    tag: &Tag,
    dir: &Path,
    failure: Option<&str>,
    doubt: Option<SafeText>,
) -> Result<Conclusion, gate::Error> {
    let gate = &job.gate;
    let hooked = Hooked::under(gate, &tag.id, tag.began)?;
    if !hooked.is_empty() {
        // Those sessions stand for the run in the log. This check waits for CI, so it comes first.
        let whole = outset.check(gate, dir)?;
        let checked: Result<Vec<_>, _> = hooked.iter().map(Hooked::check).collect();
        let mut reports = checked?;
        reports.push(whole);
        if !hooked.iter().any(|session| session.was_judged) {
            reports.extend(doubt.map(|doubt| Report::unverified(doubt.into())));
        }
        return Ok(Conclusion {
            report: reports
                .into_iter()
                .min_by_key(|report| report.outcome.rank()),
            ..Conclusion::default()
        });
    }
    let mut session = Supervised::adopt(gate, (HOST, &tag.id), outset, &tag.id)?;
    let mut stop = Stop::new(dir);
    stop.cannot_resume = Some("Maestro cannot resume this command".to_owned());
    stop.doubt = doubt;
    let verdict = session.judge(stop)?;
    let halted = job.halt.cause().map(|(_, cause)| cause);
    session.end(dir, halted.as_deref().or(failure))?;
    Ok(Conclusion::judged(verdict.report, verdict.gave_up))
}

fn known_commands() -> String {
    let resumable = LAUNCHES.iter().filter(|host| {
        let args = [host.info().headless_args.to_owned()];
        host.headless_run(&args).is_some()
    });
    let infos = resumable.map(|host| host.info());
    let commands = infos.map(|info| format!("{} {}", info.program, info.headless_args));
    commands.collect::<Vec<_>>().join(", ")
}
