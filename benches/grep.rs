//! The Grep tool against `rg`, on one tree. Each search is first checked to give the same lines.
//!
//! The tree is the source of this crate's dependencies, or the directory given as an argument.

mod support;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use maestro::agent::Agent;
use serde_json::{Value, json};
use support::sandbox::{Sandbox, run};
use support::{Scores, medians, row};

const ROUNDS: usize = 7;
const TARGET: f64 = 1.5;

/// Each search as Grep's input and as flags.
fn searches() -> [(&'static str, Value, &'static [&'static str]); 6] {
    let content = |pattern: &str| json!({"pattern": pattern, "output_mode": "content"});
    [
        ("a word, files", json!({"pattern": "PoisonError"}), &["-l"]),
        ("a word, lines", content("PoisonError"), &["-n"]),
        (
            "any case, counts",
            json!({"pattern": "deadlock", "-i": true, "output_mode": "count"}),
            &["-ic"],
        ),
        ("no literal, lines", content(r"\b[A-Z][a-z]{15}\b"), &["-n"]),
        (
            "one type, context",
            json!({"pattern": r"impl Drop for \w+Guard", "type": "rust", "-C": 2, "output_mode": "content"}),
            &["-nC2", "-trust"],
        ),
        (
            "across lines",
            json!({"pattern": r"unsafe \{\s+drop\(", "multiline": true}),
            &["-lU"],
        ),
    ]
}

/// Where Cargo has unpacked the dependencies.
fn dependencies() -> PathBuf {
    let arguments = [
        "metadata",
        "--format-version=1",
        "--offline",
        "--filter-platform=host-tuple",
    ];
    let ran = run(Command::new(env!("CARGO")).args(arguments));
    let metadata: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let package = packages
        .find(|package| package["name"] == "ignore")
        .unwrap();
    let manifest = Path::new(package["manifest_path"].as_str().unwrap());
    manifest.ancestors().nth(2).unwrap().to_owned()
}

fn main() -> ExitCode {
    let given = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let tree = given
        .map_or_else(dependencies, PathBuf::from)
        .canonicalize()
        .unwrap();
    let sandbox = Sandbox::new();
    let rg = |flags: &[&str]| run(sandbox.command("rg").args(flags).arg(&tree)).stdout;
    let tools = Agent::new("", &tree)
        .env(sandbox.env.clone())
        .tools()
        .unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let grep = |input: &Value| {
        runtime
            .block_on(tools.get("Grep").unwrap().call(input.clone()))
            .text()
    };

    let version = rg(&["--version"]);
    let files = rg(&["--files"]).lines().count();
    println!("{files} files, against {}", version.lines().next().unwrap());
    let mut scores = Scores::default();
    for (name, mut input, flags) in searches() {
        input["head_limit"] = 0.into();
        let flags = [flags, &["-e", input["pattern"].as_str().unwrap()]].concat();
        let sorted = rg(&[
            &flags[..],
            &["--sort=path", "-M2000", "--max-columns-preview"],
        ]
        .concat());
        assert!(!sorted.is_empty(), "{name}: nothing matches in this tree");
        assert!(
            grep(&input).lines().eq(sorted.lines()),
            "{name}: the lines differ"
        );
        // Unsorted, since `rg` sorts by giving up its threads.
        let [theirs, ours] = medians(
            ROUNDS,
            [&mut || drop(rg(&flags)), &mut || drop(grep(&input))],
        );
        println!("{}", row(&format!("{name}: rg"), theirs, theirs));
        scores.at_most(&format!("{name}: Grep"), ours, theirs, TARGET);
    }
    scores.exit_code()
}
