//! Write and Edit.

use serde_json::{Value, json};

use super::Harness;
use crate::agent;
use crate::support::chat::{Api, Turn};
use crate::support::sandbox::Sandbox;

fn write(path: &str) -> Value {
    json!({"file_path": path, "content": "new"})
}

fn edit(old: &str, new: &str) -> Value {
    json!({"file_path": "$W/file", "old_string": old, "new_string": new})
}

async fn read(harness: &Harness, path: &str) {
    harness.text("Read", json!({"file_path": path})).await;
}

async fn having_read(content: impl AsRef<[u8]>) -> Harness {
    let harness = Harness::new();
    harness.sandbox.write("file", content);
    read(&harness, "$W/file").await;
    harness
}

#[tokio::test]
async fn write_makes_parents_and_counts_bytes() {
    let harness = Harness::new();
    let input = json!({"file_path": "$W/a/./b/../c/file", "content": "é\r\n"});
    assert_eq!(
        harness.text("Write", input).await,
        "Wrote 4 bytes to $W/a/c/file."
    );
    assert_eq!(harness.sandbox.read("a/c/file"), "é\r\n");
    assert_eq!(harness.sandbox.sh("", "find a"), "a\na/c\na/c/file");
    let modes = harness
        .sandbox
        .sh("", "touch plain; stat -c %a plain a/c/file | uniq | wc -l");
    assert_eq!(modes, "1");
}

#[tokio::test]
async fn a_file_is_changed_only_as_it_was_last_seen() {
    let harness = Harness::new();
    harness.sandbox.write("file", "one");
    let calls = [("Write", write("$W/file")), ("Edit", edit("o", "0"))];
    for (tool, input) in calls.clone() {
        harness.refuses(tool, input, "has not been read").await;
    }
    read(&harness, "$W/file").await;
    harness.sandbox.write("file", "two");
    for (tool, input) in calls {
        harness.refuses(tool, input, "has changed since").await;
    }
    assert_eq!(harness.sandbox.read("file"), "two");
}

#[tokio::test]
async fn own_changes_count_as_reads() {
    let harness = Harness::new();
    harness.text("Write", write("$W/file")).await;
    harness.text("Edit", edit("new", "newer")).await;
    harness.text("Edit", edit("er", "est")).await;
    assert_eq!(harness.sandbox.read("file"), "newest");
}

#[tokio::test]
async fn a_read_holds_for_its_session_and_no_other() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("file", "old");
    let overwrite = || {
        [
            Turn::call("Write", write(path.to_str().unwrap())),
            Turn::text("ok"),
        ]
    };
    let look = [
        Turn::call("Read", json!({"file_path": path})),
        Turn::text("ok"),
    ];
    let api = Api::deepseek([look, overwrite(), overwrite()].into_iter().flatten());
    let agent = agent(&sandbox, &api);
    for (session, content) in [("reader", "old"), ("stranger", "old"), ("reader", "new")] {
        agent.query("Go").session_id(session).await.unwrap();
        assert_eq!(sandbox.read("file"), content);
    }
}

#[tokio::test]
async fn a_change_is_a_rename_that_keeps_the_mode_and_the_symlink() {
    let harness = Harness::new();
    let inode = harness.sandbox.sh(
        "",
        "mkdir d; echo old > d/real; chmod 751 d/real; ln -s d/real file; stat -c %i d/real",
    );
    read(&harness, "$W/d/real").await;
    harness.text("Edit", edit("old", "older")).await;
    assert_ne!(harness.sandbox.sh("", "stat -c %i d/real"), inode);
    harness.text("Write", write("$W/file")).await;
    let state = harness
        .sandbox
        .sh("", "readlink file; stat -c %a d/real; ls -A d; cat d/real");
    assert_eq!(state, "d/real\n751\nreal\nnew");
}

#[tokio::test]
async fn refuses_what_a_rename_would_break() {
    let harness = having_read("old").await;
    harness
        .sandbox
        .sh("", "ln file twin; ln -s gone dangling; mkfifo fifo");
    for (path, cause) in [
        ("$W/file", "hard links"),
        ("$W/dangling", "symlink to something that does not exist"),
        (
            "$W/dangling/below",
            "symlink to something that does not exist",
        ),
        ("$W/fifo", "not a regular file"),
        ("$W/home", "directory"),
        ("$W/file/below", "Not a directory"),
        ("file", "absolute"),
    ] {
        harness.refuses("Write", write(path), cause).await;
    }
    assert_eq!(harness.sandbox.read("twin"), "old");
    assert!(!harness.sandbox.path("gone").exists());
}

