//! The direction of imports, what each area may name, and the docs that the code must keep true.
//!
//! Each rule is a function of a file's path and text, so that a test can show it a violation.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use maestro::internal::hosts::HOSTS;
use regex::Regex;

/// Each area, and the other areas that it may use. Any other module is part of the base, which
/// every area may use and which may use no area.
const AREAS: &[(&str, &[&str])] = &[
    (
        "cli",
        &[
            "hosts",
            "install",
            "gate",
            "forge",
            "repo",
            "transcripts",
            "maestri",
            "agent",
        ],
    ),
    ("hosts", &["gate", "install", "transcripts"]),
    ("gate", &["forge", "repo", "transcripts"]),
    ("install", &[]),
    ("forge", &[]),
    ("repo", &[]),
    ("transcripts", &[]),
    ("maestri", &[]),
    ("agent", &[]),
];

/// The code that must work for any host, and so reaches hosts only through their list, if at all.
const HOST_NEUTRAL: [&str; 5] = [
    "src/gate",
    "src/install",
    "src/cli/doctor",
    "src/cli/installer",
    "src/cli/sessions",
];

pub const NONE: [&str; 0] = [];

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn files_below(dir: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let below = |path: PathBuf| {
        if path.ends_with("node_modules") {
            Vec::new()
        } else if path.is_dir() {
            files_below(&path, extension)
        } else {
            vec![path]
        }
    };
    paths
        .flat_map(below)
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect()
}

/// Applies `rule` to each Rust file below `dirs`, and returns what it finds with the file's name.
pub fn violations(dirs: &[&str], rule: fn(&Path, &str) -> Vec<String>) -> Vec<String> {
    let mut found = Vec::new();
    for dir in dirs {
        let files = files_below(&root().join(dir), "rs");
        assert!(!files.is_empty(), "{dir} has no code");
        for file in files {
            let path = file.strip_prefix(root()).unwrap();
            for violation in rule(path, &fs::read_to_string(&file).unwrap()) {
                found.push(format!("{}: {violation}", path.display()));
            }
        }
    }
    found
}

pub fn without_comments(source: &str) -> String {
    let lines = source.lines();
    let code: Vec<_> = lines
        .filter(|line| !line.trim_start().starts_with("//"))
        .collect();
    code.join("\n")
}

