//! What the doctor found, and how it is shown.

use std::fmt::Write;

use serde::Serialize;

use crate::cli::style::{BAD, BOLD, GOOD, UNSURE};
use crate::untrusted;

pub struct Section {
    subject: &'static str,
    checks: Vec<Check>,
}

impl Section {
    pub fn new(subject: &'static str, checks: Vec<Check>) -> Self {
        Self { subject, checks }
    }
}

pub struct Check {
    name: &'static str,
    status: Status,
    detail: String,
    /// The command that mends it.
    mend: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    /// It may be as the person wants, or be put right by the flags of each run.
    Warning,
    /// The gate, or one of its checks, will not work.
    Problem,
}

impl Check {
    pub fn ok(name: &'static str, detail: impl Into<String>) -> Self {
        Self {
            name,
            status: Status::Ok,
            detail: detail.into(),
            mend: None,
        }
    }

    pub fn warning(name: &'static str, detail: impl Into<String>, mend: impl Into<String>) -> Self {
        Self {
            status: Status::Warning,
            mend: Some(mend.into()),
            ..Self::ok(name, detail)
        }
    }

    pub fn problem(name: &'static str, detail: impl Into<String>, mend: impl Into<String>) -> Self {
        Self {
            status: Status::Problem,
            ..Self::warning(name, detail, mend)
        }
    }
}

pub fn has_problem(sections: &[Section]) -> bool {
    let mut checks = sections.iter().flat_map(|section| &section.checks);
    checks.any(|check| check.status == Status::Problem)
}

pub fn json(sections: &[Section]) -> serde_json::Value {
    let checks = sections.iter().flat_map(|Section { subject, checks }| {
        checks.iter().map(move |Check { name, status, detail, mend }| {
            serde_json::json!({"subject": subject, "check": name, "status": status, "detail": detail, "mend": mend})
        })
    });
    serde_json::json!({"schema": 1, "checks": checks.collect::<Vec<_>>()})
}

pub fn text(sections: &[Section]) -> String {
    let mut text = String::new();
    for Section { subject, checks } in sections {
        let _ = writeln!(text, "{BOLD}{subject}{BOLD:#}");
        text.extend(checks.iter().map(lines));
    }
    text
}

fn lines(check: &Check) -> String {
    let (label, style) = match check.status {
        Status::Ok => ("ok", GOOD),
        Status::Warning => ("warning", UNSURE),
        Status::Problem => ("problem", BAD),
    };
    let name = check.name;
    let detail = untrusted::one_line(&check.detail, 1000);
    let mend = check
        .mend
        .as_deref()
        .map(|mend| format!("{:23}$ {}\n", "", untrusted::clean(mend)));
    format!(
        "  {style}{label:7}{style:#}  {name:10}  {detail}\n{}",
        mend.unwrap_or_default()
    )
}
