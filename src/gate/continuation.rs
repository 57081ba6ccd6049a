//! A continuation that runs on after its host has exited, and waiting for it.
//!
//! A host may exit without waiting for the program that judges and resumes its session. That
//! program holds a lock meanwhile, so that `maestro check --session` can wait in the host's place.

use std::path::Path;
use std::time::{Duration, Instant};

use super::Gate;
use super::context::locate;
use super::error::Error;
use super::log::{Event, Reader};
use super::record;
use super::report::Report;
use super::session::Session;
use super::store::{self, CONTINUATIONS, SESSIONS, Store, key_for};
use crate::files::Lock;
use crate::untrusted::one_line;
use crate::{Env, vars};

/// Time for a program that has just been started to take its lock.
const SETTLE: Duration = Duration::from_millis(700);
const POLL: Duration = Duration::from_millis(50);

/// Marks the session `id` as continuing in the work tree that holds `dir`, once the continuation
/// before it has ended.
pub(crate) fn hold(
    env: &Env,
    dir: &Path,
    id: &str,
    timeout: Duration,
) -> Result<Option<Lock>, Error> {
    let Some(location) = locate(dir, env)? else {
        return Ok(None);
    };
    let path =
        Store::new(env)?.prepare(CONTINUATIONS, &format!("{}-{id}", key_for(&location.root)))?;
    Lock::acquire(&path, timeout)
        .map(Some)
        .map_err(|error| store::unwritable(&path, &error))
}

/// What `maestro check --session` reports: on the session `id`, or with `None` on the newest one
/// of the work tree that holds `dir`, once no continuation is running there.
///
/// `continues_after_exit` says whether the host of that name may have a continuation about to start.
///
/// # Errors
/// As [`Session::check`].
pub fn check_when_over(
    gate: &Gate,
    dir: &Path,
    id: Option<&str>,
    continues_after_exit: fn(&str) -> bool,
) -> Result<Report, Error> {
    let find = || match id {
        // A check writes nothing, so it needs no host's name.
        Some(id) => gate.session("", &whole_id(gate, id)?).map(Some),
        None => last_session(gate, dir),
    };
    let may_continue = find()?
        .and_then(|session| session.recorded_host())
        .is_none_or(|host| continues_after_exit(&host));
    let quiet = if may_continue { SETTLE } else { Duration::ZERO };
    if !wait_for_all(gate, dir, quiet)? {
        return Ok(Report::unverified(
            "A continuation of the session is still running.".to_owned(),
        ));
    }
    match find()? {
        Some(session) => session.check(),
        None => Ok(Report::unverified(why_no_session(&gate.options.env, dir))),
    }
}

/// A session that was left alone has no record, but its end is in the log.
fn why_no_session(env: &Env, dir: &Path) -> String {
    const MOST_READ: usize = 10_000;
    let folder = locate(dir, env).ok().flatten().map(|here| here.root);
    let folder = folder
        .or_else(|| dir.canonicalize().ok())
        .unwrap_or_default();
    let entries = Reader::open(env).into_iter().flatten().take(MOST_READ);
    let mut ends = entries.filter(|entry| entry.event == Event::SessionEnd);
    let last = ends.find(|entry| Path::new(&entry.directory).starts_with(&folder));
    let why = match last.as_ref().and_then(|entry| entry.notes.first()) {
        Some(note) => format!(
            "The last one to end here was not judged. {}",
            one_line(note, 400)
        ),
        None => "It keeps no record of one in a terminal at the level off. If a headless one has \
                 run here, see whether its hooks are wired in: maestro doctor"
            .to_owned(),
    };
    format!(
        "The gate has judged no session in this work tree. {why}\n\
         To see what is left, whoever did it: maestro check"
    )
}

fn last_session(gate: &Gate, dir: &Path) -> Result<Option<Session>, Error> {
    let folder = match locate(dir, &gate.options.env)? {
        Some(location) => location.root,
        None => dir.canonicalize().unwrap_or_default(),
    };
    let found = record::newest_in(&Store::new(&gate.options.env)?, &folder)?;
    found.map(|(host, id)| gate.session(&host, &id)).transpose()
}

/// `maestro log` shows the start of a UUID, which will do if only one session's id has it.
fn whole_id(gate: &Gate, start: &str) -> Result<String, Error> {
    const SHORTEST: usize = 8;
    let mut ids = Store::new(&gate.options.env)?.names(SESSIONS);
    ids.retain(|id| id == start || (id.starts_with(start) && uuid::Uuid::try_parse(id).is_ok()));
    Ok(match &ids[..] {
        [only] if start.len() >= SHORTEST => only.clone(),
        _ => start.to_owned(),
    })
}

/// Returns whether the work tree was free of continuations for `quiet`, within the time limit.
fn wait_for_all(gate: &Gate, dir: &Path, quiet: Duration) -> Result<bool, Error> {
    let options = &gate.options;
    // The continued agent may run the check itself, and must not wait for its own end.
    if options.env.get(vars::CONTINUATION).is_some() {
        return Ok(true);
    }
    let deadline = options.context().deadline;
    wait_while(gate, dir, quiet, || Instant::now() < deadline)
}

/// Returns whether the work tree that holds `dir` was free of continuations for `quiet`, before the
/// gate was cancelled or the wait was no longer worth it.
pub(crate) fn wait_while(
    gate: &Gate,
    dir: &Path,
    mut quiet: Duration,
    is_worth_it: impl Fn() -> bool,
) -> Result<bool, Error> {
    let options = &gate.options;
    let Some(location) = locate(dir, &options.env)? else {
        return Ok(true);
    };
    let store = Store::new(&options.env)?;
    let key = key_for(&location.root);
    let is_held = |name: &String| name.starts_with(&key) && store.is_held(CONTINUATIONS, name);
    let mut last_seen = Instant::now();
    let mut has_announced = false;
    loop {
        if store.names(CONTINUATIONS).iter().any(is_held) {
            // One continuation may lead to another, which needs a moment to take its lock.
            last_seen = Instant::now();
            quiet = SETTLE;
            if !has_announced {
                (options.progress)(
                    "Waiting for the agent, which was sent back and is still working",
                );
                has_announced = true;
            }
        } else if last_seen.elapsed() >= quiet {
            return Ok(true);
        }
        if !is_worth_it() || !options.cancel.sleep(POLL) {
            return Ok(false);
        }
    }
}
