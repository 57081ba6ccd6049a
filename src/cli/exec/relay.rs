//! Passing one of the agent's streams on unchanged, and reading the session's id from it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;

use nix::poll::{PollFd, PollFlags, poll};

use crate::Cancel;
use crate::cancel::TICK;
use crate::hosts::{Announcement, Stream};

/// A host says who it is before anything else, so no more than this is looked at.
const HEAD_BYTES: usize = 64 * 1024;
const POLL_MS: u8 = 20;

pub struct Relay {
    id: Arc<OnceLock<String>>,
    is_over: Cancel,
    thread: JoinHandle<()>,
}

impl Relay {
    pub fn start(pipe: OwnedFd, announcement: Announcement) -> io::Result<Self> {
        let own = match announcement.stream {
            Stream::Stdout => io::stdout().as_fd().try_clone_to_owned()?,
            Stream::Stderr => io::stderr().as_fd().try_clone_to_owned()?,
        };
        let (id, is_over) = (Arc::<OnceLock<String>>::default(), Cancel::new());
        let (found, until) = (Arc::clone(&id), is_over.clone());
        let mut head = Vec::new();
        let look = move |bytes: &[u8]| {
            if found.get().is_none() && head.len() < HEAD_BYTES {
                head.extend(bytes);
                let text = String::from_utf8_lossy(&head);
                if let Some(id) = text.lines().find_map(announcement.read) {
                    found.get_or_init(|| id);
                }
            }
        };
        // If our reader has gone, the pipe closes, and the agent hears of it as it would have.
        let copy = move || drop(copy(pipe.into(), own.into(), &until, look));
        Ok(Self {
            id,
            is_over,
            thread: std::thread::spawn(copy),
        })
    }

    pub fn session_id(&self) -> Option<&str> {
        self.id.get().map(String::as_str)
    }

    /// Passes on what is left, once the agent has exited. Only `cancel` cuts a slow reader off.
    pub fn finish(&self, cancel: &Cancel) {
        const LAST_TICKS: u32 = 50;
        self.is_over.cancel();
        let mut ticks_left = LAST_TICKS;
        while !self.thread.is_finished() && ticks_left > 0 {
            std::thread::sleep(TICK);
            ticks_left -= u32::from(cancel.is_cancelled());
        }
    }
}

/// A daemon that the agent started may hold the pipe for good, so its end is not waited for.
fn copy(
    mut from: File,
    mut to: File,
    is_over: &Cancel,
    mut look: impl FnMut(&[u8]),
) -> io::Result<()> {
    /// No pipe holds more than this, so whatever comes after it is not the agent's.
    const MOST_LEFT: usize = 1 << 20;
    let mut buffer = vec![0; 64 * 1024];
    let mut left = MOST_LEFT;
    while left > 0 {
        let was_over = is_over.is_cancelled();
        match poll(&mut [PollFd::new(from.as_fd(), PollFlags::POLLIN)], POLL_MS) {
            Ok(0) if was_over => break,
            Ok(0) | Err(nix::errno::Errno::EINTR) => continue,
            ready => ready?,
        };
        let length = from.read(&mut buffer)?;
        if length == 0 {
            break;
        }
        look(&buffer[..length]);
        to.write_all(&buffer[..length])?;
        if was_over {
            left = left.saturating_sub(length);
        }
    }
    Ok(())
}
