//! Running and resuming `qwen PROMPT`.

use super::{Qwen, events};
use crate::hosts::Host;
use crate::hosts::arguments::{Arguments, Grammar, words_of};
use crate::hosts::launch::{Identity, Past, Run, is_uuid, without_mentions};

pub const GRAMMAR: Grammar = Grammar {
    switches: "-c -d -h -l -s -v -y --acp --bare --chat-recording --continue --debug \
        --experimental-acp --experimental-lsp --fork-session --help --include-partial-messages \
        --insecure --list-extensions --openai-logging --restore-ask-user-question \
        --safe-mode --sandbox --screen-reader --telemetry --telemetry-log-prompts --version --yolo",
    with_value: "-i -m -o -p --append-system-prompt --approval-mode --auth-type --channel \
        --input-file --input-format --json-fd --json-file --json-schema --max-session-turns \
        --max-subagent-depth --max-tool-calls --max-wall-time --mcp-config --model \
        --openai-api-key --openai-base-url --openai-logging-dir --output-format --output-style \
        --prompt --prompt-interactive --proxy --sandbox-image --session-id --system-prompt \
        --telemetry-otlp-endpoint --telemetry-otlp-protocol --telemetry-outfile --telemetry-target",
    with_optional_value: "-r --resume --worktree",
    with_list: "-e --add-dir --allowed-mcp-server-names --allowed-tools --core-tools \
        --disabled-slash-commands --exclude-tools --extensions --fallback-model \
        --include-directories",
    file_mark: None,
};

const SUBCOMMANDS: [&str; 11] = [
    "auth",
    "board",
    "channel",
    "extensions",
    "hooks",
    "mcp",
    "review",
    "sandbox",
    "serve",
    "sessions",
    "update",
];
/// They run no task, or not without a person.
const ELSEWHERE: &str = "-h -i -l -v --acp --experimental-acp --help --list-extensions \
    --prompt-interactive --version";
/// They choose the session or bring the prompt.
const FIRST_ONLY: &str =
    "-c -p -r --continue --fork-session --input-format --prompt --resume --session-id";
/// A resume would begin each cap anew, and would make another worktree.
const NOT_RESUMABLE: &str = "--max-session-turns --max-tool-calls --max-wall-time --worktree";

struct PromptRun {
    arguments: Arguments,
}

pub fn headless_run(args: &[String]) -> Option<Box<dyn Run>> {
    let arguments = GRAMMAR.parse(args);
    if !has_task(&arguments) {
        return None;
    }
    Some(Box::new(PromptRun { arguments }))
}

/// Whether they run one prompt with nobody watching.
pub fn has_task(arguments: &Arguments) -> bool {
    let has_prompt = match arguments.operands.first() {
        Some(word) => !SUBCOMMANDS.contains(&word.as_str()),
        None => arguments.has("-p --prompt"),
    };
    has_prompt && !arguments.has(ELSEWHERE)
}

impl Run for PromptRun {
    fn identity(&self) -> Identity {
        let arguments = &self.arguments;
        let resumed = arguments.value("-r --resume");
        let resumed = resumed.filter(|id| is_uuid(id) && !arguments.has("--fork-session"));
        if let Some(id) = arguments.value("--session-id").or(resumed) {
            Identity::Known(id.to_owned())
        } else if arguments.has("-c -r --continue --resume") {
            let operands = arguments.operands.join(" ");
            Identity::ByPrompt(
                arguments
                    .value("-p --prompt")
                    .map_or(operands, str::to_owned),
            )
        } else {
            Identity::Assigned("--session-id")
        }
    }

    fn is_sandboxed(&self, past: &Past) -> bool {
        self.arguments.has("-s --sandbox")
            || events::is_sandboxed(Qwen.dir(past.env).ok().as_deref())
    }

    fn answers_by_tool(&self) -> bool {
        self.arguments.has("--json-schema")
    }

    fn is_planning(&self, _past: &Past) -> bool {
        self.arguments.value("--approval-mode") == Some("plan")
    }

    fn resume_args(&self, past: &Past) -> Result<Vec<String>, String> {
        let arguments = &self.arguments;
        past.saved_transcript()?;
        arguments.ensure_lacks(NOT_RESUMABLE)?;
        arguments.ensure_switches_stand_alone()?;
        if !arguments.has("-p --prompt") {
            arguments.ensure_prompt_is_known_or_advise(0, "-p")?;
        }
        let mut args = words_of(arguments.without(FIRST_ONLY));
        args.extend(["--resume", past.session_id, "--prompt"].map(str::to_owned));
        Ok(args)
    }

    fn as_prompt(&self, message: String) -> String {
        without_mentions(&message)
    }
}
