//! Secrets in payloads and command lines.
//!
//! People attach this log to bug reports, and no model has to make sense of it. So it hides more
//! than a [`Redactor`] does: whatever follows a secret's name, anywhere in a line.

use std::sync::LazyLock;

use regex::Regex;

use crate::Env;
use crate::untrusted::{Redactor, clean, is_secret_name};

pub const MARK: &str = "[REDACTED]";

/// A word, and the sign by which a value follows it: `TOKEN=`, `"password": ` or `--token `.
static NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?-u)([\w-]+)\\?["']?[ \t]*[=:][ \t]*|(--[\w-]+)[ \t]+"#));
/// A quoted string, which may have been cut short or escaped once more, or a word.
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?s)\A(?:"(?:\\.|[^"\\])*"?|\\".*?(?:\\"|\z)|'[^']*'?|[^ \t\n]+)"#)
});

/// Places that usually hold a secret, though nothing there says so. The two groups are kept.
static LIKELY_PLACES: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        // A URL's user, which may be a token, and each value in its query.
        r#"(://)[^ \t\n/@"']+(@)"#,
        r#"([?&](?-u:[\w.-])+=)[^ \t\n&"']+()"#,
        // Every pair of a cookie header.
        r#"((?i-u:cookie):[ \t]*)[^\n"']+()"#,
        // A login as curl takes it.
        r#"((?:^|[ \t])(?:-u|--user)[ \t]+["']?[^ \t\n:]+:)[^ \t\n"']+()"#,
        // Slack's and Google's keys.
        r"(?-u)\b()(?:xox[a-z]-|AIza)[\w-]{10,}()",
    ]
    .map(pattern)
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the patterns in this file are valid")
}

pub struct Secrets(Redactor);

impl Secrets {
    pub fn new(env: &Env) -> Self {
        let mut redactor = Redactor::new(env);
        for (name, value) in env.iter() {
            if is_secret_name(&name.to_string_lossy()) {
                // A field that is written with `?` arrives escaped.
                let literal = format!("{:?}", value.to_string_lossy());
                redactor = redactor.with_secret(&literal[1..literal.len() - 1]);
            }
        }
        Self(redactor)
    }

    pub fn hide(&self, text: &str) -> String {
        // An invisible character can split a secret. Such characters are worth seeing in the log,
        // so they are dropped only from a text that holds a secret.
        let visible = clean(text);
        let hidden = self.hide_in(&visible);
        if hidden != visible || visible == text {
            hidden
        } else {
            self.hide_in(text)
        }
    }

    fn hide_in(&self, text: &str) -> String {
        let mut text = self.0.redact(text);
        for place in &*LIKELY_PLACES {
            text = place
                .replace_all(&text, format!("${{1}}{MARK}${{2}}"))
                .into_owned();
        }
        hide_named_values(&text)
    }
}

fn hide_named_values(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(found) = NAME.captures(rest) {
        let (_, [name]) = found.extract();
        let end = found.get_match().end();
        kept.push_str(&rest[..end]);
        rest = &rest[end..];
        if is_secret_key(name)
            && let Some(value) = VALUE.find(rest)
        {
            kept.push_str(MARK);
            rest = &rest[value.end()..];
        }
    }
    kept + rest
}

/// Whether the argument after this one is a secret, as after `--token`.
pub fn is_secret_flag(argument: &str) -> bool {
    argument.starts_with("--") && !argument.contains(['=', ' ']) && is_secret_key(argument)
}

/// Whether `key` names a secret, be it written as `API_KEY`, `api-key` or `apiKey`.
pub fn is_secret_key(key: &str) -> bool {
    let (mut words, mut follows_lowercase) = (String::new(), false);
    for letter in key.chars() {
        if follows_lowercase && letter.is_ascii_uppercase() {
            words.push('_');
        }
        words.push(letter);
        follows_lowercase = letter.is_ascii_lowercase();
    }
    is_secret_name(&words) || words.to_ascii_uppercase().ends_with("KEY")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_follows_a_secrets_name_is_hidden_anywhere_in_a_line() {
        let secrets = Secrets::new(&Env::default());
        for (text, hidden) in [
            (
                "cd x && NPM_TOKEN=abc make",
                "cd x && NPM_TOKEN=[REDACTED] make",
            ),
            (
                "db --password 'a b' --fast",
                "db --password [REDACTED] --fast",
            ),
            ("db -c env=API_KEY=abc", "db -c env=API_KEY=[REDACTED]"),
            (
                r#"{"a":1,"apiKey":"a\"b","c""#,
                r#"{"a":1,"apiKey":[REDACTED],"c""#,
            ),
            (r#"[{\"secret\":\"a b\"}]"#, r#"[{\"secret\":[REDACTED]}]"#),
            (
                "STRIPE_KEY=abc APIKEY=d",
                "STRIPE_KEY=[REDACTED] APIKEY=[REDACTED]",
            ),
            (
                "at https://abc@host/a?sig=d&x=e now",
                "at https://[REDACTED]@host/a?sig=[REDACTED]&x=[REDACTED] now",
            ),
            (
                "curl -H 'Cookie: a=b; c=d' -u me:abc x",
                "curl -H 'Cookie: [REDACTED] -u me:[REDACTED] x",
            ),
            (
                "xoxb-1234567890-a AIzaSyA1234567890",
                "[REDACTED] [REDACTED]",
            ),
            (
                "git push -u origin a:refs/heads/a",
                "git push -u origin a:refs/heads/a",
            ),
            ("git log --author me x=1", "git log --author me x=1"),
            ("the token has expired", "the token has expired"),
        ] {
            assert_eq!(secrets.hide(text), hidden);
        }
    }

    #[test]
    fn a_known_secret_is_hidden_when_it_is_escaped_or_split() {
        let secret = r#"one"two\three"#;
        let secrets = Secrets::new(&Env::default().with("MY_TOKEN", secret));
        assert_eq!(secrets.hide(&format!("{secret:?}")), r#""[REDACTED]""#);
        assert_eq!(secrets.hide("one\"t\u{1b}[0mwo\\three"), "[REDACTED]");
        assert_eq!(secrets.hide("a\u{1b}[0mb"), "a\u{1b}[0mb");
    }
}
