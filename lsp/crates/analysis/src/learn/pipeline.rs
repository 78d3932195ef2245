//! From a path to results: consult the cache, compile the crates, and learn what is missing.
//!
//! The cache has two levels. A [`CachedRun`] answers a whole request without starting any tool, for
//! as long as every input that cargo and rustc reported is unchanged. An [`Entry`] holds one type's
//! results, keyed by the expanded code that the type reaches, and so survives edits elsewhere.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Instant;

use driver::Executable;
use serde::{Deserialize, Serialize};
use subject::harness;
use subject::source::{
    BuildOptions, Crate, Files, Inputs, Profile, Target, TargetKind,
    compute_tool_environment_digest, list_files,
};
use subject::table::Subject;

use super::report::{Report, TypeReport};
use super::selection::Selection;
use super::session::Session;
use super::{Event, Failure, Request, describe, proofs};
use crate::cache::{self, Cache, CacheUse, Key};

#[derive(Serialize, Deserialize)]
struct CachedRun {
    inputs: Inputs,
    report: Report,
}

/// A type's results so far. A run that timed out resumes from them.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub report: TypeReport,
    pub is_complete: bool,
    /// The digest of the crate for which proofs were tried. Any code can bear on them.
    pub proved_in: Option<u64>,
}

impl Entry {
    pub(super) fn from_tested_report(report: &TypeReport, is_complete: bool) -> Entry {
        Entry { report: report.clone(), is_complete, proved_in: None }
    }
}

pub(super) struct Pipeline<'a> {
    pub request: &'a Request,
    pub emit: &'a mut (dyn FnMut(Event) + Send),
    pub cache: Cache,
    pub options: commute::Options,
    /// The types that were reported so far.
    pub types: Vec<TypeReport>,
    /// Every result so far is final, so the run can be cached as a whole.
    pub is_complete: bool,
}

pub fn run(request: &Request, emit: &mut (dyn FnMut(Event) + Send)) {
    let cache = Cache::open(request.cache);
    let deadline = request.timeout.map(|timeout| Instant::now() + timeout);
    let options = commute::Options { seed: request.seed, deadline, ..commute::Options::default() };
    let mut pipeline =
        Pipeline { request, emit, cache, options, types: Vec::new(), is_complete: true };
    if let Err(failure) = pipeline.run() {
        (pipeline.emit)(Event::Failed(failure));
    }
}

/// Returns the options for building, with the temporary directory that they use if the cache
/// directory is not writable.
pub(super) fn create_build_options(
    request: &Request,
) -> Result<(BuildOptions, Option<tempfile::TempDir>), Failure> {
    let (directory, temporary) = match cache::create_directory("builds") {
        Some(directory) => (directory, None),
        None => {
            let temporary =
                tempfile::tempdir().map_err(|error| Failure::new(&request.path, error))?;
            (temporary.path().into(), Some(temporary))
        }
    };
    Ok((BuildOptions { directory, job_count: request.jobs.max(1) }, temporary))
}

