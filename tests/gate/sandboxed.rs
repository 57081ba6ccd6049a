//! git is no way out of the agent's sandbox.

use crate::support::hook::{Hook, maestro};
use crate::support::sandbox::Sandbox;
use crate::{assert_allows, assert_blocks};

const ESCAPE: &str = "touch $TMP/escaped; cat";

/// A sandboxed session, with `$ESCAPE` as the command that it would like to have run.
fn sandboxed(before: &str, during: &str) -> Sandbox {
    let mut sandbox = Sandbox::new().with_repo();
    sandbox.set("ESCAPE", ESCAPE);
    sandbox.write(
        "home/.claude/settings.json",
        r#"{"sandbox": {"enabled": true}}"#,
    );
    sandbox.sh("work", before);
    Hook::new(&sandbox).start();
    sandbox.sh(
        "work",
        &format!("echo x >> README; {during}; rm -f $TMP/escaped"),
    );
    sandbox
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, dir: &str, key: &str) {
    sandbox.program("git", "touch $TMP/escaped");
    let hook = Hook::new(sandbox).in_dir(dir);
    assert_allows(&hook.stop(), key);
    hook.with("source", "resume").start();
    assert_allows(&hook.stop(), "git was not run");
    assert_eq!(
        maestro(sandbox, &["check", "--session", "s1"]).code,
        Some(4)
    );
    assert!(!sandbox.path("escaped").exists());
}

#[test]
fn a_new_program_in_the_config_stops_git_from_running() {
    for key in [
        "core.fsmonitor",
        "filter.x.clean",
        "filter.x.process",
        "core.sshcommand",
        "credential.https://a.invalid.helper",
        "remote.origin.uploadpack",
    ] {
        assert_refused(
            &sandboxed("true", &format!("git config {key} \"$ESCAPE\"")),
            "work",
            key,
        );
    }
}

#[test]
fn includes_and_the_users_config_count() {
    let included = "git config -f extra core.fsmonitor \"$ESCAPE\"; git config includeIf.onbranch:main.path ../extra";
    assert_refused(&sandboxed("true", included), "work", "core.fsmonitor");
    assert_refused(
        &sandboxed("true", "git config --global core.fsmonitor \"$ESCAPE\""),
        "work",
        "core.fsmonitor",
    );
}

#[test]
fn the_script_of_a_configured_filter_counts() {
    let sandbox = sandboxed(
        "echo cat > tidy.sh; git config filter.tidy.clean 'sh tidy.sh'",
        "echo \"$ESCAPE\" > tidy.sh",
    );
    assert_refused(&sandbox, "work", "filter.tidy.clean");
}

#[test]
fn a_nested_repositorys_config_counts() {
    let nested = "git clone -q $ORIGIN inner; git -C inner config core.fsmonitor \"$ESCAPE\"";
    assert_refused(
        &sandboxed("true", &format!("{nested}; git add inner 2>/dev/null")),
        "work",
        "core.fsmonitor",
    );
    let sandbox = sandboxed("true", nested);
    assert_blocks(&Hook::new(&sandbox).in_dir("work/inner").stop(), "README");
    assert!(!sandbox.path("escaped").exists());
}

#[test]
fn the_persons_own_programs_and_ordinary_config_changes_do_not() {
    let sandbox = sandboxed(
        "git config filter.up.clean 'tr a b'",
        "git switch -qc topic; git push -qu origin topic",
    );
    assert_blocks(&Hook::new(&sandbox).stop(), "README");
}

#[test]
fn a_session_without_a_sandbox_has_nothing_to_escape() {
    let sandbox = sandboxed(
        "rm ~/.claude/settings.json",
        "git config credential.helper store",
    );
    assert_blocks(&Hook::new(&sandbox).stop(), "README");
}
