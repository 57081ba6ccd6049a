//! The times at which one session's tool calls ran, indexed by what they can explain.

use jiff::{SignedDuration, Timestamp};

use crate::transcripts::timeline::{Call, CallKind};

/// Linux stamps files from a clock that lags by up to one tick, which is at most 10 ms.
pub const FILE_CLOCK_LAG: SignedDuration = SignedDuration::from_millis(12);
/// A transcript rounds its times down to the millisecond.
const ROUNDING: SignedDuration = SignedDuration::from_millis(2);
/// In a longer call, somebody else may well have saved a file.
const SHORT_CALL: SignedDuration = SignedDuration::from_secs(5);

/// The time within which something happened, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    pub from: Timestamp,
    pub to: Timestamp,
}

impl Period {
    /// For a file's time. One without a fraction comes from a file system that keeps only seconds.
    pub fn at(time: Timestamp) -> Self {
        if time.subsec_nanosecond() == 0 {
            return Self::second(time.as_second());
        }
        Self {
            from: time,
            to: time,
        }
    }

    /// For one of git's dates.
    pub fn second(seconds: i64) -> Self {
        let from = Timestamp::from_second(seconds).unwrap_or_default();
        Self {
            from,
            to: shifted(from, SignedDuration::from_millis(999)),
        }
    }

    /// The times that a file written by `call` can have.
    pub fn of(call: &Call) -> Self {
        Self {
            from: shifted(call.began, -FILE_CLOCK_LAG),
            to: shifted(call.ended.unwrap_or(Timestamp::MAX), ROUNDING),
        }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.from <= other.to && other.from <= self.to
    }
}

pub fn is_short(call: &Call) -> bool {
    let took = call.ended.map(|ended| ended.duration_since(call.began));
    matches!(call.kind, CallKind::Edit | CallKind::Command)
        && took.is_some_and(|took| took <= SHORT_CALL)
}

pub fn shifted(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.saturating_add(by).unwrap_or(time)
}

/// What is to be explained.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deed {
    /// A file was written or deleted.
    File,
    /// A commit, a stash, a push, a worktree or the like was made.
    Git,
}

/// How well a call explains a deed, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// An edit of another file, though one of the host's hooks may write more.
    Edit,
    Command,
    /// A command that runs git, for a deed of git's.
    Git,
}

/// The call that best explains a deed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Explanation {
    pub fit: Fit,
    /// Whether it would be far-fetched that somebody else did it during that call.
    pub is_proof: bool,
}

#[derive(Default)]
pub struct Cover {
    edits: Periods,
    short_edits: Periods,
    commands: Periods,
    short_commands: Periods,
    git: Periods,
    stashes: Periods,
}

impl Cover {
    /// `calls` are in the order of their beginnings.
    pub fn new<'a>(calls: impl IntoIterator<Item = &'a Call>) -> Self {
        let mut cover = Self::default();
        for call in calls {
            let period = Period::of(call);
            let (all, short) = if call.kind == CallKind::Edit {
                (&mut cover.edits, &mut cover.short_edits)
            } else {
                (&mut cover.commands, &mut cover.short_commands)
            };
            all.add(period);
            if is_short(call) {
                short.add(period);
            }
            if call.runs_git && call.ended.is_some() {
                cover.git.add(period);
            }
            if call.stashes {
                cover.stashes.add(period);
            }
        }
        cover
    }

    /// `None` if no call that could have done it ran in `period`.
    pub fn explain(&self, deed: Deed, period: Period) -> Option<Explanation> {
        let (fit, is_proof) = if deed == Deed::Git && self.git.overlap(period) {
            (Fit::Git, true)
        } else if self.commands.overlap(period) {
            let may_only_carry = deed == Deed::File && self.may_stash(period);
            let is_short = self.short_commands.overlap(period);
            (Fit::Command, is_short && !may_only_carry)
        } else if deed == Deed::File && self.edits.overlap(period) {
            (Fit::Edit, self.short_edits.overlap(period))
        } else {
            return None;
        };
        Some(Explanation { fit, is_proof })
    }

    /// A stash that is made and brought back rewrites everybody's files.
    pub fn may_stash(&self, period: Period) -> bool {
        self.stashes.overlap(period)
    }

    /// Whether a command ran in `period`. An edit changes only the files that it names.
    pub fn has_command(&self, period: Period) -> bool {
        self.commands.overlap(period)
    }
}

/// Sorted, and with no two that overlap.
#[derive(Default)]
struct Periods(Vec<Period>);

impl Periods {
    fn add(&mut self, period: Period) {
        match self.0.last_mut() {
            Some(last) if period.from <= last.to => last.to = last.to.max(period.to),
            _ => self.0.push(period),
        }
    }

    fn overlap(&self, period: Period) -> bool {
        let next = self.0.partition_point(|known| known.to < period.from);
        self.0.get(next).is_some_and(|known| known.overlaps(period))
    }
}
