//! `maestri_ask_async` and `maestri_ask_request`.

use std::time::Duration;

use serde_json::{Value, json};

use super::params::{Args, MAX_BYTES};
use super::{Call, Output, Tools, catalog};
use crate::Cancel;
use crate::maestri::asks::envelope::{self, EnvelopeError};
use crate::maestri::asks::{self, Ask, Id, Launch, Receipt, Reply, Store};
use crate::maestri::{Readiness, cli};
use crate::untrusted::{Keep, Redactor, name};

const PREFLIGHT_TIMEOUT: Duration = Duration::from_secs(10);

impl Tools {
    pub(super) fn ask_async(&self, args: &Args, cancel: &Cancel) -> Result<Output, Output> {
        let store = Store::open(&self.env)?;
        let ask = Ask {
            agent: args.text("agent"),
            prompt: args.text("prompt"),
            key: args.text("client_request_id"),
        };
        if let Some(earlier) = store.replay(&ask)? {
            return Ok(status_output(status(&earlier)));
        }
        let id = Id::random();
        let launch = Launch {
            id,
            prompt: typed_prompt(ask.prompt, id)?,
            runner: &self.runner,
            env: &self.env,
            cwd: &self.cwd,
        };
        let receipt = match self.preflight(args, cancel) {
            Ok(()) => store.send(&ask, &launch)?,
            // The agent may be busy with this very prompt, sent meanwhile by another process.
            Err(refusal) => store.replay(&ask)?.ok_or(refusal)?,
        };
        let unreadable = store
            .receipts()
            .into_iter()
            .flatten()
            .filter_map(Result::err);
        let warnings: Vec<_> = unreadable.map(|error| error.to_string()).collect();
        Ok(status_output(status(&receipt)).with_details(json!({"warnings": warnings})))
    }

    fn preflight(&self, args: &Args, cancel: &Cancel) -> Result<(), Output> {
        let check = Call {
            timeout: PREFLIGHT_TIMEOUT,
            ..catalog::check(args).map_err(Output::refusal)?
        };
        let readiness = Readiness::of(&self.execute(&check, cancel)?.stdout);
        let advice = match readiness {
            Readiness::Ready => return Ok(()),
            Readiness::Busy => "ask again when it is idle",
            Readiness::Draft => "its composer holds text that somebody must send or clear",
            Readiness::Shell => "a shell would run the prompt, so Pi must be started there first",
            _ => "its screen is not that of an idle Pi; look with maestri_check",
        };
        let agent = name(args.text("agent"));
        let cause = format!("Nothing was sent: {agent} is not ready ({readiness}): {advice}");
        Err(Output::refusal(cause))
    }

    pub(super) fn ask_request(&self, args: &Args) -> Result<Output, Output> {
        let store = Store::open(&self.env)?;
        let id = args.text("request_id").parse().map_err(Output::refusal)?;
        let receipt = store.reconcile(id)?;
        match args.text("action") {
            "cancel" => Ok(cancelled(&store.cancel(id)?)),
            "result" if receipt.terminal.is_some() => {
                let output = self.result(&receipt, &store.capture(id)?);
                match store.acknowledge(id) {
                    // On a full disk, a notice too many is better than a reply that cannot be read.
                    Ok(()) | Err(asks::Error::Io { .. }) => Ok(output),
                    Err(refusal) => Err(refusal.into()),
                }
            }
            _ => Ok(status_output(status(&receipt))),
        }
    }

    fn result(&self, receipt: &Receipt, capture: &str) -> Output {
        let capture = Redactor::new(&self.env).scrub(capture);
        let extracted = envelope::extract(&capture, receipt.request_id);
        let (kind, note, body) = match extracted {
            _ if receipt.is_discarded() => ("discarded", "", None),
            Ok(reply) if receipt.reply == Reply::Received => ("extracted-reply", "", Some(reply)),
            Err(EnvelopeError::StartLost) => ("full-capture-evidence", START_LOST, Some(capture)),
            _ => ("full-capture-evidence", NO_REPLY, Some(capture)),
        };
        let mut status = status(receipt);
        status["output"] = kind.into();
        let lead = format!("{status}{note}");
        Output::with_peer_output(&lead, body.as_deref(), Keep::End).with_details(status)
    }
}

const START_LOST: &str = "\nThe agent replied, but the start of its reply has scrolled off its \
    screen. The end is below. Do not resend: ask it to put the reply in a note or a file.";
const NO_REPLY: &str = "\nNo reply could be picked out, so this is all that the CLI printed. \
    Do not resend: look with maestri_check.";

impl From<asks::Error> for Output {
    fn from(error: asks::Error) -> Self {
        Self::refusal(error)
    }
}

fn typed_prompt(prompt: &str, id: Id) -> Result<String, Output> {
    let typed = cli::escape(&envelope::request(prompt, id));
    match typed.len().saturating_sub(MAX_BYTES) {
        0 => Ok(typed),
        excess => Err(Output::refusal(format!(
            "With the reply instructions, `prompt` is {excess} bytes over the limit of {MAX_BYTES}"
        ))),
    }
}

fn status(receipt: &Receipt) -> Value {
    let mut status = json!({
        "request_id": receipt.request_id,
        "phase": receipt.phase,
        "delivery": receipt.delivery,
        "reply": receipt.reply,
        "state_version": receipt.state_version,
    });
    if let Some(terminal) = &receipt.terminal {
        status["reason"] = json!(terminal.reason);
        status["termination"] = json!(terminal.termination);
        status["exit_code"] = json!(terminal.exit_code);
    }
    status
}

fn cancelled(receipt: &Receipt) -> Output {
    let mut status = status(receipt);
    if receipt.terminal.is_none() {
        status["refusal"] = "what is left could not be verified as ours, or would not end".into();
    }
    status_output(status)
}

fn status_output(status: Value) -> Output {
    Output::from_text(status.to_string()).with_details(status)
}
