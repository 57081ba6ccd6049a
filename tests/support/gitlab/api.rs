//! The fake's answers. It knows only the paths and the parameters that GitLab documents.

use std::collections::HashMap;

use maestro::Env;
use serde_json::{Value, json};

use super::things::{Pipeline, USERS, VIEWER, user};
use super::{Lab, TOKEN};
use crate::support::http::{Request, Response};
use crate::support::sandbox::run;

/// GitLab would ignore any other, which would hide a typing error.
const PARAMETERS: [&str; 8] = [
    "page",
    "per_page",
    "scope",
    "sha",
    "source_branch",
    "source_project_id",
    "state",
    "target_branch",
];

struct Call<'a> {
    lab: &'a Lab,
    env: &'a Env,
    parameters: HashMap<String, String>,
}

fn refusal(status: u16, message: &str) -> Response {
    Response::json(status, &json!({"message": format!("{status} {message}")}))
}

fn one(found: &Value) -> Response {
    Response::json(200, found)
}

fn decoded(step: &str) -> String {
    let pairs = url::form_urlencoded::parse(step.as_bytes());
    pairs.map(|(text, _)| text).collect()
}

pub fn answer(lab: &mut Lab, env: &Env, request: &Request) -> Response {
    if let Some(response) = lab
        .intercept
        .as_mut()
        .and_then(|intercept| intercept(request))
    {
        return response;
    }
    let bearer = request
        .header("authorization")
        .and_then(|value| value.strip_prefix("Bearer "));
    if bearer.or(request.header("private-token")) != Some(TOKEN) {
        return refusal(401, "Unauthorized");
    }
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let steps: Vec<String> = path.split('/').skip(1).map(decoded).collect();
    let steps: Vec<&str> = steps.iter().map(String::as_str).collect();
    let call = Call {
        lab,
        env,
        parameters: url::form_urlencoded::parse(query.as_bytes())
            .into_owned()
            .collect(),
    };
    let is_glab = request
        .header("user-agent")
        .is_some_and(|agent| agent.starts_with("glab"));
    if !is_glab
        && call
            .parameters
            .keys()
            .any(|name| !PARAMETERS.contains(&name.as_str()))
    {
        return refusal(400, "Bad request");
    }
    if steps.iter().any(|step| lab.forbidden.contains(step)) {
        return refusal(403, "Forbidden");
    }
    let found = match (request.method.as_str(), &steps[..]) {
        ("GET", ["api", "v4", "user"]) => Some(one(&user(VIEWER))),
        ("GET", ["api", "v4", "projects", name, rest @ ..]) => call.in_project(name, rest),
        _ => None,
    };
    found.unwrap_or_else(|| refusal(404, "Not Found"))
}

