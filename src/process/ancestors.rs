//! The processes that started this one. Without `/proc` there are none.

use std::fs;
use std::path::PathBuf;

/// Far enough for a hook's shell, the agent, and the agent's own launcher.
const DEPTH: usize = 4;
/// Enough for the files that `tee` is given.
const LAST_DESCRIPTOR: u32 = 9;

#[derive(Clone, Copy, Debug)]
pub struct Ancestor(u32);

/// The parent, then its parent, and so on for a few steps.
pub fn ancestors() -> impl Iterator<Item = Ancestor> {
    let parent = Ancestor(std::os::unix::process::parent_id());
    std::iter::successors(Some(parent), |ancestor| ancestor.parent()).take(DEPTH)
}

/// The files that what the ancestors print ends up in.
#[must_use]
pub fn output_files() -> Vec<PathBuf> {
    let outputs = ancestors().flat_map(Ancestor::outputs);
    outputs
        .filter(|path| path.is_absolute() && !path.is_dir())
        .collect()
}

impl Ancestor {
    /// Its command line.
    #[must_use]
    pub fn arguments(self) -> Vec<String> {
        let line = fs::read(self.path("cmdline")).unwrap_or_default();
        String::from_utf8_lossy(&line)
            .split_terminator('\0')
            .map(str::to_owned)
            .collect()
    }

    fn target(self, descriptor: u32) -> Option<PathBuf> {
        fs::read_link(self.path(&format!("fd/{descriptor}"))).ok()
    }

    /// Its outputs, and those of the programs after it in a pipeline, such as `tee`.
    fn outputs(self) -> Vec<PathBuf> {
        let mut outputs: Vec<_> = (1..=2).filter_map(|fd| self.target(fd)).collect();
        let is_pipe = |path: &PathBuf| path.to_string_lossy().starts_with("pipe:");
        let shell = outputs.iter().any(is_pipe).then(|| self.parent()).flatten();
        // A shell starts a pipeline from left to right.
        for sibling in shell.into_iter().flat_map(Self::children) {
            if sibling
                .target(0)
                .is_some_and(|input| is_pipe(&input) && outputs.contains(&input))
            {
                outputs.extend((1..=LAST_DESCRIPTOR).filter_map(|fd| sibling.target(fd)));
            }
        }
        outputs
    }

    fn children(self) -> Vec<Self> {
        let listing = fs::read_to_string(self.path(&format!("task/{}/children", self.0)));
        let listing = listing.unwrap_or_default();
        let ids = listing.split_whitespace().filter_map(|id| id.parse().ok());
        ids.map(Self).collect()
    }

    fn parent(self) -> Option<Self> {
        let status = fs::read_to_string(self.path("status")).ok()?;
        let id = status
            .lines()
            .find_map(|line| line.strip_prefix("PPid:"))?
            .trim()
            .parse()
            .ok()?;
        (id > 0).then_some(Self(id))
    }

    fn path(self, entry: &str) -> String {
        format!("/proc/{}/{entry}", self.0)
    }
}
