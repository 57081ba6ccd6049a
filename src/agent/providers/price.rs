//! What tokens cost.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::agent::Usage;

const BILLION: f64 = 1e9;
const MILLION: u128 = 1_000_000;

/// An amount of US dollars, exact to a billionth. In JSON it is a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "f64", into = "f64")]
pub struct Dollars {
    billionths: u64,
}

impl Dollars {
    /// An amount below zero counts as zero.
    #[must_use]
    #[allow(clippy::cast_possible_truncation, clippy::cast_sign_loss)] // The cast saturates.
    pub const fn new(dollars: f64) -> Self {
        Self {
            billionths: (dollars * BILLION + 0.5) as u64,
        }
    }

    pub(in crate::agent) fn billionths(self) -> u64 {
        self.billionths
    }

    pub(in crate::agent) fn plus(self, other: Self) -> Self {
        Self {
            billionths: self.billionths.saturating_add(other.billionths),
        }
    }
}

impl From<f64> for Dollars {
    fn from(dollars: f64) -> Self {
        Self::new(dollars)
    }
}

impl From<Dollars> for f64 {
    #[allow(clippy::cast_precision_loss)] // Exact up to nine million dollars.
    fn from(amount: Dollars) -> Self {
        amount.billionths as Self / BILLION
    }
}

/// `$1.25`, or below ten cents `$0.0042`.
impl fmt::Display for Dollars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dollars = f64::from(*self);
        let decimals = if dollars < 0.1 { 4 } else { 2 };
        write!(f, "${dollars:.decimals$}")
    }
}

/// What a model charges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Price {
    input: Dollars,
    output: Dollars,
    cache_read: Dollars,
    cache_write: Dollars,
    surcharge: Option<Surcharge>,
}

/// The higher rates of a long request, as percentages of the usual ones. They apply to all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Surcharge {
    pub above_input_tokens: u64,
    pub input_percent: u16,
    pub output_percent: u16,
}

impl Price {
    /// Dollars for a million tokens of input, and of output. Cached input costs the same as other
    /// input, unless [`cache`](Self::cache) says otherwise.
    pub const fn per_million(input: f64, output: f64) -> Self {
        Self {
            input: Dollars::new(input),
            output: Dollars::new(output),
            cache_read: Dollars::new(input),
            cache_write: Dollars::new(input),
            surcharge: None,
        }
    }

    /// Dollars for a million tokens that are read from the cache, and that are written to it.
    pub const fn cache(mut self, read: f64, write: f64) -> Self {
        self.cache_read = Dollars::new(read);
        self.cache_write = Dollars::new(write);
        self
    }

    pub(super) const fn surcharge(mut self, surcharge: Surcharge) -> Self {
        self.surcharge = Some(surcharge);
        self
    }

    /// The cost of one call.
    pub(in crate::agent) fn of(&self, call: Usage) -> Dollars {
        let read = call.cache_read_input_tokens.unwrap_or(0);
        let written = call.cache_creation_input_tokens.unwrap_or(0);
        let uncached = call
            .input_tokens
            .saturating_sub(read)
            .saturating_sub(written);
        let (input_percent, output_percent) = match self.surcharge {
            Some(surcharge) if call.input_tokens > surcharge.above_input_tokens => {
                (surcharge.input_percent, surcharge.output_percent)
            }
            _ => (100, 100),
        };
        let parts = [
            (uncached, self.input, input_percent),
            (read, self.cache_read, input_percent),
            (written, self.cache_write, input_percent),
            (call.output_tokens, self.output, output_percent),
        ];
        let billionths = parts.into_iter().map(|(tokens, rate, percent)| {
            let usual = u128::from(tokens) * u128::from(rate.billionths) / MILLION;
            usual * u128::from(percent) / 100
        });
        Dollars {
            billionths: billionths.sum::<u128>().try_into().unwrap_or(u64::MAX),
        }
    }

    /// The cost of a call that finds nothing in the cache.
    pub(in crate::agent) fn at_most(&self, call: Usage) -> Dollars {
        let mut all_written = Usage::new(call.input_tokens, call.output_tokens);
        let uncached = self.of(all_written);
        all_written.cache_creation_input_tokens = Some(call.input_tokens);
        uncached.max(self.of(all_written))
    }
}
