//! Listing the functions of one run in the hooks' linker script.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use regex::Regex;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/.cargo/hooks.ld");
const HOOK_SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/bin/stop-validator.rs");

/// The names stand between these two marks, and the rest of the script is kept.
const FIRST_MARK: &str = "/* Generated from here by: cargo bench --bench stop -- --order */\n";
const LAST_MARK: &str = "/* End of the generated part. */\n";

/// Makes the command `valgrind` run `executable`, and list the functions that ran in `profile`.
pub fn trace(valgrind: &mut Command, executable: &str, profile: &Path) {
    valgrind
        .args(["--quiet", "--tool=callgrind"])
        .args(["--demangle=no", "--compress-strings=no"])
        .arg(format!("--callgrind-out-file={}", profile.display()))
        .arg(executable);
}

pub fn write_script(profile: &Path) {
    let function = Regex::new(r"(?m)^fn=([A-Za-z_][\w.$]*)").unwrap();
    // The hashes in a Rust symbol change with the compiler and with any dependency.
    let symbol_hash = Regex::new(r"17h[0-9a-f]{16}E.*").unwrap();
    let crate_hash = Regex::new(r"Cs[0-9A-Za-z]+_").unwrap();

    let profile = fs::read_to_string(profile).unwrap();
    let mut sections = BTreeSet::new();
    for found in function.captures_iter(&profile) {
        let name = symbol_hash.replace(&found[1], "17h*");
        sections.insert(format!(".text.{}\n", crate_hash.replace_all(&name, "Cs*_")));
    }
    assert!(!sections.is_empty(), "the executable must have its symbols");

    let script = fs::read_to_string(SCRIPT).unwrap();
    let (before, rest) = script.split_once(FIRST_MARK).unwrap();
    let (_, after) = rest.split_once(LAST_MARK).unwrap();
    let names = String::from_iter(sections);
    fs::write(
        SCRIPT,
        [before, FIRST_MARK, &names, LAST_MARK, after].concat(),
    )
    .unwrap();
    // Cargo does not watch the script, and would keep the old order.
    let source = File::open(HOOK_SOURCE).unwrap();
    source.set_modified(SystemTime::now()).unwrap();
    println!("Wrote {} names to {SCRIPT}", names.lines().count());
}
