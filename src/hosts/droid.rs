//! Factory's Droid.

use std::path::Path;

use serde::Deserialize;

use super::{Circumstances, Host, Payload};
use crate::gate::Start;
use crate::{Env, files, untrusted};

pub(super) const HOST: Host = Host {
    name: "droid",
    describe,
};

const SETTINGS_LIMIT: u64 = 16 * 1024 * 1024;

fn describe(payload: &Payload, _: &Env) -> Circumstances {
    Circumstances {
        headless: payload.transcript_path.as_deref().and_then(is_tagged_exec),
        start: payload.start().and(Some(Start::Resume)),
        ..Circumstances::default()
    }
}

/// `droid exec` tags its sessions in the settings file beside the transcript.
fn is_tagged_exec(transcript: &Path) -> Option<bool> {
    #[derive(Deserialize)]
    struct Settings {
        #[serde(default)]
        tags: Vec<Tag>,
    }
    #[derive(Deserialize)]
    struct Tag {
        name: String,
    }
    let bytes = files::read(&transcript.with_extension("settings.json"), SETTINGS_LIMIT).ok()?;
    let settings: Settings = untrusted::from_json(&bytes).ok()?;
    Some(settings.tags.iter().any(|tag| tag.name == "exec"))
}
