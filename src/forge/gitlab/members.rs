//! Who can push. A note does not say, so each author is looked up among the members.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use serde::Deserialize;

use super::api::Api;
use crate::forge::error::ForgeError;
use crate::forge::model::{Author, Part};
use crate::forge::rest::if_found;
use crate::forge::shortfall::Shortfall;

const DEVELOPER: u32 = 30;
const MAX_LOOKUPS: usize = 50;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct User {
    pub id: u64,
    username: String,
    bot: bool,
}

#[derive(Deserialize)]
struct Member {
    access_level: u32,
}

/// It lasts for a wait.
#[derive(Default)]
pub struct Members {
    viewer: OnceCell<u64>,
    /// By project and user.
    can_push: RefCell<HashMap<(u64, u64), bool>>,
}

impl User {
    /// The author of a note is not marked as one, but the account of an access token has a name
    /// such as `project_12_bot_a1b2`.
    fn is_bot(&self) -> bool {
        let words: Vec<&str> = self.username.split('_').collect();
        let is_tokens =
            matches!(words[..], ["project" | "group", _, third, ..] if third.starts_with("bot"));
        self.bot || is_tokens || self.username.starts_with("service_account_")
    }
}

pub fn member_path(project: u64, user: u64) -> String {
    format!("projects/{project}/members/all/{user}")
}

impl Members {
    /// Where the rights cannot be read, a maintainer may go unheard, and so that leaves a gap.
    pub fn author(
        &self,
        api: &Api,
        project: u64,
        user: &User,
        shortfall: &mut Shortfall,
    ) -> Result<Author, ForgeError> {
        let viewer = self.viewer(api)?;
        Ok(Author {
            login: Some(user.username.clone()).filter(|login| !login.is_empty()),
            is_bot: user.is_bot(),
            can_push: self.can_push(api, project, user.id, shortfall)?,
            is_viewer: user.id == viewer,
        })
    }

    fn viewer(&self, api: &Api) -> Result<u64, ForgeError> {
        if let Some(viewer) = self.viewer.get() {
            return Ok(*viewer);
        }
        let user: User = api.get("user")?;
        Ok(*self.viewer.get_or_init(|| user.id))
    }

    fn can_push(
        &self,
        api: &Api,
        project: u64,
        user: u64,
        shortfall: &mut Shortfall,
    ) -> Result<Option<bool>, ForgeError> {
        let mut known = self.can_push.borrow_mut();
        if let Some(can_push) = known.get(&(project, user)) {
            return Ok(Some(*can_push));
        }
        if known.len() >= MAX_LOOKUPS {
            let cause = format!("over {MAX_LOOKUPS} people have written on it");
            shortfall.add_gap(Part::PullRequest, &cause);
            return Ok(None);
        }
        let member = if_found(api.get::<Member>(&member_path(project, user)))?;
        let can_push = member.is_some_and(|member| member.access_level >= DEVELOPER);
        known.insert((project, user), can_push);
        Ok(Some(can_push))
    }
}
