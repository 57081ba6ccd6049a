//! Whose a file is that has changed since the start, by the transcript and by the last stop.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use super::baseline::Fingerprint;
use super::committed::Committed;
use super::deletions::Deletions;
use super::model::{DirtyFile, Owner};
use super::new_stashes::NewStash;
use super::work_tree::WorkTree;
use crate::gate::attribution::claims::Claim;
use crate::gate::attribution::cover::{Deed, Period, shifted};
use crate::gate::attribution::neighbours::Neighbour;
use crate::gate::attribution::{Attribution, Author};
use crate::gate::memory::{FileMemory, Holder, TreeMemory};
use crate::repo::{self, State, birth, ctime};

/// Corrects the owners that the baseline alone suggests.
pub fn weigh(
    tree: &WorkTree,
    attribution: &Attribution,
    files: &mut [DirtyFile],
) -> Result<(), repo::Error> {
    let Some(start) = tree.cutoff.start else {
        return Ok(());
    };
    if !files.iter().any(has_changed_since_start) {
        return Ok(());
    }
    let scales = Scales {
        tree,
        attribution,
        start,
        committed: tree.committed()?,
        stashed: stashed_at(tree.new_stashes()?),
        discarded: discarded_at(attribution, files),
        has_hooks: tree.repo.has_hooks(&tree.snapshot.config),
        deletions: Deletions::new(tree, attribution, files),
    };
    for file in files {
        if has_changed_since_start(file) {
            file.owner = scales.owner(file);
        }
    }
    Ok(())
}

/// A submodule has no date, and is judged by what happened in it.
fn has_changed_since_start(file: &DirtyFile) -> bool {
    matches!(file.owner, Owner::Session | Owner::Both | Owner::Unknown)
        && !matches!(file.change.state, State::Submodule { .. })
}

fn stashed_at(stashes: &[NewStash]) -> HashMap<&Path, Timestamp> {
    let mut times = HashMap::new();
    for stash in stashes {
        for file in &stash.missing {
            times.insert(file.path.as_path(), stash.period.to);
        }
    }
    times
}

/// A file with staged changes keeps those, so it is not among them.
fn discarded_at(attribution: &Attribution, files: &[DirtyFile]) -> HashMap<PathBuf, Timestamp> {
    let mut times = HashMap::new();
    for DirtyFile { change, .. } in files {
        if matches!(change.state, State::Tracked { staged: false, .. })
            && let Some(claim) = attribution.claim_on(&change.path)
            && let Some(call) = claim.discards.last()
        {
            // The same call may have gone on to write the file.
            let just_before = shifted(call.from, SignedDuration::from_nanos(-1));
            times.insert(change.path.clone(), just_before);
        }
    }
    times
}

struct Scales<'a> {
    tree: &'a WorkTree<'a>,
    attribution: &'a Attribution<'a>,
    start: Timestamp,
    committed: &'a Committed,
    /// When each file's changes went into a stash that they have not come back from.
    stashed: HashMap<&'a Path, Timestamp>,
    /// When the session last threw each file's changes away.
    discarded: HashMap<PathBuf, Timestamp>,
    has_hooks: bool,
    deletions: Deletions<'a>,
}

/// How one session's calls have named a file since it was last put away.
#[derive(Clone, Copy, Default)]
struct Naming {
    /// The last call that wrote to it.
    wrote: Option<Period>,
    mentioned: bool,
}

