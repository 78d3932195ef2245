//! Chooses the targets that a path stands for.

use std::path::{Path, PathBuf};

use super::{BuildOptions, Crate, Files, SIZE_LIMIT, Target, TargetKind, list_files};
use crate::Error;

impl Target {
    /// Returns the libraries and binaries of the package or workspace in `directory`, and the other
    /// targets whose root has a claim.
    pub fn find_in_directory(directory: &Path, files: &Files) -> Result<Vec<Target>, Error> {
        if !directory.join("Cargo.toml").is_file() {
            return Err(Error::new(directory, "the directory has no Cargo.toml"));
        }
        let mut targets = Target::find_all(directory, true, files)?;
        let has_claims = |target: &Target| !target.find_root_claims(files).is_empty();
        targets.retain(|target| target.kind <= TargetKind::Binary || has_claims(target));
        Ok(targets)
    }

    /// Returns the reason why the target's types are not learned, which is no error in the code.
    pub fn get_skip_reason(&self) -> Option<String> {
        match (self.kind, &self.missing_features[..]) {
            (TargetKind::ProcMacro, _) => {
                Some("a proc-macro crate runs only inside the compiler".into())
            }
            (_, []) => None,
            (_, features) => {
                Some(format!("`{}` requires `features = {features:?}` in speclens.toml", self.name))
            }
        }
    }

    /// Returns `false` if the target evidently does not read the file at `path`. This only spares
    /// a file outside the crate the build of the crate's dependencies; rustc has the last word.
    fn may_read(&self, path: &Path, files: &Files) -> bool {
        let directory = self.root.parent().unwrap_or(&self.root);
        let is_development = self.kind > TargetKind::Binary;
        if let Ok(relative) = path.strip_prefix(directory) {
            let stem =
                relative.iter().next().and_then(|name| Path::new(name).file_stem()?.to_str());
            let root_text = || files.read(&self.root).ok().flatten().unwrap_or_default();
            return !is_development || stem.is_none_or(|stem| root_text().contains(stem));
        }
        // Outside its own directory, a crate reaches a file only by a path in a string literal.
        let names = path.iter().rev().take(2).map(|name| name.to_string_lossy());
        let needles: Vec<String> =
            names.flat_map(|name| [format!("{name}\""), format!("{name}/mod.rs\"")]).collect();
        let is_naming = |source: &PathBuf| {
            let text = files::read(source, SIZE_LIMIT).unwrap_or_default();
            let mut lines =
                text.lines().filter(|line| line.contains("path") || line.contains("include!"));
            lines.any(|line| needles.iter().any(|needle| line.contains(needle)))
        };
        let sources = if is_development { vec![self.root.clone()] } else { list_files(directory) };
        files.record_saved(&self.root);
        sources.iter().filter(|source| source.extension() == Some("rs".as_ref())).any(is_naming)
    }
}

impl Crate {
    /// Returns the files of modules that the crate declares and that `cfg` leaves out.
    pub fn find_inactive_files(&self) -> Vec<PathBuf> {
        let directory = self.target.root.parent().unwrap_or(&self.target.root);
        let is_inactive = |name: &str| {
            let declaration = format!("mod {name};");
            let declaration_count: usize =
                self.files().iter().map(|it| it.text.matches(&declaration).count()).sum();
            declaration_count > self.modules.iter().filter(|module| module.name == name).count()
        };
        let paths = list_files(directory).into_iter().filter(|path| {
            let mut names = path.strip_prefix(directory).unwrap_or(path).iter();
            path.extension() == Some("rs".as_ref())
                && !self.contains_file(path)
                && names.any(|name| {
                    Path::new(name).file_stem().and_then(|it| it.to_str()).is_some_and(is_inactive)
                })
        });
        paths.collect()
    }

    /// Compiles the first target that reads the file at `path`, or else that file alone.
    pub fn compile_file(
        path: &Path,
        files: &Files,
        options: &BuildOptions,
    ) -> Result<Crate, Error> {
        let path = &files::normalize_path(path);
        files.read(path)?.ok_or_else(|| Error::new(path, "there is no such file"))?;
        let mut directories = path.ancestors().skip(1);
        let package = directories
            .find(|directory| files.record_saved(&directory.join("Cargo.toml")).is_some());
        let mut targets = package
            .map_or(Ok(Vec::new()), |directory| Target::find_all(directory, false, files))?;
        targets.sort_by_key(|target| target.root != *path);
        let mut first_error = None;
        for target in
            targets.iter().filter(|target| target.root == *path || target.may_read(path, files))
        {
            match Crate::compile(target, files, options) {
                Ok(krate) if krate.contains_file(path) => return Ok(krate),
                Ok(_) => {}
                Err(_) if !target.missing_features.is_empty() && first_error.is_none() => {
                    first_error =
                        target.get_skip_reason().map(|reason| Error::new(&target.root, reason));
                }
                Err(error) => first_error = first_error.or(Some(error)),
            }
            if target.root == *path {
                break;
            }
        }
        match first_error {
            Some(error) => Err(error),
            None => Crate::compile(&Target::from_lone_file(path, files)?, files, options),
        }
    }
}
