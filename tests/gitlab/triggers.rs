//! Child pipelines, and those of other projects.

use crate::project::Project;
use crate::support::github::nodes::With;
use crate::support::gitlab::things::{Pipeline, UPSTREAM, job, project as other_project, trigger};

/// A parent whose trigger job `build` has this status, and its `child`.
fn family(project: &Project, status: &str, child: Pipeline) -> [Pipeline; 2] {
    let mut parent = project.pipeline([job("lint", "success")]);
    parent.triggers.push(trigger("build", status, &child));
    [parent, child.with_source("parent_pipeline")]
}

#[test]
fn a_childs_failure_counts_whatever_its_trigger_says() {
    for (is_old, status) in [(false, "success"), (false, "failed"), (true, "success")] {
        let project = Project::new();
        project.lab().is_old = is_old;
        let child = project.pipeline([project.failed("test", "error: bent")]);
        let checked = project.ci(family(&project, status, child)).check();
        assert_eq!(checked.summaries(), ["CI is failing: build / test"]);
        checked.says("| error: bent");
    }
}

#[test]
fn a_running_child_is_waited_for() {
    let project = Project::new();
    let child = project.pipeline([job("test", "running")]);
    project
        .ci(family(&project, "success", child))
        .check()
        .is("unverified")
        .says("build / test");
}

#[test]
fn allow_failure_on_a_trigger_excuses_its_child() {
    let project = Project::new();
    let [mut parent, child] = family(
        &project,
        "failed",
        project.pipeline([job("test", "failed")]),
    );
    parent.triggers[0]["allow_failure"] = true.into();
    project.ci([parent, child]).check().is("done");
}

#[test]
fn a_trigger_that_started_nothing_fails_by_itself() {
    let project = Project::new();
    let mut parent = project.pipeline([]);
    let failed =
        job("build", "failed").with("/failure_reason", "downstream_pipeline_creation_failed");
    parent.triggers.push(failed);
    project
        .ci([parent])
        .check()
        .is("work_remains")
        .says("| downstream pipeline creation failed");
}

#[test]
fn another_projects_pipeline_is_read_there_or_else_taken_at_its_word() {
    let project = Project::new();
    let downstream = Pipeline {
        project: UPSTREAM,
        ..Pipeline::new(&"a".repeat(40), [project.failed("test", "error: bent")])
    };
    let checked = project.ci(family(&project, "success", downstream)).check();
    assert_eq!(checked.summaries(), ["CI is failing: build / pipeline"]);
    project
        .lab()
        .projects
        .push(other_project(UPSTREAM, "acme/deploy"));
    project
        .check()
        .says("CI is failing: build / test")
        .says("| error: bent");
}

#[test]
fn pipelines_that_trigger_each_other_end_unverified() {
    let project = Project::new();
    let mut pipeline = project.pipeline([]);
    pipeline
        .triggers
        .push(trigger("again", "success", &pipeline));
    project
        .ci([pipeline])
        .check()
        .is("unverified")
        .says("they nest over 5 deep");
}
