//! Commits that are pushed, and that miss their pull request.

use crate::project::Project;
use crate::support::github::nodes::{With, finished_pull, pull, queue_event};

const NEEDS_A_NEW_ONE: &str =
    "PR #41 was merged without the last commits of topic, which need a new pull request.";
const LACKS_HEAD: &str = "PR #42 lacks the last commit, which was pushed elsewhere.";
const COMMIT: &str = "echo more >> README; git commit -qam more";

fn ended(state: &str) -> Project {
    let project = Project::new();
    project.github.hub().finished = vec![finished_pull(state, &project.head)];
    project
}

#[test]
fn commits_after_a_merge_need_a_new_pull_request() {
    for script in [
        "echo more >> README",
        "git push -q origin :topic; echo more >> README",
        "git push -q origin :topic; git reset -q --hard main; echo rebased >> README",
        "echo more >> README; git commit -qam more; git reflog expire --expire=all --all; echo again >> README",
    ] {
        let mut project = ended("MERGED");
        project.push(script);
        assert_eq!(project.check().summaries(), [NEEDS_A_NEW_ONE], "{script}");
        project.sandbox.set("MAESTRO_PULL_REQUEST_BLOCK", "1");
        assert_eq!(project.check().summaries(), [NEEDS_A_NEW_ONE]);
        project.github.hub().pull = Some(pull());
        project.check().is("done");
    }
}

#[test]
fn commits_after_a_pull_request_was_closed_are_for_a_human() {
    let mut project = ended("CLOSED");
    project.push("echo more >> README");
    project
        .check()
        .is("needs_human")
        .says("has been pushed since");
}

#[test]
fn a_new_branch_of_an_old_name_and_a_long_lived_one_are_not_held_to_a_merged_pull_request() {
    let mut project = ended("MERGED");
    project.push("git switch -q main; git merge -q --no-ff --no-commit topic");
    project.sandbox.sh(
        "work",
        "git branch -qD topic; git switch -qc topic; git push -qu origin HEAD",
    );
    project.check().is("done");
    project.push("echo new >> README");
    project.check().is("done");

    let mut project = ended("MERGED");
    let into_it = finished_pull("MERGED", &project.head)
        .with("/headRefName", "fix")
        .with("/baseRefName", "topic");
    project.github.hub().finished.push(into_it);
    project.push("echo more >> README");
    project.check().is("done");

    project.github.hub().finished =
        vec![finished_pull("MERGED", &project.head).with("/headRefName", "develop")];
    project.push("git switch -qc develop; echo more >> README");
    project.check().is("done");
}

#[test]
fn a_push_to_another_branch_or_remote_leaves_the_pull_request_without_head() {
    let backup = "git init -q --bare $TMP/backup.git; git remote add backup $TMP/backup.git";
    for push in [
        "git push -q origin HEAD:other",
        "git push -qu origin HEAD:other",
        "git push -q backup HEAD",
        "git push -qu backup HEAD",
    ] {
        let project = Project::new();
        project
            .sandbox
            .sh("work", &format!("{backup}; {COMMIT}; {push}"));
        project.check().is("done");
        project.github.hub().pull = Some(pull());
        let checked = project.check();
        assert_eq!(checked.summaries(), [LACKS_HEAD], "{push}");
        let advice = "git push origin HEAD:refs/heads/topic";
        checked.says(advice);
        project.sandbox.sh("work", advice);
        project.check().is("done");
    }
}

#[test]
fn a_pull_request_that_somebody_has_added_to_or_rebased_still_holds_head() {
    for change in [
        "git commit -qm theirs --allow-empty",
        "git commit -qm reworded --amend",
    ] {
        let project = Project::with_pull();
        project.sandbox.sh(
            "",
            &format!("git clone -qb topic $ORIGIN peer; cd peer; {change}; git push -qf"),
        );
        project.check().is("done");
        project.sandbox.sh("work", "git fetch -q");
        project.check().omits("lacks");
    }
}

#[test]
fn a_pull_request_that_has_moved_on_too_is_not_pushed_over() {
    let project = Project::with_pull();
    project.sandbox.sh("", "git clone -qb topic $ORIGIN peer; cd peer; git commit -qm theirs --allow-empty; git push -q");
    project
        .sandbox
        .sh("work", &format!("{COMMIT}; git push -q origin HEAD:other"));
    project
        .check()
        .is("unverified")
        .says("git fetch origin refs/heads/topic");
    project
        .sandbox
        .sh("work", "git fetch -q origin refs/heads/topic");
    project.check().is("needs_human").says(LACKS_HEAD);
}

#[test]
fn a_pull_request_that_the_merge_queue_threw_out_is_not_done() {
    let project = Project::new();
    let (added, failed) = (queue_event(None), queue_event(Some("failed_checks")));
    let with_events = |events: Vec<_>| {
        project.github.hub().pull = Some(pull().with("/timelineItems", events));
        project.check()
    };
    with_events(vec![added.clone(), failed.clone()])
        .is("needs_human")
        .says("PR #42 was removed from the merge queue (failed checks)");
    with_events(vec![failed.clone(), added]).is("done");
    with_events(vec![queue_event(Some("merged"))]).is("done");
    with_events(vec![
        failed.with("/createdAt", crate::support::github::nodes::LONG_AGO),
    ])
    .is("done");
}

#[test]
fn commits_after_a_merge_are_seen_in_a_shallow_clone_and_once_the_branch_is_gone() {
    let mut project = ended("MERGED");
    project.push("echo more >> README");
    project.sandbox.sh(
        "",
        "rm -rf work; git clone -qb topic --depth 1 file://$ORIGIN work
        git -C work remote set-url origin https://github.com/acme/widgets.git",
    );
    project.push("echo again >> README");
    assert_eq!(project.check().summaries(), [NEEDS_A_NEW_ONE]);
    project.sandbox.sh("", "git -C $ORIGIN branch -qD topic");
    assert_eq!(project.check().summaries(), [NEEDS_A_NEW_ONE]);
}

#[test]
fn a_merged_branch_that_only_catches_up_or_goes_on_elsewhere_needs_nothing() {
    let project = ended("MERGED");
    project.sandbox.sh(
        "work",
        "git switch -q main; git merge -q --squash topic; git commit -qm squashed; git push -q
        git switch -q topic; git merge -q main; git push -q",
    );
    project.check().is("done");
    project.sandbox.sh(
        "work",
        &format!("{COMMIT}; git push -q origin HEAD:next-step"),
    );
    project.check().is("done");
}

#[test]
fn a_branch_with_a_pull_request_of_its_own_is_not_held_to_a_namesakes_upstream() {
    let project = Project::with_pull();
    project.sandbox.sh(
        "work",
        "git remote add upstream https://github.com/upstream/widgets; git update-ref refs/remotes/upstream/topic main",
    );
    project.check().is("done");
    assert_eq!(project.github.requests().len(), 1);
}

#[test]
fn a_second_open_pull_request_is_noted() {
    let project = Project::with_pull();
    project.github.hub().tamper = Some(Box::new(|answer| {
        answer["data"]["repository"]["ref"]["associatedPullRequests"]["totalCount"] = 2.into();
    }));
    project.check().is("done").says("older open pull requests");
}
