//! Running and resuming `codex exec`.

use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;

use super::resume::pinning_flags;
use super::rollout::Rollout;
use crate::hosts::arguments::{Arguments, Grammar, words_of};
use crate::hosts::launch::{Announcement, Identity, Past, Run, Stream, epoch_time, is_uuid};
use crate::untrusted::{clean, from_json};

const GRAMMAR: Grammar = Grammar {
    switches: "-h -V --all --approve-for-me --cloud --dangerously-bypass-approvals-and-sandbox \
        --dangerously-bypass-hook-trust --ephemeral --experimental-json --full-auto --help \
        --ignore-rules --ignore-user-config --json --last --no-alt-screen --no-daemon --oss --search \
        --skip-git-repo-check --strict-config --trust --version --worktree --yolo",
    with_value: "-a -c -C -m -o -p -s --add-dir --ask-for-approval --cd --color --config \
        --cyber-access-program --disable --enable --env --local-provider --model \
        --output-last-message --output-schema --profile --remote --remote-auth-token-env --sandbox \
        --thread-source",
    with_optional_value: "",
    with_list: "-i --image",
    file_mark: None,
};

/// They run no task here.
const ELSEWHERE: &str = "-h -V --cloud --help --remote --version";
/// They choose the thread, belong to the prompt, or give way to what the rollout says was in force.
const FIRST_ONLY: &str = "-C -i -m -s --all --approve-for-me --cd \
    --dangerously-bypass-approvals-and-sandbox --full-auto --image --last --model --sandbox \
    --thread-source --trust --worktree --yolo";

struct ExecRun {
    arguments: Arguments,
}

pub fn headless_run(args: &[String]) -> Option<Box<dyn Run>> {
    let arguments = GRAMMAR.parse(args);
    let operand = |place: usize| arguments.operands.get(place).map(String::as_str);
    if !matches!(operand(0), Some("exec" | "e"))
        || matches!(operand(1), Some("review" | "help"))
        || arguments.has(ELSEWHERE)
    {
        return None;
    }
    Some(Box::new(ExecRun { arguments }))
}

impl ExecRun {
    fn operands_before_prompt(&self) -> usize {
        match self.arguments.operands.get(1).map(String::as_str) {
            Some("resume") if self.arguments.has("--last") => 2,
            Some("resume" | "fork") => 3,
            _ => 1,
        }
    }
}

impl Run for ExecRun {
    fn identity(&self) -> Identity {
        Identity::Announced(if self.arguments.has("--json --experimental-json") {
            Announcement {
                stream: Stream::Stdout,
                read: id_in_event,
            }
        } else {
            Announcement {
                stream: Stream::Stderr,
                read: id_in_banner,
            }
        })
    }

    fn dir(&self) -> Option<&Path> {
        self.arguments.value("-C --cd").map(Path::new)
    }

    fn is_sandboxed(&self, past: &Past) -> bool {
        let rollout = past.transcript.and_then(|path| Rollout::read(path, None));
        rollout.is_none_or(|rollout| rollout.is_sandboxed())
    }

    fn resume_args(&self, past: &Past) -> Result<Vec<String>, String> {
        let rollout = Rollout::read(past.saved_transcript()?, None);
        let pinned = pinning_flags(&rollout.ok_or("its rollout cannot be read")?)?;
        self.arguments
            .ensure_prompt_is_known(self.operands_before_prompt())?;
        let dir = past
            .dir
            .to_str()
            .ok_or("its directory's name is not UTF-8")?;
        // `exec` does not take all the flags that may stand before it.
        let repeated = || self.arguments.without(FIRST_ONLY);
        let mut args = words_of(repeated().filter(|flag| flag.place == 0));
        args.push("exec".to_owned());
        args.extend(words_of(repeated().filter(|flag| flag.place > 0)));
        args.extend(pinned);
        args.extend(["-C", dir, "resume", past.session_id, "--"].map(str::to_owned));
        Ok(args)
    }

    /// There is a short window and a long one, and work can go on once neither is full.
    fn limit_resets_at(&self, past: &Past, _message: &str) -> Option<Timestamp> {
        let last = past.rows(&["\"rate_limits\""]).last()?;
        let windows = ["primary", "secondary"].map(|name| &last["payload"]["rate_limits"][name]);
        let is_full = |window: &&Value| window["used_percent"].as_f64() >= Some(100.0);
        let full = windows.into_iter().filter(is_full);
        full.filter_map(|window| epoch_time(&window["resets_at"]))
            .max()
    }
}

fn id_in_event(line: &str) -> Option<String> {
    let event: Value = from_json(line.as_bytes()).ok()?;
    let id = event["thread_id"].as_str().filter(|id| is_uuid(id))?;
    (event["type"] == "thread.started").then(|| id.to_owned())
}

fn id_in_banner(line: &str) -> Option<String> {
    let line = clean(line);
    let id = line.strip_prefix("session id:")?.trim();
    is_uuid(id).then(|| id.to_owned())
}
