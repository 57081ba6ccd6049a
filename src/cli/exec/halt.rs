//! What ends a run from outside: a signal, or `--timeout`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use crate::{Cancel, sys};

const SIGNALS: [Signal; 4] = [
    Signal::SIGINT,
    Signal::SIGTERM,
    Signal::SIGHUP,
    Signal::SIGQUIT,
];

pub struct Halt {
    cancel: Cancel,
    /// The number of the last signal, or 0.
    signal: Arc<AtomicUsize>,
    timeout: Option<Duration>,
    began: Instant,
}

impl Halt {
    pub fn watch(timeout: Option<Duration>) -> Self {
        let (flag, signal) = (Arc::new(AtomicBool::new(false)), Arc::default());
        for caught in SIGNALS {
            // A handler would undo `nohup`.
            if caught == Signal::SIGHUP && sys::is_ignored(caught) {
                continue;
            }
            // Without a handler the signal still ends this process, and with it the agent.
            let number = caught as i32;
            let _ = signal_hook::flag::register_usize(number, Arc::clone(&signal), caught as usize);
            let _ = signal_hook::flag::register(number, Arc::clone(&flag));
        }
        let cancel = Cancel::from(flag);
        if let Some(timeout) = timeout {
            let cancel = cancel.clone();
            std::thread::spawn(move || {
                std::thread::sleep(timeout);
                cancel.cancel();
            });
        }
        Self {
            cancel,
            signal,
            timeout,
            began: Instant::now(),
        }
    }

    pub fn cancel(&self) -> Cancel {
        self.cancel.clone()
    }

    /// The signal to pass on to the agent, once the run is to end.
    pub fn signal(&self) -> Option<Signal> {
        self.cancel
            .is_cancelled()
            .then(|| self.caught().unwrap_or(Signal::SIGTERM))
    }

    /// One word for programs and a sentence for people, once the run is to end.
    pub fn cause(&self) -> Option<(&'static str, String)> {
        self.cancel.is_cancelled().then(|| match self.caught() {
            Some(signal) => ("interrupted", format!("{signal} ended the run.")),
            None => ("timed_out", "The run was ended by --timeout.".to_owned()),
        })
    }

    /// Whether a pause this long would leave no time to go on.
    pub fn is_too_long(&self, pause: Duration) -> bool {
        let end = self.began.elapsed().saturating_add(pause);
        self.timeout.is_some_and(|timeout| end >= timeout)
    }

    fn caught(&self) -> Option<Signal> {
        let number = self.signal.load(Ordering::SeqCst);
        SIGNALS
            .into_iter()
            .find(|signal| *signal as usize == number)
    }
}
