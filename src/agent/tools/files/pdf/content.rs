//! Reducing a page's content to the operations that place text. A map is nearly all lines and fills.

use memchr::memmem;

/// The operators for text, for the coordinates that it stands in, and for forms, which may hold more.
const KEPT: [&[u8]; 20] = [
    b"BT", b"ET", b"Tc", b"Tw", b"Tz", b"TL", b"Tf", b"Ts", b"Td", b"TD", b"Tm", b"T*", b"Tj",
    b"TJ", b"'", b"\"", b"q", b"Q", b"cm", b"Do",
];
/// Far deeper than real files nest their states.
const MAX_TRACKED_STATES: usize = 1024;

/// The operations of `content` that place text, one on a line.
#[must_use]
pub fn text_operations(content: &[u8]) -> Vec<u8> {
    let mut kept = Vec::new();
    // For each `q` that is open, where it stands in `kept`, and how many marks were made before it.
    let (mut saved_states, mut marks) = (Vec::new(), 0);
    let (mut start, mut at) = (0, 0);
    while at < content.len() {
        let token = &content[at..at + token_length(&content[at..])];
        at += token.len();
        if at - token.len() == start && (is_space(token[0]) || token[0] == b'%') {
            start = at;
        }
        if !is_operator(token) {
            continue;
        }
        let operation = &content[start..at];
        if token == b"ID" {
            at += inline_image_length(&content[at..]);
        }
        start = at;
        match token {
            b"q" if saved_states.len() < MAX_TRACKED_STATES => {
                saved_states.push((kept.len(), marks));
            }
            // A map saves and restores the state around each of its shapes, to no effect on text.
            b"Q" => {
                if let Some((length, marks_before)) = saved_states.pop()
                    && marks == marks_before
                {
                    kept.truncate(length);
                    continue;
                }
            }
            b"q" | b"BT" | b"ET" | b"Tj" | b"TJ" | b"'" | b"\"" | b"Do" => marks += 1,
            _ => {}
        }
        if KEPT.contains(&token) {
            kept.extend_from_slice(operation);
            kept.push(b'\n');
        }
    }
    kept
}

fn is_space(byte: u8) -> bool {
    byte == 0 || byte.is_ascii_whitespace()
}

fn is_regular(byte: u8) -> bool {
    !is_space(byte) && !b"()<>[]{}/%".contains(&byte)
}

fn is_operator(token: &[u8]) -> bool {
    let starts_like_one = token[0].is_ascii_alphabetic() || b"'\"".contains(&token[0]);
    starts_like_one && !matches!(token, b"true" | b"false" | b"null")
}

/// The length of the token that `rest` starts with, which is at least 1.
fn token_length(rest: &[u8]) -> usize {
    let run =
        |is_part: fn(u8) -> bool| 1 + rest[1..].iter().take_while(|byte| is_part(**byte)).count();
    match rest {
        [b'(', ..] => string_length(rest),
        [b'<', b'<', ..] => 2,
        [b'<', ..] => run(|byte| byte != b'>'),
        [b'%', ..] => run(|byte| !b"\r\n".contains(&byte)),
        [b'/', ..] => run(is_regular),
        // A number ends where an operator starts, with or without a space.
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] => run(|byte| byte.is_ascii_digit() || byte == b'.'),
        [first, ..] if is_regular(*first) => run(is_regular),
        _ => 1,
    }
}

fn string_length(rest: &[u8]) -> usize {
    let (mut depth, mut is_escaped) = (0_usize, false);
    for (at, byte) in rest.iter().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'(' => depth += 1,
            b')' if depth == 1 => return at + 1,
            b')' => depth -= 1,
            _ => {}
        }
    }
    rest.len()
}

/// An image's bytes run up to an `EI` between spaces.
fn inline_image_length(rest: &[u8]) -> usize {
    let is_gap = |at: usize| rest.get(at).is_none_or(|byte| is_space(*byte));
    let end = memmem::find_iter(rest, b"EI").find(|&at| at > 0 && is_gap(at - 1) && is_gap(at + 2));
    end.map_or(rest.len(), |at| at + 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_places_text_is_kept() {
        for (content, kept) in [
            (
                "0 0 m 9 9 l S BT /F 9 Tf(a)Tj ET",
                "BT\n/F 9 Tf\n(a)Tj\nET\n",
            ),
            (
                r"(a (l) \) S) Tj [<4c> 2 (f)]TJ",
                "(a (l) \\) S) Tj\n[<4c> 2 (f)]TJ\n",
            ),
            (
                "% (a) Tj\n/Span <</Alt (Tj) /A true>> BDC 1 2Td EMC",
                "1 2Td\n",
            ),
            ("BI /W 1 ID (\u{1}EIx EI (b) Tj", "(b) Tj\n"),
            (
                "q 1 0 0 1 5 5 cm q 0 0 m S Q Q q /X Do Q Q",
                "q\n/X Do\nQ\nQ\n",
            ),
            ("(torn", ""),
        ] {
            let reduced = text_operations(content.as_bytes());
            assert_eq!(String::from_utf8(reduced).unwrap(), kept, "{content}");
        }
    }
}
