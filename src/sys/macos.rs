//! macOS: libproc, `sysctl` and `waitid`. The system tells only of this user's processes.

#![allow(unsafe_code)] // None of these calls has a safe wrapper in nix.

use std::ffi::{OsStr, c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::Signal;
use nix::sys::wait::WaitStatus;
use nix::unistd::{Pid, getsid};

use super::descriptors::Descriptor;
use super::{Process, procargs};

/// Those of the system's own programs, such as its shells, are hidden.
pub const SHOWS_ALL_VARIABLES: bool = false;

/// Process ids are below this, so there cannot be more processes.
const MAX_PROCESSES: usize = 100_000;

// The libc crate lacks these parts of <sys/proc_info.h>.
const PROC_PIDFDVNODEPATHINFO: c_int = 2;
const PROC_PIDFDPIPEINFO: c_int = 6;

/// `struct vnode_fdinfowithpath`
#[repr(C)]
struct FileInfo {
    _open_file: [u64; 3],
    _vnode: libc::vnode_info,
    path: [u8; 1024],
}

/// `struct pipe_fdinfo`
#[repr(C)]
struct PipeInfo {
    _open_file: [u64; 3],
    _stat: libc::vinfo_stat,
    handle: u64,
    peer_handle: u64,
    _status: [c_int; 2],
}

const _: () = assert!(size_of::<FileInfo>() == 1200 && size_of::<PipeInfo>() == 184);

/// Gives `call` a buffer and its size, and returns the `T` in it if `call` says that it filled it.
///
/// # Safety
/// Any bytes must be a valid `T`.
unsafe fn filled_by<T>(call: impl FnOnce(*mut c_void, c_int) -> c_int) -> Option<T> {
    let mut value = MaybeUninit::<T>::zeroed();
    let size = c_int::try_from(size_of::<T>()).ok()?;
    if call(value.as_mut_ptr().cast(), size) != size {
        return None;
    }
    // SAFETY: every byte is set, and the caller vouches for the rest.
    Some(unsafe { value.assume_init() })
}

pub fn process(id: Pid) -> Option<Process> {
    // SAFETY: the struct holds only integers, and the call writes no more than `size` bytes.
    let info: libc::proc_bsdinfo = unsafe {
        filled_by(|buffer, size| {
            libc::proc_pidinfo(id.as_raw(), libc::PROC_PIDTBSDINFO, 0, buffer, size)
        })
    }?;
    if info.pbi_status == libc::SZOMB {
        return None;
    }
    Some(Process {
        id,
        parent: Pid::from_raw(info.pbi_ppid.cast_signed()),
        group: Pid::from_raw(info.pbi_pgid.cast_signed()),
        session: getsid(Some(id)).ok()?,
        start_time: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec,
    })
}

pub fn process_ids() -> io::Result<impl Iterator<Item = Pid>> {
    // SAFETY: the call writes no more than `size` bytes.
    let ids = listed_by(|buffer, size| unsafe { libc::proc_listallpids(buffer, size) });
    // This process is always among them, and libproc reports a failure as a count of 0.
    if ids.is_empty() {
        return Err(io::Error::last_os_error());
    }
    Ok(ids.into_iter())
}

pub fn children(id: Pid) -> Vec<Pid> {
    // SAFETY: the call writes no more than `size` bytes.
    let mut ids =
        listed_by(|buffer, size| unsafe { libc::proc_listchildpids(id.as_raw(), buffer, size) });
    // The kernel lists the newest first.
    ids.reverse();
    ids
}

/// Gives `call` a buffer and its size in bytes. It returns how many ids it has put there.
fn listed_by(call: impl FnOnce(*mut c_void, c_int) -> c_int) -> Vec<Pid> {
    let mut ids: Vec<libc::pid_t> = vec![0; MAX_PROCESSES];
    let size = c_int::try_from(size_of_val(ids.as_slice())).expect("it is 400 KB");
    let count = call(ids.as_mut_ptr().cast(), size);
    ids.truncate(usize::try_from(count).unwrap_or(0));
    ids.into_iter().map(Pid::from_raw).collect()
}

pub fn command_line(id: Pid) -> io::Result<Vec<u8>> {
    let block = argument_block(id)?;
    let (arguments, _) = procargs::split(&block).ok_or(io::ErrorKind::InvalidData)?;
    Ok(arguments.to_vec())
}

pub fn environment(id: Pid) -> io::Result<Vec<u8>> {
    let block = argument_block(id)?;
    let (_, variables) = procargs::split(&block).ok_or(io::ErrorKind::InvalidData)?;
    Ok(variables.to_vec())
}

fn argument_block(id: Pid) -> io::Result<Vec<u8>> {
    // SAFETY: it takes no pointer.
    let limit = Errno::result(unsafe { libc::sysconf(libc::_SC_ARG_MAX) })?;
    let mut size = usize::try_from(limit).map_err(io::Error::other)?;
    let mut block = vec![0_u8; size];
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, id.as_raw()];
    // SAFETY: `name` has three parts, `block` has `size` bytes, and no new value is given.
    Errno::result(unsafe {
        libc::sysctl(
            name.as_mut_ptr(),
            3,
            block.as_mut_ptr().cast(),
            &raw mut size,
            std::ptr::null_mut(),
            0,
        )
    })?;
    block.truncate(size);
    Ok(block)
}

