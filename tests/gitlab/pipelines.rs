//! Which pipelines count, and what their jobs come to.

use serde_json::json;

use crate::project::{LONG_AGO, Project};
use crate::support::github::nodes::With;
use crate::support::gitlab::things::{
    HEAD_REF, MERGE_REF, Pipeline, UPSTREAM, job, merge_request, now, status,
};
use crate::support::http::Response;
use crate::support::report::check;

#[test]
fn each_status_of_a_job_has_its_outcome() {
    let project = Project::new();
    let waiting =
        "created waiting_for_resource preparing waiting_for_callback pending running scheduled";
    for (statuses, outcome, words) in [
        ("success skipped", "done", ""),
        ("failed", "work_remains", "CI is failing: test"),
        (waiting, "unverified", "CI is still running: test"),
        ("manual", "needs_human", "approval or action: test"),
        ("canceling canceled", "unverified", "CI was cancelled"),
        ("hibernating", "unverified", "does not know (hibernating)"),
    ] {
        for status in statuses.split(' ') {
            project
                .jobs([job("test", status)])
                .check()
                .is(outcome)
                .says(words);
        }
    }
}

#[test]
fn allow_failure_excuses_a_failed_job_and_a_manual_one() {
    let project = Project::new();
    let allowed = |name, status| job(name, status).with("/allow_failure", true);
    let jobs = [
        job("test", "success"),
        allowed("audit", "failed"),
        allowed("deploy", "manual"),
    ];
    let checked = project.jobs(jobs).check();
    checked
        .is("done")
        .says("are allowed to: audit")
        .omits("deploy");
}

#[test]
fn a_failed_job_counts_though_its_pipeline_runs_on_or_ends_manual() {
    let project = Project::new();
    for other in ["running", "manual"] {
        let pipeline = project.pipeline([job("test", "failed"), job("other", other)]);
        assert_eq!(pipeline.to_json()["status"], other);
        project
            .ci([pipeline])
            .check()
            .is("work_remains")
            .says("CI is failing: test");
    }
}

#[test]
fn a_job_that_was_retried_between_two_requests_is_running() {
    let project = Project::new();
    let pipeline = Pipeline {
        status: Some("failed"),
        ..project.pipeline([job("test", "pending")])
    };
    project
        .ci([pipeline])
        .check()
        .is("unverified")
        .says("still running");
}

#[test]
fn the_stages_behind_a_manual_job_are_not_waited_for() {
    let project = Project::new();
    let checked = project
        .jobs([job("deploy", "manual"), job("smoke", "created")])
        .check();
    checked.is("needs_human").omits("still running");
}

#[test]
fn a_pipeline_without_jobs_speaks_for_itself() {
    let project = Project::new();
    let with = |status| Pipeline {
        status: Some(status),
        yaml_errors: Some("jobs:test config contains unknown keys: scrip"),
        ..project.pipeline([])
    };
    project
        .ci([with("failed")])
        .check()
        .is("work_remains")
        .says("| jobs:test config contains unknown keys");
    project
        .ci([with("skipped")])
        .check()
        .is("done")
        .says("nothing was tested");
    project
        .ci([with("created")])
        .check()
        .is("unverified")
        .says("still running: pipeline");
}

#[test]
fn a_failure_reason_says_whether_the_agent_can_mend_it() {
    let project = Project::new();
    let check = |reason: &str| {
        project
            .jobs([job("test", "failed").with("/failure_reason", reason)])
            .check()
    };
    for reason in
        "script_failure unknown_failure job_execution_timeout server_timeout_running a_new_one"
            .split(' ')
    {
        check(reason).is("work_remains");
    }
    for reason in
        "ci_quota_exceeded no_matching_runner runner_system_failure stuck_or_timeout_failure \
        no_updates_running api_failure scheduler_failure protected_environment_failure \
        deployment_rejected insufficient_bridge_permissions"
            .split(' ')
    {
        check(reason)
            .is("needs_human")
            .says(&format!("not in the code ({reason}): test"));
    }
}

#[test]
fn a_green_pipeline_does_not_hide_a_red_one_of_another_ref_or_source() {
    let project = Project::with_request();
    let red = || project.pipeline([job("test", "failed")]);
    let green = || project.pipeline([job("test", "success")]);
    project
        .ci([red(), green().for_merge_request(HEAD_REF)])
        .check()
        .is("work_remains");
    project
        .ci([red(), green().with_source("web")])
        .check()
        .is("work_remains");
    project.ci([red(), green()]).check().is("done");
    project.ci([green(), red()]).check().is("work_remains");
    project
        .ci([green(), red().with_source("schedule")])
        .check()
        .is("done");
}

