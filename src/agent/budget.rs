//! The limits on one query's time, tokens and cost.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Agent, Dollars, Error, ErrorKind, Model};

/// A limit that can end a query, besides [`max_iterations`](Agent::max_iterations).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Budget {
    /// [`Agent::max_duration`].
    Time,
    /// [`Agent::max_total_tokens`].
    Tokens,
    /// [`Agent::max_cost`].
    Cost,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Budgets {
    pub time: Option<Duration>,
    pub tokens: Option<u64>,
    pub cost: Option<Dollars>,
}

/// The budgets. A query that nears one is asked for its answer, without tools, and
/// [`Answer::out_of`](super::Answer::out_of) names the budget.
impl Agent {
    /// How long one query may take. For the last fifth, or the last minute if that is less, its
    /// tools are stopped and it is asked for its answer.
    #[must_use]
    pub fn max_duration(mut self, duration: Duration) -> Self {
        self.budgets.time = Some(duration);
        self
    }

    /// The input and output of all of one query's calls together, cached input included.
    #[must_use]
    pub fn max_total_tokens(mut self, tokens: u64) -> Self {
        self.budgets.tokens = Some(tokens);
        self
    }

    /// What one query may cost. Its models must have a [`price`](Self::price).
    #[must_use]
    pub fn max_cost(mut self, cost: Dollars) -> Self {
        self.budgets.cost = Some(cost);
        self
    }
}

impl Budgets {
    pub fn check_prices(&self, models: [&Model; 2]) -> Result<(), Error> {
        let unpriced = models.into_iter().find(|model| model.price.is_none());
        match (self.cost, unpriced) {
            (Some(_), Some(model)) => Err(ErrorKind::Config.because(format!(
                "the cost cannot be limited, since the price of {} is not known: give it (--price)",
                model.id
            ))),
            _ => Ok(()),
        }
    }
}
