//! The analysis of Rust documents: job creation, and the results of past jobs.

mod actions;
mod laws;
mod matrix;
mod obligation;
mod presentation;
mod results;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use tower_lsp_server::ls_types::{CodeAction, CodeLens, Diagnostic, Hover, InlayHint};

use super::file_watcher::Dependencies;
use super::language::{self, AnalysisTrigger, JobContext};
use super::position_mapping::{Edit, PositionMapping, WithPositionMapping};
use super::settings::When;
use super::view::View;
use crate::worker::{Event, Focus, JobRequest, Task};
use analysis::cache::CacheUse;
use analysis::job::Budget;
pub(super) use analysis::learn::Outline;
use analysis::learn::outline::{CallSite, TypeOutline};
use analysis::learn::report::TypeReport;
use analysis::learn::{self, Failure};
pub(super) use obligation::Obligation;
use results::{DisplayedReport, Results};

const MAX_PROBLEM_LINE_COUNT: usize = 12;

#[derive(Default)]
pub(super) struct Analysis {
    /// The last outline from which no syntax error had removed a method.
    outline: WithPositionMapping<Outline>,
    /// Of the code and the claims in the current text.
    digest: u64,
    results: Results,
    dependencies: Dependencies,
    activity: String,
    cache_only: bool,
    /// Whether the text has changed since the job started, even if only in comments.
    edited_since_start: bool,
    failure: Option<Failure>,
    /// The claims that belong to no type that is learned.
    errors: Vec<Failure>,
}

impl Analysis {
    fn types(&self) -> &[TypeOutline] {
        &self.outline.value.types
    }

    fn map_span(&self, span: &Range<usize>) -> Option<Range<usize>> {
        self.outline.position_mapping.map_to_current(span)
    }

    /// Returns the type's report: the latest one once it satisfies `has_content`.
    fn select_report(
        &self,
        type_outline: &TypeOutline,
        has_content: impl Fn(&TypeReport) -> bool,
    ) -> Option<DisplayedReport<'_>> {
        self.results
            .select_report(|report| is_report_for(report, type_outline, self.types()), has_content)
    }

    fn get_displayed(
        &self,
        view: &View,
        type_outline: &TypeOutline,
        has_content: impl Fn(&TypeReport) -> bool,
    ) -> Option<DisplayedReport<'_>> {
        let displayed = self.select_report(type_outline, has_content)?;
        Some(DisplayedReport { stale: displayed.stale || view.has_unparsed_edits, ..displayed })
    }

    fn get_report_for_method(
        &self,
        view: &View,
        type_outline: &TypeOutline,
        method: &str,
    ) -> Option<DisplayedReport<'_>> {
        self.get_displayed(view, type_outline, |report| {
            let pairs = report.pairs.iter().filter(|pair| pair.get_calls_from(method).is_some());
            pairs.count() == report.methods.len()
        })
    }

    /// Whether every type has current results. Unless the job was cache-only, a type without a
    /// report cannot be learned, such as an external type that only implements a trait here.
    fn is_complete(&self) -> bool {
        let is_done = |type_outline| match self.select_report(type_outline, |_| false) {
            Some(displayed) => displayed.finished && !displayed.stale,
            None => !self.cache_only && !self.results.is_empty(),
        };
        self.failure.is_none() && self.types().iter().all(is_done)
    }

    /// Returns the title of the command that starts a job for the type.
    fn get_learn_action_title(&self, type_outline: &TypeOutline) -> &'static str {
        let is_new = self.cache_only && self.select_report(type_outline, |_| false).is_none();
        if is_new { "Learn (builds and runs this code)" } else { "Re-learn" }
    }

    fn find_call(&self, offset: usize) -> Option<&CallSite> {
        let old = self.outline.position_mapping.map_to_original(offset);
        self.outline.value.calls.iter().find(|it| it.range.start <= old && old <= it.range.end)
    }

    /// Returns the type in this file with the name of the call's receiver, if that name is unique.
    fn find_receiver_type(&self, call: &CallSite) -> Option<&TypeOutline> {
        let mut named =
            self.types().iter().filter(|type_outline| type_outline.name == call.type_name);
        let type_outline = named.next().filter(|_| named.next().is_none())?;
        self.select_report(type_outline, |_| true)
            .is_none_or(|displayed| !displayed.report.has_namesake)
            .then_some(type_outline)
    }

    /// The type and the method that are named at an offset, in a definition or a call.
    fn find_method(&self, offset: usize) -> Option<(&TypeOutline, &str, Range<usize>)> {
        let definitions = self.types().iter().flat_map(|type_outline| {
            type_outline
                .methods
                .iter()
                .map(move |method| (&method.name_range, type_outline, &method.name))
        });
        let old = self.outline.position_mapping.map_to_original(offset);
        let intersects_edit = |name: &Range<usize>| name.start <= old && old <= name.end;
        let call = self.find_call(offset);
        let calls = call
            .filter(|call| call.origin.is_none())
            .and_then(|call| Some((&call.range, self.find_receiver_type(call)?, &call.method)));
        let (name, type_outline, method) =
            definitions.chain(calls).find(|(name, ..)| intersects_edit(name))?;
        Some((type_outline, method, self.map_span(name)?))
    }
}

