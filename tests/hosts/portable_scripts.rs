//! The scripts on a machine that calls itself a Mac, and has a Mac's tar and checksum tool.

use std::path::Path;

use crate::support::build::EXECUTABLES;
use crate::support::release::with_cargo;
use crate::support::sandbox::Sandbox;

/// POSIX has all of these, or macOS does. Among those left out are `sha256sum` and `realpath`.
const TOOLS: &str = "awk bash cargo cat chmod cp curl cut date dirname env find git grep gzip install \
    ln mkdir mktemp mv node npm rm rustc sed sh shasum sort touch tr";

#[test]
fn a_release_is_made_bundled_and_installed_without_gnu_tools() {
    let mut sandbox = with_cargo(Sandbox::new());
    sandbox.set("ROOT", env!("CARGO_MANIFEST_DIR"));
    let script = format!(
        "mkdir system built; ln -s \"$(command -v bsdtar)\" system/tar
        for name in {TOOLS}; do ln -s \"$(command -v $name)\" system; done"
    );
    sandbox.sh("", &script);
    for name in EXECUTABLES {
        let program = sandbox.program(name, concat!("echo maestro ", env!("CARGO_PKG_VERSION")));
        std::fs::rename(program, sandbox.path("built").join(name)).unwrap();
    }
    sandbox.program(
        "uname",
        "case $1 in -s) echo Darwin ;; -m) echo ${PROCESSOR-arm64} ;; esac",
    );
    let path = std::env::join_paths([sandbox.path("bin"), sandbox.path("system")]);
    sandbox.set("PATH", path.unwrap());

    let tarball = sandbox.sh("", "$ROOT/installer/release.sh out --from built");
    assert!(tarball.ends_with("-aarch64-darwin.tar.gz"), "{tarball}");
    let again = sandbox.sh(
        "",
        "umask 077; $ROOT/installer/release.sh again --from built",
    );
    let bytes = |path: &str| std::fs::read(Path::new(path)).unwrap();
    assert!(
        bytes(&tarball) == bytes(&again),
        "the same executables give other bytes"
    );
    sandbox.sh(
        "",
        &format!("$ROOT/installer/install.sh --copy-only --bin-dir first {tarball}"),
    );

    let packed = sandbox.sh("", "$ROOT/installer/bundle.sh out");
    assert!(packed.contains("maestro-hooks-darwin-arm64-"), "{packed}");
    sandbox.set(
        "MAESTRO_RELEASE_URL",
        format!("file://{}", sandbox.path("out").display()),
    );
    let on_intel = sandbox
        .try_sh("", "PROCESSOR=x86_64 sh <out/get.sh")
        .unwrap_err();
    assert!(
        on_intel.stderr.contains("has no build for x86_64-darwin"),
        "{on_intel:#?}"
    );
    sandbox.sh("", "sh -s -- --copy-only <out/get.sh");
    assert!(sandbox.path("home/.local/bin/stop-validator").exists());
}
