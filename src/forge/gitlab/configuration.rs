//! Whether a project's configuration may leave a push without a pipeline. Rules take the server's
//! variables to evaluate, so this only asks whether there are any.

use super::project::Project;
use crate::forge::model::Checkout;
use crate::yaml::{Document, Node};

const USUAL_PATH: &str = ".gitlab-ci.yml";

/// The keys by which a job has conditions, or may get some from elsewhere.
const CONDITIONS: [&str; 5] = ["rules", "only", "except", "extends", "<<"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Applies {
    Always,
    Perhaps,
    /// Perhaps, and the changed paths have a say.
    PerhapsByPaths,
}

/// `None` if the project has no configuration.
pub fn applies(project: &Project, checkout: &dyn Checkout) -> Option<Applies> {
    let path = match project.ci_config_path.as_str() {
        _ if !project.has_ci() => return None,
        "" => checkout.first_of(&[USUAL_PATH])?,
        // It may name a file in another project, or an address.
        path => path,
    };
    let text = checkout.text_of(path).filter(|text| !text.is_empty());
    Some(text.map_or(Applies::Perhaps, |text| by_text(&text)))
}

fn by_text(text: &str) -> Applies {
    let document = Document::parse(text);
    // One that is not valid gives a failed pipeline.
    let Some(root) = document.as_ref().and_then(Document::root) else {
        return Applies::Always;
    };
    let is_unconditional = |(name, job): (&str, Node)| {
        let has = |key: &str| job.get(key).is_some();
        !name.starts_with('.')
            && (has("script") || has("trigger"))
            && !CONDITIONS.into_iter().any(has)
    };
    let workflow = root
        .get("workflow")
        .and_then(|workflow| workflow.get("rules"));
    let has_gate = workflow.is_some() || root.get("include").is_some();
    let has_sure_job = root.entries().into_iter().any(is_unconditional);
    let mut code = text.lines().filter_map(|line| line.split('#').next());
    let goes_by_paths = match workflow {
        Some(rules) if has_sure_job => rules
            .items()
            .iter()
            .any(|rule| rule.get("changes").is_some()),
        _ => !has_sure_job && code.any(|line| line.contains("changes:")),
    };
    if goes_by_paths {
        Applies::PerhapsByPaths
    } else if has_gate || !has_sure_job {
        Applies::Perhaps
    } else {
        Applies::Always
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_job_without_conditions_is_enough_unless_the_workflow_has_some() {
        let (sure, by_paths) = (
            "test: {script: make}\n",
            "docs: {script: make, rules: [changes: [a]]}\n",
        );
        for (parts, applies) in [
            ([sure, "# rules: changes: none"], Applies::Always),
            ([sure, by_paths], Applies::Always),
            (["test: [", ""], Applies::Always),
            ([sure, "include: other.yml"], Applies::Perhaps),
            ([sure, "workflow: {rules: [if: $A]}"], Applies::Perhaps),
            (
                [".base: {script: make}\n", "test: {extends: .base}"],
                Applies::Perhaps,
            ),
            ([by_paths, ""], Applies::PerhapsByPaths),
            (
                [sure, "workflow: {rules: [changes: [a]]}"],
                Applies::PerhapsByPaths,
            ),
        ] {
            let text = parts.concat();
            assert_eq!(by_text(&text), applies, "{text}");
            assert_eq!(
                by_text(&format!("\u{feff}{}", text.replace('\n', "\r\n"))),
                applies
            );
        }
    }
}
