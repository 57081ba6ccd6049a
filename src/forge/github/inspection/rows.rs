//! The doctor's rows, and the commands that mend them.

use crate::forge::error::ForgeError;
use crate::forge::github::terms::TERMS;
use crate::forge::model::{Loss, Reading};

pub const SEE_TOKEN: &str = "gh auth status";
pub const RULES: &str = "gh ruleset list  # a private repository on the free plan has none to miss";
pub const ACTIONS: &str = "gh auth status  # the token needs actions: read";
pub const CHECKS: &str = "gh auth status  # the token needs checks: read, and statuses: read";
pub const CONTENTS: &str = "gh auth status  # the token needs contents: read";
pub const ISSUES: &str = "gh auth status  # the token needs issues: read";
pub const PULLS: &str = "gh auth status  # the token needs pull-requests: read";
pub const REVIEWERS: &str = "export MAESTRO_TRUSTED_REVIEWERS=LOGIN,LOGIN  # to name them yourself";

pub fn reading(field: &'static str, found: Result<String, ForgeError>, loss: Loss) -> Reading {
    Reading::new(TERMS.name, field, found, loss)
}

pub fn read(field: &'static str, detail: String) -> Reading {
    Reading {
        field,
        detail,
        loss: None,
    }
}
