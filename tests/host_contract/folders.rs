//! One rule for every variable that names a host's folder: a leading `~` is the home folder, and
//! any other relative path starts at the current folder.

use std::fs;
use std::path::{Path, PathBuf};

use maestro::internal::hosts::find_rollout;
use serde_json::Value;

use crate::contract::Machine;
use crate::support::hook::maestro;
use crate::support::sandbox::fixture;

pub fn the_installer_the_doctor_and_the_analyzer_agree_on_the_folder(machine: &mut Machine) {
    assert_all_use(machine, &Path::new("home").join(&machine.contract.folder));
    let Some(variable) = machine.contract.folder_variable.clone() else {
        return;
    };
    let absolute = machine.sandbox.path("elsewhere");
    for (value, folder) in [
        ("~/moved", "home/moved"),
        ("relative", "work/relative"),
        ("~other", "work/~other"),
        (absolute.to_str().unwrap(), "elsewhere"),
    ] {
        machine.sandbox.set(&variable, value);
        assert_all_use(
            machine,
            &Path::new(folder).join(&machine.contract.below_variable),
        );
    }
}

fn assert_all_use(machine: &Machine, folder: &Path) {
    let folder = machine.sandbox.path(folder);
    let report: Value = serde_json::from_str(&machine.install(&["--json"])).unwrap();
    let first_file = &report["files"][0]["path"];
    let path = Path::new(first_file.as_str().unwrap());
    assert!(path.starts_with(&folder) && path.exists(), "{report}");

    let wired = &machine.doctor()[0];
    assert_eq!(wired["status"], "ok");
    assert_eq!(&wired["detail"], first_file);

    if let Some(log) = &machine.contract.log {
        let path = write_log(machine, &folder.join(&log.path));
        assert_eq!(listed_logs(machine), [path]);
    }
}

fn write_log(machine: &Machine, path: &Path) -> PathBuf {
    let sample = fixture(&machine.contract.log.as_ref().unwrap().fixture);
    machine.sandbox.write(path, fs::read(sample).unwrap())
}

fn listed_logs(machine: &Machine) -> Vec<PathBuf> {
    let ran = maestro(&machine.sandbox, &["sessions", "--list", "--json"]);
    let sessions: Vec<Value> = serde_json::from_str(&ran.stdout).unwrap();
    let path_of = |session: &Value| session["path"].as_str().unwrap().into();
    sessions.iter().map(path_of).collect()
}

pub fn the_hook_finds_the_sandbox_setting_behind_a_tilde(machine: &mut Machine) {
    machine.sandbox.set("CLAUDE_CONFIG_DIR", "~/moved");
    let (contract, sandbox) = (&machine.contract, &machine.sandbox);
    sandbox.write(
        "home/moved/settings.json",
        r#"{"sandbox": {"enabled": true}}"#,
    );
    machine.send(&contract.start, &contract.headless);
    // Only in a sandboxed session does a new program in git's config keep git from being run.
    sandbox.sh("work", "git config filter.x.clean cat");
    let ran = machine.send(&contract.stop, &contract.headless);
    assert!(ran.stderr.contains("git was not run"), "{ran:#?}");
}

pub fn notify_finds_a_rollout_behind_a_tilde(machine: &mut Machine) {
    machine.sandbox.set("CODEX_HOME", "~/moved");
    let path = write_log(
        machine,
        Path::new("home/moved/sessions/rollout-1-abc.jsonl"),
    );
    assert_eq!(find_rollout("abc", &machine.sandbox.env), Some(path));
}

pub fn the_session_folder_may_begin_with_a_tilde(machine: &mut Machine) {
    machine.sandbox.set("PI_CODING_AGENT_SESSION_DIR", "~/logs");
    let path = write_log(machine, Path::new("home/logs/s.jsonl"));
    assert_eq!(listed_logs(machine), [path]);
}
