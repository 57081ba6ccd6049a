//! What the gate reads: payloads, settings, git's output, workflows, CI logs, comments and Codex's
//! rollouts.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use maestro::Env;
use maestro::internal::forge::model::File;
use maestro::internal::gate::settings::{Files, PROJECT_FILE};
use maestro::internal::hosts::fuzzing as hosts;
use maestro::internal::parsers::{
    Event, Remote, Repository, Workflows, excerpt, failed_step, failed_steps, git, script_output,
    visible,
};
use maestro::internal::untrusted::Redactor;

use super::{as_windows_saves, assert_line, assert_plain, pick, scratch, write};

pub fn payload(input: &[u8]) {
    let parsed = hosts::payload(input);
    if let Err(message) = &parsed {
        assert_line(message, 400);
    }
    assert_eq!(hosts::payload(&as_windows_saves(input)).ok(), parsed.ok());
}

pub fn settings(input: &[u8]) {
    let read = |content: &[u8]| {
        write(PROJECT_FILE, content);
        let files = Files::read(&Env::default(), Some(scratch()));
        files.inspect_err(|error| assert_line(&error.to_string(), 500))
    };
    if let Ok(files) = read(input) {
        let stored: Files = serde_json::from_str(&serde_json::to_string(&files).unwrap()).unwrap();
        let settings = |files: Files| files.settings(&Env::default()).unwrap();
        let (first, saved) = (
            settings(files),
            settings(read(&as_windows_saves(input)).unwrap()),
        );
        assert_eq!(settings(stored), first);
        // The input may hold carriage returns of its own, and line ends within its strings.
        assert!(
            input.contains(&b'\r') || saved == first,
            "{saved:?}\n{first:?}"
        );
    }
    let names = ["IGNORE", "SCOPE", "MAX_CONTINUATIONS", "CI_CHECK_BLOCK"];
    let name = format!("MAESTRO_{}", names[pick(input, names.len())]);
    let env = Env::default().with(&name, OsStr::from_bytes(input));
    if let Err(error) = Files::default().settings(&env) {
        assert_line(&error.to_string(), 500);
        assert!(error.to_string().starts_with(&name), "{error}");
    }
}

/// The input is read as git's output, and then as a name or a message within such output.
pub fn git(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    git::Status::parse(input);
    git::index_entry(input);
    git::Commit::parse(&text);
    git::parse_log_line(&text);
    git::digests_of_lines(input, &[Path::new("a")]);

    let name = input.rsplit(|&byte| byte == 0).next().unwrap();
    let path = Path::new(OsStr::from_bytes(name));
    for fields in [
        "1 .M N... 1 1 1 a b ",
        "u UU N... 1 1 1 1 a b c ",
        "1 .M SC.. 1 1 1 a a ",
    ] {
        let status = git::Status::parse(&[input, b"\0", fields.as_bytes(), name].concat());
        assert_eq!(status.changes.last().unwrap().path, path);
    }
    let entry = git::index_entry(&[b"100644 ab 0\t", name].concat());
    assert_eq!(entry, Some((path.into(), "100644 ab".into())));
    let moved = git::parse_log_line(&format!("ab HEAD@{{7}} {text}")).unwrap();
    assert_eq!((moved.seconds, &*moved.message), (7, text.trim()));

    let line = input.rsplit(|&byte| byte == b'\n').next().unwrap();
    let digest = |before: &[u8], line: &[u8]| {
        let diff = [
            before,
            b"\ndiff --git \x01 \x01\n+++ \x01\n@@ -0,0 +1 @@\n+",
            line,
        ]
        .concat();
        git::digests_of_lines(&diff, &[Path::new("\x01")])
            .into_values()
            .next()
    };
    if !input.contains(&1) {
        assert_eq!(digest(input, line), digest(b"", line));
        assert_ne!(digest(input, line), digest(input, b"\x01"));
    }
}

pub fn remote(input: &[u8]) {
    let url = String::from_utf8_lossy(input);
    let Some(remote) = Remote::parse(&url) else {
        return;
    };
    let is_bare = |c: char| c.is_ascii_graphic() && !"/@?#\\".contains(c);
    assert!(
        !remote.host.is_empty() && !remote.host.starts_with('-'),
        "{remote:?}"
    );
    assert!(remote.host.chars().all(is_bare), "{remote:?}");
    let Some(repository) = Repository::of(&remote) else {
        return;
    };
    let again = Remote::parse(&format!("https://host/{repository}.git")).unwrap();
    assert_eq!(Repository::of(&again).as_ref(), Some(&repository));
    assert!(!repository.to_string().contains(['%', '?', '#', ' ', '\\']));
}

pub fn ci_log(input: &[u8]) {
    const SECRET: &str = "correct-horse-battery";
    let log = String::from_utf8_lossy(input).replace('\0', SECRET);
    let (redactor, max_bytes) = (Redactor::default().with_secret(SECRET), pick(input, 2000));
    for read in [failed_steps, failed_step, script_output] {
        let shown_of = |log: &str| excerpt(&read(log, &redactor), &redactor, max_bytes);
        let shown = shown_of(&log);
        assert_plain(&shown);
        assert!(shown.len() <= max_bytes);
        assert!(!shown.contains(SECRET), "{shown}");
        if !log.starts_with('\u{feff}') {
            let saved = String::from_utf8(as_windows_saves(log.as_bytes())).unwrap();
            assert_eq!(shown_of(&saved), shown);
        }
    }
}

pub fn workflow(input: &[u8]) {
    let paths = ["src/lib.rs".to_owned(), "docs/a b.md".to_owned()];
    let read = |content: &[u8]| {
        let text = String::from_utf8_lossy(content).into_owned();
        let workflows = Workflows::parse(
            "",
            Some(vec![File {
                path: String::new(),
                text,
            }]),
        );
        let push = Event {
            name: "push",
            types: &[],
            branch: Some("topic"),
            paths: &|| Some(&paths),
        };
        (
            workflows.start_on(&push),
            workflows.tolerance(None, "test (a)"),
        )
    };
    let found = read(input);
    // To YAML, a carriage return alone ends a line too.
    if !input.contains(&b'\r') {
        assert_eq!(read(&as_windows_saves(input)), found);
    }
}

pub fn comment(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let mut source = text.chars();
    for shown in visible(&text).chars() {
        assert!(
            source.any(|other| other == shown),
            "{shown:?} is not the author's"
        );
    }
}

pub fn rollout(input: &[u8]) {
    let read = |content: &[u8]| hosts::resume_flags(&write("rollout.jsonl", content));
    let flags = read(input);
    assert_eq!(read(&as_windows_saves(input)), flags);
    let flags = flags.and_then(|flags| flags.inspect_err(|cause| assert_line(cause, 200)).ok());
    for flag in flags.unwrap_or_default().chunks(2) {
        match (&*flag[0], &*flag[1]) {
            ("-m", _) | ("-s", "read-only" | "workspace-write" | "danger-full-access") => {}
            ("-c", setting) => assert_eq!(toml_edit::Document::parse(setting).unwrap().len(), 1),
            other => panic!("an unknown flag: {other:?}"),
        }
    }
}
