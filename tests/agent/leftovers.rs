//! The temporary files that a killed writer leaves are deleted, in the loop's own folders alone.

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use maestro::agent::{Sessions, Truncation};
use serde_json::json;

use crate::compaction::{round, small};
use crate::support::chat::{Api, Turn};
use crate::support::sandbox::Sandbox;
use crate::{agent, echo};

const SESSIONS: &str = "home/.maestro/sessions";
/// Of the files that [`plant`] makes, all but the first.
const ONLY_ABANDONED_IS_GONE: [bool; 3] = [false, true, true];

/// An abandoned temporary file, one that is being written, and an old file of somebody else's.
fn plant(sandbox: &Sandbox, dir: &str) -> [PathBuf; 3] {
    let files = [
        (".maestro-tmp-old", 2),
        (".maestro-tmp-new", 0),
        (".tmp", 2),
    ];
    files.map(|(name, hours)| {
        let path = sandbox.write(format!("{dir}/{name}"), "");
        let modified = SystemTime::now() - Duration::from_hours(hours);
        File::open(&path).unwrap().set_modified(modified).unwrap();
        path
    })
}

fn remaining(files: [PathBuf; 3]) -> [bool; 3] {
    files.map(|path| path.exists())
}

#[tokio::test]
async fn a_compaction_a_fork_and_a_sweep_each_prune_the_sessions_folder() {
    let sandbox = Sandbox::new();
    let api = Api::deepseek((0..4).map(|number| round(number, 2000)));
    let agent = small(&sandbox, &api, 100_000);
    let sessions = agent.sessions().unwrap();
    agent.query("One").session_id("s").await.unwrap();

    let files = plant(&sandbox, SESSIONS);
    let query = agent.query("Two").session_id("s");
    query.compact_first().await.unwrap();
    assert_eq!(remaining(files), ONLY_ABANDONED_IS_GONE);

    let files = plant(&sandbox, SESSIONS);
    sessions.fork("s", 1).unwrap();
    assert_eq!(remaining(files), ONLY_ABANDONED_IS_GONE);

    let files = plant(&sandbox, SESSIONS);
    sessions.sweep(Sessions::DEFAULT_MAX_AGE).unwrap();
    assert_eq!(remaining(files), ONLY_ABANDONED_IS_GONE);
}

#[tokio::test]
async fn saving_an_output_prunes_the_folder_of_each_day_and_not_the_one_above() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([round(0, 5000)]));
    let today = sandbox.sh("", "date -u +%F");
    let recent = plant(&sandbox, &format!("out/{today}"));
    let expired = plant(&sandbox, "out/2001-01-01");
    let above = plant(&sandbox, "out");
    let truncation = Truncation::new()
        .max_bytes(1000)
        .save_full_output(true)
        .output_dir(sandbox.path("out"));
    let agent = agent(&sandbox, &api).tool(echo()).truncation(truncation);
    agent.query("Go").await.unwrap();

    assert_eq!(remaining(recent), ONLY_ABANDONED_IS_GONE);
    assert_eq!(remaining(expired), ONLY_ABANDONED_IS_GONE);
    assert_eq!(remaining(above), [true; 3]);
}

#[tokio::test]
async fn writing_a_file_of_the_project_deletes_nothing_beside_it() {
    let sandbox = Sandbox::new();
    let files = plant(&sandbox, "project");
    let input = json!({"file_path": sandbox.path("project/notes.txt"), "content": "milk"});
    let api = Api::deepseek([Turn::call("Write", input)]);
    let agent = agent(&sandbox, &api).cwd(sandbox.path("project"));
    agent.query("Go").await.unwrap();

    assert_eq!(sandbox.read("project/notes.txt"), "milk");
    assert_eq!(remaining(files), [true; 3]);
}
