//! The analysis of SMT-LIB documents: job creation, and the results of past jobs.

mod assistance;
mod counterexample;
mod invariants;
mod navigation;
mod verdicts;
mod workspace_symbols;

use std::ops::Range;
use std::time::Duration;

use serde_json::Value;
use smtlib::navigation::Symbols;
use tower_lsp_server::ls_types::{CodeAction, CodeLens, Diagnostic, Hover, InlayHint};

use super::commands::RECHECK;
use super::language::{self, AnalysisTrigger, JobContext};
use super::position_mapping::{Edit, PositionMapping, WithPositionMapping};
use super::view::View;
use crate::worker::{Event, JobRequest, Task};
use analysis::cache::{CacheUse, Key};
use analysis::check::report::{CheckResult, Verdict};
use analysis::check::{self, OutputTarget};
use analysis::job::Budget;
pub(super) use navigation::{Navigation, create_token_legend};
pub(super) use workspace_symbols::SymbolSearch;

#[derive(Default)]
pub(super) struct Outline {
    script_outline: check::Outline,
    symbols: Symbols,
    fingerprint: Option<Key>,
}

/// A version of the script, with the results received for it.
#[derive(Default)]
struct Version {
    outline: WithPositionMapping<Outline>,
    results: Vec<CheckResult>,
}

impl Version {
    fn script_outline(&self) -> &check::Outline {
        &self.outline.value.script_outline
    }

    fn map_span(&self, span: &Range<usize>) -> Option<Range<usize>> {
        self.outline.position_mapping.map_to_current(span)
    }

    fn find_check(&self, offset: usize) -> Option<usize> {
        let old = self.outline.position_mapping.map_to_original(offset);
        self.script_outline()
            .checks
            .iter()
            .position(|it| it.range.start <= old && old <= it.range.end)
    }
}

#[derive(Default)]
pub(super) struct Analysis {
    current: Version,
    /// The last version that had results. It is kept until the current version has one.
    previous: Option<Version>,
    /// The number of results received from the last job.
    received_count: usize,
}

impl Analysis {
    /// Returns the version whose results are displayed, and whether it is stale.
    fn get_displayed(&self, view: &View) -> (&Version, bool) {
        self.previous
            .as_ref()
            .map_or((&self.current, view.has_unparsed_edits), |previous| (previous, true))
    }
}

impl language::Analysis for Analysis {
    fn get_parser(&self) -> fn(&str) -> language::Outline {
        |text| {
            let (script, symbols) = smtlib::navigation::read(text);
            let script_outline = check::Outline::from_script(&script);
            let fingerprint = Some(check::compute_fingerprint(text));
            language::Outline::Smt(Box::new(Outline { script_outline, symbols, fingerprint }))
        }
    }

    fn get_size_limit(&self) -> usize {
        check::SIZE_LIMIT
    }

    fn apply_edit(&mut self, edit: &Edit) {
        for version in self.previous.iter_mut().chain([&mut self.current]) {
            version.outline.position_mapping.add(edit);
        }
    }

    fn set_outline(&mut self, outline: language::Outline, pending_edits: PositionMapping) -> bool {
        let language::Outline::Smt(outline) = outline else { return false };
        let old = &self.current.outline.value;
        // Whitespace can introduce or fix an error, for example between a numeral and a symbol.
        let changed = outline.fingerprint != old.fingerprint
            || outline.script_outline.errors.is_empty() != old.script_outline.errors.is_empty();
        if changed {
            self.invalidate();
        }
        if outline.script_outline.errors.is_empty() && outline.script_outline.checks.is_empty() {
            self.previous = None;
        }
        self.current.outline = WithPositionMapping::new(*outline, pending_edits);
        changed
    }

    fn invalidate(&mut self) {
        if !self.current.results.is_empty() {
            let results = std::mem::take(&mut self.current.results);
            self.previous = Some(Version { outline: self.current.outline.clone(), results });
        }
    }

    fn get_debounce_delay(&self) -> Duration {
        Duration::from_millis(100)
    }

    fn create_job_request(&self, context: JobContext) -> Option<JobRequest> {
        let (script_outline, settings) = (self.current.script_outline(), &context.settings.check);
        script_outline.checks.first().filter(|_| script_outline.errors.is_empty())?;
        let is_requested = matches!(context.trigger, Some(AnalysisTrigger::Requested(_)));
        let budget =
            Budget { time: Some(settings.timeout.0), megabytes: context.settings.memory_limit };
        let request = check::Request {
            path: context.path.into(),
            text: context.text.string.to_string(),
            backend: settings.backend,
            neural: settings.neural,
            model: None,
            output_target: OutputTarget::Editor,
            seed: 0,
            jobs: context.settings.get_thread_count(),
            budget,
            cache: if is_requested { CacheUse::Refresh } else { CacheUse::ReadAndWrite },
        };

        Some(JobRequest { task: Task::Check(request), budget })
    }

