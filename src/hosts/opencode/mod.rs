//! OpenCode. It has no hooks, so the installer writes a plugin that calls the gate.

mod diagnosis;
mod events;
mod launch;
mod vars;
mod wiring;

use std::io;
use std::path::{Path, PathBuf};

use super::{
    Diagnostic, HookEvent, HookOutput, Host, HostInfo, Launch, PayloadError, Reply, Run, Setup,
    Site, folder,
};
use crate::Env;
use crate::install::SettingsFile;
use crate::transcripts::Agent;

const INFO: HostInfo = HostInfo {
    name: "opencode",
    aliases: &[],
    title: "OpenCode",
    program: "opencode",
    headless_args: "run",
    log_format: Some(Agent::OpenCode),
    continues_after_exit: false,
    can_wake: false,
};

pub struct OpenCode;

impl Host for OpenCode {
    fn info(&self) -> &'static HostInfo {
        &INFO
    }

    fn dir(&self, env: &Env) -> io::Result<PathBuf> {
        Ok(folder::from_variable(vars::XDG_CONFIG_HOME, "~/.config", env)?.join("opencode"))
    }

    fn log_dirs(&self, env: &Env) -> Vec<PathBuf> {
        let data = folder::from_variable(vars::XDG_DATA_HOME, "~/.local/share", env);
        let database = env
            .path(vars::DATABASE)
            .unwrap_or_else(|| "opencode.db".into());
        Vec::from_iter(data.map(|dir| dir.join("opencode").join(database)))
    }

    fn decode(&self, input: &[u8], env: &Env) -> Result<HookEvent, PayloadError> {
        events::decode(input, env)
    }

    fn encode(&self, reply: &Reply) -> HookOutput {
        HookOutput::for_script(reply)
    }
}

impl Launch for OpenCode {
    fn headless_run(&self, args: &[String]) -> Option<Box<dyn Run>> {
        launch::headless_run(args)
    }

    fn reopen_args<'a>(&self, id: &'a str, _log: Option<&'a Path>) -> Option<[&'a str; 2]> {
        Some(["--session", id])
    }
}

impl Setup for OpenCode {
    fn wiring(&self, dir: &Path, _env: &Env) -> Vec<SettingsFile> {
        wiring::files(dir)
    }

    fn diagnose(&self, site: &Site) -> Vec<Diagnostic> {
        diagnosis::diagnose(site)
    }
}
