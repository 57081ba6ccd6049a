//! What the gate must make of every forge. Each has a file here that stages its server.
//! Gitea's server is the real one, so its file is run by `tests/gitea`, with the host tests.

#[path = "../support/mod.rs"]
mod support;

#[macro_use]
mod contract;

mod github;
mod gitlab;
mod recognition;
mod unknown;

#[test]
fn every_forge_has_a_file_here() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let entries = std::fs::read_dir(root.join("src/forge")).unwrap().flatten();
    let folders = entries
        .filter(|entry| entry.file_name() != "model" && entry.path().join("terms.rs").exists());
    let names: Vec<_> = folders.map(|entry| entry.file_name()).collect();
    assert!(!names.is_empty());
    for name in names {
        let line = format!("\nmod {};\n", name.display());
        let crates = [include_str!("main.rs"), include_str!("../gitea/main.rs")];
        assert!(crates.iter().any(|main| main.contains(&line)), "add{line}");
    }
}
