//! Installing with no Rust: by npm, and by the one-line installer.

use std::path::Path;

use crate::agents::Agent;
use crate::delivery::{FINISH, assert_sent_back_once, forgetful};
use crate::support::model::Model;
use crate::support::release::{RELEASE, serve_files, serve_registry};
use crate::support::sandbox::{Sandbox, run};
use crate::teams::{approve_in_codex, trust_in_codex};

const ONE_LINE: &str = "curl -fsSL $MAESTRO_RELEASE_URL/get.sh | sh";

fn without_rust(agent: Agent) -> (Sandbox, Model) {
    let (mut sandbox, model) = forgetful(agent, FINISH);
    sandbox.set("RELEASE", &*RELEASE);
    sandbox.program("cargo", "exit 99");
    (sandbox, model)
}

fn assert_claude_is_sent_back(sandbox: &Sandbox, model: &Model) {
    let validator = sandbox.path("home/.local/bin/stop-validator");
    let settings = sandbox.read("home/.claude/settings.json");
    assert!(
        settings.contains(&format!("\"{} ", validator.display())),
        "{settings}"
    );
    assert!(std::fs::read(validator).unwrap().starts_with(b"\x7fELF"));
    let ran = run(Agent::Claude.headless(sandbox).arg("Write the notes"));
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    assert_sent_back_once(model);
}

#[test]
fn npx_installs_hooks_that_outlive_its_cache() {
    let (mut sandbox, model) = without_rust(Agent::Claude);
    let _registry = serve_registry(&mut sandbox);
    sandbox.sh(
        "",
        "npx --yes maestro-hooks --host claude; rm -r ~/.npm; ~/.local/bin/maestro --version",
    );
    assert_claude_is_sent_back(&sandbox, &model);
}

#[test]
fn packed_tarballs_install_with_no_script_and_the_hooks_outlive_that_node() {
    let (sandbox, model) = without_rust(Agent::Claude);
    let install = "npm install --global --offline --ignore-scripts --prefix \"$TMP/node 22\"";
    let alone =
        format!("{install} $RELEASE/npm/maestro-hooks-[0-9]*; 'node 22/bin/maestro' --version");
    let ran = sandbox.try_sh("", &alone).unwrap_err();
    assert!(
        ran.stderr
            .contains("is missing. Install maestro-hooks again"),
        "{ran:#?}"
    );

    sandbox.sh(
        "",
        &format!("{install} $RELEASE/npm/*; 'node 22/bin/maestro-install' --host claude"),
    );
    assert_eq!(
        sandbox.sh(
            "",
            "cat 'node 22'/lib/node_modules/*/package.json | grep -c scripts || :"
        ),
        "0"
    );
    let check = sandbox
        .try_sh("work", "touch new; '../node 22/bin/maestro' check")
        .unwrap_err();
    assert!(
        check.code == Some(1) && check.stdout.contains("uncommitted"),
        "{check:#?}"
    );
    sandbox.sh("", "rm -r 'node 22' work/new");
    assert_claude_is_sent_back(&sandbox, &model);
}

#[test]
fn the_one_line_installer_takes_this_platforms_tarball() {
    let (mut sandbox, model) = without_rust(Agent::Claude);
    let _files = serve_files(&mut sandbox);
    sandbox.sh("", &format!("{ONE_LINE} -s -- --host claude"));
    assert_claude_is_sent_back(&sandbox, &model);
}

#[test]
fn the_one_line_installer_does_nothing_with_a_download_that_is_damaged() {
    let (mut sandbox, _model) = without_rust(Agent::Claude);
    sandbox.sh("", "cp -R $RELEASE mirror; for file in mirror/*.tar.gz; do echo >>$file; sha256sum $file >$file.sha256; done");
    sandbox.set(
        "MAESTRO_RELEASE_URL",
        format!("file://{}", sandbox.path("mirror").display()),
    );
    let ran = sandbox.try_sh("", ONE_LINE).unwrap_err();
    assert!(
        ran.stderr.contains("does not match its checksum"),
        "{ran:#?}"
    );
    let cut_short = sandbox
        .try_sh("", "head -c -4 mirror/get.sh | sh")
        .unwrap_err();
    assert_eq!(cut_short.stdout, "");
    assert!(!sandbox.path("home/.local").exists());
}

#[test]
#[ignore = "needs tests/upgrade/run.sh"]
fn an_upgrade_keeps_codexs_approvals() {
    let old = std::env::var_os("RELEASE_EXECUTABLES").expect("run tests/upgrade/run.sh");
    for upgrade in ["npx --yes maestro-hooks", &format!("{ONE_LINE} -s --")] {
        let (mut sandbox, model) = without_rust(Agent::Codex);
        let _servers = (serve_files(&mut sandbox), serve_registry(&mut sandbox));
        sandbox.set("OLD", Path::new(&old));
        trust_in_codex(&sandbox);
        sandbox.sh("home", r#"mkdir -p .local/bin; cp "$OLD"/* .local/bin; .local/bin/maestro-install --host codex"#);
        approve_in_codex(&sandbox);

        sandbox.sh("", &format!("{upgrade} --host codex"));
        sandbox.sh(
            "home",
            r#"if cmp -s "$OLD/stop-validator" .local/bin/stop-validator; then exit 1; fi"#,
        );
        // Without `notify`, only a hook that is still approved can send it back.
        let ran = run(Agent::Codex
            .headless(&sandbox)
            .args(["-c", "notify=[]", "Write the notes"]));
        assert_eq!(ran.code, Some(0), "{ran:#?}");
        assert_sent_back_once(&model);
    }
}
