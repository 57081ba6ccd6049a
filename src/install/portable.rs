//! The shell command of a hook that a team commits, and that so runs on any machine.
//!
//! Its text must not change. Codex would ask every teammate to approve it again, and the installer
//! would take the committed one for a command of the person's own.

use super::bin_dir::{STOP_VALIDATOR, USUAL_FOLDER};

const HOW_TO_INSTALL: &str =
    "Maestro is not installed, so its hooks do nothing. To install it, run: npx maestro-hooks";

/// Runs `stop-validator` with `arguments` if it is installed. If not, it succeeds, and with
/// `tells_person` says how to install it.
///
/// `sh` is named because some hosts use the person's shell, which may be fish. The event is read
/// to its end because some hosts report a closed pipe as a failed hook.
pub fn command(arguments: &str, tells_person: bool) -> String {
    let mut script = format!(
        "p=$(command -v {STOP_VALIDATOR}) || p=~/{USUAL_FOLDER}/{STOP_VALIDATOR}; \
         [ -x \"$p\" ] && exec \"$p\" --wiring project {arguments}; cat >/dev/null"
    );
    if tells_person {
        script += r#"; echo "{\"systemMessage\":\""#;
        script += HOW_TO_INSTALL;
        script += r#"\"}""#;
    }
    format!("sh -c '{script}'")
}
