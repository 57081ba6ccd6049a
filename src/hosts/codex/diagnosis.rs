//! Whether Codex has approved our hooks, which only Codex can say, and what its sandbox allows.

use std::io;
use std::path::Path;

use serde_json::Value;

use super::wiring::{HOOKS_FILE, HOW_TO_APPROVE, read_config};
use super::{Codex, app_server};
use crate::hosts::{Diagnostic, Host, Setup, Site, Status};
use crate::install::{STOP_VALIDATOR, edit_command, read_text};

const APPROVED: &str = "approved";

pub fn diagnose(site: &Site) -> Vec<Diagnostic> {
    let loaded = match Codex.find_program(site.env) {
        Some(program) => app_server::query(&program, site),
        None => Err(io::Error::other("it is not on PATH")),
    };
    let config = match &loaded {
        Ok(loaded) => loaded.config.clone(),
        Err(_) => read_config(site.dir),
    };
    if config["features"]["hooks"] == false {
        let off = Diagnostic::problem(
            "enabled",
            "features.hooks is false",
            "codex features enable hooks",
        );
        return vec![off, sandbox(&config, site.cwd)];
    }
    let mut approval = match loaded {
        Ok(loaded) => approval(&loaded.hooks, site.dir),
        Err(_) if config["hooks"]["state"].is_null() => unapproved("none was ever approved"),
        Err(error) => Diagnostic::warning(
            APPROVED,
            format!("Codex did not say: {error}"),
            "codex  # see /hooks",
        ),
    };
    // An agent that is installed and never run is no reason for the doctor to fail.
    let is_used = Codex.log_dirs(site.env).iter().any(|dir| dir.is_dir());
    if approval.status == Status::Problem && !is_used {
        approval.status = Status::Warning;
        approval.detail += ". That matters only once you use Codex";
    }
    vec![approval, Diagnostic::hooks_on(), sandbox(&config, site.cwd)]
}

fn unapproved(cause: &str) -> Diagnostic {
    Diagnostic::problem(
        APPROVED,
        format!("Codex skips Maestro's hooks: {cause}"),
        format!("codex  # {HOW_TO_APPROVE}"),
    )
}

fn approval(listing: &Value, dir: &Path) -> Diagnostic {
    let ours = best_wiring(listing);
    let any = |key: &str, value: Value| ours.iter().any(|hook| hook[key] == value);
    if ours.is_empty() && !read_text(&dir.join(HOOKS_FILE)).contains(STOP_VALIDATOR) {
        Diagnostic::problem(
            APPROVED,
            "Codex loads no shared hooks here. It skips those of a folder that is not trusted",
            "codex  # trust the folder, and then Maestro's hooks",
        )
    } else if ours.is_empty() {
        let cause = listing["warnings"][0]
            .as_str()
            .or(listing["errors"][0]["message"].as_str());
        let detail = format!(
            "Codex does not load them: {}",
            cause.unwrap_or("it gives no cause")
        );
        Diagnostic::problem(APPROVED, detail, edit_command(dir.join(HOOKS_FILE)))
    } else if lacks_only_prompt_hook(&ours) {
        Diagnostic::warning(
            APPROVED,
            "the gate works, but markers such as +ship do nothing until its prompt hook is approved",
            format!("codex  # {HOW_TO_APPROVE}"),
        )
    } else if any("trustStatus", "untrusted".into()) {
        unapproved("they are not approved yet")
    } else if any("trustStatus", "modified".into()) {
        unapproved("they changed since they were approved")
    } else if any("enabled", false.into()) {
        Diagnostic::problem(
            APPROVED,
            "one of Maestro's hooks is switched off",
            "codex  # switch it on in /hooks",
        )
    } else {
        Diagnostic::ok(APPROVED, "Codex trusts the hooks")
    }
}

/// Maestro's hooks in one of the places that have them. One place is enough, so one that works
/// comes before the others, and the user's own before a project's or a plugin's.
fn best_wiring(listing: &Value) -> Vec<&Value> {
    let mut wirings: [Vec<&Value>; 3] = Default::default();
    for hook in listing["hooks"].as_array().into_iter().flatten() {
        let command = hook["command"].as_str().unwrap_or_default();
        if !command.contains(STOP_VALIDATOR) {
            continue;
        }
        let [user, project, plugin] = &mut wirings;
        if command.contains("--wiring project") {
            project.push(hook);
        } else if command.contains("--wiring plugin") {
            plugin.push(hook);
        } else {
            user.push(hook);
        }
    }
    let present = wirings.into_iter().filter(|hooks| !hooks.is_empty());
    present
        .min_by_key(|hooks| !hooks.iter().all(|hook| is_working(hook)))
        .unwrap_or_default()
}

fn is_working(hook: &Value) -> bool {
    hook["trustStatus"] == "trusted" && hook["enabled"] != false
}

/// As after an upgrade from a release that had none.
fn lacks_only_prompt_hook(ours: &[&Value]) -> bool {
    let mut others = ours.iter().filter(|hook| !is_working(hook));
    others
        .next()
        .is_some_and(|hook| hook["eventName"] == "userPromptSubmit")
        && others.next().is_none()
}

fn sandbox(config: &Value, cwd: &Path) -> Diagnostic {
    const NAME: &str = "sandbox";
    let opened = &config["sandbox_workspace_write"];
    let roots = opened["writable_roots"].as_array().into_iter().flatten();
    let mut roots = roots.filter_map(Value::as_str).map(Path::new);
    let git_is_open = roots.any(|root| cwd.ancestors().any(|dir| dir.join(".git") == root));
    let detail = match (
        config["default_permissions"].as_str(),
        config["sandbox_mode"].as_str(),
    ) {
        (Some(profile), _) => {
            format!("the permission profile {profile} must allow writing .git, and the network")
        }
        (_, Some("danger-full-access")) => return Diagnostic::ok(NAME, "it may commit and push"),
        (_, Some("workspace-write")) if git_is_open && opened["network_access"] == true => {
            return Diagnostic::ok(NAME, "it may commit and push here");
        }
        _ => "`codex exec` cannot commit and push unless flags open .git and the network".into(),
    };
    let flags = "-s workspace-write --add-dir .git -c sandbox_workspace_write.network_access=true";
    Diagnostic::warning(NAME, detail, format!("codex exec {flags} PROMPT"))
}
