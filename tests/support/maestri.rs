//! A Maestri terminal in a sandbox, with `maestri.sh` as its CLI.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use maestro::internal::files;
use serde_json::Value;

use super::sandbox::{Sandbox, fixture};

/// The key of workspace `workspace-1` and terminal `terminal-1`.
pub const SCOPE: &str = "05b75380a99239eb3569a63a297390b4ee2d12adea9f23427e5f8c31a39ee92e";
pub const STORE: &str = "home/.local/state/maestri-pi-operator/ask";
/// The file that the fake's `portal screenshot` names.
pub const SCREENSHOT: &str = "tmp/maestri-portal-0b6d1c52-93ae-4f07-8c11-5e2a7d90c3f8.png";
/// An image of one pixel.
pub const PNG: &[u8] =
    b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0\x3a\x7e\x9b\x55\
    \0\0\0\nIDAT\x78\x9c\x63\x60\0\0\0\x02\0\x01\x48\xaf\xa4\x71\0\0\0\0IEND\xae\x42\x60\x82";

impl Sandbox {
    pub fn with_maestri(mut self) -> Self {
        self.program("maestri", include_str!("maestri.sh"));
        self.show("maestri-screens/idle-fresh.txt");
        self.write(SCREENSHOT, PNG);
        self.set("TMPDIR", self.path("tmp"));
        self.set("MAESTRI_WORKSPACE_ID", "workspace-1");
        self.set("MAESTRI_TERMINAL_ID", "terminal-1");
        self.set("MAESTRI_SOCKET", self.path("canvas/socket"));
        self
    }

    /// Puts a captured screen on the Reviewer's terminal.
    pub fn show(&self, screen: &str) {
        self.write("canvas/screen", fs::read(fixture(screen)).unwrap());
    }

    /// The arguments of each call of the CLI so far.
    pub fn maestri_calls(&self) -> Vec<Vec<String>> {
        let log = fs::read_to_string(self.path("canvas/calls")).unwrap_or_default();
        let mut fields = log.split_terminator('\0').map(str::to_owned);
        let mut calls = Vec::new();
        while let Some(count) = fields.next() {
            calls.push(fields.by_ref().take(count.parse().unwrap()).collect());
        }
        calls
    }

    /// Each prompt that the CLI was asked to type.
    pub fn prompts(&self) -> Vec<String> {
        let asks = self
            .maestri_calls()
            .into_iter()
            .filter(|call| call[0] == "ask");
        asks.filter_map(|mut call| call.pop()).collect()
    }

    /// A path in the terminal's part of the store.
    pub fn stored(&self, name: &str) -> PathBuf {
        self.path(format!("{STORE}/scopes/{SCOPE}/{name}"))
    }

    pub fn receipt(&self, id: &str) -> Value {
        serde_json::from_slice(&fs::read(self.stored(&format!("{id}.json"))).unwrap()).unwrap()
    }

    /// Puts a file in the store, as its own writers would.
    pub fn plant(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let (path, staged) = (self.stored(name), self.path("staged"));
        files::create_private_dir(path.parent().unwrap()).unwrap();
        fs::write(&staged, content).unwrap();
        fs::set_permissions(&staged, fs::Permissions::from_mode(0o600)).unwrap();
        fs::rename(staged, &path).unwrap();
        path
    }

    pub fn plant_receipt(&self, receipt: &Value) -> PathBuf {
        let id = receipt["request_id"].as_str().unwrap();
        self.plant(&format!("{id}.json"), receipt.to_string())
    }
}

/// The id of [`finished_receipt`].
pub const FINISHED: &str = "4f1c2a9e-7b3d-4e58-9a60-2c8d5e7f1b34";

/// A receipt in the Node package's format, whose result is unread.
pub fn finished_receipt() -> Value {
    serde_json::from_slice(&fs::read(fixture("firstmate/receipt.json")).unwrap()).unwrap()
}

/// A receipt whose runner has an identity that no process has.
pub fn running_receipt(id: &str) -> Value {
    let mut receipt = finished_receipt();
    let changes = serde_json::json!({
        "request_id": id, "phase": "running", "custody": "held", "delivery": "unknown",
        "reply": "pending", "state_version": 3, "output": {"raw_bytes": 0, "truncated": false},
        "notification": {"attempts": 0, "claim": null, "digest": null, "sent_at": null, "state": "none"},
    });
    let fields = receipt.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.remove("terminal");
    // Above the largest id that Linux gives out.
    receipt["runner"]["pid"] = 5_000_000.into();
    receipt["runner"]["pgid"] = 5_000_000.into();
    receipt
}
