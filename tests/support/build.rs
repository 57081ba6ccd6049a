//! Running the five executables of some build, this tree's or a release's, by their names.

use std::path::{Path, PathBuf};

use super::sandbox::{Ran, Sandbox, run};

pub const EXECUTABLES: [&str; 5] = [
    "maestro",
    "maestro-install",
    "mpo-extension",
    "notify-handler",
    "stop-validator",
];

/// The folder of this tree's executables.
pub fn this_build() -> PathBuf {
    let maestro = Path::new(env!("CARGO_BIN_EXE_maestro"));
    maestro.parent().unwrap().to_owned()
}

impl Sandbox {
    /// Puts the executables in `build` on `PATH`. Beside them it has only git and a few shell
    /// tools, so that the agents of whoever runs the tests are not found.
    pub fn with_build(mut self, build: &Path) -> Self {
        self.sh(
            "",
            "mkdir -p bin tools system
            for name in bash cat cp git ln mkdir rm sed sh sleep; do
                ln -s \"$(command -v $name)\" system
            done",
        );
        let path = ["bin", "tools", "system"].map(|dir| self.path(dir));
        self.set("PATH", std::env::join_paths(path).unwrap());
        self.install_build(build);
        self
    }

    /// Replaces the executables where they are, as an upgrade does.
    pub fn install_build(&self, build: &Path) {
        for name in EXECUTABLES {
            let path = build.join(name);
            let path = shlex::try_quote(path.to_str().unwrap()).unwrap();
            let script = format!("rm -f {name}; ln {path} . 2>/dev/null || cp {path} .");
            self.sh("tools", &script);
        }
    }

    /// Runs a command line, which may fail, in `work` if there is one.
    pub fn shell(&self, line: &str) -> Ran {
        run(self.command("bash").args(["-c", line]))
    }
}
