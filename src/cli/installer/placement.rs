//! Which copy of the executables the hooks call.
//!
//! npm's own copy will not do. Its path changes with the version of Node, and `npx` keeps it only
//! in a cache.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::Cli;
use crate::install::{BinDir, INSTALLER, MAESTRO, MPO_EXTENSION, NOTIFY_HANDLER, STOP_VALIDATOR};
use crate::{Env, files, vars};

const CALLED_BY_AGENTS: [&str; 3] = [MPO_EXTENSION, NOTIFY_HANDLER, STOP_VALIDATOR];
const TYPED_BY_PEOPLE: [&str; 2] = [INSTALLER, MAESTRO];

/// The folder that this run copies the executables to, if it does.
pub fn destination(cli: &Cli, env: &Env) -> io::Result<Option<PathBuf>> {
    let dir = match &cli.bin_dir {
        _ if !cli.is_installing() => return Ok(None),
        Some(dir) => env.expand_home(dir),
        None if is_in_a_package(Path::new(&BinDir::current()?.path(INSTALLER))) => {
            BinDir::usual(env)
        }
        None => return Ok(None),
    };
    let no_home = || io::Error::other("HOME is not set. Say where to install with --bin-dir DIR");
    std::path::absolute(dir.ok_or_else(no_home)?).map(Some)
}

/// The folder to wire, once the executables are there.
pub fn settle(cli: &Cli, env: &Env, notes: &mut Vec<String>) -> io::Result<BinDir> {
    let source = BinDir::current()?;
    let Some(dir) = destination(cli, env)? else {
        return Ok(source);
    };
    let target = BinDir::from_path(&dir)?;
    if cli.dry_run {
        notes.push(format!(
            "The executables would first be copied to {target}."
        ));
        return BinDir::from_path(&dir.canonicalize().unwrap_or(dir));
    }

    // After `npm install -g` these two are on PATH, and a new copy would hide npm's next upgrade.
    let wants_commands = cli.bin_dir.is_some() || dir.join(INSTALLER).exists();
    let mut names = CALLED_BY_AGENTS.to_vec();
    if wants_commands {
        names.extend(
            TYPED_BY_PEOPLE
                .iter()
                .filter(|name| !is_npms_link(&dir.join(name))),
        );
    }
    names.sort_unstable();
    copy(&source, &names, &dir)?;

    let mut note = format!("Installed {} in {target}", names.join(" "));
    let path = env.path(vars::PATH).unwrap_or_default();
    if names.contains(&MAESTRO) && !std::env::split_paths(&path).any(|entry| entry == dir) {
        note += "\nThe hooks do not need it, but add that folder to PATH to run maestro.";
    }
    notes.push(note);
    // A later run from there will go by its real path, and Codex takes another spelling for another hook.
    BinDir::from_path(&dir.canonicalize()?)
}

fn is_in_a_package(path: &Path) -> bool {
    path.iter().any(|part| part == "node_modules")
}

/// People often have npm put its commands in `~/.local/bin` too.
fn is_npms_link(path: &Path) -> bool {
    path.read_link()
        .is_ok_and(|target| is_in_a_package(&target))
}

/// All or none, and by renaming, so that a hook that starts meanwhile finds a whole executable.
fn copy(source: &BinDir, names: &[&str], dir: &Path) -> io::Result<()> {
    let refuse = |cause: String| {
        io::Error::other(format!("{cause}. Choose another folder with --bin-dir DIR"))
    };
    if let Some(name) = names.iter().find(|name| is_foreign(dir, name)) {
        let path = dir.join(name);
        return Err(refuse(format!(
            "{} belongs to another program",
            path.display()
        )));
    }
    let unwritable = |error| refuse(format!("cannot write to {}: {error}", dir.display()));
    fs::create_dir_all(dir).map_err(unwritable)?;
    files::prune_temp_files(dir);
    let mut staged = Vec::new();
    for name in names {
        let path = source.require(name).map_err(io::Error::other)?;
        staged.push((stage(&path, dir).map_err(unwritable)?, dir.join(name)));
    }
    for (temp, path) in staged {
        temp.persist(path)
            .map_err(|failure| unwritable(failure.error))?;
    }
    Ok(())
}

fn stage(executable: &Path, dir: &Path) -> io::Result<tempfile::TempPath> {
    let mut temp = files::create_temp(dir, 0o755)?;
    io::copy(&mut File::open(executable)?, temp.as_file_mut())?;
    temp.as_file().sync_all()?;
    Ok(temp.into_temp_path())
}

/// Other programs are called `maestro` too. A file is Maestro's if one of these lies beside it.
fn is_foreign(dir: &Path, name: &str) -> bool {
    let has_installer = dir.join(INSTALLER).exists();
    let has_hooks = name != MAESTRO && dir.join(MPO_EXTENSION).exists();
    dir.join(name).exists() && !has_installer && !has_hooks
}
