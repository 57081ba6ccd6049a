//! Settings files and their variables.

use maestro::Env;
use maestro::internal::gate::settings::{Files, Level, Scope, Settings};
use proptest::prelude::*;

use crate::support::hook::{Hook, maestro};
use crate::support::sandbox::{Sandbox, run_with_input};
use crate::{after, assert_allows, assert_blocks};

const USER: &str = "home/.maestro/maestro.toml";
const PROJECT: &str = "work/.maestro.toml";

fn load(sandbox: &Sandbox) -> Result<Settings, String> {
    let files = Files::read(&sandbox.env, Some(&sandbox.path("work")));
    files
        .and_then(|files| files.settings(&sandbox.env))
        .map_err(|error| error.to_string())
}

#[test]
fn each_layer_overrides_the_one_before() {
    let mut sandbox = Sandbox::new();
    sandbox.write(
        USER,
        "max_continuations = 1\nci_wait_seconds = 1\nscope = 'repository'\nheadless_only = false",
    );
    sandbox.write(
        PROJECT,
        "max_continuations = 2\nci_wait_seconds = 2\nheadless_only = true",
    );
    sandbox.set("MAESTRO_MAX_CONTINUATIONS", "3");
    sandbox.set("MAESTRO_CI_CHECK_BLOCK", "FALSE");
    sandbox.set("MAESTRO_IGNORE", r#"["*.{a,b}"]"#);
    sandbox.set("MAESTRO_TRUSTED_REVIEWERS", "one, two[bot]");
    let expected = Settings {
        headless_only: false,
        interactive_level: Level::Ship,
        scope: Scope::Repository,
        ci_wait_seconds: 2,
        max_continuations: 3,
        ci_check_block: false,
        ignore: vec!["*.{a,b}".into()],
        trusted_reviewers: vec!["one".into(), "two[bot]".into()],
        ..Settings::default()
    };
    assert_eq!(load(&sandbox), Ok(expected));
}

#[test]
fn a_file_as_people_save_it_reads_the_same() {
    let sandbox = Sandbox::new();
    let file = sandbox.write(
        "dotfiles/m.toml",
        "\u{feff}# café\r\n\r\nmax_continuations = 2 # enough\r\n\r\n",
    );
    std::fs::create_dir(sandbox.path("work")).unwrap();
    std::os::unix::fs::symlink(file, sandbox.path(PROJECT)).unwrap();
    assert_eq!(
        load(&sandbox),
        Ok(Settings {
            max_continuations: 2,
            ..Settings::default()
        })
    );
}

#[test]
fn a_wrong_setting_is_named_with_its_fix() {
    let cases: [(&[u8], &str); 14] = [
        (b"max_continuations = '3'", "expected a whole number"),
        (b"ignore = '*.log'", "expected a list"),
        (b"[verify]\nname = 'a'", "stands under [[verify]]"),
        (
            b"ignore = ['*.log', '!keep.log']",
            "cannot make an exception",
        ),
        (
            b"[[verify]]\nname = 'a'\nrun = 'b'\ntimeout_seconds = 0",
            "must be at least 1",
        ),
        (
            b"max_continuation = 2",
            "unknown key `max_continuation`: did you mean `max_continuations`?",
        ),
        (
            b"\n\nscope = 'all'",
            "line 3: unknown variant `all`, expected `session` or `repository`",
        ),
        (b"\nmax_continuations = -1", "line 2: invalid value"),
        (b"ignore = ['a[']", "`ignore`: error parsing glob"),
        (
            b"[[verify]]\nname = 'a'\nrun = 'b'\ntimeout_secnods = 1",
            "did you mean `timeout_seconds`?",
        ),
        (
            b"[[verify]]\nname = 'a'\nrun = 'b'\nscope = 'session'",
            "must stand above the first [[verify]]",
        ),
        (b"[[verify]]\nname = 'a'", "missing field `run`"),
        (b"\xff\xfea\x00", "save it as UTF-8"),
        (b"schema = 2\nfuture = 1", "newer Maestro"),
    ];
    for (text, message) in cases {
        let sandbox = Sandbox::new();
        sandbox.write(PROJECT, text);
        let error = load(&sandbox).unwrap_err();
        assert!(
            error.contains(".maestro.toml: ") && error.contains(message),
            "{error}"
        );
    }
}

#[test]
fn a_wrong_setting_allows_the_stop_and_fails_the_check() {
    let mut sandbox = after("echo x >> README");
    sandbox.set("MAESTRO_CI_CHECK_BLOCK", "maybe");
    let message = "MAESTRO_CI_CHECK_BLOCK: `maybe` is not 0, 1, true or false";
    assert_allows(&Hook::new(&sandbox).stop(), message);
    let ran = maestro(&sandbox, &["check"]);
    assert_eq!(
        (ran.code, ran.stderr),
        (Some(2), format!("maestro: {message}\n"))
    );
}

#[test]
fn an_agent_cannot_switch_the_gate_off() {
    let mut sandbox = Sandbox::new().with_repo();
    sandbox.write(USER, "headless_only = false");
    sandbox.set("CLAUDE_CODE_SESSION_ATTENDED", "1");
    let payload = |event| Hook::new(&sandbox).payload(event);
    let send = |event| {
        run_with_input(
            &mut sandbox.command(env!("CARGO_BIN_EXE_stop-validator")),
            payload(event),
        )
    };
    send("SessionStart");
    sandbox.write(USER, "headless_only = true\nbroken");
    sandbox.write(PROJECT, "max_continuations = 0\nignore = ['*']");
    assert_blocks(&send("Stop"), ".maestro.toml");
    assert_eq!(
        maestro(&sandbox, &["check", "--session", "last"]).code,
        Some(1)
    );
}

#[test]
fn the_published_schema_is_current() {
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(Settings)).unwrap() + "\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/maestro.schema.json");
    assert!(
        std::fs::read_to_string(path).unwrap() == schema,
        "docs/maestro.schema.json should be:\n{schema}"
    );
}

proptest! {
    #[test]
    fn no_file_or_variable_crashes_the_reader(
        text in r#"((scope|ignore|verify|\[\[verify\]\]|run|schema|é| = |\[|\]|\{|\}|"|'|\*|1|-|,|\.|\n|\r)){0,14}"#,
    ) {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join(".maestro.toml"), &text).unwrap();
        let from_file = Files::read(&Env::default(), Some(dir.path())).err();
        let from_variable = Files::default().settings(&Env::default().with("MAESTRO_IGNORE", &text)).err();
        for error in from_file.iter().chain(&from_variable) {
            prop_assert!(!error.to_string().contains(char::is_control));
        }
    }
}
