//! One run of the agent's command, from its start until nothing of it is left running.

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use nix::sys::signal::Signal;
use nix::sys::wait::WaitStatus;
use nix::unistd::Pid;

use super::Job;
use super::relay::Relay;
use crate::cancel::TICK;
use crate::gate::continuation;
use crate::hosts::{Announcement, Stream};
use crate::sys::{self, Brood, StopTimeouts};
use crate::vars;

/// How long the agent gets, after a signal, to save its session and run its last hooks.
const GRACE: Duration = Duration::from_secs(5);
/// How long a program that the agent starts as it exits gets, such as one for notifications.
const LINGER: Duration = Duration::from_secs(2);
const LEFTOVERS: StopTimeouts = StopTimeouts {
    after_term: Duration::from_secs(2),
    after_kill: Duration::from_secs(5),
};

/// Which attempt it is, to its hooks and among all processes.
pub struct Tag {
    pub id: String,
    pub began: Timestamp,
}

impl Tag {
    pub fn new() -> Self {
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            began: Timestamp::now(),
        }
    }
}

pub struct Attempt<'a> {
    job: &'a Job<'a>,
    child: Child,
    brood: Brood,
    relay: Option<Relay>,
}

impl<'a> Attempt<'a> {
    /// Only the first attempt `reads_stdin`, which may hold its prompt.
    pub fn start(
        job: &'a Job,
        args: &[impl AsRef<OsStr>],
        tag: &Tag,
        reads_stdin: bool,
        announcement: Option<Announcement>,
    ) -> Result<Self, String> {
        let cannot_start = |error: io::Error| {
            let name = job.name();
            format!("{name} could not be started ({error}): put it on PATH, or give its path")
        };
        let mut command = job.env.command(job.program());
        command.args(args).env(vars::ATTEMPT, &tag.id);
        if !reads_stdin {
            command.stdin(Stdio::null());
        }
        match announcement.map(|announcement| announcement.stream) {
            Some(Stream::Stdout) => command.stdout(Stdio::piped()),
            Some(Stream::Stderr) => command.stderr(Stdio::piped()),
            None => &mut command,
        };
        sys::lead_own_session(&mut command);
        let mut child = command.spawn().map_err(cannot_start)?;
        tracing::debug!(child = child.id(), attempt = tag.id, "started the agent");
        let stdout = child.stdout.take().map(OwnedFd::from);
        let pipe = stdout.or(child.stderr.take().map(OwnedFd::from));
        let relay = pipe
            .zip(announcement)
            .map(|(pipe, how)| Relay::start(pipe, how));
        let leader = Pid::from_raw(child.id().cast_signed());
        Ok(Self {
            job,
            child,
            brood: Brood::new(leader, vars::ATTEMPT, &tag.id),
            relay: relay.transpose().map_err(cannot_start)?,
        })
    }

    /// Waits until the host has announced its session, or can no longer.
    pub fn announced_id(&self) -> Option<String> {
        let relay = self.relay.as_ref()?;
        while relay.session_id().is_none() && self.job.halt.signal().is_none() {
            if self.has_exited() {
                relay.finish(&self.job.halt.cancel());
                break;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        relay.session_id().map(str::to_owned)
    }

    /// Waits for the agent, then for the continuations that our hooks run in `dir`, and then ends
    /// what is left. Returns a sentence if the agent failed.
    pub fn finish(mut self, dir: &Path) -> Option<String> {
        let Job { halt, gate, .. } = self.job;
        while !self.has_exited() && halt.signal().is_none() {
            self.brood.keep_track();
            std::thread::sleep(TICK);
        }
        let lingers = || halt.signal().is_none() && sys::group_is_alive(self.brood.leader());
        wait_while(LINGER, lingers);
        // Once the group is empty, a continuation in this work tree is some other run's.
        if lingers()
            && let Err(error) = continuation::wait_while(gate, dir, Duration::ZERO, lingers)
        {
            tracing::debug!(%error, "no continuation can be waited for");
        }
        if let Some(signal) = halt.signal() {
            self.interrupt(signal);
        }
        self.brood.stop(LEFTOVERS);
        if let Some(relay) = &self.relay {
            relay.finish(&halt.cancel());
        }
        let name = self.job.name();
        match self.child.try_wait() {
            Ok(Some(status)) if status.success() => None,
            Ok(Some(status)) => Some(format!("{name} {}.", describe(status))),
            _ => Some(format!("{name} could not be ended.")),
        }
    }

    /// The agent is not reaped before its group has been ended, so that the group's id stays ours.
    fn has_exited(&self) -> bool {
        sys::peek_exit(self.brood.leader()) != Ok(WaitStatus::StillAlive)
    }

    fn interrupt(&mut self, signal: Signal) {
        self.brood.signal_group(signal);
        wait_while(GRACE, || !self.has_exited());
    }
}

fn wait_while(limit: Duration, holds: impl Fn() -> bool) {
    let began = Instant::now();
    while holds() && began.elapsed() < limit {
        std::thread::sleep(TICK);
    }
}

fn describe(status: ExitStatus) -> String {
    match (status.code(), status.signal().map(Signal::try_from)) {
        (Some(code), _) => format!("exited with status {code}"),
        (_, Some(Ok(signal))) => format!("was ended by {signal}"),
        _ => "was ended by a signal".to_owned(),
    }
}
