//! What a repository's workflow files say about a commit: whether it starts any, and which jobs may
//! fail. Where a file or git leaves a doubt, the workflow is taken to start.

mod filter;
mod silence;

use std::collections::HashSet;

use self::filter::Filter;
pub use self::silence::{Proposal, Push};
use crate::forge::model::File;
use crate::untrusted::head;
use crate::yaml::{Document, Node};

/// A longer name is cut short in a check's.
const MAX_NAME_BYTES: usize = 80;

/// In a check's name, it stands between a job and the job of a workflow that it calls.
const CALL_MARK: &str = " / ";

pub struct Workflows {
    files: Vec<Workflow>,
    /// The path of a file that is not valid, or of a folder that could not be read.
    unreadable: Option<String>,
}

struct Workflow {
    path: String,
    document: Document,
    jobs: Vec<Job>,
}

/// Something that a push brings about.
pub struct Event<'a> {
    /// As `on:` has it, such as `push`.
    pub name: &'static str,
    /// What it may count as for `types:`.
    pub types: &'a [&'a str],
    /// What `branches:` is matched with, if it is known.
    pub branch: Option<&'a str>,
    /// What `paths:` is matched with, if it is known.
    pub paths: &'a dyn Fn() -> Option<&'a [String]>,
}

/// Whether `continue-on-error` lets a job fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tolerance {
    Never,
    /// An expression decides, which only the run's own result gives away.
    Perhaps,
    Always,
}

struct Job {
    /// Its name, as far as no expression fills it in.
    name: String,
    is_whole_name: bool,
    tolerance: Tolerance,
}

impl Workflows {
    /// `files` is `None` if those in `folder` could not be had.
    #[must_use]
    pub fn parse(folder: &str, files: Option<Vec<File>>) -> Self {
        let mut workflows = Self {
            files: Vec::new(),
            unreadable: files.is_none().then(|| folder.to_owned()),
        };
        for File { path, text } in files.unwrap_or_default() {
            match Document::parse(&text) {
                Some(document) => workflows.files.push(Workflow::new(path, document)),
                None => workflows.unreadable = Some(path),
            }
        }
        workflows
    }

    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.unreadable.is_none()
    }

    #[must_use]
    pub fn unreadable(&self) -> Option<&str> {
        self.unreadable.as_deref()
    }

    #[must_use]
    pub fn start_on(&self, event: &Event) -> bool {
        let mut triggers = self.files.iter().filter_map(Workflow::on);
        self.unreadable.is_some() || triggers.any(|on| starts(on, event))
    }

    /// Whether two files have the same `name:`, so that their checks may have the same names too.
    #[must_use]
    pub fn has_namesakes(&self) -> bool {
        let mut seen = HashSet::new();
        let mut names = self
            .files
            .iter()
            .filter_map(|file| file.document.root()?.value("name"));
        !names.all(|name| seen.insert(name))
    }

    /// For the job behind the check of this name, in a run of the file at `path`, if that is known.
    #[must_use]
    pub fn tolerance(&self, path: Option<&str>, check: &str) -> Tolerance {
        let is_called = check.contains(CALL_MARK);
        let may_hold_it = |workflow: &&Workflow| {
            path.is_none_or(|path| path == workflow.path)
                || (is_called
                    && workflow
                        .on()
                        .is_some_and(|on| has_event(on, "workflow_call")))
        };
        let workflows = self.files.iter().filter(may_hold_it);
        let jobs = workflows.flat_map(|workflow| &workflow.jobs);
        // A job whose whole name fits is a better guess than one whose name an expression fills in.
        let best = jobs
            .filter(|job| job.may_be(check))
            .max_by_key(|job| (job.is_whole_name, job.tolerance));
        match best {
            Some(job) if job.is_whole_name => job.tolerance,
            Some(job) => job.tolerance.min(Tolerance::Perhaps),
            None => Tolerance::Never,
        }
    }
}

impl Workflow {
    fn new(path: String, document: Document) -> Self {
        let jobs = document.root().and_then(|root| root.get("jobs"));
        let jobs = jobs.into_iter().flat_map(Node::entries);
        Self {
            path,
            jobs: jobs.map(Job::of).collect(),
            document,
        }
    }

    fn on(&self) -> Option<Node<'_>> {
        self.document.root()?.get("on")
    }
}

fn has_event(on: Node, name: &str) -> bool {
    on.get(name).is_some() || on.texts().contains(&name)
}

fn starts(on: Node, event: &Event) -> bool {
    let Some(filters) = on.get(event.name) else {
        return has_event(on, event.name);
    };
    let has = |keys: [&str; 2]| keys.iter().any(|key| filters.get(key).is_some());
    let (branches, paths) = (["branches", "branches-ignore"], ["paths", "paths-ignore"]);
    let is_only_for_tags = has(["tags", "tags-ignore"]) && !has(branches);
    let lacks_type = |types: Node| !types.texts().iter().any(|each| event.types.contains(each));
    if is_only_for_tags || filters.get("types").is_some_and(lacks_type) {
        return false;
    }
    if event
        .branch
        .is_some_and(|branch| !lets_through(filters, branches, &[branch]))
    {
        return false;
    }
    !has(paths) || (event.paths)().is_none_or(|changed| lets_through(filters, paths, changed))
}

