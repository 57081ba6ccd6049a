//! `maestro sessions --sweep`. Other agents' logs are theirs, and are never deleted.

use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;

use crate::Env;
use crate::agent::Sessions;
use crate::cli::Exit;
use crate::cli::output::print;
use crate::cli::selection::duration;

/// Someone who meant `30` as days or `6m` as months would lose every session.
pub fn age(text: &str) -> Result<Duration, &'static str> {
    let has_unit = text.ends_with(['h', 'd', 'w']);
    let age = duration(text).ok().filter(|_| has_unit);
    age.ok_or("give an age in hours, days or weeks, such as 30d or 12w")
}

pub fn run(max_age: Duration, as_json: bool, env: &Env) -> Exit {
    let deleted = Sessions::new(env.data_dir()?.join("sessions")).sweep(max_age)?;
    print(&match deleted.len() {
        _ if as_json => json!({"deleted": deleted}).to_string(),
        1 => "Deleted 1 session of maestro run.".to_owned(),
        count => format!("Deleted {count} sessions of maestro run."),
    })?;
    Ok(ExitCode::SUCCESS)
}
