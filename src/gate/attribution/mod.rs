//! Who did something in a work tree, by when it happened and by what the tool calls named.

pub mod claims;
pub mod cover;
pub mod neighbours;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use claims::{Claim, Claims};
use cover::{Cover, Deed, Period};
use jiff::Timestamp;
use neighbours::Neighbour;

use super::evidence::Activity;
use crate::Env;
use crate::transcripts::timeline::Call;

/// Who did it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Session,
    /// A person, a hook or another session.
    Others,
    /// One of the session's calls was running, and that proves too little.
    Doubt,
}

/// What one session's transcript says, for all of its work trees.
pub struct Testimony<'a> {
    pub env: &'a Env,
    pub session_id: Option<&'a str>,
    /// The folder that it started in.
    pub home: Option<&'a Path>,
    /// Whether a person is at its terminal.
    pub is_attended: bool,
    pub activity: &'a Activity,
    pub claims: Claims,
}

/// The same, for one work tree.
pub struct Attribution<'a> {
    testimony: &'a Testimony<'a>,
    root: PathBuf,
    own: Cover,
    /// They are looked for only when a change lies in one of the session's calls.
    neighbours: OnceCell<Vec<Neighbour>>,
}

impl<'a> Attribution<'a> {
    /// For a work tree that any of the session's calls may have reached.
    pub fn new(testimony: &'a Testimony<'a>, root: &Path) -> Self {
        Self {
            testimony,
            root: root.to_owned(),
            own: Cover::new(&testimony.activity.calls),
            neighbours: OnceCell::new(),
        }
    }

    /// For a work tree outside the starting folder. What happens there during a long call that
    /// named nothing in it, such as a test run, is none of the session's business.
    pub fn from_afar(testimony: &'a Testimony<'a>, root: &Path) -> Self {
        let may_have_reached = |call: &&Call| {
            call.runs_git
                || cover::is_short(call)
                || testimony.claims.reaches(root, Period::of(call))
        };
        Self {
            own: Cover::new(testimony.activity.calls.iter().filter(may_have_reached)),
            ..Self::new(testimony, root)
        }
    }

    pub fn claims(&self) -> &Claims {
        &self.testimony.claims
    }

    /// The session's claim on `path`, which may be relative to this work tree.
    pub fn claim_on(&self, path: &Path) -> Option<&Claim> {
        self.claims().on(&self.root.join(path))
    }

    /// How far the transcript had got at the session's last stop.
    pub fn seen_until(&self) -> Option<Timestamp> {
        self.testimony.activity.seen_until
    }

    pub fn has_only_read(&self) -> bool {
        self.testimony.activity.calls.is_empty()
    }

    pub fn neighbours(&self) -> &[Neighbour] {
        let Testimony {
            env,
            session_id,
            home,
            ..
        } = self.testimony;
        let find = || neighbours::find(env, *session_id, &self.root, *home);
        self.neighbours.get_or_init(find)
    }

    /// Whether a call that could have done it was running. This reads no other session's files.
    pub fn may_be_own(&self, deed: Deed, period: Period) -> bool {
        self.own.explain(deed, period).is_some()
    }

    /// Whether a command that runs git was running.
    pub fn ran_git(&self, period: Period) -> bool {
        let explanation = self.own.explain(Deed::Git, period);
        explanation.is_some_and(|found| found.fit == cover::Fit::Git)
    }

    /// Whether a call was running that is proof, as a short one is.
    pub fn has_proof(&self, deed: Deed, period: Period) -> bool {
        let explanation = self.own.explain(deed, period);
        explanation.is_some_and(|found| found.is_proof)
    }

    pub fn ran_command(&self, period: Period) -> bool {
        self.own.has_command(period)
    }

    /// Whether a command was running that may have made a stash, or brought one back.
    pub fn may_have_stashed(&self, period: Period) -> bool {
        self.own.may_stash(period)
    }

    /// Who did something that no call named.
    pub fn author(&self, deed: Deed, period: Period) -> Author {
        let Some(own) = self.own.explain(deed, period) else {
            return Author::Others;
        };
        let covers = self.neighbours().iter();
        let covers = covers.filter_map(|neighbour| neighbour.cover.as_ref());
        let theirs = covers.filter_map(|cover| cover.explain(deed, period));
        match theirs.map(|explanation| explanation.fit).max() {
            Some(fit) if fit > own.fit => Author::Others,
            Some(fit) if fit == own.fit => Author::Doubt,
            _ if own.is_proof => Author::Session,
            _ => self.settle_doubt(period),
        }
    }

    /// Whose calls named `path`, which may be relative to this work tree. If both sides' did, or neither's,
    /// that leaves doubt.
    pub fn namer(&self, path: &Path) -> Author {
        let path = self.root.join(path);
        let mut neighbours = self.neighbours().iter();
        let is_theirs = neighbours.any(|neighbour| neighbour.claims.on(&path).is_some());
        match (self.claims().on(&path).is_some(), is_theirs) {
            (true, false) => Author::Session,
            (false, true) => Author::Others,
            _ => Author::Doubt,
        }
    }

    /// Who did something of which it is known only that it happened at some time in `period`.
    pub fn author_of_undated(&self, deed: Deed, period: Period) -> Author {
        if self.may_be_own(deed, period) {
            self.settle_doubt(period)
        } else {
            Author::Others
        }
    }

    /// Doubt goes to a headless session that was alone in the work tree.
    pub fn settle_doubt(&self, period: Period) -> Author {
        let was_there = |neighbour: &Neighbour| neighbour.presence.overlaps(period);
        if self.testimony.is_attended || self.neighbours().iter().any(was_there) {
            Author::Doubt
        } else {
            Author::Session
        }
    }
}