/// The modules at the crate's root that `source` names. It lies `depth` modules below the root.
fn modules_used(source: &str, depth: usize) -> BTreeSet<String> {
    static PATHS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b(crate::|(?:super::)+)(\w+|\{[^;]*)").unwrap());
    static FIRST_SEGMENTS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:^|[{,])\s*(\w+)").unwrap());
    let up_to_the_root = "super::".repeat(depth);
    let mut names = BTreeSet::new();
    for path in PATHS.captures_iter(&without_comments(source)) {
        if &path[1] == "crate::" || path[1] == up_to_the_root {
            let segments = FIRST_SEGMENTS.captures_iter(&path[2]);
            names.extend(segments.map(|name| name[1].to_owned()));
        }
    }
    names
}

fn forbidden_imports(path: &Path, source: &str) -> Vec<String> {
    let module = path.strip_prefix("src").unwrap().with_extension("");
    let mut segments: Vec<_> = module.iter().map(|name| name.to_str().unwrap()).collect();
    segments.retain(|name| *name != "mod");
    let own = segments[0];
    if own == "internal" {
        return Vec::new();
    }
    let allowed_from = |name: &str| {
        let area = AREAS.iter().find(|(area, _)| *area == name);
        area.map(|(_, allowed)| *allowed)
    };
    let allowed = allowed_from(own).unwrap_or_default();
    let mut used = modules_used(source, segments.len());
    // `internal` re-exports every area, so it would be a way around the arrows.
    used.retain(|name| name == "internal" || allowed_from(name).is_some());
    used.retain(|name| name != own && !allowed.contains(&name.as_str()));
    used.into_iter().collect()
}

#[test]
fn imports_run_one_way() {
    assert_eq!(violations(&["src"], forbidden_imports), NONE);
}

#[test]
fn an_import_against_the_arrows_is_found() {
    let cases: [(&str, &str, &[&str]); 11] = [
        ("gate/a.rs", "use crate::hosts::HOSTS;", &["hosts"]),
        ("gate/a.rs", "use crate::{Env,\n agent::X};", &["agent"]),
        ("gate/a.rs", "use crate::{forge::X, repo, files};", &[]),
        ("gate/a.rs", "// crate::hosts", &[]),
        ("gate/a.rs", "use super::super::maestri;", &["maestri"]),
        ("gate/a/mod.rs", "use super::agent;", &[]),
        ("gate/mod.rs", "use super::agent;", &["agent"]),
        ("install/a.rs", "crate::hosts::find(x);", &["hosts"]),
        ("hosts/a/b.rs", "use crate::cli::Exit;", &["cli"]),
        ("agent/a.rs", "use crate::internal::gate;", &["internal"]),
        ("files.rs", "use crate::gate::Gate;", &["gate"]),
    ];
    for (path, source, expected) in cases {
        let found = forbidden_imports(&Path::new("src").join(path), source);
        assert_eq!(found, expected, "{path}: {source}");
    }
}

/// The hosts that `source` names in its code or its strings, alone or as part of an identifier.
fn hosts_named(_path: &Path, source: &str) -> Vec<String> {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+").unwrap());
    let code = without_comments(source);
    let words = WORDS.find_iter(&code);
    let words: BTreeSet<_> = words.map(|word| word.as_str().to_lowercase()).collect();
    let names = HOSTS.iter().map(|host| host.info().name.to_owned());
    names.filter(|name| words.contains(name)).collect()
}

#[test]
fn code_for_any_host_names_none() {
    assert_eq!(violations(&HOST_NEUTRAL, hosts_named), NONE);
}

#[test]
fn the_name_of_a_host_is_found() {
    let named = |source| hosts_named(Path::new(""), source);
    assert_eq!(named(r#"if host == "pi" {}"#), ["pi"]);
    assert_eq!(named("vars::CLAUDE_DIR, CodexLog"), ["claude", "codex"]);
    assert_eq!(named("// Droid\nlet pipe = api();"), NONE);
}

#[test]
fn the_hook_executables_hold_no_wiring_no_diagnosis_and_no_sqlite() {
    let holds = |executable: &str, text: &str| {
        let bytes = fs::read(executable).unwrap();
        memchr::memmem::find(&bytes, text.as_bytes()).is_some()
    };
    for text in ["tool_timeout_sec", "disableAllHooks", "SQLite format 3"] {
        assert!(holds(env!("CARGO_BIN_EXE_maestro"), text), "{text}");
        assert!(!holds(env!("CARGO_BIN_EXE_stop-validator"), text), "{text}");
        assert!(!holds(env!("CARGO_BIN_EXE_notify-handler"), text), "{text}");
    }
}

/// The files that `source` compiles as its own by naming their paths. Test crates and benchmarks
/// may share `tests/support` that way, since Cargo tells only them where the executables are.
fn mounted_files(path: &Path, source: &str) -> Vec<String> {
    static MOUNTS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)(?:^\s*#\[(?:cfg_attr.*)?path\s*=|\binclude!\()\s*"([^"]+)""#).unwrap()
    });
    let may_share_support = path.starts_with("tests") || path.starts_with("benches");
    let dir = root().join(path.parent().unwrap());
    let support = root().join("tests/support").canonicalize().unwrap();
    let mut found = Vec::new();
    for mount in MOUNTS.captures_iter(source) {
        let target = dir.join(&mount[1]).canonicalize().unwrap_or_default();
        if !(may_share_support && target.starts_with(&support)) {
            found.push(mount[1].to_owned());
        }
    }
    found
}

#[test]
fn no_source_file_is_mounted_by_its_path() {
    let dirs = [
        "src",
        "bin",
        "installer",
        "examples",
        "benches",
        "tests",
        "fuzz/src",
    ];
    assert_eq!(violations(&dirs, mounted_files), NONE);
}

#[test]
fn a_mounted_file_is_found() {
    let mounts = |path: &str, source: &str| mounted_files(Path::new(path), source).len();
    assert_eq!(mounts("bin/a.rs", "#[path = \"../src/env.rs\"]"), 1);
    assert_eq!(mounts("bin/a.rs", "include!(\"../src/env.rs\");"), 1);
    assert_eq!(mounts("tests/a.rs", "#[path = \"../src/env.rs\"]"), 1);
    assert_eq!(mounts("tests/a.rs", "#[path = \"support/mod.rs\"]"), 0);
    assert_eq!(
        mounts("src/a.rs", "#[path = \"../tests/support/mod.rs\"]"),
        1
    );
}

#[test]
fn the_mains_are_thin() {
    let mut mains = files_below(&root().join("bin"), "rs");
    mains.extend(files_below(&root().join("installer"), "rs"));
    let length = |file| fs::read_to_string(file).unwrap().lines().count();
    let lines: usize = mains.iter().map(length).sum();
    assert!((1..400).contains(&lines), "{lines} lines in {mains:?}");
}

#[test]
fn only_sys_reads_proc_or_signals_a_process_group() {
    let sys = root().join("src/sys");
    let system_calls = Regex::new(r"/proc\b|\b(killpg|waitid|inotify|prctl)\b").unwrap();
    let uses_them = |file: &PathBuf| {
        let source = fs::read_to_string(file).unwrap();
        source
            .lines()
            .any(|line| !line.trim_start().starts_with("//") && system_calls.is_match(line))
    };
    let (inside, outside): (Vec<_>, Vec<_>) = ["src", "bin", "installer"]
        .iter()
        .flat_map(|dir| files_below(&root().join(dir), "rs"))
        .filter(uses_them)
        .partition(|file| file.starts_with(&sys));
    assert!(inside.contains(&sys.join("linux.rs")));
    assert!(outside.is_empty(), "{outside:?}");
}

#[test]
fn every_variable_and_setting_is_in_the_manual() {
    let page = fs::read_to_string(root().join("docs/settings.md")).unwrap();
    let mut lists = files_below(&root().join("src"), "rs");
    lists.retain(|file| file.ends_with("vars.rs"));
    assert!(lists.len() > 1, "the hosts have lists of their own");
    let read = |file| fs::read_to_string(file).unwrap();
    let source: String = lists.iter().map(read).collect();
    let variables = Regex::new(r#": &str = "(\w+)""#).unwrap();
    let variables = variables
        .captures_iter(&source)
        .map(|name| name[1].to_owned());
    let defaults =
        serde_json::to_value(maestro::internal::gate::settings::Settings::default()).unwrap();
    let names = variables.chain(defaults.as_object().unwrap().keys().cloned());
    let missing: Vec<_> = names
        .filter(|name| !page.contains(&format!("`{name}`")))
        .collect();
    assert_eq!(missing, NONE);
}

#[test]
fn geminis_hook_is_passed_each_variable_of_a_forge_that_has_actions() {
    let read = |file: &str| fs::read_to_string(root().join("src").join(file)).unwrap();
    let source = [
        "forge/vars.rs",
        "forge/github/vars.rs",
        "forge/gitea/vars.rs",
    ]
    .map(read)
    .concat();
    let entry = read("hosts/gemini/contract.json");
    let variables = Regex::new(r#": &str = "(\w+)""#).unwrap();
    let mut names: Vec<_> = variables
        .captures_iter(&source)
        .map(|name| name[1].to_owned())
        .collect();
    assert!(names.len() > 10);
    // An install names the tokens only in Actions, which a test with the real Gemini CLI covers.
    names.retain(|name| !name.ends_with("_TOKEN") && !entry.contains(&format!("\"${name}\"")));
    assert_eq!(names, NONE);
}

#[test]
fn every_link_in_the_manual_leads_to_a_file() {
    let links = Regex::new(r"\]\(([^):#]+)(?:#[^)]*)?\)").unwrap();
    for page in files_below(&root().join("docs"), "md")
        .into_iter()
        .chain([root().join("README.md")])
    {
        for link in links.captures_iter(&fs::read_to_string(&page).unwrap()) {
            assert!(
                page.with_file_name(&link[1]).exists(),
                "{}: {}",
                page.display(),
                &link[1]
            );
        }
    }
}

#[test]
fn every_source_of_a_fuzzers_dictionary_exists() {
    let script = fs::read_to_string(root().join("fuzz/run.sh")).unwrap();
    let sources = Regex::new(r"[: ]((?:src|tests)/[\w/.]+)").unwrap();
    let mut found: Vec<_> = sources
        .captures_iter(&script)
        .map(|path| path[1].to_owned())
        .collect();
    assert!(!found.is_empty());
    found.retain(|path| !root().join(path).exists());
    assert_eq!(found, NONE);
}
