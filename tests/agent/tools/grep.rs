use serde_json::{Value, json};

use super::{Harness, in_bounded_memory};
use crate::support::sandbox::Sandbox;

/// Works in `t`, and with no `PATH`, so without `rg`.
fn tree(script: &str) -> Harness {
    let mut sandbox = Sandbox::new();
    sandbox.sh("", &format!("git init -q t; cd t\n{script}"));
    sandbox.set("PATH", "");
    let cwd = sandbox.path("t");
    Harness::of(sandbox, |agent| agent.cwd(cwd))
}

fn sample() -> Harness {
    tree(
        r"mkdir src; printf 'one\ntwo cat cat\nthree\nfour\nfive Cat\n' > a.txt; echo cat > src/b.rs
        echo '*.log' > .gitignore; echo cat > c.log; echo cat > .hidden; printf 'cat\0' > binary
        ln -s a.txt link; ln -s src linked; mkfifo fifo",
    )
}

async fn grep(harness: &Harness, input: Value) -> String {
    harness.text("Grep", input).await.replace("$W/t/", "")
}

async fn content(harness: &Harness, mut input: Value) -> String {
    input["output_mode"] = "content".into();
    grep(harness, input).await
}

#[tokio::test]
async fn the_three_modes_skip_what_ripgrep_skips() {
    let harness = sample();
    assert_eq!(
        harness.text("Grep", json!({"pattern": "cat"})).await,
        "$W/t/a.txt\n$W/t/src/b.rs\n"
    );
    for (mode, lines) in [
        ("files_with_matches", "a.txt\nsrc/b.rs\n"),
        ("content", "a.txt:2:two cat cat\nsrc/b.rs:1:cat\n"),
        ("count", "a.txt:1\nsrc/b.rs:1\n"),
    ] {
        assert_eq!(
            grep(&harness, json!({"pattern": "c[a-z]t", "output_mode": mode})).await,
            lines
        );
        assert_eq!(
            grep(&harness, json!({"pattern": "dog", "output_mode": mode})).await,
            "No matches.\n"
        );
    }
}

#[tokio::test]
async fn path_glob_and_type_choose_the_files() {
    let harness = sample();
    for (key, value, files) in [
        ("path", "$W/t/src", "src/b.rs\n"),
        ("path", "$W/t/.hidden", ".hidden\n"),
        ("path", "$W/t/c.log", "c.log\n"),
        ("path", "$W/t/link", "link\n"),
        ("path", "$W/t/linked", "linked/b.rs\n"),
        ("glob", "*.{rs,go}", "src/b.rs\n"),
        ("glob", "src/*", "src/b.rs\n"),
        ("glob", "!*.rs", "a.txt\n"),
        ("type", "rust", "src/b.rs\n"),
    ] {
        assert_eq!(
            grep(&harness, json!({"pattern": "cat", key: value})).await,
            files,
            "{value}"
        );
    }
    let binary = content(&harness, json!({"pattern": "cat", "path": "$W/t/binary"})).await;
    assert!(
        binary.starts_with("binary: binary file matches"),
        "{binary}"
    );
}

#[tokio::test]
async fn flags_mean_what_they_mean_to_ripgrep() {
    let harness = sample();
    for (input, lines) in [
        (json!({"pattern": "FIVE", "-i": true}), "a.txt:5:five Cat\n"),
        (json!({"pattern": "one", "-n": false}), "a.txt:one\n"),
        (
            json!({"pattern": "three", "-A": 1}),
            "a.txt:3:three\na.txt-4-four\n",
        ),
        (
            json!({"pattern": "four", "-B": 1}),
            "a.txt-3-three\na.txt:4:four\n",
        ),
        (
            json!({"pattern": "four", "-A": 0, "-B": 3, "-C": 1}),
            "a.txt-3-three\na.txt:4:four\na.txt-5-five Cat\n",
        ),
        (
            json!({"pattern": "one|five|^cat", "-A": 1}),
            "a.txt:1:one\na.txt-2-two cat cat\n--\na.txt:5:five Cat\n--\nsrc/b.rs:1:cat\n",
        ),
        (
            json!({"pattern": "c.t", "-o": true}),
            "a.txt:2:cat\na.txt:2:cat\nsrc/b.rs:1:cat\n",
        ),
        (
            json!({"pattern": "three.four", "multiline": true}),
            "a.txt:3:three\na.txt:4:four\n",
        ),
        (json!({"pattern": "three.four"}), "No matches.\n"),
    ] {
        assert_eq!(content(&harness, input.clone()).await, lines, "{input}");
    }
    let counted = grep(
        &harness,
        json!({"pattern": "cat", "-o": true, "output_mode": "count"}),
    )
    .await;
    assert_eq!(counted, "a.txt:2\nsrc/b.rs:1\n");
}

