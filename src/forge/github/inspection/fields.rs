//! What the answer to the query holds and withholds, field by field.

use serde_json::Value;

use super::rows::{ACTIONS, CHECKS, CONTENTS, ISSUES, PULLS, RULES, SEE_TOKEN, read};
use crate::forge::github::response::Problem;
use crate::forge::model::{Loss, Reading};

const ADMINS_FIELD: &str = "branchProtectionRule";

/// The fields of the query, by their names in it, and what it means to lack each. An error counts
/// for the innermost of them in its path.
const FIELDS: [(&str, Loss); 23] = [
    ("defaultBranchRef", Loss::slight(CONTENTS)),
    ("parent", Loss::slight(SEE_TOKEN)),
    ("ref", Loss::serious(CONTENTS)),
    ("object", Loss::serious(CONTENTS)),
    ("statusCheckRollup", Loss::serious(CHECKS)),
    ("checkSuites", Loss::serious(CHECKS)),
    ("app", Loss::slight(CHECKS)),
    ("creator", Loss::slight(CHECKS)),
    ("workflowRun", Loss::serious(ACTIONS)),
    ("file", Loss::slight(ACTIONS)),
    ("done", Loss::serious(PULLS)),
    ("associatedPullRequests", Loss::serious(PULLS)),
    ("mergeable", Loss::serious(PULLS)),
    ("refUpdateRule", Loss::slight(CONTENTS)),
    (ADMINS_FIELD, Loss::slight(SEE_TOKEN)),
    ("rules", Loss::slight(RULES)),
    ("timelineItems", Loss::serious(PULLS)),
    ("latestOpinionatedReviews", Loss::serious(PULLS)),
    ("allReviews", Loss::serious(PULLS)),
    ("reviews", Loss::serious(PULLS)),
    ("comments", Loss::serious(PULLS)),
    ("reviewThreads", Loss::serious(PULLS)),
    ("search", Loss::slight(ISSUES)),
];

/// The fields whose values are GitHub's own words, and so can be shown.
const VOCABULARY: [&str; 8] = [
    "status",
    "conclusion",
    "state",
    "event",
    "mergeable",
    "reason",
    "authorAssociation",
    "authorCanPushToRepository",
];

pub fn of_answer(data: &Value, problems: &[Problem]) -> Vec<Reading> {
    let mut readings = Vec::from(FIELDS.map(|(field, loss)| of_field(field, loss, data, problems)));
    readings.extend(of_other_fields(problems));
    readings.push(vocabulary(data));
    readings
}

/// The one of [`FIELDS`] that `problem` counts for.
fn field_of(problem: &Problem) -> Option<&str> {
    let mut steps = problem.path.iter().rev().filter_map(Value::as_str);
    steps.find(|step| FIELDS.iter().any(|(field, _)| field == step))
}

fn describe(problem: &Problem) -> String {
    let steps: Vec<&str> = problem.path.iter().filter_map(Value::as_str).collect();
    format!(
        "{} at {}: {}",
        problem.kind,
        steps.join("."),
        problem.message
    )
}

fn of_field(field: &'static str, loss: Loss, data: &Value, problems: &[Problem]) -> Reading {
    if let Some(problem) = problems
        .iter()
        .find(|problem| field_of(problem) == Some(field))
    {
        if field == ADMINS_FIELD {
            return read(
                field,
                format!("only for admins, and not needed ({})", problem.kind),
            );
        }
        return Reading {
            field,
            detail: describe(problem),
            loss: Some(loss),
        };
    }
    let values = values_of(field, data);
    let items = |value: &&Value| {
        let list = value.get("contexts").unwrap_or(value);
        Some(list["nodes"].as_array()?.len())
    };
    let counts: Vec<usize> = values.iter().filter_map(items).collect();
    let detail = if values.is_empty() {
        "none here, and no error".to_owned()
    } else if counts.is_empty() {
        "read".to_owned()
    } else {
        format!("read: {}", counts.iter().sum::<usize>())
    };
    read(field, detail)
}

fn of_other_fields(problems: &[Problem]) -> Option<Reading> {
    let problem = problems
        .iter()
        .find(|problem| field_of(problem).is_none())?;
    Some(Reading {
        field: "other fields",
        detail: describe(problem),
        loss: Some(Loss::serious(SEE_TOKEN)),
    })
}

/// The values that the answer held, which shows any that Maestro does not know.
fn vocabulary(data: &Value) -> Reading {
    let mut found = Vec::new();
    for field in VOCABULARY {
        let values = values_of(field, data).into_iter().map(Value::to_string);
        let mut values: Vec<String> = values.collect();
        values.sort();
        values.dedup();
        if !values.is_empty() {
            found.push(format!("{field} {}", values.join(", ").replace('"', "")));
        }
    }
    if found.is_empty() {
        found.push("none".to_owned());
    }
    read("values", found.join("; "))
}

/// Each value of a field of this name, at any depth.
pub fn values_of<'a>(field: &str, data: &'a Value) -> Vec<&'a Value> {
    let inner: Vec<&Value> = match data {
        Value::Object(fields) => fields.values().collect(),
        Value::Array(items) => items.iter().collect(),
        _ => return Vec::new(),
    };
    let deeper = inner.into_iter().flat_map(|value| values_of(field, value));
    data.get(field).into_iter().chain(deeper).collect()
}
