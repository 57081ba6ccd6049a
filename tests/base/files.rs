//! Reads, writes and locks.

use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use maestro::internal::files::{Durability, Lock, read, replace, write_private};

use crate::support::sandbox::Sandbox;

#[test]
fn a_pipe_and_a_file_past_the_limit_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.sh("", "mkfifo pipe");
    assert_eq!(
        read(&sandbox.path("pipe"), 10).unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
    let file = sandbox.write("file", "12345");
    assert_eq!(read(&file, 5).unwrap(), b"12345");
    assert_eq!(read(&file, 4).unwrap_err().kind(), ErrorKind::FileTooLarge);
}

#[test]
fn our_files_are_private_and_other_peoples_keep_their_mode_and_link() {
    let sandbox = Sandbox::new();
    let mode = |name| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777;
    sandbox.sh(
        "",
        "echo old > theirs && chmod 664 theirs && ln -s theirs link && ln -s nowhere dangling",
    );
    write_private(&sandbox.path("ours"), b"x", Durability::Synced).unwrap();
    replace(&sandbox.path("link"), b"new", 0o600).unwrap();
    assert_eq!(
        (mode("ours"), mode("theirs"), sandbox.read("theirs")),
        (0o600, 0o664, "new".to_owned())
    );
    assert!(replace(&sandbox.path("dangling"), b"x", 0o600).is_err());
    assert_eq!(
        sandbox.sh("", "ls -AF | xargs"),
        "dangling@ home/ link@ ours theirs"
    );
}

#[test]
fn a_lock_excludes_others_until_it_is_dropped() {
    let sandbox = Sandbox::new();
    let acquire = || Lock::acquire(&sandbox.path("lock"), Duration::ZERO);
    let held = acquire().unwrap();
    assert_eq!(acquire().unwrap_err().kind(), ErrorKind::TimedOut);
    drop(held);
    assert!(acquire().is_ok());
}
