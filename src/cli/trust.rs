//! `maestro trust`

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use crate::Env;
use crate::cli::Exit;
use crate::cli::output::print;
use crate::gate::trust::Project;
use crate::untrusted::name;

/// Approve the `verify` commands in this repository's .maestro.toml
///
/// The approval is for this exact list, in this repository and its worktrees. The commands run
/// outside any sandbox that the agent has.
#[derive(clap::Args)]
pub struct Args {
    /// A directory in the repository
    #[arg(default_value = ".")]
    dir: PathBuf,

    /// Only show the commands, and whether they are approved
    #[arg(long, conflicts_with = "revoke")]
    show: bool,

    /// Take the approval back
    #[arg(long)]
    revoke: bool,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, env: &Env) -> Exit {
    let project = Project::find(&args.dir, env)?
        .ok_or("this is not a git repository: run it inside the project")?;
    if args.revoke {
        project.revoke()?;
    } else if !args.show && !project.commands.is_empty() {
        project.approve()?;
    }
    let (root, trusted) = (project.root().to_string_lossy(), project.is_trusted()?);
    let text = if args.json {
        json!({"schema": 1, "repository": root, "trusted": trusted, "verify": project.commands})
            .to_string()
    } else {
        describe(&project, &name(&root), trusted)
    };
    print(&text)?;
    Ok(ExitCode::SUCCESS)
}

fn describe(project: &Project, root: &str, trusted: bool) -> String {
    if project.commands.is_empty() {
        return format!(
            "{root}/.maestro.toml lists no verify commands, so there is nothing to trust."
        );
    }
    // Nothing is cut or hidden: this is the person's one look at what will run.
    let commands = project
        .commands
        .iter()
        .map(|verify| format!("  {}: {}", name(&verify.name), name(&verify.run)));
    let commands = commands.collect::<Vec<_>>().join("\n");
    let (state, next) = if trusted {
        ("Trusted", "To take this back: maestro trust --revoke")
    } else {
        ("Not trusted", "To approve them: maestro trust")
    };
    format!(
        "{state} in {root}:\n{commands}\n\nTrusted commands run with your rights when an agent stops, outside any \
         sandbox that it has,\nand they run whatever the agent has written into the project. {next}"
    )
}
