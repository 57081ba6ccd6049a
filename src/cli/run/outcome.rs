//! How a run ended, and the status that says so.

use crate::agent::{Answer, Budget, Error, ErrorKind, StopReason};
use crate::cli::check;
use crate::gate::{Outcome, Report};
use crate::vars;

#[derive(Clone)]
pub enum RunOutcome {
    /// The agent finished, and the gate was off.
    Answered,
    /// The agent finished, and the gate found this.
    Judged(Report),
    /// The agent finished, and the gate could not run.
    Unjudged(String),
    /// A Stop hook still objected when the agent was let go.
    Overruled,
    /// A flag, a variable or a settings file is wrong.
    Misconfigured(String),
    /// With what the gate found at that point, if it is on.
    OutOfIterations(Option<Report>),
    /// Likewise.
    OutOfBudget(Budget, Option<Report>),
    Interrupted,
    Failed(String),
}

impl RunOutcome {
    /// The outcome of a query that the model did not finish of its own accord.
    pub fn cut_short(end: &Result<Answer, Error>) -> Option<Self> {
        match end {
            Ok(Answer {
                out_of: Some(budget),
                ..
            }) => Some(Self::OutOfBudget(*budget, None)),
            Ok(answer) if answer.wrap_up || answer.stop_reason == StopReason::MaxIterations => {
                Some(Self::OutOfIterations(None))
            }
            Ok(answer) => why_cut_off(&answer.stop_reason).map(|why| Self::Failed(why.into())),
            Err(error) => Some(match error.kind {
                ErrorKind::Cancelled => Self::Interrupted,
                ErrorKind::Config => {
                    let either = format!("--base-url or {}", vars::BASE_URL);
                    Self::Misconfigured(error.message.replace(vars::BASE_URL, &either))
                }
                ErrorKind::MissingKey => Self::Misconfigured(format!("{error}\n{MODELS}")),
                _ => Self::Failed(error.message.clone()),
            }),
        }
    }

    pub fn code(&self) -> u8 {
        match self {
            Self::Answered => 0,
            Self::Judged(report) => report.outcome.exit_code(),
            Self::Unjudged(_) => Outcome::Unverified.exit_code(),
            Self::Overruled => Outcome::WorkRemains.exit_code(),
            Self::Misconfigured(_) => 2,
            Self::OutOfIterations(_)
            | Self::OutOfBudget(..)
            | Self::Interrupted
            | Self::Failed(_) => 5,
        }
    }

    /// One word for programs.
    pub fn name(&self) -> String {
        match self {
            Self::Answered => "answered".into(),
            Self::Judged(report) => report.outcome.to_string(),
            Self::Unjudged(_) => Outcome::Unverified.to_string(),
            Self::Overruled => Outcome::WorkRemains.to_string(),
            Self::Misconfigured(_) => "misconfigured".into(),
            Self::OutOfIterations(_) => "out_of_iterations".into(),
            Self::OutOfBudget(..) => "out_of_budget".into(),
            Self::Interrupted => "interrupted".into(),
            Self::Failed(_) => "failed".into(),
        }
    }

    pub fn message(&self) -> &str {
        match self {
            Self::Answered => "the gate is off, so the work was not checked",
            Self::Judged(report) => check::meaning(report.outcome),
            Self::Overruled => "a Stop hook still objects, and the agent does nothing about it",
            Self::OutOfIterations(_) => "the agent used up --max-iterations before it finished",
            Self::OutOfBudget(budget, _) => match budget {
                Budget::Time => "the time of --timeout ran out before the work was finished",
                Budget::Tokens => "--max-tokens-total leaves no room for more work",
                Budget::Cost => "--max-cost leaves no room for more work",
            },
            Self::Interrupted => "a signal ended the run",
            Self::Unjudged(cause) | Self::Misconfigured(cause) | Self::Failed(cause) => cause,
        }
    }

    /// A sentence for the gate's record, if the agent did not come to an end of its own.
    pub fn why_cut_short(&self) -> Option<String> {
        matches!(
            self,
            Self::OutOfIterations(_) | Self::OutOfBudget(..) | Self::Interrupted | Self::Failed(_)
        )
        .then(|| format!("The run was cut short: {}", self.message()))
    }

    pub fn budget(&self) -> Option<Budget> {
        match self {
            Self::OutOfBudget(budget, _) => Some(*budget),
            _ => None,
        }
    }

    pub fn report(&self) -> Option<&Report> {
        match self {
            Self::Judged(report) => Some(report),
            Self::OutOfIterations(report) | Self::OutOfBudget(_, report) => report.as_ref(),
            _ => None,
        }
    }
}

const MODELS: &str = "\
Claude needs ANTHROPIC_API_KEY, GPT OPENAI_API_KEY, DeepSeek DEEPSEEK_API_KEY, and Kimi MOONSHOT_API_KEY.
For any other server give --base-url and --model, and set MAESTRO_API_KEY if it needs a key.";

/// Why a reply that ended for `reason` is not an answer.
pub fn why_cut_off(reason: &StopReason) -> Option<&'static str> {
    match reason {
        StopReason::MaxTokens => Some("the model's reply was cut off at its output limit"),
        // Servers have words of their own for a normal end too, such as `eos`.
        StopReason::Other(word) => match word.as_str() {
            "content_filter" => Some("the provider's content filter cut off the model's reply"),
            "aborted" | "cancelled" => Some("the provider broke off the model's reply"),
            _ => None,
        },
        _ => None,
    }
}
