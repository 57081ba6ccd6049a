//! The session's commits that are on no remote, and the command that pushes them.

use super::rule::{Judge, Remark, Rule};
use super::{command, commit, nested, others_work, uncommitted};
use crate::gate::facts::model::{
    Destination, Divergence, LocalWork, Recovery, Stash, Step, Unpushed,
};
use crate::gate::report::Kind;
use crate::gate::settings::level::Level;
use crate::ids::{BranchName, ref_bytes};
use crate::untrusted::safe::{SafeText, text};

pub const RULE: Rule = Rule {
    kind: Kind::Unpushed,
    urgency: 50,
    level: Level::Ship,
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
    remarks.extend(local.unpushed.iter().map(|work| remark(local, work)));
    remarks.extend(nested::unpublished(local));
    remarks.extend(others_work::commits(local));
    remarks
}

/// A push that would replace or publish somebody else's commits is for a person to decide on.
fn remark(local: &LocalWork, work: &Unpushed) -> Remark {
    let place = match &work.branch {
        Some(branch) => SafeText::name(branch.to_os_string()),
        None => text!("a detached HEAD"),
    };
    if work.own_commits == 0 {
        return Remark::NeedsHuman(text!(
            "{place} was rebased or reworded, and is not pushed. A push would replace commits that the remote has.",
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
            "{fact}, and a push would also publish {earlier} {whose}.",
            fact,
            whose = if work.has_recent_of_others {
                "with work that may be somebody else's"
            } else {
                "from before the session"
            },
            earlier = SafeText::count(work.earlier_commits, "commit"),
        ));
    }
    let (summary, detail) = match Push::new(local, work).advice() {
        Advice::Run(command) => (
            text!("{fact}: {command}", fact = &fact, command),
            SafeText::default(),
        ),
        Advice::Explain(detail) => (text!("{fact}.", fact = &fact), detail),
    };
    let remark = Remark::finding(summary, SafeText::join(&[caution(work), detail], "\n"));
    if work.is_checked_out {
        return nested::after_submodules(local, &fact, remark);
    }
    remark
}

/// The person may well have asked for their changes to be committed, so this is no more than a caution.
fn caution(work: &Unpushed) -> SafeText {
    if work.persons_files.is_empty() {
        return SafeText::default();
    }
    let paths = work.persons_files.iter();
    let names: Vec<SafeText> = paths.map(|path| SafeText::path(path)).collect();
    text!(
        "That takes along the person's earlier changes to {names}. Unless the task covers them, \
         take them out of your commits first.",
        names = SafeText::list(&names, 300)
    )
}

/// The commands for one branch. They run after those of the findings that come before.
struct Push<'a> {
    work: &'a Unpushed,
    git: SafeText,
    remote: SafeText,
    /// Whether HEAD will be on the branch by then, and free to leave it.
    is_on_it: bool,
    /// Whether an earlier finding has the agent take these commits to a new branch.
    is_branching: bool,
}

impl<'a> Push<'a> {
    fn new(local: &LocalWork, work: &'a Unpushed) -> Self {
        let moves_head = |stash: &Stash| stash.recovery == Recovery::Branch;
        let is_on_it = work.is_checked_out
            && local.operation.is_none()
            && !local.stashes.iter().any(moves_head);
        let has_more_to_commit =
            uncommitted::asks_for_commit(local) || local.stashes.iter().any(commit::follows_from);
        Self {
            work,
            git: command::git(&local.agent_dir),
            remote: SafeText::shell_word(ref_bytes(&work.remote)),
            is_on_it,
            is_branching: is_on_it && has_more_to_commit && local.needs_branch.is_some(),
        }
    }

