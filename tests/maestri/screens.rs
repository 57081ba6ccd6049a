//! Readiness and replies, on screens captured from real Pi.

use std::fs;

use maestro::maestri::Readiness::{self, Ambiguous, Blank, Busy, Draft, Ready, Shell, Unsupported};

use crate::support::sandbox::fixture;
use crate::terminal::{answer, outcome, terminal};

pub fn captured(dir: &str) -> Vec<(String, String)> {
    let paths = fs::read_dir(fixture(dir))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let screens = paths
        .filter(|path| path.extension().unwrap() == "txt")
        .map(|path| {
            let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
            (name, fs::read_to_string(path).unwrap())
        });
    screens.collect()
}

fn screen(name: &str) -> String {
    fs::read_to_string(fixture(&format!("maestri-screens/{name}.txt"))).unwrap()
}

#[test]
fn every_screen_of_pi_is_judged_as_its_name_says() {
    let screens = captured("pi/screens");
    assert_eq!(screens.len(), 37);
    for (name, screen) in screens {
        for screen in [
            screen.clone(),
            format!("\u{feff}{}", screen.replace('\n', "  \r\n")),
        ] {
            assert_eq!(
                Readiness::of(&screen) == Ready,
                name.starts_with("ready"),
                "{name}"
            );
        }
    }
}

#[test]
fn every_screen_of_an_ask_is_judged_as_its_name_says() {
    let screens = captured("maestri-screens");
    assert_eq!(screens.len(), 13);
    for (name, screen) in screens {
        let truth = match name.split('-').next().unwrap() {
            "busy" => Busy,
            "draft" => Draft,
            "exited" => Shell,
            _ => Ready,
        };
        assert_eq!(Readiness::of(&screen), truth, "{name}");
    }
}

#[test]
fn a_shell_prompt_is_not_taken_for_a_status_line() {
    let under_pi = |line| Readiness::of(&format!("{}\n{line}", screen("idle-fresh").trim_end()));
    #[rustfmt::skip]
    let prompts = [
        "$", "bash-5.2#", "host%", "host1%", "dev@mac project %", "❯", "➜  project git:(main) ✗",
        "dev@host ~/project (main)>", "PS /home/dev>", "λ", "project on main »", "$ git sta",
        "\u{e0b0} project \u{e0b0}", "[dev@host project]", "~/project main", "/srv/app",
        "$ echo 0.0%/1k",
    ];
    for prompt in prompts {
        assert_eq!(under_pi(prompt), Shell, "{prompt}");
    }
    for status in [
        "ci: green",
        "MCP: 2/3 servers",
        "quota 40% left",
        "cost $0.12",
    ] {
        assert_eq!(under_pi(status), Ready, "{status}");
    }
}

#[test]
fn older_layouts_are_still_read() {
    let composer = "────\n\n\n────\n~/repo (main)\n";
    for (screen, truth) in [
        ("Done.\ngpt-6-astra • low".to_owned(), Ready),
        ("Done.\nGPT-5.6 Terra • thinking off\n\n".into(), Ready),
        (
            "<<<MAESTRI_REPLY_END:1>>>\nclaude-opus-5 • max".into(),
            Ready,
        ),
        (
            format!("$ pi\n{composer}any-model • high\nci: green"),
            Ready,
        ),
        (format!("⠙ Working...\n{composer}gpt-6-astra • low"), Busy),
        (
            "Thinking (esc to interrupt)\ngpt-6-astra • low".into(),
            Busy,
        ),
        ("Auto-compacting...\ngpt-6-astra • low".into(), Busy),
        ("Running tool bash\ngpt-6-astra • low".into(), Busy),
        ("gpt-6-astra • low\ngpt-6-astra • low".into(), Ambiguous),
        ("dev@host:~$\ngpt-6-astra • low".into(), Ambiguous),
        ("$ echo gpt-6-astra • low".into(), Ambiguous),
        ("gpt-6-astra • low\ndev@host:~$".into(), Shell),
        ("gpt-6-astra • low\nKilled".into(), Unsupported),
        ("────\ndraft\ngpt-6-astra • low".into(), Unsupported),
        ("priority • high".into(), Unsupported),
        (" \n\u{1b}[0m\n".into(), Blank),
    ] {
        assert_eq!(Readiness::of(&screen), truth, "{screen}");
    }
}

