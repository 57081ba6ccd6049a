//! Factory's Droid.

use std::path::Path;

use serde::Deserialize;

use super::{Circumstances, Host, Payload, read_settings};
use crate::Env;
use crate::gate::Start;

pub(super) const HOST: Host = Host {
    name: "droid",
    continues_after_exit: false,
    describe,
};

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
    let settings: Settings = read_settings(&transcript.with_extension("settings.json"))?;
    Some(settings.tags.iter().any(|tag| tag.name == "exec"))
}
