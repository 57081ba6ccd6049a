//! `installer/install.sh`, on the executables that the tests were built with.

#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};

use crate::support::build::EXECUTABLES;
use crate::support::sandbox::{Ran, Sandbox, run};

fn built() -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_maestro")).with_file_name("")
}

fn install_sh(sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("installer/install.sh");
    run(sandbox.command(script).args(arguments))
}

#[test]
#[cfg_attr(not(target_feature = "crt-static"), ignore = "needs the static build")]
fn builds_installs_wires_and_shows_the_gate_whatever_the_persons_settings() {
    let mut sandbox = Sandbox::new();
    for (build, names) in [
        ("build", &["maestro", "mpo-extension"][..]),
        ("rustc", &["maestro-install"]),
        ("build-hooks", &["stop-validator"]),
    ] {
        let message = |name| {
            format!(
                "{}\n",
                serde_json::json!({"executable": built().join(name)})
            )
        };
        sandbox.write(build, names.iter().map(message).collect::<String>());
    }
    sandbox.write("fetch", "");
    sandbox.program("cargo", "echo \"$RUSTFLAGS: $*\" >>$TMP/asked; cat $TMP/$1");
    sandbox.set("RUSTFLAGS", "-g");
    sandbox.set("MAESTRO_MAX_CONTINUATIONS", "0");
    sandbox.write("home/.gitconfig", "[commit]\ngpgSign = true\n");

    let ran = install_sh(&sandbox, &["--host=droid"]);
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    assert!(
        sandbox
            .read("asked")
            .contains("-g -C target-feature=+crt-static: build --locked --profile dist")
    );
    insta::assert_snapshot!(ran.stdout.replace(sandbox.root().to_str().unwrap(), ""));
    assert!(
        sandbox
            .read("home/.factory/hooks.json")
            .contains("/home/.local/bin/stop-validator")
    );
    assert!(!sandbox.path("home/.maestro/gate").exists());
    for name in EXECUTABLES {
        let script =
            format!("ln -sf .local/bin/{name} link; .local/bin/{name} --version; ./link --version");
        let version = format!("{name} {}", env!("CARGO_PKG_VERSION"));
        assert_eq!(sandbox.sh("home", &script), format!("{version}\n{version}"));
    }
}

#[test]
fn an_upgrade_that_does_not_run_replaces_nothing() {
    let sandbox = Sandbox::new();
    sandbox.sh(
        "",
        "mkdir new old; echo old >old/maestro-install; cd new
        echo 'int main() {}' | cc -static -xc - -o maestro
        for name in maestro-install stop-validator notify-handler; do cp maestro $name; done
        echo 'int main() { return 1; }' | cc -static -xc - -o mpo-extension",
    );
    for (bin_dir, cause) in [
        ("old", "mpo-extension does not run"),
        ("old/maestro-install/bin", "cannot write to"),
    ] {
        let ran = install_sh(&sandbox, &["--from", "new", "--bin-dir", bin_dir]);
        assert!(
            ran.code == Some(1) && ran.stderr.contains(cause),
            "{ran:#?}"
        );
    }
    assert_eq!(sandbox.sh("old", "ls -A; cat *"), "maestro-install\nold");
}

#[test]
fn installs_nothing_that_is_dynamic_damaged_or_in_the_way() {
    let sandbox = Sandbox::new();
    sandbox.sh(
        "",
        "mkdir dynamic; echo 'int main() {}' | cc -xc - -o dynamic/maestro-install
        tar -czf release.tar.gz dynamic; cp release.tar.gz other.tar.gz
        sha256sum release.tar.gz >release.tar.gz.sha256; echo >>release.tar.gz",
    );
    sandbox.write("taken/maestro", "another program");
    let built = built();
    for (arguments, cause) in [
        (&["--from", "dynamic"][..], "is not statically linked"),
        (&["release.tar.gz"], "does not match its checksum"),
        (&["--tarball", "other.tar.gz"], "maestro-install is missing"),
        (&["--tarball"], "--tarball needs a value"),
        (
            &["--from", built.to_str().unwrap(), "--bin-dir", "taken"],
            "taken/maestro belongs to another program",
        ),
    ] {
        let ran = install_sh(&sandbox, arguments);
        assert!(
            ran.code == Some(1) && ran.stderr.contains(cause),
            "{ran:#?}"
        );
    }
    assert!(!sandbox.path("home/.local").exists());
    assert_eq!(
        sandbox.sh("taken", "ls; cat maestro"),
        "maestro\nanother program"
    );
}
