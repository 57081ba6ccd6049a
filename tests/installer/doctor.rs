//! `maestro doctor`, where no agent needs to run. `tests/hosts/doctor.rs` has the rest.

use std::path::Path;

use serde_json::{Value, json};

use crate::machine::{ALL_HOSTS, CLAUDE, CODEX_CONFIG, Machine};
use crate::support::sandbox::{Ran, run, run_with_input};

fn doctor(machine: &Machine, arguments: &[&str]) -> Ran {
    let maestro = Path::new(env!("CARGO_BIN_EXE_maestro"));
    let ran = run(machine.command(maestro).arg("doctor").args(arguments));
    let stdout = machine.portable(
        &ran.stdout
            .replace(maestro.with_file_name("").to_str().unwrap(), ""),
    );
    Ran { stdout, ..ran }
}

/// The status, detail and mend of the first check called `name`.
fn check(machine: &Machine, name: &str) -> String {
    let report: Value = serde_json::from_str(&doctor(machine, &["--json"]).stdout).unwrap();
    let found = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|check| check["check"] == name)
        .unwrap();
    ["status", "detail", "mend"]
        .map(|key| found[key].as_str().unwrap_or("-"))
        .join(" | ")
}

fn in_a_repository() -> Machine {
    let machine = Machine::new();
    let version = format!("echo stop-validator {}", env!("CARGO_PKG_VERSION"));
    let path = machine.program("stop-validator", &version);
    machine.sh(
        "",
        &format!("git init -q work; mv {} tools", path.display()),
    );
    machine
}

#[test]
fn a_fresh_install_lacks_only_codexs_approval() {
    let machine = in_a_repository();
    machine.ok(ALL_HOSTS);
    let before = machine.home();
    let ran = doctor(&machine, &[]);
    let git = machine.sh("", "git --version");
    insta::assert_snapshot!(ran.stdout.replace(&git, "git version N"));
    assert_eq!((ran.code, machine.home()), (Some(0), before));
    machine.sh("home", "mkdir .codex/sessions");
    assert_eq!(
        doctor(&machine, &[]).code,
        Some(1),
        "it is a problem for somebody who uses Codex"
    );
}

#[test]
fn broken_wiring_is_named() {
    let mut machine = in_a_repository();
    machine.write(CLAUDE, "{");
    assert!(
        check(&machine, "wired")
            .starts_with("problem | /home/.claude/settings.json: not valid JSON")
    );
    assert!(check(&machine, "wired").ends_with("| ${EDITOR:-vi} /home/.claude/settings.json"));
    machine.write(CLAUDE, "{}");
    assert!(
        check(&machine, "wired")
            .ends_with("is not in /home/.claude/settings.json | maestro-install --host claude")
    );
    machine.ok("");
    machine.edit("tools/stop-validator", "echo", "echo 9.9.9 #");
    assert!(
        check(&machine, "executable")
            .starts_with("warning | /tools/stop-validator is another version: 9.9.9")
    );
    machine.move_executables("moved");
    assert!(
        check(&machine, "executable").contains("names /tools/stop-validator, which is missing")
    );
}

#[test]
fn the_last_firing_comes_from_the_log() {
    let machine = in_a_repository();
    machine.ok("--host claude");
    for (host, event, status) in [
        ("pi", "Stop", "warning | never"),
        (
            "claude",
            "SessionEnd",
            "warning | its hooks run, but no stop was judged. The last session: It ran in a terminal",
        ),
        ("claude", "Stop", "ok | 20"),
    ] {
        let payload =
            json!({"session_id": host, "cwd": machine.path("work"), "hook_event_name": event});
        let mut hook = machine.command(env!("CARGO_BIN_EXE_stop-validator"));
        if event == "Stop" {
            hook.env("CLAUDE_CODE_HEADLESS", "1");
        }
        run_with_input(hook.args(["--host", host]), payload.to_string());
        let found = check(&machine, "last fired");
        assert!(found.starts_with(status), "{found}");
    }
}

