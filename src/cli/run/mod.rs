//! `maestro run`: the agent loop, with the gate as its stop hook.
//!
//! [`setup`] turns the flags into an [`Agent`]. A [`Judge`] decides its stops, from the person's
//! [`Hooks`] and then the gate, and gives the [`RunOutcome`]. All that is printed goes through one
//! [`Reporter`].

mod budgets;
pub(crate) mod hooks;
mod judge;
mod maestri;
mod outcome;
pub(crate) mod project;
mod prompt;
mod reporter;
mod setup;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use crate::agent::{Agent, Answer, Api, Effort, Error, Event, Events, Usage};
use crate::cli::{Exit, signals};
use crate::{Cancel, Env, process, sys, vars};
use budgets::Budgets;
use hooks::{Hooks, Settings};
use judge::Judge;
use outcome::RunOutcome;
use reporter::Reporter;
use setup::RunSession;

/// Do a task with Maestro's own agent, until the work is committed, pushed and green
///
/// The agent reads and edits files and runs Bash as you, with no sandbox and no approvals. It needs
/// ANTHROPIC_API_KEY, OPENAI_API_KEY, DEEPSEEK_API_KEY, MOONSHOT_API_KEY or --base-url.
///
/// Exits 0 when the work is done, 1 when work remains, 2 on a usage or settings error, 3 when a
/// person is needed, 4 when it could not be verified, and 5 when the run failed, was interrupted or
/// ran out of iterations or budget.
#[derive(clap::Args)]
#[allow(clippy::doc_markdown)] // This is help text.
pub struct Args {
    /// The task. Without it, or with `-`, it is read from stdin
    prompt: Option<String>,

    /// The model, such as opus, sonnet, gpt-6.2-sol, deepseek or kimi [default: by the key that is set]
    #[arg(long, value_name = "ID")]
    model: Option<String>,

    /// An OpenAI-compatible server, such as http://localhost:11434/v1. Its key is MAESTRO_API_KEY
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,

    /// The API that the server speaks: chat, messages (Anthropic's) or responses (OpenAI's)
    /// [default: the vendor's own, or chat with --base-url]
    #[arg(long, value_name = "API")]
    api: Option<Api>,

    /// How hard to work: low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL", default_value = "medium")]
    effort: Effort,

    /// The most model calls to make. The last three are kept for the answer
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    max_iterations: u32,

    /// Add this text to the system prompt. May be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    append_system_prompt: Vec<String>,

    /// Offer the skills in this folder, such as ~/.claude/skills, beside the project's. May be repeated
    #[arg(long, value_name = "DIR")]
    skills: Vec<PathBuf>,

    /// Go on with this session. It then needs no prompt
    #[arg(long, value_name = "ID")]
    resume: Option<String>,

    /// Withhold these tools, such as Bash,WebFetch
    #[arg(long, value_name = "TOOLS", value_delimiter = ',', value_parser = setup::tool_name)]
    disallow: Vec<String>,

    /// Let the agent stop whenever it says that it is done
    #[arg(long)]
    no_gate: bool,

    /// Start the MCP servers of this .mcp.json. May be repeated
    #[arg(long, value_name = "FILE")]
    mcp_config: Vec<PathBuf>,

    /// Load an MCP tool's schema only when the agent asks for it
    #[arg(long)]
    tool_search: bool,

    /// Run the hooks of this Claude Code settings file. May be repeated
    #[arg(long, value_name = "FILE")]
    hooks: Vec<PathBuf>,

    /// Print events as JSON lines, in place of progress and the answer
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    budgets: Budgets,
}

/// Ends the run early, as a signal does, and remembers why.
#[derive(Clone)]
struct Halt {
    cancel: Cancel,
    outcome: Arc<OnceLock<RunOutcome>>,
}

impl Halt {
    fn with(&self, outcome: RunOutcome) {
        self.outcome.get_or_init(|| outcome);
        self.cancel.cancel();
    }

    fn outcome(&self) -> Option<RunOutcome> {
        match self.outcome.get() {
            Some(outcome) => Some(outcome.clone()),
            None if self.cancel.is_cancelled() => Some(RunOutcome::Interrupted),
            None => None,
        }
    }
}

/// What the parts of a run share.
#[derive(Clone)]
struct Shared {
    env: Env,
    session: RunSession,
    reporter: Arc<Reporter>,
    halt: Halt,
}

pub fn run(args: &Args, env: &Env) -> Exit {
    // `env` is a copy. Any command could read the original, as `ps e` does.
    sys::erase_variables(vars::MODEL_KEYS);
    process::end_jobs_when_killed();
    let started = Instant::now();
    let cwd = std::env::current_dir()
        .map_err(|error| format!("cannot read the working directory: {error}"))?;
    let reporter = Arc::new(Reporter::new(env, &cwd, args.json));
    let settings = Settings::read(&args.hooks, |note| reporter.note(note))?;
    let (agent, session) = setup::agent(args, env, &cwd, &reporter)?;
    // The task is read before signals are caught, so that Ctrl-C still ends a read of stdin.
    let task = prompt::task(args.prompt.as_deref(), session.is_resumed)?;
    let shared = Shared {
        env: env.clone(),
        session,
        reporter: Arc::clone(&reporter),
        halt: Halt {
            cancel: signals::cancel_on_signal(),
            outcome: Arc::default(),
        },
    };
    let hooks = Arc::new(Hooks::new(settings, shared.clone()));
    let judge = Arc::new(Judge::new(
        !args.no_gate,
        Arc::clone(&hooks),
        shared.clone(),
    )?);
    let agent = judge.attach(hooks.attach(agent));
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let deadline = args.budgets.deadline(started);
    if let Some(deadline) = deadline {
        runtime.spawn(budgets::halt_after(deadline, shared.halt.clone()));
    }
    let (outcome, usage) = runtime.block_on(work(agent, task, deadline, &hooks, &judge, &shared));
    // This waits for the threads that are still ending their children.
    drop(runtime);
    reporter.finish(&outcome, usage, &shared.session);
    Ok(outcome.code().into())
}

async fn work(
    agent: Agent,
    task: String,
    deadline: Option<Instant>,
    hooks: &Arc<Hooks>,
    judge: &Arc<Judge>,
    shared: &Shared,
) -> (RunOutcome, Option<Usage>) {
    let usage = Arc::new(OnceLock::new());
    let used = Arc::clone(&usage);
    // The answer has the usage too, but a query that fails has no answer.
    let mut agent = agent.on_session_end(move |end| {
        used.get_or_init(|| end.usage);
        async { Ok(()) }
    });
    let hook_context = hooks.session_start().await;
    if let Some(deadline) = deadline {
        agent = agent.max_duration(deadline.saturating_duration_since(Instant::now()));
    }
    let query = agent
        .query(task)
        .session_id(&shared.session.id)
        .ephemeral_prompt(hook_context)
        .cancel_on(shared.halt.cancel.clone());
    let end = report_events(query.stream(), shared).await;
    let outcome = judge.conclude(end).await;
    tokio::join!(hooks.session_end(), agent.shutdown());
    (outcome, usage.get().copied())
}

async fn report_events(mut events: Events<'_>, shared: &Shared) -> Result<Answer, Error> {
    loop {
        let event = events.next().await;
        let event = event.expect("a query ends in a result or an error");
        if let Err(error) = shared.reporter.event(&event) {
            let cause = format!("cannot write to stdout: {error}");
            shared.halt.with(RunOutcome::Failed(cause));
        }
        match event {
            Event::Result(answer) => return Ok(answer),
            Event::Error(error) => return Err(error),
            _ => {}
        }
    }
}
