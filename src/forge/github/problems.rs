//! What the errors for single fields of an answer cost.
//!
//! GitHub puts `null` in place of a field that fails or, if the field may not be null, in place of
//! the nearest one around it that may. So only an error within a nullable field can be done without.

use super::response::Problem;
use super::terms::TERMS;
use crate::forge::error::ForgeError;
use crate::forge::model::Part;
use crate::forge::shortfall::Shortfall;

/// The fields that the gate can do without, and how a note names them.
const DISPENSABLE: [(&str, &str); 7] = [
    ("rules", "The base branch's rules"),
    ("refUpdateRule", "The base branch's protection"),
    ("defaultBranchRef", "The default branch's name"),
    ("file", "The names of the workflows' files"),
    ("app", "The app behind a check"),
    ("creator", "The author of a status"),
    ("author", "The author of a comment"),
];

/// What else decides whether a field can be done without.
#[derive(Clone, Copy)]
pub struct Stakes {
    /// Workflow runs stand in for the checks that the token may not read.
    pub workflows_only: bool,
    /// The pull request, and so its checks, are in the repository that ours is a fork of.
    pub goes_to_parent: bool,
    pub hides_open_run: bool,
}

impl Shortfall {
    pub fn add(&mut self, problem: &Problem, stakes: Stakes) {
        let is_under = |fields: &[&str]| fields.iter().any(|field| problem.is_under(field));
        let is_made_up_for =
            stakes.workflows_only && problem.kind == "FORBIDDEN" && is_under(&["object"]);
        // Only an admin may read that rule, and others have `refUpdateRule`.
        if is_made_up_for || is_under(&["branchProtectionRule"]) {
            return;
        }
        let cause = ForgeError::Refused(problem.message.clone()).message(TERMS.name);
        if let Some(what) = dispensable(problem, stakes) {
            self.add_omission(what, cause);
            return;
        }
        let parts: &[Part] = if is_under(&["object"]) {
            &[Part::Checks]
        } else if is_under(&["search"]) {
            &[Part::Issues]
        } else if is_under(&["ref", "pullRequest", "done"]) {
            &[Part::PullRequest]
        } else {
            &[Part::Checks, Part::PullRequest, Part::Issues]
        };
        for part in parts {
            self.add_gap(*part, &cause);
        }
    }
}

fn dispensable(problem: &Problem, stakes: Stakes) -> Option<&'static str> {
    if let Some((_, what)) = DISPENSABLE
        .iter()
        .find(|(field, _)| problem.is_under(field))
    {
        Some(what)
    } else if problem.is_under("parent") && !stakes.goes_to_parent {
        Some("The repository that this one is a fork of")
    } else if problem.is_under("workflowRun") && !stakes.hides_open_run {
        Some("The workflow runs")
    } else if problem.is_under("baseRef") {
        Some("The base branch")
    } else {
        None
    }
}