#[tokio::test]
async fn a_read_only_file_is_as_writable_as_it_is_for_the_shell() {
    let harness = having_read("old").await;
    let shell = harness
        .sandbox
        .sh("", "chmod 444 file; test -w file && echo new || echo old");
    assert_eq!(
        harness.call("Write", write("$W/file")).await.is_error,
        shell == "old"
    );
    assert_eq!(harness.sandbox.read("file"), shell);
}

#[tokio::test]
async fn files_for_credentials_are_refused_also_behind_symlinks() {
    let harness = Harness::new();
    harness.sandbox.sh("", "mkdir .aws elsewhere; ln -s .aws cloud; ln -s elsewhere .gnupg; echo old > .env; ln -s .env file");
    let names = ".env .env.local .ENV .netrc .npmrc .pypirc r/.git/config .ssh/a/b .aws/x .gnupg/x cloud/new/x file a/../.env";
    for name in names.split(' ') {
        harness
            .refuses("Write", write(&format!("$W/{name}")), "credentials")
            .await;
    }
    read(&harness, "$W/file").await;
    harness
        .refuses("Edit", edit("old", "new"), "credentials")
        .await;
    assert_eq!(
        harness
            .sandbox
            .sh("", "cat .env; find .aws elsewhere -mindepth 1"),
        "old"
    );
    for name in [".envrc", "prod.env", "config", ".git/description", "ssh/x"] {
        harness.text("Write", write(&format!("$W/{name}"))).await;
    }
}

#[tokio::test]
async fn edit_shows_three_lines_on_each_side() {
    let harness = having_read("1\n2\n3\n4\n5\n6\n7\n8\n9\n").await;
    assert_eq!(
        harness.text("Edit", edit("5", "$0\n.*")).await,
        "Replaced 1 occurrence(s) in $W/file.\n     2\t2\n     3\t3\n     4\t4\n     5\t$0\n     6\t.*\n     \
         7\t6\n     8\t7\n     9\t8\n"
    );
}

#[tokio::test]
async fn edit_wants_one_literal_occurrence_unless_all_are_meant() {
    let harness = having_read("x x x aaa").await;
    for (old, new, cause) in [
        ("x", "y", "occurs 3 times"),
        ("aa", "y", "occurs 2 times"),
        (".", "y", "is not in it"),
        ("", "y", "empty"),
        ("x", "x", "the same"),
    ] {
        harness.refuses("Edit", edit(old, new), cause).await;
    }
    let mut all = edit("x", "xx");
    all["replace_all"] = true.into();
    assert!(harness.text("Edit", all).await.starts_with("Replaced 3 "));
    assert_eq!(harness.sandbox.read("file"), "xx xx xx aaa");
}

#[tokio::test]
async fn edit_keeps_line_endings_and_the_byte_order_mark() {
    for (before, old, new, after) in [
        (
            "\u{feff}a\r\nb\r\nc\r\n",
            "a\nb",
            "x\ny\nz",
            "\u{feff}x\r\ny\r\nz\r\nc\r\n",
        ),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a\r\nb\r\nc\r\n", "\nb\n", "\n", "a\r\nc\r\n"),
        ("a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"),
        ("a\r\nb\r\n", "a", "x\r\ny", "x\r\ny\r\nb\r\n"),
        ("a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"),
        ("a\rb\n", "b", "c", "a\rc\n"),
    ] {
        let harness = having_read(before).await;
        let shown = harness.text("Edit", edit(old, new)).await;
        assert_eq!(harness.sandbox.read("file"), after);
        assert!(!shown.contains('\u{feff}') && !shown.contains("\r\n"));
    }
}

#[tokio::test]
async fn edit_never_creates_and_never_recodes() {
    let harness = Harness::new();
    harness
        .refuses("Edit", edit("a", "b"), "does not exist")
        .await;
    assert!(!harness.sandbox.path("file").exists());
    having_read(b"caf\xe9")
        .await
        .refuses("Edit", edit("a", "b"), "not UTF-8")
        .await;
}

#[tokio::test]
async fn nothing_grows_past_10_mib() {
    let harness = having_read("x".repeat(100_000)).await;
    let mut all = edit("x", &"y".repeat(1 << 20));
    all["replace_all"] = true.into();
    harness.refuses("Edit", all, "10 MiB").await;
    let input = json!({"file_path": "$W/file", "content": "y".repeat((10 << 20) + 1)});
    harness.refuses("Write", input, "10 MiB").await;
    assert_eq!(harness.sandbox.read("file").len(), 100_000);
}
