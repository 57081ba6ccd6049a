//! The targets by name, and what their properties share.

mod agent;
mod gate;
mod hooks;
mod installer;
mod maestri;
mod shell;
mod transcripts;
mod untrusted;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use regex::Regex;

pub type Target = fn(&[u8]);

pub fn named(name: &str) -> Option<Target> {
    Some(match name {
        "json" => untrusted::json,
        "clean" => untrusted::cleaning,
        "redact" => untrusted::redaction,
        "payload" => gate::payload,
        "settings" => gate::settings,
        "git" => gate::git,
        "remote" => gate::remote,
        "ci-log" => gate::ci_log,
        "workflow" => gate::workflow,
        "comment" => gate::comment,
        "rollout" => gate::rollout,
        "shell" => shell::read_only,
        "claude" | "codex" | "droid" | "pi" | "maestro" | "gemini" | "copilot" | "qwen"
        | "opencode" => transcripts::log,
        "nudge" => transcripts::nudge,
        "last-words" => transcripts::last_words,
        "readiness" => maestri::readiness,
        "envelope" => maestri::envelope,
        "receipt" => maestri::receipt,
        "firstmate" => maestri::firstmate,
        "install-json" => installer::json,
        "install-jsonc" => installer::json_with_comments,
        "install-toml" => installer::toml,
        "stream" => agent::chat,
        "messages" => agent::messages,
        "responses" => agent::responses,
        "pdf-content" => agent::pdf_content,
        "project" => agent::project,
        "schema" => agent::schema,
        "session" => agent::session,
        "mcp-config" => agent::mcp_config,
        "page" => agent::page,
        "hooks" => hooks::settings,
        _ => return None,
    })
}

/// A folder of this run's own.
fn scratch() -> &'static Path {
    static DIR: LazyLock<PathBuf> = LazyLock::new(|| {
        env::var_os("FUZZ_SCRATCH")
            .expect("FUZZ_SCRATCH names a folder")
            .into()
    });
    &DIR
}

fn write(name: &str, content: &[u8]) -> PathBuf {
    let path = scratch().join(name);
    fs::write(&path, content).unwrap();
    path
}

/// A number below `count` that varies with `input`, but not when a part of that is repeated.
fn pick(input: &[u8], count: usize) -> usize {
    let bytes = (0..=u8::MAX).filter(|byte| input.contains(byte));
    bytes.map(usize::from).sum::<usize>() % count
}

/// The same lines with a byte-order mark and CRLF.
fn as_windows_saves(input: &[u8]) -> Vec<u8> {
    let input = input.strip_prefix(b"\xef\xbb\xbf").unwrap_or(input);
    let lines = input.split_inclusive(|&byte| byte == b'\n');
    let mut saved = b"\xef\xbb\xbf".to_vec();
    for line in lines {
        match line
            .strip_suffix(b"\n")
            .filter(|text| !text.ends_with(b"\r"))
        {
            Some(text) => saved.extend([text, b"\r\n"].concat()),
            None => saved.extend(line),
        }
    }
    saved
}

/// Nothing in `text` can command a terminal or hide from a reader.
#[track_caller]
fn assert_plain(text: &str) {
    // A joiner stays inside an emoji, or a word of a script that needs it.
    const CONTROL: &str = r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}--\t\n\u200c\u200d]";
    const STRAY_JOINER: &str = r"(^|[[:ascii:]])[\u200c\u200d]";
    static HIDDEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("{CONTROL}|{STRAY_JOINER}")).unwrap());
    assert!(!HIDDEN.is_match(text), "not plain: {text:?}");
}

#[track_caller]
fn assert_line(text: &str, max_chars: usize) {
    assert_plain(text);
    let fits = !text.contains('\n') && text.chars().count() <= max_chars;
    assert!(fits, "not a line of {max_chars}: {text:?}");
}
