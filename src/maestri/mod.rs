//! Maestri terminals.
