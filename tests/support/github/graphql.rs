//! The fake's GraphQL API: where each field's value comes from.

use serde_json::{Value, json};

use super::execute::Query;
use super::runs::Reports;
use super::{Git, Hub, REPOSITORY};

const FORBIDDEN: &str = "Resource not accessible by integration";

pub(super) fn answer(hub: &mut Hub, git: &Git, query: &Query, variables: &Value) -> Value {
    let text = |name: &str| variables[name].as_str().unwrap();
    let repository = format!("{}/{}", text("owner"), text("name"));
    let has_reports = hub.reports.keys().any(|(known, _)| *known == repository);
    if repository != REPOSITORY && hub.parent != Some(&repository) && !has_reports {
        let message = format!("Could not resolve to a Repository with the name '{repository}'.");
        return json!({"data": {"repository": null},
            "errors": [{"type": "NOT_FOUND", "path": ["repository"], "message": message}]});
    }
    let is_poll = query.name == "Gate";
    if let Some(mut on_poll) = hub.on_poll.take_if(|_| is_poll) {
        on_poll(hub, text("sha"));
        hub.on_poll = Some(on_poll);
    }
    let resolver = Resolver {
        hub,
        git,
        cost: query.cost(),
    };
    let mut answer =
        query.run(&|parent, field, arguments| resolver.resolve(parent, field, arguments));
    if let Some(tamper) = hub.tamper.as_ref().filter(|_| is_poll) {
        tamper(&mut answer);
    }
    answer
}

struct Resolver<'a> {
    hub: &'a Hub,
    git: &'a Git,
    cost: u64,
}

impl Resolver<'_> {
    fn resolve(
        &self,
        parent: &Value,
        field: &str,
        arguments: &Value,
    ) -> Result<Value, &'static str> {
        let hub = self.hub;
        if hub.withheld.contains(&field) || (field == "branchProtectionRule" && !hub.is_admin) {
            return Err(FORBIDDEN);
        }
        let text = |name: &str| arguments[name].as_str().unwrap();
        let repository = || parent["nameWithOwner"].as_str().unwrap();
        let is_pull = parent.get("mergeable").is_some();
        Ok(match field {
            "repository" => json!({"nameWithOwner": format!("{}/{}", text("owner"), text("name"))}),
            "parent" => json!(hub.parent.map(|name| json!({"nameWithOwner": name}))),
            "defaultBranchRef" => json!({"name": "main"}),
            "object" => self.commit(repository(), text("oid")),
            "ref" => match self.commit(repository(), text("qualifiedName")) {
                Value::Null => Value::Null,
                target => {
                    json!({"target": target, "is_topic": text("qualifiedName") == "refs/heads/topic"})
                }
            },
            "associatedPullRequests" => self
                .pull()
                .into_iter()
                .filter(|_| parent["is_topic"] == true)
                .collect(),
            "pullRequest" => json!(
                self.pull()
                    .filter(|pull| pull["number"] == arguments["number"])
            ),
            "pullRequests" => self.finished(repository(), arguments),
            "refUpdateRule" if hub.is_admin => Value::Null,
            "branchProtectionRule" => protection_rule(&parent["refUpdateRule"]),
            "latestOpinionatedReviews" => self.verdicts(arguments["writersOnly"] == true),
            "reviews" => json!(hub.reviews),
            "reviewThreads" => json!(hub.threads),
            "comments" if is_pull => json!(hub.comments),
            "search" => json!(hub.issues),
            "rateLimit" => {
                json!({"cost": self.cost, "limit": hub.limits.hourly, "remaining": hub.limits.points_left()})
            }
            _ => parent[field].clone(),
        })
    }

    fn commit(&self, repository: &str, revision: &str) -> Value {
        let Some(sha) = self.hub.pushed(self.git, revision) else {
            return Value::Null;
        };
        let Reports { suites, contexts } = Reports::on(self.hub, repository, &sha);
        json!({
            "__typename": "Commit", "oid": sha, "committedDate": self.hub.committed_date(self.git, &sha),
            "checkSuites": suites,
            "statusCheckRollup": (!contexts.is_empty()).then(|| json!({"contexts": contexts})),
        })
    }

    fn pull(&self) -> Option<Value> {
        let mut pull = self.hub.pull.clone()?;
        if pull["headRefOid"].is_null() {
            pull["headRefOid"] = json!(self.hub.pushed(self.git, "refs/heads/topic"));
        }
        Some(pull)
    }

    fn finished(&self, repository: &str, arguments: &Value) -> Value {
        let is_base = self.hub.parent.unwrap_or(REPOSITORY) == repository;
        let is_wanted = |pull: &&Value| {
            let has = |name: &str| arguments[name].is_null() || arguments[name] == pull[name];
            let states = arguments["states"].as_array().unwrap();
            is_base && has("headRefName") && has("baseRefName") && states.contains(&pull["state"])
        };
        self.hub
            .finished
            .iter()
            .filter(is_wanted)
            .cloned()
            .collect()
    }

    fn verdicts(&self, is_writers_only: bool) -> Value {
        let is_verdict = |review: &&Value| {
            (review["state"] == "APPROVED" || review["state"] == "CHANGES_REQUESTED")
                && (!is_writers_only || review["authorCanPushToRepository"] == true)
        };
        self.hub
            .reviews
            .iter()
            .filter(is_verdict)
            .cloned()
            .collect()
    }
}

/// The same protection, as an admin sees it.
fn protection_rule(update_rule: &Value) -> Value {
    let Some(names) = update_rule["requiredStatusCheckContexts"].as_array() else {
        return Value::Null;
    };
    let checks: Value = names
        .iter()
        .map(|name| json!({"context": name, "app": null}))
        .collect();
    json!({"requiresStatusChecks": true, "requiredStatusCheckContexts": names, "requiredStatusChecks": checks})
}
