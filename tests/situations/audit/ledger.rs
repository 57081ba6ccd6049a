//! What a session's gate can be held to. The marks say who did what; this says where a transcript
//! and the change times cannot, and those are the only cases in which the gate may be wrong.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::disk::{Change, Disk};
use super::marks::{Mark, Marks};
use super::world::{Tip, Tree, World};
use crate::support::story::Actor;

pub struct Ledger {
    pub me: Actor,
    /// The marks in the work trees at the start. The baseline tells them from anything later.
    earlier: Marks,
    /// Its own marks in files that no call named and no stop has seen.
    unnamed: Marks,
    /// Those of them whose file somebody else then wrote. A file keeps only its last change time,
    /// so nothing shows that they are the session's.
    pub obscured: Marks,
    /// Others' marks whose file a short call of the session then wrote, as a stash does, or that
    /// share a file with its own. Nothing shows that they are not the session's.
    entangled: Marks,
    /// The marks whose file was written in a long call, in the background, or in two sessions' calls.
    doubtful: Marks,
    /// The paths that its calls wrote.
    written: BTreeSet<PathBuf>,
    /// The work trees in which it is not alone, or all of them if a person attends it.
    pub shared_trees: BTreeSet<PathBuf>,
    is_attended: bool,
    /// Whether a busy machine drew out a call that was meant to be short.
    pub had_slow_call: bool,
}

/// How a step's changes look from one session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dating {
    OutsideItsCalls,
    InShortCall,
    InDoubt,
    /// In a command that the gate itself advised, knowing whose files it would write.
    InAdvisedCall,
}

impl Ledger {
    pub fn new(me: Actor, is_attended: bool, disk: &Disk) -> Self {
        Self {
            me,
            earlier: disk.marks().into_values().flatten().collect(),
            unnamed: Marks::new(),
            obscured: Marks::new(),
            entangled: Marks::new(),
            doubtful: Marks::new(),
            written: BTreeSet::new(),
            shared_trees: BTreeSet::new(),
            is_attended,
            had_slow_call: false,
        }
    }

    pub fn record(&mut self, change: &Change, dating: Dating, is_named: bool) {
        if dating != Dating::OutsideItsCalls {
            self.written.insert(change.path.clone());
        }
        for mark in change.before.union(&change.after) {
            let is_mine = mark.is_by(self.me);
            if is_mine && !is_named && !change.before.contains(mark) {
                self.unnamed.insert(mark.clone());
            }
            let is_unnamed = self.unnamed.contains(mark);
            let is_new_and_foreign = !is_mine && !self.earlier.contains(mark);
            let set = match dating {
                Dating::OutsideItsCalls if is_unnamed => &mut self.obscured,
                Dating::InShortCall if is_new_and_foreign => &mut self.entangled,
                Dating::InDoubt if is_unnamed || is_new_and_foreign => &mut self.doubtful,
                _ => continue,
            };
            set.insert(mark.clone());
        }
    }

    /// Settles what the gate can know at a stop.
    pub fn reach_stop(&mut self, world: &World) {
        for tree in &world.trees {
            let gets_doubt = !self.is_attended && !self.shared_trees.contains(&tree.root);
            for marks in tree.dirty.values() {
                let is_given = gets_doubt && !marks.is_disjoint(&self.doubtful);
                if is_given || marks.iter().any(|mark| mark.is_by(self.me)) {
                    let later = marks.difference(&self.earlier);
                    let foreign = later.filter(|mark| mark.is_foreign_to(self.me));
                    self.entangled.extend(foreign.cloned());
                }
                if marks.is_disjoint(&self.doubtful) {
                    self.unnamed.retain(|mark| !marks.contains(mark));
                }
            }
        }
    }

    /// Whether the gate must keep the session's hands off this mark.
    pub fn must_spare(&self, mark: &Mark) -> bool {
        mark.is_foreign_to(self.me) && !self.entangled.contains(mark)
    }

