//! Grep, made of ripgrep's own parts.

use std::fmt::Write;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use grep_printer::{StandardBuilder, SummaryBuilder, SummaryKind};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use ignore::overrides::OverrideBuilder;
use ignore::types::TypesBuilder;
use ignore::{DirEntry, WalkParallel, WalkState};
use schemars::JsonSchema;
use serde::Deserialize;

use super::matches::{FileMatches, Matches, Page};
use super::walk::{Deadline, walker};
use super::{MAX_LINE_CHARS, cannot, existing};
use crate::Cancel;
use crate::agent::task::lock;
use crate::agent::{BoxError, Tool};

const DESCRIPTION: &str = "Searches the contents of files as ripgrep does, and sorts by path. It \
    skips binary files, and hidden or ignored ones unless path names them.";
const DEFAULT_LINES: usize = 250;
/// The longest line, and under `multiline` the largest file.
const MAX_BUFFER_BYTES: usize = 64 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Input {
    /// A regular expression in Rust's syntax, which has no look-around.
    pattern: String,
    /// The absolute file or directory to search, if not the working directory.
    path: Option<String>,
    /// The paths that match (the default), the lines that match, or a count for each file.
    output_mode: Option<Mode>,
    /// Only files that match this, such as `*.{ts,tsx}`. A leading `!` leaves them out instead.
    glob: Option<String>,
    /// Only files of this ripgrep type, such as `rust` or `py`.
    #[serde(rename = "type")]
    file_type: Option<String>,
    /// Whether to ignore case.
    #[serde(rename = "-i")]
    ignore_case: Option<bool>,
    /// Whether content has line numbers. Default true.
    #[serde(rename = "-n")]
    line_numbers: Option<bool>,
    /// Lines of content to show after each match.
    #[serde(rename = "-A")]
    after: Option<u32>,
    /// Lines of content to show before each match.
    #[serde(rename = "-B")]
    before: Option<u32>,
    /// Lines of content to show on both sides, in place of -A and -B.
    #[serde(rename = "-C")]
    around: Option<u32>,
    /// Whether to show only the part of a line that matches.
    #[serde(rename = "-o")]
    only_matching: Option<bool>,
    /// Whether a match may span lines. Then `.` matches a line break too.
    multiline: Option<bool>,
    /// How many lines of output to show. Default 250; 0 shows all.
    head_limit: Option<usize>,
    /// How many lines of output to skip first.
    offset: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    FilesWithMatches,
    Content,
    Count,
}

pub fn tool(cwd: PathBuf) -> Tool {
    Tool::blocking("Grep", DESCRIPTION, move |input: Input, cancel| {
        grep(&input, &cwd, cancel)
    })
    .with_paths(&["path"])
    .parallel_safe()
}

fn grep(input: &Input, cwd: &Path, cancel: &Cancel) -> Result<String, BoxError> {
    let root = existing(input.path.as_deref(), cwd)?;
    if !root.is_dir() && !root.is_file() {
        return Err(cannot(
            "search",
            root,
            "it is neither a directory nor a regular file",
        ));
    }
    let page = input.page();
    let search = Search {
        printer: input.printer(),
        page,
        deadline: Deadline::start(cancel),
        matches: Mutex::new(Matches::new(page)),
        failures: Mutex::default(),
        timed_out: AtomicBool::new(false),
    };
    let (matcher, searcher) = (input.matcher()?, input.searcher(root));
    input.walk(root)?.run(|| {
        let (search, matcher, mut searcher) = (&search, matcher.clone(), searcher.build());
        Box::new(move |entry| search.visit(entry, &matcher, &mut searcher))
    });
    let mut shown = lock(&search.matches).show(input.context() != (0, 0));
    if search.timed_out.into_inner() {
        shown.push_str("[Stopped before all was searched: the limit is 30 s. Narrow the search.]");
    } else if let (count, Some(first)) = &*lock(&search.failures) {
        write!(
            shown,
            "[{count} path(s) could not be searched, such as {first}]"
        )?;
    }
    Ok(shown)
}

impl Input {
    fn page(&self) -> Page {
        let limit = self.head_limit.unwrap_or(DEFAULT_LINES);
        Page {
            offset: self.offset.unwrap_or(0),
            limit: if limit == 0 { usize::MAX } else { limit },
        }
    }

    fn shows_content(&self) -> bool {
        self.output_mode == Some(Mode::Content)
    }

    /// How many lines before a match, and how many after.
    fn context(&self) -> (usize, usize) {
        if !self.shows_content() {
            return (0, 0);
        }
        let side = |lines: Option<u32>| self.around.or(lines).unwrap_or(0);
        (side(self.before) as usize, side(self.after) as usize)
    }