    fn on_job_start(&mut self, _: &JobRequest) {
        self.received_count = 0;
    }

    fn record_event(&mut self, event: Event) {
        let result = match event {
            Event::Check(check::Event::Checked(result)) => result,
            Event::Check(check::Event::Warnings { check, warnings })
                if let Some(result) = self.current.results.get_mut(check) =>
            {
                return result.warnings = warnings;
            }
            _ => return,
        };
        match self.current.results.get_mut(self.received_count) {
            Some(repeated) => *repeated = *result,
            None => self.current.results.push(*result),
        }
        self.received_count += 1;
        self.previous = None;
    }

    fn has_all_verdicts(&self) -> bool {
        self.received_count == self.current.script_outline().checks.len()
    }

    fn get_activity(&self) -> String {
        match self.current.script_outline().checks.len() {
            _ if self.has_all_verdicts() => "looking for modelling errors".into(),
            1 => "checking".into(),
            all => format!("checking {}/{all}", self.received_count),
        }
    }

    fn get_summary(&self, view: &View) -> String {
        verdicts::get_summary(self, view)
    }

    fn get_hover(&self, view: &View, offset: usize) -> Option<Hover> {
        let (version, stale) = self.get_displayed(view);
        let symbol = self.get_navigation(view).and_then(|it| it.describe_symbol(offset));
        match (invariants::get_hover_text(version, view, offset), symbol) {
            (Some((span, text)), _) => Some(view.create_hover(&span, text, stale)),
            (_, symbol) if let Some((span, text)) = verdicts::get_hover_text(version, offset) => {
                let description = symbol.map(|(_, it)| format!("\n\n{it}")).unwrap_or_default();
                Some(view.create_hover(&span, text + &description, stale))
            }
            (_, symbol) => symbol.map(|(span, text)| view.create_hover(&span, text, false)),
        }
    }

    fn get_lenses(&self, view: &View) -> Vec<CodeLens> {
        verdicts::get_lenses(self, view)
    }

    fn get_hints(&self, view: &View, span: Range<usize>) -> Vec<InlayHint> {
        let (version, stale) = self.get_displayed(view);
        invariants::get_hints(version, view, span, stale)
    }

    fn get_diagnostics(&self, view: &View) -> Vec<Diagnostic> {
        if view.has_unparsed_edits {
            Vec::new()
        } else {
            verdicts::get_diagnostics(&self.current, view)
        }
    }

    fn get_actions(&self, view: &View, span: Range<usize>) -> Vec<CodeAction> {
        let actions = (!view.has_unparsed_edits)
            .then(|| invariants::get_actions(&self.current, view, span.start));
        let check = self.current.find_check(span.start);
        let recheck_action = check.map(|_| view.create_command("Re-check".into(), RECHECK, &[]));
        let errors = self.current.script_outline().errors.iter().filter(|error| {
            self.current
                .map_span(&error.range)
                .is_some_and(|it| it.start <= span.end && span.start <= it.end)
        });
        let navigation = self.get_navigation(view);
        let fixes =
            errors.flat_map(|error| navigation.iter().flat_map(|it| it.get_spelling_fixes(error)));
        fixes.chain(actions.into_iter().flatten().flatten()).chain(recheck_action).collect()
    }

    fn get_view_data(&self, view: &View, selector: &Value) -> Option<Value> {
        let (version, stale) = self.get_displayed(view);
        let trace = match selector.as_u64() {
            Some(check) => version.results.get(check as usize).and_then(|it| it.trace.as_ref()),
            None => version.results.iter().find_map(|it| it.trace.as_ref()),
        };
        let check = selector.as_u64().and_then(|check| self.current.results.get(check as usize));
        let state = check
            .filter(|_| !view.busy)
            .map_or_else(|| verdicts::get_summary(self, view), |it| it.verdict.to_string());
        match trace {
            Some(trace) => Some(counterexample::create_view_data(version, view, trace, stale)),
            None => (state != Verdict::Safe.to_string())
                .then(|| counterexample::create_empty_view_data(&state)),
        }
    }

    fn get_navigation<'a>(&'a self, view: &'a View) -> Option<Navigation<'a>> {
        let WithPositionMapping { value, position_mapping } = &self.current.outline;
        value.fingerprint.map(|_| Navigation { symbols: &value.symbols, position_mapping, view })
    }
}
