//! The detached process that types one prompt and records the result, and how it is launched.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::identity::ProcessIdentity;
use super::receipt::{Completion, Delivery, Phase, Runner, Supervision};
use super::{Error, Id, Receipt, Reply, Store, envelope};
use crate::maestri::cli::{self, CliResult, Expect, Termination};
use crate::maestri::sha256;
use crate::untrusted::{Redactor, tail};
use crate::{Cancel, Env, files, vars};

/// The subcommand of `mpo-extension` that calls [`run_ask`].
pub const RUNNER_COMMAND: &str = "run-ask";
const MAX_JOB: u64 = 512 * 1024;
/// Several times what a receipt needs.
const RESERVE_BYTES: usize = 64 << 10;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// All that is needed to start a request's runner.
pub struct Launch<'a> {
    pub id: Id,
    /// As the CLI must be given it.
    pub prompt: String,
    pub runner: &'a Path,
    pub env: &'a Env,
    pub cwd: &'a Path,
}

/// What the runner reads on stdin, so that the prompt is never stored.
#[derive(Serialize, Deserialize)]
struct Job {
    id: Id,
    prompt: String,
    token: String,
}

impl Store {
    /// Starts the runner of an accepted request, and waits until it has taken over.
    pub(super) fn launch(&self, launch: &Launch, token: String) -> Result<Receipt, Error> {
        let Ok(mut child) = spawn(launch, token) else {
            let completion = Completion::unsent("runner-spawn-failed", Termination::LaunchUnknown);
            return self.end_unless_started(launch.id, completion);
        };
        let receipt = self.handshake(launch.id, &mut child);
        if receipt
            .as_ref()
            .is_ok_and(|receipt| receipt.runner.is_none())
        {
            let _ = child.kill();
        }
        thread::spawn(move || child.wait());
        receipt
    }

    fn handshake(&self, id: Id, child: &mut Child) -> Result<Receipt, Error> {
        let start = Instant::now();
        let completion = loop {
            let receipt = self.read(id)?;
            if receipt.phase != Phase::Accepted {
                return Ok(receipt);
            }
            if !matches!(child.try_wait(), Ok(None)) {
                break Completion::delivery_unknown(
                    "runner-startup-failed",
                    Termination::ProcessError,
                );
            }
            if start.elapsed() > HANDSHAKE_TIMEOUT {
                break Completion::delivery_unknown(
                    "runner-handshake-timeout",
                    Termination::LaunchUnknown,
                );
            }
            thread::sleep(Duration::from_millis(2));
        };
        self.end_unless_started(id, completion)
    }

    fn end_unless_started(&self, id: Id, completion: Completion) -> Result<Receipt, Error> {
        self.update(id, |receipt| {
            if receipt.phase == Phase::Accepted {
                receipt.end(completion);
            }
            Ok(())
        })
    }

    /// The one step that allows a prompt to be typed. It succeeds once for each request.
    fn take_over(&self, job: &Job) -> Result<Receipt, Error> {
        // A session of its own outlives the terminal, and holds all that the CLI starts.
        let pid = nix::unistd::setsid().map_err(|_| Error::BadJob)?.as_raw();
        let identity = ProcessIdentity::of(pid).ok_or(Error::BadJob)?;
        self.update(job.id, |receipt| {
            if receipt.supervision != Supervision::None
                || receipt.runner_token_digest != sha256(&job.token)
            {
                return Err(Error::BadJob);
            }
            receipt.start(Runner {
                pid,
                pgid: pid,
                identity,
            });
            Ok(())
        })
    }

    /// Holds some room on the disk until it is dropped. It has no name, so nothing is left behind.
    fn reserve_room(&self) -> io::Result<File> {
        let mut file = tempfile::tempfile_in(&self.dir)?;
        file.write_all(&vec![0; RESERVE_BYTES])?;
        Ok(file)
    }

    /// If the disk has no room for the reply, that is recorded in its place.
    fn record_reply(
        &self,
        id: Id,
        completion: &Completion,
        capture: &str,
        raw_bytes: u64,
    ) -> Result<(), Error> {
        match self.record(id, completion, capture, raw_bytes) {
            Err(Error::Io { source, .. }) if is_disk_full(&source) => {
                let completion =
                    Completion::delivery_unknown("disk-full", Termination::ProcessError);
                self.record(id, &completion, "", raw_bytes)
            }
            recorded => recorded,
        }
    }

