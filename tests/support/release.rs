//! A release as `release.sh` and `bundle.sh` make it, and loopback servers that hand it out.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::build::this_build;
use super::http::{Response, Server};
use super::sandbox::Sandbox;

/// The folder with the tarball, `get.sh` and `npm/`. The tarball is the one that
/// `tests/hosts/delivery.sh` has made, or else holds the executables that the tests were built with.
pub static RELEASE: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut sandbox = with_cargo(Sandbox::new());
    sandbox.set("ROOT", env!("CARGO_MANIFEST_DIR"));
    let dir = if let Some(deliveries) = std::env::var_os("MAESTRO_DELIVERIES") {
        let dir = Path::new(&deliveries).join("tarball");
        sandbox.set("OUT", &dir);
        dir
    } else {
        let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("release");
        sandbox.set("OUT", &dir);
        sandbox.set("BUILT", this_build());
        sandbox.sh(
            "",
            r#"rm -rf "$OUT"; "$ROOT/installer/release.sh" "$OUT" --from "$BUILT""#,
        );
        dir
    };
    sandbox.sh("", r#""$ROOT/installer/bundle.sh" "$OUT""#);
    dir
});

/// With the toolchain and the downloaded crates of whoever runs the tests, and no network for them.
pub fn with_cargo(mut sandbox: Sandbox) -> Sandbox {
    let home = std::env::home_dir().unwrap();
    for (name, default) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        sandbox.set(
            name,
            std::env::var_os(name).unwrap_or(home.join(default).into()),
        );
    }
    sandbox.set("CARGO_NET_OFFLINE", "true");
    sandbox.set("npm_config_offline", "true");
    sandbox.set("npm_config_update_notifier", "false");
    sandbox
}

/// Serves the release's files, and points the one-line installer in `sandbox` at them.
pub fn serve_files(sandbox: &mut Sandbox) -> Server {
    let dir = RELEASE.clone();
    let server = Server::start(move |request| file(&dir.join(&request.path[1..])));
    sandbox.set("MAESTRO_RELEASE_URL", server.url());
    server
}

/// Serves the release's npm packages as a registry does, and points npm in `sandbox` at it.
pub fn serve_registry(sandbox: &mut Sandbox) -> Server {
    let dir = RELEASE.join("npm");
    let manifests = sandbox.sh(
        dir.to_str().unwrap(),
        "for file in *.tgz; do tar -xzOf $file package/package.json; done",
    );
    let manifests = serde_json::Deserializer::from_str(&manifests).into_iter();
    let manifests: Vec<Value> = manifests.map(Result::unwrap).collect();
    let server = Server::start(move |request| {
        let name = &request.path[1..];
        let Some(manifest) = manifests.iter().find(|manifest| manifest["name"] == name) else {
            return file(&dir.join(name));
        };
        let (host, version) = (request.header("host").unwrap(), env!("CARGO_PKG_VERSION"));
        let mut manifest = manifest.clone();
        manifest["dist"] = json!({"tarball": format!("http://{host}/{name}-{version}.tgz")});
        let listing = json!({"name": name, "dist-tags": {"latest": version}, "versions": {version: manifest}});
        Response::json(200, &listing)
    });
    sandbox.set("npm_config_registry", server.url());
    for feature in ["audit", "fund", "update_notifier"] {
        sandbox.set(&format!("npm_config_{feature}"), "false");
    }
    server
}

fn file(path: &Path) -> Response {
    match fs::read(path) {
        Ok(bytes) => Response::new(200, "application/octet-stream", bytes),
        Err(_) => Response::json(404, &json!({"error": "Not found"})),
    }
}
