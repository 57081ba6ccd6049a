//! AGENTS.md, or else CLAUDE.md with its imports.

use std::collections::{HashSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};

use super::{Project, display_path, imports, read};

const CLAUDE_FILES: [&str; 2] = ["CLAUDE.md", ".claude/CLAUDE.md"];
/// As in Claude Code.
const MAX_HOPS: usize = 4;
const MAX_TOTAL_BYTES: usize = 1 << 20;

/// The files that have been read, each with its text.
#[derive(Default)]
struct Found {
    texts: Vec<(PathBuf, String)>,
    targets: HashSet<PathBuf>,
    bytes: usize,
}

impl Project<'_> {
    /// Each file with its text, from the root down.
    pub fn instructions(&self) -> Result<Vec<(PathBuf, String)>, String> {
        let mut found = Found::default();
        for dir in &self.dirs {
            let file = dir.join("AGENTS.md");
            let has_agents_file = self
                .add_agents_file(&file, &mut found)
                .map_err(|error| format!("cannot read {}: {error}", display_path(&file)))?;
            if !has_agents_file {
                self.add_with_imports(CLAUDE_FILES.map(|name| (dir.join(name), 0)), &mut found);
            }
        }
        Ok(found.texts)
    }

    /// Returns whether there is such a file, with any text.
    fn add_agents_file(&self, file: &Path, found: &mut Found) -> io::Result<bool> {
        let Some(target) = self.resolve(file)? else {
            return Ok(false);
        };
        let text = read(&target)?;
        if text.is_empty() {
            return Ok(false);
        }
        // A project that keeps one file under both names has written it for Claude Code.
        let imported = if target.ends_with(CLAUDE_FILES[0]) {
            self.imports_of(&target, &text, 0)
        } else {
            Vec::new()
        };
        found.add(file, target, text);
        self.add_with_imports(imported, found);
        Ok(true)
    }

    /// Each file comes with the number of imports that led to it. One that cannot be used is named,
    /// and the run goes on.
    fn add_with_imports(
        &self,
        files: impl IntoIterator<Item = (PathBuf, usize)>,
        found: &mut Found,
    ) {
        // Breadth first, so that each file is reached by its fewest hops.
        let mut queue = VecDeque::from_iter(files);
        while let Some((file, hops)) = queue.pop_front() {
            match self.read_new(&file, hops, found) {
                Ok(Some((target, text))) => {
                    queue.extend(self.imports_of(&target, &text, hops));
                    found.add(&file, target, text);
                }
                Ok(None) => {}
                Err(error) => self.skip(&file, error),
            }
        }
    }

    fn read_new(
        &self,
        file: &Path,
        hops: usize,
        found: &mut Found,
    ) -> io::Result<Option<(PathBuf, String)>> {
        let Some(target) = self.resolve(file)?.filter(|target| !target.is_dir()) else {
            return Ok(None);
        };
        if !found.targets.insert(target.clone()) {
            return Ok(None);
        }
        if hops > MAX_HOPS {
            return Err(io::Error::other(format!(
                "imports go {MAX_HOPS} deep at most"
            )));
        }
        if found.bytes >= MAX_TOTAL_BYTES {
            return Err(io::Error::other("the instructions have reached 1 MiB"));
        }
        let text = read(&target)?;
        Ok(Some((target, text)))
    }

    fn imports_of(&self, file: &Path, text: &str, hops: usize) -> Vec<(PathBuf, usize)> {
        let dir = file.parent().unwrap_or(file);
        let mut files = Vec::new();
        for path in imports::in_markdown(text) {
            if path.starts_with("~/") {
                self.skip(Path::new(&path), "it is outside the project");
                continue;
            }
            // A sentence may go on right after the path.
            let bare = path.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*']);
            let existing = [dir.join(&path), dir.join(bare)]
                .into_iter()
                .find(|file| file.exists());
            match existing {
                Some(file) => files.push((file.components().collect(), hops + 1)),
                // Other words after an `@` name people and packages.
                None if Path::new(bare).extension().is_some_and(|end| end == "md") => {
                    self.skip(&dir.join(bare), "there is no such file");
                }
                None => {}
            }
        }
        files
    }
}

impl Found {
    fn add(&mut self, file: &Path, target: PathBuf, text: String) {
        self.targets.insert(target);
        self.bytes += text.len();
        if !text.is_empty() {
            self.texts.push((file.to_owned(), text));
        }
    }
}
