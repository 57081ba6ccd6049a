//! One of the project's own commands fails.

use super::rule::{Judge, Remark, Rule};
use crate::gate::facts::model::{Precedent, VerifyFailure, VerifyResult, VerifyRun};
use crate::gate::report::Kind;
use crate::gate::settings::level::Level;
use crate::untrusted::safe::{SafeText, text};

pub const RULE: Rule = Rule {
    kind: Kind::VerifyFailed,
    urgency: 40,
    level: Level::Commit,
    is_on: |settings| !settings.verify.is_empty(),
    judge: Judge::Verify(judge),
};

fn judge(run: &VerifyRun) -> Vec<Remark> {
    let name = &run.name;
    let remark = match &run.result {
        VerifyResult::Passed => return Vec::new(),
        VerifyResult::Untrusted(why) => Remark::Unverified(text!(
            "The project's verify commands were not run: {why}",
            why
        )),
        VerifyResult::CouldNotStart(cause) => {
            Remark::Unverified(text!("{name} could not be run: {cause}", name, cause))
        }
        VerifyResult::Interrupted => {
            Remark::Unverified(text!("{name} was interrupted before it finished.", name))
        }
        VerifyResult::OutOfTime => Remark::Unverified(text!(
            "{name} was stopped before it finished: the gate's own time ran out.",
            name
        )),
        VerifyResult::Failed {
            how,
            command,
            output,
            precedent,
        } => {
            let how = match *how {
                VerifyFailure::ExitCode(code) => text!("failed with exit code {code}", code),
                VerifyFailure::Killed => text!("was killed"),
                VerifyFailure::TimedOut { seconds } => {
                    text!("timed out after {seconds} s", seconds)
                }
            };
            let summary = text!(
                "The project's check {name} {how}: {command}",
                name,
                how,
                command
            );
            failure(summary, output, command, *precedent)
        }
    };
    vec![remark]
}

fn failure(
    summary: SafeText,
    output: &SafeText,
    command: &SafeText,
    precedent: Precedent,
) -> Remark {
    match precedent {
        Precedent::None => Remark::finding(summary, output.clone()),
        Precedent::Untouched => Remark::NeedsHuman(text!(
            "{summary} (it already failed before this session)",
            summary
        )),
        // The task may be to mend it, and only the agent knows.
        Precedent::Touched => {
            let caution = text!(
                "It already failed before this session. If your task was to fix it, or your \
                 changes add to it, fix it. Otherwise leave it, and say so."
            );
            Remark::Finding {
                summary,
                detail: SafeText::join(&[caution, output.clone()], "\n"),
                once: Some(format!("verify:{command}")),
            }
        }
    }
}
