use maestro::agent::Block;
use serde_json::json;

use super::{Harness, PNG};

pub async fn shown(
    content: impl AsRef<[u8]>,
    offset: Option<usize>,
    limit: Option<usize>,
) -> String {
    let harness = Harness::new();
    harness.sandbox.write("file", content);
    harness
        .text(
            "Read",
            json!({"file_path": "$W/file", "offset": offset, "limit": limit}),
        )
        .await
}

#[tokio::test]
async fn a_file_reads_the_same_however_it_was_saved() {
    let utf16: Vec<u8> = "\u{feff}é\r\n\r\nb"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = ["é\n\nb\n", "é\n\nb", "é\r\n\r\nb\r\n", "\u{feff}é\n\nb\n"].map(str::as_bytes);
    for content in texts.into_iter().chain([&*utf16]) {
        assert_eq!(
            shown(content, None, None).await,
            "     1\té\n     2\t\n     3\tb\n"
        );
    }
}

#[tokio::test]
async fn says_when_the_view_is_partial_empty_or_past_the_end() {
    let view = |offset, limit| shown("a\nb\nc\n", Some(offset), Some(limit));
    assert_eq!(
        view(2, 1).await,
        "     2\tb\n[Showing lines 2-2 of 3. Go on with offset 3.]"
    );
    assert_eq!(
        view(3, usize::MAX).await,
        "     3\tc\n[Showing lines 3-3 of 3.]"
    );
    assert_eq!(
        view(4, 1).await,
        "[Offset 4 is past the end: the file has 3 line(s).]"
    );
    assert_eq!(view(0, 0).await, view(1, 3).await);
    assert_eq!(shown("", None, None).await, "[The file is empty.]");
    let long = shown("x\n".repeat(2001), None, None).await;
    assert!(long.ends_with("  2000\tx\n[Showing lines 1-2000 of 2001. Go on with offset 2001.]"));
}

#[tokio::test]
async fn cuts_a_line_at_2000_characters() {
    let line = "é".repeat(2000);
    let expected = format!("     1\t{line}\n     2\t{line} [line cut]\n");
    assert_eq!(
        shown(format!("{line}\n{line}é"), None, None).await,
        expected
    );
}

#[tokio::test]
async fn other_encodings_are_shown_with_a_warning() {
    let text = shown(b"caf\xe9\n", None, None).await;
    assert!(
        text.starts_with("     1\tcaf\u{fffd}\n[The file is not UTF-8"),
        "{text}"
    );
}

#[tokio::test]
async fn refuses_what_is_not_text_without_blocking() {
    let harness = Harness::new();
    harness.sandbox.sh(
        "",
        r"mkfifo fifo; printf 'a\0b' > binary; ln -s gone dangling; truncate -s 10485761 big",
    );
    for (path, cause) in [
        ("$W/fifo", "not a regular file"),
        ("/dev/null", "not a regular file"),
        ("$W/binary", "binary"),
        ("$W/big", "larger than 10 MiB"),
        ("$W/home", "Glob"),
        ("$W/dangling", "No such file"),
        ("home/.gitconfig", "absolute"),
    ] {
        harness
            .refuses("Read", json!({"file_path": path}), cause)
            .await;
    }
}

#[tokio::test]
async fn images_are_known_by_content_and_not_by_name() {
    let harness = Harness::new();
    for (bytes, kind) in [
        (PNG, "image/png"),
        (b"\xff\xd8\xff\xe0", "image/jpeg"),
        (b"GIF89a\0", "image/gif"),
        (b"RIFF\0\0\0\0WEBPVP8 ", "image/webp"),
    ] {
        harness.sandbox.write("picture.png", bytes);
        let output = harness
            .call("Read", json!({"file_path": "$W/picture.png"}))
            .await;
        assert_eq!(output.content[1], Block::image(kind, bytes));
    }
    harness.sandbox.write("picture.png", "text");
    assert_eq!(
        harness
            .text("Read", json!({"file_path": "$W/picture.png"}))
            .await,
        "     1\ttext\n"
    );
}

/// A PDF with a page for each list of drawing commands. `/Loop` is a form that draws itself.
#[tokio::test]
async fn long_lines_end_the_output_early_with_the_way_to_go_on() {
    let text = shown(format!("{}\n", "x".repeat(1999)).repeat(2000), None, None).await;
    assert!(
        text.len() < 270_000
            && text.ends_with("[Showing lines 1-131 of 2000. Go on with offset 132.]")
    );
}
