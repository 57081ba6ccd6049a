//! What other runs left behind: the temporary files of a killed one, and a newer release's record.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::machine::{CLAUDE, Machine};
use crate::support::sandbox::run;

fn write_old(machine: &Machine, file: &str) -> PathBuf {
    let path = machine.write(file, "half");
    make_old(&path);
    path
}

fn make_old(path: &std::path::Path) {
    let yesterday = SystemTime::now() - Duration::from_hours(24);
    File::open(path).unwrap().set_modified(yesterday).unwrap();
}

/// The files in `dir` whose name satisfies `is_wanted`.
fn files_in(machine: &Machine, dir: &str, is_wanted: fn(&str) -> bool) -> Vec<PathBuf> {
    let entries = fs::read_dir(machine.path(dir)).unwrap().flatten();
    let wanted = entries.filter(|entry| is_wanted(entry.file_name().to_str().unwrap()));
    wanted.map(|entry| entry.path()).collect()
}

#[test]
fn the_file_that_a_killed_installer_left_is_pruned_once_it_is_old() {
    let machine = Machine::new();
    // The backup and the record fit under the limit on a file's size, and the wired file does not.
    machine.write(CLAUDE, json!({"note": "x".repeat(700)}).to_string());
    let killed = run(machine
        .command("bash")
        .args(["-c", "ulimit -c 0 -f 1; exec tools/maestro-install"]));
    assert_eq!(killed.code, None, "{killed:#?}");
    let left = files_in(&machine, "home/.claude", |name| name != "settings.json");
    let [temp] = left.as_slice() else {
        panic!("{left:?}");
    };

    machine.ok("");
    assert!(temp.exists(), "another installer may still be writing it");
    make_old(temp);
    machine.ok("--status");
    machine.ok("--dry-run");
    assert!(temp.exists(), "these two write nothing");
    assert!(machine.ok("").contains("unchanged"));
    assert!(!temp.exists());
}

#[test]
fn only_our_temporary_files_are_pruned_and_only_where_the_installer_writes() {
    let machine = Machine::new();
    machine.write("home/dotfiles/claude.json", "{}");
    machine.sh(
        "home",
        "mkdir .claude; ln -s ../dotfiles/claude.json .claude/settings.json",
    );
    let ours = [
        "home/dotfiles/.maestro-tmp-a",
        "home/.maestro/install/.maestro-tmp-a",
    ];
    let theirs = [
        "home/dotfiles/.tmp-a",
        "home/dotfiles/maestro-tmp-a",
        "home/dotfiles/below/.maestro-tmp-a",
        "home/.maestro/install/settings.json.0123456789ab.bak",
    ];
    let ours = ours.map(|file| write_old(&machine, file));
    let theirs = theirs.map(|file| write_old(&machine, file));
    machine.ok("");
    assert_eq!(ours.map(|path| path.exists()), [false; 2]);
    assert_eq!(theirs.map(|path| path.exists()), [true; 4]);
}

#[test]
fn an_old_temporary_file_keeps_no_folder_from_being_removed() {
    let machine = Machine::new();
    let before = machine.home();
    machine.ok("--host pi");
    write_old(&machine, "home/.pi/agent/extensions/.maestro-tmp-a");
    machine.ok("--uninstall");
    assert_eq!(machine.home(), before);
}

#[test]
fn an_old_temporary_file_does_not_spoil_the_firstmate_package() {
    let machine = Machine::new();
    let left = ["home/pkg/.maestro-tmp-a", "home/pkg/bin/.maestro-tmp-a"];
    let left = left.map(|file| write_old(&machine, file));
    machine.ok("--firstmate home/pkg");
    assert_eq!(left.map(|path| path.exists()), [false; 2]);
}

#[test]
fn a_record_with_keys_from_a_newer_release_is_still_used() {
    // Only the record can tell that this empty list was there before.
    const SETTINGS: &str = r#"{"hooks": {"Stop": []}}"#;
    let machine = Machine::new();
    machine.write(CLAUDE, SETTINGS);
    machine.ok("");
    let is_record = |name: &str| name.rsplit('.').next() == Some("json");
    let path = &files_in(&machine, "home/.maestro/install", is_record)[0];
    let mut record: Value = serde_json::from_str(&machine.read(path)).unwrap();
    record["scope"] = json!({"project": true});
    machine.write(path, record.to_string());

    assert!(machine.ok("").contains("unchanged"));
    machine.ok("--uninstall");
    assert_eq!(machine.read(CLAUDE), SETTINGS);
}
