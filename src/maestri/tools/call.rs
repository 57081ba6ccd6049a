//! One call of the CLI: its command line, and how its result is reported.

use std::time::Duration;

use serde_json::json;

use super::params::Args;
use super::{Output, Tools, screenshot};
use crate::Cancel;
use crate::maestri::cli::{self, CliResult, Expect, Termination};
use crate::untrusted::{Keep, Redactor};

const UNKNOWN_OUTCOME: &str =
    " The outcome is unknown: it may have taken effect. Inspect first, and do not repeat the call.";

/// A position on a command line, and where its words come from.
#[derive(Clone, Copy)]
pub enum Slot {
    Word(&'static str),
    Required(&'static str),
    Optional(&'static str),
    /// An argument, or else this default.
    Or(&'static str, &'static str),
    /// A flag and an argument, if that is given.
    Flag(&'static str, &'static str),
    /// `--size WxH`, if `width` and `height` are given.
    Size,
}

impl Slot {
    pub fn takes(self, argument: &str) -> bool {
        match self {
            Self::Word(_) => false,
            Self::Required(name)
            | Self::Optional(name)
            | Self::Or(name, _)
            | Self::Flag(_, name) => name == argument,
            Self::Size => matches!(argument, "width" | "height"),
        }
    }

    fn fill(self, args: &Args) -> Result<Vec<String>, String> {
        let need = |name| args.word(name).ok_or(format!("`{name}` is required"));
        Ok(match self {
            Self::Word(word) => vec![word.into()],
            Self::Required(name) => vec![need(name)?],
            Self::Optional(name) => args.word(name).into_iter().collect(),
            Self::Or(name, default) => vec![args.word(name).unwrap_or_else(|| default.into())],
            Self::Flag(flag, name) if args.has(name) => vec![flag.into(), need(name)?],
            Self::Size if args.has("width") || args.has("height") => {
                let size = format!("{}x{}", need("width")?, need("height")?);
                vec!["--size".into(), size]
            }
            Self::Flag(..) | Self::Size => Vec::new(),
        })
    }
}

pub struct Call {
    pub action: &'static str,
    pub argv: Vec<String>,
    pub expect: Expect,
    pub timeout: Duration,
    pub keep: Keep,
    /// Whether it may change the canvas, so that its effect is unknown after a failure.
    pub mutates: bool,
}

impl Call {
    /// A call that changes nothing.
    pub fn read(
        action: &'static str,
        slots: &[Slot],
        args: &Args,
        expect: Expect,
    ) -> Result<Self, String> {
        let words = slots.iter().map(|slot| slot.fill(args));
        Ok(Self {
            action,
            argv: words.collect::<Result<Vec<_>, _>>()?.concat(),
            expect,
            timeout: Duration::from_secs(15),
            keep: Keep::End,
            mutates: false,
        })
    }

    pub fn change(
        action: &'static str,
        slots: &[Slot],
        args: &Args,
        expect: Expect,
    ) -> Result<Self, String> {
        Self::read(action, slots, args, expect).map(|call| Self {
            mutates: true,
            ..call
        })
    }

    fn failure(&self, outcome: &CliResult) -> Option<String> {
        let cause = match (outcome.termination, outcome.exit_code) {
            (Some(termination), _) => format!("{} ({termination})", self.explain(termination)),
            (None, Some(code)) if code != 0 => format!("ended with exit code {code}"),
            _ if outcome.reports_error(self.expect) => "reported an error, with exit code 0".into(),
            _ => return None,
        };
        let advice = if self.mutates { UNKNOWN_OUTCOME } else { "" };
        Some(format!("Maestri's `{}` {cause}.{advice}", self.action))
    }

    fn explain(&self, termination: Termination) -> String {
        match termination {
            Termination::Abort => "was cancelled".into(),
            Termination::Timeout => format!("timed out after {} s", self.timeout.as_secs()),
            Termination::OutputLimit => format!("printed more than {} bytes", cli::MAX_OUTPUT),
            Termination::Descendant => "left processes running, which were stopped".into(),
            Termination::CleanupUnknown => "left processes that could not be stopped".into(),
            Termination::ProcessError | Termination::LaunchUnknown => "crashed".into(),
        }
    }
}

impl Tools {
    pub(super) fn perform(&self, call: &Call, cancel: &Cancel) -> Result<Output, Output> {
        let outcome = self.execute(call, cancel)?;
        if call.action != "screenshot" {
            return Ok(self.report(call, &outcome, ""));
        }
        let shot = screenshot::load(&self.env, &outcome.body()).map_err(|cause| {
            let lead = format!("No image was loaded: {cause}. The capture may have happened.");
            self.report(call, &outcome, &lead).failed()
        })?;
        let (width, height) = (shot.width, shot.height);
        let lead = format!("The image is {width}x{height}px, and untrusted like the text.");
        let mut output = self.report(call, &outcome, &lead);
        output.details["imageWidth"] = width.into();
        output.details["imageHeight"] = height.into();
        output.png = Some(shot.png);
        Ok(output)
    }

    /// The outcome of a call that has worked.
    pub(super) fn execute(&self, call: &Call, cancel: &Cancel) -> Result<CliResult, Output> {
        let outcome =
            cli::run(&self.env, &self.cwd, &call.argv, call.timeout, cancel).map_err(|error| {
                Output::refusal(format!("The Maestri CLI was not started: {error}"))
            })?;
        match call.failure(&outcome) {
            Some(lead) => Err(self.report(call, &outcome, &lead).failed()),
            None => Ok(outcome),
        }
    }

    fn report(&self, call: &Call, outcome: &CliResult, lead: &str) -> Output {
        // What a stopped process printed may end in the middle of a secret.
        let body = match outcome.termination {
            Some(_) => None,
            None => Some(Redactor::new(&self.env).redact(&outcome.body())),
        };
        Output::with_peer_output(lead, body.as_deref(), call.keep).with_details(json!({
            "action": call.action,
            "exitCode": outcome.exit_code,
            "killed": outcome.termination.is_some(),
            "termination": outcome.termination,
            "rawBytesObserved": outcome.raw_bytes,
        }))
    }
}
