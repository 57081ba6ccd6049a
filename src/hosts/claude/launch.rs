//! Running and resuming `claude -p`.

use std::collections::HashSet;

use jiff::Timestamp;

use super::{Claude, events};
use crate::hosts::Host;
use crate::hosts::arguments::{Arguments, Grammar, words_of};
use crate::hosts::launch::{Identity, Past, Run, epoch_time, is_uuid, without_mentions};

const GRAMMAR: Grammar = Grammar {
    switches: "-c -h -p -v --allow-account-switch --allow-dangerously-skip-permissions \
        --ax-screen-reader --background --bare --bg --brief --chrome --continue \
        --dangerously-skip-permissions --desktop --disable-slash-commands \
        --exclude-dynamic-system-prompt-sections --fork-session --forward-subagent-text --help --ide \
        --include-hook-events --include-partial-messages --no-chrome --no-session-persistence --print \
        --replay-user-messages --restricted --safe-mode --strict-mcp-config --tmux --verbose --version",
    with_value: "-n --agent --agents --append-system-prompt --append-system-prompt-file \
        --autocompact --debug-file --effort --environment --fallback-model --input-format \
        --json-schema --max-budget-usd --max-turns --model --name --output-format --permission-mode \
        --permission-prompt-tool --permission-prompts --plugin-dir --plugin-url --session-id \
        --setting-sources --settings --system-prompt --system-prompt-file --system-prompt-snapshot",
    with_optional_value: "-d -r -w --cloud --debug --from-pr --prompt-suggestions --resume \
        --teleport --worktree",
    with_list: "--add-dir --allowed-tools --allowedTools --betas --disallowed-tools \
        --disallowedTools --file --mcp-config --tools",
    file_mark: None,
};

/// They run no task here.
const ELSEWHERE: &str = "-h -v --background --bg --cloud --environment --help --teleport --version";
/// They choose the session or bring the prompt. A resume finds its worktree by itself.
const FIRST_ONLY: &str = "-c -r -w --continue --file --fork-session --from-pr --input-format \
    --max-budget-usd --max-turns --replay-user-messages --resume --session-id --tmux --worktree";

struct PrintRun {
    arguments: Arguments,
}

pub fn headless_run(args: &[String]) -> Option<Box<dyn Run>> {
    let arguments = GRAMMAR.parse(args);
    if !arguments.has("-p --print") || arguments.has(ELSEWHERE) {
        return None;
    }
    Some(Box::new(PrintRun { arguments }))
}

impl Run for PrintRun {
    fn identity(&self) -> Identity {
        let arguments = &self.arguments;
        let is_resume = arguments.has("-c -r --continue --from-pr --resume");
        if let Some(id) = arguments.value("--session-id") {
            Identity::Known(id.to_owned())
        } else if !is_resume || arguments.has("--fork-session") {
            Identity::Assigned("--session-id")
        } else if let Some(id) = arguments.value("-r --resume").filter(|id| is_uuid(id)) {
            Identity::Known(id.to_owned())
        } else {
            Identity::by_prompt(arguments.operands.first())
        }
    }

    fn is_sandboxed(&self, past: &Past) -> bool {
        events::is_sandboxed(Claude.dir(past.env).ok().as_deref(), past.dir, past.env)
    }

    fn answers_by_tool(&self) -> bool {
        self.arguments.has("--json-schema")
    }

    fn as_prompt(&self, message: String) -> String {
        without_mentions(&message)
    }

    fn is_planning(&self, past: &Past) -> bool {
        match self.arguments.value("--permission-mode") {
            Some(mode) => mode == "plan",
            None => logged_permission_mode(past) == "plan",
        }
    }

    /// A resume keeps the model by itself. It takes the permission mode from the settings as they
    /// are now, forgets what a slash command has set, and counts turns and cost from nothing.
    fn resume_args(&self, past: &Past) -> Result<Vec<String>, String> {
        past.saved_transcript()?;
        self.arguments.ensure_prompt_is_known(0)?;
        let mut args = words_of(self.arguments.without(FIRST_ONLY));
        if !self
            .arguments
            .has("--dangerously-skip-permissions --permission-mode")
        {
            args.push(format!(
                "--permission-mode={}",
                logged_permission_mode(past)
            ));
        }
        args.extend(set_by_commands(past));
        let (turns, dollars) = (self.turns_left(past), self.dollars_left(past));
        if let Some(cap) = used_up(turns, dollars) {
            return Err(format!("it has used up {cap}"));
        }
        if let Some(left) = turns {
            args.push(format!("--max-turns={left}"));
        }
        if self.arguments.has("--max-budget-usd") {
            let left = dollars.ok_or("its log does not say what it has cost")?;
            args.push(format!("--max-budget-usd={left}"));
        }
        args.extend(["--resume", past.session_id, "--"].map(str::to_owned));
        Ok(args)
    }

