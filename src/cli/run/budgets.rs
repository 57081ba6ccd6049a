//! The flags that limit a run's time, tokens and cost.

use std::time::{Duration, Instant};

use super::{Halt, RunOutcome};
use crate::agent::{Agent, Budget, Dollars, Price};
use crate::cli::selection::duration;

/// How long the loop has to end by itself once its time is up.
const GRACE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(next_help_heading = "Budgets (a run near one wraps up, and exits 5)")]
pub struct Budgets {
    /// The longest that the run may take, in seconds or as 30m or 2h
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,

    /// The most tokens of all calls together, cached input included, such as 500k or 2M
    #[arg(long, value_name = "N", value_parser = tokens)]
    max_tokens_total: Option<u64>,

    /// The most that the run may cost, in US dollars
    #[arg(long, value_name = "USD", value_parser = cost)]
    max_cost: Option<Dollars>,

    /// The model's dollars for a million tokens, where they are not built in or yours differ
    #[arg(long, value_name = "IN,OUT[,CACHE_READ[,CACHE_WRITE]]", value_parser = price)]
    price: Option<Price>,
}

impl Budgets {
    /// Sets all but the time, of which some passes before the query starts.
    pub fn apply(&self, mut agent: Agent) -> Agent {
        if let Some(tokens) = self.max_tokens_total {
            agent = agent.max_total_tokens(tokens);
        }
        if let Some(cost) = self.max_cost {
            agent = agent.max_cost(cost);
        }
        if let Some(price) = self.price {
            agent = agent.price(price);
        }
        agent
    }

    pub fn deadline(&self, started: Instant) -> Option<Instant> {
        started.checked_add(self.timeout?)
    }

    /// A run that has been given its time spends it waiting, rather than fail.
    pub fn overload_limit(&self) -> Option<Duration> {
        self.timeout
    }
}

/// Ends what the query's own deadline does not reach: the hooks before it, and the check after it.
pub async fn halt_after(deadline: Instant, halt: Halt) {
    tokio::time::sleep_until(deadline.into()).await;
    tokio::time::sleep(GRACE).await;
    halt.with(RunOutcome::OutOfBudget(Budget::Time, None));
}

#[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss)] // The cast saturates.
fn tokens(text: &str) -> Result<u64, &'static str> {
    let text = text.to_lowercase().replace([',', '_'], "");
    let (digits, unit) = match (text.strip_suffix('k'), text.strip_suffix('m')) {
        (Some(digits), _) => (digits, 1e3),
        (_, Some(digits)) => (digits, 1e6),
        _ => (text.as_str(), 1.0),
    };
    match amount(digits).map(|number| (number * unit).round() as u64) {
        Some(count @ 1..) => Ok(count),
        _ => Err("give a number of tokens above 0, such as 800000, 500k or 2M"),
    }
}

fn cost(text: &str) -> Result<Dollars, &'static str> {
    let dollars = amount(text.trim_start_matches('$')).filter(|dollars| *dollars > 0.0);
    dollars
        .map(Dollars::new)
        .ok_or("give an amount of dollars above 0, such as 5 or 0.50")
}

fn price(text: &str) -> Result<Price, &'static str> {
    let rates: Option<Vec<f64>> = text.split(',').map(amount).collect();
    match rates.as_deref() {
        Some(&[input, output]) => Ok(Price::per_million(input, output)),
        Some(&[input, output, read]) => Ok(Price::per_million(input, output).cache(read, input)),
        Some(&[input, output, read, write]) => {
            Ok(Price::per_million(input, output).cache(read, write))
        }
        _ => Err("give the dollars for a million tokens of input and of output, such as 3,15"),
    }
}

fn amount(text: &str) -> Option<f64> {
    let number: f64 = text.trim().parse().ok()?;
    Some(number).filter(|number| number.is_finite() && *number >= 0.0)
}
