//! Every portal and device action, and screenshots.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::maestri::{PNG, SCREENSHOT};
use crate::terminal::{assert_refused, terminal};

/// Runs each action with the given fields, and checks what follows its name on the command line.
fn check_actions(tool: &str, cases: &[(&str, Value, &str)]) {
    let terminal = terminal();
    let mut tried = BTreeSet::new();
    for (actions, fields, tail) in cases {
        for action in actions.split(' ') {
            let mut arguments = fields.clone();
            arguments["action"] = action.into();
            if tail.starts_with("|P") {
                arguments["portal"] = "P".into();
            }
            let output = terminal.call(tool, &arguments);
            assert!(!output.is_error, "{arguments}: {}", output.text);
            let argv = terminal.maestri_calls().pop().unwrap().join("|");
            assert_eq!(argv, format!("portal|{action}{tail}"));
            tried.insert(action.to_owned());
        }
    }
    let tools = terminal.tools().list();
    let tool = tools
        .iter()
        .find(|found| found.name.ends_with(tool))
        .unwrap();
    let offered = tool.parameters["properties"]["action"]["enum"].clone();
    assert_eq!(tried, serde_json::from_value(offered).unwrap());
    assert!(tried.iter().all(|action| tool.description.contains(action)));
}

#[test]
#[rustfmt::skip]
fn web_actions() {
    check_actions("portal", &[
        ("create", json!({"url": "about:blank"}), "|about:blank"),
        ("create", json!({"url": "a:b", "name": "N", "width": 80, "height": 90}), "|a:b|N|--size|80x90"),
        ("info snapshot screenshot close html logs logs-start selectall clear ua", json!({}), "|P"),
        ("navigate", json!({"url": "http://localhost:3000"}), "|P|http://localhost:3000"),
        ("edit", json!({"url": "file:///a b"}), "|P|--url|file:///a b"),
        ("click focus uncheck hover scrollintoview text selectall clear", json!({"selector": "#a\\:b"}), "|P|#a\\:b"),
        ("fill type", json!({"selector": "@e3", "text": "a\\n"}), "|P|@e3|a\\\\n"),
        ("type", json!({"text": ""}), "|P|"),
        ("key", json!({"key": "Enter"}), "|P|Enter"),
        ("select", json!({"selector": "@e3", "value": "a\\b"}), "|P|@e3|a\\b"),
        ("scroll", json!({"direction": "up"}), "|P|up|300"),
        ("scroll", json!({"direction": "up", "amount": 5, "selector": "1,2"}), "|P|up|5|1,2"),
        ("drag", json!({"selector": "@e1", "to": "@e2"}), "|P|@e1|@e2"),
        ("wait", json!({"selector": "@e1"}), "|P|@e1|5000"),
        ("wait", json!({"selector": "@e1", "timeout_ms": 9}), "|P|@e1|9"),
        ("resize", json!({"width": 80, "height": 10_000}), "|P|80|10000"),
        ("ua", json!({"preset": "ios"}), "|P|ios"),
        ("evaluate", json!({"expression": "/\\d/.test($('a'))"}), "|P|/\\d/.test($('a'))"),
    ]);
}

#[test]
#[rustfmt::skip]
fn device_actions() {
    check_actions("portal_device", &[
        ("devices", json!({}), ""),
        ("create", json!({"device": "Pixel 9"}), "|--simulator|Pixel 9"),
        ("create", json!({"device": "Pixel 9", "name": "N"}), "|--simulator|Pixel 9|N"),
        ("info snapshot screenshot close", json!({}), "|P"),
        ("navigate", json!({"url": "app://home"}), "|P|app://home"),
        ("tap", json!({"selector": "10.5,20"}), "|P|10.5,20"),
        ("type", json!({"text": "a\\b"}), "|P|a\\\\b"),
        ("key button", json!({"key": "home"}), "|P|home"),
        ("scroll", json!({"direction": "down"}), "|P|down|300"),
        ("swipe", json!({"selector": "@e1", "to": "1,2"}), "|P|@e1|1,2"),
        ("launch terminate", json!({"package": "com.example"}), "|P|com.example"),
    ]);
}

