//! Nothing is lost: links, modes, backups and records.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use crate::machine::{ALL_HOSTS, CLAUDE, CODEX_CONFIG, DROID_HOOKS, Machine};
use crate::support::sandbox::{fixture, run};

const SETTINGS: &str = "{\n  \"model\": \"opus\"\n}\n";

fn mode(machine: &Machine, file: &str) -> u32 {
    fs::metadata(machine.path(file))
        .unwrap()
        .permissions()
        .mode()
        & 0o777
}

fn stored(machine: &Machine, extension: &str) -> PathBuf {
    let entries = fs::read_dir(machine.path("home/.maestro/install")).unwrap();
    let mut paths = entries.map(|entry| entry.unwrap().path());
    paths
        .find(|path| path.extension().unwrap() == extension)
        .unwrap()
}

#[test]
fn a_symlink_and_its_files_mode_are_kept_and_the_backup_is_private() {
    let machine = Machine::new();
    machine.write("dotfiles/claude.json", "{}\n");
    machine.sh("home", "mkdir .claude; ln -s ../../dotfiles/claude.json .claude/settings.json; chmod 664 .claude/*");
    machine.ok("");
    assert!(
        machine
            .read("dotfiles/claude.json")
            .contains("stop-validator")
    );
    let backup = stored(&machine, "bak");
    assert_eq!(fs::read_to_string(&backup).unwrap(), "{}\n");
    assert_eq!(mode(&machine, backup.to_str().unwrap()), 0o600);
    machine.lose_data();
    machine.ok("--uninstall");
    assert!(machine.path(CLAUDE).is_symlink());
    assert_eq!(
        (machine.read(CLAUDE), mode(&machine, CLAUDE)),
        ("{}\n".into(), 0o664)
    );
}

#[test]
fn what_cannot_be_changed_safely_is_left_alone() {
    for (setup, cause) in [
        ("chmod 444 .claude/settings.json", "it is read-only"),
        (
            "ln -sf gone .claude/settings.json",
            "a symlink to a file that does not exist",
        ),
        (
            "rm .claude/settings.json; mkdir .claude/settings.json",
            "not a regular file",
        ),
        ("echo >.maestro", "cannot keep its backup"),
        (
            "rm ../tools/stop-validator",
            "/tools/stop-validator is missing",
        ),
    ] {
        let machine = Machine::new();
        machine.write(CLAUDE, SETTINGS);
        machine.sh("home", setup);
        let before = machine.home();
        let said = machine.exits(1, "").stderr;
        assert!(said.contains(cause), "{said}");
        assert_eq!(machine.home(), before);
    }
}

#[test]
fn a_lack_of_rights_is_named_and_the_other_hosts_are_done() {
    const NOBODY: u32 = 65534;
    let is_root = nix::unistd::geteuid().is_root();
    let mut cases = vec![
        ("555", "666", "it cannot be replaced: permission denied"),
        ("777", "222", "you may not read it"),
    ];
    if is_root {
        cases.push(("777", "644", "it belongs to another user"));
    }
    for (folder, file, cause) in cases {
        let machine = Machine::new();
        machine.write(CLAUDE, SETTINGS);
        let modes =
            format!("chmod 755 ..; chmod 777 .; chmod {file} .claude/*; chmod {folder} .claude");
        machine.sh("home", &modes);
        let mut installer = machine.installer("--host claude,droid");
        if is_root {
            installer.uid(NOBODY).gid(NOBODY);
        }
        let ran = run(&mut installer);
        machine.sh("home", "chmod -R u+rw .claude");
        assert!(
            ran.code == Some(1) && ran.stderr.contains(cause),
            "{ran:#?}"
        );
        assert_eq!(machine.read(CLAUDE), SETTINGS);
        assert!(machine.path(DROID_HOOKS).exists());
    }
}

#[test]
fn a_closed_pipe_stops_nothing() {
    let machine = Machine::new();
    let (_, writer) = std::io::pipe().unwrap();
    let ran = run(machine.installer(ALL_HOSTS).stdout(writer));
    assert_eq!((ran.code, &*ran.stderr), (Some(0), ""));
    assert_eq!(machine.ok("--status").matches("runs from").count(), 5);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /dev/full")]
fn a_report_that_cannot_be_written_is_an_error() {
    let full = fs::File::create("/dev/full").unwrap();
    let ran = run(Machine::new().installer("").stdout(full));
    let cause = "maestro-install: cannot print the report: No space";
    assert!(
        ran.code == Some(1) && ran.stderr.starts_with(cause),
        "{ran:#?}"
    );
}

#[test]
fn a_dry_run_shows_a_diff_without_secrets_and_writes_nothing() {
    let machine = Machine::new();
    let token = format!("ghp_{}", "a1B2".repeat(9));
    machine.write(CODEX_CONFIG, format!("key = \"{token}\"\n"));
    let before = machine.home();
    let said = machine.ok("--dry-run");
    assert!(
        said.ends_with(" key = \"[REDACTED]\"\n+notify = [\"/tools/notify-handler\"]\n"),
        "{said}"
    );
    assert_eq!(machine.home(), before);
    assert!(!machine.path("home/.maestro").exists());

    machine.ok("");
    let installed = machine.home();
    assert!(machine.ok("--uninstall --dry-run").contains("\n-notify = "));
    assert_eq!(machine.home(), installed);
}

#[test]
fn a_record_of_version_1_is_understood() {
    let machine = Machine::new();
    machine.ok("--host droid");
    fs::copy(
        fixture("formats/install-record-v1.json"),
        stored(&machine, "json"),
    )
    .unwrap();
    machine.ok("--uninstall");
    assert_eq!(machine.read(DROID_HOOKS), "{\n  \"Stop\": []\n}\n");
}

#[test]
fn a_newer_record_stops_the_change_and_a_damaged_one_does_not() {
    let machine = Machine::new();
    machine.write(CLAUDE, SETTINGS);
    machine.ok("");
    let (record, installed) = (stored(&machine, "json"), machine.home());
    fs::write(&record, r#"{"version": 2}"#).unwrap();
    for arguments in ["", "--uninstall"] {
        assert!(
            machine
                .exits(1, arguments)
                .stderr
                .contains("version 2, from a newer Maestro")
        );
    }
    assert_eq!(fs::read_to_string(&record).unwrap(), r#"{"version": 2}"#);
    assert_eq!(machine.home(), installed);
    fs::write(&record, r#"{"vers"#).unwrap();
    machine.ok("--uninstall");
    assert_eq!(machine.read(CLAUDE), SETTINGS);
}

#[test]
fn dying_in_the_middle_of_a_write_leaves_the_file_whole() {
    let machine = Machine::new();
    // The backup and the record fit under the limit, and the wired file does not.
    let settings = format!("{{\n  \"note\": \"{}\"\n}}\n", "x".repeat(600));
    machine.write(CLAUDE, &settings);
    let ran = run(machine
        .command("bash")
        .args(["-c", "ulimit -c 0 -f 1; exec tools/maestro-install"]));
    assert_eq!(ran.code, None, "{ran:#?}");
    assert!(stored(&machine, "json").exists());
    assert_eq!(machine.read(CLAUDE), settings);
}
