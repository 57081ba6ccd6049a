//! What only Maestro's own executables need. Nothing here is promised to stay.

pub use crate::sys::use_builtin_lookups;

pub mod files {
    pub use crate::files::*;
}
pub mod process {
    pub use crate::process::*;
    pub use crate::sys::*;
}
pub mod untrusted {
    pub use crate::untrusted::*;
}
pub mod vars {
    pub use crate::vars::*;
}

#[cfg(feature = "gate")]
pub mod gate {
    pub use crate::gate::continuation::check_when_over;
    pub use crate::gate::trust::Project;

    pub mod log {
        pub use crate::gate::log::*;
    }
    pub mod settings {
        pub use crate::gate::settings::*;
    }
}

#[cfg(all(feature = "cli", feature = "gate"))]
pub mod hosts {
    #[cfg(fuzzing)]
    pub use crate::hosts::fuzzing;
    pub use crate::hosts::{HOSTS, Reply, SETUPS, find_rollout, handle};
}

#[cfg(feature = "maestri")]
pub mod maestri {
    pub use crate::maestri::asks::{
        Error, Id, MAX_WAIT_SECONDS, Notifier, RUNNER_COMMAND, Store, envelope, run_ask,
    };
    pub use crate::maestri::operator::{Invocation, OPERATOR_COMMAND, operate};

    pub mod firstmate {
        pub use crate::maestri::firstmate::*;
    }
}

#[cfg(all(feature = "cli", feature = "gate"))]
pub mod install {
    pub use crate::install::{BinDir, Change, Error, SettingsFile, Wiring};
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
    pub use crate::repo::fuzzing as git;
}