#[tokio::test]
async fn files_match_however_they_were_saved() {
    let harness = tree(
        r"printf 'é\r\nb\r\n' > crlf; printf '\xef\xbb\xbfé' > bom; printf '\xff\xfe\xe9\0\r\0\n\0' > utf16",
    );
    for multiline in [false, true] {
        let lines = content(&harness, json!({"pattern": "^é$", "multiline": multiline})).await;
        assert_eq!(lines, "bom:1:é\ncrlf:1:é\nutf16:1:é\n");
    }
}

#[tokio::test]
async fn pages_follow_the_order_of_the_paths() {
    let harness =
        tree("for d in {10..29}; do mkdir $d; for f in {10..29}; do echo x > $d/$f; done; done");
    let all: Vec<_> = (10..30)
        .flat_map(|d| (10..30).map(move |f| format!("{d}/{f}\n")))
        .collect();
    let page = |offset: usize, limit: Option<usize>| {
        grep(
            &harness,
            json!({"pattern": "x", "offset": offset, "head_limit": limit}),
        )
    };
    let cut = |next| format!("[Cut. Go on with offset {next}, or narrow the search.]\n");
    assert_eq!(page(0, None).await, all[..250].concat() + &cut(250));
    assert_eq!(page(39, Some(2)).await, all[39..41].concat() + &cut(41));
    assert_eq!(page(150, None).await, all[150..].concat());
    assert_eq!(page(0, Some(0)).await, all.concat());
    assert_eq!(
        page(400, None).await,
        "[Offset 400 is past the last match.]\n"
    );
}

#[tokio::test]
async fn output_stops_at_a_megabyte_in_bounded_memory() {
    in_bounded_memory(40, async {
        let harness = tree(
            "yes $(printf %0200d 0) | head -c 20000000 > a; for n in {1..50}; do ln a a$n; done",
        );
        let input = json!({"pattern": "0", "output_mode": "content", "head_limit": 0});
        let text = harness.call("Grep", input).await.text();
        let (lines, note) = text.split_once("[Cut. Go on with offset ").unwrap();
        assert!((999_000..=1_000_000).contains(&lines.len()));
        assert!(note.starts_with(&format!("{},", lines.lines().count())));
    })
    .await;
}

#[tokio::test]
async fn a_long_line_is_cut_and_one_past_the_buffer_is_reported() {
    let harness = tree("printf x%03000d 0 > long; head -c 70000000 /dev/zero | tr '\\0' y > huge");
    let text = content(&harness, json!({"pattern": "x"})).await;
    let (line, note) = text.split_once('\n').unwrap();
    assert_eq!(
        line,
        format!(
            "long:1:x{} [... omitted end of long line]",
            "0".repeat(1999)
        )
    );
    assert!(
        note.starts_with("[1 path(s) could not be searched, such as huge: "),
        "{note}"
    );
}

#[tokio::test]
async fn wrong_input_names_the_fault() {
    let harness = sample();
    for (input, cause) in [
        (json!({"pattern": "("}), "unclosed group"),
        (json!({"pattern": r"a\nb"}), "set multiline"),
        (json!({"pattern": "a", "type": "klingon"}), "klingon"),
        (json!({"pattern": "a", "glob": "{"}), "unclosed"),
        (
            json!({"pattern": "a", "output_mode": "lines"}),
            "files_with_matches",
        ),
        (json!({"pattern": "a", "path": "src"}), "absolute"),
        (json!({"pattern": "a", "path": "$W/t/fifo"}), "regular file"),
    ] {
        harness.refuses("Grep", input, cause).await;
    }
}
