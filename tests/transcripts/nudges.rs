//! The nudge rules against model-labelled messages. `--nocapture` shows the figures and the misses.

use std::collections::HashSet;

use maestro::transcripts::Nudge;
use proptest::prelude::*;

use crate::logs::real;

#[derive(Debug, Default)]
struct Score {
    messages: u32,
    nudges: u32,
    flagged: u32,
    found: u32,
    same_kind: u32,
}

fn assert_accurate(set: &str) -> Score {
    let mut score = Score::default();
    let lines = real(&format!("nudges/{set}.tsv"));
    for line in lines.lines() {
        let (label, message) = line.split_once('\t').unwrap();
        let kind = Nudge::of(&message.replace("\\n", "\n"));
        let same = serde_json::to_value(kind)
            .unwrap()
            .as_str()
            .unwrap_or("none")
            == label;
        if !same {
            println!("{set}: labelled {label}, found {kind:?}: {message}");
        }
        let (is_nudge, flagged) = (label != "none", kind.is_some());
        score.messages += 1;
        score.nudges += u32::from(is_nudge);
        score.flagged += u32::from(flagged);
        score.found += u32::from(is_nudge && flagged);
        score.same_kind += u32::from(is_nudge && same);
    }
    let precision = f64::from(score.found) / f64::from(score.flagged);
    let recall = f64::from(score.found) / f64::from(score.nudges);
    println!("{set}: precision {precision:.3}, recall {recall:.3}, {score:?}");
    assert!(precision >= 0.95 && recall >= 0.85);
    score
}

#[test]
fn the_rules_fit_the_messages_they_were_tuned_on() {
    assert_accurate("development");
}

proptest! {
    #[test]
    fn a_nudge_that_names_something_new_is_none(junk in "\\PC{0,40}") {
        prop_assert_eq!(Nudge::of(&format!("keep going {junk} sqlite")), None);
    }
}

/// Change the rules for one of these messages, and the set has to be replaced by a fresh one.
#[test]
fn the_rules_hold_for_messages_they_were_not_tuned_on() {
    let development = real("nudges/development.tsv");
    let message = |line: &str| line.split_once('\t').unwrap().1.to_lowercase();
    let tuned_on: HashSet<String> = development.lines().map(message).collect();
    for set in ["blind", "held-out"] {
        let lines = real(&format!("nudges/{set}.tsv"));
        assert!(lines.lines().all(|line| !tuned_on.contains(&message(line))));
        assert!(assert_accurate(set).messages >= 300);
    }
}
