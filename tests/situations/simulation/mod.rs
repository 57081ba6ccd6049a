//! Makes up a story from a seed, plays it, and cuts down one that fails.

pub mod author;
mod plot;
mod scenery;
pub mod shrink;
pub mod stage;