    fn record(
        &self,
        id: Id,
        completion: &Completion,
        capture: &str,
        raw_bytes: u64,
    ) -> Result<(), Error> {
        let kept = tail(capture, cli::MAX_OUTPUT);
        let finish = |receipt: &mut Receipt| {
            if receipt.terminal.is_some() {
                return Ok(());
            }
            receipt.output.raw_bytes = raw_bytes;
            receipt.output.truncated = kept.len() < capture.len();
            receipt.end(completion.clone());
            if receipt.is_discarded() {
                return Ok(());
            }
            self.write_capture(id, kept)
        };
        // The reply exists nowhere else, so a busy lock is retried for some minutes.
        let start = Instant::now();
        loop {
            match self.update(id, finish) {
                Err(Error::Io { source, .. })
                    if source.kind() == io::ErrorKind::TimedOut
                        && start.elapsed() < cli::ASK_TIMEOUT => {}
                recorded => return recorded.map(drop),
            }
        }
    }
}

fn is_disk_full(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
    )
}

fn spawn(launch: &Launch, token: String) -> io::Result<Child> {
    let job = serde_json::to_vec(&Job {
        id: launch.id,
        prompt: launch.prompt.clone(),
        token,
    })?;
    let mut child = launch
        .env
        .command(std::path::absolute(launch.runner)?)
        .arg(RUNNER_COMMAND)
        .env(vars::MAESTRI_OPERATOR_REQUEST, launch.id.to_string())
        .current_dir(launch.cwd)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    // A job may be larger than the pipe, and a runner that hangs must not hang the sender.
    if let Some(mut stdin) = child.stdin.take() {
        thread::spawn(move || stdin.write_all(&job));
    }
    Ok(child)
}

/// Makes this process the runner of the job on `input`.
pub fn run_ask(env: &Env, input: impl Read, cancel: &Cancel) -> Result<(), Error> {
    let job = files::read_limited(input, MAX_JOB).map_err(|_| Error::BadJob)?;
    let job: Job = serde_json::from_slice(&job).map_err(|_| Error::BadJob)?;
    let store = Store::open(env)?;
    // The disk may fill while the other agent works, and the end must be recorded even then.
    let reserve = store.reserve_room();
    let receipt = store.take_over(&job)?;

    let argv = ["ask", &receipt.agent, &job.prompt];
    let Ok(outcome) = cli::run(env, Path::new("."), &argv, cli::ASK_TIMEOUT, cancel) else {
        let completion = Completion::unsent("cli-spawn-failed", Termination::ProcessError);
        return store.record(job.id, &completion, "", 0);
    };
    if outcome.termination == Some(Termination::CleanupUnknown) {
        // The next reader finds these processes without a runner, and marks the request an orphan.
        return Ok(());
    }
    // The request's id is no secret: the markers hold it.
    let redactor = Redactor::new(&env.clone().with(vars::MAESTRI_OPERATOR_REQUEST, ""));
    let capture = redactor.redact(&outcome.body());
    let completion = completion_of(&outcome, &capture, job.id);
    drop(reserve);
    store.record_reply(job.id, &completion, &capture, outcome.raw_bytes)
}

fn completion_of(outcome: &CliResult, capture: &str, id: Id) -> Completion {
    let exited =
        |delivery, reply, reason| Completion::exited(delivery, reply, reason, outcome.exit_code);
    // Leftover processes that have been stopped do not make the reply less complete.
    if let Some(cause) = outcome.termination
        && cause != Termination::Descendant
    {
        return Completion::delivery_unknown(&cause.to_string(), cause);
    }
    if outcome.exit_code != Some(0) {
        return exited(Delivery::Unknown, Reply::Unknown, "cli-exit");
    }
    match envelope::extract(capture, id) {
        Ok(_) => exited(Delivery::Confirmed, Reply::Received, "envelope-received"),
        Err(_) if outcome.reports_error(Expect::Screen) => {
            exited(Delivery::Unknown, Reply::Unknown, "cli-error")
        }
        Err(error) => exited(Delivery::Confirmed, Reply::Unknown, error.reason()),
    }
}
