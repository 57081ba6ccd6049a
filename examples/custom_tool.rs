//! The bare loop: one tool of the host's, and messages that the host keeps.
//!
//! ```sh
//! DEEPSEEK_API_KEY=… cargo run --example custom_tool
//! ```

use maestro::agent::{Agent, Error, Message, Tool, Tools};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Lookup {
    /// The part's name, in the singular.
    part: String,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let about = "Says how many of a part are in stock.";
    let stock = Tool::new("Stock", about, |input: Lookup| async move {
        match input.part.as_str() {
            "bolt" => Ok("120"),
            "nut" => Ok("85"),
            other => Err(format!("there is no part named {other}").into()),
        }
    });
    let mut tools = Tools::new();
    tools.add(stock.parallel_safe())?;

    let agent = Agent::new("You run a parts store.", ".");
    let mut messages = Vec::new();
    for question in ["How many bolts do we have?", "Is there a nut for each?"] {
        messages.push(Message::user(question));
        println!("{}", agent.run(&tools, &mut messages).await?.content);
    }
    Ok(())
}
