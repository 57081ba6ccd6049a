//! One executable for every fuzz target. `run.sh` names one in `FUZZ_TARGET`.
//!
//! A target panics when a property is broken. The run goes on, and keeps the shortest input for
//! each panic's place in `findings/`, so that one fault does not hide the next.

#![no_main]

mod growth;
mod mutate;
mod targets;

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};
use std::{env, fs, panic};

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

static TARGET: LazyLock<targets::Target> = LazyLock::new(|| {
    targets::named(&env::var("FUZZ_TARGET").unwrap_or_default())
        .expect("FUZZ_TARGET names a target")
});
/// The place and the message of the latest panic.
static PANIC: Mutex<(String, String)> = Mutex::new((String::new(), String::new()));

fuzz_target!(init: start(), |input: &[u8]| -> Corpus {
    if !passes(input) {
        return Corpus::Reject;
    }
    if let Some((long, account)) = growth::probe(input, passes) {
        record("growth", &account, &long);
    }
    Corpus::Keep
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match mutate::json(&data[..size], seed).filter(|new| new.len() <= max_size) {
        Some(new) => {
            data[..new.len()].copy_from_slice(&new);
            new.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
});

fn start() {
    LazyLock::force(&TARGET);
    panic::set_hook(Box::new(|panic| {
        let place = panic
            .location()
            .map(ToString::to_string)
            .unwrap_or_default();
        *PANIC.lock().unwrap() = (place, panic.to_string());
    }));
}

fn passes(input: &[u8]) -> bool {
    let passed = panic::catch_unwind(|| TARGET(input)).is_ok();
    if !passed {
        let (place, message) = &*PANIC.lock().unwrap();
        record(place, message, input);
    }
    passed
}

fn record(place: &str, message: &str, input: &[u8]) {
    static SHORTEST: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());
    let name = place.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let mut shortest = SHORTEST.lock().unwrap();
    if shortest.get(&name).is_none_or(|&known| input.len() < known) {
        fs::create_dir_all("findings").unwrap();
        fs::write(format!("findings/{name}.input"), input).unwrap();
        fs::write(format!("findings/{name}.txt"), format!("{message}\n")).unwrap();
        shortest.insert(name, input.len());
    }
}
