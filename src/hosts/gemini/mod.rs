//! Google's Gemini CLI.

mod diagnosis;
mod events;
mod launch;
mod vars;
mod wiring;

use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{
    Diagnostic, HookEvent, HookOutput, Host, HostInfo, Launch, PayloadError, Reply, Run, Setup,
    Site, folder,
};
use crate::Env;
use crate::install::SettingsFile;
use crate::transcripts::Agent;

const INFO: HostInfo = HostInfo {
    name: "gemini",
    aliases: &["gemini-cli"],
    title: "Gemini CLI",
    program: "gemini",
    headless_args: "-p",
    log_format: Some(Agent::Gemini),
    continues_after_exit: false,
    can_wake: false,
};

pub struct Gemini;

impl Host for Gemini {
    fn info(&self) -> &'static HostInfo {
        &INFO
    }

    fn dir(&self, env: &Env) -> io::Result<PathBuf> {
        Ok(folder::from_variable(vars::HOME, "~", env)?.join(".gemini"))
    }

    fn log_dirs(&self, env: &Env) -> Vec<PathBuf> {
        Vec::from_iter(self.dir(env).map(|dir| dir.join("tmp")))
    }

    fn decode(&self, input: &[u8], env: &Env) -> Result<HookEvent, PayloadError> {
        events::decode(input, self.dir(env).ok().as_deref(), env)
    }

    fn encode(&self, reply: &Reply) -> HookOutput {
        match reply {
            Reply::Brief(context) => HookOutput::json(&json!({"hookSpecificOutput": {
                "hookEventName": "BeforeAgent",
                "additionalContext": context,
            }})),
            _ => HookOutput::json_only(reply),
        }
    }
}

impl Launch for Gemini {
    fn headless_run(&self, args: &[String]) -> Option<Box<dyn Run>> {
        launch::headless_run(args)
    }

    fn reopen_args<'a>(&self, id: &'a str, _log: Option<&'a Path>) -> Option<[&'a str; 2]> {
        Some(["--resume", id])
    }
}

impl Setup for Gemini {
    fn wiring(&self, dir: &Path, env: &Env) -> Vec<SettingsFile> {
        wiring::files(dir, env)
    }

    fn diagnose(&self, site: &Site) -> Vec<Diagnostic> {
        diagnosis::diagnose(site)
    }
}
