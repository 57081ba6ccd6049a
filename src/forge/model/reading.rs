//! What a token could read, for the doctor.

/// One field or endpoint that the gate reads. It holds counts and the forge's error messages, and
/// never what anybody has written, so that it can be pasted into a report.
#[derive(Clone, Debug)]
pub struct Reading {
    /// The forge's own name for it.
    pub field: &'static str,
    pub detail: String,
    /// Set if it could not be read.
    pub loss: Option<Loss>,
}

#[derive(Clone, Copy, Debug)]
pub struct Loss {
    /// Whether its lack can keep the gate from a verdict.
    pub is_serious: bool,
    /// The command that mends it.
    pub fix: &'static str,
}
