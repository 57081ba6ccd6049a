//! A type for text that may go into a message as it is.

use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::{Keep, Redactor};

/// Our own words, or other people's once they have been escaped, or scrubbed and bounded.
///
/// There is no way from a `String` to this type but through one of those steps, and [`text!`] takes
/// nothing else. So a message that forgets to escape a name does not compile.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SafeText(String);

/// What [`text!`] accepts as an argument.
pub trait Safe: fmt::Display {}

impl Safe for SafeText {}
impl Safe for &SafeText {}
impl Safe for &'static str {}
impl Safe for i32 {}
impl Safe for u64 {}
impl Safe for usize {}

/// Like `format!`, for a [`SafeText`]. Every argument is named: `text!("{a} {b}", a, b = f())`.
macro_rules! text {
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
    ($template:literal $(, $name:ident $(= $value:expr)?)* $(,)?) => {
        // `concat!` keeps the template from capturing variables, which would go unchecked.
        $crate::untrusted::safe::SafeText::from_template(format_args!(
            concat!($template)
            $(, $name = $crate::untrusted::safe::checked(&text!(@value $name $($value)?)))*
        ))
    };
}
pub(crate) use text;

/// For [`text!`] alone.
pub fn checked<T: Safe>(argument: &T) -> &T {
    argument
}

impl SafeText {
    /// For [`text!`] alone.
    pub fn from_template(filled: fmt::Arguments) -> Self {
        Self(filled.to_string())
    }

    /// An error's message, with whatever cannot be seen spelled out.
    pub fn escaped(raw: &str) -> Self {
        Self(super::defused(&super::name(raw)))
    }

    /// The name of a file, a branch or a remote, for use inside a sentence of ours. An ordinary one
    /// stands as it is. Any other is quoted, as a shell would need it, and labelled.
    pub fn name(raw: impl AsRef<OsStr>) -> Self {
        const MAX_BYTES: usize = 1000;
        let bytes = raw.as_ref().as_bytes();
        let kept = OsStr::from_bytes(&bytes[..bytes.len().min(MAX_BYTES)]);
        Self(super::names::in_sentence(kept))
    }

    /// A path as a [`name`](Self::name).
    pub fn path(path: &Path) -> Self {
        Self::name(path)
    }

    /// A path that fills a field of its own, and so needs no quotes. It is cut if it is very long.
    pub fn unquoted_path(path: &Path) -> Self {
        Self::escaped(super::head(&path.to_string_lossy(), 300))
    }

    /// A name as one word of a shell command.
    pub fn shell_word(raw: impl AsRef<OsStr>) -> Self {
        Self(super::shell_word(raw))
    }

    /// Whether a [`shell_word`](Self::shell_word) can spell the name without escapes.
    pub fn is_printable(raw: &OsStr) -> bool {
        super::names::printable(raw).is_some()
    }

    /// Cleaned, on one line, and cut to `max_chars`.
    pub fn line(raw: &str, max_chars: usize) -> Self {
        Self(super::defused(&super::one_line(raw, max_chars)))
    }

    /// The same, without secrets. For text from a server or from a program's output.
    pub fn redacted_line(redactor: &Redactor, raw: &str, max_chars: usize) -> Self {
        Self(redactor.line(raw, max_chars))
    }

    /// A block of about `max_bytes` under `label`, which a model can tell from our own words.
    pub fn quote(
        redactor: &Redactor,
        label: &Self,
        raw: &str,
        keep: Keep,
        max_bytes: usize,
    ) -> Self {
        Self(redactor.quote(&label.0, raw, keep, max_bytes))
    }

    /// A name that a stranger chose, for use inside a sentence of ours. It stands as it is if it
    /// could not be taken for anything but a name. Otherwise it is quoted and labelled.
    pub fn foreign_name(redactor: &Redactor, raw: &str) -> Self {
        const MAX_CHARS: usize = 80;
        const MAX_WORDS: usize = 5;
        let line = redactor.line(raw, MAX_CHARS);
        let is_plain = |c: char| c.is_alphanumeric() || " -_./:(),+@=".contains(c);
        // A matrix job ends in its values: `test (ubuntu-latest, 3.12)`.
        let words = line
            .split(' ')
            .filter(|word| !word.ends_with(',') && *word != "/");
        if line == raw && line.chars().all(is_plain) && words.count() <= MAX_WORDS {
            Self(line)
        } else {
            Self(format!("{line:?} (quoted name)"))
        }
    }

    /// The parts that are not empty, with `separator` between them.
    pub fn join(parts: &[Self], separator: &'static str) -> Self {
        let parts = parts.iter().filter(|part| !part.is_empty());
        Self(parts.map(Self::as_str).collect::<Vec<_>>().join(separator))
    }

    /// As many of `names` as fit in about `max_bytes`, and how many more there are.
    pub fn list(names: &[Self], max_bytes: usize) -> Self {
        let mut shown: Vec<&str> = Vec::new();
        let mut used = 0;
        for name in names {
            used += name.len() + ", ".len();
            if used > max_bytes && !shown.is_empty() {
                break;
            }
            shown.push(name.as_str());
        }
        match names.len() - shown.len() {
            0 => Self(shown.join(", ")),
            rest => Self(format!("{}, and {rest} more", shown.join(", "))),
        }
    }

    /// `1 commit`, `2 commits`.
    pub fn count(number: usize, noun: &'static str) -> Self {
        let plural = if number == 1 { "" } else { "s" };
        text!("{number} {noun}{plural}", number, noun, plural)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for SafeText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl From<SafeText> for String {
    fn from(text: SafeText) -> Self {
        text.0
    }
}
