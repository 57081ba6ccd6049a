//! Hunts for faults of the gate with random stories on real git. `docs/maintainers/testing.md` is the manual.

mod audit;
mod simulation;
mod situation;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::env;
use std::io::Write;
use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::{LazyLock, Mutex};

use audit::{Ending, Fault, Kind};
use regex::Regex;
use simulation::author;
use simulation::shrink::shrink;
use simulation::stage::{self, Stage};
use support::build::this_build;

const FIXED_SEEDS: Range<u64> = 0..120;
/// A story sleeps between its actors, so one thread would not keep a core busy.
const THREADS_PER_CORE: usize = 3;

#[test]
fn seeds() {
    let seeds = env::var("SIMULATOR_SEEDS").unwrap_or_else(|_| format!("{FIXED_SEEDS:?}"));
    let build = env::var_os("SIMULATOR_BUILD").map_or_else(this_build, Into::into);
    let most_shrunk = env::var("SIMULATOR_SHRINK").map_or(1, |text| text.parse().unwrap());
    let stage = Stage::new(&std::path::absolute(build).unwrap());

    let results = in_parallel(seeds.split(',').flat_map(parse_range), |seed| {
        (seed, stage.play(&author::plot(seed)))
    });
    let mut endings = Vec::new();
    let mut faults: BTreeMap<String, Vec<(u64, Fault)>> = BTreeMap::new();
    for (seed, result) in results {
        match result {
            Ok(more) => endings.extend(more),
            Err(fault) => faults.entry(gist(&fault)).or_default().push((seed, fault)),
        }
    }
    say(&format!("seeds {seeds}: {}", tally(&endings)));

    let is_clean = faults.is_empty();
    let mut chosen = Vec::new();
    for (gist, mut found) in faults {
        found.sort_by_cached_key(|(seed, _)| (author::plot(*seed).size(), *seed));
        let seeds: Vec<u64> = found.iter().map(|(seed, _)| *seed).collect();
        say(&format!(
            "{gist}\n  seeds, the shortest story first: {seeds:?}"
        ));
        chosen.extend(found.into_iter().take(most_shrunk));
    }
    let failures = in_parallel(chosen.into_iter(), |(seed, fault)| {
        let (plot, fault) = shrink(&stage, author::plot(seed), fault);
        let comment = fault.to_string().trim_end().replace('\n', "\n# ");
        format!("# {comment}\n{}", plot.to_toml(&format!("seed-{seed}")))
    });
    assert!(is_clean, "\n{}", failures.join("\n"));
}

/// Each script spoils the gate from within the story, so the printed situation holds it too.
#[test]
fn a_spoilt_gate_is_caught_and_its_shrunk_story_fails_as_a_situation() {
    let setting = |line: &str| format!("mkdir ~/.maestro; echo '{line}' > ~/.maestro/maestro.toml");
    let cases = [
        (setting("unpushed_commits_block = false"), Kind::DoneTooSoon),
        (setting("scope = \"repository\""), Kind::TookOthersWork),
        ("mkdir -p .jj/repo".to_owned(), Kind::GaveUpWithoutCause),
        // A hook that does not say who refuses looks like advice that does not work.
        (
            "ln -s /bin/false .git/hooks/pre-push".to_owned(),
            Kind::AdviceFailed,
        ),
    ];
    let stage = Stage::new(&this_build());
    in_parallel(cases.into_iter(), |(script, kind)| {
        let caught = FIXED_SEEDS.map(author::plot).find_map(|mut plot| {
            // A long call would make each try at shrinking long.
            plot.steps.retain(|step| step.seconds.is_none());
            plot.before.push(script.clone());
            let fault = stage.play(&plot).err().filter(|fault| fault.kind == kind)?;
            Some((plot, fault))
        });
        let (plot, fault) = caught.unwrap_or_else(|| panic!("no seed noticed: {script}"));
        let (plot, _) = shrink(&stage, plot, fault);
        let text = plot.to_toml("shrunk");
        assert!(plot.size() <= 6, "{text}");
        let panic = catch_unwind(|| stage::parse(&text).play()).expect_err(&text);
        let message = panic.downcast::<String>().unwrap();
        assert!(
            message.starts_with(&format!("{kind:?}")),
            "{text}\n{message}"
        );
    });
}

/// `7` or `100..200`.
fn parse_range(text: &str) -> Range<u64> {
    let number = |text: &str| text.parse().expect("give a seed, or FIRST..END");
    let range = match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(text)..number(text) + 1,
    };
    assert!(!range.is_empty(), "{text} holds no seed");
    range
}

/// The start of a fault without its numbers and names, which many seeds have in common.
fn gist(fault: &Fault) -> String {
    static DETAILS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)(\n|, \(| -b ).*| '[^\n]*'|[- ]\d+|/\S+").unwrap());
    DETAILS.replace_all(&fault.to_string(), "").into_owned()
}

fn tally(endings: &[Ending]) -> String {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for ending in endings {
        *counts.entry(ending.to_string()).or_default() += 1;
    }
    let parts = counts.iter().map(|(name, count)| format!("{count} {name}"));
    parts.collect::<Vec<_>>().join(", ")
}

/// The harness would hide what `eprintln!` prints in a test that passes.
fn say(line: &str) {
    let mut stderr = std::io::stderr().lock();
    writeln!(stderr, "{line}").unwrap();
}

/// The results come in no order.
fn in_parallel<T, R: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = Mutex::new(items);
    let next = || items.lock().unwrap().next();
    let results = Mutex::new(Vec::new());
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        for _ in 0..cores * THREADS_PER_CORE {
            scope.spawn(|| {
                while let Some(item) = next() {
                    let result = work(item);
                    results.lock().unwrap().push(result);
                }
            });
        }
    });
    results.into_inner().unwrap()
}
