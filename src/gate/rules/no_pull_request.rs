//! A pushed branch has no pull request.

use super::rule::{Judge, Remark, Rule};
use crate::forge::model::Part;
use crate::gate::facts::model::ChangeFacts;
use crate::gate::report::Kind;
use crate::gate::settings::keys::Settings;
use crate::gate::settings::level::Level;
use crate::untrusted::safe::{SafeText, text};

pub const RULE: Rule = Rule {
    kind: Kind::NoPullRequest,
    urgency: 90,
    level: Level::Ship,
    is_on: |settings| settings.pull_request_block,
    judge: Judge::Forge(judge),
};

fn judge(change: &ChangeFacts, _: &Settings) -> Vec<Remark> {
    let status = &change.status;
    let Some(branch) = &status.branch else {
        return Vec::new();
    };
    let is_pushed_topic = change.is_pushed()
        && status.tip.is_some()
        && status.default_branch.as_ref() != Some(branch);
    let is_accounted_for = status.pull_request.is_some()
        || change.closed.is_some()
        || change.stray.is_some()
        || status.has_gap(Part::PullRequest);
    if !is_pushed_topic || is_accounted_for {
        return Vec::new();
    }
    let summary = text!(
        "{branch} is pushed, but has no {pull}.",
        branch = SafeText::foreign_name(&change.redactor, branch.as_str()),
        pull = change.terms.pull_request,
    );
    let detail = text!("Open one: {command}", command = change.terms.open_command);
    vec![Remark::finding(summary, detail)]
}
