//! Asks cargo and rustc about a crate. No other module starts either of them.
//!
//! [`Target::find_all`] lists a package's targets from `cargo metadata`. To compile one, cargo
//! builds its dependencies and then calls a wrapper in place of rustc, which records the command
//! line and environment. That [`Invocation`] is reused, with other outputs, for the expansion, the
//! driver and the MIR, so features, `cfg`, editions and profiles are always cargo's own.
//!
//! The tools run on a mirror of the user's files in the build directory. The mirror holds the
//! editor's unsaved texts, and takes what cargo and build scripts write.

mod cargo;
mod compilation;
mod dep_info;
mod dependency;
mod diagnostics;
mod invocation;
mod metadata;
mod mirror;
mod overlay;
mod toolchain;

pub(crate) use compilation::Compilation;
pub use compilation::SourceFile;
pub(crate) use diagnostics::{Diagnostic, get_primary_spans};
pub(crate) use invocation::Invocation;
pub use metadata::{Target, TargetKind};

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct BuildOptions {
    /// The directory for all builds. Later builds reuse what they find in it.
    pub directory: PathBuf,
    pub job_count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Profile {
    /// That of `cargo build --release`.
    Release,
    /// That of `cargo test`, in which overflow and `debug_assert!` panic by default.
    Test,
}

/// How a target is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum BuildMode {
    Release,
    /// In the test profile, as a dependency of an integration test is.
    TestProfile,
    /// As its own unit tests are, which adds `cfg(test)` and the dev-dependencies.
    UnitTest,
}

/// Creates `directory` and blocks until no other process uses it. Dropping the file unlocks it.
pub(crate) fn lock_directory(directory: &Path) -> io::Result<File> {
    fs::create_dir_all(directory)?;
    let lock = File::create(directory.join("lock"))?;
    lock.lock()?;
    Ok(lock)
}
