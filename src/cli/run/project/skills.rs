//! Skills: folders with a `SKILL.md`, of which the model is told the name and the description.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Project, display_path, read};
use crate::untrusted::one_line;
use crate::yaml::Document;

const FOLDERS: [&str; 3] = [".agents/skills", ".claude/skills", ".pi/skills"];
const FILE: &str = "SKILL.md";
const MAX_SKILLS: usize = 500;
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;

pub struct Skill {
    pub name: String,
    pub description: String,
    pub file: PathBuf,
}

impl Project<'_> {
    /// Those in the folders that a flag has `named`, then the project's from the working directory
    /// up. Of two with one name, the first counts.
    pub fn skills(&self, named: &[PathBuf]) -> Result<Vec<Skill>, String> {
        let mut files = Vec::new();
        for folder in named {
            let found = std::path::absolute(folder).and_then(|folder| skill_files(&folder));
            let failed = |error| {
                format!(
                    "cannot read the skills in {}: {error}",
                    display_path(folder)
                )
            };
            files.extend(found.map_err(failed)?);
        }
        for folder in self
            .dirs
            .iter()
            .rev()
            .flat_map(|dir| FOLDERS.map(|name| dir.join(name)))
        {
            match self.own_skill_files(&folder) {
                Ok(found) => files.extend(found),
                Err(error) => self.skip(&folder, error),
            }
        }
        if let Some(file) = files.get(MAX_SKILLS) {
            self.skip(
                file,
                format!("{MAX_SKILLS} skills are the limit, and no later one is read either"),
            );
        }
        let mut skills: Vec<Skill> = Vec::new();
        for file in files.iter().take(MAX_SKILLS) {
            let text = read(file).map_err(|error| error.to_string());
            match text.and_then(|text| parse(&text, file).map_err(str::to_owned)) {
                Ok(skill) => {
                    let is_new = |skill: &Skill| skills.iter().all(|seen| seen.name != skill.name);
                    let skill = skill.filter(is_new);
                    skills.extend(skill);
                }
                Err(cause) => self.skip(file, cause),
            }
        }
        Ok(skills)
    }

    fn own_skill_files(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut inside = Vec::new();
        if self.resolve(folder)?.is_some() {
            for file in skill_files(folder)? {
                if self.resolve(&file)?.is_some() {
                    inside.push(file);
                }
            }
        }
        Ok(inside)
    }
}

/// `folder` is one skill, or holds several. The order is fixed, since the prompt is cached.
fn skill_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = vec![folder.join(FILE)];
    for entry in fs::read_dir(folder)? {
        files.push(entry?.path().join(FILE));
    }
    files.retain(|file| file.exists());
    files.sort();
    Ok(files)
}

/// `None` for a skill that only a person may call.
///
/// # Errors
/// When the text does not start with the YAML that describes a skill.
pub fn parse(text: &str, file: &Path) -> Result<Option<Skill>, &'static str> {
    let header = front_matter(text).ok_or("it must start with YAML between two lines of ---")?;
    let document = Document::parse(header);
    let value = |key| match &document {
        Some(document) => document.root()?.value(key),
        None => rest_of_line(header, key),
    };
    if value("disable-model-invocation").is_some_and(|word| word.eq_ignore_ascii_case("true")) {
        return Ok(None);
    }
    let folder = file.parent().and_then(Path::file_name).unwrap_or_default();
    let folder = folder.to_string_lossy();
    let description = value("description").ok_or("it needs valid YAML with a `description`")?;
    Ok(Some(Skill {
        name: one_line(value("name").unwrap_or(&folder), MAX_NAME_CHARS),
        description: one_line(description, MAX_DESCRIPTION_CHARS),
        file: file.to_owned(),
    }))
}

/// Agents also take headers that are not quite YAML, such as `description: Use when: …`.
fn rest_of_line<'a>(header: &'a str, key: &str) -> Option<&'a str> {
    let mut values = header
        .lines()
        .filter_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
    let value = values.next()?.trim().trim_matches(['"', '\'']);
    Some(value).filter(|value| value.contains(char::is_alphanumeric))
}

fn front_matter(text: &str) -> Option<&str> {
    let (first, _) = text.split_once('\n')?;
    if first.trim_end() != "---" {
        return None;
    }
    let (header, _) = text[first.len()..].split_once("\n---")?;
    Some(header)
}
