//! Careful edits of other programs' settings. It knows no host: each host says which
//! [`SettingsFile`]s it has, and which [`Edit`]s belong in them.
//!
//! A settings file tells its [`Wiring`], and plans a [`Change`] that points it at the executables
//! in a [`BinDir`] or takes them out again. Every byte that is not Maestro's stays as it was.

#![allow(clippy::missing_errors_doc)] // Each `Error` describes itself.

mod bin_dir;
mod change;
mod command;
pub mod comments;
mod edit;
mod error;
mod file;
mod hooks;
pub mod json;
mod portable;
mod read;
mod record;
mod script;
mod shell;
mod swap;
pub mod text;

pub use bin_dir::{BinDir, INSTALLER, MAESTRO, MPO_EXTENSION, NOTIFY_HANDLER, STOP_VALIDATOR};
pub use change::Change;
pub use edit::{Edit, Wanted};
pub use error::Error;
pub use file::{SettingsFile, Wiring};
pub use hooks::{Hook, HookFormat, Setting};
pub use read::{read_json, read_text};
pub use record::take_turn;
pub use script::Script;
pub use shell::{edit_command, quoted};

/// The name under which `mpo-extension mcp` is registered with a host.
pub const MCP_SERVER: &str = "maestri";
