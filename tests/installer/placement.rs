//! The copy of the executables that the hooks call, when the installer runs from an npm package.

use crate::machine::{CLAUDE, Machine};

fn from_npm() -> Machine {
    let mut machine = Machine::new();
    machine.sh(
        "",
        "mkdir node_modules; ln tools/mpo-extension tools/maestro",
    );
    machine.move_executables("node_modules/bin");
    machine
}

fn installed(machine: &Machine, dir: &str) -> String {
    machine.sh(dir, "shopt -s dotglob; echo *")
}

#[test]
fn the_hooks_outlive_the_package_and_follow_its_upgrade() {
    let machine = from_npm();
    machine.ok("--host claude");
    assert_eq!(
        installed(&machine, "home/.local/bin"),
        "mpo-extension notify-handler stop-validator"
    );
    let settings = machine.text(CLAUDE);
    assert!(settings.contains("\"/home/.local/bin/stop-validator --host claude"));
    assert!(!settings.contains("node_modules"));

    machine.write("node_modules/bin/stop-validator", "#!/bin/sh\necho newer\n");
    assert!(machine.ok("").contains("unchanged"));
    machine.sh("", "rm -r node_modules");
    assert_eq!(machine.sh("", "~/.local/bin/stop-validator"), "newer");
}

#[test]
fn a_named_folder_gets_all_five_but_keeps_npms_own_links() {
    let machine = from_npm();
    machine.sh("", "mkdir prefix; ln -s ../node_modules/bin/maestro prefix");
    machine.ok("--host claude --bin-dir unused --bin-dir prefix");
    assert_eq!(
        installed(&machine, "prefix"),
        "maestro maestro-install mpo-extension notify-handler stop-validator"
    );
    assert!(machine.path("prefix/maestro").is_symlink());
    assert!(machine.text(CLAUDE).contains("\"/prefix/stop-validator "));
}

#[test]
fn only_an_install_copies_and_never_over_another_program() {
    let machine = from_npm();
    for arguments in ["--host claude --dry-run", "--status", "--uninstall"] {
        machine.ok(arguments);
    }
    assert!(!machine.path("home/.local").exists());

    machine.write("home/.local/bin/maestro", "another program");
    for _ in 0..2 {
        let said = machine
            .exits(1, "--host claude --bin-dir home/.local/bin")
            .stderr;
        assert!(
            said.contains("bin/maestro belongs to another program"),
            "{said}"
        );
        machine.ok("--host claude");
    }
    assert_eq!(machine.read("home/.local/bin/maestro"), "another program");
}

#[test]
fn a_dry_run_shows_the_folder_that_the_real_run_wires() {
    let machine = from_npm();
    let diff = machine.ok("--host claude --dry-run --bin-dir ~/mine");
    assert!(
        diff.contains("\"/home/mine/stop-validator --host claude"),
        "{diff}"
    );
    assert!(!diff.contains("node_modules"), "{diff}");
}

#[test]
fn whoever_writes_a_projects_hooks_from_npm_is_gated_by_them() {
    let machine = from_npm();
    machine.sh("", "git init -q work");
    assert!(
        !machine
            .ok("--project --host claude")
            .contains("do nothing yet")
    );
    assert!(machine.path("home/.local/bin/stop-validator").exists());
}
