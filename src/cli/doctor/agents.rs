//! What is asked of every agent, and the little that is particular to Droid and Pi.

use std::path::Path;

use jiff::tz::TimeZone;

use super::check::Check;
use super::{ask, claude, codex};
use crate::Env;
use crate::gate::log::Reader;
use crate::install::{self, Host, STOP_VALIDATOR, SettingsFile, Toolbox, Wiring, quoted};

pub fn examine(host: Host, env: &Env, cwd: &Path) -> Vec<Check> {
    let (dir, files) = match host.dir(env).and_then(|dir| Ok((dir, host.files(env)?))) {
        Ok(found) => found,
        Err(error) => {
            return vec![Check::problem(
                "wired",
                error.to_string(),
                "export HOME=DIR",
            )];
        }
    };
    let mut toolbox = None;
    let mut checks: Vec<_> = files
        .iter()
        .filter_map(|file| wired(host, file, &mut toolbox))
        .collect();
    let Some(toolbox) = toolbox else {
        return checks;
    };
    checks.push(executable(host, &toolbox, env));
    checks.extend(match host {
        Host::Claude => claude::examine(&dir, cwd),
        Host::Codex => codex::examine(&dir, env, cwd),
        Host::Droid => droid(&dir),
        Host::Pi => pi(&dir),
    });
    checks.push(last_fired(host, env));
    checks
}

/// The command that wires `host`. It is spelled in full, since the folder need not be on `PATH`.
fn install_command(host: Host) -> String {
    let beside_us = Toolbox::current()
        .ok()
        .and_then(|ours| ours.require("maestro-install").ok());
    let installer = beside_us.map_or("maestro-install".into(), quoted);
    format!("{installer} --host {}", host.name())
}

/// Leaves the first folder that the host is wired to in `toolbox`.
fn wired(host: Host, file: &SettingsFile, toolbox: &mut Option<Toolbox>) -> Option<Check> {
    let path = file.path.display();
    let (name, detail) = match file.wiring() {
        Ok(Wiring::NotNeeded) => return None,
        Ok(Wiring::Complete(found)) => {
            toolbox.get_or_insert(found);
            return Some(Check::ok("wired", path.to_string()));
        }
        Ok(Wiring::Absent) => ("wired", format!("Maestro is not in {path}")),
        Ok(Wiring::Partial) => ("wired", format!("{path} is incomplete or out of date")),
        Ok(Wiring::Dangling(gone)) => (
            "executable",
            format!("{path} names {}, which is missing", gone.display()),
        ),
        Err(fault) if fault.is_in_the_text() => {
            let mend = install::edit_command(&file.path);
            return Some(Check::problem("wired", format!("{path}: {fault}"), mend));
        }
        Err(fault) => ("wired", format!("{path}: {fault}")),
    };
    Some(Check::problem(name, detail, install_command(host)))
}

fn executable(host: Host, toolbox: &Toolbox, env: &Env) -> Check {
    const NAME: &str = "executable";
    let path = toolbox.path(STOP_VALIDATOR);
    match ask(env.command(&path).arg("--version")) {
        Ok(said) if said.ends_with(concat!(" ", env!("CARGO_PKG_VERSION"))) => {
            Check::ok(NAME, path)
        }
        Ok(said) => Check::warning(
            NAME,
            format!("{path} is another version: {said}"),
            install_command(host),
        ),
        Err(error) => Check::problem(
            NAME,
            format!("{path} does not run: {error}"),
            install_command(host),
        ),
    }
}

fn last_fired(host: Host, env: &Env) -> Check {
    const NAME: &str = "last fired";
    let mut entries = Reader::open(env).into_iter().flatten();
    let Some(entry) = entries.find(|entry| entry.host == host.name()) else {
        let mend = format!(
            "{} 'Say hello'",
            match host {
                Host::Claude => "claude -p",
                Host::Codex => "codex exec",
                Host::Droid => "droid exec",
                Host::Pi => "pi -p",
            }
        );
        return Check::warning(NAME, "never, as far back as the log goes", mend);
    };
    let time = entry.time.to_zoned_datetime(TimeZone::system());
    Check::ok(
        NAME,
        format!(
            "{} in {}",
            time.strftime("%Y-%m-%d %H:%M:%S"),
            entry.directory
        ),
    )
}

/// Whether hooks are on, given the setting and the file that turn them off, if any do.
pub fn enabled(switched_off: Option<(&str, &Path)>) -> Check {
    let Some((setting, path)) = switched_off else {
        return Check::ok("enabled", "hooks are on");
    };
    let mend = format!("{}  # remove the setting", install::edit_command(path));
    Check::problem("enabled", format!("{setting} turns the hooks off"), mend)
}

fn droid(dir: &Path) -> Vec<Check> {
    let places = [
        (install::droid_hooks_file(dir), "/hooksDisabled"),
        (dir.join("settings.json"), "/hooks/hooksDisabled"),
    ];
    let switch = places.iter().find_map(|(path, pointer)| {
        Some((install::read_json(path).pointer(pointer)?.as_bool()?, path))
    });
    vec![
        enabled(switch.and_then(|(off, path)| off.then_some(("hooksDisabled", &**path)))),
        Check::warning(
            "sandbox",
            "`droid exec` refuses risky commands, such as a push, unless a flag allows them",
            "droid exec --auto high PROMPT",
        ),
    ]
}

fn pi(dir: &Path) -> Vec<Check> {
    let path = dir.join("settings.json");
    let settings = install::read_json(&path);
    let entries = settings["extensions"].as_array().into_iter().flatten();
    let mut entries = entries.filter_map(|entry| entry.as_str());
    let exclusion =
        entries.find(|entry| entry.starts_with(['-', '!']) && entry.ends_with("maestro.js"));
    vec![
        enabled(exclusion.map(|entry| (entry, &*path))),
        Check::ok("sandbox", "Pi has none"),
    ]
}
