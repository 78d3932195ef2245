//! A rustc command line for one crate, without the options that choose its outputs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use files::Error;
use ra_ap_syntax::Edition;

use super::diagnostics::{Diagnostic, describe_tool_failure, is_error};
use super::toolchain::{Toolchain, create_command, run_tool};

/// Options that choose outputs, or that do not change what the code does.
const REPLACED_OPTIONS: [&str; 7] = [
    "--crate-type",
    "--emit",
    "--out-dir",
    "--error-format",
    "--json",
    "--cap-lints",
    "--force-warn",
];
const REPLACED_CODEGEN_OPTIONS: [&str; 9] = [
    "codegen-units",
    "debuginfo",
    "embed-bitcode",
    "extra-filename",
    "incremental",
    "linker-plugin-lto",
    "lto",
    "panic",
    "strip",
];

#[derive(Clone, Debug)]
pub(crate) struct Invocation {
    pub(super) program: PathBuf,
    /// Each option is one argument, joined with its value.
    pub(super) arguments: Vec<String>,
    /// The variables that differ from those of this process.
    pub(super) environment: Vec<(String, String)>,
    pub(super) directory: PathBuf,
    /// The crate root, relative to `directory`.
    pub(super) root: PathBuf,
}

/// rustc's standard output, or its errors.
pub(crate) type RustcResult = Result<Vec<u8>, Vec<Diagnostic>>;

impl Invocation {
    /// Builds an invocation from the `words` that cargo passed to its rustc wrapper.
    pub(super) fn from_command_line(
        words: &[&str],
        directory: PathBuf,
        environment: Vec<(String, String)>,
    ) -> Option<Invocation> {
        let (program, words) = words.split_first()?;
        let (mut arguments, mut root, mut words) = (Vec::new(), None, words.iter().peekable());
        let mut is_optimized = false;
        while let Some(&word) = words.next() {
            let has_separate_value =
                word.len() == 2 || (word.starts_with("--") && !word.contains('='));
            let argument = match word {
                // Without its harness, a test target keeps the code under `cfg(test)`.
                "--test" => "--cfg=test".into(),
                _ if !word.starts_with('-') => {
                    root.get_or_insert(word);
                    continue;
                }
                _ if has_separate_value
                    && let Some(value) = words.next_if(|it| !it.starts_with('-')) =>
                {
                    format!("{word}{}{value}", if word.len() == 2 { "" } else { "=" })
                }
                _ => word.into(),
            };
            let name = argument.split('=').next().unwrap_or_default();
            if let Some(level) =
                argument.strip_prefix("-Copt-level=").or(argument.strip_prefix("-O"))
            {
                is_optimized = level != "0";
                continue;
            }
            let codegen_name = name.strip_prefix("-C").unwrap_or_default();
            if !REPLACED_OPTIONS.contains(&name)
                && !REPLACED_CODEGEN_OPTIONS.contains(&codegen_name)
            {
                arguments.push(argument);
            }
        }
        // Cargo omits this flag where the optimization level, which callers replace, implies it.
        let default = if is_optimized { "off" } else { "on" };
        arguments.insert(0, format!("-Cdebug-assertions={default}"));
        Some(Invocation {
            program: program.into(),
            arguments,
            environment,
            directory,
            root: root?.into(),
        })
    }

    /// Builds the invocation for a file outside any package. `arguments` name its crate and edition.
    pub(super) fn from_file(
        root: &Path,
        toolchain: &Toolchain,
        arguments: Vec<String>,
    ) -> Invocation {
        let directory = root.parent().unwrap_or(root);
        let command = toolchain.create_command("rustc".as_ref(), directory);
        let to_string = |text: &OsStr| text.to_string_lossy().into_owned();
        let environment = command
            .get_envs()
            .filter_map(|(name, value)| Some((to_string(name), to_string(value?))));
        Invocation {
            program: "rustc".into(),
            arguments,
            environment: environment.collect(),
            directory: directory.into(),
            root: root.into(),
        }
    }

    pub(crate) fn get_edition(&self) -> Edition {
        let edition = self.get_values("--edition=").last();
        edition.and_then(|edition| edition.parse().ok()).unwrap_or(Edition::Edition2015)
    }

    pub(super) fn get_values(&self, prefix: &str) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter_map(move |argument| argument.strip_prefix(prefix))
    }

    /// Returns a command for the same compiler, without any of the crate's arguments.
    pub(crate) fn create_compiler_command(&self) -> Command {
        let mut command = create_command(&self.program, &self.directory);
        command.envs(self.environment.iter().map(|(name, value)| (name, value)));
        // It enables `-Z` options in this process alone, and not for cargo or build scripts.
        command.env("RUSTC_BOOTSTRAP", "1");
        command.args(["--error-format=json", "--cap-lints=allow", "-Cpanic=unwind"]);
        command
    }

    /// Returns the command that compiles the crate from `root`, which may be a copy of its own.
    pub(crate) fn create_command(&self, root: &Path) -> Command {
        let mut command = self.create_compiler_command();
        command.args(&self.arguments).arg(root);
        command
    }

    /// Runs a rustc `command`. A failure without any diagnostic is reported at `path`.
    pub(crate) fn run(command: &mut Command, path: &Path) -> Result<RustcResult, Error> {
        let output = run_tool(command, path)?;
        if output.status.success() {
            return Ok(Ok(output.stdout));
        }
        let lines = output.stderr.split(|&byte| byte == b'\n');
        let diagnostics = lines.filter_map(|line| serde_json::from_slice(line).ok());
        let errors: Vec<Diagnostic> = diagnostics.filter(is_error).collect();
        match errors.is_empty() {
            true => Err(describe_tool_failure("rustc", &output, path)),
            false => Ok(Err(errors)),
        }
    }
}