#[test]
fn a_cancelled_job_is_dropped_only_if_a_newer_pipeline_runs_it() {
    let project = Project::with_request();
    let cancelled = || project.pipeline([job("test", "canceled")]);
    let green = || {
        project
            .pipeline([job("test", "success")])
            .for_merge_request(HEAD_REF)
    };
    project.ci([cancelled(), green()]).check().is("done");
    let other = || {
        project
            .pipeline([job("lint", "success")])
            .with_source("web")
    };
    project.ci([cancelled(), other()]).check().is("unverified");
    project
        .ci([green(), cancelled()])
        .check()
        .is("unverified")
        .says("cancelled");
}

#[test]
fn a_pipeline_on_merged_results_is_found_through_the_merge_request() {
    let project = Project::with_request();
    let red = Pipeline::new(
        &project.merge_of(&project.head),
        [project.failed("test", "error: bent")],
    );
    project
        .jobs([job("lint", "success")])
        .head_pipeline(red.for_merge_request(MERGE_REF));
    project.check().is("work_remains").says("| error: bent");
}

#[test]
fn a_head_pipeline_of_an_older_commit_is_neither_green_nor_red() {
    let mut project = Project::with_request();
    let older = project.push("echo 'test: {script: make}' > .gitlab-ci.yml");
    for status in ["success", "failed"] {
        for (sha, reference) in [
            (older.clone(), HEAD_REF),
            (project.merge_of(&older), MERGE_REF),
        ] {
            let pipeline = Pipeline::new(&sha, [job("test", status)]).for_merge_request(reference);
            let checked = project.ci([]).head_pipeline(pipeline).check();
            checked
                .is("unverified")
                .says("No CI ran on this commit")
                .omits("failing");
        }
    }
    // The branch's own pipeline may be over before the merge request's has been made.
    project
        .jobs([job("lint", "success")])
        .check()
        .is("unverified")
        .says("still running");
}

#[test]
fn a_head_pipeline_of_a_later_commit_is_not_ours_though_we_are_its_parent() {
    let mut project = Project::with_request();
    let ours = project.push(&format!("{LONG_AGO} echo later >> README"));
    project.head_pipeline(
        project
            .pipeline([job("test", "failed")])
            .for_merge_request(HEAD_REF),
    );
    project
        .sandbox
        .sh("work", &format!("git reset -q --hard {ours}"));
    project.check().omits("failing");
}

#[test]
fn a_failed_train_is_reported_and_not_blamed_on_the_agent() {
    let project = Project::with_request();
    let train = Pipeline::new(&project.merge_of(&project.head), [job("test", "failed")]);
    let checked = project
        .head_pipeline(train.for_merge_request("refs/merge-requests/7/train"))
        .check();
    checked
        .is("needs_human")
        .says("merge request !7 was removed from the merge train");
}

#[test]
fn a_forks_pipeline_is_asked_of_the_project_that_ran_it() {
    let project = Project::with_request_upstream();
    let red = || {
        project
            .pipeline([project.failed("test", "error: bent")])
            .for_merge_request(HEAD_REF)
    };
    project
        .head_pipeline(red())
        .check()
        .is("work_remains")
        .says("| error: bent");
    let upstream = Pipeline {
        project: UPSTREAM,
        ..red()
    };
    project
        .ci([])
        .head_pipeline(upstream)
        .check()
        .is("work_remains")
        .says("| error: bent");
}

#[test]
fn another_services_status_counts_and_a_dropped_job_is_not_taken_for_one() {
    for is_old in [false, true] {
        let project = Project::new();
        project.lab().is_old = is_old;
        let replaced = project.pipeline([job("test", "failed")]);
        let green = project.pipeline([job("test", "success")]);
        project.ci([replaced, green.clone()]).check().is("done");
        let mut external = project.pipeline([]).with_source("external");
        external.statuses.push(status("jenkins", "failed"));
        let checked = project.ci([green.clone(), external]).check();
        checked
            .is("work_remains")
            .says("CI is failing: jenkins\n")
            .says("| 2 tests failed");
        let mut shared = green;
        shared.statuses.push(status("jenkins", "failed"));
        project.ci([shared]).check().says("| 2 tests failed");
    }
}

