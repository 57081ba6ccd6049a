//! The log is private and bounded, and never disturbs a hook.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use crate::support::hook::{Hook, maestro};
use crate::support::sandbox::{Ran, Sandbox};
use crate::{FOLDER, assert_logged, assert_whole_lines, log_files, logged, logging};

const MAX_BYTES: usize = 4 << 20;

fn stop_with_work_left(sandbox: &Sandbox) -> Ran {
    Hook::new(sandbox).send("SessionStart");
    sandbox.sh("work", "echo x >> README");
    Hook::new(sandbox).stop()
}

fn without_a_log() -> Ran {
    let ran = stop_with_work_left(&Sandbox::new().with_repo());
    assert_eq!(ran.code, Some(2));
    ran
}

#[test]
fn unset_or_off_it_writes_nothing() {
    for value in ["", "off"] {
        let mut sandbox = logging();
        sandbox.set("MAESTRO_LOG", value);
        assert_eq!(maestro(&sandbox, &["check"]).stderr, "");
        stop_with_work_left(&sandbox);
        assert!(!sandbox.path(FOLDER).exists());
    }
}

#[test]
fn a_hook_answers_the_same_with_a_log() {
    assert_eq!(stop_with_work_left(&logging()), without_a_log());
}

#[test]
fn a_bad_value_is_named_but_never_in_the_reason_for_a_block() {
    const WARNING: &str = "MAESTRO_LOG is `verbose`, so no debug log is written: set it to `debug`";
    let mut sandbox = logging();
    sandbox.set("MAESTRO_LOG", "verbose");
    let (check, stop) = (maestro(&sandbox, &["check"]), Hook::new(&sandbox).stop());
    for ran in [&check, &stop] {
        assert!(
            ran.code == Some(0) && ran.stderr.contains(WARNING),
            "{ran:#?}"
        );
    }
    assert_eq!(stop.stdout, "");
    assert_eq!(stop_with_work_left(&sandbox), without_a_log());
    assert!(!sandbox.path(FOLDER).exists());
}

#[test]
fn a_log_that_cannot_be_written_changes_no_answer() {
    for damage in [
        r#"rm -r "${log%/*}"; echo > "${log%/*}""#,
        r#"rm "$log"; mkfifo "$log""#,
        r#"rm "$log"; ln -s $TMP/other "$log""#,
    ] {
        let sandbox = logging();
        sandbox.write("other", "");
        maestro(&sandbox, &["log"]);
        sandbox.sh("", &format!("log=$(echo {FOLDER}/*.log); {damage}"));
        let warning = maestro(&sandbox, &["check"]).stderr;
        assert!(warning.contains("cannot write the debug log"), "{warning}");
        assert_eq!(stop_with_work_left(&sandbox), without_a_log());
        assert_eq!(sandbox.read("other"), "");
    }
}

#[test]
fn it_is_private_whatever_the_umask_and_whatever_was_there() {
    let mut sandbox = logging();
    sandbox.set("MAESTRO", env!("CARGO_BIN_EXE_maestro"));
    for before in ["umask 0", &format!("chmod -R a+rwX {FOLDER}")] {
        sandbox.sh("", &format!(r#"{before}; "$MAESTRO" log"#));
        let mode = |path| fs::metadata(path).unwrap().mode() & 0o777;
        assert_eq!(mode(sandbox.path(FOLDER)), 0o700);
        assert_eq!(mode(log_files(&sandbox).pop().unwrap()), 0o600);
    }
}

#[test]
fn only_its_own_files_of_over_a_week_are_deleted() {
    let sandbox = logging();
    let files = [
        ("maestro.2020-01-01.log", 8, false),
        ("maestro.2020-01-01.log.1", 8, false),
        ("maestro.2020-01-03.log", 6, true),
        ("maestro.mine.log", 8, true),
        ("notes.txt", 8, true),
    ];
    for (name, days, _) in files {
        let file = File::open(sandbox.write(format!("{FOLDER}/{name}"), "")).unwrap();
        let age = Duration::from_hours(24 * days);
        file.set_modified(SystemTime::now() - age).unwrap();
    }
    maestro(&sandbox, &["log"]);
    for (name, _, is_kept) in files {
        assert_eq!(sandbox.path(FOLDER).join(name).exists(), is_kept, "{name}");
    }
}

#[test]
fn a_full_file_is_set_aside_in_place_of_the_one_before() {
    let sandbox = logging();
    maestro(&sandbox, &["log"]);
    let path = log_files(&sandbox).pop().unwrap();
    for letter in ["a", "b"] {
        let full = letter.repeat(MAX_BYTES);
        sandbox.write(&path, &full);
        maestro(&sandbox, &["log"]);
        assert!(sandbox.read(path.with_extension("log.1")) == full);
        assert_whole_lines(&logged(&sandbox));
        assert_logged(&sandbox, &["started", r#"arguments=["log"]"#]);
        assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o600);
    }
}

#[test]
fn hooks_that_run_at_once_lose_and_mix_no_lines_while_the_file_fills() {
    const HOOKS: usize = 16;
    let sandbox = logging();
    maestro(&sandbox, &["log"]);
    let path = log_files(&sandbox).pop().unwrap();
    let filler = "x".repeat(MAX_BYTES - 4000);
    sandbox.write(&path, &filler);
    std::thread::scope(|scope| {
        for number in 0..HOOKS {
            let hook = Hook::new(&sandbox).with("session_id", format!("s{number}"));
            scope.spawn(move || assert_eq!(hook.stop().stderr, ""));
        }
    });
    let set_aside = sandbox.read(path.with_extension("log.1"));
    let log = set_aside.strip_prefix(&filler).unwrap().to_owned() + &logged(&sandbox);
    assert_whole_lines(&log);
    for message in ["] started version=", "] read the event ", "] answered "] {
        assert_eq!(log.matches(message).count(), HOOKS, "{message}");
    }
}
