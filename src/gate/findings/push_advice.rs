//! The command that pushes a branch to the right place, or why there is none.

use super::Tree;
use super::unpushed::Line;
use crate::repo::Advertised;
use crate::untrusted::{name, shell_word};

pub(super) struct Advice {
    /// What follows "not pushed" on its line.
    pub next: String,
    pub detail: String,
}

/// Refspecs are spelled out, since `push.default` can send a bare `git push` to another branch.
pub(super) fn for_line(
    tree: &Tree,
    line: Line,
    remote: &str,
    advertised: Option<&Advertised>,
    pull_request_branch: Option<String>,
) -> Advice {
    let command = |command: String| Advice {
        next: format!(": {command}"),
        detail: String::new(),
    };
    let explain = |detail: String| Advice {
        next: ".".to_owned(),
        detail,
    };
    let target = shell_word(&without_userinfo(remote));
    let refspec = |from: &str, to: &str| shell_word(&format!("{from}:refs/heads/{to}"));
    let Some(branch) = line.branch else {
        return match pull_request_branch {
            Some(branch) => command(format!("git push {target} {}", refspec("HEAD", &branch))),
            None => explain(format!(
                "Make a branch: git switch -c NAME && git push -u {target} NAME:refs/heads/NAME"
            )),
        };
    };
    let there = tree.name_on_remote(branch);
    let refs = &tree.snapshot.refs;
    let remote_tip = match advertised {
        Some(advertised) => advertised
            .refs
            .get(&format!("refs/heads/{there}"))
            .map(String::as_str),
        None => refs.tracking_tip(remote, there),
    };
    if remote_tip.is_some_and(|tip| !tree.repo.is_ancestor(tip, line.tip)) {
        return explain(format!(
            "{} has diverged from {} on {target}, which has commits that it lacks. Bring those in first, \
             or if you rewrote history on purpose, leave the rest to the person.",
            name(branch),
            name(there),
        ));
    }
    let default = advertised.and_then(|advertised| advertised.default_branch.as_deref());
    if default.or_else(|| refs.default_branch(remote)) == Some(there) {
        return explain(format!(
            "{} is the default branch, so use a new branch: git switch -c NAME {} && git push -u {target} \
             NAME:refs/heads/NAME\nOnly if the task said to push there: git push {target} {}",
            name(there),
            shell_word(branch),
            refspec(branch, there),
        ));
    }
    command(format!("git push -u {target} {}", refspec(branch, there)))
}

/// A branch's remote may be a URL, and that may hold a token.
fn without_userinfo(remote: &str) -> String {
    match url::Url::parse(remote) {
        Ok(mut url) if url.scheme().starts_with("http") => {
            let _ = (url.set_password(None), url.set_username(""));
            url.into()
        }
        _ => remote.to_owned(),
    }
}
