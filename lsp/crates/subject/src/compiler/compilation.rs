//! One target in one profile: its rustc invocation, its expansion and the files that those read.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use files::Error;

use super::cargo::CargoBuild;
use super::dep_info::DepInfo;
use super::dependency::Dependency;
use super::diagnostics::{Diagnostic, describe_diagnostic};
use super::invocation::RustcResult;
use super::mirror::{Entries, Entry, Mirror};
use super::{BuildMode, BuildOptions, Invocation, Target, lock_directory};
use crate::digest;
use crate::source::{Files, SIZE_LIMIT, compute_stamp};

/// A lone file is built in the first of these editions that compiles it.
const EDITIONS: [&str; 4] = ["2024", "2021", "2018", "2015"];
/// A compilation is repeated if a file changed while it ran, at most this many times.
const MAX_ATTEMPT_COUNT: usize = 4;

pub struct SourceFile {
    pub path: PathBuf,
    /// Without a byte order mark.
    pub text: String,
}

pub(crate) struct Compilation {
    pub invocation: Invocation,
    pub expansion: String,
    pub dependencies: Vec<Dependency>,
    /// The user's Rust files that rustc read. The crate root comes first.
    pub files: Vec<SourceFile>,
    /// Of all that bears on the compiled code and does not show in the expansion: the toolchain,
    /// the flags and the dependencies.
    pub environment_digest: u64,
    /// Of the compiler alone.
    pub compiler_digest: u64,
    /// The directory for this compilation's outputs.
    pub directory: PathBuf,
    /// Every file that rustc read, as it opened it.
    pub(super) opened_paths: Vec<PathBuf>,
    /// `None` if rustc read the user's files directly.
    pub(super) mirror: Option<Mirror>,
}

impl Compilation {
    pub(crate) fn new(
        target: &Target,
        mode: BuildMode,
        options: &BuildOptions,
        files: &Files,
    ) -> Result<Compilation, Error> {
        // Cargo reports paths with their links resolved.
        let options =
            &BuildOptions { directory: files::resolve_links(&options.directory), ..*options };
        let base = target.package.as_ref().map_or(&target.root, |package| &package.workspace_root);
        let workspace_directory = options.directory.join(format!("{:016x}", digest(base)));
        let directory = workspace_directory
            .join(format!("{:016x}", digest(&(&target.root, &target.name, mode))));
        let _lock = lock_directory(&workspace_directory)
            .and_then(|lock| fs::create_dir_all(&directory).map(|()| lock))
            .map_err(|error| Error::new(&workspace_directory, error))?;
        let mut builder = Builder {
            target,
            mode,
            options,
            files,
            workspace_directory,
            directory,
            overlays: files.get_modified_texts(),
        };
        for _ in 0..MAX_ATTEMPT_COUNT {
            match builder.build() {
                Ok(Some(compilation)) => return Ok(compilation),
                Ok(None) => {}
                Err(error) => {
                    builder.record_possible_fixes(&error);
                    return Err(error);
                }
            }
        }
        Err(Error::new(&target.root, "the crate's files keep changing while it is compiled"))
    }
}

struct Builder<'a> {
    target: &'a Target,
    mode: BuildMode,
    options: &'a BuildOptions,
    files: &'a Files,
    workspace_directory: PathBuf,
    directory: PathBuf,
    /// The unsaved texts that differ from their files.
    overlays: BTreeMap<PathBuf, String>,
}

