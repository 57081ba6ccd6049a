//! What is said without a verdict, and what review apps say.

use crate::project::Project;
use crate::support::github::nodes::{
    LONG_AGO, MAINTAINER, VIEWER, With, changes_requested, comment, remark, review, thread,
};

const SESSION: &[&str] = &["--session", "s1"];

#[test]
fn a_maintainers_comment_is_delivered_once_and_is_a_note_after_the_next_stop() {
    for is_review in [true, false] {
        let project = Project::with_pull();
        let mut hub = project.github.hub();
        if is_review {
            hub.reviews.push(review(MAINTAINER, &project.head, "LGTM"));
        } else {
            hub.comments.push(remark(MAINTAINER, "LGTM"));
        }
        drop(hub);
        let reason = project.stop().unwrap();
        assert!(
            reason.contains("new comment by maintainer") && reason.contains("| LGTM"),
            "{reason}"
        );
        project.check_with(SESSION).is("work_remains");
        assert_eq!(project.stop(), None);
        project
            .check_with(SESSION)
            .is("done")
            .says("1 comment since the last commit");

        project
            .github
            .hub()
            .comments
            .push(remark(MAINTAINER, "One more thing."));
        let reason = project.stop().unwrap();
        assert!(
            reason.contains("One more thing.") && !reason.contains("LGTM"),
            "{reason}"
        );
    }
}

#[test]
fn old_own_hidden_empty_and_strangers_comments_are_not_delivered() {
    let project = Project::with_pull();
    let mut hub = project.github.hub();
    for login in ["stranger", VIEWER, "preview[bot]"] {
        hub.comments.push(remark(login, "Words."));
        hub.reviews.push(review(login, &project.head, "Words."));
    }
    hub.comments.extend([
        remark("other-stranger", "Words."),
        remark(MAINTAINER, "Words.").with("/createdAt", LONG_AGO),
        remark(MAINTAINER, "Words.").with("/isMinimized", true),
        remark(MAINTAINER, "<!-- Words. -->"),
    ]);
    let own = || review(MAINTAINER, &project.head, "Words.");
    hub.reviews.extend([
        own().with("/createdAt", LONG_AGO),
        own().with("/state", "PENDING"),
        own().with("/body", ""),
    ]);
    drop(hub);
    assert_eq!(project.check().is("done").text(), "");
}

#[test]
fn a_review_counts_from_when_it_was_submitted() {
    let project = Project::with_pull();
    let mut slow = review(MAINTAINER, &project.head, "Words.");
    slow["submittedAt"] = std::mem::replace(&mut slow["createdAt"], LONG_AGO.into());
    project.github.hub().reviews.push(slow);
    project.check().is("work_remains");
}

#[test]
fn a_commenters_right_to_push_is_asked_for_only_where_it_is_in_doubt() {
    let mut project = Project::with_pull();
    let check_as = |project: &Project, association: &str| {
        project.github.hub().comments =
            vec![remark(MAINTAINER, "Words.").with("/authorAssociation", association); 2];
        let before = project.github.requests().len();
        (project.check(), project.github.requests().len() - before)
    };
    for (association, outcome, requests) in [
        ("OWNER", "work_remains", 1),
        ("MEMBER", "work_remains", 2),
        ("NONE", "done", 1),
    ] {
        let (checked, made) = check_as(&project, association);
        checked.is(outcome);
        assert_eq!(made, requests, "{association}");
    }
    // To a job's token, a private member looks like an outsider.
    crate::actions::enter_workflow(&mut project);
    check_as(&project, "CONTRIBUTOR").0.is("work_remains");

    project.github.hub().forbidden = vec!["permission"];
    let (checked, _) = check_as(&project, "MEMBER");
    checked
        .is("done")
        .says("`trusted_reviewers`: maintainer")
        .omits("Words");
    let approval = review(MAINTAINER, &project.head, "").with("/state", "APPROVED");
    project.github.hub().reviews.push(approval);
    check_as(&project, "MEMBER").0.says("| Words.");
}

#[test]
fn a_flood_of_comments_cannot_bury_a_maintainers() {
    let project = Project::with_pull();
    let flood = vec![remark("stranger", "Spam.").with("/authorAssociation", "NONE"); 100];
    project.github.hub().comments = [vec![remark(MAINTAINER, "Words.")], flood].concat();
    project.check().is("unverified").says("cut short");
}

#[test]
fn a_new_reply_on_an_outdated_thread_blocks_once() {
    let project = Project::with_pull();
    let opening = comment(MAINTAINER, "Rename this.").with("/createdAt", LONG_AGO);
    let reply = comment(MAINTAINER, "Still wrong.");
    let with_replies = |replies: &[_]| {
        let comments = [std::slice::from_ref(&opening), replies].concat();
        project.github.hub().threads = vec![thread(&comments).with("/isOutdated", true)];
        &project
    };
    with_replies(&[reply.clone().with("/createdAt", LONG_AGO)])
        .check()
        .is("done");
    with_replies(&[comment("stranger", "Still wrong.")])
        .check()
        .is("done");
    with_replies(&[reply.clone(), comment(VIEWER, "Done.")])
        .check()
        .is("done");
    assert!(
        with_replies(&[reply])
            .stop()
            .unwrap()
            .contains("| Still wrong.")
    );
    assert_eq!(project.stop(), None);
}

#[test]
fn an_app_that_is_not_listened_to_is_counted_and_never_quoted() {
    let mut project = Project::with_pull();
    let finding = || thread(&[comment("reviewer[bot]", "A finding.")]);
    let mut hub = project.github.hub();
    hub.threads = vec![finding(), finding(), finding().with("/isResolved", true)];
    hub.reviews.push(changes_requested(
        "reviewer[bot]",
        &project.head,
        "A finding.",
    ));
    drop(hub);
    let checked = project.check();
    checked
        .is("done")
        .says("2 open threads and 1 change request")
        .says("`trusted_reviewers`")
        .says("reviewer[bot]")
        .omits("A finding");
    project
        .sandbox
        .set("MAESTRO_TRUSTED_REVIEWERS", "reviewer[bot]");
    let checked = project.check();
    assert_eq!(checked.omits("trusted_reviewers").summaries().len(), 3);
}

#[test]
fn a_finding_behind_folded_and_hidden_text_is_quoted() {
    let project = Project::with_pull();
    let filler = "analysis ".repeat(200);
    let body = format!(
        "<!-- {filler} -->\n<details>\n<summary>Chain</summary>\n{filler}\n</details>\n\nThe index is off by one."
    );
    project.github.hub().threads = vec![thread(&[comment(MAINTAINER, &body)])];
    project.github.hub().reviews = vec![changes_requested(MAINTAINER, &project.head, &body)];
    project.github.hub().comments = vec![remark(MAINTAINER, &body)];
    let checked = project.check();
    assert_eq!(
        checked
            .omits("analysis")
            .text()
            .matches("| The index is off by one.")
            .count(),
        3
    );
}

#[test]
fn an_outage_does_not_lose_a_comment() {
    let project = Project::with_pull();
    project.github.hub().comments = vec![remark(MAINTAINER, "Words.")];
    project.fail_once("/permission");
    project.check().says("| Words.");
    project.github.hub().intercept = Some(Box::new(|request| {
        (request.method == "GET").then(|| crate::support::github::refusal(502, ""))
    }));
    project.check().is("unverified").says("HTTP 502");
}
