//! Pi. It has no command hooks, so the installer writes an extension that calls the gate.

mod diagnosis;
mod events;
mod launch;
mod node_package;
mod vars;
mod wiring;

use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{
    Diagnostic, HookEvent, HookOutput, Host, HostInfo, Launch, PayloadError, ProjectWiring, Reply,
    Run, Setup, Site, folder,
};
use crate::Env;
use crate::install::SettingsFile;
use crate::transcripts::Agent;

const INFO: HostInfo = HostInfo {
    name: "pi",
    aliases: &[],
    title: "Pi",
    program: "pi",
    headless_args: "-p",
    log_format: Some(Agent::Pi),
    continues_after_exit: false,
    can_wake: true,
};

pub struct Pi;

impl Host for Pi {
    fn info(&self) -> &'static HostInfo {
        &INFO
    }

    fn dir(&self, env: &Env) -> io::Result<PathBuf> {
        folder::from_variable(vars::AGENT_DIR, "~/.pi/agent", env)
    }

    fn log_dirs(&self, env: &Env) -> Vec<PathBuf> {
        let mut dirs = Vec::new();
        let mut named = vec![
            env.path(vars::SESSION_DIR),
            session_dir_set_in(Path::new(".pi")),
        ];
        if let Ok(dir) = self.dir(env) {
            dirs.push(dir.join("sessions"));
            named.push(session_dir_set_in(&dir));
        }
        dirs.extend(
            named
                .iter()
                .flatten()
                .flat_map(|dir| folder::resolve(dir, env)),
        );
        dirs
    }

    fn decode(&self, input: &[u8], _env: &Env) -> Result<HookEvent, PayloadError> {
        events::decode(input)
    }

    fn encode(&self, reply: &Reply) -> HookOutput {
        HookOutput::for_script(reply)
    }
}

fn session_dir_set_in(dir: &Path) -> Option<PathBuf> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Settings {
        session_dir: PathBuf,
    }
    let settings: Settings = folder::read_settings(&dir.join("settings.json"))?;
    Some(settings.session_dir)
}

impl Launch for Pi {
    fn headless_run(&self, args: &[String]) -> Option<Box<dyn Run>> {
        launch::headless_run(args)
    }

    fn reopen_args<'a>(&self, id: &'a str, log: Option<&'a Path>) -> Option<[&'a str; 2]> {
        // An id is looked for only in the folders that Pi names after directories.
        let is_usual = |log: &&Path| {
            log.parent()
                .is_some_and(|dir| dir.to_string_lossy().ends_with("--"))
        };
        let elsewhere = log.filter(|log| !is_usual(log) && log.is_file());
        Some(["--session", elsewhere.and_then(Path::to_str).unwrap_or(id)])
    }
}

impl Setup for Pi {
    fn wiring(&self, dir: &Path, _env: &Env) -> Vec<SettingsFile> {
        wiring::files(dir)
    }

    fn project_wiring(&self, root: &Path) -> Option<ProjectWiring> {
        Some(wiring::project(root))
    }

    fn diagnose(&self, site: &Site) -> Vec<Diagnostic> {
        diagnosis::diagnose(site)
    }
}