impl Call<'_> {
    fn in_project(&self, name: &str, steps: &[&str]) -> Option<Response> {
        let lab = self.lab;
        let is_named = |project: &&Value| {
            project["path_with_namespace"] == name || project["id"].as_u64() == name.parse().ok()
        };
        let project = lab.projects.iter().find(is_named)?;
        let id = project["id"].as_u64()?;
        let feature = match steps {
            ["pipelines" | "jobs", ..] => "builds_access_level",
            ["merge_requests", ..] => "merge_requests_access_level",
            _ => "",
        };
        if project[feature] == "disabled" {
            return Some(refusal(403, "Forbidden"));
        }
        Some(match steps {
            [] => one(project),
            ["repository", "branches", branch] => {
                let commit = self.commit(&format!("refs/heads/{branch}"))?;
                one(&json!({"name": branch, "commit": commit}))
            }
            ["repository", "commits", sha] => one(&self.commit(sha)?),
            ["repository", "commits", sha, "statuses"] => self.statuses(id, sha),
            ["merge_requests"] => self.merge_requests(id),
            ["merge_requests", iid, rest @ ..] => self.in_merge_request(id, iid, rest)?,
            ["pipelines"] => {
                let listed = lab.pipelines.iter().rev().filter(|each| {
                    each.project == id
                        && each.source != "parent_pipeline"
                        && self.lets("sha", &each.sha)
                });
                self.page(listed.map(Pipeline::to_json))
            }
            ["pipelines", pipeline, rest @ ..] => {
                self.in_pipeline(id, pipeline.parse().ok()?, rest)?
            }
            ["jobs", job, rest @ ..] => self.in_job(id, job.parse().ok()?, rest)?,
            ["members", "all", member] => {
                let (name, role) = USERS.get(member.parse::<usize>().ok()?.checked_sub(1)?)?;
                let mut member = user(name);
                member["access_level"] = (*role)?.into();
                one(&member)
            }
            ["issues"] => self.page(lab.issues.iter().cloned()),
            _ => return None,
        })
    }

    fn merge_requests(&self, project: u64) -> Response {
        let is_listed = |request: &&Value| {
            let lets = |field: &str| self.lets(field, request[field].as_str().unwrap());
            let source = request["source_project_id"].to_string();
            request["project_id"] == project
                && ["state", "source_branch", "target_branch"]
                    .into_iter()
                    .all(lets)
                && (self.lab.is_old || self.lets("source_project_id", &source))
        };
        let listed = self.lab.merge_requests.iter().rev().filter(is_listed);
        self.page(listed.map(|request| {
            let mut request = self.with_sha(request);
            request.as_object_mut().unwrap().remove("head_pipeline");
            // A list does not start the check for conflicts.
            (request["has_conflicts"], request["detailed_merge_status"]) =
                (false.into(), "unchecked".into());
            request
        }))
    }

    fn in_merge_request(&self, project: u64, iid: &str, steps: &[&str]) -> Option<Response> {
        let (lab, iid) = (self.lab, iid.parse::<u64>().ok()?);
        let mut requests = lab.merge_requests.iter();
        let request = requests.find(|each| each["project_id"] == project && each["iid"] == iid)?;
        Some(match steps {
            [] => {
                let mut request = self.with_sha(request);
                if lab.forbidden.contains(&"pipelines") {
                    request.as_object_mut()?.remove("head_pipeline");
                }
                one(&request)
            }
            ["discussions"] => self.page(lab.discussions.iter().cloned()),
            ["reviewers"] => self.page(lab.reviewers.iter().cloned()),
            _ => return None,
        })
    }

    fn in_pipeline(&self, project: u64, id: u64, steps: &[&str]) -> Option<Response> {
        let mut pipelines = self.lab.pipelines.iter();
        let pipeline = pipelines.find(|each| each.project == project && each.id == id)?;
        Some(match steps {
            [] => {
                let mut whole = pipeline.to_json();
                (whole["yaml_errors"], whole["user"]) = (pipeline.yaml_errors.into(), user(VIEWER));
                one(&whole)
            }
            ["jobs"] => self.page(pipeline.jobs.iter().rev().cloned()),
            ["trigger_jobs"] if self.lab.is_old => return None,
            ["trigger_jobs" | "bridges"] => self.page(pipeline.triggers.iter().cloned()),
            _ => return None,
        })
    }

    fn in_job(&self, project: u64, id: u64, steps: &[&str]) -> Option<Response> {
        let pipelines = self
            .lab
            .pipelines
            .iter()
            .filter(|each| each.project == project);
        let job = pipelines
            .flat_map(|each| &each.jobs)
            .find(|each| each["id"] == id)?;
        let trace = self.lab.traces.get(&id).cloned().unwrap_or_default();
        match steps {
            [] => Some(one(job)),
            ["trace"] => Some(Response::new(200, "text/plain", trace)),
            _ => None,
        }
    }

    /// Every pipeline's jobs are among them.
    fn statuses(&self, project: u64, sha: &str) -> Response {
        let mut listed = Vec::new();
        let pipelines = self.lab.pipelines.iter();
        for pipeline in pipelines.filter(|each| each.project == project && each.sha == sha) {
            for each in pipeline.all() {
                let fields = [
                    "id",
                    "name",
                    "status",
                    "allow_failure",
                    "description",
                    "target_url",
                ];
                let mut status: Value = fields
                    .map(|field| (field, each[field].clone()))
                    .into_iter()
                    .collect();
                if !self.lab.is_old {
                    status["pipeline_id"] = pipeline.id.into();
                }
                listed.push(status);
            }
        }
        self.page(listed.into_iter())
    }

    fn with_sha(&self, request: &Value) -> Value {
        let mut request = request.clone();
        if request["sha"].is_null() {
            let branch = format!("refs/heads/{}", request["source_branch"].as_str().unwrap());
            request["sha"] = self.commit(&branch).unwrap_or_default()["id"].clone();
        }
        request
    }

    fn commit(&self, revision: &str) -> Option<Value> {
        if let Some(parents) = self.lab.merges.get(revision) {
            return Some(json!({"id": revision, "parent_ids": parents}));
        }
        let mut git = self.env.command("git");
        git.arg("--git-dir").arg(self.env.path("ORIGIN")?);
        let ran = run(git.args(["log", "-1", "--format=%H %cI %P", revision, "--"]));
        let mut words = ran.stdout.split_whitespace();
        let (id, date) = (words.next()?, words.next()?);
        Some(json!({"id": id, "committed_date": date, "parent_ids": words.collect::<Vec<_>>()}))
    }

    /// Whether the filter of this name, if one was given, lets `value` through.
    fn lets(&self, name: &str, value: &str) -> bool {
        self.parameters
            .get(name)
            .is_none_or(|wanted| wanted == value)
    }

    /// Without `x-total`, which GitLab leaves out of long lists.
    fn page(&self, items: impl Iterator<Item = Value>) -> Response {
        let number = |name: &str| self.parameters.get(name)?.parse::<usize>().ok();
        let (page, size) = (
            number("page").unwrap_or(1),
            number("per_page").unwrap_or(20).min(100),
        );
        let mut rest = items.skip((page - 1) * size);
        let shown: Vec<Value> = rest.by_ref().take(size).collect();
        let next = rest.next().map(|_| (page + 1).to_string());
        one(&json!(shown)).header("x-next-page", next.unwrap_or_default())
    }
}
