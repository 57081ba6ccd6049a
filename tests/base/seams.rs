//! The insides of the gate and the forge: no cycles, pure rules, and no forge named by the gate.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::architecture::{NONE, files_below, root, violations, without_comments};

/// All that a rule may use of the crate: plain data, and text.
const PURE_MODULES: [&str; 11] = [
    "gate::rules",
    "gate::facts::model",
    "gate::report",
    "gate::settings::keys",
    "gate::settings::level",
    "forge::model",
    "forge::error",
    "repo::Change",
    "repo::State",
    "untrusted",
    "ids",
];

/// `src/gate/facts/mod.rs` is `gate::facts`.
fn module_of(path: &Path) -> String {
    let path = path.strip_prefix("src").unwrap().with_extension("");
    let names: Vec<_> = path.iter().map(|name| name.to_str().unwrap()).collect();
    names.join("::").trim_end_matches("::mod").to_owned()
}

/// A file's code, without comments, strings, unit tests and what is only for fuzzers.
fn code_of(source: &str) -> String {
    static STRINGS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?s)'\\?"'|"(?:[^"\\]|\\.)*""#).unwrap());
    let end = ["#[cfg(test)]", "#[cfg(fuzzing)]"]
        .iter()
        .filter_map(|mark| source.find(mark))
        .min();
    let code = without_comments(&source[..end.unwrap_or(source.len())]);
    STRINGS.replace_all(&code, "_").into_owned()
}

/// Every path that `source` writes, with `a::{b, c}` spelled out as `a::b` and `a::c`.
fn paths_in(source: &str) -> Vec<String> {
    static TOKENS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:\w+::)+\{|\w+(?:::\w+)*|\}").unwrap());
    let (mut prefixes, mut paths) = (Vec::new(), Vec::new());
    let code = code_of(source);
    for token in TOKENS.find_iter(&code).map(|token| token.as_str()) {
        if let Some(prefix) = token.strip_suffix('{') {
            prefixes.push(prefix);
        } else if token == "}" {
            prefixes.pop();
        } else {
            paths.push(prefixes.concat() + token);
        }
    }
    paths.retain(|path| path.contains("::"));
    paths
}

/// A path that is written in `module`, from the crate's root. Another crate's path comes out as if
/// it were a child's, which no file matches.
fn from_root(module: &str, mut path: &str) -> String {
    if let Some(rest) = path.strip_prefix("crate::") {
        return rest.to_owned();
    }
    let mut names: Vec<&str> = module.split("::").collect();
    while let Some(rest) = path.strip_prefix("super::") {
        names.pop();
        path = rest;
    }
    names.push(path);
    names.join("::")
}

fn is_within(path: &str, module: &str) -> bool {
    format!("{path}::").starts_with(&format!("{module}::"))
}

/// The modules that import themselves, through any number of others.
fn in_cycles(sources: &BTreeMap<String, String>) -> Vec<&str> {
    let mut imports: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (module, source) in sources {
        let imported = imports.entry(module).or_default();
        for path in paths_in(source) {
            let path = from_root(module, &path);
            let holders = sources.keys().filter(|other| is_within(&path, other));
            imported.extend(holders.max_by_key(|other| other.len()).map(String::as_str));
        }
        imported.remove(module.as_str());
    }
    let reaches_itself = |start: &&str| {
        let (mut seen, mut next) = (BTreeSet::new(), Vec::from_iter(&imports[start]));
        while let Some(module) = next.pop() {
            if seen.insert(module) {
                next.extend(&imports[module]);
            }
        }
        seen.contains(start)
    };
    imports.keys().copied().filter(reaches_itself).collect()
}

#[test]
fn no_files_of_the_gate_or_the_forge_import_each_other() {
    let mut sources = BTreeMap::new();
    for dir in ["src/gate", "src/forge"] {
        for file in files_below(&root().join(dir), "rs") {
            let module = module_of(file.strip_prefix(root()).unwrap());
            sources.insert(module, fs::read_to_string(file).unwrap());
        }
    }
    assert_eq!(in_cycles(&sources), NONE);

    // The same files with one more import, to show that their imports are really followed.
    let report = sources.get_mut("gate::report").unwrap();
    report.insert_str(0, "use super::{error::Error, verdict::{self, Verdict}};\n");
    let found = in_cycles(&sources);
    for module in ["gate::reason", "gate::report", "gate::verdict"] {
        assert!(found.contains(&module), "{found:?}");
    }
    assert!(!found.contains(&"gate::error"));
}