/// Whether one of `names` is wanted by the first of two keys, or not ignored by the second.
fn lets_through(filters: Node, [wanted, ignored]: [&str; 2], names: &[impl AsRef<str>]) -> bool {
    let filter = |key| Filter::new(&filters.get(key)?.texts());
    let mut names = names.iter().map(AsRef::as_ref);
    match (filter(wanted), filter(ignored)) {
        (Some(wanted), _) => names.any(|name| wanted.matches(name)),
        (None, Some(ignored)) => names.any(|name| !ignored.matches(name)),
        (None, None) => true,
    }
}

impl Job {
    fn of((id, job): (&str, Node)) -> Self {
        let whole = job.get("name").and_then(Node::text).unwrap_or(id);
        let start = head(whole, MAX_NAME_BYTES);
        let name = start.split_once("${{").map_or(start, |(name, _)| name);
        Self {
            name: name.to_owned(),
            is_whole_name: name == whole,
            tolerance: match job.get("continue-on-error").and_then(Node::text) {
                None | Some("false" | "False" | "FALSE") => Tolerance::Never,
                Some("true" | "True" | "TRUE") => Tolerance::Always,
                Some(_) => Tolerance::Perhaps,
            },
        }
    }

    fn may_be(&self, check: &str) -> bool {
        let own_part = check.rsplit(CALL_MARK).next().unwrap_or(check);
        let mut rests = [check, own_part]
            .into_iter()
            .filter_map(|name| name.strip_prefix(&self.name));
        // A matrix adds its values in brackets.
        rests.any(|rest| !self.is_whole_name || rest.is_empty() || rest.starts_with(" ("))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn workflow(text: &str) -> Workflows {
        let (path, text) = ("ci.yml".to_owned(), text.to_owned());
        Workflows::parse("", Some(vec![File { path, text }]))
    }

    /// For a push of `docs/a.md` to `topic`.
    fn starts_on_push(text: &str) -> bool {
        let paths = ["docs/a.md".to_owned()];
        workflow(text).start_on(&Event {
            name: "push",
            types: &[],
            branch: Some("topic"),
            paths: &|| Some(&paths),
        })
    }

    #[test]
    fn each_way_to_write_on_is_read() {
        for text in [
            "on: push",
            "'on': [pull_request, push]",
            "\u{feff}---\r\n# CI\r\non:\r\n  push:\r\n\r\n",
            "on: {push: {branches: topic}}",
            "on: {push: {branches: ['**'], tags: [v*]}}",
            "on: {push: {branches-ignore: [main], paths: ['**.md']}}",
            "on: {push: {paths-ignore: ['*.md']}}",
            "on: {push: {paths: ['[']}}",
            "on: [push",
        ] {
            assert!(starts_on_push(text), "{text}");
        }
        for text in [
            "",
            "# on: push",
            "on: workflow_dispatch\njobs: {push: {}}",
            "on:\n  pull_request:\n  push:\n    branches:\n    - main # only",
            "on: {push: {branches: ['**', '!top*']}}",
            "on: {push: {tags: [v*]}}",
            "on: {push: {paths-ignore: [docs/**]}}",
            "on:\n  pull_request: {paths: &code [src/**]}\n  push: {paths: *code}",
        ] {
            assert!(!starts_on_push(text), "{text}");
        }
    }

    #[test]
    fn aliases_and_nesting_cost_no_more_than_their_text() {
        let doubling = (1..2000).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
        let laughs = format!(
            "k0: &a0 x\n{}on: push",
            doubling.collect::<Vec<_>>().concat()
        );
        assert!(starts_on_push(&laughs));
        assert!(starts_on_push(&format!(
            "on: push\nx:\n{}",
            "- ".repeat(50_000)
        )));
    }

    #[test]
    fn a_tolerated_job_is_known_by_its_checks_name() {
        let workflows = workflow(
            "jobs:
              audit: {continue-on-error: true}
              strict: {continue-on-error: false}
              steps: {steps: [{continue-on-error: true}]}
              test: {name: Test, continue-on-error: '${{ matrix.next }}'}
              lint: {name: 'Lint ${{ matrix.os }}', continue-on-error: true}",
        );
        for (check, tolerance) in [
            ("audit", Tolerance::Always),
            ("ci / audit (linux)", Tolerance::Always),
            ("auditor", Tolerance::Never),
            ("strict", Tolerance::Never),
            ("steps", Tolerance::Never),
            ("Test (nightly)", Tolerance::Perhaps),
            ("Lint linux", Tolerance::Perhaps),
        ] {
            assert_eq!(workflows.tolerance(None, check), tolerance, "{check}");
            assert_eq!(
                workflows.tolerance(Some("other.yml"), check),
                Tolerance::Never
            );
        }
        let unnamed =
            workflow("jobs: {test: {}, next: {name: '${{ matrix.os }}', continue-on-error: true}}");
        assert_eq!(unnamed.tolerance(None, "test"), Tolerance::Never);
        assert_eq!(unnamed.tolerance(None, "linux"), Tolerance::Perhaps);
    }
}
