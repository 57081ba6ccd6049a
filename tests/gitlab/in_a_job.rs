//! Running in a job of GitLab CI.

use crate::project::Project;
use crate::support::github::nodes::With;
use crate::support::gitlab::things::{MERGE_REF, PATH, Pipeline, job, merge_request, trigger};
use crate::support::hook::maestro;

const JOB_TOKEN: &str = "a-jobs-own-token";

/// A runner's checkout of `commit`, for the pipeline `own`.
fn enter(project: &mut Project, commit: &str, own: &Pipeline, variables: &[(&str, &str)]) {
    let (url, sandbox) = (project.gitlab.url(), &mut project.sandbox);
    let remote = url.replace("://", &format!("://gitlab-ci-token:{JOB_TOKEN}@"));
    sandbox.pretend_origin_is(&format!("{remote}/{PATH}.git"));
    sandbox.sh(
        "work",
        &format!("git switch -q --detach {commit}; git branch -qD main topic"),
    );
    let job = [
        ("GITLAB_HOST", ""),
        ("GITLAB_CI", "true"),
        ("CI_SERVER_URL", &url),
        ("CI_API_V4_URL", &format!("{url}/api/v4")),
        ("CI_JOB_TOKEN", JOB_TOKEN),
        ("CI_PROJECT_PATH", PATH),
        ("CI_DEFAULT_BRANCH", "main"),
        ("CI_PIPELINE_ID", &own.id.to_string()),
        ("CI_COMMIT_SHA", commit),
    ];
    for (name, value) in job.iter().chain(variables) {
        sandbox.set(name, value);
    }
}

/// In the pipeline of the push to `topic`.
fn in_branch_job() -> Project {
    let mut project = Project::with_request();
    project.push("echo 'test: {script: make}' > .gitlab-ci.yml");
    let (head, own) = (
        project.head.clone(),
        project.pipeline([job("agent", "running")]),
    );
    enter(&mut project, &head, &own, &[("CI_COMMIT_BRANCH", "topic")]);
    project.ci([own]);
    project
}

#[test]
fn our_own_pipeline_and_its_parents_are_left_out() {
    let project = in_branch_job();
    project.check().is("done");
    let own = project.lab().pipelines[0]
        .clone()
        .with_source("parent_pipeline");
    let mut parent = project.pipeline([job("later", "created")]);
    parent.triggers.push(trigger("start", "running", &own));
    project.ci([own, parent]).check().is("done");
    let other = project.pipeline([job("test", "failed")]).with_source("web");
    project.lab().pipelines.push(other);
    project.check().is("work_remains");
}

#[test]
fn a_detached_head_has_the_jobs_branch() {
    let project = in_branch_job();
    project.open(merge_request().with("/detailed_merge_status", "conflict"));
    project.check().says("merge request !7 conflicts");
    project
        .sandbox
        .sh("work", "git commit -qm more --allow-empty");
    project
        .check()
        .says("HEAD:refs/heads/topic")
        .omits(JOB_TOKEN);
}

#[test]
fn a_job_on_the_default_branch_is_not_told_to_push_there() {
    let mut project = in_branch_job();
    project.sandbox.set("CI_COMMIT_BRANCH", "main");
    project
        .sandbox
        .sh("work", "git commit -qm more --allow-empty");
    project.check().is("work_remains").omits("main");
}

#[test]
fn a_temporary_merge_is_not_unpushed_and_has_the_checks_of_its_source() {
    let mut project = Project::with_request();
    let head = project.head.clone();
    let merge = project.sandbox.sh(
        "work",
        "git commit-tree -p main -p topic -m merge topic^{tree}",
    );
    let own = Pipeline::new(&merge, [job("agent", "running")]).for_merge_request(MERGE_REF);
    project
        .lab()
        .merges
        .insert(merge.clone(), vec![head.clone()]);
    let variables = [
        ("CI_MERGE_REQUEST_IID", "7"),
        ("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "topic"),
        ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", &head),
    ];
    enter(&mut project, &merge, &own, &variables);
    project.head_pipeline(own).check().is("done");
    let red = project.pipeline([job("test", "failed")]);
    project.lab().pipelines.push(red);
    assert_eq!(project.check().summaries(), ["CI is failing: test"]);
}

#[test]
fn a_push_that_starts_nothing_is_done_only_where_that_is_stated() {
    let mut project = in_branch_job();
    project.sandbox.sh(
        "work",
        "git commit -qm more --allow-empty; git push -q origin HEAD:topic",
    );
    project.check().is("unverified").says("No CI ran");
    project.sandbox.set("MAESTRO_PUSH_STARTS_CI", "0");
    project
        .check()
        .is("done")
        .says("CI_JOB_TOKEN starts no pipeline");
}

#[test]
fn the_jobs_own_token_is_not_used_and_is_kept_from_verify() {
    let mut project = in_branch_job();
    project.sandbox.set("GITLAB_TOKEN", "");
    project.sandbox.set(
        "CI_REPOSITORY_URL",
        format!("https://gitlab-ci-token:{JOB_TOKEN}@gitlab.example/a.git"),
    );
    project
        .check()
        .is("unverified")
        .says("set GITLAB_TOKEN to one with the scope read_api");
    assert!(project.gitlab.requests().is_empty());
    let settings = "[[verify]]\nname = 'env'\nrun = 'env > $TMP/seen'";
    project
        .sandbox
        .write("home/.maestro/maestro.toml", settings);
    maestro(&project.sandbox, &["check"]);
    assert!(!project.sandbox.read("seen").contains(JOB_TOKEN));
}

#[test]
fn the_jobs_token_in_a_rewritten_address_is_neither_shown_nor_sent() {
    let project = in_branch_job();
    let url = project.gitlab.url();
    let with_token = url.replace("://", &format!("://gitlab-ci-token:{JOB_TOKEN}@"));
    let script = format!(
        "git remote set-url origin {url}/{PATH}.git; git config url.{with_token}.insteadOf {url}
         git commit -qm more --allow-empty"
    );
    project.sandbox.sh("work", &script);
    assert!(
        !project
            .check()
            .is("work_remains")
            .0
            .to_string()
            .contains(JOB_TOKEN)
    );
    let requests = project.gitlab.requests();
    assert!(!requests.is_empty() && !format!("{requests:?}").contains(JOB_TOKEN));
}
