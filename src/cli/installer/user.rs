//! The user's own settings, over the chosen hosts. One failure stops nothing else.

use std::io;

use super::actions::Installer;
use super::report::{FileStatus, Report};
use super::{Cli, placement};
use crate::Env;
use crate::gate::settings::Files;
use crate::hosts::{self, Action, HostInfo, SETUPS, Setup};
use crate::install::SettingsFile;

pub fn run(cli: &Cli, env: &Env) -> io::Result<Report> {
    let mut report = Report::default();
    let bin_dir = placement::settle(cli, env, &mut report.notes)?;
    let installer = Installer { cli, env, bin_dir };
    for &host in SETUPS {
        if is_chosen(host, cli, env) {
            visit(host, &installer, &mut report);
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
    if cli.is_installing() && report.has_wired_host() {
        report.notes.push(what_is_on(env));
    }
    Ok(report)
}

fn is_chosen(host: &dyn Setup, cli: &Cli, env: &Env) -> bool {
    if cli.hosts.is_empty() {
        return cli.mode.uninstall || host.is_present(env);
    }
    cli.names(host.info())
}

fn visit(host: &dyn Setup, installer: &Installer, report: &mut Report) {
    let Installer { cli, env, .. } = installer;
    let name = host.info().name;
    let dir = match host.dir(env) {
        Ok(dir) => dir,
        Err(_) if cli.hosts.is_empty() && !host.is_present(env) => return,
        Err(error) => return report.add(name, None, FileStatus::failed(&error)),
    };
    let mut files = host.wiring(&dir, env);
    if cli.dry_run && matches!(placement::destination(cli, env), Ok(Some(_))) {
        files = files
            .into_iter()
            .map(SettingsFile::before_copying)
            .collect();
    }
    if !cli.is_installing() && host.has_plugin(&dir, &std::env::current_dir().unwrap_or_default()) {
        let HostInfo { title, program, .. } = host.info();
        report.notes.push(format!(
            "{title} has Maestro's plugin too, which has hooks of its own. To remove it: {program} plugin remove maestro@maestro"
        ));
    }
    if installer.action() == Action::Uninstall {
        // The first file made the host's folder, so it goes last.
        files.reverse();
    }
    let advice = host.advice(installer.action(), &dir);
    let mut changed = false;
    for file in &files {
        changed |= installer.visit(name, file, report);
    }
    if changed {
        report.notes.extend(advice);
    }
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
