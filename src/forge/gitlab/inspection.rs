//! What the token can read, request by request, for `maestro doctor --live`.

use super::api::Api;
use super::ci::statuses_path;
use super::jobs::Job;
use super::members::{User, member_path};
use super::merge_request::MergeRequest;
use super::pipelines::Pipeline;
use super::project::{Project, issues_path};
use super::terms::TERMS;
use crate::forge::inspection::Inspection;
use crate::forge::model::{Loss, Reading};
use crate::forge::rest::if_found;
use crate::forge::shortfall::Shortfall;
use crate::forge::subject::Subject;

const FIX: &str = "glab auth status  # the token needs the scope read_api, and the role Reporter";
const NEEDED: Loss = Loss::serious(FIX);
const USEFUL: Loss = Loss::slight(FIX);

pub fn inspect(api: &Api, path: &str, subject: Subject) -> Vec<Reading> {
    let mut rows = Inspection::new(TERMS.name, &api.rest);
    let user = rows.keep("GET user", api.get::<User>("user"), NEEDED);
    if let Some(project) = rows.keep("GET project", api.project(path), NEEDED) {
        let request = merge_request(api, &project, subject, &mut rows);
        if let Some(user) = user {
            let target = request
                .as_ref()
                .map_or(project.id, |request| request.project_id);
            let member = api.rest.describe(&member_path(target, user.id));
            rows.keep("GET members", if_found(member), NEEDED);
        }
        let head_pipeline =
            request.and_then(|request| Some(request.head_pipeline?.or_in(request.project_id)));
        if project.has_ci() {
            pipelines(api, &project, subject, head_pipeline, &mut rows);
        }
        rows.get("GET issues", &issues_path(project.id), USEFUL);
    }
    rows.readings
}

fn merge_request(
    api: &Api,
    project: &Project,
    subject: Subject,
    rows: &mut Inspection,
) -> Option<MergeRequest> {
    let found = subject.branch.and_then(|branch| {
        rows.keep("GET branch", api.tip(project.id, branch), NEEDED);
        let found = api.merge_requests_from(project, branch, &mut Shortfall::new(TERMS.name));
        rows.keep("GET merge_requests", found, NEEDED)
    });
    let Some(request) = found.and_then(|found| found.open) else {
        rows.skip("GET discussions", "there is no open merge request");
        return None;
    };
    rows.get(
        "GET discussions",
        &format!("{}/discussions", request.path()),
        NEEDED,
    );
    rows.get(
        "GET reviewers",
        &format!("{}/reviewers", request.path()),
        NEEDED,
    );
    Some(request)
}

fn pipelines(
    api: &Api,
    project: &Project,
    subject: Subject,
    head_pipeline: Option<Pipeline>,
    rows: &mut Inspection,
) {
    let listed = api.pipelines_on(project.id, subject.head, &mut Shortfall::new(TERMS.name));
    let listed = rows
        .keep("GET pipelines", listed, NEEDED)
        .unwrap_or_default();
    let own = listed.into_iter().find(|pipeline| !pipeline.is_external());
    let Some(pipeline) = own.or(head_pipeline) else {
        rows.skip("GET jobs", "there is no pipeline");
        return;
    };
    rows.get(
        "GET statuses",
        &statuses_path(pipeline.project(), &pipeline.sha),
        NEEDED,
    );
    let jobs = api.get::<Vec<Job>>(&format!("{}/jobs", pipeline.path()));
    let jobs = rows.keep("GET jobs", jobs, NEEDED).unwrap_or_default();
    // The list starts with the last stage, which may not have run.
    let Some(job) = jobs.last() else {
        rows.skip("GET trace", "there is no job");
        return;
    };
    rows.log("GET trace", api.trace(pipeline.project(), job.id), USEFUL);
}
