//! `MAESTRO_LOG=debug`, through the executables.

#[path = "../support/mod.rs"]
mod support;

mod files;
mod reasons;
mod text;

use std::path::PathBuf;

use support::sandbox::Sandbox;

const FOLDER: &str = "home/.maestro/debug-log";

fn logging() -> Sandbox {
    let mut sandbox = Sandbox::new().with_repo();
    sandbox.set("MAESTRO_LOG", "debug");
    sandbox
}

/// The files that lines are added to: one, unless the test has run past midnight.
fn log_files(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = sandbox.path(FOLDER).read_dir().unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|suffix| suffix == "log"));
    paths.sort();
    paths
}

fn logged(sandbox: &Sandbox) -> String {
    let files = log_files(sandbox);
    files.iter().map(|path| sandbox.read(path)).collect()
}

/// Asserts that one line of the log holds all of `words`.
#[track_caller]
fn assert_logged(sandbox: &Sandbox, words: &[&str]) {
    let log = logged(sandbox);
    let holds_all = |line: &str| words.iter().all(|word| line.contains(word));
    assert!(log.lines().any(holds_all), "no {words:?} in:\n{log}");
}

/// Asserts that each line starts with a time, a program and its process id, and has no second start.
#[track_caller]
fn assert_whole_lines(log: &str) {
    let start = regex::Regex::new(r"\d{4}-\d\d-\d\dT[\d:.]+Z [a-z-]+\[\d+\] ").unwrap();
    assert!(log.ends_with('\n'));
    for line in log.lines() {
        let starts: Vec<_> = start.find_iter(line).map(|found| found.start()).collect();
        assert_eq!(starts, [0], "{line}");
    }
}
