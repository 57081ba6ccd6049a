//! The names that git and the forges share. Each has a type, so that one cannot stand for the other.

use std::borrow::Borrow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A commit's full id, in hexadecimal.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CommitId(String);

impl CommitId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A branch's short name, such as `main`. Anyone may have chosen it, so escape it for a message.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct BranchName(String);

impl BranchName {
    pub fn new(name: impl Into<String>) -> Self {
        Self(name.into())
    }

    /// The branch that `refs/heads/NAME` names. Any other ref gives `None`.
    pub fn from_ref(full_name: &str) -> Option<Self> {
        full_name.strip_prefix("refs/heads/").map(Self::new)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `refs/heads/NAME`
    pub fn to_ref(&self) -> String {
        format!("refs/heads/{}", self.0)
    }

    /// `refs/remotes/REMOTE/NAME`
    pub fn to_tracking_ref(&self, remote: &str) -> String {
        format!("refs/remotes/{remote}/{}", self.0)
    }
}

impl Borrow<str> for BranchName {
    fn borrow(&self) -> &str {
        &self.0
    }
}
