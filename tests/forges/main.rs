//! What the gate must make of every forge. Each fake one has a file here that stages it for the
//! contract tests. A real one needs its program, and has `tests/NAME/contract.rs`.

#[path = "../support/mod.rs"]
mod support;

mod github;
mod gitlab;
mod recognition;
mod unknown;

#[test]
fn every_forge_is_held_to_the_contract() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let entries = std::fs::read_dir(root.join("src/forge")).unwrap().flatten();
    let folders = entries
        .filter(|entry| entry.file_name() != "model" && entry.path().join("terms.rs").exists());
    let names: Vec<_> = folders.map(|entry| entry.file_name()).collect();
    assert!(!names.is_empty());
    for name in names {
        let line = format!("\nmod {};\n", name.display());
        let is_real = root.join("tests").join(&name).join("contract.rs").exists();
        assert!(
            is_real || include_str!("main.rs").contains(&line),
            "add{line}"
        );
    }
}
