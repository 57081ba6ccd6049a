//! Comments in JSON, which some hosts allow in their settings.

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};
use serde_json::Value;

use crate::untrusted;

/// The value in `text`, with or without comments. It is null if there is none.
#[must_use]
pub fn parse(text: &str) -> Value {
    untrusted::from_json(blanked(text).as_bytes()).unwrap_or_default()
}

/// `text` with a space for each byte of a comment, but for its line breaks. From a fault in the
/// text onwards it is left as it is, for a parser to report.
#[must_use]
pub fn blanked(text: &str) -> String {
    let mut bare = String::with_capacity(text.len());
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    while let Ok(Some(token)) = scanner.scan() {
        if matches!(token, Token::CommentLine(_) | Token::CommentBlock(_)) {
            let (start, end) = (scanner.token_start(), scanner.token_end());
            bare.push_str(&text[bare.len()..start]);
            bare.extend(text[start..end].bytes().map(|byte| match byte {
                b'\r' | b'\n' => char::from(byte),
                _ => ' ',
            }));
        }
    }
    bare.push_str(&text[bare.len()..]);
    bare
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::install::{BinDir, Edit, Hook, HookFormat};

    const TOKENS: [&str; 4] = [
        "{ }",
        r#"{ "a" : "//é" , "b" : [ 1 ] }"#,
        r#"{ "hooks" : { } , "b" : 1 }"#,
        r#"{ "hooks" : { "Stop" : [ { "hooks" : [ ] } ] , "Other" : [ ] } }"#,
    ];
    const GAPS: [&str; 9] = [
        "",
        " ",
        "\n",
        "\r\n\t",
        "/*§, }*/",
        " // § \"é \n",
        "\n  //§\r\n",
        "/* §\n * ] */",
        "\n\n  ",
    ];

    #[test]
    fn only_comments_are_blanked() {
        assert_eq!(blanked("{\"é//\":/*é\n*/1}//x"), "{\"é//\":    \n  1}   ");
    }

    proptest! {
        #[test]
        fn an_edit_keeps_each_comment_and_can_be_undone(
            tokens in prop::sample::select(&TOKENS[..]),
            gaps in prop::collection::vec(prop::sample::select(&GAPS[..]), 24),
        ) {
            let before: String = gaps.iter().zip(tokens.split(' ').chain([""])).flat_map(|(gap, token)| [*gap, token]).collect();
            let format = HookFormat { allows_comments: true, ..HookFormat::standard("h") };
            let (hook, bin_dir) = (Hook::new(format, ("Stop", 1)), BinDir::at("/bin"));
            let wired = hook.add(&before, &bin_dir).unwrap();
            prop_assert_eq!(hook.find(&wired).unwrap(), Some(bin_dir));
            prop_assert_eq!(wired.matches('§').count(), before.matches('§').count());

            let after = hook.remove(&wired, &before).unwrap();
            let dense = |text: &str| text.split_whitespace().collect::<String>();
            prop_assert_eq!(dense(&after), dense(&before));
            prop_assert_eq!(dense(&blanked(&after)), dense(&blanked(&before)));
        }
    }
}
