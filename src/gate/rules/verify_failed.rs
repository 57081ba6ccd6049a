//! One of the project's own commands fails.

use super::rule::{Judge, Remark, Rule};
use crate::gate::facts::model::{VerifyFailure, VerifyResult, VerifyRun};
use crate::gate::report::Kind;
use crate::untrusted::safe::text;

pub const RULE: Rule = Rule {
    kind: Kind::VerifyFailed,
    urgency: 40,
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
            Remark::finding(summary, output.clone())
        }
    };
    vec![remark]
}
