//! Running and resuming `pi -p`.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use crate::hosts::arguments::{Arguments, Grammar, words_of};
use crate::hosts::launch::{Identity, Past, Run, epoch_time};
use crate::transcripts::locate::is_log;
use crate::untrusted::from_json;

/// An extension's flag takes the word after it, as any that is not listed here is taken to.
const GRAMMAR: Grammar = Grammar {
    switches: "-a -c -h -na -nbt -nc -ne -np -ns -nt -p -r -v --approve --continue --help \
        --no-approve --no-builtin-tools --no-context-files --no-extensions --no-mcp \
        --no-prompt-templates --no-session --no-skills --no-themes --no-tools --offline --print \
        --resume --verbose --version",
    with_value: "-e -n -t -xt --agent-dir --api-key --append-system-prompt --exclude-tools --export \
        --extension --fork --mode --model --models --name --prompt-template --provider --session \
        --session-dir --session-id --skill --system-prompt --theme --thinking --tools --tui-mode \
        --use-theme",
    with_optional_value: "--list-models",
    with_list: "",
    file_mark: Some('@'),
};

/// They run no task.
const ELSEWHERE: &str = "-h -r -v --export --help --list-models --resume --version";
/// They choose the session.
const FIRST_ONLY: &str = "-c --continue --fork --session --session-id";

struct PrintRun {
    arguments: Arguments,
}

pub fn headless_run(args: &[String]) -> Option<Box<dyn Run>> {
    let arguments = GRAMMAR.parse(args);
    let is_headless = match arguments.value("--mode") {
        Some("json") => true,
        Some("rpc") => false,
        _ => arguments.has("-p --print"),
    };
    if !is_headless || arguments.has(ELSEWHERE) {
        return None;
    }
    Some(Box::new(PrintRun { arguments }))
}

impl Run for PrintRun {
    fn identity(&self) -> Identity {
        let arguments = &self.arguments;
        if let Some(id) = arguments.value("--session-id") {
            Identity::Known(id.to_owned())
        } else if arguments.has("--no-session") {
            Identity::Unknown
        } else if arguments.has(FIRST_ONLY) {
            let mut operands = arguments.operands.iter();
            Identity::by_prompt(operands.rfind(|word| !word.starts_with('@')))
        } else {
            Identity::Assigned("--session-id")
        }
    }

    fn log_dir(&self) -> Option<PathBuf> {
        let file = self.arguments.value("--session").map(PathBuf::from);
        let folder = self.arguments.value("--session-dir").map(PathBuf::from);
        let named = file.filter(|file| is_log(file)).or(folder);
        let agent_dir = self.arguments.value("--agent-dir");
        named.or(agent_dir.map(|dir| Path::new(dir).join("sessions")))
    }

    /// The session keeps its model, and Pi has no permissions beyond its flags. Whatever an unknown
    /// flag has taken, Pi has taken for its value too.
    fn resume_args(&self, past: &Past) -> Result<Vec<String>, String> {
        let log = past.saved_transcript()?.to_str();
        let log = log.ok_or("the name of its log is not UTF-8")?;
        let mut args = words_of(self.arguments.without(FIRST_ONLY));
        args.extend(["--session", log, "--"].map(str::to_owned));
        Ok(args)
    }

    /// The message ends in the body of the server's answer.
    fn limit_resets_at(&self, _past: &Past, message: &str) -> Option<Timestamp> {
        let body: Value = from_json(&message.as_bytes()[message.find('{')?..]).ok()?;
        epoch_time(&body["resets_at"]).or_else(|| epoch_time(&body["error"]["resets_at"]))
    }
}
