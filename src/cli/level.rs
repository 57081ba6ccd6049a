//! `maestro level`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde_json::json;

use crate::Env;
use crate::cli::Exit;
use crate::cli::output::print;
use crate::cli::style::{BOLD, DIM};
use crate::gate::settings::{self, Files, Level, Origin, PROJECT_FILE};
use crate::untrusted::safe::SafeText;

/// Show or set what agents are sent back for
///
/// With a level, sets it for your terminals, from their next prompt on. For one task alone, end its
/// prompt with +ship, +commit, +watch or +off.
#[derive(clap::Args)]
pub struct Args {
    /// The level for sessions in a terminal
    #[arg(value_parser = level_parser())]
    level: Option<Level>,

    /// Print the levels as JSON
    #[arg(long)]
    json: bool,
}

fn level_parser() -> impl TypedValueParser<Value = Level> {
    let names = Level::ALL.map(|level| PossibleValue::new(level.name()).help(level.meaning()));
    PossibleValuesParser::new(names).try_map(|name| Level::from_name(&name).ok_or("no such level"))
}

pub fn run(args: &Args, env: &Env) -> Exit {
    if let Some(level) = args.level {
        settings::set_interactive_level(env, level)?;
    }
    let root = crate::gate::work_tree_root(Path::new("."), env);
    let files = Files::read(env, root.as_deref())?;
    let settings = files.settings(env)?;
    let [headless, interactive] = files.origins_of_levels(env)?;
    let paths = Paths {
        user: env.data_dir()?.join(settings::USER_FILE),
        project: root.unwrap_or_default().join(PROJECT_FILE),
    };
    let (level, origin) = (settings.interactive_level, paths.describe(&interactive));
    let headless_origin = paths.describe(&headless);
    if args.json {
        let levels = json!({
            "schema": 1,
            "interactive": {"level": level, "origin": origin},
            "headless": {"level": settings.headless_level, "origin": headless_origin},
        });
        print(&levels.to_string())?;
    } else {
        print(&row("terminal", level, &origin))?;
        print(&row("headless", settings.headless_level, &headless_origin))?;
        if args.level.is_none() {
            print(
                "\nFor one task, end its prompt with +ship. For every task: maestro level \
                 watch|commit|ship|off",
            )?;
        }
    }
    for note in files.misplaced_keys() {
        anstream::eprintln!("maestro: {note}");
    }
    if let (Some(wanted), Origin::Variable(name)) = (args.level, &interactive)
        && wanted != level
    {
        anstream::eprintln!("maestro: {wanted} is saved, but {name} outranks it: unset {name}");
    }
    Ok(ExitCode::SUCCESS)
}

struct Paths {
    user: PathBuf,
    project: PathBuf,
}

impl Paths {
    fn describe(&self, origin: &Origin) -> String {
        match origin {
            Origin::Default => "the default".to_owned(),
            Origin::UserFile(key) => format!("{key} in {}", SafeText::path(&self.user)),
            Origin::ProjectFile(key) => format!("{key} in {}", SafeText::path(&self.project)),
            Origin::Variable(name) => format!("the variable {name}"),
        }
    }
}

fn row(sessions: &str, level: Level, origin: &str) -> String {
    let meaning = level.meaning();
    format!("{sessions}  {BOLD}{level:6}{BOLD:#}  {meaning} {DIM}({origin}){DIM:#}")
}
