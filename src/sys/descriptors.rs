//! Where the input and output of a process go.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use nix::unistd::Pid;

use super::{Process, os};

/// Enough for the files that `tee` is given.
const LAST_DESCRIPTOR: i32 = 9;

/// What a file descriptor is open on.
#[derive(Debug, PartialEq, Eq)]
pub enum Descriptor {
    /// A file, a folder or a device, by its absolute path.
    File(PathBuf),
    /// Both ends of a pipe have the same number.
    Pipe(u64),
}

impl Descriptor {
    fn is_pipe(&self) -> bool {
        matches!(self, Self::Pipe(_))
    }

    fn into_path(self) -> Option<PathBuf> {
        match self {
            Self::File(path) => Some(path),
            Self::Pipe(_) => None,
        }
    }
}

pub fn stdin_path(id: Pid) -> Option<PathBuf> {
    os::descriptor(id, 0)?.into_path()
}

pub fn stdout_path(id: Pid) -> Option<PathBuf> {
    os::descriptor(id, 1)?.into_path()
}

/// The paths that the process's stdout and stderr go to. That includes what the programs after it
/// in a pipeline, such as `tee`, have open.
pub fn output_paths(process: Process) -> Vec<PathBuf> {
    let mut outputs = descriptors(process.id, 1..=2);
    if outputs.iter().any(Descriptor::is_pipe) {
        // A shell starts a pipeline from left to right, so one pass follows it to its end.
        for sibling in os::children(process.parent) {
            let input = os::descriptor(sibling, 0);
            if input.is_some_and(|input| input.is_pipe() && outputs.contains(&input)) {
                outputs.extend(descriptors(sibling, 1..=LAST_DESCRIPTOR));
            }
        }
    }
    outputs
        .into_iter()
        .filter_map(Descriptor::into_path)
        .collect()
}

fn descriptors(id: Pid, numbers: RangeInclusive<i32>) -> Vec<Descriptor> {
    numbers
        .filter_map(|number| os::descriptor(id, number))
        .collect()
}
