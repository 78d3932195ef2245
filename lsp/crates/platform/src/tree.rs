//! Spawns a process so that it can be killed together with its descendants.

pub use imp::{isolate, kill_tree, lower_priority};

#[cfg(unix)]
mod imp {
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    /// Makes the command's process the root of a tree that [`kill_tree`] can kill.
    pub fn isolate(command: &mut Command) {
        command.process_group(0);
    }

    /// Kills the isolated process `root` and its descendants, which may have exited already.
    pub fn kill_tree(root: u32) {
        // SAFETY: it takes no pointers.
        unsafe { libc::killpg(root.cast_signed(), libc::SIGKILL) };
    }

    /// Lowers the priority of this thread and of the processes that it spawns.
    pub fn lower_priority() {
        // SAFETY: it takes no pointers.
        unsafe { libc::nice(5) };
    }
}

#[cfg(windows)]
mod imp {
    use std::os::windows::process::CommandExt;
    use std::process::Command;

    const BELOW_NORMAL_PRIORITY_CLASS: u32 = 0x4000;

    pub fn isolate(command: &mut Command) {
        command.creation_flags(BELOW_NORMAL_PRIORITY_CLASS);
    }

    pub fn kill_tree(root: u32) {
        let _ = Command::new("taskkill").args(["/F", "/T", "/PID", &root.to_string()]).output();
    }

    /// [`isolate`] has set the priority.
    pub fn lower_priority() {}
}
