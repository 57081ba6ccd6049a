//! What the gate needs whichever agent calls it: git, a token, its settings and its data directory.

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::{TIMEOUT, ask};
use crate::files;
use crate::forge::{self, AccessError, Caller};
use crate::gate::settings::{self, Files, PROJECT_FILE, Settings};
use crate::gate::trust::Project;
use crate::hosts::Diagnostic;
use crate::install::{edit_command, quoted};
use crate::untrusted::safe::SafeText;
use crate::{Cancel, Env};

pub fn examine(env: &Env, cwd: &Path) -> Vec<Diagnostic> {
    let git = |arguments: &[&str]| ask(env.command("git").current_dir(cwd).args(arguments));
    let root = git(&["rev-parse", "--show-toplevel"]);
    // Like the gate, it tries each address as rewritten by `insteadOf`, and as written.
    let remotes = git(&["remote", "-v"]).ok().map(|rewritten| {
        let written = git(&["config", "--get-regexp", r"^remote\..*url$"]);
        format!("{rewritten}\n{}", written.unwrap_or_default())
    });
    let health = match (git(&["--version"]), &root) {
        (Err(error), _) => Diagnostic::problem(
            "git",
            format!("it does not run: {error}"),
            "sudo apt-get install git  # or your system's equivalent",
        ),
        (_, Err(error)) if error.to_string().contains("safe.directory") => {
            let fix = format!("git config --global --add safe.directory {}", quoted(cwd));
            Diagnostic::problem(
                "git",
                "it refuses this repository, which is another user's",
                fix,
            )
        }
        (Ok(version), _) if git(&["var", "GIT_COMMITTER_IDENT"]).is_ok() => {
            Diagnostic::ok("git", version)
        }
        (Ok(_), _) => Diagnostic::warning(
            "git",
            "an agent cannot commit: git does not know who you are",
            "git config --global user.name NAME && git config --global user.email ADDRESS",
        ),
    };
    let root = root.ok().map(PathBuf::from);
    let found =
        Files::read(env, root.as_deref()).and_then(|files| Ok((files.settings(env)?, files)));
    let token = if found
        .as_ref()
        .is_ok_and(|(settings, _)| !settings.needs_forge())
    {
        Diagnostic::ok(
            "token",
            format!("not needed: the settings ask nothing of {}", forge::names()),
        )
    } else {
        let reads_ci = found
            .as_ref()
            .is_ok_and(|(settings, _)| settings.ci_check_block);
        let ci_file = root.as_deref().filter(|_| reads_ci).and_then(ci_file_in);
        token(remotes.as_deref(), ci_file, env)
    };
    vec![
        health,
        token,
        settings(found, root.as_deref(), env),
        data(env),
    ]
}

fn ci_file_in(root: &Path) -> Option<&'static str> {
    let mut files = forge::CI_CONFIGURATIONS.iter().copied();
    files.find(|file| root.join(file).exists())
}

/// `remotes` has a name and an address on each line, and is none outside a repository.
fn token(remotes: Option<&str>, ci_file: Option<&str>, env: &Env) -> Diagnostic {
    const NAME: &str = "token";
    let Some(remotes) = remotes else {
        let detail = "not looked for, as this folder is in no repository";
        return Diagnostic::warning(NAME, detail, "cd REPOSITORY && maestro doctor");
    };
    let mut remotes: Vec<_> = remotes.lines().collect();
    remotes.sort_by_key(|line| !line.starts_with("origin\t"));
    let urls = remotes
        .iter()
        .filter_map(|line| line.split_whitespace().nth(1));
    let urls: Vec<_> = urls.map(str::to_owned).collect();
    let caller = Caller {
        env,
        cancel: &Cancel::new(),
        deadline: Instant::now() + TIMEOUT,
    };
    match forge::connect(&urls, caller) {
        Ok(forge) => {
            let (source, forge) = (forge.token_source(), forge.terms().name);
            Diagnostic::ok(NAME, format!("from {source}, for {forge}"))
        }
        Err(error @ AccessError::NotServed { .. }) => match ci_file {
            Some(file) if forge::name_for(&urls, env).is_some() => Diagnostic::warning(
                NAME,
                format!("every push is unverified: the repository has {file}, and {error}"),
                "export MAESTRO_CI_CHECK_BLOCK=0  # to ignore its CI",
            ),
            _ => {
                let forges = forge::names();
                Diagnostic::ok(NAME, format!("not needed: no remote is on {forges}"))
            }
        },
        Err(AccessError::Unusable { cause, fix, .. }) => Diagnostic::problem(NAME, cause, fix),
    }
}

fn settings(
    found: Result<(Settings, Files), settings::Error>,
    root: Option<&Path>,
    env: &Env,
) -> Diagnostic {
    const NAME: &str = "settings";
    let (settings, files) = match found {
        Ok(found) => found,
        Err(error) => {
            let fix = match &error {
                settings::Error::File { path, .. } => edit_command(path),
                settings::Error::Variable { name, .. } => format!("unset {name}"),
            };
            return Diagnostic::problem(NAME, error.to_string(), fix);
        }
    };
    let project = root.and_then(|root| Project::find(root, env).ok()?);
    if project.is_some_and(|project| {
        !project.commands.is_empty() && !project.is_trusted().unwrap_or(false)
    }) {
        Diagnostic::warning(
            NAME,
            "this repository's verify commands are not approved, so they do not run",
            "maestro trust",
        )
    } else if let Some(path) = files.file_with_unknown_keys(env, root) {
        let note = SafeText::join(&files.unknown_keys(), " ");
        Diagnostic::warning(NAME, note, edit_command(&path))
    } else if let (Some(note), Some(root)) = (files.misplaced_keys().pop(), root) {
        Diagnostic::warning(NAME, note, edit_command(root.join(PROJECT_FILE)))
    } else if settings.max_continuations == 0 {
        Diagnostic::ok(NAME, "valid; with max_continuations = 0 the gate only logs")
    } else {
        let (headless, terminal) = (settings.headless_level, settings.interactive_level);
        let detail =
            format!("valid; the level is {headless} when headless, {terminal} in a terminal");
        Diagnostic::ok(NAME, detail)
    }
}

fn data(env: &Env) -> Diagnostic {
    const NAME: &str = "data";
    const FIX: &str = "export MAESTRO_DATA_DIR=DIR";
    let dir = match env.data_dir() {
        Ok(dir) => dir,
        Err(error) => return Diagnostic::problem(NAME, error.to_string(), FIX),
    };
    match files::create_private_dir(&dir).and_then(|()| tempfile::tempfile_in(&dir)) {
        Ok(_) => Diagnostic::ok(NAME, dir.display().to_string()),
        Err(error) => Diagnostic::problem(
            NAME,
            format!("cannot write to {}: {error}", dir.display()),
            FIX,
        ),
    }
}
