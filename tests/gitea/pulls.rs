//! Finding the pull request, and whether it conflicts.

use serde_json::json;

use crate::project::Project;
use crate::support::gitea::{AGENT, MAINTAINER, OWNER, SERVER, STRANGER};
use crate::support::http::{Response, Server};
use crate::support::sandbox::wait_until;

/// Leaves the gate only the server's word, as an old git would.
fn without_merge_tree(project: &Project) {
    let git = which::which("git").unwrap();
    let script = format!(
        "case \"$*\" in *merge-tree*) exit 129;; esac; exec '{}' \"$@\"",
        git.display()
    );
    project.sandbox.program("git", &script);
}

#[test]
fn a_draft_looks_conflicted_and_blocks_only_if_it_is() {
    let project = Project::new();
    project.gitea.open_pull(AGENT, "topic", "WIP: Topic");
    let pull = project.gitea.get("/pulls/1");
    assert_eq!(
        (&pull["draft"], &pull["mergeable"]),
        (&json!(true), &json!(false))
    );
    project.check().is("done");

    project.gitea.make_conflict();
    let objects = "git count-objects; git for-each-ref";
    let before = project.sandbox.sh("work", objects);
    project.sandbox.sh(
        "work",
        "git config merge.mine.driver 'touch $TMP/ran'; echo '* merge=mine' > .git/info/attributes",
    );
    project
        .check()
        .is("work_remains")
        .says("PR #1 conflicts with main");
    assert_eq!(project.sandbox.sh("work", objects), before);
    assert!(!project.sandbox.path("ran").exists());

    without_merge_tree(&project);
    project
        .check()
        .is("done")
        .says("Whether the draft conflicts");
}

#[test]
fn a_shallow_clone_sees_a_conflict_and_without_gits_word_it_is_one_that_lasts() {
    let mut project = Project::new();
    project.gitea.make_conflict();
    project.gitea.open_pull(AGENT, "topic", "Topic");
    let clone = format!(
        "rm -rf work; git clone -q --depth 1 --branch topic {} work",
        project.gitea.url()
    );
    project.sandbox.sh("", &clone);
    project
        .check()
        .is("work_remains")
        .says("conflicts with main");
    without_merge_tree(&project);
    project.push("export GIT_COMMITTER_DATE=2099-01-01T00:00:00Z; echo just now >> README");
    project
        .check()
        .is("unverified")
        .says("has not yet worked out");
    project.push("export GIT_COMMITTER_DATE=2026-01-01T00:00:00Z; echo long ago >> README");
    project
        .check()
        .is("work_remains")
        .says("conflicts with main");
}

#[test]
fn the_moment_after_a_push_is_no_conflict() {
    let mut project = Project::with_pull();
    for _ in 0..3 {
        project.push("echo more >> README");
        project.check().is("done");
    }
}

#[test]
fn a_strangers_branch_of_the_same_name_and_an_old_closed_one_are_not_ours() {
    let mut project = Project::with_pull();
    project
        .gitea
        .call(OWNER, "PATCH /pulls/1", &json!({"state": "closed"}));
    project.check().is("needs_human").says("PR #1 was closed");
    project.gitea.open_pull(AGENT, "topic", "Again");
    project.fork(STRANGER);
    project
        .gitea
        .open_pull(STRANGER, "stranger:topic", "Theirs");
    let request = json!({"event": "REQUEST_CHANGES", "body": "Not ours."});
    project
        .gitea
        .call(MAINTAINER, "POST /pulls/3/reviews", &request);
    project.sandbox.set("MAESTRO_PULL_REQUEST_BLOCK", "1");
    project.check().is("done");
}

#[test]
fn a_pull_request_is_found_behind_a_page_of_others() {
    let mut project = Project::with_pull();
    project
        .gitea
        .review(MAINTAINER, "REQUEST_CHANGES", "Add a test.", &[]);
    let branches = "git push -q origin $(seq -f topic:refs/heads/other%g 8)";
    project.sandbox.sh("work", branches);
    // Times are in seconds, and the list is in their order.
    std::thread::sleep(std::time::Duration::from_secs(1));
    for number in 1..=8 {
        project
            .gitea
            .open_pull(AGENT, &format!("other{number}"), "Other");
    }
    // A server may be set to give short pages.
    let short_pages = Server::start(|request| {
        let answer = SERVER.relay(&request.path.replace("limit=50", "limit=3"));
        Response::new(answer.status, "application/json", answer.body)
    });
    project.move_to(&short_pages);
    project.check().says("| Add a test.");
    assert!(
        short_pages
            .requests()
            .iter()
            .any(|request| request.path.ends_with("page=3"))
    );
}

#[test]
fn a_merged_pull_request_is_found_after_its_branch_is_gone() {
    let mut project = Project::with_pull();
    project.gitea.merge(1);
    wait_until("the branch is gone", || {
        project.gitea.get("/pulls/1")["head"]["ref"] == "refs/pull/1/head"
    });
    project.check().is("done").says("PR #1 is merged");
    project.push("echo late >> README");
    project.check().is("work_remains").says("tea pulls create");
}

#[test]
fn a_branch_with_an_odd_name_has_no_pull_request_and_the_command_opens_one() {
    let mut project = Project::new();
    project.sandbox.set("MAESTRO_PULL_REQUEST_BLOCK", "1");
    project.push("git switch -qc 'fix/a+b'");
    let checked = project.check();
    let detail = checked.says("has no pull request").0["findings"][0]["detail"]
        .as_str()
        .unwrap();
    project.sandbox.sh(
        "work",
        "tea login add --url $GITEA_INSTANCE_URL --token $GITEA_TOKEN",
    );
    project
        .sandbox
        .sh("work", detail.trim_start_matches("Open one: "));
    project.check().is("done");
}

#[test]
fn assigned_issues_block_where_that_is_asked_for() {
    let mut project = Project::new();
    for user in [MAINTAINER, AGENT] {
        project.gitea.call(
            OWNER,
            "POST /issues",
            &json!({"title": "Bent", "assignees": [user]}),
        );
    }
    project.sandbox.set("MAESTRO_OPEN_ISSUES_BLOCK", "1");
    assert_eq!(
        project.check().summaries(),
        ["Open issues are assigned to you: #2"]
    );
}
