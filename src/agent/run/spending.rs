//! What a query has spent of its budgets, and what its next call may therefore do.

use std::time::Duration;

use tokio::time::Instant;

use crate::agent::budget::Budgets;
use crate::agent::{Budget, Dollars, Price, Usage};

/// What is kept for the answer, and for the results that the last call before it brings.
const ANSWER_TOKENS: u64 = 2048;
const RESULT_TOKENS: u64 = 2048;
/// A call that may write less than this is not worth its input.
const MIN_WORK_TOKENS: usize = 2048;
const MIN_ANSWER_TOKENS: usize = 256;
const MAX_TIME_TO_ANSWER: Duration = Duration::from_mins(1);

/// What the next call is for.
#[derive(Clone, Copy)]
pub(super) enum Plan {
    /// With the output cap, and the budget that has lowered it.
    Work(Option<(usize, Budget)>),
    /// It asks for the answer, in at most this many tokens.
    WrapUp(usize, Budget),
    /// There is no room even for that.
    Stop(Budget),
}

/// The two moments of a budget of time.
#[derive(Clone, Copy)]
pub(in crate::agent) struct Deadline {
    start: Instant,
    pub wrap_up: Instant,
    pub end: Instant,
}

impl Deadline {
    /// `None` for a time that is longer than the clock can count.
    pub fn after(duration: Duration) -> Option<Self> {
        let start = Instant::now();
        let end = start.checked_add(duration)?;
        Some(Self {
            start,
            wrap_up: end - MAX_TIME_TO_ANSWER.min(duration / 5),
            end,
        })
    }
}

/// All that a query's calls have used.
#[derive(Default)]
pub(in crate::agent) struct Spent {
    /// As the provider reported it.
    pub usage: Usage,
    /// With our estimates for the calls of which it reported nothing.
    tokens: u64,
    cost: Dollars,
    has_unpriced_call: bool,
}

impl Spent {
    pub fn add_reported(&mut self, call: Usage, price: Option<Price>) {
        self.usage.add(call);
        self.add_estimated(call, price);
    }

    /// Counts against the budgets, and in the cost.
    pub fn add_estimated(&mut self, call: Usage, price: Option<Price>) {
        self.tokens = self.tokens.saturating_add(tokens_of(call));
        match price {
            Some(price) => self.cost = self.cost.plus(price.of(call)),
            None => self.has_unpriced_call = true,
        }
        self.usage.cost_usd = Some(self.cost).filter(|_| !self.has_unpriced_call);
    }
}

/// A query's budgets at one moment.
pub(super) struct Spending {
    deadline: Option<Deadline>,
    meters: Vec<Meter>,
}

/// A budget that calls use up, counted in tokens or in billionths of a dollar.
struct Meter {
    budget: Budget,
    limit: u64,
    spent: u64,
    /// `None` for the budget of tokens.
    price: Option<Price>,
}

impl Spending {
    pub fn new(
        budgets: Budgets,
        deadline: Option<Deadline>,
        spent: &Spent,
        price: Option<Price>,
    ) -> Self {
        let tokens = budgets.tokens.map(|limit| Meter {
            budget: Budget::Tokens,
            limit,
            spent: spent.tokens,
            price: None,
        });
        let cost = budgets.cost.map(|limit| Meter {
            budget: Budget::Cost,
            limit: limit.billionths(),
            spent: spent.cost.billionths(),
            price,
        });
        Self {
            deadline,
            meters: tokens.into_iter().chain(cost).collect(),
        }
    }

    /// The output cap for a last call of `input` tokens, or the budget that cannot pay for one.
    pub fn affordable_cap(&self, input: usize, cap: usize) -> Result<usize, Budget> {
        match self.lowered_cap(cap, |meter, output| meter.charge(input as u64, output)) {
            Some((room, budget)) if room < MIN_ANSWER_TOKENS => Err(budget),
            Some((room, _)) => Ok(room),
            None => Ok(cap),
        }
    }

    /// For a request of `input` tokens whose output cap would be `cap`. Before any work is done
    /// there is nothing to wrap up, so nothing is kept for that.
    pub fn plan(&self, input: usize, cap: usize, has_worked: bool) -> Plan {
        let answer_cap = match self.affordable_cap(input, cap) {
            Ok(cap) => cap,
            Err(budget) => return Plan::Stop(budget),
        };
        let input = input as u64;
        let one_call = |meter: &Meter, output: u64| meter.charge(input, output);
        let with_wrap_up = |meter: &Meter, output: u64| {
            let next_input = input.saturating_add(output).saturating_add(RESULT_TOKENS);
            one_call(meter, output).saturating_add(meter.charge(next_input, ANSWER_TOKENS))
        };
        let now = Instant::now();
        match self.deadline {
            Some(deadline) if now >= deadline.end => return Plan::Stop(Budget::Time),
            Some(deadline) if now >= deadline.wrap_up => {
                return Plan::WrapUp(answer_cap, Budget::Time);
            }
            _ => {}
        }
        match self.lowered_cap(cap, with_wrap_up) {
            Some((room, _)) if room < MIN_WORK_TOKENS && !has_worked => {
                Plan::Work(self.lowered_cap(cap, one_call))
            }
            Some((room, budget)) if room < MIN_WORK_TOKENS => Plan::WrapUp(answer_cap, budget),
            lowered => Plan::Work(lowered),
        }
    }

    /// The budget of which most is spent, and the percentage. What is kept for the last two calls,
    /// of `input` tokens each, counts as spent: in a long conversation that can be most of a budget.
    pub fn most_spent(&self, input: usize) -> Option<(Budget, u128)> {
        let time = self.deadline.map(|deadline| {
            let whole = deadline.end - deadline.start;
            (
                Budget::Time,
                deadline.start.elapsed().as_millis(),
                whole.as_millis(),
            )
        });
        let others = self.meters.iter().map(|meter| {
            let kept = 2 * u128::from(meter.charge(input as u64, ANSWER_TOKENS));
            (
                meter.budget,
                u128::from(meter.spent) + kept,
                meter.limit.into(),
            )
        });
        others
            .chain(time)
            .map(|(budget, spent, limit)| (budget, (spent * 100 / limit.max(1)).min(100)))
            .max_by_key(|(_, percent)| *percent)
    }

    /// The highest output cap whose `charge` every budget can pay, if that is below `cap`.
    fn lowered_cap(
        &self,
        cap: usize,
        charge: impl Fn(&Meter, u64) -> u64,
    ) -> Option<(usize, Budget)> {
        let caps = self.meters.iter().map(|meter| {
            let left = meter.limit.saturating_sub(meter.spent);
            let room = largest_up_to(cap, |output| charge(meter, output as u64) <= left);
            (room, meter.budget)
        });
        caps.filter(|(room, _)| *room < cap)
            .min_by_key(|(room, _)| *room)
    }
}

impl Meter {
    /// The most that a call can use. A cache may have expired, so no hit is counted on.
    fn charge(&self, input: u64, output: u64) -> u64 {
        let call = Usage::new(input, output);
        match self.price {
            Some(price) => price.at_most(call).billionths(),
            None => tokens_of(call),
        }
    }
}

fn tokens_of(call: Usage) -> u64 {
    call.input_tokens.saturating_add(call.output_tokens)
}

/// The largest number up to `most` that `fits`, or 0. All below a number that fits must fit too.
fn largest_up_to(most: usize, fits: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, most);
    while low < high {
        let middle = high - (high - low) / 2;
        if fits(middle) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    low
}
