//! The other end of `installer/pi/maestro.js`: JSON in on stdin, JSON out on stdout.

use std::io::stdin;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use clap::Subcommand;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Result, tool_result, tools};
use crate::Env;
use crate::cli::output::print;
use crate::cli::signals;
use crate::maestri::Tool;
use crate::maestri::asks::{Error, Notifier, Store};
use crate::maestri::operator::{OPERATOR_COMMAND, operate};
use crate::{files, untrusted};

const MAX_INPUT: u64 = 4 * 1024 * 1024;
const SCAN_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Subcommand)]
pub enum Command {
    /// Print the tools and the command to register, or nothing outside Maestri
    Describe,
    /// Call a tool with the arguments on stdin
    Call { tool: String },
    /// Answer one use of /maestri-operator
    Operator,
    /// Offer notices, a line each, and read after each line whether Pi was idle
    Notices {
        /// Offer what is due now, unless the terminal has another session, and exit
        #[arg(long)]
        once: bool,
    },
}

pub fn serve(command: &Command, env: &Env) -> Result {
    let Some(tools) = tools(env)? else {
        return Ok(());
    };
    let answer = match command {
        Command::Describe => describe(&tools.list()),
        Command::Call { tool } => {
            let output = tools.call(tool, &input()?, &signals::cancel_on_signal());
            let mut result = tool_result(&output);
            result["details"] = output.details;
            result
        }
        Command::Operator => operate(&input()?),
        Command::Notices { once } => match Store::open(env) {
            Ok(store) => {
                notify(Notifier::new(store), *once);
                return Ok(());
            }
            Err(Error::NoScope) => return Ok(()),
            Err(error) => json!({"warning": format!("Maestri: {error}.")}),
        },
    };
    Ok(print(&answer.to_string())?)
}

fn input<T: DeserializeOwned>() -> Result<T> {
    Ok(untrusted::from_json(&files::read_limited(
        stdin(),
        MAX_INPUT,
    )?)?)
}

fn describe(tools: &[Tool]) -> Value {
    let tools = tools.iter().map(|tool| {
        json!({
            "name": tool.name,
            "label": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
        })
    });
    let (name, description) = OPERATOR_COMMAND;
    json!({"tools": tools.collect::<Value>(), "command": {"name": name, "description": description}})
}

/// Runs until Pi closes stdin, as it does however it ends.
fn notify(mut notifier: Notifier, once: bool) {
    let (sender, answers) = mpsc::channel();
    std::thread::spawn(move || {
        let mut lines = stdin().lines().map_while(std::io::Result::ok);
        lines.try_for_each(|line| sender.send(line == "idle"))
    });
    let mut exchange =
        |offer: &Value| print(&offer.to_string()).is_ok() && answers.recv().unwrap_or(false);
    if once {
        if notifier.is_first() {
            notifier.scan(&mut exchange);
        }
        return;
    }
    while answers.recv_timeout(SCAN_INTERVAL) != Err(RecvTimeoutError::Disconnected) {
        // A second session is told all the same, since the first may be suspended.
        notifier.is_first();
        notifier.scan(&mut exchange);
    }
}
