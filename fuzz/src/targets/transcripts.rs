//! Session logs in every format, and the classifiers of nudges and last words.

use maestro::internal::gate::classify_last_words;
use maestro::transcripts::{Event, EventKind, Header, Nudge, Todo, Transcript};

use super::{as_windows_saves, write};

type Says = (Header, Vec<Event>, Vec<Todo>);

/// What a log says, and how many of its lines were skipped.
fn read(content: &[u8]) -> Option<(Says, u64)> {
    let mut transcript = Transcript::open(write("log.jsonl", content)).ok()?;
    let events = transcript.by_ref().collect();
    let says = (transcript.header().clone(), events, transcript.todos());
    Some((says, transcript.skipped_lines()))
}

pub fn log(input: &[u8]) {
    let Some((says, skipped)) = read(input).filter(|_| !input.starts_with(b"\x28\xb5")) else {
        return;
    };
    for event in &says.1 {
        if let EventKind::ToolCall(call) = &event.kind {
            let _ = call.command();
        }
    }
    // A torn line costs that line alone, wherever it is, and so does no way of saving the file.
    let mut lines: Vec<_> = input.split(|&byte| byte == b'\n').collect();
    lines.insert(
        input.len() % lines.len().min(100) + 1,
        b"\n{\"type\":\"torn\n",
    );
    let damaged = read(&as_windows_saves(&lines.join(&b'\n')));
    if lines.len() < 900 {
        assert_eq!(damaged, Some((says, skipped + 1)));
    }
}

pub fn nudge(input: &[u8]) {
    let message = String::from_utf8_lossy(input);
    let kind = Nudge::of(&message);
    if message.len() < 190 && message.is_ascii() && !message.contains('\r') {
        let shouted = message.to_ascii_uppercase().replace('\n', "\r\n");
        assert_eq!(Nudge::of(&format!("{shouted}\n")), kind, "{message:?}");
    }
    let task = format!("{message}\nrename the invoice table to ledger");
    assert_eq!(Nudge::of(&task), None, "{task:?}");
}

pub fn last_words(input: &[u8]) {
    let message = String::from_utf8_lossy(input);
    let words = classify_last_words(&message);
    assert!(words.is_none_or(|words| message.contains(words.sentence)));
    assert_eq!(classify_last_words(&format!("\n{message}\r\n")), words);
}
