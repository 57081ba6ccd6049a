//! A child's three pipes, served from one thread.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::Child;
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::{Capture, Output};

const CHUNK: usize = 16 * 1024;
/// The most that a pipe can hold, and so the most that is left to read after an exit.
const PIPE_CAPACITY: usize = 1024 * 1024;

#[derive(Debug)]
pub(super) struct Pipes {
    stdin: Option<File>,
    input: Vec<u8>,
    written: usize,
    streams: [Stream; 2],
    output: Output,
}

#[derive(Debug)]
struct Stream {
    pipe: Option<File>,
    capture: Capture,
}

impl Pipes {
    pub(super) fn take_from(child: &mut Child, input: &[u8], output: Output) -> Self {
        let stream = |pipe: Option<OwnedFd>| Stream {
            pipe: pipe.map(File::from),
            capture: match output {
                Output::UpTo(limit) => Capture::new(limit, 0),
                Output::Ends(limit) => Capture::new(limit / 2, limit - limit / 2),
            },
        };
        Self {
            stdin: child.stdin.take().map(|pipe| OwnedFd::from(pipe).into()),
            input: input.to_vec(),
            written: 0,
            streams: [
                stream(child.stdout.take().map(Into::into)),
                stream(child.stderr.take().map(Into::into)),
            ],
            output,
        }
    }

    pub(super) fn set_nonblocking(&self) -> io::Result<()> {
        for pipe in self.readers().chain(&self.stdin) {
            fcntl(pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        }
        Ok(())
    }

    /// Moves some bytes, waiting up to `timeout` for any. Returns whether a pipe was still open.
    pub(super) fn pump(&mut self, timeout: Duration) -> bool {
        let readers = self
            .readers()
            .map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN));
        let writer = self
            .stdin
            .iter()
            .map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLOUT));
        let mut open: Vec<_> = readers.chain(writer).collect();
        if open.is_empty() {
            return false;
        }
        // The pipes do not block, so after a failed poll they are simply tried.
        let _ = poll(
            &mut open,
            PollTimeout::try_from(timeout).unwrap_or(PollTimeout::MAX),
        );
        self.write();
        for stream in &mut self.streams {
            stream.read();
        }
        true
    }

    /// Reads what the pipes hold now, and waits for nothing more.
    pub(super) fn drain(&mut self) {
        for stream in &mut self.streams {
            for _ in 0..PIPE_CAPACITY / CHUNK {
                if !stream.read() {
                    break;
                }
            }
        }
    }

    pub(super) fn over_limit(&self) -> bool {
        let total: u64 = self
            .streams
            .iter()
            .map(|stream| stream.capture.total())
            .sum();
        matches!(self.output, Output::UpTo(limit) if total > limit as u64)
    }

    pub(super) fn take_captures(&mut self) -> [Capture; 2] {
        self.streams
            .each_mut()
            .map(|stream| std::mem::take(&mut stream.capture))
    }

    fn readers(&self) -> impl Iterator<Item = &File> {
        self.streams
            .iter()
            .filter_map(|stream| stream.pipe.as_ref())
    }

    fn write(&mut self) {
        let Some(pipe) = &mut self.stdin else { return };
        match pipe.write(&self.input[self.written..]) {
            Ok(count) => self.written += count,
            Err(error) if is_transient(&error) => {}
            Err(_) => self.written = self.input.len(),
        }
        if self.written == self.input.len() {
            self.stdin = None;
        }
    }
}

impl Stream {
    /// Returns whether any bytes came.
    fn read(&mut self) -> bool {
        let Some(pipe) = &mut self.pipe else {
            return false;
        };
        let mut buffer = [0; CHUNK];
        match pipe.read(&mut buffer) {
            Ok(count @ 1..) => {
                self.capture.push(&buffer[..count]);
                return true;
            }
            Err(error) if is_transient(&error) => {}
            _ => self.pipe = None,
        }
        false
    }
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
