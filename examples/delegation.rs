//! Delegation, built from a tool that runs a second agent.
//!
//! The researcher has its own messages, so only its answer takes room in the lead's window.
//! Cancelling the lead drops the tool's future, which cancels the researcher too.
//!
//! ```sh
//! DEEPSEEK_API_KEY=… cargo run --example delegation
//! ```

use maestro::agent::{Agent, Effort, Error, Message, Tool};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Task {
    /// One question, with all that is needed to answer it.
    question: String,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let lead = Agent::new("Hand questions about the code to Research.", ".");
    let researcher = lead
        .clone()
        .system_prompt("Answer from the files, in a few sentences.")
        .effort(Effort::Low)
        .max_iterations(12);
    let read_only = researcher.tools()?.disallow(["Bash", "Write", "Edit"]);

    let about = "Has a second agent answer a question about the code.";
    let research = Tool::new("Research", about, move |task: Task| {
        let (researcher, tools) = (researcher.clone(), read_only.clone());
        async move {
            let mut messages = vec![Message::user(task.question)];
            Ok(researcher.run(&tools, &mut messages).await?.content)
        }
    });

    let lead = lead.tool(research.parallel_safe());
    let answer = lead.query("How is this project built and tested?").await?;
    println!("{}", answer.content);
    Ok(())
}
