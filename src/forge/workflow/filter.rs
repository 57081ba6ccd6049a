//! The patterns with which a workflow chooses its branches and its paths. They are not quite globs:
//! `?` and `+` repeat the character before them, as in a regular expression.

use regex::{RegexSet, RegexSetBuilder};

/// Compiling takes time and memory that grow faster than the patterns' length.
const MAX_BYTES: usize = 32 << 10;

/// A list of patterns, of which the last that matches decides. `!` makes an exception.
pub struct Filter {
    patterns: RegexSet,
    is_exception: Vec<bool>,
}

impl Filter {
    /// `None` if a pattern is not valid, or they are too long.
    pub fn new(patterns: &[&str]) -> Option<Self> {
        if patterns.iter().map(|each| each.len() + 1).sum::<usize>() > MAX_BYTES {
            return None;
        }
        let expressions = patterns
            .iter()
            .map(|pattern| expression(pattern.strip_prefix('!').unwrap_or(pattern)));
        Some(Self {
            patterns: RegexSetBuilder::new(expressions).build().ok()?,
            is_exception: patterns.iter().map(|each| each.starts_with('!')).collect(),
        })
    }

    pub fn matches(&self, name: &str) -> bool {
        let last = self.patterns.matches(name).into_iter().next_back();
        last.is_some_and(|index| !self.is_exception[index])
    }
}

fn expression(pattern: &str) -> String {
    let mut expression = String::from("(?s)^");
    let mut characters = pattern.chars().peekable();
    let literal = |character: char| regex::escape(character.encode_utf8(&mut [0; 4]));
    while let Some(character) = characters.next() {
        match character {
            '*' if characters.next_if_eq(&'*').is_none() => expression.push_str("[^/]*"),
            '*' if characters.next_if_eq(&'/').is_some() => expression.push_str("(?:.*/)?"),
            '*' => expression.push_str(".*"),
            '?' | '+' => expression.push(character),
            '[' => {
                expression.push('[');
                expression.extend(characters.by_ref().take_while(|inner| *inner != ']'));
                expression.push(']');
            }
            '\\' => expression.extend(characters.next().map(literal)),
            _ => expression.push_str(&literal(character)),
        }
    }
    expression + "$"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_pattern_matches_what_it_should() {
        for (patterns, matched, unmatched) in [
            ("main", "main", "main2 a/main"),
            ("feature/*", "feature/a", "feature/a/b feature"),
            ("feature/**", "feature/a feature/a/b", "features/a"),
            ("**.js", "a.js src/a.js", "ajs a.jsx"),
            ("**/README.md", "README.md a/b/README.md", "xREADME.md"),
            ("docs/**/*.md", "docs/a.md docs/b/c.md", "a/docs/a.md"),
            ("*.jsx?", "a.js a.jsx", "a.jsxx a/b.js"),
            ("v[12].[0-9]+", "v1.10 v2.0", "v3.0 v1."),
            (r"a\+(b)", "a+(b)", "aab"),
            (
                "*.md !README* README.en.md",
                "a.md README.en.md",
                "README.md",
            ),
        ] {
            let filter = Filter::new(&patterns.split(' ').collect::<Vec<_>>()).unwrap();
            for name in matched.split(' ') {
                assert!(filter.matches(name), "{patterns} {name}");
            }
            for name in unmatched.split(' ') {
                assert!(!filter.matches(name), "{patterns} {name}");
            }
        }
    }
}
