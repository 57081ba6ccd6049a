//! `--project`, and the plugin, whose hooks are the same but for their wiring.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;

use crate::machine::{CLAUDE, Machine};
use crate::support::sandbox::{Ran, run_with_input};

const SHARED_CLAUDE: &str = "work/.claude/settings.json";
const SHARED_CODEX: &str = "work/.codex/hooks.json";
const SHARED_PI: &str = "work/.pi/extensions/maestro.js";
const ALL: &str = "--project --host claude,codex,pi";

fn in_a_repository() -> Machine {
    let machine = Machine::new();
    machine.sh(
        "",
        "git init -q work; for name in sh cat; do ln -s /bin/$name system; done",
    );
    machine
}

fn run_hook(machine: &Machine, event: &str) -> Ran {
    let command = &machine.json(SHARED_CLAUDE)["hooks"][event][0]["hooks"][0]["command"];
    let mut shell = machine.command("sh");
    run_with_input(
        shell.args(["-c", command.as_str().unwrap()]),
        "x".repeat(200_000),
    )
}

#[test]
fn the_files_hold_no_path_of_this_machine_and_go_again_without_a_trace() {
    let machine = in_a_repository();
    let theirs = "{\r\n\t\"model\": \"opus\"\r\n}\r\n";
    machine.write(SHARED_CLAUDE, theirs);
    let home = machine.home();
    machine.sh("work", "mkdir deep; cd deep; umask 022; $TMP/tools/maestro-install --project --host claude,codex,pi");
    for file in [SHARED_CLAUDE, SHARED_CODEX, SHARED_PI] {
        assert_eq!(machine.text(file), machine.read(file));
    }
    let mode = machine
        .path(SHARED_CODEX)
        .metadata()
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o644);
    assert_eq!(machine.home(), home);
    assert_eq!(machine.ok("--project").matches("unchanged").count(), 3);
    assert_eq!(
        machine
            .ok("--project --status")
            .matches("runs from PATH")
            .count(),
        3
    );

    machine.ok("--uninstall");
    assert!(
        machine.path(SHARED_PI).exists(),
        "that was for the user's own settings"
    );
    machine.ok("--project --uninstall");
    assert_eq!(machine.sh("work", "echo .[a-z]*"), ".claude .git");
    assert_eq!(machine.read(SHARED_CLAUDE), theirs);
}

#[test]
fn a_teammate_who_has_no_record_of_the_install_can_take_the_hooks_out() {
    let machine = in_a_repository();
    machine.write(SHARED_CLAUDE, "{\n  \"model\": \"opus\"\n}\n");
    machine.ok(ALL);
    machine.edit(SHARED_CLAUDE, "\"sh -c", "\"MAESTRO_ENFORCE=1 sh -c");
    assert_eq!(machine.ok(ALL).matches("unchanged").count(), 3);
    machine.lose_data();
    machine.ok("--project --uninstall");
    assert_eq!(machine.read(SHARED_CLAUDE), "{\n  \"model\": \"opus\"\n}\n");
    assert!(!machine.path(SHARED_CODEX).exists() && !machine.path(SHARED_PI).exists());
}

#[test]
fn a_hook_says_once_how_to_install_and_then_finds_the_executable() {
    let mut machine = in_a_repository();
    let home = machine.path("my home");
    machine.set("HOME", home);
    machine.ok(ALL);
    let start = run_hook(&machine, "SessionStart");
    let said: Value = serde_json::from_str(&start.stdout).unwrap();
    assert!(
        said["systemMessage"]
            .as_str()
            .unwrap()
            .ends_with("npx maestro-hooks")
    );
    assert_eq!((start.code, &*start.stderr), (Some(0), ""));
    for event in ["UserPromptSubmit", "Stop", "StopFailure", "SessionEnd"] {
        let ran = run_hook(&machine, event);
        assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (Some(0), "", ""));
    }

    machine.sh(
        "",
        "mkdir -p ~/.local/bin; ln tools/stop-validator ~/.local/bin",
    );
    assert_eq!(
        run_hook(&machine, "Stop").stdout,
        "stop-validator --wiring project --host claude --deadline 3500\n"
    );
    machine.program("stop-validator", "exit 2");
    assert_eq!(run_hook(&machine, "Stop").code, Some(2));
}

#[test]
fn what_cannot_be_shared_is_refused_with_its_cause() {
    let machine = Machine::new();
    let refused = |arguments, cause: &str| {
        let said = machine.exits(1, arguments).stderr;
        assert!(said.contains(cause), "{said}");
    };
    refused(ALL, "in no git repository");
    machine.write(CLAUDE, "{}");
    machine.sh("", "git init -q work; mkdir elsewhere; ln -s ../home/.claude work; ln -s ../elsewhere work/.codex");
    refused("--project --host claude", "it holds your own settings");
    refused(
        "--project --host codex",
        "a symlink leads out of the repository",
    );
    refused("--project --host droid", "works only for claude, codex, pi");
    assert_eq!(machine.read(CLAUDE), "{}");
    assert_eq!(machine.sh("elsewhere", "echo *"), "*");
}

/// These files are also the frozen sample of a text that teams have committed and Codex has approved.
#[test]
fn the_plugin_has_the_projects_hooks_and_the_crates_version() {
    let machine = in_a_repository();
    machine.ok(ALL);
    let plugin = Path::new(env!("CARGO_MANIFEST_DIR")).join("plugin");
    for (host, file) in [("claude", SHARED_CLAUDE), ("codex", SHARED_CODEX)] {
        let manifest = machine.read(plugin.join(format!(".{host}-plugin/plugin.json")));
        let manifest: Value = serde_json::from_str(&manifest).unwrap();
        assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
        assert_eq!(
            machine.read(plugin.join(manifest["hooks"].as_str().unwrap())),
            machine
                .read(file)
                .replace("--wiring project", "--wiring plugin")
        );
    }
}

#[test]
fn a_checkout_with_crlf_is_as_good() {
    let machine = in_a_repository();
    assert!(
        machine
            .ok(ALL)
            .contains("On this machine they do nothing yet")
    );
    for file in [SHARED_CLAUDE, SHARED_CODEX, SHARED_PI] {
        machine.write(file, machine.read(file).replace('\n', "\r\n"));
    }
    assert_eq!(machine.ok(ALL).matches("unchanged").count(), 3);
}
