//! `mpo-extension`: Maestri's tools for agents, and async asks for people and Firstmate.

mod mcp;
mod pi;

use std::io::stdin;
use std::process::ExitCode;

use anstream::eprintln;
use base64::Engine;
use clap::builder::RangedU64ValueParser;
use clap::{Parser, Subcommand};
use serde_json::{Value, json};

use super::{output, signals};
use crate::Env;
use crate::maestri::asks::{self, Id, MAX_WAIT_SECONDS, RUNNER_COMMAND, Store};
use crate::maestri::{Output, Tools, firstmate};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Maestri's tools for agents, and async asks for people and Firstmate.
#[derive(Parser)]
#[command(name = "mpo-extension", version, args_override_self = true)]
#[command(
    after_help = "Exit status: 0 done, or a wait that timed out; 2 usage, no scope or \
    unknown request; 3 a foreign or unsafe record; 4 anything else."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Wait for an async ask of this terminal, and print how it ended as a line of JSON
    Wait {
        /// The id that `maestri_ask_async` returned
        #[arg(long, value_name = "UUID")]
        request: Id,
        /// Give up, silently, after this long
        #[arg(long, value_name = "SECONDS", value_parser = seconds(), default_value_t = MAX_WAIT_SECONDS)]
        timeout: u64,
    },
    /// Print the reference by which Firstmate follows an async ask of this terminal
    ConfigRef {
        /// The id that `maestri_ask_async` returned
        #[arg(long, value_name = "UUID")]
        request: Id,
        /// How long each of the host's polls waits
        #[arg(long, value_name = "SECONDS", value_parser = seconds())]
        timeout: Option<u64>,
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Serve the tools over MCP on stdio (none outside a Maestri terminal)
    Mcp,
    /// Answer a Firstmate host's handshake on stdin
    Handshake,
    /// Answer a Firstmate host's request on stdin
    Invoke,
    /// Serve the Pi extension
    #[command(subcommand, hide = true)]
    Pi(pi::Command),
    /// Carry one async ask to its end
    #[command(name = RUNNER_COMMAND, hide = true)]
    RunAsk,
}

fn seconds() -> RangedU64ValueParser {
    RangedU64ValueParser::new().range(1..=MAX_WAIT_SECONDS)
}

#[must_use]
pub fn main() -> ExitCode {
    crate::sys::use_builtin_lookups();
    let env = Env::current();
    super::debug_log::start_or_warn("mpo-extension", &env);
    let Err(error) = run(Cli::parse().command, &env) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("mpo-extension: {error}");
    ExitCode::from(match error.downcast_ref::<asks::Error>() {
        Some(error) if error.is_bad_request() => 2,
        Some(error) if error.is_conflict() => 3,
        _ => 4,
    })
}

fn run(command: Command, env: &Env) -> Result {
    let line = match command {
        Command::Wait { request, timeout } => Store::open(env)?.wait(request, timeout)?,
        Command::ConfigRef {
            request,
            timeout,
            json,
        } => {
            let config_ref = firstmate::config_ref(env, request, timeout)?;
            Some(if json {
                json!({"config_ref": config_ref}).to_string()
            } else {
                config_ref
            })
        }
        Command::Handshake => Some(firstmate::handshake(stdin())?),
        Command::Invoke => Some(firstmate::invoke(env, stdin())),
        Command::Mcp => return mcp::serve(tools(env)?),
        Command::Pi(command) => return pi::serve(&command, env),
        Command::RunAsk => {
            return Ok(asks::run_ask(env, stdin(), &signals::cancel_on_signal())?);
        }
    };
    if let Some(line) = line {
        output::print(&line)?;
    }
    Ok(())
}

/// The tools, with this executable as their runner.
fn tools(env: &Env) -> Result<Option<Tools>> {
    Ok(Tools::new(env, ".", std::env::current_exe()?))
}

/// A tool's result in the shape that MCP and Pi share.
fn tool_result(output: &Output) -> Value {
    let text = json!({"type": "text", "text": output.text});
    let image = output.png.as_ref().map(|png| {
        let data = base64::engine::general_purpose::STANDARD.encode(png);
        json!({"type": "image", "data": data, "mimeType": "image/png"})
    });
    let content: Vec<_> = [text].into_iter().chain(image).collect();
    json!({"content": content, "isError": output.is_error})
}
