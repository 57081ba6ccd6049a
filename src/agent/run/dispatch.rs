//! Running the calls of one reply.

use std::pin::pin;
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use jiff::Timestamp;

use super::reply::RequestedCall;
use super::rounds::INTERRUPTED;
use super::{Context, Run};
use crate::Cancel;
use crate::agent::sessions::Handling;
use crate::agent::{Error, Event, Tool, ToolCall, ToolOutput, ToolReport, ToolVerdict};

const MAX_PARALLEL: usize = 10;
const PREVIEW_CHARS: usize = 200;
/// How long a blocking tool gets to stop after a cancel.
const CANCEL_GRACE: Duration = Duration::from_secs(10);

/// A call on its way to being run.
struct Planned {
    call: ToolCall,
    /// The tool to run, or the error to answer with.
    tool: Result<Tool, String>,
    is_rewritten: bool,
}

impl Planned {
    fn handling(&self) -> Handling {
        Handling {
            rewritten: self.is_rewritten,
            refused: self.tool.is_err(),
        }
    }

    fn runs_alone(&self) -> bool {
        self.tool
            .as_ref()
            .is_ok_and(|tool| !tool.is_parallel_safe(&self.call.input))
    }
}

impl Run<'_> {
    /// Gives every call a result, even after a cancel.
    pub(super) async fn dispatch(
        &mut self,
        calls: Vec<RequestedCall>,
        offered: &[Tool],
    ) -> Result<(), Error> {
        let mut batch = Vec::new();
        for requested in calls {
            let planned = self.plan(requested, offered);
            self.enqueue(planned, &mut batch).await;
        }
        self.run_batch(&mut batch).await;
        self.context.unless_cancelled(async {}).await
    }

    /// Runs the hooks of a call. Then it joins `batch` if it is parallel-safe, or else runs alone.
    async fn enqueue(&mut self, mut planned: Planned, batch: &mut Vec<Planned>) {
        // Its hooks must see the world as the calls before it have left it.
        if planned.runs_alone() {
            self.run_batch(batch).await;
        }
        if let Err(error) = run_before_tool_hooks(self.context, &mut planned).await {
            planned.tool = Err(error);
        }
        // Asked again, since a hook may have changed the input.
        if planned.runs_alone() {
            self.run_batch(batch).await;
            self.run_batch(&mut vec![planned]).await;
        } else {
            batch.push(planned);
        }
    }

    fn plan(
        &self,
        RequestedCall {
            mut call,
            argument_error,
        }: RequestedCall,
        offered: &[Tool],
    ) -> Planned {
        let tool = match (
            offered.iter().find(|tool| tool.name() == call.name),
            argument_error,
        ) {
            (Some(tool), None) => {
                tool.normalize_paths(&mut call.input);
                Ok(tool.clone())
            }
            (Some(_), Some(argument_error)) => Err(argument_error),
            (None, _) if offered.is_empty() => Err("tools are off: give your answer".into()),
            (None, _) => Err(self.toolset.tools.why_unavailable(&call.name)),
        };
        Planned {
            call,
            tool,
            is_rewritten: false,
        }
    }

    async fn run_batch(&mut self, batch: &mut Vec<Planned>) {
        let context = self.context;
        let runs: Vec<_> = batch
            .drain(..)
            .map(|planned| async move { (planned.handling(), run_call(context, planned).await) })
            .collect();
        let mut results = stream::iter(runs).buffered(MAX_PARALLEL);
        while let Some((handling, (name, output, report))) = results.next().await {
            self.conversation
                .add_result(&name, output, &report, handling);
            context.emit(Event::ToolResult(report));
        }
    }
}

async fn run_before_tool_hooks(context: &Context, planned: &mut Planned) -> Result<(), String> {
    let Ok(tool) = &planned.tool else {
        return Ok(());
    };
    if context.is_interrupted() {
        return Err(INTERRUPTED.into());
    }
    for hook in &context.agent.hooks.before_tool {
        let verdict = context
            .unless_interrupted(hook.call(planned.call.clone()))
            .await;
        let verdict = verdict.ok_or(INTERRUPTED)?;
        match verdict.map_err(|cause| format!("not run, because a hook failed: {cause}"))? {
            ToolVerdict::Allow => {}
            ToolVerdict::Modify(input) => {
                planned.is_rewritten |= planned.call.input != input;
                planned.call.input = input;
                tool.normalize_paths(&mut planned.call.input);
            }
            ToolVerdict::Block(error) => return Err(error),
        }
    }
    Ok(())
}

/// Runs one call, and takes its output through the hooks and truncation.
async fn run_call(context: &Context, planned: Planned) -> (String, ToolOutput, ToolReport) {
    let Planned { call, tool, .. } = planned;
    let (started_at, start) = (Timestamp::now().as_millisecond(), Instant::now());
    let ran = match tool {
        Ok(tool) => execute(context, &tool, &call).await,
        Err(error) => Err(error),
    };
    let duration_ms = start.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
    let reviewed = match ran {
        Ok(output) => run_after_tool_hooks(context, &call, output).await,
        Err(error) => Err(error),
    };
    let mut output = reviewed.unwrap_or_else(ToolOutput::error);
    let report = ToolReport {
        tool_use_id: call.id,
        content: output.text().chars().take(PREVIEW_CHARS).collect(),
        started_at,
        duration_ms,
        is_error: output.is_error,
        metadata: context.agent.truncate(&call.name, &mut output).await,
    };
    (call.name, output, report)
}

/// Fails when an interruption leaves no output.
async fn execute(context: &Context, tool: &Tool, call: &ToolCall) -> Result<ToolOutput, String> {
    if context.is_interrupted() {
        return Err(INTERRUPTED.into());
    }
    let token = Cancel::new();
    let mut body = pin!(tool.call_with(call.input.clone(), token.clone()));
    if let Some(output) = context.unless_interrupted(&mut body).await {
        return Ok(output);
    }
    token.cancel();
    let grace = if tool.is_blocking() {
        CANCEL_GRACE
    } else {
        Duration::ZERO
    };
    tokio::time::timeout(grace, body)
        .await
        .map_err(|_| INTERRUPTED.into())
}

async fn run_after_tool_hooks(
    context: &Context,
    call: &ToolCall,
    mut output: ToolOutput,
) -> Result<ToolOutput, String> {
    for hook in &context.agent.hooks.after_tool {
        let replacement = hook.call((call.clone(), output.clone()));
        let replacement = context
            .unless_interrupted(replacement)
            .await
            .ok_or(INTERRUPTED)?;
        let withheld = |cause| {
            format!("the tool ran, but its output is withheld, because a hook failed: {cause}")
        };
        output = replacement.map_err(withheld)?.unwrap_or(output);
    }
    Ok(output)
}
