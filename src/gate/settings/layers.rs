//! The two settings files, and the order in which they and the environment apply.

#![allow(clippy::missing_errors_doc)] // Each fails on a setting that cannot be used.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::error::Error;
use super::keys::Settings;
use super::level::Level;
use super::parse::{self, Table};
use super::variables;
use crate::gate::store::UnknownKeys;
use crate::untrusted::safe::{SafeText, text};
use crate::{Env, files, vars};

pub const PROJECT_FILE: &str = ".maestro.toml";
pub const USER_FILE: &str = "maestro.toml";
pub(super) const FILE_LIMIT: u64 = 1024 * 1024;

pub(super) const INTERACTIVE_LEVEL: &str = "interactive_level";
const HEADLESS_LEVEL: &str = "headless_level";
const HEADLESS_ONLY: &str = "headless_only";
/// Whether the gate speaks in a person's terminal is not for a repository to say.
const PERSONAL_KEYS: [&str; 2] = [INTERACTIVE_LEVEL, HEADLESS_ONLY];

/// Where a level comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Default,
    /// With the key that sets it.
    UserFile(&'static str),
    ProjectFile(&'static str),
    Variable(String),
}

/// What the two settings files say. A session keeps this from its start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Files {
    user: Table,
    project: Table,
    #[serde(flatten)]
    unknown: UnknownKeys,
}

impl Files {
    /// Reads the user's file, and the repository's if `root` is given. Either may be missing.
    pub fn read(env: &Env, root: Option<&Path>) -> Result<Self, Error> {
        let mut files = Self::default();
        if let Ok(dir) = env.data_dir() {
            files.user = read_table(&dir.join(USER_FILE))?;
        }
        if let Some(root) = root {
            files.project = read_table(&root.join(PROJECT_FILE))?;
        }
        Ok(files)
    }

    /// The same, with `text` in place of the repository's file.
    pub(crate) fn with_project(self, text: &str) -> Result<Self, Error> {
        let table = parse::parse(text.trim_start_matches('\u{feff}'));
        let project = table.map_err(|problem| Error::File {
            path: PROJECT_FILE.into(),
            problem,
        })?;
        Ok(Self { project, ..self })
    }

    /// The settings in force.
    pub fn settings(&self, env: &Env) -> Result<Settings, Error> {
        let mut project = self.project.clone();
        project.retain(|key, _| !PERSONAL_KEYS.contains(&key.as_str()));
        let overrides = variables::overrides(env)?;
        let (interactive_level, _) = self.interactive_level(env, &overrides);
        let mut table = self.user.clone();
        table.extend(project);
        table.extend(overrides);
        let settings = if table.is_empty() {
            Settings::default()
        } else {
            parse::typed(table).map_err(|problem| Error::File {
                path: USER_FILE.into(),
                problem,
            })?
        };
        Ok(Settings {
            interactive_level,
            ..settings
        })
    }

    /// Where the level of headless sessions comes from, and that of terminals.
    pub fn origins_of_levels(&self, env: &Env) -> Result<[Origin; 2], Error> {
        let overrides = variables::overrides(env)?;
        let headless = if overrides.contains_key(HEADLESS_LEVEL) {
            Origin::Variable(variables::name_for(HEADLESS_LEVEL))
        } else if self.project.contains_key(HEADLESS_LEVEL) {
            Origin::ProjectFile(HEADLESS_LEVEL)
        } else if self.user.contains_key(HEADLESS_LEVEL) {
            Origin::UserFile(HEADLESS_LEVEL)
        } else {
            Origin::Default
        };
        Ok([headless, self.interactive_level(env, &overrides).1])
    }

    fn interactive_level(&self, env: &Env, overrides: &Table) -> (Level, Origin) {
        if variables::is_enforced(env) {
            (Level::Ship, Origin::Variable(vars::ENFORCE.to_owned()))
        } else if let Some((level, key)) = interactive_level_in(overrides) {
            (level, Origin::Variable(variables::name_for(key)))
        } else if let Some((level, key)) = interactive_level_in(&self.user) {
            (level, Origin::UserFile(key))
        } else {
            (Level::Off, Origin::Default)
        }
    }

    /// Whether the repository's file sets `key`.
    #[must_use]
    pub fn project_sets(&self, key: &str) -> bool {
        self.project.contains_key(key)
    }

    /// One sentence for each key that the repository's file sets in vain.
    pub(crate) fn misplaced_keys(&self) -> Vec<SafeText> {
        let misplaced = PERSONAL_KEYS.iter().filter(|key| self.project_sets(key));
        misplaced
            .map(|&key| {
                text!(
                    "{key} has no effect in .maestro.toml: set it in your own maestro.toml.",
                    key
                )
            })
            .collect()
    }

    /// One sentence for each file that has keys which this release does not know.
    pub(crate) fn unknown_keys(&self) -> Vec<SafeText> {
        [(USER_FILE, &self.user), (PROJECT_FILE, &self.project)]
            .into_iter()
            .filter(|(_, table)| !table.is_empty())
            .filter_map(|(file, table)| name_unknown_keys(file, table))
            .collect()
    }

    /// The path of the first file that has such keys. `root` is as it was for `read`.
    #[must_use]
    pub fn file_with_unknown_keys(&self, env: &Env, root: Option<&Path>) -> Option<PathBuf> {
        if name_unknown_keys(USER_FILE, &self.user).is_some() {
            return Some(env.data_dir().ok()?.join(USER_FILE));
        }
        name_unknown_keys(PROJECT_FILE, &self.project)?;
        Some(root?.join(PROJECT_FILE))
    }
}

/// The level that one source gives terminals, and the key by which it does.
fn interactive_level_in(table: &Table) -> Option<(Level, &'static str)> {
    if let Some(name) = table.get(INTERACTIVE_LEVEL) {
        return Some((Level::from_name(name.as_str()?)?, INTERACTIVE_LEVEL));
    }
    let level = if table.get(HEADLESS_ONLY)?.as_bool()? {
        Level::Off
    } else {
        Level::Ship
    };
    Some((level, HEADLESS_ONLY))
}

fn name_unknown_keys(file: &'static str, table: &Table) -> Option<SafeText> {
    let defaults = parse::defaults();
    let mut seen = HashSet::new();
    let mut names = Vec::new();
    for unknown in parse::unknown_keys(table, &defaults) {
        let mut name = text!("`{key}`", key = SafeText::line(unknown.key, 80));
        if unknown.is_in_verify {
            name = text!("{name} under [[verify]]", name);
        }
        if let Some(known) = unknown.short_for(&defaults) {
            let known = SafeText::escaped(&known);
            name = text!("{name} (did you mean `{known}`?)", name, known);
        }
        if seen.insert(name.clone()) {
            names.push(name);
        }
    }
    let them = match names.len() {
        0 => return None,
        1 => "it",
        _ => "them",
    };
    Some(text!(
        "Ignored in {file}: {names}. This release of Maestro does not know {them}: upgrade Maestro, \
         or remove {them}. The other settings apply.",
        file,
        names = SafeText::list(&names, 300),
        them,
    ))
}

fn read_table(path: &Path) -> Result<Table, Error> {
    let table = match files::read_text(path, FILE_LIMIT) {
        Ok(text) => parse::parse(&text),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Table::new())
        }
        Err(error) => Err(error.to_string()),
    };
    table.map_err(|problem| Error::File {
        path: path.to_owned(),
        problem,
    })
}
