//! The interface that each supported language implements for the server.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use tower_lsp_server::ls_types::{CodeAction, CodeLens, Diagnostic, Hover, InlayHint};

use super::file_watcher::Dependencies;
use super::position_mapping::{Edit, PositionMapping};
use super::settings::{ClientFeatures, Settings};
use super::text::Text;
use super::view::View;
use super::{rust, smt};

use crate::worker::{Event, Focus, JobRequest};
use analysis::learn::outline::CallSite;

/// The result of parsing a text, which needs no job.
pub(super) enum Outline {
    Rust(rust::Outline),
    Smt(Box<smt::Outline>),
}

/// A user action that permits more work than the settings alone do.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum AnalysisTrigger {
    Saved,
    /// The Re-check or Re-learn command. The latter may name one type.
    Requested(Option<String>),
}

/// The inputs of a job request other than the state of the analysis.
pub(super) struct JobContext<'a> {
    pub path: &'a Path,
    pub text: &'a Text,
    pub open_files: Vec<(&'a Path, &'a Text)>,
    pub settings: &'a Settings,
    pub client_features: &'a ClientFeatures,
    pub trigger: Option<&'a AnalysisTrigger>,
    pub focus: Focus,
}

/// A document's outline and results.
pub(super) trait Analysis: Send {
    /// Returns the function that parses a text into an outline. It runs on another thread.
    fn get_parser(&self) -> fn(&str) -> Outline;
    /// The maximum text size in bytes.
    fn get_size_limit(&self) -> usize;
    fn apply_edit(&mut self, edit: &Edit);
    /// Replaces the outline. Returns `true` if the semantics of the text may have changed.
    fn set_outline(&mut self, outline: Outline, pending_edits: PositionMapping) -> bool;
    /// Marks all results as stale.
    fn invalidate(&mut self);
    /// Whether results are missing because the last job was restricted to the cache.
    fn was_cache_only(&self) -> bool {
        false
    }
    /// The time that the next job waits for further edits.
    fn get_debounce_delay(&self) -> Duration;
    /// Returns the job that updates the results, or `None` if there is nothing to analyze.
    fn create_job_request(&self, context: JobContext) -> Option<JobRequest>;
    fn on_job_start(&mut self, job_request: &JobRequest);
    fn record_event(&mut self, event: Event);
    /// Whether the running job has delivered its main results and only searches for warnings.
    fn has_all_verdicts(&self) -> bool {
        false
    }
    /// Whether edits made during the last job have invalidated its result.
    fn needs_rerun(&self) -> bool {
        false
    }
    /// The other files that the results depend on.
    fn get_dependencies(&self) -> Option<&Dependencies> {
        None
    }
    /// A hash that changes with every edit that can affect other files.
    fn get_digest(&self) -> Option<u64> {
        None
    }
    /// Returns the method at `offset`, whose results are then computed first.
    fn get_focus(&self, _offset: usize) -> Focus {
        None
    }
    /// The progress message of the running job.
    fn get_activity(&self) -> String;

    /// The status bar text.
    fn get_summary(&self, view: &View) -> String;
    /// The status bar tooltip, if the results need the user's attention.
    fn describe_problem(&self, _view: &View) -> Option<String> {
        None
    }
    fn get_hover(&self, view: &View, offset: usize) -> Option<Hover>;
    fn get_lenses(&self, view: &View) -> Vec<CodeLens>;
    fn get_hints(&self, view: &View, span: Range<usize>) -> Vec<InlayHint>;
    /// Returns current diagnostics only.
    fn get_diagnostics(&self, view: &View) -> Vec<Diagnostic>;
    fn get_actions(&self, view: &View, span: Range<usize>) -> Vec<CodeAction>;
    /// Returns the data of the matrix or counterexample view, for the type or check that `selector`
    /// names.
    fn get_view_data(&self, view: &View, selector: &Value) -> Option<Value>;
    /// Returns the call at `offset` of a method that this file does not define, and the span of its
    /// name.
    fn find_external_call(&self, _offset: usize) -> Option<(&CallSite, Range<usize>)> {
        None
    }
    /// Returns the hover text for `call` in the file `caller`, and whether it is stale.
    fn describe_call(
        &self,
        _view: &View,
        _caller: &Path,
        _call: &CallSite,
    ) -> Option<(String, bool)> {
        None
    }
    fn get_obligation(&self, _context: JobContext, _names: &[String]) -> Option<rust::Obligation> {
        None
    }
    fn get_navigation<'a>(&'a self, _view: &'a View) -> Option<smt::Navigation<'a>> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    Rust,
    Smt,
}

/// Editors have no common identifier for SMT-LIB.
pub(super) const SMT_LANGUAGE_IDS: [&str; 5] = ["smt-lib", "smtlib", "smtlib2", "smt2", "smt"];

impl Language {
    /// The client's `language_id` decides. The extension of `path` counts if the client does not
    /// know the language, and for SMT-LIB under any identifier.
    pub(super) fn detect(language_id: &str, path: &Path) -> Option<Language> {
        match language_id {
            "rust" => Some(Language::Rust),
            _ if SMT_LANGUAGE_IDS.contains(&language_id) || smtlib::has_script_extension(path) => {
                Some(Language::Smt)
            }
            "" | "plaintext" => (path.extension()? == "rs").then_some(Language::Rust),
            _ => None,
        }
    }

    pub(super) fn create_analysis(self) -> Box<dyn Analysis> {
        match self {
            Language::Rust => Box::<rust::Analysis>::default(),
            Language::Smt => Box::<smt::Analysis>::default(),
        }
    }
}
