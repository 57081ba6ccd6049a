//! Whether a process group still has a living member.

use nix::errno::Errno;
use nix::sys::signal::killpg;
use nix::unistd::Pid;

/// Whether any process in the group `id` is alive. Zombies, which linger in containers whose first
/// process reaps nothing, are not.
#[must_use]
pub fn group_is_alive(id: Pid) -> bool {
    killpg(id, None) != Err(Errno::ESRCH) && !holds_only_zombies(id)
}

#[cfg(target_os = "linux")]
fn holds_only_zombies(id: Pid) -> bool {
    let Ok(processes) = std::fs::read_dir("/proc") else {
        return false;
    };
    let id = id.to_string();
    !processes.flatten().any(|process| {
        let stat = std::fs::read(process.path().join("stat")).unwrap_or_default();
        let stat = String::from_utf8_lossy(&stat);
        // After the name, which may hold anything, come the state, the parent and the group.
        let mut fields = stat.rsplit(')').next().unwrap_or("").split_whitespace();
        fields.next().is_some_and(|state| state != "Z") && fields.nth(1) == Some(&id)
    })
}

#[cfg(not(target_os = "linux"))]
fn holds_only_zombies(_: Pid) -> bool {
    false
}
