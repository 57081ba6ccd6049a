//! Whether the author of a comment in a pull request's conversation can push.
//!
//! Such a comment gives only `authorAssociation`. A member or a collaborator may have no right but
//! to read, and to an app's token a private member looks like an outsider. So GitHub is asked.

use std::cell::RefCell;
use std::collections::HashMap;

use serde::Deserialize;

use super::client::Client;
use super::repository::{Repository, is_name};

/// How many logins are looked up. Outsiders get few, so that they cannot crowd the others out.
const MAX_LOOKUPS: usize = 25;
const MAX_OUTSIDER_LOOKUPS: usize = 5;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Permission {
    permission: String,
}

pub struct Rights {
    /// Whether the token is an app's.
    sees_no_private_members: bool,
    /// `None` where GitHub would not say.
    known: RefCell<HashMap<String, Option<bool>>>,
}

pub fn permission_path(at: &Repository, login: &str) -> Option<String> {
    is_name(login).then(|| format!("repos/{at}/collaborators/{login}/permission"))
}

impl Rights {
    pub fn new(sees_no_private_members: bool) -> Self {
        Self {
            sees_no_private_members,
            known: RefCell::default(),
        }
    }

    pub fn can_push(
        &self,
        client: &Client,
        at: &Repository,
        login: &str,
        association: &str,
    ) -> Option<bool> {
        match association {
            "OWNER" => Some(true),
            "MEMBER" | "COLLABORATOR" => self.look_up(client, at, login, MAX_LOOKUPS),
            _ if self.sees_no_private_members => {
                let found = self.look_up(client, at, login, MAX_OUTSIDER_LOOKUPS);
                Some(found == Some(true))
            }
            _ => Some(false),
        }
    }

    fn look_up(&self, client: &Client, at: &Repository, login: &str, most: usize) -> Option<bool> {
        let mut known = self.known.borrow_mut();
        if !known.contains_key(login) && known.len() < most {
            // GitHub answers only those who can push themselves.
            let found = client.get::<Permission>(&permission_path(at, login)?).ok();
            let can_push = found.map(|found| matches!(&*found.permission, "admin" | "write"));
            known.insert(login.to_owned(), can_push);
        }
        *known.get(login)?
    }
}