#[test]
fn claude_codes_permission_rules_decide_whether_it_may_push() {
    let machine = in_a_repository();
    machine.ok("--host claude");
    for (permissions, status) in [
        (json!({"allow": ["Bash(git:*)"]}), "ok"),
        (
            json!({"allow": ["Bash(git add *)", "Bash(git commit *)"]}),
            "warning",
        ),
        (
            json!({"allow": ["Bash"], "deny": ["Bash(git push --force *)"]}),
            "ok",
        ),
        (
            json!({"allow": ["Bash"], "ask": ["Bash(git push:*)"]}),
            "warning",
        ),
        (json!({"defaultMode": "bypassPermissions"}), "ok"),
    ] {
        machine.write(
            "work/.claude/settings.json",
            json!({"permissions": permissions}).to_string(),
        );
        assert!(
            check(&machine, "permission").starts_with(status),
            "{permissions}"
        );
    }
}

#[test]
fn a_codex_that_gives_no_answer_is_not_taken_to_have_approved() {
    let machine = in_a_repository();
    machine.write(
        CODEX_CONFIG,
        "sandbox_mode = \"danger-full-access\"\n[hooks.state.x]\ntrusted_hash = \"1\"\n",
    );
    machine.program("codex", "echo not JSON");
    machine.ok("");
    assert!(check(&machine, "approved").starts_with("warning | Codex did not say"));
    assert!(check(&machine, "sandbox").starts_with("ok"));
}

#[test]
fn a_token_is_needed_for_a_github_remote_and_never_shown() {
    let mut machine = in_a_repository();
    machine.sh(
        "work",
        "git remote add origin https://dev:hunter2@github.com/acme/widgets",
    );
    let said = check(&machine, "token");
    assert!(
        said.starts_with("problem") && said.ends_with("| gh auth login --hostname github.com"),
        "{said}"
    );
    let off = "ci_check_block = false\nreview_feedback_block = false\n";
    let settings = machine.write("home/.maestro/maestro.toml", off);
    assert!(check(&machine, "token").starts_with("ok | not needed"));
    std::fs::remove_file(settings).unwrap();
    machine.set("GH_TOKEN", "hunter2 and more");
    assert!(check(&machine, "token").ends_with("| unset GH_TOKEN"));
    machine.set("GH_TOKEN", "hunter2");
    assert_eq!(
        check(&machine, "token"),
        "ok | from GH_TOKEN, for GitHub | -"
    );
    assert!(!doctor(&machine, &[]).stdout.contains("hunter2"));
    machine.sh("work", "git config url./mirror/.insteadOf https://");
    assert_eq!(
        check(&machine, "token"),
        "ok | from GH_TOKEN, for GitHub | -"
    );
}

#[test]
fn each_fault_of_the_system_comes_with_its_mend() {
    let mut machine = in_a_repository();
    machine.write(
        "work/.maestro.toml",
        "[[verify]]\nname = \"t\"\nrun = \"true\"\n",
    );
    assert!(check(&machine, "settings").ends_with("| maestro trust"));
    machine.set("MAESTRO_SCOPE", "galaxy");
    assert!(check(&machine, "settings").ends_with("| unset MAESTRO_SCOPE"));
    machine.write("work/.maestro.toml", "max_continuation = 1\n");
    assert!(
        check(&machine, "settings")
            .ends_with("`max_continuations`? | ${EDITOR:-vi} /work/.maestro.toml")
    );
    machine.write("home/.gitconfig", "[user]\nuseConfigOnly = true\n");
    assert!(check(&machine, "git").starts_with("warning | an agent cannot commit"));
    machine.sh("", "rm -r system/git home/.maestro; echo >home/.maestro");
    assert!(check(&machine, "git").starts_with("problem | it does not run"));
    assert!(check(&machine, "data").starts_with("problem | cannot write to /home/.maestro"));
}

#[test]
fn a_key_that_a_repository_cannot_set_is_not_called_valid() {
    let machine = in_a_repository();
    machine.write("work/.maestro.toml", "headless_only = false");
    let found = check(&machine, "settings");
    assert!(
        found.starts_with("warning | ") && found.contains("headless_only"),
        "{found}"
    );
}