/// Whether `report` belongs to `type_outline`. A report's path is relative to the crate and an
/// outline's to the file, so the longest suffix match is used.
fn is_report_for(
    report: &TypeReport,
    type_outline: &TypeOutline,
    candidates: &[TypeOutline],
) -> bool {
    let matches = |type_outline: &TypeOutline| {
        let modules = report.path.strip_suffix(&type_outline.path);
        modules.is_some_and(|modules| modules.is_empty() || modules.ends_with("::"))
    };
    matches(type_outline)
        && !candidates
            .iter()
            .any(|other| other.path.len() > type_outline.path.len() && matches(other))
}

/// Whether `path` is in a dependency or the standard library. Go-to-definition opens such files,
/// which must not trigger a build.
fn is_library(path: &Path) -> bool {
    let toolchain_directories =
        ["CARGO_HOME", "RUSTUP_HOME"].into_iter().filter_map(std::env::var_os);
    let mut toolchain_directories =
        toolchain_directories.map(PathBuf::from).filter(|home| home.is_absolute());
    path.iter().any(|directory| directory == ".cargo" || directory == ".rustup")
        || toolchain_directories.any(|home| path.starts_with(files::resolve_links(&home)))
}

fn create_learn_request(context: &JobContext) -> learn::Request {
    let open_files = context.open_files.iter();
    let unsaved = open_files.filter(|(path, _)| path.extension() == context.path.extension());
    learn::Request {
        path: context.path.into(),
        unsaved: unsaved.map(|(path, text)| (path.into(), text.string.to_string())).collect(),
        focus: std::sync::Arc::new(context.focus.clone().into()),
        jobs: context.settings.get_thread_count(),
        timeout: Some(context.settings.learn.timeout.0),
        no_prove: !context.settings.learn.prove,
        ..Default::default()
    }
}

impl language::Analysis for Analysis {
    fn get_parser(&self) -> fn(&str) -> language::Outline {
        |text| language::Outline::Rust(learn::outline(text))
    }

    fn get_size_limit(&self) -> usize {
        subject::source::SIZE_LIMIT
    }

    fn apply_edit(&mut self, edit: &Edit) {
        self.outline.position_mapping.add(edit);
        self.edited_since_start = true;
    }

    fn set_outline(&mut self, outline: language::Outline, pending_edits: PositionMapping) -> bool {
        let language::Outline::Rust(outline) = outline else { return false };
        let changed = std::mem::replace(&mut self.digest, outline.digest) != outline.digest;
        let size = |types: &[TypeOutline]| {
            types.iter().map(|type_outline| type_outline.methods.len()).sum::<usize>()
        };
        if !outline.has_syntax_error || size(&outline.types) >= size(self.types()) {
            self.results.retain_types(|report| {
                outline.types.iter().any(|type_outline| report.name == type_outline.name)
            });
            self.outline = WithPositionMapping::new(outline, pending_edits);
        }
        // An edit anywhere in the file can fix an error, or move it.
        changed || self.failure.is_some() || !self.errors.is_empty()
    }

    fn invalidate(&mut self) {
        self.results.invalidate();
        self.failure = None;
        self.errors.clear();
    }

    fn was_cache_only(&self) -> bool {
        self.cache_only && !self.is_complete()
    }

    fn get_debounce_delay(&self) -> Duration {
        Duration::from_millis(400)
    }

    fn create_job_request(&self, context: JobContext) -> Option<JobRequest> {
        self.types().first()?;
        let settings = &context.settings.learn;
        let may_run = context.client_features.trusted
            && platform::can_confine()
            && match settings.when {
                When::Open if !is_library(context.path) => true,
                When::Open | When::Save => context.trigger == Some(&AnalysisTrigger::Saved),
                When::Request => false,
            };
        let cache = if may_run { CacheUse::ReadAndWrite } else { CacheUse::Only };
        let mut request = learn::Request { cache, ..create_learn_request(&context) };
        if let Some(AnalysisTrigger::Requested(type_name)) = context.trigger {
            (request.allows_unconfined, request.cache) = (true, CacheUse::ReadAndWrite);
            if self.is_complete() {
                (request.cache, request.seed) = (CacheUse::Refresh, fastrand::u64(1..));
                let requested = self
                    .types()
                    .iter()
                    .find(|type_outline| Some(&type_outline.path) == type_name.as_ref());
                request.type_name = requested.map(|type_outline| type_outline.name.clone());
            }
        }
        let budget = Budget { time: request.timeout, megabytes: context.settings.memory_limit };
        Some(JobRequest { task: Task::Learn(request), budget })
    }

