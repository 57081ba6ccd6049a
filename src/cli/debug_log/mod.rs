//! `MAESTRO_LOG=debug`: what an executable saw, ran and decided, in a private file.
//!
//! Code anywhere in the crate reports with `tracing::debug!`, and passes other people's text as
//! fields: `debug!(%session, ?path, "opened the session")`. Every field is redacted, cut and escaped
//! here. A field of bytes is read as JSON. Spans are not recorded.

mod file;
mod line;
mod secrets;

use std::io;
use std::path::PathBuf;

use jiff::Timestamp;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Metadata, Subscriber, debug, span};

use crate::untrusted::{name, one_line};
use crate::{Env, NoDataDir, vars};
use file::LogFile;
use secrets::Secrets;

/// Other products use the data folder too, and may have a `logs` or a `debug` there.
const FOLDER: &str = "debug-log";

/// Why there is no log, although `MAESTRO_LOG` is set. It is worth a warning, and never a failure.
#[derive(Debug, thiserror::Error)]
pub enum NoLog {
    #[error("MAESTRO_LOG is `{0}`, so no debug log is written: set it to `debug` or `off`")]
    BadValue(String),
    #[error("no debug log is written, since {0}")]
    NoDataDir(#[from] NoDataDir),
    #[error(
        "cannot write the debug log in {}: {cause}. Make that folder writable, or unset MAESTRO_LOG",
        name(&.folder.to_string_lossy())
    )]
    Unwritable { folder: PathBuf, cause: io::Error },
}

/// Starts the log of this process if `env` asks for one. Otherwise nothing is set up, and an event
/// costs one comparison.
pub fn start(program: &'static str, env: &Env) -> Result<(), NoLog> {
    let Some(value) = env.get(vars::LOG) else {
        return Ok(());
    };
    match value.trim().to_ascii_lowercase().as_str() {
        "debug" => {}
        "off" => return Ok(()),
        _ => return Err(NoLog::BadValue(one_line(value, 40))),
    }
    let folder = env.data_dir()?.join(FOLDER);
    let file = LogFile::open(&folder).map_err(|cause| NoLog::Unwritable { folder, cause })?;
    let log = DebugLog {
        program,
        secrets: Secrets::new(env),
        file,
    };
    // It fails only if the process has a log already.
    let _ = tracing::subscriber::set_global_default(log);
    let arguments = std::env::args_os().skip(1);
    let arguments: Vec<_> = arguments.map(|raw| raw.display().to_string()).collect();
    debug!(
        version = env!("CARGO_PKG_VERSION"),
        arguments = serde_json::to_vec(&arguments).unwrap_or_default().as_slice(),
        directory = %std::env::current_dir().unwrap_or_default().display(),
        "started"
    );
    Ok(())
}

/// Like [`start`], for a program whose stderr is for people.
pub fn start_or_warn(program: &'static str, env: &Env) {
    if let Err(warning) = start(program, env) {
        anstream::eprintln!("{program}: {warning}");
    }
}

/// The hooks have little room, so this stands in for tracing-subscriber's registry and formatter.
struct DebugLog {
    program: &'static str,
    secrets: Secrets,
    file: LogFile,
}

impl Subscriber for DebugLog {
    /// Only our own events: those of an HTTP client would hold headers and signed addresses.
    fn enabled(&self, metadata: &Metadata) -> bool {
        let is_ours = metadata.target().split("::").next() == Some(env!("CARGO_CRATE_NAME"));
        is_ours && metadata.is_event() && *metadata.level() <= Level::DEBUG
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::DEBUG)
    }

    fn event(&self, event: &Event) {
        let line = format!(
            "{:.3} {}[{}] {}\n",
            Timestamp::now(),
            self.program,
            std::process::id(),
            line::describe(event, &self.secrets)
        );
        // A full disk must not disturb the work that is being logged.
        let _ = self.file.append(&line);
    }

    fn new_span(&self, _: &span::Attributes) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_events_are_written() {
        let folder = tempfile::tempdir().unwrap();
        let log = DebugLog {
            program: "test",
            secrets: Secrets::new(&Env::default()),
            file: LogFile::open(folder.path()).unwrap(),
        };
        tracing::subscriber::with_default(log, || {
            debug!(target: "hyper::client", "theirs");
            debug!(target: "maestro_other", "theirs");
            tracing::trace!("too fine");
            debug!(count = 2, found = ?Some("a\"b"), "ours");
        });
        let file = folder.path().read_dir().unwrap().next().unwrap().unwrap();
        let text = std::fs::read_to_string(file.path()).unwrap();
        assert_eq!(
            text.split_once("] ").unwrap().1,
            concat!(r#"ours count=2 found="Some(\"a\\\"b\")""#, "\n")
        );
    }
}
