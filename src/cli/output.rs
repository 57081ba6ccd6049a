//! Printing to stdout without a panic.

use std::io::{ErrorKind, Write};

/// Prints a line. A reader that has gone is no error, but a full disk is.
pub fn print(line: &str) -> Result<(), String> {
    match writeln!(anstream::stdout(), "{line}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {error}"))
        }
        _ => Ok(()),
    }
}