#[test]
fn a_red_job_on_the_second_page_is_found() {
    let project = Project::new();
    let green = (0..150).map(|number| job(&format!("shard {number}"), "success"));
    let checked = project
        .jobs(std::iter::once(job("test", "failed")).chain(green))
        .check();
    assert_eq!(checked.summaries(), ["CI is failing: test"]);
}

#[test]
fn only_the_script_is_quoted_from_the_end_of_a_long_trace() {
    let project = Project::new();
    let output = format!(
        "{}error: the widget is bent",
        "busy busy busy\n".repeat(60_000)
    );
    let checked = project.jobs([project.failed("test", &output)]).check();
    checked.says("| busy busy busy\n| error: the widget is bent\n| exit code 1");
    for noise in ["nothing to upload", "section_", "01O", "\x1b"] {
        checked.omits(noise);
    }
    assert!(
        project
            .gitlab
            .requests()
            .iter()
            .all(|request| request.header("range").is_none())
    );
}

#[test]
fn a_configuration_with_rules_is_believed_once_its_pipeline_is_overdue() {
    let mut project = Project::new();
    project.check().is("done");
    project.push(&format!(
        "{LONG_AGO} echo 'test: {{script: make}}' > .gitlab-ci.yml"
    ));
    project
        .check()
        .is("unverified")
        .says("though a pipeline seems to apply");
    project.push("echo 'workflow: {rules: [if: $CI_MERGE_REQUEST_IID]}' >> .gitlab-ci.yml");
    project.check().is("unverified");
    project.push(&format!("{LONG_AGO} echo more >> README"));
    project.check().is("done").says("no pipeline applies");
    project.open(merge_request()).check().is("unverified");
    project.lab().projects[0]["builds_access_level"] = "disabled".into();
    project.check().is("done");
}

#[test]
fn a_configuration_elsewhere_and_a_required_pipeline_are_missed() {
    let project = Project::with_request();
    project.lab().projects[0]["ci_config_path"] = "ci.yml@acme/templates".into();
    project.check().is("unverified").says("No CI ran");
    project.lab().projects[0]["ci_config_path"] = "".into();
    project.lab().projects[0]["only_allow_merge_if_pipeline_succeeds"] = true.into();
    project
        .check()
        .is("unverified")
        .says("required checks: pipeline");
}

#[test]
fn a_wait_lasts_until_the_job_has_failed() {
    let mut project = Project::new();
    project.sandbox.set("MAESTRO_CI_WAIT_SECONDS", "2");
    let red = project.pipeline([project.failed("test", "error: bent")]);
    let mut early = Some(json!([red.to_json().with("/status", "running")]));
    let mut early_jobs = Some(json!([red.jobs[0].clone().with("/status", "running")]));
    project.ci([red]).lab().intercept = Some(Box::new(move |request| {
        let list = early.take_if(|_| request.path.contains("/pipelines?"));
        let list = list.or_else(|| early_jobs.take_if(|_| request.path.contains("/jobs?")))?;
        Some(Response::json(200, &list))
    }));
    check(&project.sandbox, &["--wait"])
        .is("work_remains")
        .says("| error: bent");
}

#[test]
fn a_push_that_changes_nothing_for_ci_is_overdue_only_by_a_time_that_is_known() {
    let mut project = Project::with_request();
    project.push(&format!(
        "{LONG_AGO} echo 'test: {{script: make, rules: [changes: [src/*]]}}' > .gitlab-ci.yml"
    ));
    project.check().is("done").says("no pipeline applies");
    project
        .open(merge_request().with("/created_at", now()))
        .check()
        .is("unverified");
    let minutes_ago = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(5);
    project.push(&format!(
        "export GIT_COMMITTER_DATE={minutes_ago}; echo more >> README"
    ));
    project.open(merge_request()).check().is("done");
    project.sandbox.sh("work", "rm -r .git/logs/refs/remotes");
    project.check().is("unverified");
}

#[test]
fn a_commit_that_was_green_on_another_branch_awaits_the_pipeline_of_its_push() {
    let mut project = Project::new();
    project.push("echo 'test: {script: make}' > .gitlab-ci.yml");
    project.jobs([job("test", "success")]).check().is("done");
    project.sandbox.sh(
        "work",
        "git switch -q main; git merge -q topic; git push -q",
    );
    project
        .check()
        .is("unverified")
        .says("still running: pipeline");
    let on_main = Pipeline {
        reference: "main",
        ..project.pipeline([job("deploy", "success")])
    };
    project.lab().pipelines.push(on_main);
    project.check().is("done");
}
