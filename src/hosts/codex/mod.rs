//! Codex. It reaches the gate by its native hooks, and by [`notify`] while those are not approved.

mod app_server;
mod config;
mod diagnosis;
mod events;
mod launch;
pub(super) mod notify;
mod resume;
mod rollout;
mod vars;
mod wiring;

use std::io;
use std::path::{Path, PathBuf};

use super::{
    Action, Diagnostic, HookEvent, HookOutput, Host, HostInfo, Launch, PayloadError, ProjectWiring,
    Reply, Run, Setup, Site, folder,
};
use crate::Env;
use crate::install::SettingsFile;
use crate::transcripts::Agent;

const INFO: HostInfo = HostInfo {
    name: "codex",
    aliases: &[],
    title: "Codex",
    program: "codex",
    headless_args: "exec",
    log_format: Some(Agent::Codex),
    continues_after_exit: true,
    // A message queued for it passes for the person's own, and may run after they have quit.
    can_wake: false,
};

pub struct Codex;

impl Host for Codex {
    fn info(&self) -> &'static HostInfo {
        &INFO
    }

    fn dir(&self, env: &Env) -> io::Result<PathBuf> {
        folder::from_variable(vars::HOME, "~/.codex", env)
    }

    fn log_dirs(&self, env: &Env) -> Vec<PathBuf> {
        match self.dir(env) {
            Ok(dir) => vec![dir.join("sessions"), dir.join("archived_sessions")],
            Err(_) => Vec::new(),
        }
    }

    fn decode(&self, input: &[u8], _env: &Env) -> Result<HookEvent, PayloadError> {
        events::decode(input)
    }

    fn encode(&self, reply: &Reply) -> HookOutput {
        HookOutput::standard(reply)
    }
}

impl Launch for Codex {
    fn headless_run(&self, args: &[String]) -> Option<Box<dyn Run>> {
        launch::headless_run(args)
    }

    fn reopen_args<'a>(&self, id: &'a str, _log: Option<&'a Path>) -> Option<[&'a str; 2]> {
        Some(["resume", id])
    }
}

impl Setup for Codex {
    fn wiring(&self, dir: &Path, _env: &Env) -> Vec<SettingsFile> {
        wiring::files(dir)
    }

    fn advice(&self, action: Action, dir: &Path) -> Option<String> {
        wiring::advice(action, dir)
    }

    fn project_wiring(&self, root: &Path) -> Option<ProjectWiring> {
        Some(wiring::project(root))
    }

    fn has_plugin(&self, dir: &Path, _root: &Path) -> bool {
        wiring::has_plugin(dir)
    }

    fn diagnose(&self, site: &Site) -> Vec<Diagnostic> {
        diagnosis::diagnose(site)
    }
}

#[cfg(fuzzing)]
pub fn resume_flags(path: &Path) -> Option<Result<Vec<String>, String>> {
    let rollout = rollout::Rollout::read(path, Some("turn"))?;
    Some(resume::pinning_flags(&rollout))
}
