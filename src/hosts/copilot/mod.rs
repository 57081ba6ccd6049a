//! GitHub Copilot CLI.

mod diagnosis;
mod events;
mod launch;
mod vars;
mod wiring;

use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{
    Borrowing, Diagnostic, HookEvent, HookOutput, Host, HostInfo, Launch, PayloadError, Reply, Run,
    Setup, Site, folder,
};
use crate::Env;
use crate::gate::terminal::Answer;
use crate::install::SettingsFile;
use crate::transcripts::Agent;

const INFO: HostInfo = HostInfo {
    name: "copilot",
    aliases: &["copilot-cli"],
    title: "Copilot CLI",
    program: "copilot",
    headless_args: "-p",
    log_format: Some(Agent::Copilot),
    continues_after_exit: false,
    can_wake: false,
};

/// It has a folder for each session.
const SESSIONS: &str = "session-state";

pub struct Copilot;

impl Host for Copilot {
    fn info(&self) -> &'static HostInfo {
        &INFO
    }

    fn dir(&self, env: &Env) -> io::Result<PathBuf> {
        folder::from_variable(vars::HOME, "~/.copilot", env)
    }

    fn log_dirs(&self, env: &Env) -> Vec<PathBuf> {
        Vec::from_iter(self.dir(env).map(|dir| dir.join(SESSIONS)))
    }

    fn decode(&self, input: &[u8], env: &Env) -> Result<HookEvent, PayloadError> {
        events::decode(input, self.dir(env).ok().as_deref())
    }

    fn borrowing(&self, input: &[u8], env: &Env) -> Option<Borrowing> {
        if !events::is_from_copilot(input, env) {
            None
        } else if self.dir(env).is_ok_and(|dir| wiring::is_in_force(&dir)) {
            Some(Borrowing::Duplicate)
        } else {
            Some(Borrowing::Substitute)
        }
    }

    fn encode(&self, reply: &Reply) -> HookOutput {
        match reply {
            // Copilot drops a `systemMessage`, but shows a line of progress.
            Reply::Warn(message)
            | Reply::InTerminal(Answer {
                reason: None,
                message: Some(message),
                ..
            }) => HookOutput::json(&json!({"type": "progress", "message": message})),
            Reply::Brief(context) => HookOutput::json(&json!({"additionalContext": context})),
            _ => HookOutput::json_only(reply),
        }
    }
}

impl Launch for Copilot {
    fn headless_run(&self, args: &[String]) -> Option<Box<dyn Run>> {
        launch::headless_run(args)
    }

    fn reopen_args<'a>(&self, id: &'a str, _log: Option<&'a Path>) -> Option<[&'a str; 2]> {
        Some(["--resume", id])
    }
}

impl Setup for Copilot {
    fn wiring(&self, dir: &Path, _env: &Env) -> Vec<SettingsFile> {
        wiring::files(dir)
    }

    fn diagnose(&self, site: &Site) -> Vec<Diagnostic> {
        diagnosis::diagnose(site)
    }
}
