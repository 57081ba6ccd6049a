//! HEAD is pushed, and yet its branch's pull request does not have it.

use super::names::number_of;
use super::rule::{Judge, Remark, Rule};
use super::{no_pull_request, unpushed};
use crate::gate::facts::model::{ChangeFacts, Stray};
use crate::gate::settings::keys::Settings;
use crate::ids::ref_bytes;
use crate::untrusted::safe::{SafeText, text};

/// It went to another branch or remote.
pub const ELSEWHERE: Rule = Rule {
    urgency: 55,
    judge: Judge::Forge(|change, _| Vec::from_iter(elsewhere(change))),
    ..unpushed::RULE
};

/// It came after the pull request had ended.
pub const TOO_LATE: Rule = Rule {
    is_on: minds_late_pushes,
    judge: Judge::Forge(|change, _| Vec::from_iter(too_late(change))),
    ..no_pull_request::RULE
};

pub fn minds_late_pushes(settings: &Settings) -> bool {
    settings.review_feedback_block || settings.pull_request_block
}

fn elsewhere(change: &ChangeFacts) -> Option<Remark> {
    let pull = number_of(change, change.status.pull_request.as_ref()?.number);
    let branch = change.status.branch.as_ref()?;
    let (Stray::Ahead { remote } | Stray::Diverged { remote } | Stray::Unfetched { remote }) =
        change.stray.as_ref()?
    else {
        return None;
    };
    // The remote may be a URL with a token in it.
    let remote = SafeText::shell_word(ref_bytes(&change.redactor.scrub(remote)));
    let summary = text!(
        "{pull} lacks the last commit, which was pushed elsewhere.",
        pull
    );
    let name = branch.to_ref();
    Some(match change.stray {
        Some(Stray::Ahead { .. }) => Remark::finding(
            summary,
            text!(
                "Push it to that branch too: git push {remote} {refspec}",
                remote,
                refspec = SafeText::shell_word(ref_bytes(&format!("HEAD:{name}")))
            ),
        ),
        Some(Stray::Diverged { .. }) => Remark::NeedsHuman(text!(
            "{summary} Its branch has commits that are not in HEAD, so a plain push would fail.",
            summary
        )),
        _ => Remark::Unverified(text!(
            "{pull} is at a commit that is not here, and may lack HEAD. To find out: git fetch {remote} {name}",
            pull,
            remote,
            name = SafeText::shell_word(ref_bytes(&name))
        )),
    })
}

pub fn too_late(change: &ChangeFacts) -> Option<Remark> {
    let Some(Stray::After(ended)) = &change.stray else {
        return None;
    };
    let pull = number_of(change, ended.number);
    let branch = SafeText::foreign_name(&change.redactor, change.status.branch.as_ref()?.as_str());
    if !ended.is_merged {
        return Some(Remark::NeedsHuman(text!(
            "{pull} was closed without being merged, and {branch} has been pushed since.",
            pull,
            branch
        )));
    }
    Some(Remark::finding(
        text!(
            "{pull} was merged without the last commits of {branch}, which need a new {noun}.",
            pull,
            branch,
            noun = change.terms.pull_request
        ),
        text!(
            "Bring the branch up to date with its base and push it, then open one: {command}",
            command = change.terms.open_command
        ),
    ))
}
