//! Asking the model hooks and the stop hooks.

use super::Run;
use super::reply::Reply;
use crate::agent::{Error, ErrorKind, Event, ModelVerdict, Stop, StopVerdict};

const WITHHELD: &str = "[Withheld by a guardrail.]";

impl Run<'_> {
    pub(super) async fn run_before_model_hooks(&mut self) -> Result<(), Error> {
        for hook in &self.context.agent.hooks.before_model {
            match self.replacement(hook.call(self.conversation.outgoing()).await) {
                Ok(None) => {}
                Ok(Some(text)) => self.conversation.replace_newest(&text),
                Err(error) => {
                    // Otherwise the next query of this session would send it after all.
                    self.conversation.replace_newest(WITHHELD);
                    self.conversation.save()?;
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    pub(super) async fn run_after_model_hooks(&self, mut reply: Reply) -> Result<Reply, Error> {
        // Only an answer is checked. The last reply that a budget allows is one even if it has calls.
        let is_last = self.budget.is_last_call() || self.budget_ended_by(&reply).is_some();
        if !reply.calls.is_empty() && !is_last {
            return Ok(reply);
        }
        for hook in &self.context.agent.hooks.after_model {
            let verdict = hook
                .call((reply.text.clone(), self.conversation.history()))
                .await;
            if let Some(text) = self.replacement(verdict)? {
                reply.text = text;
                // Both may repeat the text that was rejected.
                reply.thinking.clear();
                reply.opaque = None;
            }
        }
        Ok(reply)
    }

    /// The reason to go on, if any hook has one.
    pub(super) async fn run_stop_hooks(
        &self,
        reply: &Reply,
        is_out_of_budget: bool,
    ) -> Result<Option<String>, Error> {
        let mut reasons = Vec::new();
        for hook in &self.context.agent.hooks.stop {
            let stop = Stop {
                session: self.context.session.clone(),
                text: reply.text.clone(),
                stop_reason: reply.stop_reason.clone(),
                continuations: self.continuations,
                out_of_calls: is_out_of_budget
                    || self.budget.is_spent()
                    || self.budget.is_wrapping_up(),
            };
            let verdict = hook.call(stop).await;
            match verdict.map_err(|cause| failed("stop", &cause))? {
                StopVerdict::Allow => {}
                StopVerdict::SendBack(reason) => reasons.push(unless_blank(reason, "Keep going.")),
            }
        }
        if reasons.is_empty() {
            return Ok(None);
        }
        Ok(Some(reasons.join("\n\n")))
    }

    /// The text to use in place of what a hook has rejected.
    fn replacement(&self, verdict: Result<ModelVerdict, String>) -> Result<Option<String>, Error> {
        match verdict.map_err(|cause| failed("model", &cause))? {
            ModelVerdict::Allow => Ok(None),
            ModelVerdict::Tripwire(message) => Err(ErrorKind::Tripwire
                .because(message.unwrap_or_else(|| "a guardrail ended the query".into()))),
            ModelVerdict::RejectContent(text) => {
                let content = unless_blank(text, WITHHELD);
                self.context.emit(Event::UserMessage {
                    content: content.clone(),
                });
                Ok(Some(content))
            }
        }
    }
}

/// Providers refuse a blank message.
fn unless_blank(text: String, default: &str) -> String {
    if text.trim().is_empty() {
        default.to_owned()
    } else {
        text
    }
}

fn failed(kind: &str, cause: &str) -> Error {
    ErrorKind::Hook.because(format!("a {kind} hook failed: {cause}"))
}
