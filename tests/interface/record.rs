//! Facts about the executables, and the files that record them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// How a fact starts that binds the caller. Such a fact may go, and may not be added.
pub const REQUIRES: &str = "requires ";

const ADVICE: &str = "Scripts and installed hooks rely on these. Keep the old form working, and add \
    the new one beside it. See docs/maintainers/compatibility.md.";

/// Lines of text that a compatible change leaves as they are, by what they are about.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Facts(BTreeMap<String, BTreeSet<String>>);

impl Facts {
    pub fn add(&mut self, subject: &str, fact: impl Into<String>) {
        let facts = self.0.entry(subject.to_owned()).or_default();
        facts.insert(fact.into());
    }

    /// Fails if these facts break the record `name`.
    pub fn keep_record(&self, name: &str) {
        let file = format!("tests/interface/records/{name}.txt");
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(&file);
        if std::env::var_os("INTERFACE_RECORD").is_some_and(|value| value == "1") {
            fs::write(&path, self.to_text()).unwrap();
        }
        let recorded = Self::from_text(&fs::read_to_string(path).unwrap_or_default());
        assert!(
            !recorded.0.is_empty(),
            "{file} is missing or empty: restore it from git"
        );
        let breaks = self.breaks(&recorded).join("\n");
        assert!(
            breaks.is_empty(),
            "A promise in {file} is broken:\n\n{breaks}\n\n{ADVICE}"
        );
    }

    fn breaks(&self, recorded: &Self) -> Vec<String> {
        let mut breaks = Vec::new();
        for (subject, before) in &recorded.0 {
            let Some(now) = self.0.get(subject) else {
                breaks.push(format!("{subject}: is gone"));
                continue;
            };
            for fact in before.difference(now) {
                if !fact.starts_with(REQUIRES) && !has_gained_a_value(fact, now) {
                    breaks.push(format!("{subject}: no longer true: {fact}"));
                }
            }
            for fact in now.difference(before) {
                if fact.starts_with(REQUIRES) {
                    breaks.push(format!("{subject}: newly {fact}"));
                }
            }
        }
        breaks
    }

    fn to_text(&self) -> String {
        let mut lines = Vec::new();
        for (subject, facts) in &self.0 {
            lines.push(format!("# {subject}"));
            lines.extend(facts.iter().cloned());
            lines.push(String::new());
        }
        lines.join("\n")
    }

    fn from_text(text: &str) -> Self {
        let (mut facts, mut subject) = (Self::default(), "");
        for line in text.lines().filter(|line| !line.is_empty()) {
            match line.strip_prefix("# ") {
                Some(heading) => subject = heading,
                None => facts.add(subject, line),
            }
        }
        facts
    }
}

/// Of a key that was null, only its presence is promised.
fn has_gained_a_value(fact: &str, now: &BTreeSet<String>) -> bool {
    let Some(key) = fact.strip_suffix(" is null") else {
        return false;
    };
    let start = format!("{key} is ");
    now.iter().any(|fact| fact.starts_with(&start))
}

#[test]
fn a_null_may_gain_a_value_and_may_not_go() {
    let recorded = Facts::from_text("# a\n.x is null");
    let breaks = |text| Facts::from_text(text).breaks(&recorded);
    assert_eq!(breaks("# a\n.x is a string"), [""; 0]);
    assert_eq!(breaks("# a\n.y is null"), ["a: no longer true: .x is null"]);
}

#[test]
fn only_a_lost_fact_or_a_new_requirement_is_a_break() {
    let recorded = Facts::from_text("# a\nexits 0\nrequires --x\n# b\nexits 1");
    assert_eq!(Facts::from_text(&recorded.to_text()), recorded);
    let breaks = |text| Facts::from_text(text).breaks(&recorded);
    assert_eq!(
        breaks("# a\nexits 0\nhas .new\n# b\nexits 1\n# c\nrequires --y"),
        [""; 0]
    );
    assert_eq!(
        breaks("# a\nexits 2\nrequires --x\nrequires --y"),
        [
            "a: no longer true: exits 0",
            "a: newly requires --y",
            "b: is gone"
        ]
    );
}
