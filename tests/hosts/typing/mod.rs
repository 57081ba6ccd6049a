//! The gate where a person types: each real agent in its terminal interface, under tmux.

mod desk;
mod levels;
mod markers;
mod queueing;
mod resuming;
mod unwoken;
mod waking;
