//! The Rust toolchain that the user's own builds use in a directory.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use files::Error;

use super::diagnostics::describe_tool_failure;
use crate::digest;
use crate::source::Files;

#[derive(Debug)]
pub(super) struct Toolchain {
    pub sysroot: PathBuf,
    pub host: String,
    /// Changes when the toolchain is updated.
    pub digest: u64,
}

impl Toolchain {
    /// Returns the toolchain for `directory`. If the one that is pinned there is missing, or
    /// predates `--print host-tuple` and so cannot build a driver, it returns the default one.
    pub(super) fn find(directory: &Path, path: &Path, files: &Files) -> Result<Toolchain, Error> {
        let query = |directory: &Path| {
            let mut command = create_command("rustc".as_ref(), directory);
            let output = run_tool(command.args(["--print=sysroot", "--print=host-tuple"]), path)?;
            match String::from_utf8_lossy(&output.stdout).trim().split_once('\n') {
                Some((sysroot, host)) => Ok((PathBuf::from(sysroot), host.to_string())),
                None => Err(describe_tool_failure("rustc", &output, path)),
            }
        };
        for ancestor in directory.ancestors() {
            files.record_saved(&ancestor.join("rust-toolchain"));
            files.record_saved(&ancestor.join("rust-toolchain.toml"));
        }
        if let Ok(rustup_home) = home::rustup_home() {
            files.record_saved(&rustup_home.join("settings.toml"));
        }
        let (sysroot, host) = query(directory).or_else(|_| query("/".as_ref()))?;
        let digest = digest(&(&sysroot, files.record_saved(&sysroot.join("bin/rustc"))));
        Ok(Toolchain { sysroot, host, digest })
    }

    /// Returns a command for `program` that uses this toolchain in any `directory`.
    pub(super) fn create_command(&self, program: &Path, directory: &Path) -> Command {
        let mut command = create_command(program, directory);
        command.env("RUSTUP_TOOLCHAIN", &self.sysroot);
        command
    }
}

pub(super) fn create_command(program: &Path, directory: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(directory).env("RUSTUP_AUTO_INSTALL", "0").stdin(Stdio::null());
    platform::end_with_parent(&mut command);
    command
}

/// Runs `command` to its end. A failure to start it is reported at `path`.
pub(super) fn run_tool(command: &mut Command, path: &Path) -> Result<Output, Error> {
    command.output().map_err(|error| {
        let name = command.get_program().display();
        Error::new(path, format!("cannot run {name}, which learning needs: {error}"))
    })
}
