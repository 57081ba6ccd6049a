//! Installing into one file, uninstalling from it, and showing its status.

use super::Cli;
use super::report::{FileStatus, Report, State};
use crate::Env;
use crate::hosts::Action;
use crate::install::{BinDir, Change, Error, SettingsFile, Wiring};
use crate::untrusted::Redactor;

/// How often a change is planned again because a running agent has rewritten the file.
const RETRIES: usize = 10;

pub struct Installer<'a> {
    pub cli: &'a Cli,
    pub env: &'a Env,
    pub bin_dir: BinDir,
}

impl Installer<'_> {
    pub fn action(&self) -> Action {
        if self.cli.mode.uninstall {
            Action::Uninstall
        } else {
            Action::Install
        }
    }

    /// Does to one of `host`'s files what was asked, and reports it. Returns whether it changed.
    pub fn visit(&self, host: &'static str, file: &SettingsFile, report: &mut Report) -> bool {
        let mut result = self.handle(file);
        for _ in 0..RETRIES {
            if !matches!(result, Err(Error::Busy)) {
                break;
            }
            result = self.handle(file);
        }
        let status = match result {
            Ok(Some(status)) => status,
            Ok(None) => return false,
            Err(error) => FileStatus::failed(&error),
        };
        let state = status.state;
        report.add(host, Some(file.path.clone()), status);
        !self.cli.mode.status && matches!(state, State::Installed | State::Removed)
    }

    /// Returns `None` for a file that is of no concern.
    fn handle(&self, file: &SettingsFile) -> Result<Option<FileStatus>, Error> {
        if self.cli.mode.status {
            return Ok(describe(file.wiring()?, self.cli.project));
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

fn describe(wiring: Wiring, is_project: bool) -> Option<FileStatus> {
    let command = if is_project {
        "maestro-install --project"
    } else {
        "maestro-install"
    };
    let (state, detail) = match wiring {
        Wiring::NotNeeded => return None,
        Wiring::Absent => return Some(State::NotInstalled.into()),
        Wiring::Partial => (
            State::Broken,
            format!("incomplete or out of date. Run {command}"),
        ),
        Wiring::Dangling(path) => (
            State::Broken,
            format!("{} is missing. Run {command}", path.display()),
        ),
        Wiring::HeadlessOnly(bin_dir) => (
            State::Installed,
            format!("runs from {bin_dir}, without markers or waking. To add them, run {command}"),
        ),
        Wiring::Complete(bin_dir) => (State::Installed, format!("runs from {bin_dir}")),
    };
    Some(FileStatus {
        detail: Some(detail),
        ..state.into()
    })
}
