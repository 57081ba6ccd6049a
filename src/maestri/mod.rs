//! Reaching the agents, notes and portals on a Maestri canvas, through the `maestri` CLI.
//!
//! [`Tools`] exists inside a Maestri terminal. It lists each [`Tool`] for a model, and turns a call
//! into an [`Output`]. [`Readiness`] tells from a screen whether Pi is waiting for a prompt, which
//! is checked before each async ask.
//!
//! ```
//! use maestro::maestri::{Readiness, Tools};
//! use maestro::{Cancel, Env};
//!
//! let idle = "────────\n\n────────\n~/project (main)\n0.0%/128k (auto)    any-model\n";
//! assert_eq!(Readiness::of(idle), Readiness::Ready);
//! assert_eq!(Readiness::of(&format!("{idle}dev@host:~$ ")), Readiness::Shell);
//!
//! let env = Env::default()
//!     .with("MAESTRI_WORKSPACE_ID", "workspace")
//!     .with("MAESTRI_SOCKET", "maestri.sock");
//! if let Some(tools) = Tools::new(&env, ".", "/usr/local/bin/mpo-extension") {
//!     assert_eq!(tools.list().len(), 14);
//!     let output = tools.call("maestri_check", &serde_json::json!({}), &Cancel::new());
//!     assert!(output.is_error && output.text.contains("`agent` is required"));
//! }
//! ```

#[allow(missing_docs, clippy::missing_errors_doc)] // Public only through `internal`.
pub(crate) mod asks;
mod cli;
#[allow(missing_docs, clippy::missing_errors_doc)] // Public only through `internal`.
pub(crate) mod firstmate;
pub(crate) mod operator;
mod readiness;
mod tools;

pub use readiness::Readiness;
pub use tools::{Output, Tool, Tools};

fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("the patterns in this module are valid")
}

fn sha256(text: &str) -> String {
    use sha2::Digest;
    hex::encode(sha2::Sha256::digest(text))
}

fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'))
}

/// Compact JSON with sorted keys, whichever features `serde_json` was built with.
fn canonical_json(mut value: serde_json::Value) -> String {
    value.sort_all_objects();
    value.to_string()
}
