//! Subcommands, flags and arguments, as `--help` lists them.

use regex::Regex;

use crate::project;
use crate::record::{Facts, REQUIRES};
use crate::support::build::EXECUTABLES;
use crate::support::sandbox::Sandbox;

/// No help lists it, but the Pi extension that an earlier release installed calls it.
const HIDDEN: &str = "mpo-extension pi";

#[test]
fn subcommands_and_flags_stay() {
    let (sandbox, mut facts) = (project(), Facts::default());
    for command in EXECUTABLES.into_iter().chain([HIDDEN]) {
        observe(&sandbox, command, &mut facts);
    }
    facts.keep_record("commands");
}

fn observe(sandbox: &Sandbox, command: &str, facts: &mut Facts) {
    // The short help has one line for each entry.
    let help = sandbox.shell(&format!("{command} -h")).stdout;
    let (mut section, mut position) = ("", 0);
    for line in help.lines() {
        if let Some(usage) = line.strip_prefix("Usage: ") {
            for flag in required_flags(usage) {
                facts.add(command, format!("{REQUIRES}{flag}"));
            }
        }
        let Some(entry) = line.strip_prefix("  ") else {
            section = line;
            continue;
        };
        let entry = entry.trim_start();
        let names = entry.split("  ").next().unwrap();
        if section == "Commands:" {
            facts.add(command, format!("has the subcommand {names}"));
            if names != "help" {
                observe(sandbox, &format!("{command} {names}"), facts);
            }
        } else if entry.starts_with('-') {
            let (flags, value) = split_value(names);
            for flag in flags.split(", ") {
                facts.add(command, format!("takes {flag}{value}"));
                add_choices(facts, command, flag, entry);
            }
        } else if section == "Arguments:" {
            position += 1;
            let argument = format!("argument {position}");
            facts.add(command, format!("takes {argument}"));
            if names.ends_with("...") {
                facts.add(command, format!("takes {argument} many times"));
            }
            if names.starts_with('<') {
                facts.add(command, format!("{REQUIRES}{argument}"));
            }
            add_choices(facts, command, &argument, entry);
        }
    }
}

/// The flags in a line of usage that stand outside square brackets.
fn required_flags(usage: &str) -> Vec<&str> {
    let (mut flags, mut depth) = (Vec::new(), 0);
    for word in usage.split(' ') {
        depth += word.matches('[').count();
        if depth == 0 && word.trim_start_matches('<').starts_with('-') {
            flags.push(word);
        }
        depth -= word.matches(']').count();
    }
    flags
}

/// Splits `-n, --limit <LIMIT>`. What the help calls the value is not promised.
fn split_value(names: &str) -> (&str, &str) {
    if let Some((flags, _)) = names.split_once(" <") {
        (flags, " VALUE")
    } else if let Some((flags, _)) = names.split_once(" [") {
        (flags, " [VALUE]")
    } else {
        (names, "")
    }
}

fn add_choices(facts: &mut Facts, command: &str, name: &str, entry: &str) {
    let choices = Regex::new(r"\[possible values: ([^\]]*)\]").unwrap();
    if let Some(found) = choices.captures(entry) {
        for choice in found[1].split(", ") {
            facts.add(command, format!("takes {name} = {choice}"));
        }
    }
}
