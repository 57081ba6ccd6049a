//! Applying the rules to the facts, and putting what they say into a report.

use std::path::Path;
use std::time::Duration;

use super::rule::{Judge, Remark, Rule};
use super::{caveats, command};
use crate::gate::facts::model::{Facts, Obstacle, Step, StepRecord, StepState, TreeFacts};
use crate::gate::report::{Check, Finding, Outcome, Report};
use crate::gate::settings::keys::Settings;
use crate::ids::BranchName;
use crate::untrusted::safe::{SafeText, text};

/// Where a finding is, if that is not where the agent is.
#[derive(Clone, Copy, Default)]
struct Place<'a> {
    tree: Option<&'a Path>,
    branch: Option<&'a BranchName>,
}

/// A remark, with the rule that made it and the place that it is about.
struct Entry<'a> {
    /// `None` for a caveat, which is never a finding.
    rule: Option<&'a Rule>,
    place: Place<'a>,
    remark: Remark,
    /// Whether a terminal has a line of its own for it, or needs none.
    is_told_elsewhere: bool,
}

/// What those of `rules` that are on make of `facts`.
pub fn judge(rules: &[Rule], facts: &Facts, settings: &Settings) -> Report {
    let (entries, checks) = apply(rules, facts, settings);
    report(entries, checks)
}

/// The note that most needs a person's eye, leaving aside what the forge said.
pub fn local_concern(rules: &[Rule], facts: &Facts, settings: &Settings) -> Option<SafeText> {
    let (entries, _) = apply(rules, facts, settings);
    let local = entries.into_iter().filter(|entry| !entry.is_told_elsewhere);
    let concerns = local.filter_map(|entry| match entry.remark {
        Remark::NeedsHuman(note) => Some((0, entry.place.name_tree(note))),
        Remark::Unverified(note) => Some((1, entry.place.name_tree(note))),
        Remark::Finding { .. } | Remark::Note(_) => None,
    });
    concerns.min_by_key(|(rank, _)| *rank).map(|(_, note)| note)
}

fn apply<'a>(
    rules: &'a [Rule],
    facts: &'a Facts,
    settings: &Settings,
) -> (Vec<Entry<'a>>, Vec<Check>) {
    let rules = turned_on(rules, settings);
    let mut entries = from_caveats(caveats::before_trees(facts), Place::default());
    let mut checks = Vec::new();
    let is_no_repository = |obstacle| matches!(obstacle, &Obstacle::NoRepository);
    if facts.obstacles.iter().any(is_no_repository) {
        checks.push(Check {
            name: "git".to_owned(),
            outcome: None,
            skipped: Some("this is not a git repository".to_owned()),
            duration: Duration::ZERO,
        });
    }
    for tree in &facts.trees {
        for record in &tree.steps {
            let mut found = judge_step(&rules, tree, record, settings);
            for entry in &mut found {
                entry.is_told_elsewhere =
                    record.step == Step::Forge || record.state == StepState::Omitted;
            }
            checks.push(row(record, &found));
            entries.extend(found);
        }
        entries.extend(from_caveats(caveats::of_tree(tree), Place::of(tree)));
    }
    for rule in rules {
        if let Judge::Session(judge) = rule.judge {
            for remark in judge(facts, outcome_of(&entries)) {
                entries.push(Entry {
                    rule: Some(rule),
                    place: Place::default(),
                    remark,
                    is_told_elsewhere: false,
                });
            }
        }
    }
    entries.extend(from_caveats(caveats::after_trees(facts), Place::default()));
    (entries, checks)
}

/// Whether the facts of the work trees, as far as they are gathered, hold a finding.
pub fn has_finding_in_trees(rules: &[Rule], facts: &Facts, settings: &Settings) -> bool {
    let rules = turned_on(rules, settings);
    facts.trees.iter().any(|tree| {
        tree.steps.iter().any(|record| {
            outcome_of(&judge_step(&rules, tree, record, settings)) == Outcome::WorkRemains
        })
    })
}

fn turned_on<'a>(rules: &'a [Rule], settings: &Settings) -> Vec<&'a Rule> {
    rules.iter().filter(|rule| (rule.is_on)(settings)).collect()
}

