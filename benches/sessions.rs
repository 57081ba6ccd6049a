//! `maestro sessions` on 1 GB of logs, against `jq` doing nothing but parse them.
//!
//! The logs repeat the real samples under fresh ids. Their lines are short and nearly all matter,
//! which is the analyzer's worst case: the long tool outputs of real logs are only scanned.

mod support;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::{Duration, SystemTime};

use nix::sys::resource::{UsageWho, getrusage};
use support::sandbox::{Sandbox, fixture, run};
use support::{Scores, medians, row};

const FILES: usize = 500;
const FILE_BYTES: usize = 2_000_000;
const MAX_MEGABYTES: i64 = 100;

/// A sample, its agent's folder, and how many nudges it holds once its task is given.
const SAMPLES: [(&str, &str, u64); 5] = [
    (
        "claude-code/transcript-interactive.jsonl",
        ".claude/projects/p",
        3,
    ),
    (
        "claude-code/transcript-headless.jsonl",
        ".claude/projects/p",
        1,
    ),
    (
        "codex/rollout-code-mode-stop-hook.jsonl",
        ".codex/sessions",
        0,
    ),
    ("droid/session.jsonl", ".factory/sessions/p", 0),
    (
        "pi/sessions/headless-gate-errors.jsonl",
        ".pi/agent/sessions/p",
        0,
    ),
];

struct Corpus {
    sandbox: Sandbox,
    paths: Vec<PathBuf>,
    nudges: u64,
}

impl Corpus {
    fn new(files: usize) -> Self {
        let sandbox = Sandbox::inside(env!("CARGO_TARGET_TMPDIR").as_ref());
        let (mut paths, mut nudges) = (Vec::new(), 0);
        for (file, (name, folder, each)) in (0..files).zip(SAMPLES.iter().cycle()) {
            let sample = fs::read_to_string(fixture(name)).unwrap();
            let (first, rest) = sample.split_once('\n').unwrap();
            let mut log = format!("{first}\n");
            while log.len() < FILE_BYTES {
                let fresh = format!("id\":\"{file}-{}-", log.len());
                log += &rest.replace("id\":\"", &fresh);
                nudges += each;
            }
            paths.push(sandbox.write(format!("home/{folder}/{file}.jsonl"), log));
        }
        Self {
            sandbox,
            paths,
            nudges,
        }
    }

    fn sessions(&self, arguments: &[&str]) -> String {
        succeed(
            self.sandbox
                .command(env!("CARGO_BIN_EXE_maestro"))
                .arg("sessions")
                .args(arguments),
        )
    }

    fn count_nudges(&self) {
        let trend: serde_json::Value =
            serde_json::from_str(&self.sessions(&["--nudges", "--json"])).unwrap();
        assert_eq!(trend["nudges"], self.nudges);
    }

    fn parse_with_jq(&self) {
        succeed(self.sandbox.command("jq").arg("empty").args(&self.paths));
    }

    /// Makes all logs but one a year old.
    fn age(&self) {
        let then = SystemTime::now() - Duration::from_hours(365 * 24);
        for path in &self.paths[1..] {
            File::open(path).unwrap().set_modified(then).unwrap();
        }
    }
}

fn succeed(command: &mut Command) -> String {
    let ran = run(command);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    ran.stdout
}

fn main() -> ExitCode {
    let (whole, tenth) = (Corpus::new(FILES), Corpus::new(FILES / 10));
    whole.age();
    whole.count_nudges();
    // Linux counts in KiB, and jq has not run yet.
    let megabytes = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss() * 1024 / 1_000_000;
    let [all, part, recent, jq] = medians(
        5,
        [
            &mut || whole.count_nudges(),
            &mut || tenth.count_nudges(),
            &mut || drop(whole.sessions(&["--list", "--since", "1w"])),
            &mut || whole.parse_with_jq(),
        ],
    );

    let mut scores = Scores::default();
    println!("1 GB in {FILES} logs, with {} nudges", whole.nudges);
    println!("{}", row("jq empty", jq, jq));
    scores.at_most("--nudges", all, jq, 1.0 / 11.0);
    scores.at_most("--nudges, against a tenth of the logs", all, part, 12.0);
    scores.at_most("--list --since, against reading all", recent, all, 0.05);
    println!("  peak memory {megabytes} MB, target under {MAX_MEGABYTES} MB");
    if megabytes < MAX_MEGABYTES {
        scores.exit_code()
    } else {
        ExitCode::FAILURE
    }
}
