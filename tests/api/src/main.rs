//! Records Maestro's public API, or checks it against the record. `run.sh` calls it as
//! `maestro-api check|record RECORD FEATURE.json...`, with rustdoc's output for each feature alone.

mod facts;

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Each fact, with the features that make it true.
type Api = BTreeMap<String, BTreeSet<String>>;

const HEADING: &str = "# Features: ";

const ADVICE: &str = "\
Programs written against the last release would no longer compile. Keep the old item as it was, and
add the new one beside it. A new variant goes at the end of its enum, and a new trait method needs a
default. See docs/maintainers/compatibility.md.";

fn main() -> Result<ExitCode> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [command, record, files @ ..] if command == "record" => {
            fs::write(record, to_text(&read_rustdoc(files)?))?;
            Ok(ExitCode::SUCCESS)
        }
        [command, record, files @ ..] if command == "check" => {
            let recorded = from_text(&fs::read_to_string(record)?);
            if recorded.is_empty() {
                return Err(format!("{record} is empty: restore it from git").into());
            }
            let breaks = breaks(&recorded, &read_rustdoc(files)?);
            if breaks.is_empty() {
                println!(
                    "The public API keeps all {} recorded facts.",
                    recorded.len()
                );
                return Ok(ExitCode::SUCCESS);
            }
            eprintln!(
                "The public API has broken:\n\n{}\n\n{ADVICE}",
                breaks.join("\n")
            );
            Ok(ExitCode::FAILURE)
        }
        _ => Err("usage: tests/api/run.sh [record [SOURCE]]".into()),
    }
}

fn read_rustdoc(files: &[String]) -> Result<Api> {
    let mut api = Api::new();
    for file in files.iter().map(Path::new) {
        let feature = file.file_stem().unwrap_or_default().to_string_lossy();
        for fact in facts::read(file)? {
            api.entry(fact).or_default().insert(feature.to_string());
        }
    }
    Ok(api)
}

fn breaks(recorded: &Api, current: &Api) -> Vec<String> {
    let mut breaks = Vec::new();
    for (fact, features) in recorded {
        match current.get(fact) {
            // Giving a method a default breaks nobody.
            None if facts::requiring_trait(fact).is_some() => {}
            None => breaks.push(format!("no longer true: {fact}")),
            Some(now) => {
                for feature in features.difference(now) {
                    breaks.push(format!("no longer true with the feature {feature}: {fact}"));
                }
            }
        }
    }
    for fact in current.keys() {
        let is_of_old_trait =
            facts::requiring_trait(fact).is_some_and(|name| recorded.contains_key(name));
        if is_of_old_trait && !recorded.contains_key(fact) {
            breaks.push(format!("newly required: {fact}"));
        }
    }
    breaks
}

/// A section for each set of features, so that no fact is written twice.
fn to_text(api: &Api) -> String {
    let mut sections: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for (fact, features) in api {
        let features: Vec<&str> = features.iter().map(String::as_str).collect();
        sections.entry(features.join(" ")).or_default().push(fact);
    }
    let sections: Vec<String> = sections
        .iter()
        .map(|(features, facts)| format!("{HEADING}{features}\n{}\n", facts.join("\n")))
        .collect();
    sections.join("\n")
}

fn from_text(text: &str) -> Api {
    let (mut api, mut features) = (Api::new(), BTreeSet::new());
    for line in text.lines().filter(|line| !line.is_empty()) {
        if let Some(names) = line.strip_prefix(HEADING) {
            features = names.split(' ').map(str::to_owned).collect();
        } else {
            api.insert(line.to_owned(), features.clone());
        }
    }
    api
}
