//! The code that depends on the operating system: processes, their limits, and confinement.

#[cfg(target_os = "linux")]
mod linux;
mod tree;
#[cfg(unix)]
mod unix;
#[cfg(not(unix))]
mod unsupported;

#[cfg(target_os = "linux")]
use linux as system;
pub use system::{can_confine, end_with_parent, kill_descendants};
pub use tree::{isolate, kill_tree, lower_priority};
#[cfg(unix)]
pub use unix::{Process, link, make_executable};
#[cfg(not(unix))]
pub use unsupported::{Process, link, make_executable};

/// The function at which a driver starts, since the crate may define a `main` of its own.
pub const ENTRY_POINT_SYMBOL: &str = "__wrap_main";
/// Has the linker start the executable at [`ENTRY_POINT_SYMBOL`].
pub const ENTRY_POINT_LINK_ARGUMENT: &str =
    if cfg!(target_vendor = "apple") { "-Wl,-e,___wrap_main" } else { "-Wl,--wrap=main" };

pub enum Received {
    Message(Vec<u64>),
    /// No whole message arrived within the poll interval.
    Nothing,
    Closed,
}

/// Systems other than Linux offer no confinement to an unprivileged process.
#[cfg(not(target_os = "linux"))]
mod system {
    use std::process::Command;

    pub fn can_confine() -> bool {
        false
    }

    pub fn end_with_parent(_: &mut Command) {}

    pub fn kill_descendants() {}

    #[cfg(unix)]
    pub(super) fn confine(_: &mut Command, _: &std::path::Path) -> std::io::Result<()> {
        Ok(())
    }

    #[cfg(unix)]
    pub(super) fn get_usage(_: u32) -> Option<(std::time::Duration, bool)> {
        None
    }
}
