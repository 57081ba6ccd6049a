//! What a session's gate can be held to. The marks say who did what; this says where a transcript
//! and the change times cannot, and those are the only cases in which the gate may be wrong.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::disk::{Change, Disk};
use super::marks::{self, Mark, Marks};
use super::world::{Tip, Tree, World};
use crate::support::story::Actor;

pub struct Ledger {
    pub me: Actor,
    /// The marks in the baseline, which tells them from anything later.
    earlier: Marks,
    /// The work trees that were there at the start, and that the baseline does not cover.
    without_baseline: BTreeSet<PathBuf>,
    /// Those that it covers, but for their untracked files.
    submodules: BTreeSet<PathBuf>,
    /// Its own marks in files that no call named and no stop has seen.
    unnamed: Marks,
    /// Those of them whose file somebody else then wrote. A file keeps only its last change time,
    /// so nothing shows that they are the session's.
    pub obscured: Marks,
    /// Others' marks whose file a short call of the session then wrote, or that
    /// share a file with its own. Nothing shows that they are not the session's.
    entangled: Marks,
    /// The marks whose file was written in a long call, in the background, or in two sessions' calls.
    doubtful: Marks,
    /// The marks whose file a git command wrote, which may have only carried them along.
    carried: Marks,
    /// The paths that its calls wrote.
    written: BTreeSet<PathBuf>,
    /// Those of them that a call named, as it put a mark there.
    named: BTreeSet<PathBuf>,
    /// The paths that a stash of its own took away or brought back.
    pub stashed: BTreeSet<PathBuf>,
    /// The paths that were written while none of its calls ran. It is not alone in those.
    written_by_others: BTreeSet<PathBuf>,
    /// Others' pointers to a submodule that came just before or after a commit of its own there.
    built_upon: Marks,
    /// The work trees in which another session has acted since its last turn ended.
    pub shared_trees: BTreeSet<PathBuf>,
    pub has_neighbour: bool,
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
    InGitCommand,
    /// In a command that the gate itself advised, knowing whose files it would write.
    InAdvisedCall,
}

impl Ledger {
    /// For a session that starts in the work tree at `home`.
    pub fn new(me: Actor, is_attended: bool, disk: &Disk, home: &Path) -> Self {
        let is_covered = |root: &Path| {
            let name = root.strip_prefix(home);
            root == home || name.is_ok_and(|name| disk.trees[home].contains_key(name))
        };
        let (covered, others): (Vec<_>, Vec<_>) =
            disk.trees.iter().partition(|(root, _)| is_covered(root));
        Self {
            me,
            earlier: covered
                .iter()
                .flat_map(|(_, files)| marks::all(files))
                .collect(),
            without_baseline: others.into_iter().map(|(root, _)| root.clone()).collect(),
            submodules: covered
                .iter()
                .map(|(root, _)| (*root).clone())
                .filter(|root| root != home)
                .collect(),
            unnamed: Marks::new(),
            obscured: Marks::new(),
            entangled: Marks::new(),
            doubtful: Marks::new(),
            carried: Marks::new(),
            written: BTreeSet::new(),
            named: BTreeSet::new(),
            stashed: BTreeSet::new(),
            written_by_others: BTreeSet::new(),
            built_upon: Marks::new(),
            shared_trees: BTreeSet::new(),
            has_neighbour: false,
            is_attended,
            had_slow_call: false,
        }
    }

