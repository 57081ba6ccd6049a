//! Claude Code.

mod diagnosis;
mod events;
mod launch;
mod vars;
mod wiring;

use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{
    Diagnostic, HookEvent, HookOutput, Host, HostInfo, Launch, PayloadError, ProjectWiring, Reply,
    Run, Setup, Site, folder,
};
use crate::Env;
use crate::gate::terminal::Answer;
use crate::install::SettingsFile;
use crate::transcripts::Agent;

const INFO: HostInfo = HostInfo {
    name: "claude",
    aliases: &["claude-code"],
    title: "Claude Code",
    program: "claude",
    headless_args: "-p",
    log_format: Some(Agent::Claude),
    continues_after_exit: false,
    can_wake: true,
};

pub struct Claude;

impl Host for Claude {
    fn info(&self) -> &'static HostInfo {
        &INFO
    }

    fn dir(&self, env: &Env) -> io::Result<PathBuf> {
        folder::from_variable(vars::CONFIG_DIR, "~/.claude", env)
    }

    fn log_dirs(&self, env: &Env) -> Vec<PathBuf> {
        match self.dir(env) {
            Ok(dir) => vec![dir.join("projects")],
            Err(_) => Vec::new(),
        }
    }

    fn decode(&self, input: &[u8], env: &Env) -> Result<HookEvent, PayloadError> {
        events::decode(input, self.dir(env).ok().as_deref(), env)
    }

    fn encode(&self, reply: &Reply) -> HookOutput {
        match reply {
            // A block would show as "Stop hook reported a problem".
            Reply::InTerminal(Answer {
                reason: Some(reason),
                ..
            }) => HookOutput::json(&json!({"hookSpecificOutput": {
                "hookEventName": "Stop",
                "additionalContext": reason,
            }})),
            Reply::InTerminal(Answer {
                message: Some(message),
                needs_person: true,
                ..
            }) => HookOutput::ringing(message),
            _ => HookOutput::standard(reply),
        }
    }
}

impl Launch for Claude {
    fn headless_run(&self, args: &[String]) -> Option<Box<dyn Run>> {
        launch::headless_run(args)
    }

    fn reopen_args<'a>(&self, id: &'a str, _log: Option<&'a Path>) -> Option<[&'a str; 2]> {
        Some(["--resume", id])
    }
}

impl Setup for Claude {
    fn wiring(&self, dir: &Path, env: &Env) -> Vec<SettingsFile> {
        wiring::files(dir, env)
    }

    fn project_wiring(&self, root: &Path) -> Option<ProjectWiring> {
        Some(wiring::project(root))
    }

    fn has_plugin(&self, dir: &Path, root: &Path) -> bool {
        wiring::has_plugin(dir, root)
    }

    fn diagnose(&self, site: &Site) -> Vec<Diagnostic> {
        diagnosis::diagnose(site)
    }
}
