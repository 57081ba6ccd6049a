//! `maestro sessions --sweep`. Other agents' logs are theirs, and are never deleted.

use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;

use crate::Env;
use crate::agent::Sessions;
use crate::cli::Exit;
use crate::cli::output::print;
use crate::cli::selection::duration;

/// A bare number would be seconds, and someone who meant days would lose every session.
pub fn age(text: &str) -> Result<Duration, &'static str> {
    let has_unit = text.ends_with(char::is_alphabetic);
    let age = duration(text).ok().filter(|_| has_unit);
    age.ok_or("give an age with its unit, such as 30d or 12w")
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