/// What `source` uses that could reach a file, a program, the network, the environment or a clock.
fn impurities(path: &Path, source: &str) -> Vec<String> {
    const PURE_STD: [&str; 6] = [
        "collections",
        "fmt",
        "iter",
        "path",
        "sync::LazyLock",
        "time::Duration",
    ];
    /// The other crates that the package has, and that do I/O or read a clock.
    static CRATES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(fs2|git2|jiff|nix|reqwest|tempfile|tokio|tracing|uuid|which)::").unwrap()
    });
    /// The methods of `Path` that ask the file system, and the macros that print.
    static CALLS: LazyLock<Regex> = LazyLock::new(|| {
        let methods =
            r"(try_)?exists|is_(file|dir|symlink)|(symlink_)?metadata|read_(dir|link)|canonicalize";
        Regex::new(&format!(r"(\.|Path::)({methods})\b|\b(e?print(ln)?|dbg)!")).unwrap()
    });
    let module = module_of(path);
    let is_impure = |used: &String| {
        if let Some(part) = used.strip_prefix("std::") {
            !PURE_STD.iter().any(|pure| is_within(part, pure))
        } else if used.starts_with("crate::") || used.starts_with("super::") {
            let used = from_root(&module, used);
            !PURE_MODULES.iter().any(|pure| is_within(&used, pure))
        } else {
            // A time is data, until it is read from the clock.
            used == "Timestamp::now" || (used != "jiff::Timestamp" && CRATES.is_match(used))
        }
    };
    let mut found: Vec<String> = paths_in(source).into_iter().filter(is_impure).collect();
    let code = code_of(source);
    found.extend(CALLS.find_iter(&code).map(|call| call.as_str().to_owned()));
    found
}

#[test]
fn the_rules_and_the_data_that_they_read_do_no_io() {
    assert_eq!(
        violations(&["src/gate/rules", "src/forge/model"], impurities),
        NONE
    );
    for file in [
        "facts/model/mod.rs",
        "facts/model/forge.rs",
        "facts/model/local.rs",
        "report.rs",
        "settings/keys.rs",
    ] {
        let path = Path::new("src/gate").join(file);
        let source = fs::read_to_string(root().join(&path)).unwrap();
        assert_eq!(impurities(&path, &source), NONE, "{file}");
    }
}

#[test]
fn io_in_a_rule_is_found() {
    let found = |source| impurities(Path::new("src/gate/rules/a.rs"), source);
    assert_eq!(found("use std::{fmt, fs};"), ["std::fs"]);
    assert_eq!(
        found("use jiff::Timestamp; Timestamp::now()"),
        ["Timestamp::now"]
    );
    assert_eq!(
        found("use std::time::{Duration, Instant};"),
        ["std::time::Instant"]
    );
    assert_eq!(
        found("use crate::repo::{Change, Repo};"),
        ["crate::repo::Repo"]
    );
    assert_eq!(
        found("super::super::store::x();"),
        ["super::super::store::x"]
    );
    assert_eq!(
        found("use crate::gate::facts::local;"),
        ["crate::gate::facts::local"]
    );
    assert_eq!(found("jiff::Timestamp::now()"), ["jiff::Timestamp::now"]);
    assert_eq!(found("if file.path.exists() {}"), [".exists"]);
    assert_eq!(found("use super::rule::Rule;\n// std::fs"), NONE);
}

/// The forges that `source` names, in comments too. Each has a folder with its terms.
fn forges_named(_path: &Path, source: &str) -> Vec<String> {
    let entries = fs::read_dir(root().join("src/forge")).unwrap().flatten();
    let folders = entries
        .filter(|entry| entry.file_name() != "model" && entry.path().join("terms.rs").exists());
    let names = folders.map(|entry| entry.file_name().into_string().unwrap());
    let source = source.to_lowercase();
    names.filter(|name| source.contains(name)).collect()
}

#[test]
fn the_gate_names_no_forge() {
    assert_eq!(
        forges_named(Path::new(""), "vars::GITHUB_TOKEN"),
        ["github"]
    );
    assert_eq!(
        violations(&["src/gate", "src/repo", "src/forge/model"], forges_named),
        NONE
    );
}
