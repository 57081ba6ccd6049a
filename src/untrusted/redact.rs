//! Removing secrets from text, while leaving ordinary words alone.

use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::clean;
use crate::Env;

const MARK: &str = "[REDACTED]";

const SECRET_WORDS: [&str; 17] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASS",
    "PWD",
    "API_KEY",
    "ACCESS_KEY",
    "PRIVATE_KEY",
    "AUTH",
    "AUTHORIZATION",
    "COOKIE",
    "CREDENTIAL",
    "CREDENTIALS",
    "PAT",
    "DATABASE_URL",
    "CONNECTION_STRING",
];

/// Below this length a secret is only removed where it stands as a word.
const DISTINCTIVE: usize = 8;

/// A token starts a word, or follows an underscore or an escape in JSON or in a URL.
static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x-u) (?: \b | _ | \\[nrt] | %[0-9A-Fa-f]{2} ) (?<value>
            (?: github_pat_ | gh[pousr]_ | glpat- ) [\w-]{6,} (?: \. [\w-]+ )*
          | npm_ [A-Za-z0-9]{16,}
          | sk- (?: [\w-]{20,} | [\w-]{6,} \d [\w-]* | [\w-]* \d [\w-]{6,} )
          | AKIA [A-Z0-9]{16}
          | eyJ [\w-]{4,} \. [\w-]{4,} \. [\w-]*
        )",
    )
});
static PRIVATE_KEYS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?s)(?<value>-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z))",
    )
});
static USERINFO: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"://(?<value>[^ \t\n/:@]*:(?<port>[0-9]+[?#])?[^ \t\n/]+)@"));
/// A line may start with its number, or with the mark of a diff, a list or a quote.
static ASSIGNMENTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?mx) ^
            (?<marks> (?: [\x20\t│|>+*-] | [0-9]+ [\x20\t:│|→] )* ) (?: export [\x20\t]+ )?
            ["']? (?<name> [A-Za-z_][A-Za-z0-9_-]* ) ["']? [\x20\t]* (?<sign> [=:] ) [\x20\t]*
            (?<value> [^\x20\t\n] .* ) $"#,
    )
});
static AUTHORIZATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i-u:\bauthorization)["']?[ \t]*[:=][ \t]*(?<value>[^ \t\n].*)"#));
static SCHEMES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)\b(?:bearer|basic)[ \t]+(?<value>[\w.~+/=-]{6,})"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the patterns in this file are valid")
}

/// Whether a variable of this name is taken to hold a secret.
#[must_use]
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase().replace('-', "_");
    if matches!(name.as_str(), "PWD" | "OLDPWD") {
        return false;
    }
    let words = format!("_{name}_");
    name.starts_with("MAESTRI_")
        || matches!(name.as_str(), "PGPASSWORD" | "KUBECONFIG")
        || SECRET_WORDS
            .iter()
            .any(|word| words.contains(&format!("_{word}_")))
}

/// Removes the secrets that it knows, and anything that has the shape of one.
#[derive(Clone, Default)]
pub struct Redactor {
    secrets: Vec<String>,
}

impl Redactor {
    /// Knows the values of the secret variables in `env`.
    #[must_use]
    pub fn new(env: &Env) -> Self {
        env.iter()
            .filter_map(|(name, value)| name.to_str().zip(value.to_str()))
            .filter(|(name, _)| is_secret_name(name))
            .fold(Self::default(), |redactor, (_, value)| {
                redactor.with_secret(value)
            })
    }

    /// Knows one more secret. Switches such as `1` and `true` are not taken for secrets.
    #[must_use]
    pub fn with_secret(mut self, secret: &str) -> Self {
        // Text is often cleaned first, which takes a CR or a byte-order mark out of a secret too.
        for form in [secret.trim(), clean(secret.trim()).trim()] {
            if form.len() >= 4 && form.to_ascii_lowercase().parse::<bool>().is_err() {
                self.secrets.push(form.to_owned());
            }
        }
        self.secrets.dedup();
        self
    }

    /// `text` without the secrets that it knows. Code that only looks like one stays whole.
    #[must_use]
    pub fn remove_known(&self, text: &str) -> String {
        hide(text, self.known_in(text))
    }

    /// `text` with each secret replaced by `[REDACTED]`.
    #[must_use]
    pub fn redact(&self, text: &str) -> String {
        // All are sought in the same text, since hiding one can remove the sign of another.
        hide(text, self.known_in(text).chain(shaped_like_secrets(text)))
    }

    fn known_in(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let secrets = self.secrets.iter();
        let found = secrets.flat_map(move |secret| text.match_indices(secret));
        let places = found.map(|(start, secret)| start..start + secret.len());
        places.filter(move |place| {
            let inside_word = text[..place.start].ends_with(char::is_alphanumeric)
                || text[place.end..].starts_with(char::is_alphanumeric);
            place.len() >= DISTINCTIVE || !inside_word
        })
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor").finish_non_exhaustive()
    }
}

fn shaped_like_secrets(text: &str) -> impl Iterator<Item = Range<usize>> {
    type Test = fn(&Captures) -> bool;
    let shapes: [(&'static Regex, Test); 6] = [
        (&PRIVATE_KEYS, |_| true),
        (&TOKENS, |_| true),
        (&USERINFO, |found| found.name("port").is_none()),
        (&ASSIGNMENTS, assigns_secret),
        (&AUTHORIZATION, |_| true),
        (&SCHEMES, |found| !is_prose(&found["value"])),
    ];
    shapes.into_iter().flat_map(move |(shape, is_secret)| {
        let secrets = shape.captures_iter(text).filter(is_secret);
        secrets.filter_map(|found| Some(found.name("value")?.range()))
    })
}

/// `text` with one mark for each place, or for each run of places that overlap.
fn hide(text: &str, places: impl Iterator<Item = Range<usize>>) -> String {
    let mut places: Vec<_> = places.collect();
    places.sort_unstable_by_key(|place| place.start);
    let (mut kept, mut from) = (String::with_capacity(text.len()), 0);
    for place in places {
        if place.start >= from {
            kept.extend([&text[from..place.start], MARK]);
        }
        from = from.max(place.end);
    }
    kept + &text[from..]
}

fn assigns_secret(found: &Captures) -> bool {
    let (name, sign, value) = (&found["name"], &found["sign"], found["value"].trim_end());
    // "- Token: it expires too soon" is a sentence, as most lines of a list or a note are.
    let is_sentence = !found["marks"].trim().is_empty()
        && name.contains(char::is_lowercase)
        && value.contains(' ');
    // `token::Kind` and `token == other` are code.
    let is_operator = value.starts_with(sign);
    // Test runners and reports start lines with `PASS:`, `pass_count:` and `auth:`.
    let lower = name.to_ascii_lowercase();
    let is_label = sign == ":"
        && (name == "PASS"
            || name.starts_with("MAESTRI_REPLY_")
            || (lower.starts_with("pass_") && value.parse::<f64>().is_ok())
            || (["pass", "auth", "pat"].contains(&&*lower) && value.contains(' ')));
    is_secret_name(name) && !is_sentence && !is_operator && !is_label
}

/// Whether the word after `bearer` or `basic` reads as a word, as in "basic validation".
fn is_prose(word: &str) -> bool {
    word.trim_end_matches('.').split(['-', '/']).all(|part| {
        let mut rest = part.chars().skip(1);
        part.len() < 20
            && part.chars().all(|c| c.is_ascii_alphabetic())
            && (rest.clone().all(char::is_lowercase) || rest.all(char::is_uppercase))
    })
}
