//! Linux: `/proc`, `waitid`, inotify and glibc.

use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::sys::signal::Signal;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::time::ClockId;
use nix::unistd::Pid;

use super::Process;
use super::descriptors::Descriptor;

/// Whether [`environment`] works for every process of this user.
pub const SHOWS_ALL_VARIABLES: bool = true;

/// `None` for a process that does not exist, or is a zombie.
pub fn process(id: Pid) -> Option<Process> {
    let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // Fields are numbered as in proc(5). The second is the name in brackets, which may hold anything.
    let after_name: Vec<_> = stat.rsplit(')').next()?.split_whitespace().collect();
    let field = |number: usize| after_name.get(number - 3).copied();
    if field(3)? == "Z" {
        return None;
    }
    Some(Process {
        id,
        parent: parse_id(field(4)?)?,
        group: parse_id(field(5)?)?,
        session: parse_id(field(6)?)?,
        start_time: field(22)?.parse().ok()?,
    })
}

pub fn process_ids() -> io::Result<impl Iterator<Item = Pid>> {
    let entries = fs::read_dir("/proc")?.flatten();
    Ok(entries.filter_map(|entry| parse_id(entry.file_name().to_str()?)))
}

/// The arguments, each followed by a NUL.
pub fn command_line(id: Pid) -> io::Result<Vec<u8>> {
    fs::read(format!("/proc/{id}/cmdline"))
}

/// The `NAME=value` entries that the process started with, each followed by a NUL.
pub fn environment(id: Pid) -> io::Result<Vec<u8>> {
    fs::read(format!("/proc/{id}/environ"))
}

pub fn descriptor(id: Pid, number: i32) -> Option<Descriptor> {
    let target = fs::read_link(format!("/proc/{id}/fd/{number}")).ok()?;
    if target.is_absolute() {
        return Some(Descriptor::File(target));
    }
    let inode = target.to_str()?.strip_prefix("pipe:[")?.strip_suffix(']')?;
    inode.parse().ok().map(Descriptor::Pipe)
}

/// Oldest first.
pub fn children(id: Pid) -> Vec<Pid> {
    let listing = fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
    listing.split_whitespace().filter_map(parse_id).collect()
}

fn parse_id(text: &str) -> Option<Pid> {
    text.parse().ok().map(Pid::from_raw)
}

/// Whether and how our child `id` has exited. It is not reaped, so its id cannot be reused.
pub fn peek_exit(id: Pid) -> nix::Result<WaitStatus> {
    let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    waitid(Id::Pid(id), flags)
}

/// Has this process get TERM when the thread that spawned it dies. It is a bare system call.
pub fn end_with_parent() -> nix::Result<()> {
    nix::sys::prctl::set_pdeathsig(Signal::SIGTERM)
}

/// The time with which a file would be stamped now. It moves only at the kernel's tick.
#[must_use]
pub fn file_clock() -> SystemTime {
    match ClockId::CLOCK_REALTIME_COARSE.now() {
        Ok(time) => SystemTime::UNIX_EPOCH + Duration::from(time),
        Err(_) => SystemTime::now(),
    }
}

/// Notices writes to the files in one directory.
#[derive(Debug)]
pub struct DirWatch(Inotify);

impl DirWatch {
    /// This can well fail: a user has few inotify instances, and editors take most of them.
    pub fn new(dir: &Path) -> io::Result<Self> {
        let inotify = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK)?;
        inotify.add_watch(
            dir,
            AddWatchFlags::IN_MOVED_TO | AddWatchFlags::IN_CLOSE_WRITE,
        )?;
        Ok(Self(inotify))
    }

    /// Sleeps until a file has been written since the last call, or for `timeout`.
    pub fn wait(&self, timeout: Duration) {
        let timeout = PollTimeout::try_from(timeout).unwrap_or(PollTimeout::MAX);
        let _ = poll(
            &mut [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)],
            timeout,
        );
        let _ = self.0.read_events();
    }
}

/// Makes glibc look up hosts and users with its built-in services alone. Call it before any lookup.
///
/// A static glibc otherwise loads whatever modules `nsswitch.conf` names, which were built for
/// another glibc, and crashes in them.
pub fn use_builtin_lookups() {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    #[allow(unsafe_code)]
    {
        use std::ffi::{c_char, c_int};
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        }
        for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
            // SAFETY: both arguments are static C strings, and glibc only reads them.
            unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
        }
    }
}
