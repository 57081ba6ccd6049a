//! The notes that belong to no kind of finding: what was not looked at, and why.

use super::names::number_of;
use super::rule::Remark;
use crate::forge::model::{Gap, Omission, Part};
use crate::gate::facts::model::{
    ChangeFacts, Facts, ForgeFacts, ForgeProblem, Obstacle, Predecessor, TreeFacts,
};
use crate::gate::settings::keys::Settings;
use crate::untrusted::safe::{SafeText, text};

pub fn before_trees(facts: &Facts) -> Vec<Remark> {
    let cut_short = facts.evidence.cut_short.clone();
    let mut remarks = Vec::from_iter(cut_short.map(Remark::Unverified));
    remarks.extend(facts.obstacles.iter().filter_map(of_obstacle));
    if facts.baseline_may_hide_work {
        remarks.push(Remark::Unverified(text!(
            "The session's record was damaged or began late, so the work that was unfinished by then \
             may be its own. To see all that is left: maestro check"
        )));
    }
    remarks.extend(facts.ignored_settings.iter().cloned().map(Remark::Note));
    remarks
}

pub fn after_trees(facts: &Facts) -> Vec<Remark> {
    if !facts.is_interrupted {
        return Vec::new();
    }
    vec![Remark::Unverified(text!("The check was interrupted."))]
}

fn of_obstacle(obstacle: &Obstacle) -> Option<Remark> {
    let why = match obstacle {
        // An agent may well work outside any repository, and then nothing is left to commit.
        Obstacle::NoRepository => return None,
        Obstacle::RepositoryGone => text!("The repository that the session started in is gone."),
        Obstacle::ForeignTool(tool) => text!(
            "This is a {tool} repository, which the gate cannot judge.",
            tool = *tool
        ),
        Obstacle::ForeignToolElsewhere { root, tool } => text!(
            "{root} is a {tool} repository, which the gate cannot judge.",
            root = SafeText::path(root),
            tool = *tool
        ),
        Obstacle::Scratch(root) => {
            return Some(Remark::Note(text!(
                "Not counted (a new repository outside the project): {root}",
                root = SafeText::path(root)
            )));
        }
        Obstacle::TooManyTrees(most) => text!(
            "The session has been in more than {most} other work trees, and the rest were not \
             checked. Run in each: maestro check",
            most = *most
        ),
        Obstacle::ProgramsChanged { root, keys } => {
            let keys: Vec<SafeText> = keys.iter().map(|key| SafeText::line(key, 80)).collect();
            text!(
                "git was not run in {root}: the session may have changed a program that git \
                 runs ({keys}). Inspect that setting before you run git there.",
                root = SafeText::path(root),
                keys = SafeText::list(&keys, 300),
            )
        }
    };
    Some(Remark::Unverified(why))
}

pub fn of_tree(tree: &TreeFacts) -> Vec<Remark> {
    let mut remarks: Vec<Remark> = tree.predecessors.iter().map(of_predecessor).collect();
    if let Some(error) = &tree.error {
        remarks.push(Remark::Unverified(error.clone()));
    }
    remarks
}

/// Nobody has been told of the work of a session that died, so a retry must not say `done` over it.
fn of_predecessor(earlier: &Predecessor) -> Remark {
    let files = earlier.files.iter();
    let mut left: Vec<SafeText> = files.map(|path| SafeText::path(path)).collect();
    if earlier.has_unpushed_commit {
        left.insert(0, text!("an unpushed commit"));
    }
    let note = text!(
        "The {host} session {session} had not finished when this one started, and its work is not \
         counted here: {left}. To see what it left: maestro check --session {session}",
        host = SafeText::line(&earlier.host, 40),
        session = SafeText::shell_word(&earlier.session),
        left = SafeText::list(&left, 300),
    );
    if earlier.has_died {
        Remark::Unverified(note)
    } else {
        Remark::Note(note)
    }
}

pub fn of_omitted(step: &str) -> Remark {
    let step = SafeText::escaped(step);
    Remark::Unverified(text!(
        "{step} was not run at this stop, since the level does not ask for it.",
        step
    ))
}

pub fn of_forge(forge: &ForgeFacts, settings: &Settings) -> Vec<Remark> {
    let mut remarks = Vec::new();
    if let Some(problem) = &forge.problem {
        remarks.push(of_problem(problem, forge.change.is_some()));
    }
    if let Some(change) = &forge.change {
        for gap in &change.status.gaps {
            remarks.extend(of_gap(gap, change, settings));
        }
        for Omission { what, cause } in &change.status.omissions {
            remarks.push(Remark::Note(text!(
                "{what} could not be taken into account. {cause}",
                what = *what,
                cause = SafeText::redacted_line(&change.redactor, cause, 200)
            )));
        }
        if let Some(closed) = &change.closed {
            let pull = number_of(change, closed.number);
            remarks.push(if closed.is_merged {
                Remark::Note(text!("{pull} is merged.", pull))
            } else {
                Remark::NeedsHuman(text!("{pull} was closed without being merged.", pull))
            });
        }
    }
    remarks
}

fn of_problem(problem: &ForgeProblem, has_answered: bool) -> Remark {
    match problem {
        ForgeProblem::NotNeeded(forge) => Remark::Note(text!(
            "{forge} was not asked: the settings switch off every check that needs it.",
            forge = *forge
        )),
        ForgeProblem::NotServed(cause) => {
            Remark::Note(text!("CI and reviews were skipped: {cause}.", cause))
        }
        ForgeProblem::UnknownCi { cause, file } => Remark::Unverified(text!(
            "CI was not checked: the repository has {file}, and {cause}. To ignore its CI, set `ci_check_block = false` in .maestro.toml.",
            file = *file,
            cause
        )),
        ForgeProblem::Failed(cause) if has_answered => Remark::Unverified(text!(
            "CI and reviews were not followed to the end: {cause}.",
            cause
        )),
        ForgeProblem::Failed(cause) | ForgeProblem::NoAccess(cause) => {
            Remark::Unverified(text!("CI and reviews were not checked: {cause}.", cause))
        }
        ForgeProblem::NotAsked => Remark::Unverified(text!(
            "CI and reviews were not checked at this stop: the push is an earlier task's."
        )),
    }
}

/// `None` if no rule that is on reads the part that is missing.
fn of_gap(gap: &Gap, change: &ChangeFacts, settings: &Settings) -> Option<Remark> {
    let subject = match gap.part {
        Part::Checks if settings.ci_check_block => text!("CI was"),
        Part::PullRequest if settings.review_feedback_block || settings.pull_request_block => {
            text!("The {pull} was", pull = change.terms.pull_request)
        }
        Part::Issues if settings.open_issues_block => text!("Assigned issues were"),
        _ => return None,
    };
    let cause = SafeText::redacted_line(&change.redactor, &gap.cause, 200);
    Some(Remark::Unverified(text!(
        "{subject} not fully checked: {cause}",
        subject,
        cause
    )))
}
