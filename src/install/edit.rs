//! One thing of Maestro's in a settings file.

use super::bin_dir::BinDir;
use super::error::Error;

/// An entry that can be found in a file's text, added to it and removed from it.
pub trait Edit {
    /// The executable that it names.
    fn executable(&self) -> &'static str;

    /// The folder that it points at, if it is in `text`.
    fn find(&self, text: &str) -> Result<Option<BinDir>, Error>;

    /// `text` with the entry there once, pointing at `bin_dir`.
    fn add(&self, text: &str, bin_dir: &BinDir) -> Result<String, Error>;

    /// `text` without the entry, as far as it is ours alone. A list that this leaves empty stays
    /// only if `original`, the text from before installing, had it.
    fn remove(&self, text: &str, original: &str) -> Result<String, Error>;

    /// Whether the entry is as a release without levels left it, which may be absent.
    fn predates_terminals(&self, _text: &str) -> bool {
        false
    }
}

/// When an edit belongs in its file.
#[derive(Clone, Copy)]
pub enum Wanted {
    Always,
    /// Once the person has asked for the Maestri tools.
    WithMaestri,
    /// The host would not read it there, or it would hide a hook of the person's.
    Never,
}

impl Wanted {
    pub(super) fn applies(self, maestri: bool) -> bool {
        match self {
            Self::Always => true,
            Self::WithMaestri => maestri,
            Self::Never => false,
        }
    }
}
