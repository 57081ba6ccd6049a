//! Whose the token is, and who can push. Anyone who can read may review, and even request changes.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use serde::Deserialize;

use super::api::Api;
use crate::forge::error::ForgeError;
use crate::forge::model::Author;
use crate::forge::remote::is_name;
use crate::forge::repository::Repository;

/// The account in whose name every job acts.
const ACTIONS_USER: i64 = -2;

/// A deleted account has a negative id, and so has one from a migration.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct User {
    pub id: i64,
    pub login: String,
}

#[derive(Deserialize)]
struct Permission {
    permission: String,
}

/// It lasts for a wait, and is about the repository that the pull request is in.
#[derive(Default)]
pub struct People {
    /// `None` if the token may not ask.
    viewer: OnceCell<Option<User>>,
    assignees: OnceCell<Vec<User>>,
    can_push: RefCell<HashMap<i64, bool>>,
}

impl User {
    pub fn is_of_jobs(&self) -> bool {
        self.id == ACTIONS_USER
    }
}

impl People {
    pub fn viewer(&self, api: &Api) -> Result<Option<&User>, ForgeError> {
        if let Some(viewer) = self.viewer.get() {
            return Ok(viewer.as_ref());
        }
        let viewer = unless_refused(api.get("user"))?;
        Ok(self.viewer.get_or_init(|| viewer).as_ref())
    }

    /// The server counts only a writer's verdict as official.
    pub fn note_official(&self, user: &User) {
        self.can_push.borrow_mut().insert(user.id, true);
    }

    /// If the token may not ask whose it is, it is taken for that of `proposer`.
    pub fn author(
        &self,
        api: &Api,
        at: &Repository,
        user: &User,
        proposer: &User,
    ) -> Result<Author, ForgeError> {
        Ok(Author {
            login: Some(user.login.clone()).filter(|_| user.id > 0 || user.is_of_jobs()),
            is_bot: user.is_of_jobs(),
            can_push: Some(user.id > 0 && self.can_push(api, at, user)?),
            is_viewer: user.id == self.viewer(api)?.unwrap_or(proposer).id,
        })
    }

    fn can_push(&self, api: &Api, at: &Repository, user: &User) -> Result<bool, ForgeError> {
        if let Some(known) = self.can_push.borrow().get(&user.id) {
            return Ok(*known);
        }
        // Those who can be assigned are the writers, and also whoever may only write issues.
        let mut can_push = self
            .assignees(api, at)?
            .iter()
            .any(|each| each.id == user.id);
        if can_push && is_name(&user.login) {
            // Only an admin may ask this.
            let path = format!("repos/{at}/collaborators/{}/permission", user.login);
            let found: Option<Permission> = unless_refused(api.get(&path))?;
            can_push = found.is_none_or(|found| !matches!(&*found.permission, "none" | "read"));
        }
        self.can_push.borrow_mut().insert(user.id, can_push);
        Ok(can_push)
    }

    fn assignees(&self, api: &Api, at: &Repository) -> Result<&[User], ForgeError> {
        if let Some(assignees) = self.assignees.get() {
            return Ok(assignees);
        }
        let assignees = api.get(&format!("repos/{at}/assignees"))?;
        Ok(self.assignees.get_or_init(|| assignees))
    }
}

fn unless_refused<T>(result: Result<T, ForgeError>) -> Result<Option<T>, ForgeError> {
    match result {
        Err(ForgeError::Status(403 | 404, _)) => Ok(None),
        other => other.map(Some),
    }
}
