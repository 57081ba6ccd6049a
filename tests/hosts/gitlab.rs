//! The fake GitLab, and the gate's reading of logins, against the real `glab`.

use serde_json::Value;

use crate::support::github::nodes::With;
use crate::support::gitlab::things::{
    MAINTAINER, PATH, Pipeline, job, merge_request, note, thread,
};
use crate::support::gitlab::{GitLab, TOKEN};
use crate::support::report::check;
use crate::support::sandbox::Sandbox;

const FILE: &str = "home/.config/glab-cli/config.yml";

/// A merge request with a failed job and an open thread, and no variable that names its server.
fn logged_in() -> (Sandbox, GitLab) {
    let mut sandbox = Sandbox::new().with_repo();
    sandbox.set("GLAB_CHECK_UPDATE", "false");
    sandbox.set("GLAB_SEND_TELEMETRY", "false");
    let gitlab = GitLab::start(&sandbox.env);
    let host = gitlab.url().replace("http://", "");
    sandbox.set("REPOSITORY", format!("{}/{PATH}", gitlab.url()));
    sandbox.pretend_origin_is(&format!("{}/{PATH}.git", gitlab.url()));
    let head = sandbox.sh("work", "git switch -qc topic; git commit -qm x --allow-empty; git push -qu origin topic; git rev-parse HEAD");
    let mut lab = gitlab.lab();
    let pipeline = Pipeline::new(
        &head,
        [
            lab.failed_job("test", "error: bent"),
            job("lint", "success"),
        ],
    );
    lab.merge_requests
        .push(merge_request().with("/head_pipeline", pipeline.to_json()));
    lab.pipelines.push(pipeline);
    lab.discussions
        .push(thread(true, vec![note(MAINTAINER, "Why?")]));
    drop(lab);
    sandbox.sh("", &format!("glab auth login --hostname {host} --api-host {host} --api-protocol http --token {TOKEN}"));
    (sandbox, gitlab)
}

#[test]
fn glab_accepts_the_fakes_answers() {
    let (sandbox, gitlab) = logged_in();
    let pipeline = gitlab.lab().pipelines[0].clone();
    let glab = |words: &str| sandbox.try_sh("", &format!("glab {words} --repo $REPOSITORY"));
    let json = |words: &str| -> Value {
        serde_json::from_str(&glab(&format!("{words} --output json")).unwrap()).unwrap()
    };
    assert_eq!(json("mr list --source-branch topic")[0]["iid"], 7);
    assert_eq!(json("mr view 7")["head_pipeline"]["sha"], pipeline.sha);
    assert!(glab("mr view 7 --comments").unwrap().contains("Why?"));
    assert_eq!(json("ci list")[0]["status"], "failed");
    let jobs = json(&format!("ci get --pipeline-id {}", pipeline.id))["jobs"].take();
    assert_eq!(jobs[1]["failure_reason"], "script_failure");
    assert!(
        glab(&format!("ci trace {} --branch topic", jobs[1]["id"]))
            .unwrap()
            .contains("error: bent")
    );

    gitlab.lab().merge_requests[0]["draft"] = "no".into();
    assert!(glab("mr view 7").is_err(), "glab minds a wrong type");
}

#[test]
fn a_login_that_glab_has_stored_names_the_server() {
    let (sandbox, _gitlab) = logged_in();
    check(&sandbox, &[]).says("| error: bent").says("| Why?");
}

/// It would also renew one that has expired, but only over TLS.
#[test]
fn glab_is_asked_for_an_oauth_token_and_heeds_neither_the_checkout_nor_the_environment() {
    let (mut sandbox, _gitlab) = logged_in();
    let oauth = format!(
        "{TOKEN}\n        is_oauth2: true\n        client_id: x\n        oauth2_refresh_token: again\n        \
         oauth2_expiry_date: 01 Jan 60 00:00 UTC"
    );
    sandbox.write(FILE, sandbox.read(FILE).replace(TOKEN, &oauth));
    sandbox.write(
        "work/.git/glab-cli/config.yml",
        sandbox.read(FILE).replace(TOKEN, "the-checkouts"),
    );
    sandbox.set("GITLAB_TOKEN", "another-servers");
    let glab = which::which("glab").unwrap();
    sandbox.program(
        "glab",
        &format!("'{}' \"$@\" | tee $TMP/answer", glab.display()),
    );
    check(&sandbox, &[]).says("| error: bent");
    assert!(
        sandbox
            .read("answer")
            .contains(&format!("password={TOKEN}"))
    );
}
