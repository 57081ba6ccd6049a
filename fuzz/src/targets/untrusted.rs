//! Reading, cleaning and redacting other people's text.

use std::fmt::Write;

use maestro::internal::untrusted::{
    Keep, Redactor, clean, from_json, name, one_line, repair_json, shell_word,
};
use serde_json::Value;

use super::{assert_line, assert_plain, pick};

pub fn json(input: &[u8]) {
    let mended = repair_json(input);
    assert_eq!(repair_json(&mended), mended);
    let lenient = from_json::<Value>(input).ok();
    if let Ok(strict) = serde_json::from_slice(input) {
        assert_eq!(mended, input);
        assert_eq!(lenient, Some(strict));
    }

    // Any JavaScript string reads as the standard library reads its code units.
    let pairs = input.as_chunks().0.iter();
    let units: Vec<_> = pairs.map(|&pair| u16::from_be_bytes(pair)).collect();
    let mut escaped = String::new();
    for &unit in &units {
        match u8::try_from(unit) {
            Ok(b'\\') => escaped.push_str(r"\\"),
            Ok(byte) if byte.is_ascii_alphanumeric() => escaped.push(byte.into()),
            _ => write!(escaped, r"\u{unit:04X}").unwrap(),
        }
    }
    let read: String = from_json(format!("\u{feff}\"{escaped}\"").as_bytes()).unwrap();
    assert_eq!(read, String::from_utf16_lossy(&units));
}

pub fn cleaning(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let cleaned = clean(&text);
    assert_plain(&cleaned);
    assert!(cleaned.len() <= text.len());
    assert_eq!(clean(&cleaned), cleaned);
    assert!(clean(&format!("{text}\nnext")).ends_with("\nnext"));
    assert_eq!(clean(&format!("\u{1b}[1m{cleaned}\u{1b}[0m")), cleaned);

    let max_chars = 1 + input.len() % 40;
    assert_line(&one_line(&text, max_chars), max_chars);
    assert_line(&name(&text), usize::MAX);
    let word = shell_word(&*text);
    assert_line(&word, usize::MAX);
    assert!(!word.contains("##["), "{word}");
    match word.strip_prefix("$'") {
        // shlex does not know this form of quoting.
        Some(rest) => assert_eq!(rest.find('\''), Some(rest.len() - 1)),
        None => assert_eq!(shlex::split(&word).unwrap(), [&*text]),
    }
}

/// The input is a secret, a NUL, and a text that has the secret for each further NUL.
pub fn redaction(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (secret, text) = input.split_once('\0').unwrap_or(("", &input));
    let secret = &secret[..secret.floor_char_boundary(40)];
    let (redactor, text) = (
        Redactor::default().with_secret(secret),
        text.replace('\0', secret),
    );
    let scrubbed = redactor.scrub(&text);
    assert_plain(&scrubbed);
    // Marks are ours, so a secret may be spelled by one.
    let visible = clean(secret.trim());
    let survives = scrubbed
        .split("[REDACTED]")
        .any(|part| part.contains(visible.trim()));
    assert!(
        !survives || visible.trim().len() < 8,
        "{secret:?} survives in {scrubbed:?}"
    );

    // Knowing a secret never shows what would be hidden without that.
    let by_shape = Redactor::default().scrub(&text);
    for part in scrubbed.split("[REDACTED]").take(20) {
        assert!(by_shape.contains(part), "{secret:?} reveals {part:?}");
    }
    let before = ["\n", "\n\\n", "\n%3D"][pick(input.as_bytes(), 3)];
    let ending = redactor.scrub(&format!("{text}{before}ghp_madeUp0123456789"));
    assert!(ending.ends_with("[REDACTED]"), "{ending:?}");

    let max_bytes = 2 + input.len() % 200;
    let keep = [Keep::Start, Keep::End][input.len() % 2];
    let quoted = redactor.quote("Label", &text, keep, max_bytes);
    let (_, body) = quoted.split_once('\n').unwrap();
    assert!(body.len() <= max_bytes + "| [cut] ".len());
    assert!(body.lines().all(|line| line.starts_with('|')), "{body}");
    assert!(!body.contains("##["), "{body}");
}
