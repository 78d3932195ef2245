//! Has cargo build a target's dependencies and reveal its rustc invocation, and records every file
//! and variable by which cargo decides that those dependencies are fresh.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use cargo_metadata::{Artifact, BuildScript, Message};
use files::Error;

use super::dep_info::DepInfo;
use super::dependency::{Dependency, list_dependencies};
use super::diagnostics::{describe_diagnostic, describe_tool_failure, is_error};
use super::metadata::{Package, Target, TargetKind};
use super::mirror::Mirror;
use super::toolchain::run_tool;
use super::{BuildMode, BuildOptions, Invocation};
use crate::digest;
use crate::source::{Files, compute_stamp};

const WRAPPER: &str = include_str!("rustc_wrapper.sh");
/// The argument that marks the invocation for the wrapper.
const MARKER: &str = "--cfg=speclens_capture";

pub(super) struct CargoBuild<'a> {
    pub target: &'a Target,
    pub package: &'a Package,
    pub mode: BuildMode,
    pub options: &'a BuildOptions,
    pub mirror: &'a Mirror,
    pub target_directory: PathBuf,
    pub files: &'a Files,
}

impl CargoBuild<'_> {
    /// Returns the target's invocation, a digest of the libraries that it links, and those.
    /// The source files of local dependencies are added to `source_paths`.
    pub(super) fn run(
        &self,
        source_paths: &mut Vec<PathBuf>,
    ) -> Result<(Invocation, u64, Vec<Dependency>), Error> {
        self.record_configuration();
        // The network is only for dependencies that the user has never fetched.
        let mut output = self.run_cargo(&["--offline"])?;
        if output.stdout.is_empty() {
            output = self.run_cargo(&[])?;
        }
        let (mut invocation, mut errors) = (None, Vec::new());
        let (mut artifacts, mut scripts) = (Vec::new(), Vec::new());
        for message in Message::parse_stream(&*output.stdout).flatten() {
            match message {
                Message::CompilerArtifact(artifact) => artifacts.push(artifact),
                Message::BuildScriptExecuted(script) => scripts.push(script),
                Message::CompilerMessage(message) => errors.push(message.message),
                Message::TextLine(line) => invocation = invocation.or(parse_capture(&line)),
                _ => {}
            }
        }
        artifacts.iter().for_each(|artifact| self.record_artifact(artifact, source_paths));
        scripts.iter().for_each(|script| self.record_build_script(script, &artifacts));
        let Some(invocation) = invocation else {
            return Err(match errors.iter().find(|diagnostic| is_error(diagnostic)) {
                Some(error) => describe_diagnostic(error, &self.target.root, |path| {
                    self.mirror.get_original_path(&self.get_working_directory().join(path))
                }),
                None => {
                    let manifest_path = self.package.directory.join("Cargo.toml");
                    let mut error = describe_tool_failure("cargo", &output, &manifest_path);
                    error.message = error.message.replace(&*self.mirror.root.to_string_lossy(), "");
                    if let Some(original) = self.mirror.get_original_path(&error.location.file) {
                        error.location.file = original;
                    }
                    error
                }
            });
        };
        let externs = invocation.get_values("--extern=").filter_map(|it| it.split_once('='));
        let mut libraries: Vec<PathBuf> = externs.map(|(_, path)| path.into()).collect();
        let native_directories =
            invocation.get_values("-L").filter(|it| !it.starts_with("dependency="));
        for directory in native_directories {
            let directory = directory.split_once('=').map_or(directory, |(_, path)| path);
            libraries.extend(files::list_directory(&invocation.directory.join(directory)));
        }
        let stamps: Vec<_> = libraries.iter().map(|path| compute_stamp(path)).collect();
        let dependencies =
            list_dependencies(&invocation, &artifacts, &scripts, &self.target.toolchain.host);
        Ok((invocation, digest(&stamps), dependencies))
    }

    fn run_cargo(&self, extra_arguments: &[&str]) -> Result<std::process::Output, Error> {
        let (target, package) = (self.target, self.package);
        // Cargo reads its configuration, and rustup its overrides, from the working directory.
        let mut command = target.toolchain.create_command("cargo".as_ref(), &package.directory);
        command.args(["rustc", "--quiet", "--message-format=json", "--color=never"]);
        command
            .arg("--manifest-path")
            .arg(self.mirror.get_copy_path(&package.directory).join("Cargo.toml"));
        // A static library needs its dependencies' code, whereas an rlib needs only their metadata.
        match target.kind {
            TargetKind::Binary => command.args(["--bin", &target.name]),
            TargetKind::Example => command.args(["--example", &target.name]),
            TargetKind::Test => command.args(["--test", &target.name]),
            TargetKind::Bench => command.args(["--bench", &target.name]),
            TargetKind::ProcMacro => command.arg("--lib"),
            _ if self.mode == BuildMode::UnitTest => command.arg("--lib"),
            TargetKind::Library | TargetKind::LoneFile => {
                command.args(["--lib", "--crate-type=staticlib"])
            }
        };
        // The name `test` also makes cargo compile the target as a test harness.
        let profile = match self.mode {
            BuildMode::Release => "release",
            BuildMode::UnitTest => "test",
            BuildMode::TestProfile => {
                command.arg("--config=profile.speclens-test.inherits='test'");
                "speclens-test"
            }
        };
        command.args(["--profile", profile]);
        command.args(
            ["lto=false", "debug=false"].map(|it| format!("--config=profile.{profile}.{it}")),
        );
        command.args([
            "--target",
            &target.toolchain.host,
            "--features",
            &package.features.join(","),
        ]);
        if package.has_unified_features {
            // Cargo needs the variable for its `-Z` option, and the build must not see it enabled.
            command.env("RUSTC_BOOTSTRAP", "1").arg("-Zfeature-unification");
            command.arg("--config=resolver.feature-unification='workspace'");
            command.args(
                ["value='0'", "force=true"].map(|it| format!("--config=env.RUSTC_BOOTSTRAP.{it}")),
            );
        }
        // The user's configuration may put either directory into their own tree.
        command.arg("--target-dir").arg(&self.target_directory);
        command.env("CARGO_BUILD_BUILD_DIR", &self.target_directory);
        let wrapper = install_wrapper(&self.options.directory);
        command.env(
            "RUSTC_WRAPPER",
            wrapper.map_err(|error| Error::new(&self.options.directory, error))?,
        );
        command.env("RUSTC_WORKSPACE_WRAPPER", "");
        command.arg(format!("--jobs={}", self.options.job_count));
        run_tool(command.args(extra_arguments).args(["--", MARKER]), &target.root)
    }

    /// Cargo runs rustc at the workspace's root for every package below it.
    fn get_working_directory(&self) -> PathBuf {
        self.mirror.get_copy_path(&self.package.workspace_root)
    }

    fn record_configuration(&self) {
        let directories = self.package.directory.ancestors().map(|path| path.join(".cargo"));
        for directory in directories.chain(home::cargo_home()) {
            self.files.record_saved(&directory.join("config"));
            self.files.record_saved(&directory.join("config.toml"));
        }
        self.files.record_saved(&self.package.directory.join("build.rs"));
    }

    /// Returns the user's directory of the package of `artifact`, unless it comes from a registry or git.
    fn get_local_directory(&self, artifact: &Artifact) -> Option<PathBuf> {
        let directory = artifact.manifest_path.parent()?.as_std_path();
        let is_local = artifact.package_id.repr.starts_with("path+");
        is_local.then(|| self.mirror.get_original_path(directory).unwrap_or(directory.into()))
    }

    fn record_artifact(&self, artifact: &Artifact, source_paths: &mut Vec<PathBuf>) {
        let local_directory = self.get_local_directory(artifact);
        // Each unit has an output directory of its own, with one dep-info file.
        let output_directory = artifact.filenames.last().and_then(|path| path.parent());
        let paths = output_directory.into_iter().flat_map(|it| files::list_directory(it.as_ref()));
        let prefix = artifact.target.name.replace('-', "_");
        let is_dep_info = |path: &PathBuf| {
            path.extension() == Some("d".as_ref())
                && path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&prefix))
        };
        for path in paths.filter(is_dep_info) {
            let info = DepInfo::parse(&fs::read_to_string(path).unwrap_or_default());
            info.variables.iter().for_each(|name| self.files.record_variable(name));
            let paths = info.paths.iter().filter(|_| local_directory.is_some());
            source_paths.extend(paths.map(|path| self.get_working_directory().join(path)));
        }
        for directory in local_directory.iter().flat_map(|directory| directory.ancestors()) {
            self.files.record_saved(&directory.join("Cargo.toml"));
        }
        local_directory.map(|directory| self.files.record_saved(&directory.join("build.rs")));
    }

    fn record_build_script(&self, script: &BuildScript, artifacts: &[Artifact]) {
        let artifact = artifacts.iter().find(|artifact| artifact.package_id == script.package_id);
        let local_directory = artifact.and_then(|artifact| self.get_local_directory(artifact));
        let read_output = |name| fs::read(script.out_dir.with_file_name(name));
        let output =
            read_output("run/stdout").or_else(|_| read_output("output")).unwrap_or_default();
        let mut has_declared_inputs = false;
        for line in String::from_utf8_lossy(&output).lines() {
            let instruction = line.strip_prefix("cargo:").map(|it| it.trim_start_matches(':'));
            match (instruction.and_then(|it| it.split_once('=')), &local_directory) {
                (Some(("rerun-if-env-changed", name)), _) => self.files.record_variable(name),
                (Some(("rerun-if-changed", path)), Some(directory)) => {
                    let path = files::normalize_path(&directory.join(path.trim_end()));
                    self.files.record_saved(&self.mirror.get_original_path(&path).unwrap_or(path));
                }
                _ => continue,
            }
            has_declared_inputs = true;
        }
        if let Some(directory) = local_directory.filter(|_| !has_declared_inputs) {
            self.files.record_saved(&directory);
        }
    }
}

