//! A call between its request and its end.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::codex::Script;
use crate::transcripts::timeline::reach::Reach;
use crate::transcripts::timeline::tools::Role;
use crate::transcripts::timeline::{Call, CallKind};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Open {
    pub id: String,
    pub role: Role,
    pub began: Timestamp,
    /// Whether `began` is only the time of some earlier line.
    pub is_undated: bool,
    /// The directory in which it starts.
    pub base: Option<PathBuf>,
    pub reach: Reach,
    /// The host's id for it, once it goes on in the background.
    pub task: Option<String>,
    pub script: Option<Script>,
}

impl Open {
    pub fn call(&self, kind: CallKind, ended: Option<Timestamp>) -> Call {
        let base = self.base.as_deref();
        Call {
            began: self.began,
            ended: ended.map(|ended| ended.max(self.began)),
            kind,
            runs_git: self.reach.runs_git,
            stashes: self.reach.stashes,
            written: self.reach.written.absolute(base),
            mentioned: self.reach.mentioned.absolute(base),
            discarded: self.reach.discarded.absolute(base),
            dirs: self.reach.dirs.absolute(base),
        }
    }

    /// The call, for when its result is missing.
    pub fn unfinished(&self, ended: Option<Timestamp>) -> Call {
        if self.task.is_some() && !self.is_undated {
            self.call(CallKind::Background, ended)
        } else {
            self.call(CallKind::Unknown, ended)
        }
    }
}
