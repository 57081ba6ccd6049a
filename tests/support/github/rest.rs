//! The fake's REST API.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::super::http::{Request, Response};
use super::limits::Api;
use super::nodes::can_push;
use super::runs::Reports;
use super::{Hub, refusal};

/// `resource` is the path below `/repos/`.
pub(super) fn answer(hub: &mut Hub, storage: &str, resource: &str, request: &Request) -> Response {
    let steps: Vec<&str> = resource.split('/').collect();
    let endpoint = steps.last().unwrap();
    let (response, cost) = match (&steps[2..], body(hub, &steps, &request.path)) {
        _ if hub.forbidden.contains(endpoint) => {
            (refusal(403, "Resource not accessible by integration"), 1)
        }
        (["actions", "jobs", job, "logs"], _) if hub.logs.contains_key(&job.parse().unwrap()) => {
            let moved = Response::new(302, "text/html", "");
            (
                moved.header("location", format!("{storage}/{job}?sig=signed")),
                1,
            )
        }
        (_, Some(body)) => {
            let etag = etag_of(&body, request);
            if request.header("if-none-match") == Some(&etag) {
                (
                    Response::new(304, "application/json", "").header("etag", etag),
                    0,
                )
            } else {
                (Response::json(200, &body).header("etag", etag), 1)
            }
        }
        (_, None) => (refusal(404, "Not Found"), 1),
    };
    hub.limits
        .admit(Api::Rest, endpoint, cost)
        .unwrap_or(response)
}

/// It differs from one token to another.
fn etag_of(body: &Value, request: &Request) -> String {
    let mut hasher = DefaultHasher::new();
    (body.to_string(), request.header("authorization")).hash(&mut hasher);
    format!("W/\"{:x}\"", hasher.finish())
}

fn body(hub: &Hub, steps: &[&str], url: &str) -> Option<Value> {
    if let Some(value) = hub.resources.get(&steps.join("/")) {
        return Some(value.clone());
    }
    let parameter = |name: &str| {
        let mut pairs = url
            .split(['?', '&'])
            .filter_map(|pair| pair.split_once('='));
        pairs.find(|(key, _)| *key == name).map(|(_, value)| value)
    };
    let size = parameter("per_page").map_or(30, |size| size.parse().unwrap());
    let listing = |key: &str, mut items: Vec<Value>| {
        items.retain(|item| parameter("status").is_none_or(|status| item["status"] == status));
        json!({"total_count": items.len(), key: items[..items.len().min(size)]})
    };
    let reports = |sha| Reports::on(hub, &steps[..2].join("/"), sha);
    Some(match steps[2..] {
        ["actions", "runs"] => {
            let suites = reports(parameter("head_sha")?).suites;
            listing(
                "workflow_runs",
                suites.iter().filter_map(workflow_run).collect(),
            )
        }
        ["commits", sha, "check-runs"] => {
            let mut jobs = reports(sha).contexts;
            let app = |job: &Value| job["checkSuite"]["app"]["databaseId"].to_string();
            jobs.retain(|job| {
                job["__typename"] == "CheckRun"
                    && parameter("app_id").is_none_or(|id| app(job) == id)
            });
            listing(
                "check_runs",
                jobs.iter()
                    .map(|job| result(&job["databaseId"], job))
                    .collect(),
            )
        }
        ["commits", sha, "status"] => {
            let statuses = reports(sha)
                .contexts
                .into_iter()
                .filter(|node| node["__typename"] == "StatusContext");
            let status =
                |node: Value| json!({"context": node["context"], "state": lower(&node["state"])});
            listing("statuses", statuses.map(status).collect())
        }
        ["pulls", _, "reviews"] => hub
            .reviews
            .iter()
            .take(size)
            .map(|review| json!({"node_id": review["id"]}))
            .collect(),
        ["collaborators", login, "permission"] => {
            json!({"permission": if can_push(login) { "write" } else { "read" }})
        }
        ["check-runs", _, "annotations"] => json!([]),
        _ => return None,
    })
}

fn workflow_run(suite: &Value) -> Option<Value> {
    let run = suite.get("workflowRun").filter(|run| run.is_object())?;
    let mut entry = result(&run["databaseId"], suite);
    entry["event"] = run["event"].clone();
    entry["name"] = run["workflow"]["name"].clone();
    entry["workflow_id"] = run["workflow"]["databaseId"].clone();
    Some(entry)
}

fn result(id: &Value, node: &Value) -> Value {
    json!({"id": id, "status": lower(&node["status"]), "conclusion": lower(&node["conclusion"])})
}

fn lower(value: &Value) -> Option<String> {
    value.as_str().map(str::to_lowercase)
}
