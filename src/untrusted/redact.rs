//! Removing secrets from text, while leaving ordinary words alone.

use std::cmp::Reverse;
use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};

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

static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x-u) \b (?:
            (?: github_pat_ | gh[pousr]_ | glpat- ) [\w-]{6,}
          | npm_ [A-Za-z0-9]{16,}
          | sk- (?: [\w-]{20,} | [\w-]{6,} \d [\w-]* | [\w-]* \d [\w-]{6,} )
          | AKIA [A-Z0-9]{16}
          | eyJ [\w-]{4,} \. [\w-]{4,} \. [\w-]*
        )",
    )
});
static PRIVATE_KEYS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z)")
});
static USERINFO: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"://[^ \t\n/:@]*:(?<port>[0-9]+[?#])?[^ \t\n/]+@"));
/// A line may start with its number, or with the mark of a diff, a list or a quote.
static ASSIGNMENTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?mx) ^ (
            (?<marks> (?: [\x20\t│|>+*-] | [0-9]+ [\x20\t:│|→] )* ) (?: export [\x20\t]+ )?
            ["']? (?<name> [A-Za-z_][A-Za-z0-9_-]* ) ["']? [\x20\t]* (?<sign> [=:] ) [\x20\t]*
        ) (?<value> [^\x20\t\n] .* ) $"#,
    )
});
static AUTHORIZATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"((?i-u:\bauthorization)["']?[ \t]*[:=][ \t]*)[^ \t\n].*"#));
static SCHEMES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)\b((?:bearer|basic)[ \t]+)([\w.~+/=-]{6,})"));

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
    /// Longest first, so that a secret which holds another goes whole.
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
        let secret = secret.trim();
        if secret.len() >= 4 && secret.to_ascii_lowercase().parse::<bool>().is_err() {
            self.secrets.push(secret.to_owned());
            self.secrets.sort_by_key(|secret| Reverse(secret.len()));
        }
        self
    }

    /// `text` with each secret replaced by `[REDACTED]`.
    #[must_use]
    pub fn redact(&self, text: &str) -> String {
        let text = self
            .secrets
            .iter()
            .fold(text.to_owned(), |text, secret| remove(&text, secret));
        let text = PRIVATE_KEYS.replace_all(&text, MARK);
        let text = TOKENS.replace_all(&text, MARK);
        let text = USERINFO.replace_all(&text, |found: &Captures| match found.name("port") {
            Some(_) => found[0].to_owned(),
            None => format!("://{MARK}@"),
        });
        let text = ASSIGNMENTS.replace_all(&text, |found: &Captures| {
            hide_if(assigns_secret(found), found)
        });
        let text = AUTHORIZATION.replace_all(&text, |found: &Captures| hide_if(true, found));
        let text = SCHEMES.replace_all(&text, |found: &Captures| {
            hide_if(!is_prose(&found[2]), found)
        });
        text.into_owned()
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor").finish_non_exhaustive()
    }
}

fn remove(text: &str, secret: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut from = 0;
    for (start, _) in text.match_indices(secret) {
        let end = start + secret.len();
        let inside_word = text[..start].ends_with(char::is_alphanumeric)
            || text[end..].starts_with(char::is_alphanumeric);
        if secret.len() >= DISTINCTIVE || !inside_word {
            kept.push_str(&text[from..start]);
            kept.push_str(MARK);
            from = end;
        }
    }
    kept + &text[from..]
}

/// The match, with everything after its first group hidden if `hide` says so.
fn hide_if(hide: bool, found: &Captures) -> String {
    if hide {
        format!("{}{MARK}", &found[1])
    } else {
        found[0].to_owned()
    }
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
