//! Finding the merge request, and whether it can be merged.

use serde_json::json;

use crate::project::Project;
use crate::support::github::nodes::With;
use crate::support::gitlab::things::{MAINTAINER, merge_request, note, thread};

#[test]
fn a_project_in_a_subgroup_and_an_odd_branch_are_one_step_of_the_path_each() {
    let mut project = Project::new();
    project.push("git switch -qc 'fix/a+b#c&d'; echo odd >> README");
    let request = merge_request().with("/source_branch", "fix/a+b#c&d");
    let checked = project
        .open(request.with("/detailed_merge_status", "conflict"))
        .check();
    assert_eq!(
        checked.summaries(),
        ["merge request !7 conflicts with main."]
    );
    let requests = project.gitlab.requests();
    assert_eq!(requests[0].path, "/api/v4/projects/acme%2Ftools%2Fwidgets");
    assert!(requests[1].path.ends_with("/branches/fix%2Fa%2Bb%23c%26d"));
}

#[test]
fn only_a_conflict_or_a_needed_rebase_is_an_obstacle() {
    let project = Project::new();
    let with = |status: &str| merge_request().with("/detailed_merge_status", status);
    for (statuses, outcome, words) in [
        ("conflict", "work_remains", "conflicts with main"),
        (
            "need_rebase",
            "work_remains",
            "merge request !7 is behind main",
        ),
        (
            "unchecked checking preparing",
            "unverified",
            "GitLab has not yet worked out",
        ),
        (
            "draft_status not_approved ci_still_running a_new_one",
            "done",
            "",
        ),
    ] {
        for status in statuses.split(' ') {
            project.open(with(status)).check().is(outcome).says(words);
        }
    }
    let draft = || with("draft_status").with("/draft", true);
    let empty = draft().with("/diff_refs/base_sha", &*project.head);
    project
        .open(empty.with("/has_conflicts", true))
        .check()
        .is("done");
    project
        .open(draft().with("/has_conflicts", true))
        .check()
        .is("work_remains");
    project
        .open(draft().with("/merge_status", "checking"))
        .check()
        .is("unverified");
}

#[test]
fn a_forks_merge_request_is_found_upstream() {
    let project = Project::with_request_upstream();
    project
        .lab()
        .discussions
        .push(thread(true, vec![note(MAINTAINER, "Why?")]));
    project.check().is("work_remains").says("| Why?");
    let requests = project.gitlab.requests();
    assert!(
        requests
            .iter()
            .any(|request| request.path.contains("projects/17/members/all/"))
    );
}

#[test]
fn a_strangers_branch_of_the_same_name_is_not_ours_where_the_filter_is_ignored() {
    let project = Project::with_request();
    let theirs = merge_request()
        .with("/iid", 8)
        .with("/source_project_id", 99);
    project
        .lab()
        .merge_requests
        .push(theirs.with("/detailed_merge_status", "conflict"));
    project.lab().is_old = true;
    project.check().is("done");
}

#[test]
fn a_locked_merge_request_is_still_open() {
    let mut project = Project::new();
    project.sandbox.set("MAESTRO_PULL_REQUEST_BLOCK", "1");
    let checked = project.check();
    checked
        .says("topic is pushed, but has no merge request.")
        .says("glab mr create");
    project
        .open(merge_request().with("/state", "locked"))
        .check()
        .is("done");
}

#[test]
fn a_push_after_the_merge_needs_a_new_merge_request() {
    let mut project = Project::new();
    let merged = project.push("echo late >> README");
    project.open(
        merge_request()
            .with("/state", "merged")
            .with("/sha", merged),
    );
    project.check().is("work_remains").says("merge request !7");
}

#[test]
fn a_checked_out_merge_request_is_found_by_its_number() {
    let project = Project::new();
    let request = merge_request()
        .with("/source_project_id", 99)
        .with("/sha", &*project.head);
    project.open(request.with("/detailed_merge_status", "conflict"));
    project.sandbox.sh(
        "work",
        "git config branch.topic.merge refs/merge-requests/7/head",
    );
    project.check().says("merge request !7 conflicts");
}

#[test]
fn assigned_issues_block_where_that_is_asked_for() {
    let mut project = Project::new();
    project
        .lab()
        .issues
        .push(json!({"iid": 3, "title": "Bent", "web_url": "https://gitlab.example/3"}));
    project.check().is("done");
    project.sandbox.set("MAESTRO_OPEN_ISSUES_BLOCK", "1");
    project.check().says("assigned to you: #3");
}
