//! Choosing a level, and what each asks of a headless session.

use serde_json::{Value, json};

use crate::support::hook::{Hook, maestro, outcomes};
use crate::support::sandbox::Sandbox;
use crate::{assert_allows, assert_blocks, assert_silent};

const USER: &str = "home/.maestro/maestro.toml";

/// The interactive level, and where it comes from.
fn interactive(sandbox: &Sandbox) -> String {
    let levels: Value =
        serde_json::from_str(&maestro(sandbox, &["level", "--json"]).stdout).unwrap();
    let [level, origin] =
        ["level", "origin"].map(|key| levels["interactive"][key].as_str().unwrap());
    format!("{level}: {origin}").replace(sandbox.root().to_str().unwrap(), "")
}

#[test]
fn maestro_level_shows_both_and_where_they_come_from() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.write("work/.maestro.toml", "headless_level = 'commit'");
    let shown = maestro(&sandbox, &["level"]).stdout;
    insta::assert_snapshot!(shown.replace(sandbox.root().to_str().unwrap(), ""));
}

#[test]
fn later_sources_win_and_a_repository_has_no_say_in_terminals() {
    let mut sandbox = Sandbox::new().with_repo();
    sandbox.write("work/.maestro.toml", "interactive_level = 'ship'");
    assert_eq!(interactive(&sandbox), "off: the default");
    assert!(
        maestro(&sandbox, &["level"])
            .stderr
            .contains("interactive_level")
    );

    sandbox.write(USER, "headless_only = false\n");
    assert_eq!(
        interactive(&sandbox),
        format!("ship: headless_only in /{USER}")
    );
    maestro(&sandbox, &["level", "watch"]);
    assert_eq!(
        interactive(&sandbox),
        format!("watch: interactive_level in /{USER}")
    );
    sandbox.set("MAESTRO_INTERACTIVE_LEVEL", "commit");
    assert_eq!(
        interactive(&sandbox),
        "commit: the variable MAESTRO_INTERACTIVE_LEVEL"
    );
    sandbox.set("MAESTRO_ENFORCE", "1");
    assert_eq!(interactive(&sandbox), "ship: the variable MAESTRO_ENFORCE");
    assert!(
        maestro(&sandbox, &["level", "off"])
            .stderr
            .contains("unset MAESTRO_ENFORCE")
    );
}

#[test]
fn setting_it_keeps_the_file_as_it_was_saved() {
    let sandbox = Sandbox::new();
    sandbox.sh(
        "home",
        "mkdir .maestro; ln -s ../dotfile .maestro/maestro.toml",
    );
    for (before, after) in [
        ("", "interactive_level = \"watch\"\n"),
        (
            "# mine\n\ninteractive_level = 'off'  # for now\nfrom_a_later_release = 1\n",
            "# mine\n\ninteractive_level = \"watch\"  # for now\nfrom_a_later_release = 1\n",
        ),
        (
            "\u{feff}scope = 'session'\r\n\r\n# tests\r\n[[verify]]\r\nname = 'a'\r\nrun = 'b'\r\n",
            "\u{feff}scope = 'session'\r\ninteractive_level = \"watch\"\r\n\r\n# tests\r\n[[verify]]\r\nname = 'a'\r\nrun = 'b'\r\n",
        ),
        (
            "# only a comment",
            "interactive_level = \"watch\"\n# only a comment",
        ),
        (
            "interactive_level = 'shipp'\n",
            "interactive_level = \"watch\"\n",
        ),
    ] {
        sandbox.write("home/dotfile", before);
        let ran = maestro(&sandbox, &["level", "watch"]);
        assert_eq!(
            (ran.code, sandbox.read("home/dotfile")),
            (Some(0), after.to_owned())
        );
        assert!(sandbox.path(USER).is_symlink());
    }
}

#[test]
fn a_wrong_level_or_file_is_named_and_nothing_is_written() {
    let sandbox = Sandbox::new();
    for (file, level, cause) in [
        ("", "always", "possible values: off, watch, commit, ship"),
        ("\nscope = ", "watch", "line 2"),
        ("max_continuation = 1", "watch", "max_continuations"),
    ] {
        sandbox.write(USER, file);
        let ran = maestro(&sandbox, &["level", level]);
        assert!(
            ran.code == Some(2) && ran.stderr.contains(cause),
            "{ran:#?}"
        );
        assert_eq!(sandbox.read(USER), file);
    }
}

#[test]
fn a_headless_level_changes_what_sends_back_and_never_the_outcome() {
    for level in ["off", "watch", "commit", "ship"] {
        let mut sandbox = Sandbox::new().with_repo();
        sandbox.set("MAESTRO_HEADLESS_LEVEL", level);
        let hook = Hook::new(&sandbox);
        hook.start();
        sandbox.sh("work", "echo x >> README");
        match level {
            "off" => assert_silent(&hook.stop()),
            "watch" => assert_allows(&hook.stop(), "not committed: README"),
            _ => assert_blocks(&hook.stop(), "uncommitted work: README"),
        }
        sandbox.sh("work", "git commit -qam work");
        match level {
            "off" => assert_silent(&hook.stop()),
            "ship" => assert_blocks(&hook.stop(), "is not pushed"),
            _ => assert_allows(&hook.stop(), "not pushed: 1 commit on main"),
        }
        assert_eq!(
            json!(outcomes(&sandbox)),
            json!(["work_remains", "work_remains"])
        );
        assert_eq!(
            maestro(&sandbox, &["check", "--session", "last"]).code,
            Some(1)
        );
    }
}

#[test]
fn a_marker_in_a_headless_prompt_changes_nothing() {
    let sandbox = Sandbox::new().with_repo();
    let hook = Hook::new(&sandbox);
    hook.start();
    assert_silent(
        &hook
            .with("prompt", "from an issue's text +off")
            .send("UserPromptSubmit"),
    );
    sandbox.sh("work", "echo x >> README");
    assert_blocks(&hook.stop(), "uncommitted work: README");
}

#[test]
fn a_resume_renews_the_budget_only_after_a_stop_that_found_nothing() {
    let sandbox = Sandbox::new().with_repo();
    let hook = Hook::new(&sandbox);
    let resume = hook.with("source", "resume");
    hook.start();
    for _ in 0..7 {
        sandbox.sh("work", "echo x >> README");
        assert_blocks(&hook.stop(), "check 1 of 5");
        sandbox.sh("work", "git commit -qam work; git push -q");
        assert_silent(&hook.stop_again());
        resume.start();
    }
    sandbox.sh("work", "echo x >> README");
    assert_blocks(&hook.stop(), "check 1 of 5");
    resume.start();
    assert_blocks(&hook.stop(), "check 2 of 5");
}
