//! `--project`: hooks in a repository, for a team to commit.

use std::io;
use std::path::Path;

use super::actions::Installer;
use super::report::{FileStatus, Report};
use super::{Cli, placement};
use crate::hosts::{ProjectWiring, SETUPS, Setup};
use crate::install::BinDir;
use crate::repo::Location;
use crate::{Env, files, untrusted};

pub fn run(cli: &Cli, env: &Env) -> io::Result<Report> {
    let Some(Location { root, .. }) = Location::find(&std::env::current_dir()?, env)? else {
        return Err(io::Error::other(
            "this folder is in no git repository. Run --project in the one that your team works on",
        ));
    };
    let installer = Installer {
        cli,
        env,
        bin_dir: BinDir::Searched,
    };
    let mut report = Report::default();
    placement::settle(cli, env, &mut report.notes)?;
    let mut has_written = false;
    for &host in SETUPS {
        let name = host.info().name;
        let Some(wiring) = host.project_wiring(&root) else {
            if cli.names(host.info()) {
                let cause = format!(
                    "--project works only for {}. Each teammate can run: maestro-install --host {name}",
                    supported(&root)
                );
                report.add(name, None, FileStatus::failed(&cause));
            }
            continue;
        };
        if !is_chosen(host, &wiring, cli, env) {
            continue;
        }
        if let Some(cause) = why_not_shared(host, &wiring, &root, env) {
            report.add(name, Some(wiring.file.path), FileStatus::failed(&cause));
        } else if installer.visit(name, &wiring.file, &mut report) && cli.is_installing() {
            report.notes.push(wiring.advice.into());
            has_written = true;
        }
    }
    if has_written {
        report.notes.push(WHAT_NEXT.into());
    } else if report.files.is_empty() && cli.mode.uninstall {
        report
            .notes
            .push("This project has no hooks of Maestro's: there is nothing to remove.".into());
    } else if report.files.is_empty() {
        report.notes.push(format!(
            "Found none of {}. Name those that your team uses: maestro-install --project --host NAME",
            supported(&root)
        ));
    }
    if has_written && BinDir::search(env).is_none() {
        report.notes.push(format!(
            "On this machine they do nothing yet, since Maestro is not on {}. To copy it there: maestro-install --bin-dir ~/.local/bin",
            BinDir::Searched
        ));
    }
    Ok(report)
}

const WHAT_NEXT: &str = "Commit these files; if .gitignore covers one, add it with git add -f.\n\
    A teammate who has Maestro is then gated here. One who has not is told how to install it, and nothing else changes.";

fn is_chosen(host: &dyn Setup, wiring: &ProjectWiring, cli: &Cli, env: &Env) -> bool {
    if cli.hosts.is_empty() {
        return wiring.dir.is_dir() || (!cli.mode.uninstall && host.is_present(env));
    }
    cli.names(host.info())
}

fn supported(root: &Path) -> String {
    let hosts = SETUPS
        .iter()
        .filter(|host| host.project_wiring(root).is_some());
    let names: Vec<_> = hosts.map(|host| host.info().name).collect();
    names.join(", ")
}

/// A repository's symlink may lead anywhere, and a home folder may be a repository.
fn why_not_shared(
    host: &dyn Setup,
    wiring: &ProjectWiring,
    root: &Path,
    env: &Env,
) -> Option<String> {
    let file = files::resolve(&wiring.file.path);
    if host
        .dir(env)
        .is_ok_and(|own| files::resolve(&own) == files::resolve(&wiring.dir))
    {
        return Some("it holds your own settings. Run --project in another repository".into());
    }
    if !file.starts_with(files::resolve(root)) {
        return Some(format!(
            "a symlink leads out of the repository, to {}. Put a file or folder in its place",
            untrusted::name(&file.to_string_lossy())
        ));
    }
    None
}
