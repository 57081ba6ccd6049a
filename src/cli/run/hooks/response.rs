//! What a hook's exit status and output mean.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::settings::{Event, Hook};
use crate::process::{Ending, Finished};
use crate::untrusted::{clean, from_json, head, one_line};

/// The most of one text that is passed on.
const MAX_TEXT_BYTES: usize = 64 << 10;
const NO_REASON: &str = "no reason was given";

#[derive(Default)]
pub struct HookResponse {
    /// Why the hook objects.
    pub block: Option<String>,
    /// Why the agent must stop now.
    pub halt: Option<String>,
    /// For the model.
    pub context: Option<String>,
    /// For the person.
    pub message: Option<String>,
    /// Replaces the tool's input.
    pub input: Option<Value>,
    /// Replaces the tool's output.
    pub output: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct HookJson {
    decision: Option<String>,
    reason: Option<String>,
    r#continue: Option<bool>,
    stop_reason: Option<String>,
    system_message: Option<String>,
    hook_specific_output: Option<HookSpecificOutput>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct HookSpecificOutput {
    permission_decision: Option<String>,
    permission_decision_reason: Option<String>,
    additional_context: Option<String>,
    updated_input: Option<Map<String, Value>>,
    #[serde(alias = "updatedMCPToolOutput")]
    updated_tool_output: Option<Value>,
}

impl HookResponse {
    /// Fails, with a description of what the hook did, if it gave no valid response.
    pub fn read(hook: &Hook, finished: Finished) -> Result<Self, String> {
        let status = match finished.ending {
            Ending::Exited(status) => status,
            Ending::TimedOut => return Err(format!("took over {:?}", hook.timeout)),
            Ending::OutputLimit => return Err("printed more than 4 MiB".into()),
            Ending::Cancelled | Ending::Lost => return Err("did not finish".into()),
        };
        let (stdout, stderr) = (finished.stdout.into_text(), finished.stderr.into_text());
        let printed = parse(&stdout);
        if status.code() == Some(2) {
            let mut response = printed
                .and_then(Result::ok)
                .map(Self::from)
                .unwrap_or_default();
            response.block.get_or_insert_with(|| reason(Some(stderr)));
            return Ok(response);
        }
        match printed {
            Some(Ok(printed)) => Ok(printed.into()),
            Some(Err(error)) => Err(format!("printed JSON that is no answer: {error}")),
            None if status.success() && hook.event == Event::SessionStart => Ok(Self {
                context: text(Some(stdout)),
                ..Self::default()
            }),
            None if status.success() => Ok(Self::default()),
            None => Err(format!("ended with {status}. {}", one_line(&stderr, 300))),
        }
    }
}

/// `None` unless all of `stdout` is one JSON object.
fn parse(stdout: &str) -> Option<serde_json::Result<HookJson>> {
    let object: Map<String, Value> = from_json(stdout.as_bytes()).ok()?;
    Some(serde_json::from_value(object.into()))
}

impl From<HookJson> for HookResponse {
    fn from(printed: HookJson) -> Self {
        let specific = printed.hook_specific_output.unwrap_or_default();
        // Nobody is there to be asked, and nothing will come back for a deferred call.
        let is_refused = matches!(
            specific.permission_decision.as_deref(),
            Some("deny" | "ask" | "defer")
        );
        let mut block = None;
        if is_refused || printed.decision.as_deref() == Some("block") {
            block = Some(reason(
                specific.permission_decision_reason.or(printed.reason),
            ));
        }
        let mut halt = None;
        if printed.r#continue == Some(false) {
            halt = Some(reason(printed.stop_reason));
        }
        Self {
            block,
            halt,
            context: text(specific.additional_context),
            message: text(printed.system_message),
            input: specific.updated_input.map(Value::Object),
            output: specific.updated_tool_output,
        }
    }
}

fn text(raw: Option<String>) -> Option<String> {
    let text = clean(head(&raw?, MAX_TEXT_BYTES));
    match text.trim() {
        "" => None,
        text => Some(text.to_owned()),
    }
}

fn reason(raw: Option<String>) -> String {
    text(raw).unwrap_or_else(|| NO_REASON.into())
}