#[test]
fn fields_must_suit_the_action() {
    #[rustfmt::skip]
    let cases = [
        ("portal", json!({"action": "check", "portal": "P"}), "must be one of"),
        ("portal", json!({"action": "info"}), "`portal` is required"),
        ("portal", json!({"action": "info", "portal": "P", "text": ""}), "takes no `text`"),
        ("portal", json!({"action": "create", "portal": "P", "url": "a:b"}), "takes no `portal`"),
        ("portal", json!({"action": "create", "url": "a:b", "width": 80}), "`height` is required"),
        ("portal", json!({"action": "create", "url": "/index.html"}), "absolute URL"),
        ("portal", json!({"action": "resize", "portal": "P", "width": 79, "height": 80}), "from 80"),
        ("portal_device", json!({"action": "tap", "portal": "P", "selector": "#css"}), "a ref"),
        ("portal_device", json!({"action": "tap", "portal": "P", "selector": "@e0"}), "a ref"),
        ("portal_device", json!({"action": "type", "portal": "P", "selector": "@e1", "text": ""}), "takes no"),
    ];
    let terminal = terminal();
    for (tool, arguments, cause) in cases {
        assert_refused(&terminal.call(tool, &arguments), cause);
    }
    assert!(terminal.maestri_calls().is_empty());
}

#[test]
fn errors_with_exit_0_say_whether_something_may_have_changed() {
    #[rustfmt::skip]
    let cases = [
        (json!({"action": "wait", "selector": "@e2"}), "timeout waiting for @e2", false),
        (json!({"action": "click", "selector": "@e2"}), "ok, but not quite", true),
        (json!({"action": "info"}), "Android SDK not found.", false),
        (json!({"action": "ua"}), "ERROR: gone", false),
        (json!({"action": "ua", "preset": "ios"}), "unknown portal action: ua", true),
    ];
    let terminal = terminal();
    for (mut arguments, printed, is_in_doubt) in cases {
        terminal.on("portal", &format!("echo '{printed}'; exit"));
        arguments["portal"] = "P".into();
        let output = terminal.call("portal", &arguments);
        assert_refused(&output, printed);
        assert_eq!(
            output.text.contains("do not repeat"),
            is_in_doubt,
            "{arguments}"
        );
    }
}

fn screenshot() -> Value {
    json!({"action": "screenshot", "portal": "P"})
}

#[test]
fn a_screenshot_is_loaded_unchanged_and_kept() {
    let terminal = terminal();
    let output = terminal.call("portal", &screenshot());
    assert_eq!(output.png.as_deref(), Some(PNG));
    assert!(output.text.starts_with("The image is 1x1px, and untrusted"));
    assert_eq!(output.details["imageWidth"], 1);
    assert!(terminal.path(SCREENSHOT).exists());

    terminal.on(
        "portal",
        &format!("echo '{}'; exit", terminal.path(SCREENSHOT).display()),
    );
    let html = terminal.call("portal", &json!({"action": "html", "portal": "P"}));
    assert_eq!(html.png, None);
}

#[test]
fn only_a_plain_png_of_a_sane_size_is_loaded() {
    let sized = |side: u32| {
        [
            &PNG[..16],
            &side.to_be_bytes(),
            &side.to_be_bytes(),
            &PNG[24..],
        ]
        .concat()
    };
    let terminal = terminal();
    let refused = |cause| {
        let output = terminal.call("portal", &screenshot());
        assert_refused(&output, cause);
        assert!(output.png.is_none() && output.text.contains("may have happened"));
    };
    for (bytes, cause) in [
        ([PNG, &vec![0; 10 << 20]].concat(), "larger than the limit"),
        (PNG[..32].to_vec(), "not a PNG"),
        (vec![b'a'; 100], "not a PNG"),
        (sized(0), "pixels"),
        (sized(5001), "pixels"),
    ] {
        terminal.write(SCREENSHOT, bytes);
        refused(cause);
    }
    terminal.write("real.png", PNG);
    for (script, cause) in [
        ("ln -s ../real.png", "a symlink"),
        ("mkfifo", "not a regular file"),
    ] {
        fs::remove_file(terminal.path(SCREENSHOT)).unwrap();
        terminal.sh("", &format!("{script} {SCREENSHOT}"));
        refused(cause);
    }
}

#[test]
fn only_one_file_directly_in_the_temp_dir_is_loaded() {
    let terminal = terminal();
    let name = SCREENSHOT.strip_prefix("tmp/").unwrap();
    terminal.write(format!("tmp/sub/{name}"), PNG);
    for (printed, is_loaded) in [
        (format!("Saved ('$TMPDIR/{name}')"), true),
        (format!("$TMPDIR/sub/{name}"), false),
        (format!("/other$TMPDIR/{name}"), false),
        (format!("$TMPDIR/{name}.bak"), false),
        (
            format!("$TMPDIR/{name} $TMPDIR/{}", name.replace("0b6d", "1b6d")),
            false,
        ),
        (name.into(), false),
    ] {
        terminal.on("portal", &format!("echo \"{printed}\"; exit"));
        let output = terminal.call("portal", &screenshot());
        assert_eq!(
            (output.png.is_some(), output.is_error),
            (is_loaded, !is_loaded),
            "{printed}"
        );
    }
}
