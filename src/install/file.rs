//! One settings file: what of ours it holds, and what installing or uninstalling makes of it.

use std::io;
use std::path::PathBuf;

use super::bin_dir::BinDir;
use super::change::{Change, ChangeKind};
use super::edit::{Edit, Wanted};
use super::error::Error;
use super::json;
use super::read::MAX_FILE_BYTES;
use super::record::{Record, Store};
use crate::{Env, files};

const BOM: &str = "\u{feff}";

/// A host's file, and the edits that Maestro may make in it.
pub struct SettingsFile {
    pub path: PathBuf,
    edits: Vec<(Wanted, Box<dyn Edit>)>,
    conflict: Option<String>,
    host_reads_bom: bool,
    needs_executables: bool,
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
    /// As an earlier release wrote it: the gate works, but not its part for terminals.
    HeadlessOnly(BinDir),
    Complete(BinDir),
}

impl SettingsFile {
    #[must_use]
    pub fn at(path: PathBuf) -> Self {
        Self {
            path,
            edits: Vec::new(),
            conflict: None,
            host_reads_bom: true,
            needs_executables: true,
        }
    }

    #[must_use]
    pub fn with(mut self, wanted: Wanted, edits: impl IntoIterator<Item: Edit + 'static>) -> Self {
        for edit in edits {
            self.edits.push((wanted, Box::new(edit)));
        }
        self
    }

    /// For a host that ignores the whole file if it has a byte-order mark.
    #[must_use]
    pub fn without_bom(mut self) -> Self {
        self.host_reads_bom = false;
        self
    }

    /// For a dry run that names executables which the real run would copy first.
    #[must_use]
    pub fn before_copying(mut self) -> Self {
        self.needs_executables = false;
        self
    }

    /// With the reason why the file must not be wired, if there is one.
    #[must_use]
    pub fn with_conflict(self, conflict: Option<String>) -> Self {
        Self { conflict, ..self }
    }

    /// What the file holds now.
    pub fn wiring(&self) -> Result<Wiring, Error> {
        self.check_conflict()?;
        if !self.concerns_us(false) {
            return Ok(Wiring::NotNeeded);
        }
        let current = self.read()?.unwrap_or_default();
        let (_, text) = split_bom(&current);
        // In reverse, so that the folder of the first entry is the one that is kept.
        let mut first_bin_dir = None;
        for (_, edit) in self.edits.iter().rev() {
            let Some(bin_dir) = edit.find(text)? else {
                continue;
            };
            if let Err(Error::NoExecutable(path)) = bin_dir.require(edit.executable()) {
                return Ok(Wiring::Dangling(path));
            }
            first_bin_dir = Some(bin_dir);
        }
        match first_bin_dir {
            Some(bin_dir) => match self.wired(&current, &bin_dir, false) {
                Ok(wired) if wired == current => Ok(Wiring::Complete(bin_dir)),
                Ok(_) if self.predates_terminals(text, &bin_dir) => {
                    Ok(Wiring::HeadlessOnly(bin_dir))
                }
                _ => Ok(Wiring::Partial),
            },
            None if self.is_needed(false) => Ok(Wiring::Absent),
            None => Ok(Wiring::NotNeeded),
        }
    }

    /// What installing would change, or `None` if the file is of no concern. With `maestri`, the
    /// Maestri tools are added too.
    pub fn install(
        &self,
        bin_dir: &BinDir,
        maestri: bool,
        env: &Env,
    ) -> Result<Option<Change>, Error> {
        self.check_conflict()?;
        if !self.concerns_us(maestri) {
            return Ok(None);
        }
        let before = self.read()?;
        let store = Store::of(&self.path, env)?;
        let old_record = store.load()?;
        let after = self.wired(before.as_deref().unwrap_or_default(), bin_dir, maestri)?;
        let original = match &before {
            Some(text) => self.unwired(text, old_record.as_ref())?,
            None => None,
        };
        let folders = self.path.ancestors().skip(1);
        let folders_to_make = folders.take_while(|dir| !dir.exists()).count();
        let folders_made = old_record.map_or(0, |record| record.folders_made);
        let record = Record::new(original, &after, folders_to_make.max(folders_made));
        Ok(Some(Change {
            path: self.path.clone(),
            before,
            after: Some(after),
            is_shared: *bin_dir == BinDir::Searched,
            kind: ChangeKind::Install { store, record },
        }))
    }

    /// What uninstalling would change, or `None` if the file holds nothing of ours.
    pub fn uninstall(&self, env: &Env) -> Result<Option<Change>, Error> {
        let Some(before) = self.read()? else {
            return Ok(None);
        };
        if !self.mentions_us(&before) {
            return Ok(None);
        }
        let store = Store::of(&self.path, env).ok();
        let record = match &store {
            Some(store) => store.load()?,
            None => None,
        };
        let after = self.unwired(&before, record.as_ref())?;
        if after.as_ref() == Some(&before) {
            return Ok(None);
        }
        Ok(Some(Change {
            path: self.path.clone(),
            before: Some(before),
            after,
            is_shared: false,
            kind: ChangeKind::Uninstall {
                store,
                folders_made: record.map_or(0, |record| record.folders_made),
            },
        }))
    }

