//! Each parser, on junk and on real samples with a piece changed.

use std::sync::LazyLock;

use maestro::Env;
use maestro::internal::maestri::{Store, envelope, firstmate};
use maestro::maestri::Readiness;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::firstmate::sample;
use crate::screens::captured;
use crate::support::maestri::{FINISHED, PNG, SCREENSHOT, finished_receipt};
use crate::support::sandbox::Sandbox;
use crate::terminal::terminal;

thread_local! {
    static TERMINAL: Sandbox = terminal();
}

static SCREENS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let screens = ["pi/screens", "maestri-screens"]
        .into_iter()
        .flat_map(captured);
    screens.map(|(_, screen)| screen.into_bytes()).collect()
});

/// A sample in which a stretch, perhaps all of it, has given way to junk.
fn mutated(samples: Vec<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let lengths = prop_oneof![0..4_usize, 0..4000_usize];
    let junk = prop_oneof![
        any::<Vec<u8>>(),
        "[─│\n <>%$\"0-9]{0,6}".prop_map(String::into_bytes)
    ];
    (select(samples), any::<Index>(), lengths, junk).prop_map(|(mut sample, at, length, junk)| {
        let start = at.index(sample.len());
        sample.splice(start..sample.len().min(start + length), junk);
        sample
    })
}

fn json_samples(samples: &[Value]) -> Vec<Vec<u8>> {
    samples
        .iter()
        .map(|sample| sample.to_string().into_bytes())
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_screen_that_ends_in_a_prompt_is_ready(screen in mutated(SCREENS.clone())) {
        let screen = String::from_utf8_lossy(&screen);
        let _ = Readiness::of(&screen);
        prop_assert_eq!(Readiness::of(&format!("{screen}\ndev@host:~$ ")), Readiness::Shell);
    }

    #[test]
    fn a_reply_is_never_empty_and_holds_no_marker(screen in mutated(SCREENS.clone())) {
        if let Ok(reply) = envelope::extract(&String::from_utf8_lossy(&screen), FINISHED.parse().unwrap()) {
            prop_assert!(!reply.trim().is_empty() && !reply.contains("<<<MAESTRI_REPLY_"));
        }
    }

    #[test]
    fn markers_are_found_at_any_width_and_never_in_the_echo(width in 8..100_usize, reply in "[a-z]{1,7}") {
        let id = FINISHED.parse().unwrap();
        let wrapped = |text: String| {
            let rows = text.lines().flat_map(|line| line.as_bytes().chunks(width));
            rows.map(String::from_utf8_lossy).collect::<Vec<_>>().join("  \n ")
        };
        let echo = envelope::request("Review.", id);
        prop_assert!(envelope::extract(&wrapped(echo.clone()), id).is_err());
        let screen = format!("{echo}\n<<<MAESTRI_REPLY_BEGIN:{id}>>>\n{reply}\n<<<MAESTRI_REPLY_END:{id}>>>");
        prop_assert_eq!(envelope::extract(&wrapped(screen), id), Ok(reply));
    }

    #[test]
    fn firstmate_always_gets_a_response(
        request in mutated(json_samples(&["poll-result", "classify", "handshake"].map(|name| sample(&format!("{name}.request")))))
    ) {
        let _ = firstmate::handshake(&request[..]);
        let response: Value = serde_json::from_str(&firstmate::invoke(&Env::default(), &request[..])).unwrap();
        prop_assert_eq!(response["ok"] == true, response["error"].is_null());
    }

    #[test]
    fn a_receipt_gives_an_event_or_a_conflict(receipt in mutated(json_samples(&[finished_receipt()]))) {
        let waited = TERMINAL.with(|terminal| {
            terminal.plant(&format!("{FINISHED}.json"), receipt);
            Store::open(&terminal.env).unwrap().wait(FINISHED.parse().unwrap(), 0)
        });
        match waited {
            Ok(event) => prop_assert!(event.unwrap().len() <= 4096),
            Err(error) => prop_assert!(error.is_conflict(), "{error}"),
        }
    }

    #[test]
    fn a_screenshot_is_loaded_whole_or_not_at_all(png in mutated(vec![PNG.to_vec()])) {
        let output = TERMINAL.with(|terminal| {
            terminal.write(SCREENSHOT, &png);
            terminal.call("portal", &json!({"action": "screenshot", "portal": "P"}))
        });
        prop_assert_eq!(output.png, (!output.is_error).then_some(png));
    }
}
