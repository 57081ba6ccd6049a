//! The package from which a Firstmate host runs the `maestri-ask` adapter.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use super::report::{Report, State};
use crate::files::{self, Durability};
use crate::install::{BinDir, MPO_EXTENSION, quoted, read_json};
use crate::maestri::firstmate::{ADAPTER, ENTRYPOINT, EXTENSION_ID, MANIFEST_FILE, manifest};

/// The host takes 64 MiB in all.
const MAX_ENTRYPOINT_BYTES: u64 = (64 << 20) - 4096;

pub fn package(dir: &Path, dry_run: bool) -> io::Result<Report> {
    let source = BinDir::current()?
        .require(MPO_EXTENSION)
        .map_err(io::Error::other)?;
    let executable = files::read(&source, MAX_ENTRYPOINT_BYTES).map_err(about(&source))?;
    let dir = resolved(dir).map_err(about(dir))?;
    if !dry_run {
        // The check would refuse the folder for a file that a killed installer left in it.
        files::prune_temp_files(&dir);
        files::prune_temp_files(&dir.join("bin"));
    }
    check(&dir).map_err(about(&dir))?;
    let mut report = Report::default();
    let state = if dry_run {
        State::WouldChange
    } else {
        write(&dir, &executable).map_err(about(&dir))?;
        report.notes.push(binding_commands(&dir, &source));
        State::Installed
    };
    report.add("firstmate", Some(dir), state.into());
    Ok(report)
}

fn about(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::other(format!("{}: {error}", path.display()))
}

/// `dir`, which need not exist, by a path that crosses no symlink, as the host demands.
fn resolved(dir: &Path) -> io::Result<PathBuf> {
    let mut path = PathBuf::new();
    for component in std::path::absolute(dir)?.components() {
        if component == Component::ParentDir {
            path.pop();
        } else {
            path.push(component);
            path = files::if_present(path.canonicalize())?.unwrap_or(path);
        }
    }
    Ok(path)
}

fn check(dir: &Path) -> io::Result<()> {
    let refuse = |cause: String| Err(io::Error::other(format!("{cause}. Choose another folder")));
    if let Some(repository) = dir
        .ancestors()
        .find(|above| above.join(".git").symlink_metadata().is_ok())
    {
        return refuse(format!(
            "Firstmate refuses a package inside a git repository ({})",
            repository.display()
        ));
    }
    for (folder, ours) in [
        (dir.to_owned(), &[MANIFEST_FILE, "bin"][..]),
        (dir.join("bin"), &[MPO_EXTENSION]),
    ] {
        let Some(found) = files::if_present(folder.symlink_metadata())? else {
            continue;
        };
        if !found.is_dir() || found.uid() != nix::unistd::geteuid().as_raw() {
            return refuse(format!("{} is not a folder of your own", folder.display()));
        }
        let mut entries = folder.read_dir()?.flatten();
        if let Some(stray) =
            entries.find(|entry| !ours.iter().any(|&name| entry.file_name() == name))
        {
            return refuse(format!(
                "{} is not part of the package",
                stray.path().display()
            ));
        }
    }
    let manifest = dir.join(MANIFEST_FILE);
    if manifest.exists() && read_json(&manifest)["id"] != EXTENSION_ID {
        return refuse("it holds another package".into());
    }
    Ok(())
}

/// Each file is a fresh copy, since the host refuses links of either kind.
fn write(dir: &Path, executable: &[u8]) -> io::Result<()> {
    files::create_private_dir(&dir.join("bin"))?;
    files::write_private(&dir.join(ENTRYPOINT), executable, Durability::Synced)?;
    files::write_private(
        &dir.join(MANIFEST_FILE),
        manifest().as_bytes(),
        Durability::Synced,
    )?;
    for (name, mode) in [
        ("", 0o755),
        ("bin", 0o755),
        (ENTRYPOINT, 0o755),
        (MANIFEST_FILE, 0o644),
    ] {
        fs::set_permissions(dir.join(name), Permissions::from_mode(mode))?;
    }
    Ok(())
}

fn binding_commands(dir: &Path, executable: &Path) -> String {
    let (dir, executable) = (quoted(dir), quoted(executable));
    format!(
        "The package must lie outside Firstmate's home. Bind it, from the Firstmate checkout:
  bin/fm-extension.sh bind {dir} --adapter {ADAPTER} --trust-same-user-code --consent credential-store
  bin/fm-extension.sh verify {EXTENSION_ID}

Then for each async ask, print its reference in the Maestri terminal that sent it, and register that:
  {executable} config-ref --request ID
  bin/fm-procevent.sh register-extension {ADAPTER} SOURCE_ID --config-ref 'REFERENCE'
  bin/fm-procevent.sh reconcile"
    )
}
