//! Commits and stashes that are not the session's to finish, and that still keep it from `done`.

use super::rule::Remark;
use crate::gate::facts::model::{LocalWork, Swept, SweptInto};
use crate::untrusted::safe::{SafeText, text};

pub fn commits(local: &LocalWork) -> impl Iterator<Item = Remark> {
    let swept = local.swept.iter();
    swept
        .filter(|swept| swept.into == SweptInto::Commit)
        .map(remark)
}

pub fn stashes(local: &LocalWork) -> impl Iterator<Item = Remark> {
    let swept = local.swept.iter();
    swept
        .filter(|swept| swept.into != SweptInto::Commit)
        .map(remark)
}

fn remark(swept: &Swept) -> Remark {
    let files: Vec<SafeText> = swept
        .files
        .iter()
        .map(|path| SafeText::path(path))
        .collect();
    let files = SafeText::list(&files, 200);
    let place = match swept.into {
        SweptInto::Commit => {
            let short_id = swept.id.as_str().get(..7).unwrap_or_default();
            text!("the unpushed commit {id}", id = SafeText::escaped(short_id))
        }
        SweptInto::Stash(index) => text!("stash@{{{index}}}", index),
    };
    if swept.is_in_doubt {
        return Remark::Unverified(text!(
            "It cannot be told whether this session or somebody else made {place}: {files}",
            place,
            files
        ));
    }
    Remark::NeedsHuman(text!(
        "The session's edits are in {place}, which somebody else made: {files}",
        place,
        files
    ))
}
