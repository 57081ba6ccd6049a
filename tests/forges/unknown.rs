//! A repository on a forge that Maestro does not know.

use crate::support::hook::maestro;
use crate::support::report::check;
use crate::support::sandbox::Sandbox;

fn pushed(url: &str, file: &str) -> Sandbox {
    let sandbox = Sandbox::new().with_repo();
    sandbox.pretend_origin_is(url);
    for program in ["gh", "ssh"] {
        sandbox.program(program, "exit 1");
    }
    sandbox.write(format!("work/{file}"), "steps: []\n");
    sandbox.sh("work", "git add -A; git commit -qm ci; git push -q");
    sandbox
}

#[test]
fn with_a_ci_configuration_it_is_unverified_until_ci_is_ignored() {
    for (url, file, named) in [
        (
            "https://bitbucket.org/o/r.git",
            "bitbucket-pipelines.yml",
            "bitbucket-pipelines.yml",
        ),
        (
            "https://dev.azure.com/org/team/_git/r",
            "azure-pipelines.yml",
            "azure-pipelines.yml",
        ),
        (
            "git@git.example:group/sub/r.git",
            ".gitlab-ci.yml",
            ".gitlab-ci.yml",
        ),
        (
            "https://git.example/o/r",
            ".forgejo/workflows/ci.yml",
            ".forgejo/workflows",
        ),
        ("ssh://review.example:29418/r", "Jenkinsfile", "Jenkinsfile"),
    ] {
        let sandbox = pushed(url, file);
        let checked = check(&sandbox, &[]);
        checked
            .is("unverified")
            .says(&format!("the repository has {named},"));
        checked.says("set `ci_check_block = false`");
        let doctor = maestro(&sandbox, &["doctor"]).stdout;
        assert!(doctor.contains("every push is unverified"), "{doctor}");
        sandbox.write("home/.maestro/maestro.toml", "ci_check_block = false");
        check(&sandbox, &[]).is("done");
    }
}

#[test]
fn the_message_says_how_to_name_a_server_unless_it_is_known_to_be_none_of_ours() {
    let checked = check(&pushed("https://git.example/o/r", ".gitlab-ci.yml"), &[]);
    checked
        .says("GITLAB_HOST")
        .says("GITEA_INSTANCE_URL")
        .says("GH_HOST");
    check(&pushed("git@bitbucket.org:o/r", "Jenkinsfile"), &[]).omits("GITLAB_HOST");
}

#[test]
fn without_one_or_without_a_server_it_is_done() {
    check(&pushed("https://git.example/o/r", "docs/Jenkinsfile"), &[])
        .is("done")
        .says("were skipped");
    check(&pushed("/srv/git/r.git", ".gitlab-ci.yml"), &[]).is("done");
}
