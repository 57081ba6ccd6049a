//! Gives the agent the tools of an MCP server, which it loads as it needs them.
//!
//! ```sh
//! DEEPSEEK_API_KEY=… cargo run --example mcp               # the reference server, through npx
//! DEEPSEEK_API_KEY=… cargo run --example mcp -- .mcp.json  # your own servers
//! ```

use maestro::Env;
use maestro::agent::{Agent, Error, Event, McpServer, McpServers};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let servers = if let Some(file) = std::env::args_os().nth(1) {
        McpServers::from_file(file, &Env::current())?
    } else {
        let package = "@modelcontextprotocol/server-everything@2026.8.31";
        McpServers::new().with("everything", McpServer::stdio("npx").args(["-y", package]))
    };
    let agent = Agent::new("Use the MCP tools where they fit.", ".")
        .mcp_servers(servers)
        .tool_search(true)
        .max_iterations(10);

    let outcome = ask(
        &agent,
        "Try one of your MCP tools that changes nothing, and say what it gave.",
    )
    .await;
    agent.shutdown().await;
    outcome
}

async fn ask(agent: &Agent, prompt: &str) -> Result<(), Error> {
    let mut events = agent.query(prompt).stream();
    while let Some(event) = events.next().await {
        match event {
            // A server that fails is skipped, and this says why.
            Event::Status { content } => eprintln!("{content}"),
            Event::ToolUse(call) => eprintln!("{} {}", call.name, call.input),
            Event::Result(answer) => println!("{}", answer.content),
            Event::Error(error) => return Err(error),
            _ => {}
        }
    }
    Ok(())
}
