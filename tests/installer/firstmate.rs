//! `--firstmate DIR`, held to the rules of a Firstmate host.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::Value;

use crate::machine::Machine;
use crate::support::sandbox::{fixture, run_with_input};

#[test]
fn the_package_meets_the_hosts_rules_and_answers_its_handshake() {
    let machine = Machine::new();
    machine.sh(
        "",
        "mkdir real; ln -s real link; mkdir -m 777 real/pkg; rm tools/mpo-extension",
    );
    std::os::unix::fs::symlink(
        env!("CARGO_BIN_EXE_mpo-extension"),
        machine.path("tools/mpo-extension"),
    )
    .unwrap();
    let home = machine.home();
    machine.ok("--firstmate link/pkg");
    let said = machine.ok("--firstmate link/new/../pkg");
    assert!(
        said.contains("fm-extension.sh bind /real/pkg --adapter maestri-ask"),
        "{said}"
    );
    assert_eq!(machine.home(), home);

    let package = machine.path("real/pkg");
    for name in ["", "bin", "bin/mpo-extension", "firstmate-extension.json"] {
        let found = package.join(name).symlink_metadata().unwrap();
        assert_eq!(found.mode() & 0o022, 0, "{name}");
        assert!(
            found.is_dir() || (found.is_file() && found.nlink() == 1),
            "{name}"
        );
    }
    let sample = |name: &str| fs::read(fixture(&format!("firstmate/{name}.json"))).unwrap();
    let parsed = |name| serde_json::from_slice::<Value>(&sample(name)).unwrap();
    let manifest = machine.json("real/pkg/firstmate-extension.json");
    assert_eq!(manifest, parsed("firstmate-extension"));

    let mut entrypoint = machine.command(package.join(manifest["entrypoint"].as_str().unwrap()));
    let ran = run_with_input(
        entrypoint.env_clear().arg("handshake"),
        sample("handshake.request"),
    );
    assert_eq!(
        serde_json::from_str::<Value>(&ran.stdout).unwrap(),
        parsed("handshake.response")
    );
}

#[test]
fn a_folder_that_the_host_would_refuse_or_that_is_in_use_is_left_alone() {
    let machine = Machine::new();
    machine.write("home/repo/.git", "gitdir: elsewhere");
    machine.write("home/used/notes.txt", "");
    machine.write(
        "home/other/firstmate-extension.json",
        r#"{"id": "org.other"}"#,
    );
    machine.sh("home", "mkdir linked; ln -s ../used linked/bin");
    let before = machine.home();
    for (dir, cause) in [
        ("repo/deep/pkg", "inside a git repository (/home/repo)"),
        ("used", "/home/used/notes.txt is not part of the package"),
        ("other", "it holds another package"),
        ("linked", "/home/linked/bin is not a folder of your own"),
    ] {
        let said = machine.exits(1, &format!("--firstmate home/{dir}")).stderr;
        assert!(said.contains(cause), "{said}");
    }
    assert!(
        machine
            .ok("--firstmate home/pkg --dry-run")
            .contains("would change")
    );
    assert_eq!(machine.home(), before);
}
