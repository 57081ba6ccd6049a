//! The process of a stdio server.
//!
//! rmcp's own child transport takes up to nine seconds to stop, and kills from a task that may never run.

use std::collections::VecDeque;
use std::io;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::StreamExt;
use nix::sys::wait::WaitStatus;
use nix::unistd::Pid;
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;
use tokio_util::io::StreamReader;

use crate::agent::task::{blocking, lock};
use crate::cancel::TICK;
use crate::sys::{self, StopTimeouts};
use crate::untrusted::repair_json;

/// The wait at each of the three steps of stopping.
const GRACE: Duration = Duration::from_millis(800);
const MAX_LINE_BYTES: u64 = 4096;
const LOGGED_LINES_PER_SECOND: u32 = 200;
const KEPT_LINES: usize = 20;

type LastLines = Arc<Mutex<VecDeque<String>>>;

/// The leader of a process group. Dropping it kills the group.
pub struct Child {
    id: Pid,
    /// Reaped only after the drop, so that no other process can have the id when it is signalled.
    _process: tokio::process::Child,
    reader: JoinHandle<()>,
    last_lines: LastLines,
}

impl Child {
    /// `log` gets the lines of its stderr.
    pub fn spawn(
        command: Command,
        log: impl Fn(&str) + Send + 'static,
    ) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        // Its arguments are left out, since a server's configuration often has a key among them.
        tracing::debug!(program = %command.get_program().display(), "starting an MCP server");
        let mut process = tokio::process::Command::from(command)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let (Some(id), Some(stdin), Some(stdout), Some(stderr)) = (
            process.id(),
            process.stdin.take(),
            process.stdout.take(),
            process.stderr.take(),
        ) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let last_lines = LastLines::default();
        let child = Self {
            id: Pid::from_raw(id.cast_signed()),
            _process: process,
            reader: tokio::spawn(read_stderr(stderr, Arc::clone(&last_lines), log)),
            last_lines,
        };
        Ok((child, stdout, stdin))
    }

    pub fn has_exited(&self) -> bool {
        has_exited(self.id)
    }

    /// How it ended, if it has.
    pub fn describe_exit(&self) -> Option<String> {
        match sys::peek_exit(self.id) {
            Ok(WaitStatus::StillAlive) => None,
            Ok(WaitStatus::Exited(_, code)) => Some(format!("it exited with code {code}")),
            Ok(WaitStatus::Signaled(_, signal, _)) => Some(format!("it was killed by {signal}")),
            _ => Some("it has ended".into()),
        }
    }

    /// Waits a moment for an exit that closed pipes have announced, and for the last of stderr.
    pub async fn wait_for_exit(&self) {
        wait_briefly_until(|| self.has_exited() && self.reader.is_finished()).await;
    }

    pub fn last_lines(&self) -> String {
        lock(&self.last_lines).make_contiguous().join("\n")
    }

    /// Gives it time to see that its stdin has closed, then sends its group TERM, then KILL.
    pub async fn stop(&self) {
        wait_briefly_until(|| self.has_exited()).await;
        let id = self.id;
        let timeouts = StopTimeouts {
            after_term: GRACE,
            after_kill: GRACE,
        };
        let is_gone = move || has_exited(id) && !sys::group_is_alive(id);
        blocking(move |_| sys::stop_group(id, timeouts, is_gone)).await;
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        sys::kill_group(self.id);
        self.reader.abort();
    }
}

/// `stdout` with U+FFFD for half a surrogate pair, which JavaScript writes when it cuts a string.
/// rmcp would pass over the whole answer, and the call would wait for its timeout.
pub fn repair_json_lines(stdout: ChildStdout) -> impl AsyncRead + Send + Unpin {
    let lines = futures::stream::unfold(BufReader::new(stdout), |mut reader| async {
        tokio::task::coop::consume_budget().await;
        let mut line = Vec::new();
        let mut limited = (&mut reader).take(DEFAULT_MAX_LINE_LENGTH as u64);
        let read = limited.read_until(b'\n', &mut line).await.unwrap_or(0);
        if read == 0 {
            return None;
        }
        Some((io::Result::Ok(io::Cursor::new(repair_json(&line))), reader))
    });
    StreamReader::new(lines.fuse().boxed())
}

fn has_exited(id: Pid) -> bool {
    sys::peek_exit(id) != Ok(WaitStatus::StillAlive)
}

async fn wait_briefly_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() && start.elapsed() < GRACE {
        tokio::time::sleep(TICK).await;
    }
}

/// Reads all of it, so that the server never blocks, and logs what the limits allow.
async fn read_stderr(stderr: ChildStderr, last_lines: LastLines, log: impl Fn(&str)) {
    let mut reader = BufReader::new(stderr);
    let (mut second, mut logged) = (Instant::now(), 0);
    while let Some(line) = start_of_line(&mut reader).await {
        if second.elapsed() >= Duration::from_secs(1) {
            (second, logged) = (Instant::now(), 0);
        }
        if logged < LOGGED_LINES_PER_SECOND && !line.trim().is_empty() {
            logged += 1;
            log(&line);
        }
        keep(&mut lock(&last_lines), line);
        // One read may hold thousands of lines.
        tokio::task::coop::consume_budget().await;
    }
}

fn keep(lines: &mut VecDeque<String>, line: String) {
    if lines.len() == KEPT_LINES {
        lines.pop_front();
    }
    lines.push_back(line);
}

/// Reads one line to its end, and returns its first [`MAX_LINE_BYTES`].
async fn start_of_line(reader: &mut BufReader<ChildStderr>) -> Option<String> {
    let (mut start, mut piece) = (None, Vec::new());
    loop {
        piece.clear();
        let read = (&mut *reader)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut piece)
            .await;
        if read.unwrap_or(0) == 0 {
            return start;
        }
        start.get_or_insert_with(|| String::from_utf8_lossy(&piece).trim_end().to_owned());
        if piece.ends_with(b"\n") {
            return start;
        }
    }
}
