//! Remembering on which commit a request for changes was first seen, where the forge does not say
//! which one was reviewed. Without that, no later commit could count as an answer to it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Env;
use crate::forge::model::{ChangeStatus, Part, Reviewed};
use crate::gate::store::{REQUESTS, Store, UnknownKeys, key_for};
use crate::ids::CommitId;

/// The standing requests on one pull request.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// By the review's id.
    first_seen: BTreeMap<String, CommitId>,
    #[serde(flatten)]
    unknown: UnknownKeys,
}

/// Gives a commit to each request in `status` that has none.
pub fn date_requests(status: &mut ChangeStatus, env: &Env) {
    let is_whole = !status.has_gap(Part::PullRequest);
    let Some(pull) = &mut status.pull_request else {
        return;
    };
    let key = key_for(Path::new(&pull.url));
    let stored = Store::new(env).and_then(|store| {
        let record = store.read_unless_damaged(REQUESTS, &key)?;
        Ok((Some(store), record.unwrap_or_default()))
    });
    let (store, mut record): (_, Record) = stored.unwrap_or_default();
    // A request that was withdrawn is forgotten, so that the reviewer's next one is new.
    let mut standing = if is_whole {
        BTreeMap::new()
    } else {
        record.first_seen.clone()
    };
    for request in &mut pull.change_requests {
        if request.reviewed != Reviewed::Unstated {
            continue;
        }
        let id = &mut request.review.id;
        let commit = record.first_seen.get(id).unwrap_or(&pull.head).clone();
        standing.insert(id.clone(), commit.clone());
        *id = format!("{id}/{commit}");
        request.reviewed = Reviewed::Commit(commit);
    }
    if let Some(store) = store
        && standing != record.first_seen
    {
        record.first_seen = standing;
        // A request that is forgotten counts as one on the newest commit.
        let _ = store.write(REQUESTS, &key, &record);
    }
}
