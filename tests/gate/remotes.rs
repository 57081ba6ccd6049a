//! What the gate asks of git, and of remotes.

use crate::support::hook::{Hook, log};
use crate::support::sandbox::Sandbox;
use crate::{after, assert_blocks, assert_silent};

/// Records the subcommand of each git call in `$TMP/calls`.
fn spy_on_git(sandbox: &Sandbox) {
    let git = sandbox.sh("", "command -v git");
    let script = format!(
        "for word; do case $word in -*|*=*|/*) ;; *) echo $word >> $TMP/calls; break;; esac; done; exec {git} \"$@\""
    );
    sandbox.program("git", &script);
}

#[test]
fn a_quiet_stop_runs_one_git_status() {
    for script in [
        "true",
        "git switch -qc topic && git commit -q --allow-empty -m work && git push -qu origin topic",
    ] {
        let sandbox = after(script);
        spy_on_git(&sandbox);
        assert_silent(&Hook::new(&sandbox).stop());
        assert_eq!(sandbox.read("calls"), "status\n");
    }
}

#[test]
fn a_remote_is_asked_without_a_way_to_prompt() {
    let mut sandbox = after(
        "git remote set-url origin ssh://forge.invalid/r && git commit -q --allow-empty -m work",
    );
    sandbox.set("GIT_ALLOW_PROTOCOL", "ssh");
    sandbox.program(
        "ssh",
        "echo $SSH_ASKPASS_REQUIRE $SSH_ASKPASS $GIT_TERMINAL_PROMPT > $TMP/asked; exit 255",
    );
    sandbox.program("gh", "exit 1");
    for name in ["MAESTRO_CI_CHECK_BLOCK", "MAESTRO_REVIEW_FEEDBACK_BLOCK"] {
        sandbox.set(name, "0");
    }
    assert_blocks(&Hook::new(&sandbox).stop(), "not pushed");
    assert_eq!(sandbox.read("asked"), "force false 0\n");
}

#[test]
fn a_token_in_a_remotes_url_is_never_shown() {
    let sandbox = after(
        "git switch -qc topic && git commit -q --allow-empty -m work
        git config branch.topic.pushRemote https://user:hunter2secret@forge.invalid/o/r.git",
    );
    sandbox.program("gh", "exit 1");
    let ran = Hook::new(&sandbox).stop();
    assert_blocks(&ran, "git push -u https://forge.invalid/o/r.git topic\n");
    assert!(!format!("{ran:?}{:?}", log(&sandbox)).contains("hunter2"));
}

#[test]
fn refs_that_were_never_fetched_are_not_looked_up_one_by_one() {
    let sandbox = after(
        r"git commit -q --allow-empty -m work
        seq 5000 | sed 's|.*|commit refs/pull/&/head\ncommitter a <a@b> & +0000\ndata 0\n|' |
            git -C $ORIGIN fast-import --quiet",
    );
    let git = sandbox.sh("", "command -v git");
    sandbox.program("git", &format!("tee -a $TMP/input | {git} \"$@\""));
    assert_blocks(&Hook::new(&sandbox).stop(), "not pushed");
    let ids = sandbox.read("input").lines().count();
    assert!((1..500).contains(&ids), "{ids}");
}

#[test]
fn what_is_fetched_for_a_proof_is_removed() {
    let mut sandbox = after(
        "git commit -q --allow-empty -m work && git push -q $ORIGIN main && mkdir $TMP/temporary
        git clone -q $ORIGIN $TMP/bot && cd $TMP/bot && git commit -q --allow-empty -m bot && git push -q",
    );
    let temporary = sandbox.path("temporary");
    sandbox.set("TMPDIR", temporary.to_str().unwrap());
    let last_changed = || temporary.metadata().unwrap().modified().unwrap();
    let before = last_changed();
    assert_silent(&Hook::new(&sandbox).stop());
    assert_ne!(last_changed(), before);
    assert_eq!(temporary.read_dir().unwrap().count(), 0);
}
