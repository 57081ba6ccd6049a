//! What `maestro check` leaves for a GitHub Actions workflow: a job summary and an output.

use std::fs::OpenOptions;
use std::io::Write;

use anstream::eprintln;

use crate::Env;
use crate::gate::Report;
use crate::untrusted::{self, head};
use crate::vars;

/// GitHub drops a step's summary that passes 1 MB.
const MAX_SECTION_BYTES: usize = 200_000;

/// A file that cannot be written is reported, and changes nothing about the outcome.
pub fn publish(report: &Report, env: &Env) {
    if env.get(vars::GITHUB_ACTIONS) != Some("true") {
        return;
    }
    let output = format!("outcome={}\n", report.outcome);
    for (variable, text) in [
        (vars::GITHUB_OUTPUT, output),
        (vars::GITHUB_STEP_SUMMARY, summary(report)),
    ] {
        let Some(path) = env.path(variable) else {
            continue;
        };
        let file = OpenOptions::new().append(true).create(true).open(&path);
        if let Err(error) = file.and_then(|mut file| file.write_all(text.as_bytes())) {
            let path = untrusted::name(&path.to_string_lossy());
            eprintln!("maestro: cannot write {variable} ({path}): {error}");
        }
    }
}

fn summary(report: &Report) -> String {
    let findings = report
        .findings
        .iter()
        .flat_map(|finding| [&finding.summary, &finding.detail]);
    let findings = section("What is left", findings);
    let notes = section("Notes", report.notes.iter());
    format!("\n## Maestro: `{}`\n{findings}{notes}", report.outcome)
}

/// An indented code block renders no link, image or HTML, and has no fence for the text to close.
fn section<'a>(title: &str, texts: impl Iterator<Item = &'a String>) -> String {
    let lines = texts.flat_map(|text| text.lines());
    let block: String = lines.flat_map(|line| ["\n    ", line]).collect();
    if block.is_empty() {
        return block;
    }
    format!("\n### {title}\n{}\n", head(&block, MAX_SECTION_BYTES))
}
