//! Turning the signals that ask a process to end into a cancel token.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::Cancel;

/// A token that SIGINT, SIGTERM and SIGHUP cancel, so that children are ended before the exit.
pub fn cancel_on_signal() -> Cancel {
    let flag = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // Without a handler the signal still ends the process.
        let _ = signal_hook::flag::register(signal, Arc::clone(&flag));
    }
    flag.into()
}
