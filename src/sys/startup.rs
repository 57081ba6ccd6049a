//! What a process starts with: its session, its ignored signals and its variables.

use std::ffi::CString;
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::libc;
use nix::sys::signal::Signal;

use super::os;

/// Whether this process was started with `signal` ignored, as `nohup` does.
#[must_use]
pub fn is_ignored(signal: Signal) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    #[allow(unsafe_code)]
    // SAFETY: with no new action, the call only fills in the old one. Should it fail, all zeros
    // are a valid `sigaction` too.
    let action = unsafe {
        libc::sigaction(signal as libc::c_int, std::ptr::null(), action.as_mut_ptr());
        action.assume_init()
    };
    action.sa_sigaction == libc::SIG_IGN
}

/// Has the child lead a new session. On Linux it gets TERM if the thread that spawns it dies.
///
/// In a mere group of its own, it would be stopped for good when it touched the terminal.
pub fn lead_own_session(command: &mut Command) {
    let detach = || {
        nix::unistd::setsid()?;
        Ok(os::end_with_parent()?)
    };
    #[allow(unsafe_code)]
    // SAFETY: both are bare system calls, which neither allocate nor take a lock.
    unsafe {
        command.pre_exec(detach);
    }
}

/// Blanks these variables in the block that this process started with. The system shows that block
/// to other processes, and unsetting a variable leaves it as it is. Call it before any thread starts.
pub fn erase_variables(names: &[&str]) {
    for name in names.iter().filter_map(|name| CString::new(*name).ok()) {
        #[allow(unsafe_code)]
        // SAFETY: `getenv` gives null or a string in the block, which is writable. Only its own
        // bytes are written, and no other thread reads it meanwhile.
        unsafe {
            let value = libc::getenv(name.as_ptr());
            if !value.is_null() {
                value.write_bytes(0, libc::strlen(value));
            }
        }
    }
}
