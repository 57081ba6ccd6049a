//! A person's approval of a repository's `verify` commands.

#![allow(clippy::missing_errors_doc)] // Each fails when the settings or the store do.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::context::locate;
use super::error::Error;
use super::settings::keys::Verify;
use super::settings::layers::Files;
use super::store::{self, Store, TRUST, key_for};
use crate::env::switch;
use crate::repo::Location;
use crate::untrusted::safe::SafeText;
use crate::{Env, files, vars};

/// The exact list that was approved for one repository, with all its worktrees.
#[derive(Serialize, Deserialize)]
struct Approval {
    repository: String,
    verify: Vec<Verify>,
}

/// A repository, and the commands that its settings file lists now.
pub struct Project {
    env: Env,
    location: Location,
    pub commands: Vec<Verify>,
}

impl Project {
    /// The project that holds `dir`, if that is in a repository.
    pub fn find(dir: &Path, env: &Env) -> Result<Option<Self>, Error> {
        let Some(location) = locate(dir, env)? else {
            return Ok(None);
        };
        let files = Files::read(env, Some(&location.root))?;
        let commands = if files.project_sets("verify") {
            files.settings(env)?.verify
        } else {
            Vec::new()
        };
        Ok(Some(Self {
            env: env.clone(),
            location,
            commands,
        }))
    }

    #[must_use]
    pub fn root(&self) -> &Path {
        &self.location.root
    }

    pub fn is_trusted(&self) -> Result<bool, Error> {
        is_trusted(&self.env, &self.location, &self.commands)
    }

    pub fn approve(&self) -> Result<(), Error> {
        let (store, key) = (Store::new(&self.env)?, key_for(&self.location.common_dir));
        let stored: Option<Approval> = store.read_unless_damaged(TRUST, &key)?;
        // Writing it again would lose any keys that a newer release has added.
        if stored.is_some_and(|approval| approval.verify == self.commands) {
            return Ok(());
        }
        store.write(
            TRUST,
            &key,
            &Approval {
                repository: SafeText::unquoted_path(&self.location.common_dir).into(),
                verify: self.commands.clone(),
            },
        )
    }

    pub fn revoke(&self) -> Result<(), Error> {
        let path = Store::new(&self.env)?.path(TRUST, &key_for(&self.location.common_dir));
        let removed = files::if_present(std::fs::remove_file(&path));
        removed
            .map(drop)
            .map_err(|error| store::unwritable(&path, &error))
    }
}

pub(super) fn is_trusted(
    env: &Env,
    location: &Location,
    commands: &[Verify],
) -> Result<bool, Error> {
    if env.get(vars::TRUST_PROJECT).and_then(switch) == Some(true) {
        return Ok(true);
    }
    let approval: Option<Approval> =
        Store::new(env)?.read_unless_damaged(TRUST, &key_for(&location.common_dir))?;
    Ok(approval.is_some_and(|approval| approval.verify == commands))
}