impl Builder<'_> {
    /// Returns `None` if the compiler did not see the current text of every file.
    fn build(&mut self) -> Result<Option<Compilation>, Error> {
        let (target, start_time) = (self.target, SystemTime::now());
        let root_text = self.files.read(&target.root)?;
        let root_text =
            root_text.ok_or_else(|| Error::new(&target.root, "there is no such file"))?;
        let mirror = self.update_mirror()?;
        let dep_info_path = self.directory.join("expansion.d");
        let expand = |invocation: &Invocation| {
            let mut command = invocation.create_command(&invocation.root);
            let crate_type =
                if target.kind == super::TargetKind::ProcMacro { "proc-macro" } else { "lib" };
            command.args(["--crate-type", crate_type, "-Zunpretty=expanded"]);
            Invocation::run(
                command.arg(format!("--emit=dep-info={}", dep_info_path.display())),
                &target.root,
            )
        };
        let (mut dependency_paths, mut libraries) = (Vec::new(), Vec::new());
        let (invocation, library_digest, result) = match (&target.package, &mirror) {
            (Some(package), Some(mirror)) => {
                let Builder { mode, options, files, .. } = *self;
                let target_directory = self.workspace_directory.join("cargo");
                let build =
                    CargoBuild { target, package, mode, options, mirror, target_directory, files };
                let result = build.run(&mut dependency_paths);
                if result.is_err() {
                    self.read_sources(&dependency_paths, Some(mirror), start_time)?;
                }
                let (invocation, library_digest, dependencies) = result?;
                libraries = dependencies;
                let result = expand(&invocation)?;
                (invocation, library_digest, result)
            }
            _ => {
                let root = mirror
                    .as_ref()
                    .map_or(target.root.clone(), |it| it.get_copy_path(&target.root));
                let (invocation, result) = self.expand_lone_file(&root, &root_text, expand)?;
                (invocation, 0, result)
            }
        };
        // After an error, this is the list of the last compilation that got so far.
        let info = DepInfo::parse(&fs::read_to_string(&dep_info_path).unwrap_or_default());
        info.variables.iter().for_each(|name| self.files.record_variable(name));
        let paths = [&invocation.root].into_iter().chain(&info.paths);
        let opened_paths: Vec<PathBuf> =
            paths.map(|path| invocation.directory.join(path)).collect();
        let dependencies = self.read_sources(&dependency_paths, mirror.as_ref(), start_time)?;
        let sources = self.read_sources(&opened_paths, mirror.as_ref(), start_time)?;
        let (Some(_), Some(files)) = (dependencies, sources) else { return Ok(None) };
        // Cargo's configuration can name another compiler than the toolchain's.
        let program_stamp = compute_stamp(&invocation.program)
            .filter(|_| !invocation.program.starts_with(&target.toolchain.sysroot));
        let compiler_digest = digest(&(target.toolchain.digest, program_stamp));
        let mut compilation = Compilation {
            compiler_digest,
            environment_digest: digest(&(compiler_digest, &invocation.arguments, library_digest)),
            invocation,
            expansion: String::new(),
            files,
            directory: self.directory.clone(),
            opened_paths,
            mirror,
            dependencies: libraries,
        };
        match result {
            Ok(expansion) => compilation.expansion = String::from_utf8_lossy_owned(expansion),
            Err(errors) => {
                self.record_missing_modules(&compilation, &errors);
                return Err(compilation.describe_errors(&errors));
            }
        }
        Ok(Some(compilation))
    }

    /// A lone file needs no mirror while no text is unsaved, since rustc writes nothing beside it.
    fn update_mirror(&self) -> Result<Option<Mirror>, Error> {
        let texts = self.overlays.iter().map(|(path, text)| (path.clone(), Entry::Text(text)));
        let (mut entries, mut copied_directories): (Entries, _) = (texts.collect(), &[][..]);
        match &self.target.package {
            None if entries.is_empty() => return Ok(None),
            None => _ = entries.entry(self.target.root.clone()).or_insert(Entry::Copy),
            Some(package) => {
                // Cargo writes the lock file, and a build script may write into its package.
                for name in ["Cargo.toml", "Cargo.lock"] {
                    let path = package.workspace_root.join(name);
                    entries.extend(path.is_file().then_some((path, Entry::Copy)));
                }
                copied_directories = &package.scripted_directories;
            }
        }
        let mirror = Mirror::new(&self.workspace_directory);
        mirror.update_all(entries, copied_directories).map_err(|error| {
            Error::new(
                &self.target.root,
                format!("cannot copy the source to {}: {error}", mirror.root.display()),
            )
        })?;
        Ok(Some(mirror))
    }

    /// Returns the invocation for the newest edition that compiles the file, with its expansion.
    /// If none does, it returns that for the newest of the editions with the fewest errors.
    fn expand_lone_file(
        &self,
        root: &Path,
        text: &str,
        expand: impl Fn(&Invocation) -> Result<RustcResult, Error>,
    ) -> Result<(Invocation, RustcResult), Error> {
        let mut failures = Vec::new();
        for edition in EDITIONS {
            let assertions = if self.mode == BuildMode::Release { "off" } else { "on" };
            let mut arguments =
                vec![format!("--edition={edition}"), format!("-Cdebug-assertions={assertions}")];
            arguments.extend((self.mode == BuildMode::UnitTest).then(|| "--cfg=test".into()));
            // The file's own name need not be an identifier.
            arguments.extend((!text.contains("crate_name")).then(|| "--crate-name=subject".into()));
            let invocation = Invocation::from_file(root, &self.target.toolchain, arguments);
            let (checked, expanded) = std::thread::scope(|scope| {
                let check = scope.spawn(|| {
                    let mut command = invocation.create_command(root);
                    command
                        .args(["--crate-type=lib", "--emit=metadata", "--out-dir"])
                        .arg(&self.directory);
                    Invocation::run(&mut command, &self.target.root)
                });
                let expanded = expand(&invocation);
                (check.join().expect("running rustc does not panic"), expanded)
            });
            match checked?.and(expanded?) {
                Ok(expansion) => return Ok((invocation, Ok(expansion))),
                Err(errors) => failures.push((invocation, errors)),
            }
        }
        let (invocation, errors) = failures
            .into_iter()
            .min_by_key(|(_, errors)| errors.len())
            .expect("there are editions");
        Ok((invocation, Err(errors)))
    }

    /// Records the files at `opened_paths` as inputs, and returns the user's Rust files among them.
    /// Returns `None` if one of them changed after `start_time`, or has an unsaved text that the
    /// mirror lacks because it is reached through a link.
    fn read_sources(
        &mut self,
        opened_paths: &[PathBuf],
        mirror: Option<&Mirror>,
        start_time: SystemTime,
    ) -> Result<Option<Vec<SourceFile>>, Error> {
        let (mut sources, mut is_current) = (Vec::<SourceFile>::new(), true);
        let mut visited = rustc_hash::FxHashSet::default();
        for opened in opened_paths {
            let original = mirror.and_then(|mirror| mirror.get_original_path(opened));
            let path = original.unwrap_or_else(|| files::normalize_path(opened));
            if path.starts_with(&self.options.directory) || !visited.insert(path.clone()) {
                continue;
            }
            // After a link, `..` leads elsewhere than the normalized path says.
            if opened.components().any(|part| part == Component::ParentDir)
                && let Ok(resolved) = opened.canonicalize()
                && resolved != files::resolve_links(&path)
                && !resolved.starts_with(files::resolve_links(&self.options.directory))
            {
                self.files.record_saved(&resolved);
            }
            if path.extension() != Some("rs".as_ref()) && path != self.target.root {
                self.files.record_saved(&path);
            } else if let Some(text) = self.files.read(&path)?
                && self.files.is_modified(&path, &text)
            {
                is_current &= self.overlays.insert(path.clone(), text.clone()).is_some();
                sources.push(SourceFile { path, text });
                continue;
            } else if let Some(text) = files::read_if_exists(opened, SIZE_LIMIT)? {
                // A build script may have written this file, in the mirror alone.
                sources.push(SourceFile { path: path.clone(), text });
            }
            let modified_time = path.metadata().and_then(|metadata| metadata.modified());
            is_current &=
                !modified_time.is_ok_and(|time| (start_time..SystemTime::now()).contains(&time));
        }
        Ok(is_current.then_some(sources))
    }

    /// The editor repeats a failed job when an input changes, so these include where a fix may go.
    fn record_possible_fixes(&self, error: &Error) {
        if error.location.file.is_file() {
            _ = self.files.read(&error.location.file);
        }
        if let Some(package) = &self.target.package {
            self.files.record_saved(&package.directory);
        }
    }

    /// The help for a missing module quotes the files that would supply it.
    fn record_missing_modules(&self, compilation: &Compilation, errors: &[Diagnostic]) {
        let notes = errors.iter().flat_map(|error| &error.children);
        let quoted = notes.flat_map(|note| note.message.split('"').skip(1).step_by(2));
        for path in quoted.filter(|path| path.ends_with(".rs")) {
            _ = self.files.read(&compilation.get_original_path(path.as_ref()));
        }
    }
}

