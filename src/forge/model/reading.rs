//! What a token could read, for the doctor.

use crate::forge::error::ForgeError;

const AGAIN: &str = "maestro doctor --live  # again, a little later";

/// One field or endpoint that the gate reads. It holds counts and the forge's error messages, and
/// never what anybody has written, so that it can be pasted into a report.
#[derive(Clone, Debug)]
pub struct Reading {
    /// The forge's own name for it.
    pub field: &'static str,
    pub detail: String,
    /// Set if it could not be read.
    pub loss: Option<Loss>,
}

#[derive(Clone, Copy, Debug)]
pub struct Loss {
    /// Whether its lack can keep the gate from a verdict.
    pub is_serious: bool,
    /// The command that mends it.
    pub fix: &'static str,
}

impl Reading {
    /// What a request to `forge` has found. `loss` applies if it was refused.
    #[must_use]
    pub fn new(
        forge: &str,
        field: &'static str,
        found: Result<String, ForgeError>,
        loss: Loss,
    ) -> Self {
        let loss = found.as_ref().err().map(|error| Loss {
            fix: if error.is_transient() {
                AGAIN
            } else {
                loss.fix
            },
            ..loss
        });
        Self {
            field,
            detail: found.unwrap_or_else(|error| error.message(forge)),
            loss,
        }
    }
}

impl Loss {
    #[must_use]
    pub const fn serious(fix: &'static str) -> Self {
        Self {
            is_serious: true,
            fix,
        }
    }

    #[must_use]
    pub const fn slight(fix: &'static str) -> Self {
        Self {
            is_serious: false,
            fix,
        }
    }
}
