//! Pi, through the extension that the installer writes.

use super::{Circumstances, Host, Payload};
use crate::Env;
use crate::gate::Start;

pub(super) const HOST: Host = Host {
    name: "pi",
    continues_after_exit: false,
    describe,
};

fn describe(payload: &Payload, _: &Env) -> Circumstances {
    Circumstances {
        headless: payload
            .mode
            .as_deref()
            .map(|mode| matches!(mode, "print" | "json")),
        // Pi says `startup` when it continues a session too.
        start: (payload.source.as_deref() != Some("reload")).then_some(Start::Resume),
        ..Circumstances::default()
    }
}
