//! The stop gate.