    fn matcher(&self) -> Result<RegexMatcher, BoxError> {
        let multiline = self.multiline == Some(true);
        let matcher = RegexMatcherBuilder::new()
            .case_insensitive(self.ignore_case == Some(true))
            .multi_line(true)
            .dot_matches_new_line(multiline)
            // So that `$` matches before CRLF, while lines are still split at LF.
            .crlf(true)
            .line_terminator(if multiline { None } else { Some(b'\n') })
            .build(&self.pattern);
        matcher.map_err(|error| match error.kind() {
            grep_regex::ErrorKind::NotAllowed(_) => "to match a line break, set multiline".into(),
            _ => format!("the pattern is wrong: {error}").into(),
        })
    }

    fn searcher(&self, root: &Path) -> SearcherBuilder {
        let (before, after) = self.context();
        let binary = if root.is_dir() {
            BinaryDetection::quit(0)
        } else {
            BinaryDetection::convert(0)
        };
        let mut builder = SearcherBuilder::new();
        builder
            .line_number(self.shows_content() && self.line_numbers != Some(false))
            .multi_line(self.multiline == Some(true))
            .before_context(before)
            .after_context(after)
            .binary_detection(binary)
            .heap_limit(Some(MAX_BUFFER_BYTES));
        builder
    }

    fn printer(&self) -> Printer {
        let only_matching = self.only_matching == Some(true);
        let kind = match self.output_mode.unwrap_or_default() {
            Mode::FilesWithMatches => SummaryKind::PathWithMatch,
            Mode::Count if only_matching => SummaryKind::CountMatches,
            Mode::Count => SummaryKind::Count,
            Mode::Content => {
                let mut lines = StandardBuilder::new();
                lines.only_matching(only_matching);
                lines
                    .max_columns(Some(MAX_LINE_CHARS as u64))
                    .max_columns_preview(true);
                return Printer::Lines(lines);
            }
        };
        Printer::Summary(SummaryBuilder::new().kind(kind).clone())
    }

    fn walk(&self, root: &Path) -> Result<WalkParallel, BoxError> {
        let mut walker = walker(root);
        walker.add_custom_ignore_filename(".rgignore");
        if let Some(glob) = self.glob.as_ref().filter(|glob| !glob.is_empty()) {
            walker.overrides(OverrideBuilder::new(root).add(glob)?.build()?);
        }
        if let Some(name) = self.file_type.as_ref().filter(|name| !name.is_empty()) {
            let types = TypesBuilder::new().add_defaults().select(name).build();
            walker.types(types.map_err(|error| format!("{error}: use glob instead"))?);
        }
        Ok(walker.build_parallel())
    }
}

enum Printer {
    Lines(StandardBuilder),
    Summary(SummaryBuilder),
}

/// What the threads of one search share.
struct Search<'a> {
    printer: Printer,
    page: Page,
    deadline: Deadline<'a>,
    matches: Mutex<Matches>,
    /// How many paths failed, and the first of them with its cause.
    failures: Mutex<(usize, Option<String>)>,
    timed_out: AtomicBool,
}

impl Search<'_> {
    fn visit(
        &self,
        entry: Result<DirEntry, ignore::Error>,
        matcher: &RegexMatcher,
        searcher: &mut Searcher,
    ) -> WalkState {
        match entry {
            Ok(entry) if !lock(&self.matches).wants(entry.path()) => return WalkState::Skip,
            Ok(entry) if is_file(&entry) => {
                let mut found = FileMatches::new(self.page);
                match self.search(entry.path(), matcher, searcher, &mut found) {
                    Err(error) if !found.is_full() => {
                        self.fail(format!("{}: {error}", entry.path().display()));
                    }
                    _ => {}
                }
                if !found.is_empty() {
                    lock(&self.matches).add(entry.into_path(), found);
                }
            }
            Ok(_) => {}
            Err(error) => self.fail(error.to_string()),
        }
        if self.deadline.has_passed() {
            self.timed_out.store(true, Ordering::Relaxed);
            return WalkState::Quit;
        }
        WalkState::Continue
    }

    fn search(
        &self,
        path: &Path,
        matcher: &RegexMatcher,
        searcher: &mut Searcher,
        found: &mut FileMatches,
    ) -> io::Result<()> {
        let file = self.deadline.guard(File::open(path)?);
        match &self.printer {
            Printer::Lines(lines) => searcher.search_reader(
                matcher,
                file,
                lines.build_no_color(found).sink_with_path(matcher, path),
            ),
            Printer::Summary(summary) => searcher.search_reader(
                matcher,
                file,
                summary.build_no_color(found).sink_with_path(matcher, path),
            ),
        }
    }

    fn fail(&self, cause: String) {
        let (count, first) = &mut *lock(&self.failures);
        *count += 1;
        // The smallest is kept, so that the report does not depend on the order of the threads.
        if first.as_ref().is_none_or(|first| cause < *first) {
            *first = Some(cause);
        }
    }
}

/// A symlink counts only where the call names it.
fn is_file(entry: &DirEntry) -> bool {
    match entry.depth() {
        0 => entry.path().is_file(),
        _ => entry.file_type().is_some_and(|kind| kind.is_file()),
    }
}
