//! `maestro doctor --live`: what the repository's forge really answers to the gate's questions.

use std::path::Path;
use std::time::Duration;

use super::report::Section;
use crate::Env;
use crate::forge::model::{Loss, Reading};
use crate::gate::Gate;
use crate::gate::inspection::inspect_forge;
use crate::hosts::Diagnostic;

const TIME_LIMIT: Duration = Duration::from_mins(2);

pub fn examine(env: &Env, cwd: &Path) -> Section {
    let gate = Gate::new(env.clone()).time_limit(TIME_LIMIT);
    let rows = match inspect_forge(&gate, cwd) {
        Ok((forge, readings)) => {
            let version = env!("CARGO_PKG_VERSION");
            let asked =
                format!("{forge}, about the commit that is checked out, by Maestro {version}");
            let rows = readings.into_iter().map(row);
            std::iter::once(Diagnostic::ok("asked", asked))
                .chain(rows)
                .collect()
        }
        Err(why) => vec![Diagnostic::problem(
            "asked",
            format!("nothing, since {why}"),
            "maestro doctor --live  # with a token, on a branch that is pushed to a forge",
        )],
    };
    Section {
        subject: "forge",
        rows,
    }
}

fn row(
    Reading {
        field,
        detail,
        loss,
    }: Reading,
) -> Diagnostic {
    match loss {
        None => Diagnostic::ok(field, detail),
        Some(Loss {
            is_serious: false,
            fix,
        }) => Diagnostic::warning(field, detail, fix),
        Some(Loss {
            is_serious: true,
            fix,
        }) => Diagnostic::problem(field, detail, fix),
    }
}
