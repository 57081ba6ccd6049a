//! Running the host's code, and blocking code, from the loop.

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::FutureExt;
use futures::future::BoxFuture;

use super::error::{BoxError, with_causes};
use crate::Cancel;
use crate::cancel::TICK;

/// An async closure of the host's.
pub(super) struct Callback<A, R>(
    Arc<dyn Fn(A) -> BoxFuture<'static, Result<R, BoxError>> + Send + Sync>,
);

impl<A, R> Callback<A, R> {
    pub fn new<F>(body: impl Fn(A) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<R, BoxError>> + Send + 'static,
    {
        Self(Arc::new(move |argument| body(argument).boxed()))
    }

    pub async fn call(&self, argument: A) -> Result<R, String> {
        let result = catch_panic(async { (self.0)(argument).await }).await?;
        result.map_err(|error| with_causes(&*error))
    }
}

/// Turns a panic in the host's code into an error.
pub(super) async fn catch_panic<F: Future>(work: F) -> Result<F::Output, String> {
    AssertUnwindSafe(work)
        .catch_unwind()
        .await
        .map_err(|panic| {
            let owned = panic.downcast_ref::<String>().map(String::as_str);
            let message = owned.or_else(|| panic.downcast_ref().copied());
            format!("panicked: {}", message.unwrap_or("no message"))
        })
}

impl<A, R> Clone for Callback<A, R> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// Runs blocking work off the async threads. Its token is cancelled when the future is dropped,
/// as happens to a hook whose query is cancelled.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce(&Cancel) -> T + Send + 'static) -> T {
    blocking_with(Cancel::new(), work).await
}

pub(super) async fn blocking_with<T: Send + 'static>(
    cancel: Cancel,
    work: impl FnOnce(&Cancel) -> T + Send + 'static,
) -> T {
    let _guard = cancel.on_drop();
    let outcome = tokio::task::spawn_blocking(move || work(&cancel)).await;
    match outcome.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// The output of `work`, or nothing once `cancel` is cancelled.
pub(super) async fn unless_cancelled<F: Future>(cancel: &Cancel, work: F) -> Option<F::Output> {
    let cancelled = async {
        // The token may be set by a signal handler, which cannot wake a task.
        while !cancel.is_cancelled() {
            tokio::time::sleep(TICK).await;
        }
    };
    tokio::select! {
        biased;
        () = cancelled => None,
        output = work => Some(output),
    }
}

/// Locks state that a panic cannot leave half changed.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
