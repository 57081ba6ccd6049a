//! Issues are assigned to the user.

use super::rule::{Judge, Remark, Rule};
use crate::forge::model::Issue;
use crate::gate::facts::model::ChangeFacts;
use crate::gate::report::Kind;
use crate::gate::settings::keys::Settings;
use crate::gate::settings::level::Level;
use crate::untrusted::Keep;
use crate::untrusted::safe::{SafeText, text};

pub const RULE: Rule = Rule {
    kind: Kind::OpenIssues,
    urgency: 100,
    level: Level::Ship,
    is_on: |settings| settings.open_issues_block,
    judge: Judge::Forge(judge),
};

fn judge(change: &ChangeFacts, _: &Settings) -> Vec<Remark> {
    if change.status.issues.is_empty() {
        return Vec::new();
    }
    let redactor = &change.redactor;
    let (mut numbers, mut titles) = (Vec::new(), Vec::new());
    for Issue { number, title, url } in &change.status.issues {
        numbers.push(text!("#{number}", number = *number));
        titles.push(format!("#{number} {} {url}", redactor.line(title, 80)));
    }
    let numbers = SafeText::join(&numbers, ", ");
    let label = text!("Their titles");
    vec![Remark::finding(
        text!("Open issues are assigned to you: {numbers}", numbers),
        SafeText::quote(redactor, &label, &titles.join("\n"), Keep::Start, 1000),
    )]
}
