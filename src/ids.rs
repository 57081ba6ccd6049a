//! The names that git and the forges share. Each has a type, so that one cannot stand for the other.

use std::borrow::Borrow;
use std::ffi::OsString;
use std::fmt::{self, Write};
use std::os::unix::ffi::OsStringExt;

use serde::{Deserialize, Serialize};

/// A commit's full id, in hexadecimal.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CommitId(String);

impl CommitId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }

    /// Whether it is a full id, so that one from a server can stand in a command or a URL.
    #[must_use]
    pub fn is_well_formed(&self) -> bool {
        matches!(self.0.len(), 40 | 64) && self.0.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    #[must_use]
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
///
/// A byte that is not UTF-8 is held as `ref_text` spells it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct BranchName(String);

impl BranchName {
    pub fn new(name: impl Into<String>) -> Self {
        Self(name.into())
    }

    /// The branch that `refs/heads/NAME` names. Any other ref gives `None`.
    #[must_use]
    pub fn from_ref(full_name: &str) -> Option<Self> {
        full_name.strip_prefix("refs/heads/").map(Self::new)
    }

    #[must_use]
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name as git has it.
    #[must_use]
    pub fn to_os_string(&self) -> OsString {
        ref_bytes(&self.0)
    }

    /// For display, where bytes that are not UTF-8 may be lost.
    #[must_use]
    pub fn to_lossy_string(&self) -> String {
        self.to_os_string().to_string_lossy().into_owned()
    }

    /// `refs/heads/NAME`
    #[must_use]
    pub fn to_ref(&self) -> String {
        format!("refs/heads/{}", self.0)
    }

    /// `refs/remotes/REMOTE/NAME`
    #[must_use]
    pub fn to_tracking_ref(&self, remote: &str) -> String {
        format!("refs/remotes/{remote}/{}", self.0)
    }
}

impl Borrow<str> for BranchName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// Text that holds the names of refs, with each byte that is not UTF-8 as `\xNN`. No name is lost
/// or confused with another, since git allows no backslash in one.
pub fn ref_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}

/// The reverse of [`ref_text`].
pub fn ref_bytes(text: &str) -> OsString {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("\\x")
        && let Some((digits, after)) = after.split_at_checked(2)
        && let Ok(byte) = u8::from_str_radix(digits, 16)
    {
        bytes.extend(before.bytes().chain([byte]));
        rest = after;
    }
    bytes.extend(rest.bytes());
    OsString::from_vec(bytes)
}
