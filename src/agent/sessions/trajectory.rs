//! A session's trajectory: a line for each tool call.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::format;
use crate::agent::Error;
use crate::untrusted::from_json;

/// Each line carries it, since several releases may append to one file. A line without it is of
/// version 1.
const TRAJECTORY_VERSION: u64 = 1;

/// One tool call in a session's trajectory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Step {
    /// Its place in its query, from 0.
    pub seq: u64,
    /// The id of the call.
    pub call_id: String,
    /// The tool's name.
    pub name: String,
    /// When it started, in milliseconds since the Unix epoch.
    pub started_at: i64,
    /// How long it ran.
    pub duration_ms: u64,
    /// Whether it failed.
    pub is_error: bool,
    /// The first 200 characters of its result.
    pub result_preview: String,
}

/// What became of a call before it ran, which the log of messages does not show.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Handling {
    /// A hook changed its input. The new input is not stored, since a hook may add a secret.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rewritten: bool,
    /// It was not run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub refused: bool,
}

#[derive(Serialize)]
struct StepLine<'a> {
    version: u64,
    #[serde(flatten)]
    step: &'a Step,
    #[serde(flatten)]
    handling: Handling,
}

impl Step {
    pub(super) fn line(&self, handling: Handling) -> io::Result<Vec<u8>> {
        format::line(&StepLine {
            version: TRAJECTORY_VERSION,
            step: self,
            handling,
        })
    }
}

/// The steps in the file, if there is one. A line that a crash has torn is skipped.
pub(super) fn read(path: &Path) -> Result<Vec<Step>, Error> {
    let mut steps = Vec::new();
    format::for_each_line(path, |line| {
        let json: Value = from_json(line).unwrap_or_default();
        format::check_version(path, &json, TRAJECTORY_VERSION)?;
        if let Ok(step) = serde_json::from_value(json) {
            steps.push(step);
        }
        Ok(())
    })?;
    Ok(steps)
}
