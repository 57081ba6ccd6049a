use serde_json::{Value, json};

use super::Harness;
use crate::support::sandbox::Sandbox;

/// Works in `t`, which is no repository.
fn tree() -> Harness {
    let sandbox = Sandbox::new();
    sandbox.sh(
        "",
        r"mkdir -p t/src/deep t/out t/.hidden 't/[id]'; cd t
        printf '\xef\xbb\xbfout/\r\n# a comment\r\n*.log\r\n' > .gitignore
        touch a.rs b.ts c.log src/d.rs src/e.log src/deep/f.rs out/g.rs .hidden/h.rs '[id]/i.ts'
        ln -s src linked; ln -s a.rs alias.txt; ln -s gone dangling.txt",
    );
    let cwd = sandbox.path("t");
    Harness::of(sandbox, |agent| agent.cwd(cwd))
}

/// The paths below `t`, by name.
async fn found(harness: &Harness, input: Value) -> String {
    let mut paths: Vec<String> =
        serde_json::from_value(harness.json("Glob", input).await["paths"].take()).unwrap();
    paths.sort();
    paths.join(" ").replace("$W/t/", "")
}

#[tokio::test]
async fn patterns_match_files_hidden_but_not_ignored() {
    let harness = tree();
    for (pattern, paths) in [
        ("*", ".gitignore a.rs alias.txt b.ts"),
        ("**/*.rs", ".hidden/h.rs a.rs src/d.rs src/deep/f.rs"),
        ("*/*.rs", ".hidden/h.rs src/d.rs"),
        ("./src/**", "src/d.rs src/deep/f.rs"),
        ("?.{rs,ts}", "a.rs b.ts"),
        ("[b-z].*", "b.ts"),
        ("{a.rs,src/deep/*}", "a.rs src/deep/f.rs"),
        ("src/d.rs", "src/d.rs"),
        (r"\[id\]/*", "[id]/i.ts"),
        ("$W/t/out/../src/*", "src/d.rs"),
        ("nowhere/*", ""),
    ] {
        assert_eq!(
            found(&harness, json!({"pattern": pattern})).await,
            paths,
            "{pattern}"
        );
    }
}

#[tokio::test]
async fn path_moves_the_root_and_no_ignore_lifts_the_filter() {
    let harness = tree();
    assert_eq!(
        found(&harness, json!({"pattern": "*", "path": "$W/t/src"})).await,
        "src/d.rs"
    );
    let input = json!({"pattern": "**/{*.log,g.rs}", "no_ignore": true});
    assert_eq!(found(&harness, input).await, "c.log out/g.rs src/e.log");
}

#[tokio::test]
async fn a_repository_hides_its_git_directory_and_ignores_the_rules_above_it() {
    let harness = tree();
    harness
        .sandbox
        .sh("", "echo '*' > .gitignore; git init -q t");
    assert_eq!(
        found(&harness, json!({"pattern": "**/{HEAD,a.rs}"})).await,
        "a.rs"
    );
    assert_eq!(
        found(&harness, json!({"pattern": "**/HEAD", "no_ignore": true})).await,
        ".git/HEAD"
    );
}

#[tokio::test]
async fn lists_the_newest_first_and_at_most_10000() {
    let harness = Harness::new();
    harness.sandbox.sh(
        "",
        "touch -d 2001-01-01 a.x; touch -d 2003-01-01 b.x; touch -d 2002-01-01 c.x",
    );
    let all = json!({"ok": true, "count": 3, "paths": ["$W/b.x", "$W/c.x", "$W/a.x"]});
    assert_eq!(harness.json("Glob", json!({"pattern": "*.x"})).await, all);
    harness.sandbox.sh("", "touch {1..9998}.x");
    let cut = harness.json("Glob", json!({"pattern": "*.x"})).await;
    assert_eq!(
        [&cut["count"], &cut["truncated"], &cut["paths"][9999]],
        [&json!(10_000), &json!(true), &json!("$W/c.x")]
    );
}

#[tokio::test]
async fn wrong_input_names_the_fault() {
    let harness = tree();
    let huge = "?".repeat(400_000);
    for (pattern, path, cause) in [
        (&*huge, "$W", "NFA"),
        ("[a", "$W", "unclosed"),
        ("", "$W", "empty"),
        ("../*", "$W/t", ".."),
        ("*", "src", "absolute"),
        ("*", "$W/gone", "No such"),
    ] {
        harness
            .refuses("Glob", json!({"pattern": pattern, "path": path}), cause)
            .await;
    }
}
