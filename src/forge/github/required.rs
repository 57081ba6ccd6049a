//! What the base branch requires of a commit, by branch protection or by a ruleset.

use serde::Deserialize;

use super::checks::{Check, Source};
use super::response::Page;
use crate::ids::BranchName;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BaseRef {
    pub name: Option<BranchName>,
    ref_update_rule: Protection,
    branch_protection_rule: Protection,
    rules: Page<Rule>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Protection {
    /// A rule may keep its list after it has been switched off.
    requires_status_checks: Option<bool>,
    required_status_check_contexts: Vec<Option<String>>,
    required_status_checks: Vec<RequiredCheck>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Rule {
    parameters: Parameters,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Parameters {
    required_status_checks: Vec<RequiredCheck>,
    workflows: Vec<RequiredWorkflow>,
}

/// A ruleset and a protection rule name the app in different fields.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RequiredCheck {
    context: String,
    integration_id: Option<u64>,
    app: App,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct App {
    database_id: Option<u64>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct RequiredWorkflow {
    path: String,
}

#[derive(Clone, Copy)]
pub enum Requirement<'a> {
    /// With the only app that may report it, if there is one.
    Check { name: &'a str, app: Option<u64> },
    /// With the path of its file, which is usually in another repository.
    Workflow(&'a str),
}

impl BaseRef {
    pub fn requirements(&self) -> Vec<Requirement<'_>> {
        let mut all = Vec::new();
        for protection in [&self.ref_update_rule, &self.branch_protection_rule] {
            if protection.requires_status_checks == Some(false) {
                continue;
            }
            let names = protection.required_status_check_contexts.iter().flatten();
            all.extend(names.map(|name| Requirement::Check { name, app: None }));
            all.extend(
                protection
                    .required_status_checks
                    .iter()
                    .map(Requirement::of),
            );
        }
        for Rule { parameters } in self.rules.iter() {
            all.extend(
                parameters
                    .required_status_checks
                    .iter()
                    .map(Requirement::of),
            );
            let workflows = parameters.workflows.iter();
            all.extend(workflows.map(|workflow| Requirement::Workflow(&workflow.path)));
        }
        all
    }
}

impl<'a> Requirement<'a> {
    fn of(required: &'a RequiredCheck) -> Self {
        Self::Check {
            name: &required.context,
            app: required.integration_id.or(required.app.database_id),
        }
    }

    /// Whether `check` is what is required, whatever its state. What the token may not see is
    /// given the benefit of the doubt.
    pub fn is_met_by(self, check: &Check) -> bool {
        match (self, &check.source) {
            (Self::Check { name, app }, Source::Job { app_id, .. }) => {
                check.name == name && (app.is_none() || app_id.is_none() || app == *app_id)
            }
            // A status does not give the id of the app that set it.
            (Self::Check { name, app }, Source::Status { is_by_app, .. }) => {
                check.name == name && (app.is_none() || *is_by_app)
            }
            (Self::Workflow(wanted), Source::Workflow { path }) => {
                // A run may have its file's repository before the path, and a ref after it.
                let mut parts = path.iter().flat_map(|path| path.split('@'));
                parts.next().is_none_or(|path| path.ends_with(wanted))
            }
            _ => false,
        }
    }
}
