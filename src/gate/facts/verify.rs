//! Running the project's own commands, and remembering which have passed.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::known_failures::KnownFailures;
use super::model::{Precedent, Step, StepState, TreeFacts, VerifyFailure, VerifyResult, VerifyRun};
use super::work_tree::WorkTree;
use crate::gate::error::Error;
use crate::gate::settings::keys::Verify;
use crate::gate::store::{PASSES, Store, key_for};
use crate::gate::trust;
use crate::process::{self, Ending, Leftovers, Limits, Output};
use crate::repo::{self, State, Status};
use crate::untrusted::safe::{SafeText, text};
use crate::untrusted::{self, Keep};
use crate::{Env, forge, vars};

const CAPTURED_BYTES: usize = 128 * 1024;
/// Shared by the commands of one list.
const QUOTED_BYTES: usize = 4500;

/// The commands that have passed in one work tree, on its latest content.
#[derive(Default, Serialize, Deserialize)]
struct Passes {
    /// A digest of the content, and another if the commands added files to it.
    contents: Vec<String>,
    commands: BTreeSet<String>,
}

/// Fills in `facts.verify`. A repository's own list `needs_trust`, and the person's does not.
/// `starting_content` is the digest of what the session started on, if it was taken.
pub fn gather(
    tree: &WorkTree,
    needs_trust: bool,
    starting_content: Option<&str>,
    facts: &mut TreeFacts,
) -> Result<(), repo::Error> {
    let commands = &tree.settings.verify;
    if needs_trust && let Some(why) = why_untrusted(tree) {
        let run = VerifyRun {
            name: text!("verify"),
            result: VerifyResult::Untrusted(why),
        };
        add_run(facts, "verify", run, Duration::ZERO);
        return Ok(());
    }
    let changes = tree.repo.changes(&tree.snapshot.status)?;
    let content = tree.repo.content_digest(&changes)?;
    let key = key_for(tree.repo.root());
    let (store, mut passes) = match load_passes(&tree.context.env, &key, &content) {
        Ok((store, passes)) => (Some(store), passes),
        // A record that a newer release wrote is left as it is, and every command runs.
        Err(_) => (None, Passes::default()),
    };
    let passed_before = passes.commands.len();
    let mut known = KnownFailures::load(&tree.context.env, tree.repo);
    // With `scope = "repository"` the session answers for what it found, too.
    let starting_content = tree.cutoff.baseline.and(starting_content);
    let mut failures = Vec::new();
    for command in commands {
        let name = SafeText::line(&command.name, 60);
        let row = format!("verify: {name}");
        if passes.commands.contains(&command.run) {
            facts.skip_step(Step::Verify(None), &row, "it has passed on this content");
        } else if tree.context.cancel.is_cancelled() {
            facts.skip_step(Step::Verify(None), &row, "the check was interrupted");
        } else {
            (tree.context.progress)(&format!("Running {name}"));
            let began = Instant::now();
            let earlier = starting_content.and_then(|content| known.on(&command.run, content));
            let result = run(tree, command, |how, text| match earlier {
                Some(earlier) => earlier.compare(how, text, tree, &changes),
                None => Precedent::None,
            });
            match result {
                VerifyResult::Passed => {
                    passes.commands.insert(command.run.clone());
                }
                VerifyResult::Failed { how, .. } => failures.push((&command.run, how)),
                _ => {}
            }
            add_run(facts, &row, VerifyRun { name, result }, began.elapsed());
        }
    }
    if tree.context.cancel.is_cancelled() {
        return Ok(());
    }
    let has_new_passes = passes.commands.len() > passed_before;
    let mut contents = vec![content];
    if has_new_passes || !failures.is_empty() {
        contents.extend(content_with_products(tree)?);
    }
    for command in &passes.commands {
        known.forget(command);
    }
    for (command, how) in failures {
        for content in &contents {
            known.add(command, content, how);
        }
    }
    known.save();
    if let Some(store) = store
        && has_new_passes
    {
        passes.contents = contents;
        // Forgetting a pass costs only time.
        let _ = store.write(PASSES, &key, &passes);
    }
    Ok(())
}

/// Like [`gather`], from what is remembered of the present content. It runs no command.
pub fn recall(tree: &WorkTree, facts: &mut TreeFacts) -> Result<(), repo::Error> {
    let env = &tree.context.env;
    let changes = tree.repo.changes(&tree.snapshot.status)?;
    let content = tree.repo.content_digest(&changes)?;
    let (_, passes) = load_passes(env, &key_for(tree.repo.root()), &content)
        .ok()
        .unzip();
    let passes = passes.unwrap_or_default();
    let known = KnownFailures::load(env, tree.repo);
    for command in &tree.settings.verify {
        let name = SafeText::line(&command.name, 60);
        let row = format!("verify: {name}");
        if passes.commands.contains(&command.run) {
            facts.skip_step(Step::Verify(None), &row, "it has passed on this content");
        } else if let Some(earlier) = known.on(&command.run, &content) {
            let result = VerifyResult::Failed {
                how: earlier.failure(),
                command: SafeText::default(),
                output: SafeText::default(),
                precedent: Precedent::None,
            };
            add_run(facts, &row, VerifyRun { name, result }, Duration::ZERO);
        } else {
            facts.record_step(Step::Verify(None), &row, StepState::Omitted, Duration::ZERO);
        }
    }
    Ok(())
}