impl Compilation {
    /// Returns the mode in which to compile `target` for the checks of `cargo test`. Building the
    /// dev-dependencies can take minutes, so it is skipped unless they or `cfg(test)` replace code.
    pub(crate) fn get_test_mode(&self, target: &Target) -> BuildMode {
        let replaces_code = |file: &SourceFile| {
            let lines =
                file.text.lines().filter(|line| line.contains("cfg") && !line.contains("no_std"));
            let mut lines = lines.map(|line| line.replace(' ', ""));
            lines.any(|line| {
                ["cfg!(test", "not(test", "not(any(test", "cfg!(any(test"]
                    .iter()
                    .any(|it| line.contains(it))
            })
        };
        let has_test_features = target.package.as_ref().is_some_and(|it| it.has_test_features);
        match has_test_features || self.files.iter().any(replaces_code) {
            true => BuildMode::UnitTest,
            false => BuildMode::TestProfile,
        }
    }

    /// Returns the user's path for a `path` that rustc names, in a mirror or not.
    pub(super) fn get_original_path(&self, path: &Path) -> PathBuf {
        let path = files::normalize_path(&self.invocation.directory.join(path));
        let overlay = Mirror::new(&self.directory);
        let mut mirrors = self.mirror.iter().chain([&overlay]);
        mirrors.find_map(|mirror| mirror.get_original_path(&path)).unwrap_or(path)
    }

    /// Returns the first of rustc's `errors`, located in the user's own file.
    pub(crate) fn describe_errors(&self, errors: &[Diagnostic]) -> Error {
        let first = errors.iter().find(|error| !error.spans.is_empty()).unwrap_or(&errors[0]);
        let mut error = describe_diagnostic(first, &self.files[0].path, |path| {
            let original = self.get_original_path(path);
            let is_known = self.files.iter().any(|file| file.path == original);
            let is_own = original != files::normalize_path(&self.invocation.directory.join(path))
                || self.mirror.is_none();
            (is_known || (is_own && original.is_file())).then_some(original)
        });
        for mirror in self.mirror.iter().chain([&Mirror::new(&self.directory)]) {
            error.message = error.message.replace(&*mirror.root.to_string_lossy(), "");
        }
        // An unclosed bracket is reported at the end of the file, which may be past its last text.
        if let Some(source) = self.files.iter().find(|source| source.path == error.location.file) {
            let end = files::SourceLocation::from_offset(
                &source.path,
                &source.text,
                source.text.trim_end().len(),
            );
            error.location.position = error.location.position.min(end.position);
        }
        error
    }
}
