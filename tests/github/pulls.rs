//! Conflicts, finished pull requests, and the opt-ins.

use serde_json::json;

use crate::project::Project;
use crate::support::github::nodes::{MAINTAINER, With, comment, finished_pull, job, pull, thread};

/// As after a squash merge: the branch is gone from GitHub, and its commits are on no remote.
fn with_deleted_branch() -> Project {
    let project = Project::new();
    project
        .sandbox
        .sh("work", "git push -q origin :topic; git -C $ORIGIN prune");
    project
}

#[test]
fn a_conflict_blocks_unless_head_may_be_its_resolution() {
    let mut project = Project::new();
    project.add_workflow();
    project.github.hub().pull = Some(pull().with("/mergeable", "CONFLICTING"));
    assert!(
        project
            .stop()
            .unwrap()
            .contains("PR #42 conflicts with main.")
    );
    project
        .sandbox
        .sh("work", "git commit -qm resolved --allow-empty");
    project.check().says("not pushed").omits("conflicts");
}

#[test]
fn an_undecided_merge_is_asked_about_once_more_and_never_blocks() {
    let project = Project::new();
    let lagging = pull()
        .with("/mergeable", "CONFLICTING")
        .with("/headRefOid", "0".repeat(40));
    let mut answers = [
        pull().with("/mergeable", "UNKNOWN"),
        lagging,
        pull().with("/mergeable", "UNKNOWN"),
        pull(),
    ]
    .into_iter();
    project.github.hub().on_poll = Some(Box::new(move |hub, _| hub.pull = answers.next()));
    project.check().is("unverified").says("not yet worked out");
    project.check().is("done");
    assert_eq!(project.github.requests().len(), 4);
}

#[test]
fn a_merged_pull_request_finishes_the_work_and_a_closed_one_needs_a_human() {
    let project = with_deleted_branch();
    project.check().says("not pushed");
    project.ci([job("test", "FAILURE")]);
    project.github.hub().finished = vec![finished_pull("CLOSED", &project.head)];
    project
        .check()
        .is("needs_human")
        .says("PR #41 was closed without being merged.");
    project
        .github
        .hub()
        .finished
        .push(finished_pull("MERGED", &project.head));
    project.check().is("done").says("PR #41 is merged.");
    project.github.hub().parent = Some("upstream/widgets");
    project.check().is("done");
}

#[test]
fn a_merged_pull_request_covers_its_own_commits_alone() {
    let project = with_deleted_branch();
    let merged = finished_pull("MERGED", &project.head);
    project.github.hub().finished = vec![
        merged
            .clone()
            .with("/headRepository/nameWithOwner", "stranger/widgets"),
    ];
    project.check().is("work_remains");

    let later = project
        .sandbox
        .sh("work", "git commit-tree -p HEAD -m later HEAD^{tree}");
    project.github.hub().finished = vec![finished_pull("MERGED", &later)];
    project.check().is("done");

    project.github.hub().finished = vec![merged];
    project
        .sandbox
        .sh("work", "echo new >> README; git commit -qam new");
    project.check().says("not pushed").omits("merged");
}

#[test]
fn a_missing_pull_request_is_a_finding_on_request_and_never_on_the_default_branch() {
    let mut project = Project::new();
    project.check().is("done");
    project.sandbox.set("MAESTRO_PULL_REQUEST_BLOCK", "1");
    assert_eq!(
        project.check().summaries(),
        ["topic is pushed, but has no pull request."]
    );
    project.github.hub().pull = Some(pull());
    project.check().is("done");
    project.sandbox.sh("work", "git switch -q main");
    project.check().is("done");
}

#[test]
fn assigned_issues_are_a_finding_on_request() {
    let mut project = Project::new();
    project.github.hub().issues = vec![json!({"number": 7, "title": "Bent widgets", "url": "u"})];
    project.check().is("done");
    project.sandbox.set("MAESTRO_OPEN_ISSUES_BLOCK", "1");
    project
        .check()
        .says("Open issues are assigned to you: #7")
        .says("| #7 Bent widgets");
    let asked = project.github.requests().pop().unwrap().json();
    assert_eq!(
        asked["variables"]["issueQuery"],
        "repo:acme/widgets is:issue is:open assignee:@me"
    );
}

#[test]
fn a_branch_is_asked_about_by_its_name_on_github() {
    let project = Project::with_pull();
    project
        .github
        .hub()
        .threads
        .push(thread(&[comment(MAINTAINER, "Rename this.")]));
    project.sandbox.sh(
        "work",
        "git branch -m mine; git config push.default upstream",
    );
    project.check().says("Rename this.");
    project
        .sandbox
        .sh("work", "git config branch.mine.merge refs/pull/42/head");
    project.check().says("Rename this.");
}

#[test]
fn a_detached_head_still_has_its_checks() {
    let project = Project::new();
    project.sandbox.sh("work", "git switch -q --detach");
    project
        .ci([job("test", "FAILURE")])
        .check()
        .says("CI is failing: test");
}

#[test]
fn a_pull_request_from_our_branch_into_a_strangers_fork_is_not_ours() {
    let project = Project::new();
    let mut hub = project.github.hub();
    let foreign = pull().with("/baseRepository/nameWithOwner", "stranger/widgets");
    hub.pull = Some(foreign.with("/mergeable", "CONFLICTING"));
    hub.threads = vec![thread(&[comment(MAINTAINER, "I can push to my own fork.")])];
    drop(hub);
    project.check().is("done");
    assert_eq!(project.github.requests().len(), 1);

    project.github.hub().tamper = Some(Box::new(|answer| {
        answer["data"]["repository"]["ref"]["associatedPullRequests"]["totalCount"] = 2.into();
    }));
    project
        .check()
        .is("unverified")
        .says("into somebody's fork");
}

#[test]
fn a_merged_pull_request_also_covers_the_persons_commits_below_the_sessions() {
    let project = with_deleted_branch();
    project.hook().start();
    let script = "git commit -qm work --allow-empty; git rev-parse HEAD";
    let head = project.sandbox.sh("work", script);
    let check = || project.check_with(&["--session", "s1"]);
    check().is("needs_human").says("would also publish");
    project.github.hub().finished = vec![finished_pull("MERGED", &head)];
    check().is("done").omits("would also publish");
}
