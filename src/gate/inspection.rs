//! Asking a work tree's forge what the token can read, for the doctor.

use std::path::Path;

use super::Gate;
use super::context::locate;
use super::facts::inquiry;
use super::facts::subject::Subject;
use super::facts::trees::Tie;
use super::facts::work_tree::{Common, WorkTree};
use super::record::SessionRecord;
use super::settings::keys::Settings;
use crate::forge::model::Reading;

/// The name of the forge that a stop in `dir` would ask, and what its token can read there.
///
/// # Errors
/// Why there is nothing to ask.
pub fn inspect_forge(gate: &Gate, dir: &Path) -> Result<(&'static str, Vec<Reading>), String> {
    let context = gate.options.context();
    let location = locate(dir, &context.env).map_err(|error| error.to_string())?;
    let repo = context.repo(location.ok_or("this folder is in no repository")?);
    let snapshot = context.snapshot(&repo).map_err(|error| error.to_string())?;
    let common = Common {
        context: &context,
        settings: &Settings::default(),
        record: &SessionRecord::default(),
        testimony: None,
    };
    let tree = WorkTree::new(common, &repo, snapshot, Tie::Home);
    inquiry::inspect(&tree, &Subject::choose(&tree)?).map_err(|error| error.to_string())
}
