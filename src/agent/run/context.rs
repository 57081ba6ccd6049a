//! What the parts of one query share: its options, its events, and what it has spent.

use std::sync::Mutex;

use tokio::time::{Instant, timeout_at};

use super::spending::{Deadline, Spending, Spent};
use crate::Cancel;
use crate::agent::events::Emitter;
use crate::agent::task::{lock, unless_cancelled};
use crate::agent::{Agent, Error, ErrorKind, Event, Level, Price, SessionInfo, Usage};

pub(in crate::agent) struct Context {
    pub agent: Agent,
    pub session: SessionInfo,
    pub ephemeral: String,
    /// Whether the host asked for a compaction before the first call.
    pub compact: bool,
    pub cancel: Cancel,
    pub deadline: Option<Deadline>,
    pub emitter: Emitter,
    pub spent: Mutex<Spent>,
}

impl Context {
    pub fn emit(&self, event: Event) {
        self.emitter.emit(event);
    }

    pub fn status(&self, content: String) {
        self.agent.logger.log(Level::Info, &content);
        self.emit(Event::Status { content });
    }

    pub fn usage(&self) -> Usage {
        lock(&self.spent).usage
    }

    /// The budgets as they stand, for calls at this `price`.
    pub(super) fn spending(&self, price: Option<Price>) -> Spending {
        Spending::new(self.agent.budgets, self.deadline, &lock(&self.spent), price)
    }

    pub async fn unless_cancelled<F: Future>(&self, work: F) -> Result<F::Output, Error> {
        let output = unless_cancelled(&self.cancel, work).await;
        output.ok_or_else(|| ErrorKind::Cancelled.because("the query was cancelled"))
    }

    /// The output of `work`, or `None` if the query's time runs out first. A cancel is an error.
    pub fn in_time<F: Future>(
        &self,
        work: F,
    ) -> impl Future<Output = Result<Option<F::Output>, Error>> {
        let end = self.deadline.map(|deadline| deadline.end);
        // Each wrapper would otherwise hold a copy of a future of many kilobytes.
        self.unless_cancelled(until(end, Box::pin(work)))
    }

    /// For tools and their hooks, which stop at a cancel, and when it is time to wrap up.
    pub async fn unless_interrupted<F: Future>(&self, work: F) -> Option<F::Output> {
        let wrap_up = self.deadline.map(|deadline| deadline.wrap_up);
        unless_cancelled(&self.cancel, until(wrap_up, work)).await?
    }

    pub fn is_interrupted(&self) -> bool {
        let is_late = |deadline: Deadline| Instant::now() >= deadline.wrap_up;
        self.cancel.is_cancelled() || self.deadline.is_some_and(is_late)
    }
}

async fn until<F: Future>(moment: Option<Instant>, work: F) -> Option<F::Output> {
    match moment {
        Some(moment) => timeout_at(moment, work).await.ok(),
        None => Some(work.await),
    }
}
