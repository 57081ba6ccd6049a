//! The rows that every host has, around those that it adds itself.

use std::path::Path;

use jiff::tz::TimeZone;

use super::{TIMEOUT, ask};
use crate::Env;
use crate::gate::log::{Event, Reader};
use crate::hosts::{Diagnostic, HostInfo, Setup, Site};
use crate::install::{
    BinDir, Error, INSTALLER, STOP_VALIDATOR, SettingsFile, Wiring, edit_command, quoted,
};
use crate::repo::Location;

pub fn examine(host: &dyn Setup, env: &Env, cwd: &Path) -> Vec<Diagnostic> {
    let info = host.info();
    let dir = match host.dir(env) {
        Ok(dir) => dir,
        Err(error) => {
            let no_home = Diagnostic::problem("wired", error.to_string(), "export HOME=DIR");
            return vec![no_home];
        }
    };
    let files = host.wiring(&dir, env);
    let wirings: Vec<_> = files.iter().map(SettingsFile::wiring).collect();
    let mut first_bin_dir = wirings.iter().find_map(|wiring| match wiring {
        Ok(Wiring::Complete(bin_dir) | Wiring::HeadlessOnly(bin_dir)) => Some(bin_dir.clone()),
        _ => None,
    });
    let shared = shared_wirings(host, &dir, cwd, env, first_bin_dir.is_some());
    let mut rows = Vec::new();
    for (file, wiring) in files.iter().zip(&wirings) {
        if shared.is_empty() || !matches!(wiring, Ok(Wiring::Absent)) {
            rows.extend(wired(info, &file.path, wiring));
        }
    }
    if !shared.is_empty() {
        first_bin_dir.get_or_insert(BinDir::Searched);
    }
    rows.extend(shared);
    // Nothing else matters until the host is wired.
    let Some(bin_dir) = first_bin_dir else {
        return rows;
    };
    rows.push(executable(info, &bin_dir, env));
    rows.extend(host.diagnose(&Site {
        dir: &dir,
        cwd,
        env,
        timeout: TIMEOUT,
    }));
    rows.push(last_fired(info, env));
    rows
}

/// A row each for the project's hooks and for the plugin, if they apply in `cwd`.
fn shared_wirings(
    host: &dyn Setup,
    dir: &Path,
    cwd: &Path,
    env: &Env,
    has_own: bool,
) -> Vec<Diagnostic> {
    let root = match Location::find(cwd, env) {
        Ok(Some(location)) => location.root,
        _ => cwd.to_owned(),
    };
    let mut rows = Vec::new();
    if host.has_plugin(dir, &root) {
        rows.push(Diagnostic::ok("wired", "by the plugin"));
    }
    // A teammate's release may have written the file, so it need not be as this one would.
    if let Some(project) = host.project_wiring(&root)
        && project.dir != dir
        && (project.is_found_from_below || root == cwd)
        && let Ok(Wiring::Complete(BinDir::Searched) | Wiring::Partial) = project.file.wiring()
    {
        let mut detail = project.file.path.display().to_string();
        if !has_own && rows.is_empty() {
            detail = format!("{detail}. {}", project.advice);
        }
        rows.push(Diagnostic::ok("wired", detail));
    }
    rows
}

/// The command that wires `host`. It has the full path, since the folder need not be on `PATH`.
fn install_command(host: &HostInfo) -> String {
    let installer = match BinDir::current().map(|dir| dir.require(INSTALLER)) {
        Ok(Ok(path)) => quoted(path),
        _ => INSTALLER.to_owned(),
    };
    format!("{installer} --host {}", host.name)
}

fn wired(host: &HostInfo, file: &Path, wiring: &Result<Wiring, Error>) -> Option<Diagnostic> {
    let path = file.display();
    let (name, detail) = match wiring {
        Ok(Wiring::NotNeeded) => return None,
        Ok(Wiring::Complete(_)) => return Some(Diagnostic::ok("wired", path.to_string())),
        Ok(Wiring::HeadlessOnly(_)) => {
            let detail = format!("{path} is from an earlier release, without markers or waking");
            return Some(Diagnostic::warning("wired", detail, install_command(host)));
        }
        Ok(Wiring::Absent) => ("wired", format!("Maestro is not in {path}")),
        Ok(Wiring::Partial) => ("wired", format!("{path} is incomplete or out of date")),
        Ok(Wiring::Dangling(missing)) => (
            "executable",
            format!("{path} names {}, which is missing", missing.display()),
        ),
        Err(error) => ("wired", format!("{path}: {error}")),
    };
    let fix = match wiring {
        Err(error) if error.is_in_the_text() => edit_command(file),
        _ => install_command(host),
    };
    Some(Diagnostic::problem(name, detail, fix))
}

fn executable(host: &HostInfo, bin_dir: &BinDir, env: &Env) -> Diagnostic {
    const NAME: &str = "executable";
    let found = match bin_dir {
        BinDir::At(_) => Some(bin_dir.clone()),
        BinDir::Searched => BinDir::search(env),
    };
    let Some(path) = found.map(|dir| dir.path(STOP_VALIDATOR)) else {
        let detail = format!("the hooks find no {STOP_VALIDATOR} on {bin_dir}");
        return Diagnostic::problem(NAME, detail, install_command(host));
    };
    match ask(env.command(&path).arg("--version")) {
        Ok(version) if version.ends_with(concat!(" ", env!("CARGO_PKG_VERSION"))) => {
            Diagnostic::ok(NAME, path)
        }
        Ok(version) => Diagnostic::warning(
            NAME,
            format!("{path} is another version: {version}"),
            install_command(host),
        ),
        Err(error) => Diagnostic::problem(
            NAME,
            format!("{path} does not run: {error}"),
            install_command(host),
        ),
    }
}

fn last_fired(host: &HostInfo, env: &Env) -> Diagnostic {
    const NAME: &str = "last fired";
    let entries = Reader::open(env).into_iter().flatten();
    let mut entries = entries.filter(|entry| entry.host == host.name).peekable();
    let newest = entries.peek().cloned();
    // The end of a session is logged even if the gate left it alone.
    let Some(entry) = entries.find(|entry| entry.event == Event::Stop) else {
        let fix = format!("{} {} 'Say hello'", host.program, host.headless_args);
        let detail = match newest.as_ref().and_then(|entry| entry.notes.first()) {
            Some(why) => format!("its hooks run, but no stop was judged. The last session: {why}"),
            None => "never, as far back as the log goes".to_owned(),
        };
        return Diagnostic::warning(NAME, detail, fix);
    };
    let time = entry.time.to_zoned_datetime(TimeZone::system());
    let time = time.strftime("%Y-%m-%d %H:%M:%S");
    Diagnostic::ok(NAME, format!("{time} in {}", entry.directory))
}