impl Pipeline<'_> {
    fn run(&mut self) -> Result<(), Failure> {
        let request = self.request;
        let (path, files) = (files::normalize_path(&request.path), Files::new(&request.unsaved));
        let may_run_tools = request.cache != CacheUse::Only;
        // No list of files tells when a glob or a convention gives a workspace another target.
        let targets = (may_run_tools && path.is_dir())
            .then(|| Target::find_in_directory(&path, &files))
            .transpose()?;
        let environment =
            (compute_tool_environment_digest(), targets.as_deref().map(Target::compute_digest));
        // With the text in the key, the results of earlier versions stay available after an undo.
        let text = (!path.is_dir()).then(|| files.read(&path).ok());
        let key = self
            .create_key("learn", (&path, text, &request.type_name, request.no_prove, environment));
        match self.cache.get(key) {
            Some(CachedRun { inputs, report }) if files.are_unchanged(&inputs) => {
                (self.emit)(Event::Inputs(inputs));
                self.report_problems(&report);
                report.types.into_iter().for_each(|report| self.emit_complete_report(report));
                return Ok(());
            }
            outdated if !may_run_tools => {
                let inputs = outdated.map_or_else(|| self.estimate_inputs(&path), |run| run.inputs);
                (self.emit)(Event::Inputs(inputs));
                return Ok(());
            }
            _ => {}
        }
        if !request.allows_unconfined && !platform::can_confine() {
            let message =
                "code cannot be confined on this system; --allow-unconfined runs it anyway";
            return Err(Failure::new(&path, message));
        }

        self.report_activity("compiling");
        if request.timeout.is_some() {
            let paths = if path.is_dir() { list_files(&path) } else { vec![path.clone()] };
            let reason = commute::Error::Timeout.to_string();
            let errors = request.scan_claims(paths, &Files::new(&request.unsaved), &reason);
            (self.emit)(Event::UncompiledClaims(errors));
        }
        if request.cache != CacheUse::Off {
            cache::prune();
        }
        let (options, _temporary_directory) = create_build_options(request)?;
        let selection = Selection::new(request, &path, targets.as_deref(), &files, &options);
        let inputs = files.get_inputs();
        (self.emit)(Event::Inputs(inputs.clone()));
        let Selection { mut crates, errors, warnings } = selection?;
        let mut report = Report { types: Vec::new(), errors, warnings };
        self.report_problems(&report);
        for subject in crates.iter().flat_map(|(_, subjects)| subjects) {
            let timeout = commute::Error::Timeout.to_string();
            (self.emit)(Event::Expected(
                describe::describe_failure(subject, timeout, &request.methods).claims,
            ));
        }
        (self.emit)(Event::UncompiledClaims(Vec::new()));
        for (krate, subjects) in &mut crates {
            match self.learn_crate(krate, subjects) {
                Err(error) if targets.as_ref().is_some_and(|targets| targets.len() > 1) => {
                    report.errors.push(error.clone());
                    (self.emit)(Event::Error(error));
                }
                result => result?,
            }
        }
        // The test profile may have read further files.
        if files.get_inputs() != inputs {
            (self.emit)(Event::Inputs(files.get_inputs()));
        }
        // A build can fail for a cause that is none of its inputs, such as a missing linker.
        if self.is_complete && report.errors.is_empty() {
            report.types = std::mem::take(&mut self.types);
            self.cache.put(key, &CachedRun { inputs: files.get_inputs(), report });
        }
        Ok(())
    }

    /// Without the compiler, a Rust file beside `path`, or an open one below it, may be a module.
    fn estimate_inputs(&self, path: &Path) -> Inputs {
        let directory = path.parent().unwrap_or(path);
        let open_files = self.request.unsaved.keys().filter(|it| it.starts_with(directory));
        let paths = files::list_directory(directory).into_iter().chain(open_files.cloned());
        let paths = paths.filter(|path| path.extension() == Some("rs".as_ref()));
        Inputs { texts: paths.map(|path| (path, None)).collect(), ..Inputs::default() }
    }

    fn create_key(&self, kind: &str, inputs: impl std::hash::Hash) -> Key {
        let seed = if self.request.cache == CacheUse::Refresh { 0 } else { self.request.seed };
        Key::new(kind, &(inputs, &self.request.methods, seed))
    }

    fn learn_crate(&mut self, krate: &Crate, subjects: &mut [Subject]) -> Result<(), Failure> {
        let (mut executable, compilation) = (None, proofs::LazyCompilation::new(krate));
        let test_executable = OnceLock::new();
        for index in 0..subjects.len() {
            let key = self.create_key("type", (&subjects[index].path, subjects[index].fingerprint));
            let known = match self.get_entry(key, krate, &subjects[index]) {
                Some(Entry { mut report, is_complete: true, proved_in }) => {
                    describe::set_claim_locations(&mut report.claims, &subjects[index]);
                    let mut is_final = proved_in == Some(krate.digest()) && !self.request.no_prove;
                    if !is_final {
                        report.forget_proofs();
                        is_final = self.request.no_prove;
                    }
                    if is_final {
                        self.emit_complete_report(report);
                        continue;
                    }
                    Some(report)
                }
                entry => entry.map(|entry| entry.report),
            };
            if executable.is_none() && subjects[index].problem().is_none() {
                executable = Some(self.build(krate, subjects)?);
            }
            let subject = &subjects[index];
            if let Some(problem) = subject.problem() {
                self.emit_complete_report(describe::describe_failure(
                    subject,
                    problem.into(),
                    &self.request.methods,
                ));
            } else if let Some(executable) = &executable {
                let session = Session {
                    krate,
                    subject,
                    index,
                    executable,
                    key,
                    subjects,
                    test_executable: &test_executable,
                };
                let is_complete = session.run(self, known, &compilation)?;
                self.is_complete &= is_complete;
            }
        }
        // Results that an edit did not affect remain valid, but a type error in it must be reported.
        // A lone file was type-checked when its edition was chosen.
        let key = Key::new("compiles", &krate.digest());
        let is_checked = executable.is_some() || krate.target.kind == TargetKind::LoneFile;
        if !is_checked && !subjects.is_empty() && self.cache.get::<()>(key).is_none() {
            self.build(krate, subjects)?;
        }
        self.cache.put(key, &());
        Ok(())
    }

    /// Returns the type's entry, unless code or settings that only `cargo test` sees have changed.
    /// Those are not in `key`, so that a first result need not wait for a second expansion.
    fn get_entry(&self, key: Key, krate: &Crate, subject: &Subject) -> Option<Entry> {
        let entry: Entry = self.cache.get(key)?;
        let is_unchecked = entry.report.pairs.iter().all(|pair| pair.is_overflow_check_pending);
        let is_current = || {
            let actual =
                krate.in_profile(Profile::Test).ok().map(|it| it.compute_fingerprint(subject));
            actual.is_some() && self.cache.get(Key::new("test profile", &key)) == actual
        };
        (is_unchecked || is_current()).then_some(entry)
    }

    pub(super) fn record_test_fingerprint(&self, key: Key, krate: &Crate, subject: &Subject) {
        if let Ok(krate) = krate.in_profile(Profile::Test) {
            self.cache.put(Key::new("test profile", &key), &krate.compute_fingerprint(subject));
        }
    }

    fn build(&mut self, krate: &Crate, subjects: &mut [Subject]) -> Result<Executable, Failure> {
        self.report_activity("building");
        harness::build(krate, subjects)
    }

    pub(super) fn report_activity(&mut self, message: &str) {
        (self.emit)(Event::Progress { message: message.into(), done: 0, total: 0 });
    }

    fn report_problems(&mut self, report: &Report) {
        report.errors.iter().for_each(|error| (self.emit)(Event::Error(error.clone())));
        report.warnings.iter().for_each(|warning| (self.emit)(Event::Warning(warning.clone())));
    }

    pub(super) fn emit_complete_report(&mut self, report: TypeReport) {
        (self.emit)(Event::Type(report.clone().into()));
        (self.emit)(Event::Finished(self.types.len()));
        self.types.push(report);
    }
}