impl Scales<'_> {
    fn owner(&self, file: &DirtyFile) -> Owner {
        let path = &file.change.path;
        // The baseline says whether the person's earlier edits are in it.
        let own = if file.owner == Owner::Both {
            Owner::Both
        } else {
            Owner::Session
        };
        let on_disk = self.tree.repo.root().join(path);
        let found = on_disk.symlink_metadata().ok();
        let found = found.as_ref();
        let put_away = self.last_put_away(path);
        let earlier = self.memory_of(path, found, self.tree.memory);
        if let Some(owner) = earlier.and_then(|seen| self.if_unchanged(file, seen, own)) {
            return owner;
        }
        let earlier = earlier.filter(|seen| put_away < seen.since);
        let holder = earlier.map(|seen| seen.holder);

        let named = self.naming(self.attribution.claims().on(&on_disk), path, found);
        let (mut last_writer, creator) = match found {
            Some(found) => (
                self.last_writer(file, found, named),
                self.creator(file, found),
            ),
            None => (self.deletions.author(path, put_away), None),
        };
        // Where somebody else has been writing, the session is not alone, and gets no doubt.
        let was_anothers = holder == Some(Holder::Others) || creator == Some(Author::Others);
        let has_proof = |found| {
            let changed = Period::at(ctime(found));
            self.attribution.has_proof(Deed::File, changed) && !self.may_be_by_hook(file, changed)
        };
        if was_anothers && last_writer == Author::Session && !found.is_none_or(has_proof) {
            last_writer = Author::Doubt;
        }
        let may_be_own = matches!(
            holder,
            Some(Holder::Session | Holder::Shared | Holder::Doubt)
        ) || named.wrote.is_some()
            || named.mentioned
            || last_writer != Author::Others
            || creator.is_some_and(|creator| creator != Author::Others);
        if !may_be_own {
            return self.nobody_named(file, found, Owner::Others);
        }

        let neighbours = self.attribution.neighbours().iter();
        let theirs = neighbours.filter_map(|neighbour| self.their_write(neighbour, path, found));
        let theirs = theirs.max_by_key(|call| call.from);
        let is_their_last_write = theirs
            .zip(found)
            .is_some_and(|(call, found)| call.overlaps(Period::at(ctime(found))));
        let has_own = matches!(holder, Some(Holder::Session | Holder::Shared))
            || named.wrote.is_some()
            || (named.mentioned && theirs.is_none())
            || creator == Some(Author::Session)
            || (last_writer == Author::Session && !is_their_last_write);
        if !has_own {
            let is_in_doubt = last_writer == Author::Doubt
                || creator == Some(Author::Doubt)
                || holder == Some(Holder::Doubt);
            let may_have_added = last_writer == Author::Doubt && !is_their_last_write;
            if (is_in_doubt && theirs.is_none()) || may_have_added {
                return self.nobody_named(file, found, Owner::Doubt);
            }
            return Owner::Others;
        }

        let is_after_own_write = |found| named.wrote.is_none_or(|call| call.to < ctime(found));
        let was_touched_later =
            last_writer == Author::Others && found.is_some_and(is_after_own_write);
        let has_others =
            was_anothers || holder == Some(Holder::Shared) || theirs.is_some() || was_touched_later;
        if has_others && found.is_some() {
            Owner::Shared
        } else {
            own
        }
    }

    /// A commit, a stash or a restore ends every claim to a file: whoever changes it next starts
    /// afresh.
    fn last_put_away(&self, path: &Path) -> Timestamp {
        let others = [self.stashed.get(path), self.discarded.get(path)];
        let others = others.into_iter().flatten().copied();
        others.fold(self.committed.last(path), Timestamp::max)
    }

    /// What is remembered of a file in a stash says nothing until it has come back from one.
    fn memory_of<'m>(
        &self,
        path: &Path,
        found: Option<&Metadata>,
        memory: Option<&'m TreeMemory>,
    ) -> Option<&'m FileMemory> {
        let seen = memory?.file(path)?;
        let is_of_stash = seen.fingerprint == Fingerprint::default();
        let came_back = |found| self.attribution.may_have_stashed(Period::at(ctime(found)));
        (!is_of_stash || !self.stashed.contains_key(path) || found.is_some_and(came_back))
            .then_some(seen)
    }

    /// Without a baseline, a deletion that no call explains may be from before the session.
    fn nobody_named(&self, file: &DirtyFile, found: Option<&Metadata>, owner: Owner) -> Owner {
        if file.owner == Owner::Unknown && found.is_none() && !self.tree.was_clean_at_start {
            Owner::Unknown
        } else {
            owner
        }
    }

    /// A file whose content is as it was at the last stop has the same owner, whoever touched it.
    fn if_unchanged(&self, file: &DirtyFile, seen: &FileMemory, own: Owner) -> Option<Owner> {
        if !seen.fingerprint.still_holds(self.tree.repo, &file.change) {
            return None;
        }
        match seen.holder {
            Holder::Session => Some(own),
            // The agent has committed its own lines, as it was told to, and left the rest.
            Holder::Shared if self.committed.last(&file.change.path) >= seen.since => {
                Some(Owner::Others)
            }
            Holder::Shared => Some(Owner::Shared),
            Holder::Others => Some(Owner::Others),
            Holder::Doubt => Some(Owner::Doubt),
            Holder::Committed | Holder::Hook => None,
        }
    }

    fn naming(&self, claim: Option<&Claim>, path: &Path, found: Option<&Metadata>) -> Naming {
        let Some(claim) = claim else {
            return Naming::default();
        };
        let put_away = self.last_put_away(path);
        let is_open = |call: &&Period| call.from > put_away;
        // A command that mentions a file and leaves it alone, as `git add` does, proves nothing.
        let may_have_changed_it =
            |call: &Period| found.is_none_or(|found| call.from <= ctime(found));
        Naming {
            wrote: claim.writes.iter().rfind(is_open).copied(),
            mentioned: claim
                .mentions
                .iter()
                .filter(is_open)
                .any(may_have_changed_it),
        }
    }

    /// The last time that `neighbour` is known to have written the file, if that is not committed.
    fn their_write(
        &self,
        neighbour: &Neighbour,
        path: &Path,
        found: Option<&Metadata>,
    ) -> Option<Period> {
        let root = self.tree.repo.root();
        let named = self.naming(neighbour.claims.on(&root.join(path)), path, found);
        let seen = self.memory_of(path, found, neighbour.record.memory_of(root));
        let seen = seen.filter(|seen| {
            matches!(seen.holder, Holder::Session | Holder::Shared)
                && seen.since > self.last_put_away(path)
        });
        let call = named.wrote.or(seen.map(|seen| Period::at(seen.since)))?;
        // What it wrote before this session started is in the baseline, or is committed.
        (call.to >= self.start).then_some(call)
    }

    fn last_writer(&self, file: &DirtyFile, found: &Metadata, named: Naming) -> Author {
        let changed = ctime(found);
        if changed < self.start {
            return self.restager();
        }
        let is_named = named.wrote.is_some() || named.mentioned;
        if is_named && self.attribution.may_be_own(Deed::File, Period::at(changed)) {
            return self.attribution.author(Deed::File, Period::at(changed));
        }
        // A chmod, a link or a move changes the ctime and not the content. But a program may set the
        // mtime to anything, so that counts only within the file's life and the session's.
        let earliest = birth(found).map_or(self.start, |born| born.max(self.start));
        let modified = found.modified().ok().and_then(|time| time.try_into().ok());
        let written = modified.filter(|time| (earliest..=changed).contains(time));
        self.writer(file, Period::at(written.unwrap_or(changed)))
    }

    /// Who wrote a file that no call named. Git rewrites other people's files when it stashes them
    /// and brings them back, and so does a hook such as pre-commit or lint-staged.
    fn writer(&self, file: &DirtyFile, period: Period) -> Author {
        let author = self.attribution.author(Deed::File, period);
        let is_tracked = file.change.state != State::Untracked;
        let may_be_by_hook = self.may_be_by_hook(file, period);
        let may_be_carried = may_be_by_hook || self.attribution.may_have_stashed(period);
        if author != Author::Session || !may_be_carried {
            return author;
        }
        // To be alone in the work tree says nothing of a change that is older than the session.
        let is_older = may_be_by_hook && file.owner == Owner::Both;
        let may_be_older = if is_tracked {
            self.tree.may_hide_earlier_edits()
        } else {
            self.tree.may_hide_earlier_files()
        };
        if is_older || may_be_older {
            return Author::Doubt;
        }
        self.attribution.settle_doubt(period)
    }

    fn may_be_by_hook(&self, file: &DirtyFile, period: Period) -> bool {
        file.change.state != State::Untracked && self.has_hooks && self.attribution.ran_git(period)
    }

    /// For a file that git alone has changed, as by `git rm --cached` or `git reset --soft`.
    fn restager(&self) -> Author {
        let period = Period {
            from: self.tree.unseen_since(),
            to: Timestamp::now(),
        };
        if self.attribution.ran_git(period) {
            return Author::Session;
        }
        self.attribution.author_of_undated(Deed::Git, period)
    }

    /// Who made an untracked file, if the file system says when.
    fn creator(&self, file: &DirtyFile, found: &Metadata) -> Option<Author> {
        let born = birth(found).filter(|born| *born >= self.start)?;
        // A file that was moved here was born elsewhere, perhaps in a checkout.
        if file.change.state != State::Untracked || !self.deletions.is_empty() {
            return None;
        }
        // One that was there at the start was born again when it came back from a stash.
        if file.owner == Owner::Both && self.attribution.may_have_stashed(Period::at(born)) {
            return None;
        }
        Some(self.writer(file, Period::at(born)))
    }
}
