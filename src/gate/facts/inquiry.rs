//! Asking the forge, and asking again while there is something to wait for.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::change::Completion;
use super::checkout::GitCheckout;
use super::model::{ChangeFacts, ForgeFacts, ForgeProblem, Step, StepState, TreeFacts};
use super::stray;
use super::subject::Subject;
use super::work_tree::WorkTree;
use crate::forge::model::{Awaited, CheckState, Pending, Reading};
use crate::forge::{self, AccessError, CI_CONFIGURATIONS, ForgeError, Turn};
use crate::gate::settings::keys::Settings;
use crate::repo;
use crate::untrusted::safe::SafeText;

/// A forge may only start to work out whether a pull request conflicts when it is first asked,
/// and an outage in a further request is often over at once.
const SECOND_LOOK_PAUSE: Duration = Duration::from_secs(2);

/// How long to go on polling, and for what.
pub struct Wait<'a> {
    pub limit: Duration,
    /// Says what an answer leaves to wait for. That is for the rules to decide.
    pub pending: &'a dyn Fn(&ChangeFacts, &Settings) -> Pending,
}

/// Fills in `facts.forge`.
pub fn gather(
    tree: &WorkTree,
    subject: &Subject,
    wait: &Wait,
    heard: &BTreeSet<String>,
    facts: &mut TreeFacts,
) -> Result<(), repo::Error> {
    let git_says_pushed = subject.is_pushed(tree, &facts.local)?;
    let began = Instant::now();
    let (name, found) = ask(tree, subject, wait, heard, git_says_pushed);
    let state = match &found.problem {
        Some(ForgeProblem::NotNeeded(_)) => {
            StepState::Skipped("the settings switch off every check that needs it".to_owned())
        }
        Some(ForgeProblem::NotServed(_)) => {
            StepState::Skipped("the remote is not known to be on it".to_owned())
        }
        _ => StepState::Complete,
    };
    facts.record_step(Step::Forge, name, state, began.elapsed());
    facts.forge = found;

    let branch = subject.tip.branch;
    if branch != tree.snapshot.status.branch.as_ref() {
        facts.forge.left_branch = branch.cloned();
    }
    // git may have failed to reach a remote that the forge's API speaks for.
    if let Some(change) = &facts.forge.change
        && change.is_published()
        && subject.is_branch_tip
    {
        let unpushed = &mut facts.local.unpushed;
        unpushed.retain(|work| work.branch.as_ref() != branch);
    }
    Ok(())
}

/// Where `asked` has shown no pull request, looks for an open one that HEAD has missed. If there is
/// one, the answer about it takes the place of the last step's.
pub fn gather_left_pull_request(
    tree: &WorkTree,
    asked: Option<&Subject>,
    facts: &mut TreeFacts,
) -> Result<(), repo::Error> {
    let has_pull_request =
        |change: &ChangeFacts| change.status.pull_request.is_some() || change.closed.is_some();
    if !tree.settings.unpushed_commits_block
        || facts.forge.left_branch.is_some()
        || facts.forge.change.as_ref().is_some_and(has_pull_request)
    {
        return Ok(());
    }
    let Some(subject) = Subject::left_behind(tree, asked) else {
        return Ok(());
    };
    if subject.tip.branch.is_some_and(stray::is_long_lived)
        || !subject.is_pushed(tree, &facts.local)?
    {
        return Ok(());
    }
    let began = Instant::now();
    let once = Wait {
        limit: Duration::ZERO,
        pending: &|_, _| Pending::Nothing,
    };
    let (name, found) = ask(tree, &subject, &once, &BTreeSet::new(), true);
    let is_left =
        |change: &ChangeFacts| change.stray.is_some() && change.status.pull_request.is_some();
    if found.change.as_ref().is_some_and(is_left) {
        let earlier = facts
            .steps
            .pop()
            .map_or(Duration::ZERO, |step| step.duration);
        facts.record_step(
            Step::Forge,
            name,
            StepState::Complete,
            earlier + began.elapsed(),
        );
        facts.forge = found;
    }
    Ok(())
}

/// The forge's name, and what its token can read.
pub fn inspect(
    tree: &WorkTree,
    subject: &Subject,
) -> Result<(&'static str, Vec<Reading>), AccessError> {
    let forge = forge::connect(&subject.urls, tree.context.caller())?;
    let mut readings = forge.inspect(&GitCheckout::new(tree, subject).query());
    for reading in &mut readings {
        reading.detail = forge.redactor().line(&reading.detail, 400);
    }
    Ok((forge.terms().name, readings))
}

