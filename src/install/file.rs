//! One settings file: what of ours it holds, and what installing or uninstalling makes of it.

use std::io;
use std::path::PathBuf;

use super::change::Change;
use super::error::Fault;
use super::record::{Record, Store};
use super::{Edit, MAX_FILE_BYTES, Role, Toolbox, json};
use crate::{Env, files};

const BOM: &str = "\u{feff}";

/// A host's file, and the edits that Maestro may make in it.
pub struct SettingsFile {
    pub path: PathBuf,
    edits: Vec<(Role, Box<dyn Edit>)>,
    conflict: Option<String>,
    host_reads_bom: bool,
}

/// How far a file is wired.
#[derive(Debug, PartialEq, Eq)]
pub enum Wiring {
    /// It holds nothing of ours, and need not.
    NotNeeded,
    Absent,
    /// An entry is missing or is not as this version writes it.
    Partial,
    /// An entry names this executable, which is not there.
    Dangling(PathBuf),
    Complete(Toolbox),
}

impl SettingsFile {
    pub(super) fn at(path: PathBuf) -> Self {
        Self {
            path,
            edits: Vec::new(),
            conflict: None,
            host_reads_bom: true,
        }
    }

    pub(super) fn with(
        mut self,
        role: Role,
        edits: impl IntoIterator<Item: Edit + 'static>,
    ) -> Self {
        for edit in edits {
            self.edits.push((role, Box::new(edit)));
        }
        self
    }

    /// For a host that ignores the whole file if it has a byte-order mark.
    pub(super) fn without_bom(mut self) -> Self {
        self.host_reads_bom = false;
        self
    }

    /// With a reason why the file must not be wired.
    pub(super) fn in_conflict(self, conflict: Option<String>) -> Self {
        Self { conflict, ..self }
    }

    /// What the file holds now.
    pub fn wiring(&self) -> Result<Wiring, Fault> {
        self.check_conflict()?;
        if !self.concerns_us(false) {
            return Ok(Wiring::NotNeeded);
        }
        let before = self.read()?;
        let (bom, text) = split_bom(before.as_deref());
        let mut wiring = Wiring::Absent;
        for (_, edit) in self.edits.iter().rev() {
            let Some(toolbox) = edit.find(text)? else {
                continue;
            };
            if let Err(Fault::NoExecutable(path)) = toolbox.require(edit.executable()) {
                return Ok(Wiring::Dangling(path));
            }
            wiring = Wiring::Complete(toolbox);
        }
        Ok(match &wiring {
            Wiring::Complete(toolbox)
                if !self
                    .wired(bom, text, toolbox, false)
                    .is_ok_and(|new| Some(new) == before) =>
            {
                Wiring::Partial
            }
            Wiring::Absent if !self.is_needed(false) => Wiring::NotNeeded,
            _ => wiring,
        })
    }

    /// What installing would change. None if the file is of no concern.
    pub fn install(
        &self,
        toolbox: &Toolbox,
        maestri: bool,
        env: &Env,
    ) -> Result<Option<Change>, Fault> {
        self.check_conflict()?;
        if !self.concerns_us(maestri) {
            return Ok(None);
        }
        let before = self.read()?;
        let store = Store::of(&self.path, env)?;
        let record = store.load()?;
        let (bom, text) = split_bom(before.as_deref());
        let after = self.wired(bom, text, toolbox, maestri)?;
        let missing_folders = self
            .path
            .ancestors()
            .skip(1)
            .take_while(|dir| !dir.exists());
        let folders_made = record.as_ref().map_or(0, |record| record.folders_made);
        let record = Record::new(
            self.unwired(before.as_deref(), record.as_ref())?,
            &after,
            missing_folders.count().max(folders_made),
        );
        Ok(Some(Change::install(
            self.path.clone(),
            before,
            after,
            store,
            record,
        )))
    }

    /// What uninstalling would change. None if the file holds nothing of ours.
    pub fn uninstall(&self, env: &Env) -> Result<Option<Change>, Fault> {
        let Some(before) = self.read()?.filter(|text| self.mentions_us(text)) else {
            return Ok(None);
        };
        let store = Store::of(&self.path, env).ok();
        let record = store.as_ref().map(Store::load).transpose()?.flatten();
        let after = self.unwired(Some(&before), record.as_ref())?;
        let folders_made = record.map_or(0, |record| record.folders_made);
        let changed = after.as_ref() != Some(&before);
        Ok(changed
            .then(|| Change::uninstall(self.path.clone(), before, after, store, folders_made)))
    }