fn install_wrapper(directory: &Path) -> io::Result<PathBuf> {
    let path = directory.join(format!("rustc-wrapper-{:016x}", digest(&WRAPPER)));
    if !path.exists() {
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        file.write_all(WRAPPER.as_bytes())?;
        platform::make_executable(file.path())?;
        file.into_temp_path().persist(&path)?;
    }
    Ok(path)
}

/// Parses the line that the wrapper prints for the marked invocation.
fn parse_capture(line: &str) -> Option<Invocation> {
    let digits = line.strip_prefix("speclens_capture")?.split_whitespace();
    let line = String::from_utf8_lossy_owned(
        digits.map(|byte| u8::from_str_radix(byte, 16).ok()).collect::<Option<_>>()?,
    );
    let (words, variables) = line.split_once("\0speclens_environment\0")?;
    let words: Vec<&str> = words.split('\0').filter(|&word| word != MARKER).collect();
    let variables = variables.split('\0').filter_map(|variable| variable.split_once('='));
    // The jobserver's descriptors were closed with cargo.
    let environment = variables.filter(|&(name, value)| {
        !name.ends_with("MAKEFLAGS")
            && std::env::var_os(name).is_none_or(|own| own.to_string_lossy() != value)
    });
    let environment = environment.map(|(name, value)| (name.into(), value.into())).collect();
    Invocation::from_command_line(&words[1..], words[0].into(), environment)
}
