//! The marks by which a story says who did what, without asking the gate.
//!
//! A line or a commit message such as `by person 7` is a mark. So is the absence of `spare/person-1`,
//! the presence of `moved/person-1`, and a submodule's pointer to a commit with such a message.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use crate::support::story::Actor;

/// The contents of a work tree, an index or a commit. A pointer holds the text of its mark.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;
pub type Marks = BTreeSet<Mark>;

/// The folder of the files that may be removed, each only by the one whose name it has.
pub const SPARE: &str = "spare";
const SPARE_FILES: [&str; 6] = [
    "agent-1",
    "agent-2",
    "neighbour-1",
    "neighbour-2",
    "person-1",
    "person-2",
];
const POINTER: &str = ", as a pointer";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(String);

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "({})", self.0)
    }
}

impl Mark {
    pub fn parse(line: &str) -> Option<Self> {
        line.starts_with("by ")
            .then(|| Self(line.trim_end().to_owned()))
    }

    pub fn is_by(&self, actor: Actor) -> bool {
        self.author() == actor.name()
    }

    /// What a git hook writes is nobody's, so it may be committed or left.
    pub fn is_by_hook(&self) -> bool {
        self.author() == "hook"
    }

    pub fn is_foreign_to(&self, actor: Actor) -> bool {
        !self.is_by(actor) && !self.is_by_hook()
    }

    pub fn is_pointer(&self) -> bool {
        self.0.ends_with(POINTER)
    }

    fn author(&self) -> &str {
        self.0.split([' ', '-']).nth(1).unwrap_or_default()
    }
}

/// The content that stands for a pointer to a commit with this message.
pub fn pointer(message: &str) -> Vec<u8> {
    format!("{message}{POINTER}").into()
}

/// Each mark, under the path whose change time dates it. For a removal, that is the folder.
pub fn by_path(files: &Files) -> BTreeMap<PathBuf, Marks> {
    let mut found = BTreeMap::new();
    for (path, content) in files {
        let text = String::from_utf8_lossy(content);
        let mut marks: Marks = text.lines().filter_map(Mark::parse).collect();
        if let Ok(name) = path.strip_prefix("moved") {
            marks.insert(Mark(format!("by {}, moved", name.display())));
        }
        found.insert(path.clone(), marks);
    }
    let has = |name: &str| files.contains_key(&Path::new(SPARE).join(name));
    if has("keep") {
        let gone = SPARE_FILES.iter().filter(|name| !has(name));
        let marks = gone.map(|name| Mark(format!("by {name}, removed")));
        found.insert(SPARE.into(), marks.collect());
    }
    found
}

pub fn all(files: &Files) -> Marks {
    by_path(files).into_values().flatten().collect()
}
