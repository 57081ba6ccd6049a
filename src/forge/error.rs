//! Why a forge could not be asked, or gave no answer.

use std::time::Duration;

/// Why there is no connection to a forge.
#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    /// No forge serves the remote. `hints` say how to name its server, unless that is known to run
    /// another.
    #[error("the remote is not on {forges}{}", if_it_is(.hints))]
    NotServed {
        forges: String,
        hints: Vec<&'static str>,
    },
    /// One does, but its token or its address is missing or wrong.
    #[error("{cause}")]
    Unusable {
        forge: &'static str,
        cause: String,
        /// The command that fixes it.
        fix: String,
    },
}

fn if_it_is(hints: &[&str]) -> String {
    if hints.is_empty() {
        return String::new();
    }
    format!(", as far as Maestro knows (if it is, {})", hints.join("; "))
}

/// Why a request failed. The strings are the server's words, so redact them for a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ForgeError {
    /// With the time until the limit lifts, if the forge said.
    RateLimited(Option<Duration>),
    Unauthorized {
        /// The variable or the command that gave the token.
        source: &'static str,
        mend: &'static str,
    },
    /// An HTTP status, and the message that came with it, if any.
    Status(u16, String),
    Refused(String),
    /// What it will not give, in our own words, which follow its name.
    Withheld(&'static str),
    /// It took the request, and broke down over it.
    Internal(String),
    /// A wait has ended early, so as not to use up the allowance.
    Reserved,
    Unreachable(String),
    TimedOut,
    Malformed(String),
    Cancelled,
}

impl ForgeError {
    /// Names only the deepest cause, since the outer ones hold the URL, which may be signed.
    pub fn unreachable(error: impl std::error::Error) -> Self {
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        let cause = causes.last().map(ToString::to_string);
        Self::Unreachable(cause.unwrap_or_else(|| "the request failed".to_owned()))
    }

    /// For a request for a repository itself. A forge does not admit that a private one exists.
    #[must_use]
    pub fn for_repository(self) -> Self {
        match self {
            Self::Status(404, _) => {
                Self::Withheld("has no such repository, or the token may not read it")
            }
            other => other,
        }
    }

    /// Whether the forge itself is in trouble, which seldom lasts.
    #[must_use]
    pub fn is_outage(&self) -> bool {
        matches!(
            self,
            Self::Status(500.., _) | Self::Internal(_) | Self::TimedOut
        )
    }

    /// Whether a request that has succeeded before may succeed again.
    #[must_use]
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Status(..) => self.is_outage(),
            Self::Unauthorized { .. } | Self::Withheld(_) | Self::Cancelled => false,
            _ => true,
        }
    }

    /// The error in words, for the forge of that name.
    #[must_use]
    pub fn message(&self, forge: &str) -> String {
        match self {
            Self::RateLimited(_) => format!("{forge}'s rate limit is used up"),
            Self::Unauthorized { source, mend } => {
                format!("{forge} refused the token from {source} (HTTP 401): {mend}")
            }
            Self::Status(status, said) if said.is_empty() => {
                format!("{forge} answered HTTP {status}")
            }
            Self::Status(status, said) => format!("{forge} answered HTTP {status}: {said}"),
            Self::Refused(said) | Self::Internal(said) => format!("{forge} said: {said}"),
            Self::Withheld(what) => format!("{forge} {what}"),
            Self::Reserved => format!(
                "{forge}'s hourly allowance is nearly used up, and the rest is left to other jobs"
            ),
            Self::Unreachable(cause) => format!("{forge} cannot be reached: {cause}"),
            Self::TimedOut => format!("{forge} did not answer in time"),
            Self::Malformed(cause) => format!("{forge}'s answer cannot be read: {cause}"),
            Self::Cancelled => "the check was interrupted".to_owned(),
        }
    }
}
