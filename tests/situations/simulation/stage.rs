//! Plays plots. Building repositories costs more than most stories, so each layout is built once.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use super::plot::Plot;
use crate::audit::{Ending, Fault};
use crate::situation::Situation;
use crate::support::sandbox::Sandbox;

pub struct Stage {
    /// The `stop-validator` that is on trial.
    program: PathBuf,
    templates: Mutex<HashMap<String, Arc<OnceLock<Sandbox>>>>,
}

impl Stage {
    pub fn new(build: &Path) -> Self {
        Self {
            program: build.join("stop-validator"),
            templates: Mutex::default(),
        }
    }

    /// Plays the text that a failure would print, so that the two cannot differ.
    pub fn play(&self, plot: &Plot) -> Result<Vec<Ending>, Fault> {
        let layout = plot.layout_script();
        let mut templates = self.templates.lock().unwrap();
        let template = Arc::clone(templates.entry(layout.clone()).or_default());
        drop(templates);
        let template = template.get_or_init(|| {
            let sandbox = Sandbox::new().with_repo();
            sandbox.sh("work", &layout);
            sandbox
        });

        let sandbox = Sandbox::new();
        copy(template, &sandbox, Path::new(""));
        sandbox.sh("", REFRESH);
        sandbox.sh("work", &plot.before_script());
        parse(&plot.to_toml("plot")).audit(sandbox, &self.program)
    }
}

/// A copied index has the times of the template's files, which git would take for changes.
const REFRESH: &str = "for tree in work work/vendor work/libs/inner other; do
    if [ -e $tree/.git ]; then git -C $tree update-index -q --refresh; fi
done";

/// The one situation in `text`.
pub fn parse(text: &str) -> Situation {
    let table: BTreeMap<String, Situation> =
        toml_edit::de::from_str(text).unwrap_or_else(|error| panic!("{text}\n{error}"));
    table.into_values().next().unwrap()
}

fn copy(from: &Sandbox, to: &Sandbox, folder: &Path) {
    fs::create_dir_all(to.path(folder)).unwrap();
    for entry in fs::read_dir(from.path(folder)).unwrap() {
        let entry = entry.unwrap();
        let name = folder.join(entry.file_name());
        if entry.file_type().unwrap().is_dir() {
            copy(from, to, &name);
        } else if name.ends_with("config") {
            let [old, new] = [from, to].map(|sandbox| sandbox.root().to_str().unwrap());
            to.write(&name, from.read(&name).replace(old, new));
        } else if name.extension().is_none_or(|kind| kind != "sample") {
            fs::copy(entry.path(), to.path(&name)).unwrap();
        }
    }
}
