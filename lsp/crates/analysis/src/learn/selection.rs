//! Compiles the crates that a request names, and chooses the types to learn in each.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use subject::source::{BuildOptions, Crate, Files, Target, TargetKind, suggest_name};
use subject::table::Subject;

use super::{Failure, Request};

#[derive(Default)]
pub(super) struct Selection {
    pub crates: Vec<(Crate, Vec<Subject>)>,
    /// The targets that do not compile, and the claims that no subject has.
    pub errors: Vec<Failure>,
    /// The targets that are left out.
    pub warnings: Vec<Failure>,
}

impl Selection {
    /// `targets` are those of the directory at `path`, or `None` if `path` is a file.
    pub(super) fn new(
        request: &Request,
        path: &Path,
        targets: Option<&[Target]>,
        files: &Files,
        options: &BuildOptions,
    ) -> Result<Selection, Failure> {
        let (mut selection, mut crates) = (Selection::default(), Vec::new());
        let file = targets.is_none().then_some(path);
        crates.extend(file.map(|path| Crate::compile_file(path, files, options)).transpose()?);
        for target in targets.unwrap_or_default() {
            if let Some(reason) = target.get_skip_reason() {
                selection
                    .warnings
                    .push(Failure::new(&target.root, format!("not learned: {reason}")));
                let claims = target.find_root_claims(files).into_iter();
                selection
                    .errors
                    .extend(claims.filter(|it| request.includes_claim(it)).map(|it| it.error));
                continue;
            }
            match Crate::compile(target, files, options) {
                Ok(krate) => crates.push(krate),
                Err(error) => selection.errors.push(error),
            }
        }
        selection.errors.dedup();
        if crates.is_empty() && selection.errors.len() == 1 {
            return Err(selection.errors.remove(0));
        }
        let all_crates: Vec<&Crate> = crates.iter().collect();
        crates.iter().try_for_each(|krate| krate.check_settings(&all_crates))?;
        for krate in crates {
            let subjects = krate.subjects(file, request.type_name.as_deref());
            selection.crates.push((krate, subjects));
        }
        // A name that is missing may be in a target that did not compile.
        if selection.errors.is_empty() {
            selection.check_names(request, path)?;
        }
        selection.add_unchecked_claims(request, file, files);
        for (_, subjects) in &mut selection.crates {
            subjects.retain(|subject| {
                request.methods.is_empty()
                    || subject.get_method_names().any(|name| request.includes_method(name))
            });
            if let Some((name, _)) = &*request.focus.lock().unwrap() {
                subjects.sort_by_key(|subject| subject.name != *name);
            }
        }
        Ok(selection)
    }

    fn get_subjects(&self) -> impl Iterator<Item = &Subject> {
        self.crates.iter().flat_map(|(_, subjects)| subjects)
    }

    fn check_names(&self, request: &Request, path: &Path) -> Result<(), Failure> {
        if let Some(name) = request.get_bare_type_name()
            && self.get_subjects().next().is_none()
        {
            let is_macro_crate =
                |(krate, _): &(Crate, _)| krate.target.kind == TargetKind::ProcMacro;
            let names = self.crates.iter().flat_map(|(krate, _)| krate.get_type_names());
            let suggestion =
                suggest_name(name, names).unwrap_or(match self.crates.iter().all(is_macro_crate) {
                    true => " outside a proc-macro crate".into(),
                    false => "; speclens.toml can turn on a feature that adds it".into(),
                });
            let name = request.type_name.as_deref().unwrap_or(name);
            return Err(Failure::new(
                path,
                format!("there is no struct or enum `{name}`{suggestion}"),
            ));
        }
        let get_names = || self.get_subjects().flat_map(Subject::get_method_names);
        match request.methods.iter().find(|method| get_names().all(|name| name != *method)) {
            Some(method) => {
                let suggestion = suggest_name(method, get_names()).unwrap_or_default();
                Err(Failure::new(path, format!("there is no method `{method}`{suggestion}")))
            }
            None => Ok(()),
        }
    }

    /// Adds an error for each doc line that reads as a claim and that no subject has.
    fn add_unchecked_claims(&mut self, request: &Request, file: Option<&Path>, files: &Files) {
        let claims = self.get_subjects().flat_map(|subject| &subject.claims);
        let mut locations: Vec<_> = claims.map(|claim| claim.location.clone()).collect();
        for line in self.crates.iter().flat_map(|(krate, _)| krate.find_claim_lines(file)) {
            if request.includes_claim(&line) && !locations.contains(&line.error.location) {
                locations.push(line.error.location.clone());
                self.errors.push(line.error);
            }
        }
        if file.is_none() {
            let is_compiled =
                |path: &PathBuf| self.crates.iter().any(|(krate, _)| krate.contains_file(path));
            let paths = self.crates.iter().flat_map(|(krate, _)| krate.find_inactive_files());
            let paths: BTreeSet<PathBuf> = paths.filter(|path| !is_compiled(path)).collect();
            let reason = "`cfg` leaves its module out; speclens.toml can turn on a feature";
            self.errors.extend(request.scan_claims(paths, files, reason));
        }
    }
}

impl Request {
    /// Returns an error for each requested claim in the files at `paths`, which rustc has not read.
    pub(super) fn scan_claims(
        &self,
        paths: impl IntoIterator<Item = PathBuf>,
        files: &Files,
        reason: &str,
    ) -> Vec<Failure> {
        let (mut errors, message) = (Vec::new(), format!("the claim cannot be checked: {reason}"));
        for path in paths.into_iter().filter(|path| path.extension() == Some("rs".as_ref())) {
            let Some(text) =
                files.read(&path).ok().flatten().filter(|text| text.contains("ommutes"))
            else {
                continue;
            };
            let types = super::outline(&text).types.into_iter();
            let types =
                types.filter(|ty| self.get_bare_type_name().is_none_or(|name| name == ty.name));
            let methods =
                types.flat_map(|ty| ty.methods).filter(|it| self.includes_method(&it.name));
            let ranges = methods.flat_map(|method| method.claims);
            errors.extend(
                ranges.map(|range| Failure::from_offset(&path, &text, range.start, &message)),
            );
        }
        errors
    }

    /// Returns the requested type's name, without its modules and arguments.
    fn get_bare_type_name(&self) -> Option<&str> {
        self.type_name.as_ref()?.split('<').next()?.rsplit("::").next().map(str::trim)
    }

    fn includes_method(&self, name: &str) -> bool {
        self.methods.is_empty() || self.methods.iter().any(|method| method == name)
    }

    fn includes_claim(&self, line: &subject::table::ClaimLine) -> bool {
        // With a path in the request, a namesake in another module may own the line.
        let is_requested = |name| {
            name == line.type_name && self.type_name.as_deref().is_some_and(|it| !it.contains("::"))
        };
        self.get_bare_type_name().is_none_or(is_requested) && self.includes_method(&line.method)
    }
}
