//! An agent that is run, and resumed, from outside. Its hooks may judge it too, or never load.

mod hooked;
mod outset;
mod supervised;
#[cfg(feature = "sqlite")]
mod transcript;

pub use hooked::Hooked;
pub use outset::Outset;
pub use supervised::{Supervised, Trace, is_supervised};
#[cfg(feature = "sqlite")]
pub use transcript::keep_transcript;