/// Also returns the name of the forge.
fn ask(
    tree: &WorkTree,
    subject: &Subject,
    wait: &Wait,
    heard: &BTreeSet<String>,
    git_says_pushed: bool,
) -> (&'static str, ForgeFacts) {
    let unanswered = |problem| ForgeFacts {
        problem: Some(problem),
        ..ForgeFacts::default()
    };
    let likely = subject.forge_name;
    if !tree.settings.needs_forge() {
        return (likely, unanswered(ForgeProblem::NotNeeded(likely)));
    }
    let forge = match forge::connect(&subject.urls, tree.context.caller()) {
        Ok(forge) => forge,
        Err(error) => {
            tracing::debug!(%error, "no connection to a forge");
            let cause = SafeText::escaped(&error.to_string());
            return match error {
                AccessError::NotServed { .. } => match unread_ci(tree, subject, git_says_pushed) {
                    Some(file) => ("CI", unanswered(ForgeProblem::UnknownCi { cause, file })),
                    None => (likely, unanswered(ForgeProblem::NotServed(cause))),
                },
                AccessError::Unusable { forge, .. } => {
                    (forge, unanswered(ForgeProblem::NoAccess(cause)))
                }
            };
        }
    };
    let name = forge.terms().name;
    tracing::debug!(forge = name, source = forge.token_source(), "connected");
    let completion = Completion {
        tree,
        subject,
        forge: &*forge,
        git_says_pushed,
        heard,
    };
    let mut found = ForgeFacts::default();
    if let Err(error) = watch(&completion, wait, &mut found.change) {
        let cause = forge.redactor().line(&error.message(name), 200);
        let cause = SafeText::escaped(cause.trim_end_matches('.'));
        found.problem = Some(ForgeProblem::Failed(cause));
    }
    (name, found)
}

/// The file that shows that CI may be running on the subject, where we cannot see it.
fn unread_ci(tree: &WorkTree, subject: &Subject, is_pushed: bool) -> Option<&'static str> {
    if !is_pushed || !tree.settings.ci_check_block {
        return None;
    }
    tree.repo.first_of(subject.tip.commit, CI_CONFIGURATIONS)
}

/// Polls until there is nothing to wait for, or no time left. `change` gets the last answer.
fn watch(
    completion: &Completion,
    wait: &Wait,
    change: &mut Option<ChangeFacts>,
) -> Result<(), ForgeError> {
    let Completion {
        tree,
        subject,
        forge,
        ..
    } = *completion;
    let context = tree.context;
    let checkout = GitCheckout::new(tree, subject);
    let start = Instant::now();
    let time_left = context.deadline.saturating_duration_since(start);
    let mut looks = forge::Wait::new(wait.limit, time_left, fastrand::u64(..));
    let mut may_look_again = time_left > 2 * SECOND_LOOK_PAUSE && context.forge_patience.is_none();
    let mut has_waited = false;
    loop {
        let query = || {
            let status = forge.status(&checkout.query())?;
            let completed = completion.complete(status, change.take());
            Ok(awaited(change.insert(completed), wait, tree.settings))
        };
        let turn = looks.look(forge, query, || start.elapsed());
        let wants_second_look = looks.pending() == Ok(&Pending::SecondLook);
        let pause = match turn {
            Turn::Pause(pause) => pause,
            Turn::Over if may_look_again && wants_second_look => SECOND_LOOK_PAUSE,
            Turn::Over => return looks.pending().map(drop).map_err(Clone::clone),
        };
        may_look_again &= !wants_second_look;
        let awaited = in_words(looks.pending(), forge.terms().name);
        if !has_waited && !wants_second_look {
            has_waited = true;
            (context.on_wait)(&format!("Waiting for {awaited}."));
        }
        if !pause.is_zero() {
            let seconds = pause.as_secs_f64();
            (context.progress)(&format!(
                "Waiting for {awaited} (next look in {seconds:.0} s)"
            ));
        }
        if !context.cancel.sleep(pause) {
            return Err(ForgeError::Cancelled);
        }
    }
}

fn awaited(change: &ChangeFacts, wait: &Wait, settings: &Settings) -> Awaited {
    let mut checks = change.status.ci.checks.clone();
    checks.retain(|check| check.state == CheckState::Running);
    Awaited {
        pending: (wait.pending)(change, settings),
        checks,
        wants_reviews: settings.review_feedback_block,
    }
}

fn in_words(pending: Result<&Pending, &ForgeError>, forge: &str) -> String {
    match pending {
        Ok(Pending::Checks(names)) => names.to_string(),
        Ok(Pending::Start) => "CI to start".to_owned(),
        Err(ForgeError::RateLimited(_)) => format!("{forge}'s rate limit"),
        Ok(Pending::Review) => "reviews".to_owned(),
        _ => forge.to_owned(),
    }
}
