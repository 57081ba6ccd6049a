//! Tools that keep their work in git by a model of their own, which git's status misreports.

use std::path::Path;

use super::Location;

/// Each tool, and the folder that it keeps at the top of its work tree.
const BY_FOLDER: [(&str, &str); 2] = [("Jujutsu", ".jj"), ("Sapling", ".sl/store")];

/// Each tool, and the start of the name of the branch that it keeps checked out and never pushes.
const BY_BRANCH: [(&str, &str); 4] = [
    ("GitButler", "gitbutler/workspace"),
    ("GitButler", "gitbutler/integration"),
    ("GitButler", "gitbutler/edit"),
    ("git-annex", "adjusted/"),
];

/// The name of the tool that manages the files in `dir`, which lies in the work tree `here` if any.
pub fn foreign_tool(dir: &Path, here: Option<&Location>) -> Option<&'static str> {
    let is_inside = |above: &&Path| here.is_none_or(|here| above.starts_with(&here.root));
    for above in dir.ancestors().take_while(is_inside) {
        for (tool, folder) in BY_FOLDER {
            if above.join(folder).is_dir() {
                return Some(tool);
            }
        }
    }
    let here = here?;
    let branch = here.branch()?;
    let (tool, _) = BY_BRANCH
        .into_iter()
        .find(|(_, start)| branch.as_str().starts_with(start))?;
    // Anyone may call a branch `adjusted/prices`.
    if tool == "git-annex" && !here.common_dir.join("annex").is_dir() {
        return None;
    }
    Some(tool)
}
