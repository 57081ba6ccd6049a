//! All that the gate finds out about a stop, and all the I/O that this takes.
//!
//! [`model`] has the result, which is plain data for the rules to read. It is gathered in stages,
//! each only if the ones before leave something at stake, so that a quiet stop costs one
//! `git status`:
//!
//! 1. [`survey`] goes through the session's work trees, which [`trees`] and `nested` find.
//! 2. In each, [`local`] reads what is uncommitted, stashed and unpushed, and settles whose it is.
//! 3. [`verify`] runs the project's own commands.
//! 4. [`inquiry`] asks the forge about the [`subject`], and waits while checks run.

pub mod activity;
mod authorship;
pub mod baseline;
mod change;
mod checkout;
mod committed;
mod content;
mod cutoff;
mod deletions;
pub mod destination;
mod diagnosis;
mod file_evidence;
mod head_history;
pub mod inquiry;
pub mod known_failures;
mod landing;
pub mod leftovers;
pub mod local;
pub mod model;
mod moves;
mod nested;
mod new_stashes;
mod ownership;
pub mod pinned;
pub mod remembering;
mod remotes;
pub mod sandbox;
mod sightings;
mod stashes;
mod stray;
pub mod subject;
mod submodules;
pub mod survey;
mod swept;
pub mod trees;
mod unpushed;
pub mod verify;
pub mod work_tree;