/// The outcome and result of an ask that ends on `screen`, where `id` stands for the request's id.
fn result_of(screen: &str, id: &str) -> (String, String) {
    // A wrapped marker breaks the id, so its two parts are replaced apart.
    let (start, end) = id.split_at(31);
    let terminal = terminal();
    terminal.write("canvas/reply", screen);
    let script = format!(
        r#"id=${{3##*Request ID: }}; id=$(printf %.36s "$id"); start=$(printf %.31s "$id")
        sed "s/{start}/$start/g; s/{end}/${{id#"$start"}}/g" "$canvas/reply"; exit"#
    );
    terminal.on("ask", &script);
    let id = terminal.send("k");
    terminal.ended(&id);
    let result = terminal.request("result", &id);
    (outcome(&answer(&result)), result.text)
}

const RECEIVED: &str = "confirmed received envelope-received";

#[test]
fn replies_survive_pis_rendering() {
    let review = "Looks fine.\n\n- one nit in main.rs\n- path C:\\tmp\\n stays";
    for (name, last_digit, reply) in [
        ("idle-replied", 4, review),
        ("reply-wrapped-markers", 4, review),
        (
            "idle-reply-says-retrying",
            6,
            "Retrying the upload is safe.",
        ),
        ("reply-ends-in-quote", 7, "│ quoted last line"),
        ("reply-blank-lines", 4, "│ quoted last line"),
        (
            "reply-blank-lines",
            8,
            "┌───┬───┐\n│ a │ b │\n├───┼───┤\n│ 1 │ 2 │\n└───┴───┘",
        ),
    ] {
        let id = format!("4f1c2a9e-7b3d-4e58-9a60-2c8d5e7f1b3{last_digit}");
        let (outcome, text) = result_of(&screen(name), &id);
        assert_eq!(outcome, RECEIVED, "{name}");
        assert_eq!(text.splitn(3, '\n').last().unwrap(), reply, "{name}");
    }
    let (outcome, text) = result_of(
        &screen("reply-ends-in-table"),
        "4f1c2a9e-7b3d-4e58-9a60-2c8d5e7f1b38",
    );
    assert_eq!(outcome, RECEIVED);
    assert!(
        text.ends_with("│ 2 │") && !text.contains("MAESTRI_REPLY"),
        "{text}"
    );
}

#[test]
fn a_start_that_has_scrolled_away_is_said_to_have() {
    let id = "4f1c2a9e-7b3d-4e58-9a60-2c8d5e7f1b35";
    let (outcome, text) = result_of(&screen("reply-begin-off-screen"), id);
    assert_eq!(outcome, "confirmed unknown envelope-missing");
    assert!(
        text.contains("has scrolled off") && text.contains("finding 80"),
        "{text}"
    );
}

#[test]
fn a_doubtful_envelope_is_not_a_reply() {
    let id = "4f1c2a9e-7b3d-4e58-9a60-2c8d5e7f1b34";
    let [begin, end] = ["BEGIN", "END"].map(|side| format!("<<<MAESTRI_REPLY_{side}:{id}>>>"));
    for (rows, flaw) in [
        (format!("{begin}\ntext"), "missing"),
        (format!("I write {begin}\ntext\n{end}"), "missing"),
        (
            format!("{begin}\none\n{end}\n{begin}\ntwo\n{end}"),
            "duplicate",
        ),
        (
            format!("{begin}\ntext\n{end}\nthat was {end}."),
            "duplicate",
        ),
        (format!("{end}\ntext\n{begin}"), "malformed"),
        (format!("{begin}\n \n{end}"), "malformed"),
        (
            format!("{begin}\n<<<MAESTRI_REPLY_END:other>>>\n{end}"),
            "malformed",
        ),
    ] {
        let (outcome, text) = result_of(&rows, id);
        assert_eq!(
            outcome,
            format!("confirmed unknown envelope-{flaw}"),
            "{rows}"
        );
        assert!(
            text.contains("full-capture-evidence") && !text.contains("scrolled"),
            "{text}"
        );
    }
}
