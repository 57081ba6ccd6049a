//! Other programs that run the hooks in Claude Code's settings.

use serde::Deserialize;
use serde::de::IgnoredAny;
use tracing::debug;

use super::{DEFAULT_HOST, HOSTS, Host, payload};
use crate::Env;

/// How a hook of Claude Code's stands to those of the host that has called it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Borrowing {
    /// The host's own hook gets the same event.
    Duplicate,
    /// It has none.
    Substitute,
}

/// The host that has called a hook which was installed for `named`. `None` if there is nothing to do.
#[must_use]
pub fn real_caller(named: &'static dyn Host, input: &[u8], env: &Env) -> Option<&'static dyn Host> {
    if named.info().name != DEFAULT_HOST.info().name {
        return Some(named);
    }
    if is_cursor(input) {
        debug!("left alone: the caller is Cursor, which Maestro does not support");
        return None;
    }
    for &host in HOSTS {
        match host.borrowing(input, env) {
            Some(Borrowing::Substitute) => return Some(host),
            Some(Borrowing::Duplicate) => {
                debug!(
                    caller = host.info().name,
                    "left alone: its own hook has this event too"
                );
                return None;
            }
            None => {}
        }
    }
    Some(named)
}

/// Its variables would not do, since a Claude Code that runs inside it has them too.
fn is_cursor(input: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Signs {
        cursor_version: Option<IgnoredAny>,
    }
    payload::parse(input).is_ok_and(|signs: Signs| signs.cursor_version.is_some())
}
