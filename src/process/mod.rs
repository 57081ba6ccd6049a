//! A child in its own process group, with a deadline and capped output.
//!
//! [`Job::start`] spawns a command under [`Limits`], and [`Job::wait`] gives a [`Finished`]: how it
//! ended, and what it printed as two [`Capture`]s. [`run`] does both.

#![allow(clippy::missing_errors_doc)] // Only spawning fails; all else is an `Ending`.

mod capture;
mod events;
mod pipes;
mod watchdog;

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::unistd::Pid;

pub use capture::Capture;
use events::Logged;
use pipes::Pipes;
pub use watchdog::end_jobs_when_killed;

use crate::Cancel;
use crate::cancel::TICK;
use crate::sys::{self, StopTimeouts};

/// How long a group gets to vanish after KILL.
const AFTER_KILL: Duration = Duration::from_secs(5);

/// What a child may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub timeout: Duration,
    /// The time between TERM and KILL.
    pub grace: Duration,
    pub output: Output,
    pub leftovers: Leftovers,
}

/// How much of a child's output is kept.
#[derive(Clone, Copy, Debug)]
pub enum Output {
    /// All of it. The child is stopped once both streams together pass this many bytes.
    UpTo(usize),
    /// The first and last bytes of each stream, this many in all. The child runs on.
    Ends(usize),
}

/// What happens to processes that are still in the group when the child has exited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leftovers {
    Keep,
    Stop,
}

/// Why a job is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Cancelled,
    OutputLimit,
    /// Waiting for the child failed, so its status is unknown.
    Lost,
}

/// What had to be done about the child's process group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cleanup {
    NotNeeded,
    Stopped,
    /// Something in it outlived KILL.
    Failed,
}

/// A job that is over.
#[derive(Debug)]
pub struct Finished {
    pub ending: Ending,
    pub cleanup: Cleanup,
    pub stdout: Capture,
    pub stderr: Capture,
}

impl Finished {
    /// The exit code, if the child exited by itself.
    #[must_use]
    pub fn code(&self) -> Option<i32> {
        match self.ending {
            Ending::Exited(status) => status.code(),
            _ => None,
        }
    }

    #[must_use]
    pub fn succeeded(&self) -> bool {
        self.code() == Some(0)
    }
}

/// Runs `command` to its end, with `input` on its stdin (null when empty). Once `cancel` is
/// cancelled nothing is spawned, and the error is `Interrupted`.
pub fn run(
    command: &mut Command,
    input: &[u8],
    limits: Limits,
    cancel: &Cancel,
) -> io::Result<Finished> {
    run_logging(command, input, limits, cancel, Logged::AllArguments)
}

/// The same, for a command whose arguments may be anything that a model types, a password included.
pub fn run_with_private_arguments(
    command: &mut Command,
    limits: Limits,
    cancel: &Cancel,
) -> io::Result<Finished> {
    run_logging(command, &[], limits, cancel, Logged::FirstArgument)
}

fn run_logging(
    command: &mut Command,
    input: &[u8],
    limits: Limits,
    cancel: &Cancel,
    logged: Logged,
) -> io::Result<Finished> {
    if cancel.is_cancelled() {
        return Err(io::Error::new(io::ErrorKind::Interrupted, "cancelled"));
    }
    Ok(Job::spawn(command, input, limits, logged)?.wait(cancel))
}

/// A running child. Dropping it kills its group.
#[derive(Debug)]
pub struct Job {
    child: Child,
    pipes: Pipes,
    limits: Limits,
    started: Instant,
    is_finished: bool,
}

impl Job {
    /// Spawns `command` as the leader of a new process group.
    pub fn start(command: &mut Command, input: &[u8], limits: Limits) -> io::Result<Self> {
        Self::spawn(command, input, limits, Logged::AllArguments)
    }

    fn spawn(
        command: &mut Command,
        input: &[u8],
        limits: Limits,
        logged: Logged,
    ) -> io::Result<Self> {
        let stdin = if input.is_empty() {
            Stdio::null()
        } else {
            Stdio::piped()
        };
        let mut child = command
            .process_group(0)
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .inspect_err(|error| events::not_started(command, logged, error))?;
        events::started(command, logged, child.id());
        let pipes = Pipes::take_from(&mut child, input, limits.output);
        let job = Self {
            child,
            pipes,
            limits,
            started: Instant::now(),
            is_finished: false,
        };
        watchdog::watch(job.id());
        job.pipes.set_nonblocking()?;
        Ok(job)
    }

    /// The child's process id, which is its group's id too.
    #[must_use]
    pub fn id(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    /// Waits for the child. A background process that holds its pipes does not prolong the wait.
    #[must_use]
    pub fn wait(mut self, cancel: &Cancel) -> Finished {
        let mut ending = self.watch(cancel);
        let exited = matches!(ending, Ending::Exited(_));
        let keep = exited && self.limits.leftovers == Leftovers::Keep;
        let cleanup = if keep || self.is_gone() {
            Cleanup::NotNeeded
        } else {
            self.stop()
        };
        self.is_finished = true;
        self.pipes.drain();
        if exited && self.pipes.over_limit() {
            ending = Ending::OutputLimit;
        }
        events::ended(self.id(), ending, cleanup, self.started.elapsed());
        let [stdout, stderr] = self.pipes.take_captures();
        Finished {
            ending,
            cleanup,
            stdout,
            stderr,
        }
    }

    fn watch(&mut self, cancel: &Cancel) -> Ending {
        // The pipes close a moment before the exit can be seen, so the first pauses are short.
        let mut pause = Duration::from_micros(10);
        loop {
            match self.child.try_wait() {
                Ok(Some(status)) => return Ending::Exited(status),
                Ok(None) => {}
                Err(_) => return Ending::Lost,
            }
            if cancel.is_cancelled() {
                return Ending::Cancelled;
            }
            if self.pipes.over_limit() {
                return Ending::OutputLimit;
            }
            if self.started.elapsed() >= self.limits.timeout {
                return Ending::TimedOut;
            }
            if !self.pipes.pump(TICK) {
                std::thread::sleep(pause);
                pause = (pause * 2).min(TICK);
            }
        }
    }

    fn is_gone(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None)) && !sys::group_is_alive(self.id())
    }

    fn stop(&mut self) -> Cleanup {
        let timeouts = StopTimeouts {
            after_term: self.limits.grace,
            after_kill: AFTER_KILL,
        };
        let stopped = sys::stop_group(self.id(), timeouts, || {
            // A child that prints as it shuts down must not block on a full pipe.
            self.pipes.pump(Duration::ZERO);
            self.is_gone()
        });
        if stopped {
            Cleanup::Stopped
        } else {
            Cleanup::Failed
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if !self.is_finished {
            sys::kill_group(self.id());
            let _ = self.child.wait();
            let took = self.started.elapsed();
            events::ended(self.id(), Ending::Cancelled, Cleanup::Stopped, took);
        }
        watchdog::forget(self.id());
    }
}
