//! Qwen Code.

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
    name: "qwen",
    aliases: &["qwen-code"],
    title: "Qwen Code",
    program: "qwen",
    headless_args: "-p",
    log_format: Some(Agent::Qwen),
    continues_after_exit: false,
    can_wake: false,
};

pub struct Qwen;

impl Host for Qwen {
    fn info(&self) -> &'static HostInfo {
        &INFO
    }

    fn dir(&self, env: &Env) -> io::Result<PathBuf> {
        folder::from_variable(vars::HOME, "~/.qwen", env)
    }

    fn log_dirs(&self, env: &Env) -> Vec<PathBuf> {
        let runtime = env
            .path(vars::RUNTIME_DIR)
            .map(|dir| folder::resolve(dir, env));
        let dirs = runtime.into_iter().chain([self.dir(env)]).flatten();
        dirs.map(|dir| dir.join("projects")).collect()
    }

    fn decode(&self, input: &[u8], env: &Env) -> Result<HookEvent, PayloadError> {
        events::decode(input, self.dir(env).ok().as_deref())
    }

    fn encode(&self, reply: &Reply) -> HookOutput {
        HookOutput::json_only(reply)
    }
}

impl Launch for Qwen {
    fn headless_run(&self, args: &[String]) -> Option<Box<dyn Run>> {
        launch::headless_run(args)
    }

    fn reopen_args<'a>(&self, id: &'a str, _log: Option<&'a Path>) -> Option<[&'a str; 2]> {
        Some(["--resume", id])
    }
}

impl Setup for Qwen {
    fn wiring(&self, dir: &Path, _env: &Env) -> Vec<SettingsFile> {
        wiring::files(dir)
    }

    fn diagnose(&self, site: &Site) -> Vec<Diagnostic> {
        diagnosis::diagnose(site)
    }
}
