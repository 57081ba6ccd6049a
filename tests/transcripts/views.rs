//! Every view of every real log.

use serde_json::json;

use crate::logs::{self, Claude, REAL, each, json_of, machine, pick, sessions};
use crate::support::sandbox::{Sandbox, fixture};

#[test]
fn counts_match_what_happened_in_each_real_session() {
    let expected = [
        (
            logs::CLAUDE_HEADLESS,
            json!(["claude", 2, 1, 2, 7, 1, 1620]),
        ),
        (
            logs::CLAUDE_INTERACTIVE,
            json!(["claude", 5, 3, 1, 3, 1, 1620]),
        ),
        (logs::CLAUDE_SUBAGENT, json!(["claude", 0, 0, 0, 0, 0, 180])),
        (logs::CODEX_SCRIPT, json!(["codex", 1, 0, 1, 2, 2, 440])),
        (logs::CODEX_DIRECT, json!(["codex", 2, 1, 0, 3, 2, 90560])),
        (logs::DROID, json!(["droid", 1, 0, 1, 2, 2, 440])),
        (logs::PI_HEADLESS, json!(["pi", 1, 0, 3, 6, 2, 1790])),
        (logs::PI_INTERACTIVE, json!(["pi", 5, 0, 0, 0, 0, 770])),
    ];
    let fields = [
        "agent",
        "human_messages",
        "nudges",
        "continuations",
        "tool_calls",
        "tool_errors",
        "tokens/total",
    ];
    let sandbox = Sandbox::new();
    for (name, counts) in expected {
        let session = json_of(&sandbox, &[fixture(name).to_str().unwrap()]);
        assert_eq!(pick(&session, &fields), counts, "{name}");
        assert_eq!(session["skipped_lines"], 0, "{name}");
    }
}

#[test]
fn each_real_session_reads_well() {
    let sandbox = machine();
    let mut shown = String::new();
    for (_, place) in REAL {
        let path = format!("home/{place}");
        shown += &sessions(&sandbox, &[&path]).stdout;
        shown += &sessions(&sandbox, &[&path, "--timeline", "--errors", "--todos"]).stdout;
        shown.push('\n');
    }
    insta::assert_snapshot!(shown);
}

#[test]
fn the_views_of_many_sessions_read_well() {
    let sandbox = machine();
    let shown = ["--list", "--nudges"].map(|view| sessions(&sandbox, &[view]).stdout);
    insta::assert_snapshot!(shown.join("\n"));
}

#[test]
fn the_json_of_a_session_is_stable() {
    insta::assert_snapshot!(sessions(&machine(), &["01a2ae12-fa73", "--json"]).stdout);
}

#[test]
fn recent_is_the_session_of_each_agent_that_was_active_last() {
    let recent = json_of(&machine(), &["--recent"]);
    let titles = [
        "First question",
        "Add b.txt and commit it",
        "List the files",
        "Commit the change",
    ];
    assert_eq!(
        each(&recent, "agent"),
        json!(["pi", "droid", "claude", "codex"])
    );
    assert_eq!(each(&recent, "title"), json!(titles));
}

#[test]
fn markup_escapes_and_secrets_in_a_log_stay_harmless_in_every_view() {
    const HOSTILE: &str = "\"><script>alert(1)</script>\u{1b}]0;title\u{7}\u{1b}[2J\u{9b}\u{202e} \
        ghp_abcdefghij0123456789";
    let mut sandbox = Sandbox::new();
    sandbox.set("CLICOLOR_FORCE", "1");
    let mut log = Claude::new("s1", "2026-12-01T10:00:00Z")
        .person(HOSTILE)
        .says(HOSTILE)
        .calls(HOSTILE, &json!({"path": HOSTILE}), Err(HOSTILE))
        .calls(
            "TodoWrite",
            &json!({"todos": [{"content": HOSTILE}]}),
            Ok(json!({})),
        );
    log.cwd = "/home/<script>\u{1b}[2J";
    log.save(&sandbox);

    let views: [&[&str]; 5] = [
        &["--list"],
        &["s1"],
        &["s1", "--timeline", "--errors", "--todos"],
        &["s1", "--json"],
        &["--html", "page.html"],
    ];
    let mut shown = views.map(|view| sessions(&sandbox, view).stdout).concat();
    assert!(shown.contains("<script>alert(1)</script> [REDACTED]"));
    let page = sandbox.read("page.html");
    assert!(page.contains("&quot;&gt;&lt;script&gt;alert(1)"));
    assert!(!page.contains("<script"));
    shown += &page;
    for harm in [
        "\u{1b}]",
        "\u{1b}[2J",
        "\u{7}",
        "\u{9b}",
        "\u{202e}",
        "ghp_",
    ] {
        assert!(!shown.contains(harm), "{harm:?}");
    }
}

#[test]
fn the_page_stands_alone_and_holds_each_timeline() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = machine();
    let ran = sessions(&sandbox, &["--html", "page.html"]);
    assert_eq!((&*ran.stdout, &*ran.stderr), ("", "Wrote page.html\n"));
    let mode = sandbox.path("page.html").metadata().unwrap().permissions();
    assert_eq!(mode.mode() & 0o777, 0o600);

    let page = sandbox.read("page.html");
    assert_eq!(page.matches("<details").count(), 7);
    assert_eq!(page.matches("<li class=nudge>").count(), 5);
    assert_eq!(page.matches("<li class=gate>").count(), 8);
    assert!(page.contains("<b>Bash</b><p>sleep 4</p><span>4.1 s</span>"));
    assert!(page.contains("<samp>soft failure</samp>"));
    for outside in ["src=", "href=", "url(", "@import", "NaN"] {
        assert!(!page.contains(outside), "{outside}");
    }
}

#[test]
fn a_page_that_cannot_be_written_is_an_error() {
    let ran = sessions(&machine(), &["--html", "missing/page.html"]);
    assert_eq!(ran.code, Some(2));
    assert!(
        ran.stderr
            .starts_with("maestro: cannot write missing/page.html: No such file")
    );
}
