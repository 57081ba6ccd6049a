//! Installing, uninstalling and showing the status, over the chosen hosts. One failure stops
//! nothing else.

use std::io;

use super::Cli;
use super::report::{FileStatus, Report, State};
use crate::Env;
use crate::gate::settings::Files;
use crate::hosts::{self, Action, SETUPS, Setup};
use crate::install::{BinDir, Change, Error, SettingsFile, Wiring};
use crate::untrusted::Redactor;

pub fn run(cli: &Cli, env: &Env) -> io::Result<Report> {
    let installer = Installer {
        cli,
        env,
        bin_dir: BinDir::current()?,
    };
    let mut report = Report::default();
    for &host in SETUPS {
        if installer.is_chosen(host) {
            installer.visit(host, &mut report);
        }
    }
    if report.files.is_empty() {
        // With no home to look in, "none found" would be a guess.
        hosts::home(env)?;
        report.notes.push(if cli.mode.uninstall {
            "Maestro is not wired in: there is nothing to remove.".into()
        } else {
            format!(
                "Found none of {}. To wire one before it is installed: maestro-install --host NAME",
                hosts::titles()
            )
        });
    }
    if !cli.mode.uninstall && !cli.mode.status && report.has_wired_host() {
        report.notes.push(what_is_on(env));
    }
    Ok(report)
}

/// Wiring alone does nothing in a terminal, which a new user would not guess.
fn what_is_on(env: &Env) -> String {
    let settings = match Files::read(env, None).and_then(|files| files.settings(env)) {
        Ok(settings) => settings,
        Err(error) => return format!("The gate is off until this setting is fixed: {error}"),
    };
    let (headless, terminal) = (settings.headless_level, settings.interactive_level);
    format!(
        "Headless runs are at the level {headless}: {}.\n\
         Terminals are at the level {terminal}: {}.\n  \
         For one task, end its prompt with a marker:  fix the pager +ship\n  \
         For every task, choose a level:              maestro level watch|commit|ship|off",
        headless.meaning(),
        terminal.meaning(),
    )
}

struct Installer<'a> {
    cli: &'a Cli,
    env: &'a Env,
    bin_dir: BinDir,
}

impl Installer<'_> {
    fn is_chosen(&self, host: &dyn Setup) -> bool {
        let info = host.info();
        if self.cli.hosts.is_empty() {
            return self.cli.mode.uninstall || host.is_present(self.env);
        }
        let mut named = self.cli.hosts.iter().map(String::as_str);
        named.any(|name| name == info.name || info.aliases.contains(&name))
    }

    fn action(&self) -> Action {
        if self.cli.mode.uninstall {
            Action::Uninstall
        } else {
            Action::Install
        }
    }

    fn visit(&self, host: &dyn Setup, report: &mut Report) {
        let name = host.info().name;
        let dir = match host.dir(self.env) {
            Ok(dir) => dir,
            Err(_) if self.cli.hosts.is_empty() && !host.is_present(self.env) => return,
            Err(error) => return report.add(name, None, FileStatus::failed(&error)),
        };
        let mut files = host.wiring(&dir, self.env);
        if self.action() == Action::Uninstall {
            // The first file made the host's folder, so it goes last.
            files.reverse();
        }
        let advice = host.advice(self.action(), &dir);
        let mut changed = false;
        for file in files {
            let status = match self.handle(&file) {
                Ok(Some(status)) => status,
                Ok(None) => continue,
                Err(error) => FileStatus::failed(&error),
            };
            if !self.cli.mode.status && matches!(status.state, State::Installed | State::Removed) {
                changed = true;
            }
            report.add(name, Some(file.path), status);
        }
        if changed {
            report.notes.extend(advice);
        }
    }

    /// Returns `None` for a file that is of no concern.
    fn handle(&self, file: &SettingsFile) -> Result<Option<FileStatus>, Error> {
        if self.cli.mode.status {
            return Ok(describe(file.wiring()?));
        }
        if !self.cli.dry_run {
            file.prune_temp_files(self.env);
        }
        match self.action() {
            Action::Install => self.install(file),
            Action::Uninstall => self.uninstall(file),
        }
    }

    fn install(&self, file: &SettingsFile) -> Result<Option<FileStatus>, Error> {
        match file.install(&self.bin_dir, self.cli.mode.maestri, self.env)? {
            Some(change) => Ok(Some(self.apply(&change, State::Installed)?)),
            None => Ok(None),
        }
    }

    fn uninstall(&self, file: &SettingsFile) -> Result<Option<FileStatus>, Error> {
        let status = match file.uninstall(self.env)? {
            Some(change) => Some(self.apply(&change, State::Removed)?),
            None => None,
        };
        if !file.has_leftover() {
            return Ok(status);
        }
        let detail =
            "a command of yours runs stop-validator among other things. Take that call out by hand";
        Ok(Some(FileStatus {
            state: State::Broken,
            detail: Some(detail.into()),
            ..status.unwrap_or(State::Broken.into())
        }))
    }

    /// Makes `change` unless this is a dry run. `done` is the state that making it leads to.
    fn apply(&self, change: &Change, done: State) -> Result<FileStatus, Error> {
        if change.is_empty() {
            return Ok(State::Unchanged.into());
        }
        if self.cli.dry_run {
            // Settings hold API keys, and the lines around a change are shown.
            let diff = Redactor::new(self.env).redact(&change.diff());
            return Ok(FileStatus {
                diff: Some(diff),
                ..State::WouldChange.into()
            });
        }
        Ok(FileStatus {
            backup: change.apply()?.map(|path| path.display().to_string()),
            ..done.into()
        })
    }
}

fn describe(wiring: Wiring) -> Option<FileStatus> {
    let (state, detail) = match wiring {
        Wiring::NotNeeded => return None,
        Wiring::Absent => return Some(State::NotInstalled.into()),
        Wiring::Partial => (
            State::Broken,
            "incomplete or out of date. Run maestro-install".into(),
        ),
        Wiring::Dangling(path) => (
            State::Broken,
            format!("{} is missing. Run maestro-install", path.display()),
        ),
        Wiring::HeadlessOnly(bin_dir) => (
            State::Installed,
            format!(
                "runs from {}, without markers or waking. To add them, run maestro-install",
                bin_dir.as_str()
            ),
        ),
        Wiring::Complete(bin_dir) => (State::Installed, format!("runs from {}", bin_dir.as_str())),
    };
    Some(FileStatus {
        detail: Some(detail),
        ..state.into()
    })
}
