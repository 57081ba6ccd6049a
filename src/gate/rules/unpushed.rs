//! The session's commits that are on no remote, and the command that pushes them.

use super::command;
use super::rule::{Judge, Remark, Rule};
use crate::gate::facts::model::{Destination, LocalWork, Step, Unpushed};
use crate::gate::report::Kind;
use crate::untrusted::safe::{SafeText, text};

pub const RULE: Rule = Rule {
    kind: Kind::Unpushed,
    urgency: 50,
    is_on: |settings| settings.unpushed_commits_block,
    judge: Judge::Local(Step::Commits, judge),
};

enum Advice {
    /// This command does it.
    Run(SafeText),
    /// The agent has a choice to make first.
    Explain(SafeText),
}

fn judge(local: &LocalWork) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for cause in &local.unreachable_remotes {
        let note = text!("Local refs decided what is pushed, since {cause}", cause);
        remarks.push(Remark::Note(note));
    }
    let git = command::git(&local.agent_dir);
    remarks.extend(local.unpushed.iter().map(|work| remark(work, &git)));
    remarks
}

/// A push that would replace or publish somebody else's commits is for a person to decide on.
fn remark(work: &Unpushed, git: &SafeText) -> Remark {
    let place = match &work.branch {
        Some(branch) => SafeText::escaped(branch.as_str()),
        None => text!("a detached HEAD"),
    };
    if work.own_commits == 0 {
        return Remark::NeedsHuman(text!(
            "{place} was rebased and is not pushed. A push would replace commits that the remote has.",
            place
        ));
    }
    let fact = text!(
        "{commits} on {place} {verb} not pushed",
        commits = SafeText::count(work.own_commits, "commit"),
        place,
        verb = if work.own_commits == 1 { "is" } else { "are" },
    );
    if work.earlier_commits > 0 {
        return Remark::NeedsHuman(text!(
            "{fact}, and a push would also publish {earlier} from before the session.",
            fact,
            earlier = SafeText::count(work.earlier_commits, "commit"),
        ));
    }
    match advice(work, git) {
        Advice::Run(command) => Remark::finding(
            text!("{fact}: {command}", fact, command),
            SafeText::default(),
        ),
        Advice::Explain(detail) => Remark::finding(text!("{fact}.", fact), detail),
    }
}

/// Refspecs are spelled out, since `push.default` can send a bare `git push` to another branch.
fn advice(work: &Unpushed, git: &SafeText) -> Advice {
    let remote = SafeText::shell_word(&work.remote);
    let Some(destination) = &work.destination else {
        return Advice::Explain(text!(
            "Make a branch: {git} switch -c NAME && {git} push -u {remote} NAME:refs/heads/NAME",
            git,
            remote
        ));
    };
    let Some(branch) = &work.branch else {
        let refspec = refspec("HEAD", destination);
        return Advice::Run(text!("{git} push {remote} {refspec}", git, remote, refspec));
    };
    let there = SafeText::escaped(destination.branch.as_str());
    let refspec = refspec(branch.as_str(), destination);
    if destination.has_diverged {
        Advice::Explain(text!(
            "{here} has diverged from {there} on {remote}, which has commits that it lacks. Bring \
             those in first, or if you rewrote history on purpose, leave the rest to the person.",
            here = SafeText::escaped(branch.as_str()),
            there,
            remote,
        ))
    } else if destination.is_default {
        Advice::Explain(text!(
            "{there} is the default branch, so use a new branch: \
             {git} switch -c NAME {here} && {git} push -u {remote} NAME:refs/heads/NAME\n\
             Only if the task said to push there: {git} push {remote} {refspec}",
            here = SafeText::shell_word(branch.as_str()),
            there,
            remote,
            refspec,
            git,
        ))
    } else {
        Advice::Run(text!(
            "{git} push -u {remote} {refspec}",
            git,
            remote,
            refspec
        ))
    }
}

fn refspec(source: &str, destination: &Destination) -> SafeText {
    SafeText::shell_word(&format!("{source}:{}", destination.branch.to_ref()))
}
