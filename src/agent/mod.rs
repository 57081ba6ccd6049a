//! An embeddable agent loop.
//!
//! An [`Agent`] holds the options: a model, [`Tool`]s, hooks and MCP servers. It makes a [`Query`]
//! at one of two levels. [`Agent::query`] brings the built-in tools, MCP and a stored session.
//! [`Agent::run`] works on [`Tools`] and [`Message`]s that the host owns. Await a query for its
//! [`Answer`], or [`stream`](Query::stream) it for [`Event`]s. Dropping either cancels it.
//!
//! Queries need a Tokio runtime with I/O and time enabled. `docs/library.md` is the manual.
//!
//! ```
//! use maestro::agent::{Agent, Chunk, Chunks, Message, Provider, Request, StopReason, Tools};
//!
//! /// Stands in for a vendor, so that this example needs no key.
//! struct Parrot;
//!
//! impl Provider for Parrot {
//!     fn stream<'a>(&'a self, request: Request<'a>) -> Chunks<'a> {
//!         let heard = Chunk::Text(request.messages[0].text());
//!         Box::pin(futures::stream::iter([Ok(heard), Ok(Chunk::Stop(StopReason::EndTurn))]))
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), maestro::agent::Error> {
//! let agent = Agent::new("Be brief.", ".").provider(Parrot);
//! let mut messages = vec![Message::user("Hello")];
//! let answer = agent.run(&Tools::new(), &mut messages).await?;
//! assert_eq!(answer.content, "Hello");
//! assert_eq!(messages.len(), 2);
//! # Ok(())
//! # }
//! ```

mod budget;
mod error;
mod events;
mod hooks;
mod http;
mod mcp;
mod message;
mod opaque;
mod options;
mod providers;
mod query;
mod run;
mod sessions;
mod task;
mod tools;

pub use budget::Budget;
pub use error::{BoxError, Error, ErrorKind};
pub use events::{Answer, Event, Events, StopReason, ToolReport, Usage};
pub use hooks::{ModelVerdict, PastEvent, SessionEnd, SessionInfo, Stop, StopVerdict, ToolVerdict};
pub use mcp::{McpServer, McpServers};
pub use message::{Block, Image, Message, Role, ToolCall};
pub use options::{Agent, Effort, Level};
pub use providers::{
    Api, Chunk, Chunks, Dollars, Model, Patience, Price, Provider, ProviderError, Request, Vendor,
};
#[cfg(fuzzing)]
pub use providers::{for_kimi, frames};
pub use query::Query;
pub use sessions::{Session, SessionMeta, Sessions, Step};
pub use task::blocking;
#[cfg(all(feature = "gate", feature = "maestri", feature = "cli"))]
pub(crate) use tools::pdf_helper;
pub use tools::{Tool, ToolOutput, Tools, Truncated, Truncation};
#[cfg(fuzzing)]
pub use tools::{decode, markdown, text_operations};