fn judge_step<'a>(
    rules: &[&'a Rule],
    tree: &'a TreeFacts,
    record: &StepRecord,
    settings: &Settings,
) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    let mut place = Place::of(tree);
    if record.step == Step::Forge {
        place.branch = tree.forge.left_branch.as_ref();
        entries = from_caveats(caveats::of_forge(&tree.forge, settings), place);
    }
    match record.state {
        StepState::Skipped(_) => return entries,
        StepState::Omitted => return from_caveats(vec![caveats::of_omitted(&record.name)], place),
        StepState::Complete | StepState::Failed => {}
    }
    for &rule in rules {
        let remarks = match (rule.judge, record.step, &tree.forge.change) {
            (Judge::Local(own_step, judge), step, _) if own_step == step => judge(&tree.local),
            (Judge::Verify(judge), Step::Verify(Some(index)), _) => judge(&tree.verify[index]),
            (Judge::Forge(judge), Step::Forge, Some(change)) => judge(change, settings),
            _ => continue,
        };
        entries.extend(remarks.into_iter().map(|remark| Entry {
            rule: Some(rule),
            place,
            remark,
            is_told_elsewhere: false,
        }));
    }
    entries
}

fn from_caveats(remarks: Vec<Remark>, place: Place<'_>) -> Vec<Entry<'_>> {
    let entry = |remark| Entry {
        rule: None,
        place,
        remark,
        is_told_elsewhere: false,
    };
    remarks.into_iter().map(entry).collect()
}

fn row(record: &StepRecord, entries: &[Entry]) -> Check {
    let (outcome, skipped) = match &record.state {
        StepState::Complete => (Some(outcome_of(entries)), None),
        StepState::Failed | StepState::Omitted => (Some(Outcome::Unverified), None),
        StepState::Skipped(why) => (None, Some(why.clone())),
    };
    Check {
        name: record.name.clone(),
        outcome,
        skipped,
        duration: record.duration,
    }
}

fn outcome_of(entries: &[Entry]) -> Outcome {
    let outcomes = entries.iter().map(|entry| entry.remark.outcome());
    outcomes
        .min_by_key(|outcome| outcome.rank())
        .unwrap_or(Outcome::Done)
}

fn report(entries: Vec<Entry>, checks: Vec<Check>) -> Report {
    let outcome = outcome_of(&entries);
    let (mut findings, mut notes) = (Vec::new(), Vec::new());
    for Entry {
        rule,
        place,
        remark,
        ..
    } in entries
    {
        let calls_for = remark.outcome();
        match remark {
            Remark::Finding {
                summary,
                detail,
                once,
            } => {
                let rule = rule.expect("a caveat is never a finding");
                let (summary, detail) = place.introduce(summary, detail);
                let finding = Finding {
                    kind: rule.kind,
                    summary: summary.into(),
                    detail: detail.into(),
                    once,
                };
                findings.push((rule.urgency, finding));
            }
            Remark::NeedsHuman(note) | Remark::Unverified(note) | Remark::Note(note) => {
                notes.push((calls_for, String::from(place.name_tree(note))));
            }
        }
    }
    findings.sort_by_key(|(urgency, _)| *urgency);
    // A host may show only the first note, so those that explain the outcome lead.
    notes.sort_by_key(|(calls_for, _)| (*calls_for == Outcome::Done, *calls_for != outcome));
    Report::new(
        outcome,
        findings.into_iter().map(|(_, finding)| finding).collect(),
        notes.into_iter().map(|(_, note)| note).collect(),
        checks,
    )
}

impl<'a> Place<'a> {
    fn of(tree: &'a TreeFacts) -> Self {
        let mut place = Self::default();
        if tree.is_elsewhere {
            place.tree = Some(&tree.root);
        }
        place
    }

    /// A finding's summary and detail, with where it is and how to get there.
    fn introduce(self, mut summary: SafeText, mut detail: SafeText) -> (SafeText, SafeText) {
        if let Some(branch) = self.branch {
            let name = SafeText::name(branch.to_os_string());
            summary = text!("On {name}: {summary}", name, summary);
            let git = self.tree.map_or(text!("git"), command::git_in);
            detail = text!(
                "Go back to it first: {switch}\n{detail}",
                switch = command::switch(&git, branch),
                detail
            );
        }
        (self.name_tree(summary), detail)
    }

    fn name_tree(self, said: SafeText) -> SafeText {
        match self.tree {
            Some(root) => text!("In {root}: {said}", root = SafeText::path(root), said),
            None => said,
        }
    }
}