    /// Whether a command of the person's own would still call Maestro after uninstalling.
    #[must_use]
    pub fn has_leftover(&self) -> bool {
        let current = self.read().unwrap_or_default();
        let rest = self.unwired(current.as_deref(), None).unwrap_or_default();
        self.calls_us(rest.as_deref())
    }

    fn calls_us(&self, text: Option<&str>) -> bool {
        let (_, text) = split_bom(text);
        let mut edits = self.edits.iter();
        edits.any(|(_, edit)| matches!(edit.find(text), Ok(Some(_))))
    }

    fn wired(
        &self,
        bom: &str,
        text: &str,
        toolbox: &Toolbox,
        maestri: bool,
    ) -> Result<String, Fault> {
        let mut text = text.to_owned();
        for (role, edit) in &self.edits {
            let present = edit.find(&text)?.is_some();
            if role.is_wanted(maestri || present) {
                toolbox.require(edit.executable())?;
                text = edit.add(&text, toolbox)?;
            } else if present {
                text = edit.remove(&text, "")?;
            }
        }
        let keeps_bom = self.host_reads_bom || !self.is_needed(maestri);
        Ok([if keeps_bom { bom } else { "" }, &text].concat())
    }

    /// The file without Maestro, or none if there would be no file.
    fn unwired(
        &self,
        current: Option<&str>,
        record: Option<&Record>,
    ) -> Result<Option<String>, Fault> {
        let Some(current) = current else {
            return Ok(None);
        };
        // A call within a command of the person's stays, and may have been moved since.
        let is_exact = |record: &&Record| {
            record.describes(current) && !self.calls_us(record.original.as_deref())
        };
        if let Some(record) = record.filter(is_exact) {
            return Ok(record.original.clone());
        }
        let original = record.and_then(|record| record.original.as_deref());
        let (bom, text) = split_bom(Some(current));
        let mut rest = text.to_owned();
        for (_, edit) in self.edits.iter().rev() {
            if edit.find(&rest)?.is_some() {
                rest = edit.remove(&rest, split_bom(original).1)?;
            }
        }
        let was_all_ours = rest != text && bom.is_empty() && ["", json::EMPTY].contains(&&*rest);
        let we_made_it = was_all_ours && original.is_none() && !self.path.is_symlink();
        Ok((!we_made_it).then(|| [bom, &rest].concat()))
    }

    fn check_conflict(&self) -> Result<(), Fault> {
        self.conflict
            .clone()
            .map_or(Ok(()), |cause| Err(Fault::Conflict(cause)))
    }

    fn is_needed(&self, maestri: bool) -> bool {
        self.edits.iter().any(|(role, _)| role.is_wanted(maestri))
    }

    fn mentions_us(&self, text: &str) -> bool {
        self.edits
            .iter()
            .any(|(_, edit)| text.contains(edit.executable()))
    }

    /// A file that we need not touch is not ours to find fault with.
    fn concerns_us(&self, maestri: bool) -> bool {
        let text = || self.read().unwrap_or_default().unwrap_or_default();
        self.is_needed(maestri) || self.mentions_us(&text())
    }

    fn read(&self) -> io::Result<Option<String>> {
        let bytes = files::if_present(files::read(&self.path, MAX_FILE_BYTES));
        let bytes = bytes.map_err(|error| match error.kind() {
            io::ErrorKind::PermissionDenied => io::Error::other(
                "you may not read it. Check that HOME is yours, and who owns the file and its folder",
            ),
            _ => error,
        })?;
        let text = bytes.map(String::from_utf8).transpose();
        text.map_err(|_| io::Error::other("not UTF-8 text. Save it as UTF-8"))
    }
}

fn split_bom(text: Option<&str>) -> (&str, &str) {
    let text = text.unwrap_or_default();
    text.strip_prefix(BOM)
        .map_or(("", text), |rest| (BOM, rest))
}
