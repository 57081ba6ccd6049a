//! The event that says how a request ended. It holds nothing of the reply.

use serde_json::{Value, json};

use super::{Receipt, Reply};
use crate::maestri::{canonical_json, sha256};

const EVENT_SCHEMA: &str = "mpo.ask-terminal.v1";

impl Receipt {
    /// The event's digest, once the request is over.
    pub(super) fn digest(&self) -> Option<String> {
        self.fields().map(digest_of)
    }

    /// The event, as a line of canonical JSON, once the request is over.
    pub(super) fn event(&self) -> Option<String> {
        let mut event = self.fields()?;
        event["digest"] = self.digest().into();
        Some(canonical_json(event))
    }

    fn fields(&self) -> Option<Value> {
        let terminal = self.terminal.as_ref()?;
        Some(json!({
            "schema": EVENT_SCHEMA,
            "request_id": self.request_id,
            "workspace_scope": self.scope_key,
            "agent": self.agent,
            "phase": self.phase,
            "delivery": self.delivery,
            "reply": self.reply,
            "reason": terminal.reason,
            "exit_code": terminal.exit_code,
            "termination": terminal.termination,
            "completed_at": terminal.completed_at,
            "state_version": self.state_version,
            "output": {
                "raw_bytes": self.output.raw_bytes,
                "truncated": self.output.truncated,
                "extracted": self.reply == Reply::Received,
            },
        }))
    }
}

/// Whether `text` is such an event, unaltered.
pub fn is_event(text: &str) -> bool {
    let Ok(Value::Object(mut event)) = serde_json::from_str(text) else {
        return false;
    };
    let digest = event.remove("digest").unwrap_or_default();
    let fields = Value::Object(event);
    fields["schema"] == EVENT_SCHEMA && digest == digest_of(fields)
}

fn digest_of(fields: Value) -> String {
    format!("sha256:{}", sha256(&canonical_json(fields)))
}
