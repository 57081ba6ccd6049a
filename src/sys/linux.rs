//! Linux: `/proc`, `waitid`, inotify and glibc.

use std::ffi::CString;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::sys::signal::Signal;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;

use super::Process;

/// Enough for the files that `tee` is given.
const LAST_DESCRIPTOR: u32 = 9;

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

/// The absolute paths that the process's stdout and stderr go to. That includes what the programs
/// after it in a pipeline, such as `tee`, have open.
pub fn output_paths(process: Process) -> Vec<PathBuf> {
    let mut outputs = descriptor_targets(process.id, 1..=2);
    if outputs.iter().any(|output| is_pipe(output)) {
        // A shell starts a pipeline from left to right, so one pass follows it to its end.
        for sibling in children(process.parent) {
            let input = descriptor_target(sibling, 0);
            if input.is_some_and(|input| is_pipe(&input) && outputs.contains(&input)) {
                outputs.extend(descriptor_targets(sibling, 1..=LAST_DESCRIPTOR));
            }
        }
    }
    outputs.retain(|output| output.is_absolute());
    outputs
}

pub fn stdin_path(id: Pid) -> Option<PathBuf> {
    descriptor_target(id, 0)
}

pub fn stdout_path(id: Pid) -> Option<PathBuf> {
    descriptor_target(id, 1)
}

fn descriptor_target(id: Pid, descriptor: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{id}/fd/{descriptor}")).ok()
}

fn descriptor_targets(id: Pid, descriptors: impl Iterator<Item = u32>) -> Vec<PathBuf> {
    descriptors
        .filter_map(|descriptor| descriptor_target(id, descriptor))
        .collect()
}

fn is_pipe(target: &Path) -> bool {
    target.to_string_lossy().starts_with("pipe:")
}

fn children(id: Pid) -> Vec<Pid> {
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

/// Whether this process was started with `signal` ignored, as `nohup` does.
#[must_use]
pub fn is_ignored(signal: Signal) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (signal as u32 - 1)) != 0)
}

/// Has the child lead a new session, and get TERM if the thread that spawns it dies.
///
/// In a mere group of its own, it would be stopped for good when it touched the terminal.
pub fn lead_own_session(command: &mut Command) {
    let detach = || {
        nix::unistd::setsid()?;
        Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGTERM)?)
    };
    #[allow(unsafe_code)]
    // SAFETY: both are bare system calls, which neither allocate nor take a lock.
    unsafe {
        command.pre_exec(detach);
    }
}

/// Blanks these variables in the block that this process started with. `/proc` shows that block to
/// other processes, and unsetting a variable leaves it as it is. Call it before any thread starts.
pub fn erase_variables(names: &[&str]) {
    for name in names.iter().filter_map(|name| CString::new(*name).ok()) {
        #[allow(unsafe_code)]
        // SAFETY: `getenv` gives null or a string in the block, which is writable. Only its own
        // bytes are written, and no other thread reads it meanwhile.
        unsafe {
            let value = nix::libc::getenv(name.as_ptr());
            if !value.is_null() {
                value.write_bytes(0, nix::libc::strlen(value));
            }
        }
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
