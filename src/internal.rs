//! What the tests, the benchmarks and the fuzzers need beyond the public API. Nothing here is
//! promised to stay.

pub mod files {
    pub use crate::files::{Durability, Lock, create_private_dir, read, replace, write_private};
}

pub mod process {
    pub use crate::process::*;
    pub use crate::sys::*;
}

pub mod untrusted {
    pub use crate::untrusted::{
        Keep, Redactor, clean, from_json, head, name, one_line, repair_json, shell_word, tail,
    };
}

#[cfg(feature = "gate")]
pub mod gate {
    pub use crate::gate::facts::model::Intent;
    pub use crate::gate::rules::last_words::classify as classify_last_words;

    pub mod settings {
        pub use crate::gate::settings::{Files, Level, PROJECT_FILE, Scope, Settings};
    }
}

/// For the simulation of many waits on one clock.
#[cfg(feature = "gate")]
pub mod forge {
    pub use crate::forge::{Caller, Forge, ForgeError, Turn, Wait, connect, model};
    pub use crate::ids::{BranchName, CommitId};
}

#[cfg(all(feature = "cli", feature = "gate"))]
pub mod hosts {
    pub use crate::gate::hearing::Delivery;
    #[cfg(fuzzing)]
    pub use crate::hosts::fuzzing;
    pub use crate::hosts::{HOSTS, Reply, SETUPS, find_rollout, handle};
}

#[cfg(feature = "maestri")]
pub mod maestri {
    pub use crate::maestri::asks::{Id, Store, envelope};

    pub mod firstmate {
        pub use crate::maestri::firstmate::{handshake, invoke, manifest};
    }
}

#[cfg(all(feature = "cli", feature = "gate"))]
pub mod install {
    pub use crate::install::{BinDir, Change, Error, SettingsFile, Wiring, read_json};
}

/// The hook settings of `maestro run`, in builds for `fuzz/` alone.
#[cfg(fuzzing)]
pub mod run_hooks {
    pub use crate::cli::run::hooks::filter::satisfies;
    pub use crate::cli::run::hooks::settings::{Event, Settings};
}

/// Private parsers, in builds for `fuzz/` alone.
#[cfg(all(fuzzing, feature = "gate"))]
pub mod parsers {
    pub use crate::forge::fuzzing::*;
    pub use crate::gate::rules::visible::visible;
    pub use crate::repo::fuzzing as git;
}

/// What `maestro run` reads of a project, in builds for `fuzz/` alone.
#[cfg(fuzzing)]
pub mod run_project {
    pub use crate::cli::run::project::imports::in_markdown as imports;
    pub use crate::cli::run::project::skills::parse as skill;
}
