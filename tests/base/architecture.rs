//! The direction of imports, and the docs that the code must keep true.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// Each area, and the other areas that it may use. All may use what is no area: the base.
const AREAS: [(&str, &[&str]); 9] = [
    (
        "cli",
        &[
            "hosts",
            "install",
            "gate",
            "github",
            "transcripts",
            "maestri",
            "agent",
        ],
    ),
    ("install", &[]),
    ("hosts", &["gate", "transcripts"]),
    ("gate", &["repo", "github"]),
    ("repo", &[]),
    ("github", &[]),
    ("transcripts", &[]),
    ("maestri", &[]),
    ("agent", &[]),
];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files_below(dir: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let below = |path: PathBuf| {
        if path.is_dir() {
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

/// The modules at the crate's root that `source` names, outside its comments.
fn modules_used(source: &str) -> BTreeSet<String> {
    let code: String = source
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .collect();
    let paths = Regex::new(r"crate::(\w+|\{[^;]*)").unwrap();
    let first_segments = Regex::new(r"(?:^|[{,])\s*(\w+)").unwrap();
    let names = paths.captures_iter(&code).flat_map(|path| {
        first_segments
            .captures_iter(&path[1])
            .map(|name| name[1].to_owned())
            .collect::<Vec<_>>()
    });
    names.collect()
}

#[test]
fn imports_are_found_in_each_form() {
    let used = modules_used(
        "use crate::{Env,\n  gate::Gate};\n// crate::repo\nlet x = crate::agent::f();",
    );
    assert_eq!(Vec::from_iter(used), ["Env", "agent", "gate"]);
}

#[test]
fn imports_run_one_way() {
    let src = root().join("src");
    for file in files_below(&src, "rs") {
        let top = file
            .strip_prefix(&src)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap();
        let allowed = AREAS
            .iter()
            .find(|(area, _)| *area == top)
            .map_or(&[][..], |(_, allowed)| allowed);
        let is_forbidden = |module: &String| {
            module != top
                && !allowed.contains(&module.as_str())
                && AREAS.iter().any(|(area, _)| area == module)
        };
        let forbidden: Vec<_> = modules_used(&fs::read_to_string(&file).unwrap())
            .into_iter()
            .filter(is_forbidden)
            .collect();
        assert!(
            top == "internal.rs" || forbidden.is_empty(),
            "{} uses {forbidden:?}",
            file.display()
        );
    }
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
    assert_eq!(outside, [Path::new(""); 0]);
}

#[test]
fn every_variable_and_setting_is_in_the_manual() {
    let page = fs::read_to_string(root().join("docs/settings.md")).unwrap();
    let source = fs::read_to_string(root().join("src/vars.rs")).unwrap();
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
    assert_eq!(missing, [""; 0]);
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