fn add_run(facts: &mut TreeFacts, row: &str, run: VerifyRun, duration: Duration) {
    let step = Step::Verify(Some(facts.verify.len()));
    facts.record_step(step, row, StepState::Complete, duration);
    facts.verify.push(run);
}

/// What has passed on `content`, and the store in which to add to it.
fn load_passes(env: &Env, key: &str, content: &str) -> Result<(Store, Passes), Error> {
    let store = Store::new(env)?;
    let stored: Passes = store.read_unless_damaged(PASSES, key)?.unwrap_or_default();
    if stored.contents.iter().any(|known| known == content) {
        Ok((store, stored))
    } else {
        Ok((store, Passes::default()))
    }
}

fn why_untrusted(tree: &WorkTree) -> Option<SafeText> {
    match trust::is_trusted(
        &tree.context.env,
        tree.repo.location(),
        &tree.settings.verify,
    ) {
        Ok(true) => None,
        Ok(false) => Some(text!(
            "they are not trusted. Read them in .maestro.toml, then run: maestro trust"
        )),
        Err(error) => Some(SafeText::escaped(&error.to_string())),
    }
}

/// The digest of the content after the commands ran, if all that they did was to add files.
fn content_with_products(tree: &WorkTree) -> Result<Option<String>, repo::Error> {
    let before = &tree.snapshot.status;
    let after = tree.context.snapshot(tree.repo)?.status;
    let is_clean = |status: &Status| {
        let mut changes = status.changes.iter();
        changes.all(|change| change.state == State::Untracked)
    };
    if after.head != before.head || !is_clean(before) || !is_clean(&after) {
        return Ok(None);
    }
    let changes = tree.repo.changes(&after)?;
    Ok(Some(tree.repo.content_digest(&changes)?))
}

/// `precedent` is given how the command failed, and its text followed by its output.
fn run(
    tree: &WorkTree,
    verify: &Verify,
    precedent: impl FnOnce(VerifyFailure, &str) -> Precedent,
) -> VerifyResult {
    let context = tree.context;
    let own_timeout = Duration::from_secs(verify.timeout_seconds);
    let time_left = context.deadline.saturating_duration_since(Instant::now());
    let limits = Limits {
        timeout: own_timeout.min(time_left),
        grace: Duration::from_millis(500),
        output: Output::Ends(CAPTURED_BYTES),
        leftovers: Leftovers::Stop,
    };
    let mut shell = shell_without_tokens(&context.env);
    shell
        .arg(format!("exec 2>&1\n{}", verify.run))
        .current_dir(tree.repo.root());
    let finished = match process::run(&mut shell, &[], limits, &context.cancel) {
        Ok(finished) if finished.succeeded() => return VerifyResult::Passed,
        // The signal that ends us may have reached the command first, which is no failure of it.
        _ if context.cancel.is_cancelled() => return VerifyResult::Interrupted,
        Ok(finished) => finished,
        Err(error) => return VerifyResult::CouldNotStart(SafeText::escaped(&error.to_string())),
    };
    let how = match finished.ending {
        Ending::Exited(status) => match status.code() {
            Some(code) => VerifyFailure::ExitCode(code),
            None => VerifyFailure::Killed,
        },
        Ending::TimedOut if own_timeout <= time_left => VerifyFailure::TimedOut {
            seconds: verify.timeout_seconds,
        },
        Ending::TimedOut => return VerifyResult::OutOfTime,
        _ => return VerifyResult::Interrupted,
    };
    let redactor = context.redactor();
    let printed = finished.stdout.into_text() + &finished.stderr.into_text();
    let room = QUOTED_BYTES / tree.settings.verify.len().min(4);
    let output = if printed.trim().is_empty() {
        SafeText::default()
    } else {
        SafeText::quote(&redactor, &text!("Its output"), &printed, Keep::End, room)
    };
    VerifyResult::Failed {
        how,
        command: SafeText::redacted_line(&redactor, &verify.run, 200),
        output,
        precedent: precedent(
            how,
            &format!("{}\n{}", verify.run, untrusted::clean(&printed)),
        ),
    }
}

/// `sh -c`, with no variable that holds a forge's token or a model's key, under whatever name.
fn shell_without_tokens(env: &Env) -> Command {
    /// A shorter value could be part of any other by chance.
    const SHORTEST_TOKEN: usize = 8;
    let mut shell = env.command("/bin/sh");
    let mut tokens = Vec::new();
    for name in forge::token_variables().chain(vars::MODEL_KEYS.iter().copied()) {
        shell.env_remove(name);
        tokens.extend(env.get(name).filter(|token| token.len() >= SHORTEST_TOKEN));
    }
    for (name, value) in env.iter() {
        let value = value.to_string_lossy();
        if tokens.iter().any(|token| value.contains(token)) {
            shell.env_remove(name);
        }
    }
    shell.arg("-c");
    shell
}
