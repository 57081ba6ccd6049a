//! `maestro check`

use std::path::PathBuf;
use std::time::Duration;

use crate::cli::output::print;
use crate::cli::style::{BAD, BOLD, DIM, GOOD, Progress, UNSURE};
use crate::cli::{Exit, actions, signals};
use crate::gate::continuation::check_when_over;
use crate::gate::{Check, Gate, Outcome, Report};
use crate::{Env, hosts};

/// Say whether the work is finished, and what is left
///
/// Runs the gate without spending its budget. Exits 0 when the work is done, 1 when work remains,
/// 2 on a usage or settings error, 3 when a person is needed and 4 when it could not be verified.
#[derive(clap::Args)]
pub struct Args {
    /// A directory in the work tree to judge
    #[arg(default_value = ".")]
    dir: PathBuf,

    /// Count only this session's work, with its settings; `last` is this work tree's newest
    #[arg(long, value_name = "ID")]
    session: Option<String>,

    /// Wait for running CI checks
    #[arg(long)]
    wait: bool,

    /// Answer within this many seconds, waits included
    #[arg(long, value_name = "SECONDS", default_value_t = 3500, value_parser = clap::value_parser!(u32).range(1..))]
    deadline: u32,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, env: &Env) -> Exit {
    let progress = Progress::new();
    let shown = progress.clone();
    let gate = Gate::new(env.clone())
        .cancel(signals::cancel_on_signal())
        .time_limit(Duration::from_secs(args.deadline.into()))
        .wait_for_ci(args.wait)
        .on_progress(move |step| shown.show(step));
    let report = match args.session.as_deref() {
        None => gate.check(&args.dir),
        Some(id) => check_when_over(
            &gate,
            &args.dir,
            Some(id).filter(|id| *id != "last"),
            hosts::continues_after_exit,
        ),
    };
    progress.clear();
    let report = report?;
    actions::publish(&report, env);
    print(&if args.json {
        serde_json::to_string(&report)?
    } else {
        describe(&report)
    })?;
    Ok(report.outcome.exit_code().into())
}

fn describe(report: &Report) -> String {
    let width = report
        .checks
        .iter()
        .map(|check| check.name.chars().count())
        .max()
        .unwrap_or(0);
    let checks = report
        .checks
        .iter()
        .map(|check| format!("{:width$}  {}", check.name, result(check)));
    let findings = report.findings.iter().flat_map(|finding| {
        let detail = finding.detail.lines().map(|line| format!("  {line}"));
        [format!("{BOLD}{}{BOLD:#}", finding.summary)]
            .into_iter()
            .chain(detail)
    });
    let sections: [Vec<String>; 3] = [checks.collect(), findings.collect(), report.notes.clone()];
    let sections = sections.iter().filter(|section| !section.is_empty());
    let body: String = sections
        .map(|section| section.join("\n") + "\n\n")
        .collect();
    let style = match report.outcome {
        Outcome::Done => GOOD,
        Outcome::WorkRemains => BAD,
        _ => UNSURE,
    };
    let meaning = meaning(report.outcome);
    format!("{body}{style}{}{style:#}: {meaning}", report.outcome)
}

pub fn meaning(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Done => "nothing is left",
        Outcome::WorkRemains => "the work is not finished",
        Outcome::NeedsHuman => "what is left is for a person",
        _ => "not every check could be made",
    }
}

fn result(check: &Check) -> String {
    let (style, word) = match check.outcome {
        None => {
            return format!(
                "{DIM}skipped: {}{DIM:#}",
                check.skipped.as_deref().unwrap_or_default()
            );
        }
        Some(Outcome::Done) => (GOOD, "ok"),
        Some(Outcome::WorkRemains) => (BAD, "failed"),
        Some(Outcome::NeedsHuman) => (UNSURE, "needs a person"),
        Some(_) => (UNSURE, "unverified"),
    };
    format!(
        "{style}{word:14}{style:#} {DIM}{:>7.1} ms{DIM:#}",
        check.duration.as_secs_f64() * 1000.0
    )
}
