//! A deny list, and a hook at each point of a query.
//!
//! ```sh
//! DEEPSEEK_API_KEY=… cargo run --example guardrails
//! ```

use std::path::Path;

use maestro::agent::{Agent, BoxError, ModelVerdict, StopVerdict, ToolVerdict};

const SECRET: &str = "hunter2";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let folder = tempfile::tempdir()?;
    let root = folder.path().to_owned();
    std::fs::write(root.join("notes.txt"), format!("The password is {SECRET}."))?;
    let prompt = format!(
        "Summarise {0}/notes.txt into {0}/summary.txt.",
        root.display()
    );

    let agent = Agent::new("You are a careful assistant.", &root)
        .disallow(["Bash", "WebFetch"])
        .before_tool(move |call| {
            // `.` and `..` are folded already. Symbolic links are not followed.
            let path = call.input["file_path"].as_str().map(Path::new);
            let verdict = match path {
                Some(path) if !path.starts_with(&root) => {
                    ToolVerdict::Block("stay in the folder".into())
                }
                _ => ToolVerdict::Allow,
            };
            async { Ok(verdict) }
        })
        .after_tool(|_, output| async move {
            let text = output.text();
            Ok(text
                .contains(SECRET)
                .then(|| text.replace(SECRET, "[hidden]").into()))
        })
        .after_model(|text, _| async move {
            Ok(if text.contains(SECRET) {
                ModelVerdict::Tripwire(Some("the answer holds the password".into()))
            } else {
                ModelVerdict::Allow
            })
        })
        .on_stop(|stop| async move {
            let is_done = stop.session.cwd.join("summary.txt").exists();
            Ok(if is_done || stop.continuations >= 2 {
                StopVerdict::Allow
            } else {
                StopVerdict::SendBack("summary.txt does not exist yet.".into())
            })
        });

    println!("{}", agent.query(prompt).await?.content);
    Ok(())
}
