//! Whether a target's time grows faster than its input.

use std::sync::Mutex;
use std::time::Duration;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

const SHORT: usize = 16 << 10;
const FACTOR: u32 = 8;
/// Less than this is noise, and harms nobody.
const NOTICEABLE: Duration = Duration::from_millis(150);

/// Repeats some part of `input` to two lengths, in a third of the run's time. Gives the longer
/// input and the figures, if that took over three times as long for each byte.
pub fn probe(input: &[u8], run: fn(&[u8]) -> bool) -> Option<(Vec<u8>, String)> {
    static SPENT: Mutex<Duration> = Mutex::new(Duration::ZERO);
    let mut spent = SPENT.lock().unwrap();
    if input.is_empty() || fastrand::u8(..16) > 0 || *spent * 3 > cpu_time() {
        return None;
    }
    let (start, end) = some_part(input);
    let stretched = |length: usize| {
        let middle = input[start..end].repeat(length.div_ceil(end - start));
        [&input[..start], &middle, &input[end..]].concat()
    };
    let mut time = |input: &[u8]| {
        let began = cpu_time();
        run(input);
        let took = cpu_time().saturating_sub(began);
        *spent += took;
        took
    };
    let long = stretched(SHORT * FACTOR as usize);
    let (short_time, long_time) = (time(&stretched(SHORT)), time(&long));
    let limit = NOTICEABLE.max(short_time * FACTOR * 3);
    // The first time may include compiling a pattern.
    (long_time > limit && time(&long) > limit).then(|| {
        let part = input[start..end].escape_ascii();
        let account = format!("{short_time:?}, then {long_time:?} for {FACTOR} times more {part}");
        (long, account)
    })
}

/// A few bytes, or the line that they begin in.
fn some_part(input: &[u8]) -> (usize, usize) {
    let at = fastrand::usize(..input.len());
    if fastrand::u8(..4) > 0 {
        return (at, input.len().min(at + fastrand::usize(1..=12)));
    }
    let is_end = |&byte: &u8| byte == b'\n';
    let start = input[..at]
        .iter()
        .rposition(is_end)
        .map_or(0, |end| end + 1);
    let length = input[at..].iter().position(is_end);
    (start, length.map_or(input.len(), |length| at + length + 1))
}

fn cpu_time() -> Duration {
    let usage = getrusage(UsageWho::RUSAGE_SELF).unwrap();
    let micros = (usage.user_time() + usage.system_time()).num_microseconds();
    Duration::from_micros(micros.unsigned_abs())
}