    fn on_job_start(&mut self, job_request: &JobRequest) {
        self.results.archive_latest();
        self.cache_only =
            matches!(&job_request.task, Task::Learn(it) if it.cache == CacheUse::Only);
        (self.failure, self.edited_since_start) = (None, false);
        self.errors.clear();
        self.activity = "learning".into();
    }

    fn record_event(&mut self, event: Event) {
        let Event::Learn(event) = event else { return };
        match *event {
            learn::Event::Inputs(inputs) => self.dependencies = Dependencies::new(inputs),
            learn::Event::Error(error) => self.errors.push(error),
            learn::Event::Progress { message, total: 0, .. } => self.activity = message,
            learn::Event::Progress { message, done, total } => {
                self.activity = format!("{message} {done}/{total}");
            }
            learn::Event::Failed(failure) => self.failure = Some(failure),
            result => self.results.record(result),
        }
    }

    fn needs_rerun(&self) -> bool {
        self.failure.is_some() && self.edited_since_start
    }

    fn get_dependencies(&self) -> Option<&Dependencies> {
        Some(&self.dependencies)
    }

    fn get_digest(&self) -> Option<u64> {
        Some(self.digest)
    }

    fn get_focus(&self, offset: usize) -> Focus {
        self.find_method(offset)
            .map(|(type_outline, method, _)| (type_outline.name.clone(), method.into()))
    }

    fn get_activity(&self) -> String {
        self.activity.clone()
    }

    fn get_summary(&self, view: &View) -> String {
        presentation::get_summary(self, view)
    }

    fn describe_problem(&self, view: &View) -> Option<String> {
        let diagnostics = presentation::get_diagnostics(self, view);
        let message = &diagnostics.iter().min_by_key(|it| it.severity)?.message;
        Some(message.lines().take(MAX_PROBLEM_LINE_COUNT).collect::<Vec<_>>().join("\n"))
    }

    fn get_hover(&self, view: &View, offset: usize) -> Option<Hover> {
        presentation::get_hover(self, view, offset)
            .or_else(|| laws::get_variant_hover(self, view, offset))
    }

    fn get_lenses(&self, view: &View) -> Vec<CodeLens> {
        self.types()
            .iter()
            .flat_map(|type_outline| presentation::get_lenses(self, view, type_outline))
            .chain(laws::get_lenses(self, view))
            .collect()
    }

    fn get_hints(&self, view: &View, span: Range<usize>) -> Vec<InlayHint> {
        self.types()
            .iter()
            .filter_map(|type_outline| presentation::get_hint(self, view, type_outline, &span))
            .collect()
    }

    fn get_diagnostics(&self, view: &View) -> Vec<Diagnostic> {
        presentation::get_diagnostics(self, view)
    }

    fn get_actions(&self, view: &View, span: Range<usize>) -> Vec<CodeAction> {
        let on_method = actions::get_method_actions(self, view, span.start).unwrap_or_default();
        let on_type = laws::get_type_actions(self, view, span.start).unwrap_or_default();
        actions::get_claim_fixes(self, view, span.start)
            .into_iter()
            .chain(on_method)
            .chain(actions::get_learn_action(self, view, span.start))
            .chain(on_type)
            .collect()
    }

    fn get_view_data(&self, view: &View, selector: &Value) -> Option<Value> {
        let mut types = self
            .types()
            .iter()
            .filter(|type_outline| selector.is_null() || *selector == type_outline.path);
        types.find_map(|type_outline| matrix::create_view_data(self, view, type_outline))
    }

    fn find_external_call(&self, offset: usize) -> Option<(&CallSite, Range<usize>)> {
        let is_external = |call: &&CallSite| {
            call.origin.is_some()
                || self.types().iter().all(|type_outline| type_outline.name != call.type_name)
        };
        let call = self.find_call(offset).filter(is_external)?;
        Some((call, self.map_span(&call.range)?))
    }

    fn describe_call(&self, view: &View, caller: &Path, call: &CallSite) -> Option<(String, bool)> {
        let type_outline = self.find_receiver_type(call)?;
        let is_requested = match &call.origin {
            Some(_) => self.select_report(type_outline, |_| true)?.report.library == call.origin,
            None => view.path != caller && self.dependencies.has_text(caller),
        };
        is_requested
            .then(|| presentation::describe_method(self, view, type_outline, &call.method))?
    }

    fn get_obligation(&self, context: JobContext, names: &[String]) -> Option<Obligation> {
        Obligation::new(self, context, names)
    }
}
