//! What the agent is told: its standing instructions, the project's, and the task.

use std::fmt::Write;
use std::io::{IsTerminal, stdin};
use std::path::Path;

use super::project::{Project, display_path};
use super::{Args, Reporter};
use crate::{Env, files, vars};

/// About what the largest window holds.
const MAX_TASK_BYTES: u64 = 4 << 20;

const WITH_GATE: &str = "\
If you change files in a git repository, the job is done once your work is committed and pushed, \
unless the task says otherwise. Stage your own files by name. On the default branch, first make a \
new branch, unless the task says to push there. Do not wait for CI: when you stop, an automatic \
check waits for it, and sends you back with anything that is left. A question needs no commit.";
const WITHOUT_GATE: &str = "Commit and push only if the task asks you to.";
const FURTHER_DOWN: &str = "\nAn AGENTS.md further down, or else a CLAUDE.md, applies to its own \
folder, and wins there: read it before you change that folder.\n";
const SKILLS: &str = "\n# Skills\nWhen the task fits one of these, read its file first and follow \
it. The paths in that file are relative to its folder.\n";
const RESUME_PROMPT: &str =
    "Go on with the task from where you stopped. Check the state of the work first.";

pub fn system(args: &Args, env: &Env, cwd: &Path, reporter: &Reporter) -> Result<String, String> {
    let mut prompt = format!(
        "{}\n# Finishing\n{}\n\n# Where you are\nWorking directory: {}\nSystem: {}\n",
        include_str!("prompt.md"),
        if args.no_gate {
            WITHOUT_GATE
        } else {
            WITH_GATE
        },
        display_path(cwd),
        std::env::consts::OS,
    );
    let note = |note: &str| reporter.note(note);
    let project = Project::new(cwd, env.path(vars::HOME).as_deref(), &note);
    for (file, text) in project.instructions()? {
        let file = display_path(&file);
        let _ = write!(
            prompt,
            "\n# The project's instructions, from {file}\n{text}\n"
        );
    }
    prompt.push_str(FURTHER_DOWN);
    let skills = project.skills(&args.skills)?;
    if !skills.is_empty() {
        prompt.push_str(SKILLS);
    }
    for skill in skills {
        let file = display_path(&skill.file);
        let _ = writeln!(prompt, "- {} ({file}): {}", skill.name, skill.description);
    }
    for text in &args.append_system_prompt {
        let _ = write!(prompt, "\n{}\n", text.trim());
    }
    Ok(prompt)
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
