//! Streams one query, with the built-in tools, in the current directory.
//!
//! ```sh
//! DEEPSEEK_API_KEY=… cargo run --example quick_start -- "What does this project do?"
//! ```

use maestro::agent::{Agent, Error, Event};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let prompt = std::env::args().nth(1);
    let prompt = prompt.unwrap_or_else(|| "What is in this folder?".into());
    let agent = Agent::new("You are a careful coding agent.", ".").max_iterations(20);

    let mut events = agent.query(prompt).stream();
    while let Some(event) = events.next().await {
        match event {
            Event::Text { content } => println!("{content}"),
            Event::ToolUse(call) => eprintln!("{} {}", call.name, call.input),
            Event::Result(answer) => eprintln!("{} tokens written", answer.usage.output_tokens),
            Event::Error(error) => return Err(error),
            _ => {}
        }
    }
    Ok(())
}