    /// Whether a command of the person's own would still call Maestro after uninstalling.
    #[must_use]
    pub fn has_leftover(&self) -> bool {
        let Ok(Some(current)) = self.read() else {
            return false;
        };
        matches!(self.unwired(&current, None), Ok(Some(rest)) if self.calls_us(&rest))
    }

    /// Deletes the temporary files that a killed installer left while it wrote this file, its
    /// backup or its record.
    pub fn prune_temp_files(&self, env: &Env) {
        // A symlink is written through, so the temporary file lies beside its target.
        let target = self.path.canonicalize();
        if let Some(dir) = target.as_deref().unwrap_or(&self.path).parent() {
            files::prune_temp_files(dir);
        }
        if let Ok(store) = Store::of(&self.path, env) {
            store.prune_temp_files();
        }
    }

    /// Whether the entries for terminals are all that `text` lacks.
    fn predates_terminals(&self, text: &str, bin_dir: &BinDir) -> bool {
        let mut stale = self.edits.iter().filter(|(wanted, edit)| {
            wanted.applies(false) && !edit.add(text, bin_dir).is_ok_and(|added| added == text)
        });
        stale.clone().next().is_some() && stale.all(|(_, edit)| edit.predates_terminals(text))
    }

    fn calls_us(&self, text: &str) -> bool {
        let (_, text) = split_bom(text);
        let mut edits = self.edits.iter();
        edits.any(|(_, edit)| matches!(edit.find(text), Ok(Some(_))))
    }

    /// `current` with every edit that is wanted, and no other.
    fn wired(&self, current: &str, bin_dir: &BinDir, maestri: bool) -> Result<String, Error> {
        let (bom, text) = split_bom(current);
        let mut text = text.to_owned();
        for (wanted, edit) in &self.edits {
            // An optional entry that was asked for once is kept up to date from then on.
            let is_present = edit.find(&text)?.is_some();
            if wanted.applies(maestri || is_present) {
                if self.needs_executables {
                    bin_dir.require(edit.executable())?;
                }
                text = edit.add(&text, bin_dir)?;
            } else if is_present {
                text = edit.remove(&text, "")?;
            }
        }
        if !self.host_reads_bom && self.is_needed(maestri) {
            return Ok(text);
        }
        Ok([bom, &text].concat())
    }

    /// `current` without Maestro, or `None` if there would be no file.
    fn unwired(&self, current: &str, record: Option<&Record>) -> Result<Option<String>, Error> {
        let original = record.and_then(|record| record.original.as_deref());
        let is_unchanged = record.is_some_and(|record| record.describes(current));
        // A call within a command of the person's stays, and may have been moved since.
        if is_unchanged && !original.is_some_and(|text| self.calls_us(text)) {
            return Ok(original.map(str::to_owned));
        }
        let (_, original_text) = split_bom(original.unwrap_or_default());
        let (bom, text) = split_bom(current);
        let mut rest = text.to_owned();
        for (_, edit) in self.edits.iter().rev() {
            if edit.find(&rest)?.is_some() {
                rest = edit.remove(&rest, original_text)?;
            }
        }
        let was_all_ours = rest != text && bom.is_empty() && ["", json::EMPTY].contains(&&*rest);
        if was_all_ours && original.is_none() && !self.path.is_symlink() {
            return Ok(None);
        }
        Ok(Some([bom, &rest].concat()))
    }

    fn check_conflict(&self) -> Result<(), Error> {
        match &self.conflict {
            Some(cause) => Err(Error::Conflict(cause.clone())),
            None => Ok(()),
        }
    }

    fn is_needed(&self, maestri: bool) -> bool {
        self.edits.iter().any(|(wanted, _)| wanted.applies(maestri))
    }

    fn mentions_us(&self, text: &str) -> bool {
        self.edits
            .iter()
            .any(|(_, edit)| text.contains(edit.executable()))
    }

    /// Errors in a file that needs no change are not ours to report.
    fn concerns_us(&self, maestri: bool) -> bool {
        self.is_needed(maestri) || matches!(self.read(), Ok(Some(text)) if self.mentions_us(&text))
    }

    fn read(&self) -> io::Result<Option<String>> {
        match files::read(&self.path, MAX_FILE_BYTES) {
            Ok(bytes) => match String::from_utf8(bytes) {
                Ok(text) => Ok(Some(text)),
                Err(_) => Err(io::Error::other("not UTF-8 text. Save it as UTF-8")),
            },
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Err(io::Error::other(
                "you may not read it. Check that HOME is yours, and who owns the file and its folder",
            )),
            Err(error) => Err(error),
        }
    }
}

/// The byte-order mark of `text`, which may be empty, and the rest.
fn split_bom(text: &str) -> (&str, &str) {
    match text.strip_prefix(BOM) {
        Some(rest) => (BOM, rest),
        None => ("", text),
    }
}
