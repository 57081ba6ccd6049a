//! The parts of a reply that only the API which sent them can read, such as signed reasoning.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One reply's opaque blocks, as a session stores them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Opaque {
    /// The [`api_name`](super::Provider::api_name) of the provider that sent them.
    pub api: String,
    /// Vendors refuse reasoning that another of their models signed.
    pub model: String,
    pub blocks: Vec<Value>,
}