    pub fn record(&mut self, change: &Change, dating: Dating, is_named: bool) {
        if dating == Dating::OutsideItsCalls {
            self.written_by_others.insert(change.path.clone());
        } else {
            self.written.insert(change.path.clone());
        }
        // The gate does not decode the escapes that a shell needs for such a name.
        let is_legible = change
            .path
            .to_str()
            .is_some_and(|name| !name.contains(char::is_control));
        if is_named && is_legible && dating == Dating::InShortCall {
            self.named.insert(change.path.clone());
        }
        if change.after.iter().any(|mark| mark.is_by(self.me)) {
            let pointers = change.before.iter().filter(|mark| mark.is_pointer());
            let foreign = pointers.filter(|mark| mark.is_foreign_to(self.me));
            self.built_upon.extend(foreign.cloned());
        }
        if change.before.iter().any(|mark| mark.is_by(self.me)) {
            let pointers = change.after.iter().filter(|mark| mark.is_pointer());
            let foreign = pointers.filter(|mark| mark.is_foreign_to(self.me));
            self.built_upon.extend(foreign.cloned());
        }
        // A folder's time dates only the last removal from it.
        let is_undated = change.path.ends_with(marks::SPARE) && !change.before.is_empty();
        for mark in change.before.union(&change.after) {
            let is_mine = mark.is_by(self.me);
            if is_mine && !is_named && !change.before.contains(mark) {
                self.unnamed.insert(mark.clone());
            }
            let is_unnamed = self.unnamed.contains(mark);
            let is_new_and_foreign = !is_mine && !self.earlier.contains(mark);
            // To bring a submodule up to date is the session's own change.
            let is_pulled = !is_mine && mark.is_pointer() && !change.before.contains(mark);
            let set = match dating {
                _ if is_undated && (is_unnamed || is_new_and_foreign) => &mut self.doubtful,
                Dating::OutsideItsCalls if is_unnamed => &mut self.obscured,
                Dating::InShortCall if is_new_and_foreign => &mut self.entangled,
                Dating::InGitCommand if is_pulled => &mut self.entangled,
                Dating::InDoubt if is_unnamed || is_new_and_foreign => &mut self.doubtful,
                Dating::InGitCommand if is_unnamed || is_new_and_foreign => &mut self.carried,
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
                let is_carried = !marks.is_disjoint(&self.carried);
                let is_in_doubt = !marks.is_disjoint(&self.doubtful);
                let is_given = if self.without_baseline.contains(&tree.root) {
                    gets_doubt && is_in_doubt
                } else {
                    gets_doubt && (is_in_doubt || is_carried)
                };
                if is_given || marks.iter().any(|mark| mark.is_by(self.me)) {
                    let later = marks.difference(&self.earlier);
                    let foreign = later.filter(|mark| mark.is_foreign_to(self.me));
                    self.entangled.extend(foreign.cloned());
                }
                if !is_in_doubt && !is_carried {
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
            let has_no_baseline = self.without_baseline.contains(&tree.root);
            tree.dirty.iter().any(|(path, marks)| {
                let keeps_doubt = self.is_attended
                    || self.has_neighbour
                    || self.written_by_others.contains(&tree.root.join(path));
                let may_be_older = has_no_baseline || self.submodules.contains(&tree.root);
                let on_disk = tree.root.join(path);
                let is_from_stash = self.stashed.contains(&on_disk)
                    && (may_be_older || !self.named.contains(&on_disk));
                let is_in_doubt = |mark: &Mark| {
                    mark.is_by_hook()
                        || (keeps_doubt && self.doubtful.contains(mark))
                        || ((keeps_doubt || has_no_baseline) && self.carried.contains(mark))
                };
                // Only a formatting hook changes a file and leaves no mark.
                is_from_stash || marks.is_empty() || marks.iter().any(is_in_doubt)
            })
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
        let has_others_changes = |path: &PathBuf| {
            let mut found = world.trees.iter().filter_map(|tree| tree.dirty.get(path));
            found.any(|marks| marks.iter().any(is_foreign) || self.has_doubt(world))
        };
        let is_stash_obstructed = world.stashes.iter().any(|stash| {
            // An autostash has no message.
            !stash.message.iter().any(is_foreign) && stash.paths.iter().any(has_others_changes)
        });
        is_swept_away
            || is_stash_obstructed
            || world.tips.iter().any(is_tangled)
            || !self.built_upon.is_subset(&world.published)
    }

    /// Whether it is asked for its own lines in a file that it wrote, and has none there. Nothing but
    /// the marks could show that.
    pub fn is_asked_in_vain(&self, world: &World) -> bool {
        world.trees.iter().any(|tree| {
            tree.dirty.iter().any(|(path, marks)| {
                self.written.contains(&tree.root.join(path))
                    && !marks.iter().any(|mark| mark.is_by(self.me))
                    && !marks.is_disjoint(&self.entangled)
            })
        })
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
