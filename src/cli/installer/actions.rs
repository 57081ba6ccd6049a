//! Installing, uninstalling and looking, over the chosen hosts. One failure stops nothing else.

use std::io;

use super::Cli;
use super::report::{Line, Report, State};
use crate::Env;
use crate::install::{self as wiring, Change, Fault, Host, SettingsFile, Toolbox, Wiring};
use crate::untrusted::Redactor;

pub fn run(cli: &Cli, env: &Env) -> io::Result<Report> {
    let mut run = Run {
        cli,
        env,
        toolbox: Toolbox::current()?,
        report: Report::default(),
    };
    let chosen = |host: &Host| match cli.hosts.as_slice() {
        [] => cli.mode.uninstall || host.is_present(env),
        named => named.contains(host),
    };
    for host in Host::ALL.into_iter().filter(chosen) {
        run.visit(host);
    }
    if run.report.files.is_empty() {
        // With no home to look in, "none found" would be a guess.
        Host::Droid.dir(env)?;
        run.report.notes.push(if cli.mode.uninstall {
            "Maestro is not wired in: there is nothing to remove.".into()
        } else {
            "Found none of Claude Code, Codex, Droid and Pi. To wire one before it is installed: \
             maestro-install --host NAME"
                .into()
        });
    }
    Ok(run.report)
}

struct Run<'a> {
    cli: &'a Cli,
    env: &'a Env,
    toolbox: Toolbox,
    report: Report,
}

impl Run<'_> {
    fn visit(&mut self, host: Host) {
        let mut files = match host.files(self.env) {
            Ok(files) => files,
            Err(_) if self.cli.hosts.is_empty() && !host.is_present(self.env) => return,
            Err(error) => return self.report.add(host.name(), None, Line::failed(&error)),
        };
        if self.cli.mode.uninstall {
            // The first file made the host's folder, so it goes last.
            files.reverse();
        }
        let advice = self.advice(host);
        let mut changed = false;
        for file in files {
            let line = self
                .handle(&file)
                .unwrap_or_else(|fault| Some(Line::failed(&fault)));
            if let Some(line) = line {
                changed |= !self.cli.mode.status
                    && matches!(line.state, State::Installed | State::Removed);
                self.report.add(host.name(), Some(file.path), line);
            }
        }
        self.report.notes.extend(advice.filter(|_| changed));
    }

    /// What the person must do about a change, which only they may.
    fn advice(&self, host: Host) -> Option<String> {
        if host != Host::Codex {
            return None;
        }
        if self.cli.mode.uninstall {
            return wiring::uninstall_moves_hooks(&host.dir(self.env).ok()?).then(|| {
                "Codex ties approval to a hook's position, and yours have moved up: run codex, and \
                 trust them again."
                    .into()
            });
        }
        Some(format!(
            "Codex skips new or changed hooks until you approve them: run codex, and {}.\n\
             Until then the gate works through notify, which `codex exec` does not wait for.",
            wiring::HOW_TO_APPROVE
        ))
    }

    fn handle(&self, file: &SettingsFile) -> Result<Option<Line>, Fault> {
        let mode = &self.cli.mode;
        if mode.status {
            return Ok(describe(file.wiring()?));
        }
        let (change, done) = if mode.uninstall {
            (file.uninstall(self.env)?, State::Removed)
        } else {
            (
                file.install(&self.toolbox, mode.maestri, self.env)?,
                State::Installed,
            )
        };
        let line = change.map(|change| self.make(&change, done)).transpose()?;
        if !(mode.uninstall && file.has_leftover()) {
            return Ok(line);
        }
        let detail =
            "a command of yours runs stop-validator among other things. Take that call out by hand";
        Ok(Some(Line {
            state: State::Broken,
            detail: Some(detail.into()),
            ..line.unwrap_or(State::Broken.into())
        }))
    }

    fn make(&self, change: &Change, done: State) -> Result<Line, Fault> {
        Ok(if change.is_empty() {
            State::Unchanged.into()
        } else if self.cli.dry_run {
            // Settings hold API keys, and the lines around a change are shown.
            let diff = Redactor::new(self.env).redact(&change.diff());
            Line {
                diff: Some(diff),
                ..State::WouldChange.into()
            }
        } else {
            Line {
                backup: change.apply()?.map(|path| path.display().to_string()),
                ..done.into()
            }
        })
    }
}

fn describe(wiring: Wiring) -> Option<Line> {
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
        Wiring::Complete(toolbox) => (State::Installed, format!("runs from {}", toolbox.dir())),
    };
    Some(Line {
        detail: Some(detail),
        ..state.into()
    })
}
