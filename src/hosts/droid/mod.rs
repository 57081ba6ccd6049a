//! Factory's Droid.

mod diagnosis;
mod events;
mod wiring;

use std::io;
use std::path::{Path, PathBuf};

use super::{
    Diagnostic, HookEvent, HookOutput, Host, HostInfo, Launch, PayloadError, Reply, Setup, Site,
    folder,
};
use crate::Env;
use crate::install::SettingsFile;
use crate::transcripts::Agent;

const INFO: HostInfo = HostInfo {
    name: "droid",
    aliases: &[],
    title: "Droid",
    program: "droid",
    headless_args: "exec",
    log_format: Some(Agent::Droid),
    continues_after_exit: false,
    can_wake: false,
};

pub struct Droid;

impl Host for Droid {
    fn info(&self) -> &'static HostInfo {
        &INFO
    }

    fn dir(&self, env: &Env) -> io::Result<PathBuf> {
        folder::resolve("~/.factory", env)
    }

    fn log_dirs(&self, env: &Env) -> Vec<PathBuf> {
        match self.dir(env) {
            Ok(dir) => vec![dir.join("sessions")],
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

/// `droid exec --session-id` fails without Factory's service, so no resume could be tested.
impl Launch for Droid {
    fn reopen_args<'a>(&self, id: &'a str, _log: Option<&'a Path>) -> Option<[&'a str; 2]> {
        Some(["--resume", id])
    }
}

impl Setup for Droid {
    fn wiring(&self, dir: &Path, _env: &Env) -> Vec<SettingsFile> {
        wiring::files(dir)
    }

    fn diagnose(&self, site: &Site) -> Vec<Diagnostic> {
        diagnosis::diagnose(site)
    }
}
