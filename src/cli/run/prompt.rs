//! What the agent is told: its standing instructions, the project's, and the task.

use std::fmt::Write;
use std::io::{IsTerminal, stdin};
use std::path::Path;

use super::Reporter;
use crate::files;
use crate::untrusted::name;

/// About what the largest window holds.
const MAX_TASK_BYTES: u64 = 4 << 20;
const MAX_INSTRUCTIONS_BYTES: u64 = 256 << 10;

const WITH_GATE: &str = "\
If you change files in a git repository, the job is done once your work is committed and pushed, \
unless the task says otherwise. Stage your own files by name. On the default branch, first make a \
new branch, unless the task says to push there. Do not wait for CI: when you stop, an automatic \
check waits for it, and sends you back with anything that is left. A question needs no commit.";
const WITHOUT_GATE: &str = "Commit and push only if the task asks you to.";
const RESUME_PROMPT: &str =
    "Go on with the task from where you stopped. Check the state of the work first.";

pub fn system(cwd: &Path, gated: bool, reporter: &Reporter) -> Result<String, String> {
    let mut prompt = format!(
        "{}\n# Finishing\n{}\n\n# Where you are\nWorking directory: {}\nSystem: {}\n",
        include_str!("prompt.md"),
        if gated { WITH_GATE } else { WITHOUT_GATE },
        display_path(cwd),
        std::env::consts::OS,
    );
    let is_root = |dir: &Path| dir.join(".git").exists();
    let depth = cwd.ancestors().position(is_root).unwrap_or(0);
    let dirs: Vec<_> = cwd.ancestors().take(depth + 1).collect();
    for dir in dirs.iter().rev() {
        let file = dir.join("AGENTS.md");
        let text = instructions(&file, dirs[depth], reporter)
            .map_err(|error| format!("cannot read {}: {error}", display_path(&file)))?;
        if let Some(text) = text.filter(|text| !text.trim().is_empty()) {
            let (file, text) = (display_path(&file), text.trim());
            let _ = write!(
                prompt,
                "\n# The project's instructions, from {file}\n{text}\n"
            );
        }
    }
    prompt.push_str(
        "\nAn AGENTS.md further down applies to its own folder, and wins there: read it before you \
         change that folder.",
    );
    Ok(prompt)
}

fn instructions(file: &Path, root: &Path, reporter: &Reporter) -> std::io::Result<Option<String>> {
    let Some(target) = files::if_present(file.canonicalize())? else {
        return Ok(None);
    };
    // Otherwise a checkout could have any file of this machine sent to the model.
    if !target.starts_with(root) || target.starts_with(root.join(".git")) {
        let file = display_path(file);
        reporter.note(&format!(
            "{file} is not read: it links outside the project."
        ));
        return Ok(None);
    }
    let text = files::read_text(&target, MAX_INSTRUCTIONS_BYTES)?;
    Ok(Some(text.replace("\r\n", "\n")))
}

pub fn task(argument: Option<&str>, is_resumed: bool) -> Result<String, String> {
    let task = match argument {
        None if stdin().is_terminal() => String::new(),
        None | Some("-") => {
            from_stdin().map_err(|cause| format!("the task on stdin is {cause}"))?
        }
        Some(task) => task.to_owned(),
    };
    match task.trim_start_matches('\u{feff}').trim() {
        "" if is_resumed && argument.is_none() => Ok(RESUME_PROMPT.into()),
        "" => Err("there is no task. Give one as an argument, or on stdin".into()),
        task => Ok(task.replace("\r\n", "\n")),
    }
}

fn from_stdin() -> Result<String, String> {
    let bytes = files::read_limited(stdin().lock(), MAX_TASK_BYTES);
    String::from_utf8(bytes.map_err(|error| error.to_string())?)
        .map_err(|_| "not UTF-8 text: save it as UTF-8".into())
}

fn display_path(path: &Path) -> String {
    name(&path.to_string_lossy())
}
