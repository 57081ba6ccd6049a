//! The nudge rules against made-up, model-labelled messages. The rules were tuned on them, so this
//! guards against a change that loses ground, and measures nothing. `--nocapture` lists the misses.

use maestro::transcripts::Nudge;
use proptest::prelude::*;

use crate::logs::real;

#[test]
fn few_messages_get_another_kind_than_their_label() {
    let (mut false_nudges, mut missed_nudges) = (0, 0);
    for line in real("nudges/messages.tsv").lines() {
        let (label, message) = line.split_once('\t').unwrap();
        let kind = serde_json::to_value(Nudge::of(&message.replace("\\n", "\n"))).unwrap();
        if kind.as_str().unwrap_or("none") == label {
            continue;
        }
        println!("labelled {label}, found {kind}: {message}");
        if label == "none" {
            false_nudges += 1;
        } else {
            missed_nudges += 1;
        }
    }
    assert!(
        false_nudges <= 2 && missed_nudges <= 20,
        "{false_nudges} false, {missed_nudges} missed"
    );
}

proptest! {
    #[test]
    fn an_order_that_names_something_new_is_none(junk in "\\PC{0,40}") {
        prop_assert_eq!(Nudge::of(&format!("keep going {junk} and use sqlite")), None);
    }
}
