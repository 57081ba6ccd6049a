//! Running and resuming `gemini -p`.

use std::path::Path;

use super::vars::strips_variables;
use super::{Gemini, events};
use crate::hosts::Host;
use crate::hosts::arguments::{Arguments, Grammar, words_of};
use crate::hosts::launch::{Identity, Past, Run, is_uuid, without_mentions};
use crate::transcripts::latest_task;
use crate::{Env, vars};

pub const GRAMMAR: Grammar = Grammar {
    switches: "-d -h -l -s -v -y --accept-raw-output-risk --acp --debug --experimental-acp --help \
        --list-extensions --list-models --list-sessions --raw-output --sandbox --screen-reader \
        --skip-trust --version --yolo",
    with_value: "-i -m -o -p --approval-mode --delete-session --model --output-format --prompt \
        --prompt-interactive --session-file --session-id",
    with_optional_value: "-r -w --resume --worktree",
    with_list: "-e --admin-policy --allowed-mcp-server-names --allowed-tools --extensions \
        --include-directories --policy",
    file_mark: None,
};

/// They run no task.
const ELSEWHERE: &str = "-h -l -v --acp --delete-session --experimental-acp --help \
    --list-extensions --list-models --list-sessions --version";
/// They choose the session or bring the prompt.
const FIRST_ONLY: &str = "-p -r --prompt --resume --session-file --session-id";

struct PromptRun {
    arguments: Arguments,
}

pub fn headless_run(args: &[String]) -> Option<Box<dyn Run>> {
    let arguments = GRAMMAR.parse(args);
    if !arguments.has("-p --prompt") || arguments.has(ELSEWHERE) {
        return None;
    }
    Some(Box::new(PromptRun { arguments }))
}

/// With nobody to ask, Gemini CLI approves the plan itself, and goes on to carry it out.
pub fn is_planning(arguments: &Arguments, log: Option<&Path>) -> bool {
    arguments.value("--approval-mode") == Some("plan")
        && !log.is_some_and(|log| latest_task::has_used(log, "exit_plan_mode"))
}

impl PromptRun {
    fn ensure_resumable(&self) -> Result<(), String> {
        self.arguments.ensure_lacks("-w --worktree")?;
        self.arguments.ensure_switches_stand_alone()
    }
}

impl Run for PromptRun {
    fn identity(&self) -> Identity {
        let arguments = &self.arguments;
        match arguments.value("-r --resume --session-id") {
            Some(id) if is_uuid(id) || arguments.has("--session-id") => {
                Identity::Known(id.to_owned())
            }
            _ if arguments.has("-r --resume --session-file") => {
                Identity::by_prompt(arguments.value("-p --prompt"))
            }
            _ => Identity::Assigned("--session-id"),
        }
    }

    /// A hook that lacks the job's variables would fail the project's checks, or miss its proxy.
    fn variables(&self, env: &Env) -> &'static [(&'static str, &'static str)] {
        if strips_variables(env) && self.ensure_resumable().is_ok() {
            &[(vars::SUPERVISED, "1")]
        } else {
            &[]
        }
    }

    fn is_sandboxed(&self, past: &Past) -> bool {
        self.arguments.has("-s --sandbox")
            || events::is_sandboxed(Gemini.dir(past.env).ok().as_deref(), past.dir)
    }

    fn is_planning(&self, past: &Past) -> bool {
        is_planning(&self.arguments, past.transcript)
    }

    fn resume_args(&self, past: &Past) -> Result<Vec<String>, String> {
        past.saved_transcript()?;
        self.ensure_resumable()?;
        let mut args = words_of(self.arguments.without(FIRST_ONLY));
        args.extend(["--resume", past.session_id, "--prompt"].map(str::to_owned));
        Ok(args)
    }

    fn as_prompt(&self, message: String) -> String {
        without_mentions(&message)
    }
}