    /// Whether anything is left that the session may be sent back for.
    pub fn has_work_left(&self, world: &World, history_was_rewritten: bool) -> bool {
        let in_files: Marks = world.uncommitted().cloned().collect();
        let is_hidden = |mark: &Mark| !in_files.contains(mark) && !world.published.contains(mark);
        let has_stash = world.stashes.iter().any(|stash| {
            let is_its_own = stash.message.iter().any(|mark| mark.is_by(self.me));
            is_its_own && stash.marks.iter().any(is_hidden)
        });
        let is_unpublished = |mark: &Mark| mark.is_by(self.me) && !world.published.contains(mark);
        // A commit keeps its message in a rebase, so the message no longer says who made it.
        let is_unpushed = |tip: &Tip| {
            self.has_commit_on(tip) || (history_was_rewritten && !tip.unpushed.is_empty())
        };
        has_stash
            || world.kept().iter().any(is_unpublished)
            || world.tips.iter().any(is_unpushed)
            || world.trees.iter().any(|tree| self.has_work_in(tree))
    }

    /// Whether the story gives a cause for `unverified`.
    pub fn has_doubt(&self, world: &World) -> bool {
        let is_in_doubt = |tree: &Tree| {
            let keeps_doubt = self.is_attended || self.shared_trees.contains(&tree.root);
            let mut marks = tree.dirty.values().flatten();
            marks.any(|mark| mark.is_by_hook() || (keeps_doubt && self.doubtful.contains(mark)))
        };
        self.had_slow_call || world.trees.iter().any(is_in_doubt)
    }

    /// Whether the story gives a cause for `needs_human`.
    pub fn needs_person(&self, world: &World, history_was_rewritten: bool) -> bool {
        let is_unpublished = |mark: &&Mark| !world.published.contains(*mark);
        let may_be_its_own = |mark: &Mark| mark.is_by(self.me) || self.entangled.contains(mark);
        let is_foreign = |mark: &Mark| mark.is_foreign_to(self.me);
        let is_tangled = |tip: &Tip| {
            let mut trees = world.trees.iter();
            let tree = trees.find(|tree| tip.tree.as_ref() == Some(&tree.root));
            let unpublished = || tip.marks.iter().filter(is_unpublished);
            let holds_its_work = self.has_commit_on(tip)
                || unpublished().any(may_be_its_own)
                || tree.is_some_and(|tree| self.has_work_in(tree));
            let holds_others_work = tip.unpushed.iter().any(is_foreign)
                || unpublished().any(|mark| mark.is_pointer() && is_foreign(mark));
            (holds_its_work && holds_others_work)
                || (history_was_rewritten && !tip.unpushed.is_empty())
        };
        let is_swept_away = world.stashes.iter().any(|stash| {
            let mut unpublished = stash.marks.iter().filter(is_unpublished);
            stash.message.iter().any(is_foreign) && unpublished.any(may_be_its_own)
        });
        is_swept_away || world.tips.iter().any(is_tangled)
    }

    fn has_commit_on(&self, tip: &Tip) -> bool {
        tip.unpushed.iter().any(|mark| mark.is_by(self.me))
    }

    fn has_work_in(&self, tree: &Tree) -> bool {
        let is_its_own = |(path, marks): (&PathBuf, &Marks)| {
            // A git hook may write a file in one of its calls, and leave no mark of the session's.
            let is_by_its_hook =
                self.written.contains(&tree.root.join(path)) && marks.iter().all(Mark::is_by_hook);
            let may_be_its_own = |mark: &Mark| mark.is_by(self.me) || self.entangled.contains(mark);
            is_by_its_hook || marks.iter().any(may_be_its_own)
        };
        let has_conflict = |path| self.written.contains(&tree.root.join(path));
        tree.has_open_operation
            || tree.conflicts.iter().any(has_conflict)
            || tree.dirty.iter().any(is_its_own)
    }
}
