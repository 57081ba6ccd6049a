//! The processes that started this one. Without `/proc` there are none.

use std::fs;
use std::path::PathBuf;

/// Far enough for a hook's shell, the agent, and the agent's own launcher.
const DEPTH: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Ancestor(u32);

/// The parent, then its parent, and so on for a few steps.
pub fn ancestors() -> impl Iterator<Item = Ancestor> {
    let parent = Ancestor(std::os::unix::process::parent_id());
    std::iter::successors(Some(parent), |ancestor| ancestor.parent()).take(DEPTH)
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

    /// Where its stdout and stderr lead.
    pub fn output_files(self) -> impl Iterator<Item = PathBuf> {
        ["fd/1", "fd/2"]
            .into_iter()
            .filter_map(move |link| fs::read_link(self.path(link)).ok())
    }

    fn parent(self) -> Option<Self> {
        let status = fs::read_to_string(self.path("status")).ok()?;
        let id = status
            .lines()
            .find_map(|line| line.strip_prefix("PPid:"))?
            .trim()
            .parse()
            .ok()?;
        (id > 1).then_some(Self(id))
    }

    fn path(self, entry: &str) -> String {
        format!("/proc/{}/{entry}", self.0)
    }
}