    fn reached_cap(&self, past: &Past) -> Option<&'static str> {
        used_up(self.turns_left(past), self.dollars_left(past))
    }

    fn limit_resets_at(&self, past: &Past, _message: &str) -> Option<Timestamp> {
        let errors = past.rows(&["\"isApiErrorMessage\""]);
        let last = errors
            .filter(|row| row["isApiErrorMessage"] == true)
            .last()?;
        epoch_time(&last["quotaLimits"]["resetsAt"])
    }
}

impl PrintRun {
    fn turns_left(&self, past: &Past) -> Option<usize> {
        let cap: usize = self
            .arguments
            .value("--max-turns")?
            .parse()
            .unwrap_or_default();
        Some(cap.saturating_sub(turns_used(past)))
    }

    fn dollars_left(&self, past: &Past) -> Option<f64> {
        let cap: f64 = self.arguments.value("--max-budget-usd")?.parse().ok()?;
        Some(cap - dollars_spent(past)?)
    }
}

/// The flag whose cap leaves nothing, given what each has left.
fn used_up(turns: Option<usize>, dollars: Option<f64>) -> Option<&'static str> {
    if turns == Some(0) {
        return Some("--max-turns");
    }
    (dollars? < 0.0001).then_some("--max-budget-usd")
}

/// The row of a slash command has no mode. Apart from `plan`, none allows less than `default`.
fn logged_permission_mode(past: &Past) -> String {
    let mut mode = "default".to_owned();
    let rows = past.rows(&["\"permissionMode\"", "\"plan_mode\""]);
    for row in rows.filter(|row| is_of_run(row, past)) {
        if let Some(logged) = row["permissionMode"].as_str() {
            logged.clone_into(&mut mode);
        } else if row["attachment"]["type"] == "plan_mode" {
            "plan".clone_into(&mut mode);
        }
    }
    mode
}

/// Flags for the model and the tools that slash commands and skills have set for their turn.
fn set_by_commands(past: &Past) -> Vec<String> {
    let mut flags = Vec::new();
    let rows = past.rows(&["\"command_permissions\""]);
    for row in rows.filter(|row| is_of_run(row, past)) {
        let set = &row["attachment"];
        for key in ["allowedTools", "disallowedTools"] {
            let tools = set[key].as_array().into_iter().flatten();
            flags.extend(tools.filter_map(|tool| Some(format!("--{key}={}", tool.as_str()?))));
        }
        flags.extend(
            set["model"]
                .as_str()
                .map(|model| format!("--model={model}")),
        );
    }
    flags
}

fn is_of_run(row: &serde_json::Value, past: &Past) -> bool {
    let at = row["timestamp"].as_str().and_then(|at| at.parse().ok());
    at.is_some_and(|at: Timestamp| at >= past.since)
}

/// A turn is one reply of the model, which has a row for each of its blocks.
fn turns_used(past: &Past) -> usize {
    let replies = past.rows(&["\"assistant\""]).filter(|row| {
        row["type"] == "assistant" && row["isApiErrorMessage"] != true && is_of_run(row, past)
    });
    let ids = replies.map(|row| row["message"]["id"].to_string());
    ids.collect::<HashSet<_>>().len()
}

/// Each process ends its part of the log with the session's running total.
fn dollars_spent(past: &Past) -> Option<f64> {
    let (mut before, mut after) = (0.0, None);
    let mut has_begun = false;
    for row in past.rows(&["\"cost-state\"", "\"assistant\""]) {
        match row["totalCostUSD"].as_f64() {
            Some(total) if has_begun => after = Some(total),
            Some(total) => before = total,
            None if is_of_run(&row, past) => (has_begun, after) = (true, None),
            None => {}
        }
    }
    // A fork counts from nothing again, so what it copied cannot be taken off.
    after.map(|after| {
        if after >= before {
            after - before
        } else {
            after
        }
    })
}
