//! `maestro status`

use std::cmp::Reverse;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;

use anstream::eprintln;
use jiff::Timestamp;
use serde::Serialize;

use crate::Env;
use crate::cli::output::print;
use crate::cli::selection::{self, Project};
use crate::cli::style::{BAD, BOLD, DIM, UNSURE};
use crate::cli::{Exit, signals};
use crate::gate::open_tasks::{self, Candidate, Standing, State};
use crate::gate::{Gate, Outcome};
use crate::hosts::LAUNCHES;
use crate::transcripts::{Agent, Transcript, latest_task};
use crate::untrusted::{self, Redactor, one_line, shell_word};

/// Each costs a run of git, and may cost a request.
const MOST_CHECKED: usize = 100;
const CHECKED_AT_ONCE: usize = 4;
const TIME_FOR_EACH: Duration = Duration::from_mins(1);
const MOST_REASONS_SHOWN: usize = 3;

/// Show the tasks that are unfinished, need you or are waiting for CI
///
/// Covers every agent and project. Each task is checked again, so what has been mended is left out.
#[derive(clap::Args)]
pub struct Args {
    /// Only tasks active since then: 3h, 2d, 1w, or a date such as 2026-12-01
    #[arg(long, value_name = "WHEN", value_parser = selection::since, default_value = "1w")]
    since: Timestamp,

    /// Only tasks in or below this directory, or in one whose path holds this name
    #[arg(long, value_name = "DIR", value_parser = selection::project)]
    project: Option<Project>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listing<'a> {
    schema: u32,
    tasks: &'a [Task],
}

/// Its text is cleaned, and free of secrets.
#[derive(Serialize)]
struct Task {
    state: State,
    outcome: Outcome,
    host: String,
    session: String,
    directory: String,
    branch: Option<String>,
    prompt: Option<String>,
    /// The first of `reasons`.
    reason: String,
    reasons: Vec<String>,
    /// A shell command.
    resume: Option<String>,
    updated_at: Timestamp,
}

pub fn run(args: &Args, env: &Env) -> Exit {
    let cancel = signals::cancel_on_signal();
    let gate = Gate::new(env.clone())
        .cancel(cancel.clone())
        .time_limit(TIME_FOR_EACH);
    let (mut candidates, problems) = open_tasks::candidates(&gate, args.since)?;
    if let Some(project) = &args.project {
        candidates.retain(|candidate| project.holds(&candidate.dir));
    }
    let unchecked = candidates.len().saturating_sub(MOST_CHECKED);
    candidates.truncate(MOST_CHECKED);
    let mut tasks = recheck(&candidates, &gate, env);
    if cancel.is_cancelled() {
        return Err("interrupted".into());
    }
    tasks.sort_by_key(|task| (task.state, Reverse(task.updated_at)));
    if args.json {
        print(&serde_json::to_string(&Listing {
            schema: 1,
            tasks: &tasks,
        })?)?;
    } else if tasks.is_empty() {
        print("No task needs you, of those that the gate has seen.")?;
    } else {
        print(&tasks.iter().map(describe).collect::<Vec<_>>().join("\n\n"))?;
    }
    for problem in problems {
        eprintln!("maestro: {problem}");
    }
    if unchecked > 0 {
        eprintln!(
            "maestro: {unchecked} older sessions were not checked. To reach them, give --project"
        );
    }
    Ok(ExitCode::SUCCESS)
}

fn recheck(candidates: &[Candidate], gate: &Gate, env: &Env) -> Vec<Task> {
    let queue = Mutex::new(candidates.iter());
    let work = || {
        let own = std::iter::from_fn(|| queue.lock().ok()?.next());
        let open = own.filter_map(|one| Some(task(one, &one.recheck(gate)?, env)));
        open.collect::<Vec<Task>>()
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..CHECKED_AT_ONCE).map(|_| scope.spawn(work)).collect();
        let done = workers
            .into_iter()
            .map(|worker| worker.join().expect("a check crashed"));
        done.flatten().collect()
    })
}

fn task(candidate: &Candidate, standing: &Standing, env: &Env) -> Task {
    let prompt = candidate.transcript().and_then(latest_task::prompt);
    let reasons: Vec<String> = standing
        .reasons
        .iter()
        .map(|reason| one_line(reason, 1000))
        .collect();
    Task {
        state: standing.state,
        outcome: standing.outcome,
        host: one_line(candidate.host(), 40),
        session: one_line(&candidate.id, 128),
        directory: untrusted::name(&candidate.dir.to_string_lossy()),
        branch: standing.branch.as_deref().map(untrusted::name),
        prompt: prompt.map(|prompt| Redactor::new(env).line(&prompt, 500)),
        reason: reasons.first().cloned().unwrap_or_default(),
        reasons,
        resume: resume_command(candidate),
        updated_at: candidate.updated_at,
    }
}

fn resume_command(candidate: &Candidate) -> Option<String> {
    let command = if candidate.host() == Agent::Maestro.name() {
        format!("maestro run --resume {}", shell_word(&candidate.id))
    } else {
        let mut hosts = LAUNCHES.iter();
        let host = hosts.find(|host| host.info().name == candidate.host())?;
        let args = host.reopen_args(&candidate.id, candidate.transcript())?;
        format!("{} {}", host.info().program, args.map(shell_word).join(" "))
    };
    // Agents look for a session by the directory in which it began.
    let began_in = |log: &Path| Transcript::open(log).ok()?.header().cwd.clone();
    let dir = candidate.transcript().and_then(began_in);
    let dir = dir
        .filter(|dir| dir.is_dir())
        .unwrap_or_else(|| candidate.dir.clone());
    Some(format!("cd {} && {command}", shell_word(dir)))
}

fn describe(task: &Task) -> String {
    let (style, state) = match task.state {
        State::NeedsHuman => (BAD, "needs you"),
        State::Unfinished => (UNSURE, "unfinished"),
        State::Unverified => (UNSURE, "unverified"),
        State::WaitingForCi => (BOLD, "waiting for CI"),
    };
    let branch = task.branch.as_ref().map(|branch| format!(" on {branch}"));
    let mut lines = vec![format!(
        "{style}{state}{style:#}  {}{}  {DIM}{}, {}{DIM:#}",
        task.directory,
        branch.unwrap_or_default(),
        task.host,
        age(task.updated_at),
    )];
    let mut field = |name: &str, value: &str| lines.push(format!("  {DIM}{name:8}{DIM:#}{value}"));
    if let Some(prompt) = &task.prompt {
        field("Task", &one_line(prompt, 100));
    }
    for (place, reason) in task.reasons.iter().take(MOST_REASONS_SHOWN).enumerate() {
        field(if place == 0 { "Why" } else { "" }, &one_line(reason, 300));
    }
    match &task.resume {
        Some(command) => field("Resume", command),
        None => field(
            "See",
            &format!("maestro check --session {}", shell_word(&task.session)),
        ),
    }
    lines.join("\n")
}

fn age(then: Timestamp) -> String {
    match Timestamp::now().duration_since(then).as_mins() {
        ..1 => "just now".to_owned(),
        minutes @ ..120 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}
