//! How often the rule for last words fires at real stops.
//!
//! `cargo bench --bench last_words -- FOLDER [--list]` reads the session logs in FOLDER. They are
//! other people's, and so are not part of the project.

use std::path::Path;
use std::process::ExitCode;

use maestro::internal::gate::{Intent, classify_last_words};
use maestro::internal::untrusted::one_line;
use maestro::transcripts::{EventKind, Transcript};

const MOST_FIRINGS: f64 = 0.05;

/// A reply after which a person spoke or the log ended, and the prompt before it. A log does not
/// tell a turn that was interrupted just after a reply, so those count too.
struct Stop {
    prompt: String,
    reply: String,
}

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let Some(folder) = args.iter().find(|arg| !arg.starts_with("--")) else {
        println!("Last words: skipped, since no folder of session logs is given");
        return ExitCode::SUCCESS;
    };
    let mut logs: Vec<_> = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    logs.sort();
    let (mut stops, mut leave, mut announcements, mut questions) = (0_u32, 0_u32, 0_u32, 0_u32);
    for stop in logs.iter().flat_map(|log| stops_in(log)) {
        stops += 1;
        let Some(words) = classify_last_words(&stop.reply) else {
            continue;
        };
        match words.intent {
            Intent::AsksLeave => leave += 1,
            Intent::Announces => announcements += 1,
            Intent::Asks => questions += 1,
        }
        if args.iter().any(|arg| arg == "--list") {
            let (prompt, sentence) = (one_line(&stop.prompt, 200), one_line(words.sentence, 200));
            println!("{:?}\t{sentence}\t{prompt}", words.intent);
        }
    }
    let rate = f64::from(leave + announcements) / f64::from(stops);
    let holds = rate <= MOST_FIRINGS;
    println!(
        "Last words at {stops} stops in {} logs\n  asks leave {leave}, announces a step {announcements}: \
         {:.1}%  target {}%: {}\n  a question for a person {questions}",
        logs.len(),
        rate * 100.0,
        MOST_FIRINGS * 100.0,
        if holds { "holds" } else { "MISSED" },
    );
    u8::from(!holds).into()
}

fn stops_in(log: &Path) -> Vec<Stop> {
    let (mut stops, mut prompt, mut reply) = (Vec::new(), String::new(), None);
    for event in Transcript::open(log).into_iter().flatten() {
        let next_prompt = match event.kind {
            EventKind::Human(text) => text,
            EventKind::Command => "(a command)".to_owned(),
            EventKind::Assistant(text) => {
                reply = Some(text);
                continue;
            }
            EventKind::Usage(_) => continue,
            _ => {
                reply = None;
                continue;
            }
        };
        let prompt = std::mem::replace(&mut prompt, next_prompt);
        stops.extend(reply.take().map(|reply| Stop { prompt, reply }));
    }
    stops.extend(reply.map(|reply| Stop { prompt, reply }));
    stops
}