    fn advice(&self) -> Advice {
        let (git, remote) = (&self.git, &self.remote);
        let Some(destination) = &self.work.destination else {
            return Advice::Explain(self.to_new_branch(&text!("Make a branch")));
        };
        let refspec = self.refspec(destination);
        let Some(there) = BranchName::from_ref(&destination.reference) else {
            return Advice::Run(text!("{git} push {remote} {refspec}", git, remote, refspec));
        };
        let there = SafeText::name(there.to_os_string());
        let diverged = text!(
            "It has diverged from {there} on {remote}, which has commits that it lacks.",
            there = &there,
            remote = SafeText::name(ref_bytes(&self.work.remote))
        );
        if destination.is_default && self.work.branch.is_some() {
            let lead = text!("{there} is the default branch, so use a new branch", there);
            let otherwise = match destination.divergence {
                Divergence::None => text!(
                    "Only if the task said to push there: {git} push {remote} {refspec}",
                    git,
                    remote,
                    refspec
                ),
                _ => diverged,
            };
            return Advice::Explain(SafeText::join(
                &[self.to_new_branch(&lead), otherwise],
                "\n",
            ));
        }
        match destination.divergence {
            Divergence::None if self.work.branch.is_none() => {
                Advice::Run(text!("{git} push {remote} {refspec}", git, remote, refspec))
            }
            Divergence::None => Advice::Run(text!(
                "{git} push -u {remote} {refspec}",
                git,
                remote,
                refspec
            )),
            Divergence::Pullable if self.is_on_it => Advice::Explain(text!(
                "{diverged} Bring those in first: \
                 {git} pull --no-rebase --ff --no-edit {remote} {reference}",
                diverged,
                git,
                remote,
                reference = SafeText::shell_word(ref_bytes(&destination.reference))
            )),
            Divergence::Pullable | Divergence::Tangled => Advice::Explain(text!(
                "{diverged} Merge those, and resolve any conflict.\n\
                 If you cannot, or rewrote history on purpose, leave them to the person, and \
                 use a new branch: {command}",
                diverged,
                command = if self.is_on_it {
                    text!("{git} switch -c NAME", git)
                } else {
                    self.push_as_new_branch()
                }
            )),
        }
    }

    fn to_new_branch(&self, lead: &SafeText) -> SafeText {
        if self.is_branching {
            return text!(
                "{lead}, as said above. The next check gives the push.",
                lead
            );
        }
        text!(
            "{lead}: {command}",
            lead,
            command = self.push_as_new_branch()
        )
    }

    fn push_as_new_branch(&self) -> SafeText {
        let (git, remote) = (&self.git, &self.remote);
        let make = if self.is_on_it {
            text!("{git} switch -c NAME", git)
        } else {
            let start = SafeText::shell_word(ref_bytes(&self.source()));
            text!("{git} branch NAME {start}", git, start)
        };
        let refspec = if self.work.keeps_names {
            "NAME"
        } else {
            "NAME:refs/heads/NAME"
        };
        text!(
            "{make} && {git} push -u {remote} {refspec}",
            make,
            git,
            remote,
            refspec
        )
    }

    /// It is spelled out unless the short form is sure to do the same. A setting can send that form
    /// to another branch, or force it.
    fn refspec(&self, destination: &Destination) -> SafeText {
        let Unpushed { branch, .. } = self.work;
        if let Some(branch) = branch
            && branch.to_ref() == destination.reference
        {
            let name = branch.to_os_string();
            // Not every shell knows the quoting that such a name needs.
            if self.is_on_it && !SafeText::is_printable(&name) {
                return text!("HEAD");
            }
            if self.work.keeps_names && self.work.has_plain_name {
                return SafeText::shell_word(name);
            }
        }
        let refspec = format!("{}:{}", self.source(), destination.reference);
        SafeText::shell_word(ref_bytes(&refspec))
    }

    fn source(&self) -> String {
        match &self.work.branch {
            Some(branch) if self.work.has_plain_name => branch.as_str().to_owned(),
            Some(branch) => branch.to_ref(),
            None => "HEAD".to_owned(),
        }
    }
}
