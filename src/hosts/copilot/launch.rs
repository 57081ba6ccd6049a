//! Running and resuming `copilot -p`.

use std::path::Path;

use super::{Copilot, events};
use crate::hosts::Host;
use crate::hosts::arguments::{Arguments, Grammar, words_of};
use crate::hosts::launch::{Identity, Past, Run, is_uuid};

/// The prompt is a flag's value, so every other word belongs to the flag before it.
pub const GRAMMAR: Grammar = Grammar {
    switches: "-h -s -v",
    with_value: "-C -i -n -p --interactive --name --prompt",
    with_optional_value: "-r",
    with_list: "--allow-tool --allow-url --available-tools --deny-tool --deny-url --excluded-tools \
        --secret-env-vars",
    file_mark: None,
};

/// They run no task here.
const ELSEWHERE: &str = "-h -v --acp --connect --help --version";
/// They choose the session or bring the prompt.
const FIRST_ONLY: &str = "-n -p -r --attachment --continue --name --prompt --resume --session-id";
/// Copilot refuses the first beside a session's id, and without it the project's own hooks would
/// not guard the resume.
const NOT_RESUMABLE: &str = "--trust-folder -w --worktree";

struct PromptRun {
    arguments: Arguments,
}

pub fn headless_run(args: &[String]) -> Option<Box<dyn Run>> {
    let arguments = GRAMMAR.parse(args);
    if !arguments.has("-p --prompt") || arguments.has(ELSEWHERE) || !arguments.operands.is_empty() {
        return None;
    }
    Some(Box::new(PromptRun { arguments }))
}

/// In a terminal the person can leave that mode, so it is known only of a headless run.
pub fn is_planning(arguments: &Arguments) -> bool {
    let mode = arguments.value("--mode");
    let goes_on = mode == Some("autopilot") || arguments.has("--autopilot");
    arguments.has("-p --prompt") && (mode == Some("plan") || arguments.has("--plan")) && !goes_on
}

impl Run for PromptRun {
    fn identity(&self) -> Identity {
        let arguments = &self.arguments;
        let has_no_id_yet = arguments.has("-n -r --continue --name --resume --session-id");
        match arguments.value("-r --resume --session-id") {
            Some(id) if is_uuid(id) => Identity::Known(id.to_owned()),
            _ if has_no_id_yet || arguments.has(NOT_RESUMABLE) => {
                Identity::by_prompt(arguments.value("-p --prompt"))
            }
            _ => Identity::Assigned("--session-id"),
        }
    }

    fn dir(&self) -> Option<&Path> {
        self.arguments.value("-C").map(Path::new)
    }

    fn is_sandboxed(&self, past: &Past) -> bool {
        events::is_sandboxed(Copilot.dir(past.env).ok().as_deref(), Some(&self.arguments))
    }

    fn is_planning(&self, _past: &Past) -> bool {
        is_planning(&self.arguments)
    }

    fn resume_args(&self, past: &Past) -> Result<Vec<String>, String> {
        past.saved_transcript()?;
        self.arguments.ensure_lacks(NOT_RESUMABLE)?;
        let mut args = words_of(self.arguments.without(FIRST_ONLY));
        args.extend([
            format!("--resume={}", past.session_id),
            "--prompt".to_owned(),
        ]);
        Ok(args)
    }
}
