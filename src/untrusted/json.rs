//! JSON as JavaScript programs write it.

use serde::de::DeserializeOwned;

/// Parses JSON that may start with a byte-order mark, and whose strings may hold broken UTF-8 or
/// half of a surrogate pair. Those become U+FFFD.
///
/// # Errors
/// When it is not JSON, or not of the shape of `T`.
pub fn from_json<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    serde_json::from_slice(bytes).or_else(|error| {
        if error.is_syntax() {
            serde_json::from_slice(&repair_json(bytes))
        } else {
            Err(error)
        }
    })
}

/// `bytes` with U+FFFD for broken UTF-8, and for each escape of half a surrogate pair.
#[must_use]
pub fn repair_json(bytes: &[u8]) -> Vec<u8> {
    let mut json = String::from_utf8_lossy(bytes).into_owned().into_bytes();
    let mut at = 0;
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        at += match (code_unit(&json, at), code_unit(&json, at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 12,
            (Some(0xd800..=0xdfff), _) => {
                json[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ => 2,
        };
    }
    json
}

fn code_unit(json: &[u8], at: usize) -> Option<u16> {
    let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
    u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
}
