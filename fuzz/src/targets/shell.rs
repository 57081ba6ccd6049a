//! The read-only classifier, against a second reading of the command, as bash splits it.

use std::sync::LazyLock;

use maestro::internal::hosts::fuzzing::only_reads;
use regex::Regex;

/// A separator, a comment, a redirection with its target, or a word.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let word = r#"(?s:[^ \t\n|&;<>'"\\]|\\.?|'[^']*'|"(?:[^"\\]|\\.)*")+"#;
    let source = format!(
        r"(?<end>[|&;\n])|#.*|[0-9]*(?<to>[<>][<>&|]*)[ \t]*(?<file>{word})?|(?<word>{word})"
    );
    Regex::new(&source).unwrap()
});
/// Braces that bash expands to other words.
static BRACES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?:[^'"\\]|'[^']*'|"[^"\\]*")*\{[^'"\\]*(?:,|\.\.)[^'"\\]*\}"#).unwrap()
});
static WRITES: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"(?x) ^ (?: rm | tee | touch | sh | git\x00(?:commit|push|-c) ) \x00
        | ^ find \x00 (?:[^\x00]*\x00)* - (?: delete | exec | fls | fprint ) \x00
        | ^ sed \x00 (?:[^\x00]*\x00)* -i
        | ^ rg \x00 (?:[^\x00]*\x00)* --pre [=\x00]
        | ^ git \x00 (?:[^\x00]*\x00)* --output [=\x00]
        | ^ git \x00 grep \x00 (?:[^\x00]*\x00)* (?: -[inwl]*O | --op (?:e|en|en-files)? [=\x00] )";
    Regex::new(source).unwrap()
});

pub fn read_only(input: &[u8]) {
    let command = String::from_utf8_lossy(input).replace('\x00', "");
    if !only_reads(&command) {
        return;
    }
    let mut words = String::new();
    for token in TOKEN.captures_iter(&format!("{command}\n")) {
        if token.name("to").is_some_and(|to| to.as_str().contains('>')) {
            let file = token.name("file").map_or("", |file| file.as_str());
            let is_harmless = matches!((&token["to"], file), (">&", "1") | (">", "/dev/null"));
            assert!(is_harmless, "{command:?} writes to {file}");
        } else if let Some(word) = token.name("word").map(|word| word.as_str()) {
            let takes_orders = ["find\x00", "git\x00", "rg\x00", "sed\x00"]
                .iter()
                .any(|name| words.starts_with(name));
            let could_be_option = word.starts_with(['-', '{']) && BRACES.is_match(word);
            assert!(
                !(takes_orders && could_be_option),
                "{command:?} expands to other words"
            );
            words.extend(shlex::split(word).into_iter().flatten());
            words.push('\x00');
        } else if token.name("end").is_some() {
            assert!(!WRITES.is_match(&words), "{command:?} runs {words:?}");
            words.clear();
        }
    }
}
