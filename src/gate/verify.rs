//! The project's own commands, as part of done.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::assessment::Assessment;
use super::findings::Tree;
use super::settings::Verify;
use super::store::{PASSES, Store, key_for};
use super::{Finding, Kind, trust};
use crate::process::{self, Ending, Leftovers, Limits, Output};
use crate::repo::{self, State, Status};
use crate::untrusted::{Keep, one_line};
use crate::{Env, vars};

const CHECK: &str = "verify";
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

pub(super) fn check(
    tree: &Tree,
    needs_trust: bool,
    assessment: &mut Assessment,
) -> Result<(), repo::Error> {
    let (commands, env) = (&tree.settings.verify, &tree.context.env);
    if commands.is_empty() || (needs_trust && !may_run(tree, assessment)) {
        return Ok(());
    }
    let key = key_for(tree.repo.root());
    let content = tree
        .repo
        .content_digest(&tree.repo.changes(&tree.snapshot.status)?)?;
    let store = Store::new(env).ok();
    let stored = store
        .as_ref()
        .and_then(|store| store.read::<Passes>(PASSES, &key).ok());
    // A record that cannot be read may be a newer release's, and is left as it is.
    let store = store.filter(|_| stored.is_some());
    let mut passes = stored
        .flatten()
        .filter(|passes| passes.contents.contains(&content))
        .unwrap_or_default();
    let known = passes.commands.len();
    for command in commands {
        let name = format!("{CHECK}: {}", one_line(&command.name, 60));
        if passes.commands.contains(&command.run) {
            assessment.skip(&name, "it has passed on this content");
        } else if assessment.check(&name, |assessment| passes_now(tree, command, assessment)) {
            passes.commands.insert(command.run.clone());
        }
    }
    if let Some(store) = store.filter(|_| passes.commands.len() > known) {
        passes.contents = [content]
            .into_iter()
            .chain(content_with_products(tree)?)
            .collect();
        // Forgetting a pass costs only time.
        let _ = store.write(PASSES, &key, &passes);
    }
    Ok(())
}

fn may_run(tree: &Tree, assessment: &mut Assessment) -> bool {
    let why = match trust::is_trusted(
        &tree.context.env,
        tree.repo.location(),
        &tree.settings.verify,
    ) {
        Ok(true) => return true,
        Ok(false) => {
            "they are not trusted. Read them in .maestro.toml, then run: maestro trust".to_owned()
        }
        Err(error) => error.to_string(),
    };
    assessment.check(CHECK, |assessment| {
        assessment.unverified(format!("The project's verify commands were not run: {why}"));
    });
    false
}

/// The digest of the content after the commands ran, if all that they did was to add files.
fn content_with_products(tree: &Tree) -> Result<Option<String>, repo::Error> {
    let after = tree.context.snapshot(tree.repo)?.status;
    let tracked = |status: &Status| {
        let changes = status
            .changes
            .iter()
            .filter(|change| change.state != State::Untracked);
        (status.head.clone(), changes.cloned().collect::<Vec<_>>())
    };
    let is_clean_addition =
        tracked(&after) == tracked(&tree.snapshot.status) && tracked(&after).1.is_empty();
    is_clean_addition
        .then(|| tree.repo.content_digest(&tree.repo.changes(&after)?))
        .transpose()
}

fn passes_now(tree: &Tree, verify: &Verify, assessment: &mut Assessment) -> bool {
    let context = tree.context;
    let name = one_line(&verify.name, 60);
    (context.progress)(&format!("Running {name}"));
    let own_timeout = Duration::from_secs(verify.timeout_seconds);
    let limits = Limits {
        timeout: own_timeout.min(context.deadline.saturating_duration_since(Instant::now())),
        grace: Duration::from_millis(500),
        output: Output::Ends(CAPTURED_BYTES),
        leftovers: Leftovers::Stop,
    };
    let mut shell = shell_without_tokens(&context.env);
    shell
        .arg(format!("exec 2>&1\n{}", verify.run))
        .current_dir(tree.repo.root());
    let finished = match process::run(&mut shell, &[], limits, &context.cancel) {
        Ok(finished) if finished.succeeded() => return true,
        Ok(finished) => finished,
        Err(error) => {
            assessment.unverified(format!("{name} could not be run: {error}"));
            return false;
        }
    };
    let how = match finished.ending {
        Ending::Exited(status) => status.code().map_or("was killed".to_owned(), |code| {
            format!("failed with exit code {code}")
        }),
        Ending::TimedOut if limits.timeout == own_timeout => {
            format!("timed out after {} s", verify.timeout_seconds)
        }
        _ => {
            assessment.unverified(format!(
                "{name} was stopped before it finished: the gate's own time ran out."
            ));
            return false;
        }
    };
    let redactor = context.redactor();
    let summary = format!(
        "The project's check {name} {how}: {}",
        redactor.line(&verify.run, 200)
    );
    let output = finished.stdout.into_text() + &finished.stderr.into_text();
    let quoted = redactor.quote(
        "Its output",
        &output,
        Keep::End,
        QUOTED_BYTES / tree.settings.verify.len().min(4),
    );
    let detail = if output.trim().is_empty() {
        String::new()
    } else {
        quoted
    };
    assessment.find(Finding::new(Kind::VerifyFailed, summary).with_detail(detail));
    false
}

/// `sh -c`, with no variable that holds a GitHub token or a model's key, under whatever name.
fn shell_without_tokens(env: &Env) -> Command {
    let names = vars::GITHUB_TOKENS
        .iter()
        .chain(vars::MODEL_KEYS)
        .chain(&vars::ACTIONS_TOKENS);
    let tokens: Vec<&str> = names
        .clone()
        .filter_map(|name| env.get(name))
        .filter(|token| token.len() >= 8)
        .collect();
    let mut shell = env.command("/bin/sh");
    for name in names {
        shell.env_remove(name);
    }
    for (name, _) in env.iter().filter(|(_, value)| {
        tokens
            .iter()
            .any(|token| value.to_string_lossy().contains(token))
    }) {
        shell.env_remove(name);
    }
    shell.arg("-c");
    shell
}
