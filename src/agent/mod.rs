//! An embeddable agent loop.
