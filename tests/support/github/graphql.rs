//! The fake's answers to the two queries.

use serde_json::{Value, json};

use super::{Git, Hub, REPOSITORY};

const PAGE: usize = 100;

pub(super) fn answer(hub: &mut Hub, git: &Git, body: &Value) -> Value {
    let (query, variables) = (
        body["query"].as_str().unwrap_or_default(),
        &body["variables"],
    );
    if let Some(message) = fault(query, variables) {
        return json!({"errors": [{"message": message}]});
    }
    let text = |name: &str| variables[name].as_str().unwrap();
    let repository = format!("{}/{}", text("owner"), text("name"));
    let has_reports = hub.reports.keys().any(|(known, _)| *known == repository);
    if repository != REPOSITORY && hub.parent != Some(&repository) && !has_reports {
        let message = format!("Could not resolve to a Repository with the name '{repository}'.");
        return json!({"data": {"repository": null},
            "errors": [{"type": "NOT_FOUND", "path": ["repository"], "message": message}]});
    }
    if query.contains("query Base(") {
        let asked = Asked {
            hub,
            git,
            variables,
        };
        let at = |revision| asked.commit(&repository, text(revision), "none");
        return json!({"data": {"repository": {"tip": {"target": at("ref")}, "start": at("sha")}}});
    }
    if let Some(mut on_poll) = hub.on_poll.take() {
        on_poll(hub, text("sha"));
        hub.on_poll = Some(on_poll);
    }
    let mut answer = json!({"data": Asked { hub, git, variables }.gate(&repository)});
    if let Some(tamper) = &hub.tamper {
        tamper(&mut answer);
    }
    answer
}

/// What GitHub refuses before it runs a query.
fn fault(query: &str, variables: &Value) -> Option<String> {
    let Some((head, _)) = query
        .split_once('{')
        .filter(|(head, _)| head.contains("query Gate(") || head.contains("query Base("))
    else {
        return Some("Unknown operation".to_owned());
    };
    let declared = || {
        head.split('$')
            .skip(1)
            .filter_map(|declaration| declaration.split_once(':'))
    };
    let missing =
        declared().find(|(name, kind)| kind.contains('!') && !variables[name].is_string());
    let unknown = variables
        .as_object()?
        .keys()
        .find(|key| declared().all(|(name, _)| name != *key));
    let sha = variables["sha"].as_str().unwrap_or_default();
    let is_oid = sha.len() == 40 && sha.bytes().all(|byte| byte.is_ascii_hexdigit());
    let name = missing
        .map(|(name, _)| name)
        .or(unknown.map(String::as_str))
        .or((!is_oid).then_some("sha"));
    name.map(|name| format!("Variable ${name} was provided invalid value"))
}

struct Asked<'a> {
    hub: &'a Hub,
    git: &'a Git,
    variables: &'a Value,
}

impl Asked<'_> {
    fn gate(&self, repository: &str) -> Value {
        let (hub, variables) = (self.hub, self.variables);
        let sha = variables["sha"].as_str().unwrap();
        let is_topic = variables["branch"] == "topic";
        let done = |is_base: bool| json!({"nodes": if is_topic && is_base { &hub.finished[..] } else { &[] }});
        let pulls: Vec<_> = self.pull().filter(|_| is_topic).into_iter().collect();
        let tip = self.git.pushed(variables["ref"].as_str().unwrap());
        let mut data = json!({"repository": {
            "nameWithOwner": repository,
            "defaultBranchRef": {"name": "main"},
            "done": done(hub.parent.is_none()),
            "object": self.commit(repository, sha, "checks"),
            "parent": hub.parent.map(|parent| json!({
                "nameWithOwner": parent, "done": done(true), "object": self.commit(parent, sha, "upChecks"),
            })),
            "ref": tip.map(|oid| json!({
                "target": {"__typename": "Commit", "oid": oid},
                "associatedPullRequests": {"totalCount": pulls.len(), "nodes": pulls},
            })),
        }});
        if variables["byNumber"] == true {
            data["repository"]["pullRequest"] = json!(
                self.pull()
                    .filter(|pull| pull["number"] == variables["number"])
            );
        }
        if variables["issues"] == true {
            data["search"] = json!({"nodes": hub.issues});
        }
        data
    }

    fn commit(&self, repository: &str, revision: &str, cursor: &str) -> Option<Value> {
        let sha = self.git.pushed(revision)?;
        let reports = self.hub.reports.get(&(repository.to_owned(), sha.clone()));
        let (suites, contexts): (Vec<_>, Vec<_>) = reports
            .into_iter()
            .flatten()
            .cloned()
            .partition(|node| node["__typename"] == "CheckSuite");
        // As on GitHub, one failure keeps the rollup red, superseded or not.
        let is_red = contexts.iter().any(|node| node["conclusion"] == "FAILURE");
        let rollup = json!({"state": if is_red { "FAILURE" } else { "SUCCESS" }, "contexts": self.page(&contexts, cursor)});
        Some(json!({
            "__typename": "Commit", "oid": sha, "checkSuites": {"nodes": suites},
            "statusCheckRollup": (!contexts.is_empty()).then_some(rollup),
        }))
    }

    fn pull(&self) -> Option<Value> {
        let mut pull = self.hub.pull.clone()?;
        if pull["headRefOid"].is_null() {
            pull["headRefOid"] = json!(self.git.pushed("topic"));
        }
        let mut by_writers = self.hub.reviews.clone();
        by_writers.retain(|review| review["authorCanPushToRepository"] == true);
        pull["latestOpinionatedReviews"] = self.page(&by_writers, "none");
        if self.variables["allReviews"] == true {
            pull["allReviews"] = self.page(&self.hub.reviews, "none");
        }
        pull["reviewThreads"] = self.page(&self.hub.threads, "threads");
        Some(pull)
    }

    fn page(&self, items: &[Value], cursor: &str) -> Value {
        let start = self.variables[cursor]
            .as_str()
            .map_or(0, |at| at.parse().unwrap());
        let end = items.len().min(start + PAGE);
        json!({
            "pageInfo": {"hasNextPage": end < items.len(), "endCursor": end.to_string()},
            "nodes": items[start.min(end)..end],
        })
    }
}