pub fn descriptor(id: Pid, number: i32) -> Option<Descriptor> {
    let ask = |flavor| {
        // SAFETY: the call writes no more than `size` bytes, which `filled_by` provides.
        move |buffer, size| unsafe {
            libc::proc_pidfdinfo(id.as_raw(), number, flavor, buffer, size)
        }
    };
    // SAFETY: the struct holds only integers.
    if let Some(file) = unsafe { filled_by::<FileInfo>(ask(PROC_PIDFDVNODEPATHINFO)) } {
        let path = file.path.split(|byte| *byte == 0).next()?;
        let path = Path::new(OsStr::from_bytes(path));
        return path
            .is_absolute()
            .then(|| Descriptor::File(path.to_owned()));
    }
    // SAFETY: the struct holds only integers.
    let pipe = unsafe { filled_by::<PipeInfo>(ask(PROC_PIDFDPIPEINFO)) }?;
    // Each end has a handle of its own, and knows the other's.
    Some(Descriptor::Pipe(pipe.handle.max(pipe.peer_handle)))
}

/// Whether and how our child `id` has exited. It is not reaped, so its id cannot be reused.
pub fn peek_exit(id: Pid) -> nix::Result<WaitStatus> {
    let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: all zeros are a valid `siginfo_t`, and the call at most fills it in.
    let info = unsafe {
        let child = id.as_raw().cast_unsigned();
        Errno::result(libc::waitid(libc::P_PID, child, info.as_mut_ptr(), flags))?;
        info.assume_init()
    };
    Ok(match info.si_code {
        libc::CLD_EXITED => WaitStatus::Exited(id, info.si_status),
        libc::CLD_KILLED | libc::CLD_DUMPED => {
            let signal = Signal::try_from(info.si_status)?;
            WaitStatus::Signaled(id, signal, info.si_code == libc::CLD_DUMPED)
        }
        // macOS also reports a child that is only stopped, though that was not asked for.
        _ => WaitStatus::StillAlive,
    })
}

/// macOS cannot tie a process to its parent's life.
#[expect(clippy::unnecessary_wraps, reason = "it can fail on Linux")]
pub fn end_with_parent() -> nix::Result<()> {
    Ok(())
}

/// Files are stamped by the precise clock.
#[must_use]
pub fn file_clock() -> SystemTime {
    SystemTime::now()
}

/// Only the Maestri part watches a folder. That part is for Linux, and polls where it has no watch.
#[derive(Debug)]
pub enum DirWatch {}

impl DirWatch {
    pub fn new(_dir: &Path) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn wait(&self, _timeout: Duration) {
        match *self {}
    }
}

/// Executables here link the system's C library, whose lookups need no help.
pub fn use_builtin_lookups() {}
