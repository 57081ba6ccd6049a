//! Running and resuming `opencode run`.

use std::path::Path;

use crate::hosts::arguments::{Arguments, Grammar, words_of};
use crate::hosts::launch::{Identity, Past, Run};
use crate::{Env, vars};

const GRAMMAR: Grammar = Grammar {
    switches: "-c -h -i -v --auto --continue --fork --help --interactive --print-logs --pure \
        --share --thinking --version",
    with_value: "-m -p -s -u --agent --attach --command --dir --format --log-level --model \
        --password --port --session --username --variant",
    with_optional_value: "--title",
    with_list: "-f --file",
    file_mark: None,
};

/// They run no task here, or not without a person.
const ELSEWHERE: &str = "-h -i -v --attach --help --interactive --version";
/// They choose the session or bring the prompt.
const FIRST_ONLY: &str = "-c -f -s --continue --file --fork --session --title";

struct MessageRun {
    arguments: Arguments,
}

pub fn headless_run(args: &[String]) -> Option<Box<dyn Run>> {
    let arguments = GRAMMAR.parse(args);
    if arguments.operands.first()? != "run" || arguments.has(ELSEWHERE) {
        return None;
    }
    Some(Box::new(MessageRun { arguments }))
}

impl MessageRun {
    /// As the session's log will have it. `None` if it comes from stdin or from a command's file.
    fn prompt(&self) -> Option<String> {
        let quoted = |word: &String| {
            if word.contains(' ') {
                format!("\"{}\"", word.replace('"', "\\\""))
            } else {
                word.clone()
            }
        };
        match &self.arguments.operands[1..] {
            _ if self.arguments.has("--command") => None,
            [] => None,
            [only] => Some(only.clone()),
            words => Some(words.iter().map(quoted).collect::<Vec<_>>().join(" ")),
        }
    }

    /// A command may choose an agent and a model, which a resume would lose.
    fn ensure_resumable(&self) -> Result<(), String> {
        self.arguments.ensure_lacks("--command")?;
        self.arguments.ensure_switches_stand_alone()?;
        self.arguments.ensure_prompt_is_known(1)
    }
}

impl Run for MessageRun {
    fn identity(&self) -> Identity {
        match self.arguments.value("-s --session") {
            Some(id) if !self.arguments.has("--fork") => Identity::Known(id.to_owned()),
            _ => Identity::by_prompt(self.prompt()),
        }
    }

    /// A run that cannot be resumed is left to the plugin.
    fn variables(&self, _env: &Env) -> &'static [(&'static str, &'static str)] {
        let is_found = cfg!(feature = "sqlite") && !matches!(self.identity(), Identity::Unknown);
        if is_found && self.ensure_resumable().is_ok() {
            &[(vars::SUPERVISED, "1")]
        } else {
            &[]
        }
    }

    fn dir(&self) -> Option<&Path> {
        self.arguments.value("--dir").map(Path::new)
    }

    fn is_planning(&self, _past: &Past) -> bool {
        self.arguments.value("--agent") == Some("plan")
    }

    fn resume_args(&self, past: &Past) -> Result<Vec<String>, String> {
        past.saved_transcript()?;
        self.ensure_resumable()?;
        let mut args = vec!["run".to_owned()];
        args.extend(words_of(self.arguments.without(FIRST_ONLY)));
        args.extend(["--session", past.session_id, "--"].map(str::to_owned));
        Ok(args)
    }
}
