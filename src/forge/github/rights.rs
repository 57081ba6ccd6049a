//! Whether the author of a comment in a pull request's conversation can push.
//!
//! Such a comment gives only `authorAssociation`. A member or a collaborator may have no right but
//! to read, and to an app's token a private member looks like an outsider. So GitHub is asked.

use std::cell::RefCell;
use std::collections::HashMap;

use serde::Deserialize;

use super::client::Client;
use crate::forge::error::ForgeError;
use crate::forge::remote::is_name;
use crate::forge::repository::Repository;

/// How many logins are looked up, of members and of outsiders each.
const MAX_LOOKUPS: usize = 25;

/// By login. `None` where GitHub would not say.
type Known = RefCell<HashMap<String, Option<bool>>>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Permission {
    permission: String,
}

pub struct Rights {
    /// Whether the token is an app's.
    sees_no_private_members: bool,
    members: Known,
    outsiders: Known,
}

pub fn permission_path(at: &Repository, login: &str) -> Option<String> {
    is_name(login).then(|| format!("repos/{at}/collaborators/{login}/permission"))
}

impl Rights {
    pub fn new(sees_no_private_members: bool) -> Self {
        Self {
            sees_no_private_members,
            members: Known::default(),
            outsiders: Known::default(),
        }
    }

    /// Fails only for what may pass, such as an outage.
    pub fn can_push(
        &self,
        client: &Client,
        at: &Repository,
        login: &str,
        association: &str,
    ) -> Result<Option<bool>, ForgeError> {
        match association {
            "OWNER" => Ok(Some(true)),
            "MEMBER" | "COLLABORATOR" => look_up(client, at, login, &self.members),
            _ if self.sees_no_private_members => {
                let found = look_up(client, at, login, &self.outsiders)?;
                Ok(Some(found == Some(true)))
            }
            _ => Ok(Some(false)),
        }
    }
}

fn look_up(
    client: &Client,
    at: &Repository,
    login: &str,
    known: &Known,
) -> Result<Option<bool>, ForgeError> {
    let mut known = known.borrow_mut();
    if !known.contains_key(login)
        && known.len() < MAX_LOOKUPS
        && let Some(path) = permission_path(at, login)
    {
        let can_push = match client.get::<Permission>(&path) {
            Ok(found) => Some(matches!(&*found.permission, "admin" | "write")),
            Err(error) if error.is_transient() => return Err(error),
            // GitHub answers only those who can push themselves.
            Err(_) => None,
        };
        known.insert(login.to_owned(), can_push);
    }
    Ok(known.get(login).copied().flatten())
}
