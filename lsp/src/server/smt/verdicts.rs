//! Verdicts and errors as lenses, diagnostics and a summary.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::{Value, json};
use tower_lsp_server::ls_types::{CodeLens, Diagnostic, DiagnosticSeverity};

use super::{Analysis, Version, counterexample};
use crate::render::markdown::escape_prose;
use crate::server::commands::{RECHECK, SHOW_COUNTEREXAMPLE};
use crate::server::language::Analysis as _;
use crate::server::view::View;
use analysis::check::report::{CheckResult, Verdict};
use analysis::check::{Backend, Warning};
use analysis::job::Stop;

/// The maximum number of errors reported. Later errors are mostly consequences of earlier ones.
const MAX_ERROR_COUNT: usize = 100;
const HAS_ERRORS: &str = "not checked: the file has errors";

pub(super) fn get_summary(analysis: &Analysis, view: &View) -> String {
    let Version { results, .. } = &analysis.current;
    let script_outline = analysis.current.script_outline();
    let has = |verdict| results.iter().any(|result| result.verdict == verdict);
    let verdict = match results.last() {
        _ if view.running && !analysis.has_all_verdicts() => "checking…".into(),
        _ if view.has_unparsed_edits || view.busy && !view.running => "waiting…".into(),
        _ if !script_outline.errors.is_empty() => HAS_ERRORS.into(),
        _ if has(Verdict::Unsafe) => Verdict::Unsafe.to_string(),
        _ if has(Verdict::Unknown) || results.len() < script_outline.checks.len() => {
            "unknown".into()
        }
        Some(last) => last.verdict.to_string(),
        None => "nothing to check".into(),
    };
    verdict + &format_warning_count(collect_warnings(results).len())
}

/// Returns the warnings of `results`. One that several checks share is listed once.
fn collect_warnings(results: &[CheckResult]) -> Vec<&Warning> {
    let mut reported = HashSet::new();
    results.iter().flat_map(|result| &result.warnings).filter(|it| reported.insert(*it)).collect()
}

fn format_warning_count(count: usize) -> String {
    match count {
        0 => String::new(),
        1 => ", 1 warning".into(),
        _ => format!(", {count} warnings"),
    }
}

pub(super) fn get_lenses(analysis: &Analysis, view: &View) -> Vec<CodeLens> {
    let current = &analysis.current;
    // A syntax error can hide a check, and removing its lens would shift the lines.
    let more_checks = |previous: &&Version| {
        !current.script_outline().errors.is_empty()
            && previous.script_outline().checks.len() > current.script_outline().checks.len()
    };
    let version = analysis.previous.as_ref().filter(more_checks).unwrap_or(current);
    let lenses = version.script_outline().checks.iter().enumerate().filter_map(|(index, check)| {
        let offset = version.map_span(&check.range)?.start;
        let is_pending =
            view.has_unparsed_edits || view.running && index >= analysis.received_count;
        let create_text_lens = |title| view.create_lens(offset, title, "", Value::Null);
        let verdict = match (current.results.get(index).filter(|_| !is_pending), view.stop) {
            _ if !current.script_outline().errors.is_empty() => create_text_lens(HAS_ERRORS.into()),
            (Some(result), _) => {
                let command = if result.trace.is_some() { SHOW_COUNTEREXAMPLE } else { "" };
                let data = Some(json!({ "tooltip": format_statistics(result) }));
                CodeLens {
                    data,
                    ..view.create_lens(offset, format_headline(result), command, index.into())
                }
            }
            (None, Some(stop)) => create_text_lens(format!("unknown: {stop}")),
            (None, None) => create_text_lens("checking…".into()),
        };
        Some([verdict, view.create_lens(offset, "Re-check".into(), RECHECK, index.into())])
    });
    lenses.flatten().collect()
}

fn format_headline(result: &CheckResult) -> String {
    let time = match result.seconds {
        ..0.01 => format!("{:.1} ms", result.seconds * 1e3),
        ..1.0 => format!("{:.0} ms", result.seconds * 1e3),
        seconds => format!("{seconds:.1} s"),
    };
    let reason = result.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("{}{reason}{} ({time})", result.verdict, format_warning_count(result.warnings.len()))
}

/// Formats the solver statistics with the field names of `--json`.
fn format_statistics(result: &CheckResult) -> String {
    let solver = if result.backend == Backend::Z3 { "z3" } else { "the built-in engine" };
    let mut text = format!("By {solver}{}", if result.cached { ", from the cache" } else { "" });
    if let (Backend::Builtin, Value::Object(counters)) = (result.backend, json!(result.stats)) {
        let counters = counters.iter().map(|(name, n)| format!("{} {n}", name.replace('_', " ")));
        text += &format!(": {}", Vec::from_iter(counters).join(", "));
    }
    text + "."
}

/// The hover of the check at `offset`.
pub(super) fn get_hover_text(version: &Version, offset: usize) -> Option<(Range<usize>, String)> {
    let check = version.find_check(offset)?;
    let result = version.results.get(check)?;
    let text =
        format!("**{}**\n\n{}", escape_prose(&format_headline(result)), format_statistics(result));
    Some((version.map_span(&version.script_outline().checks[check].range)?, text))
}

pub(super) fn get_diagnostics(version: &Version, view: &View) -> Vec<Diagnostic> {
    let script_outline = version.script_outline();
    let errors = script_outline.errors.iter().take(MAX_ERROR_COUNT).filter_map(|error| {
        let span = version.map_span(&error.range)?;
        Some(view.create_diagnostic(&span, DiagnosticSeverity::ERROR, error.message.clone()))
    });
    let traces = version.results.iter().filter_map(|result| result.trace.as_ref());
    let violations =
        traces.filter_map(|trace| counterexample::create_diagnostic(version, view, trace));

    let has_all_verdicts =
        version.results.len() == script_outline.checks.len() && !version.results.is_empty();
    let stop = view
        .stop
        .filter(|stop| !has_all_verdicts && !matches!(stop, Stop::Cancelled))
        .map(Stop::to_string);
    let reasons = version.results.iter().map(|result| result.reason.as_ref());
    let mut reported = HashSet::new();
    let unknowns = reasons.chain([stop.as_ref()]).enumerate().filter_map(|(index, reason)| {
        let reason = reason.filter(|reason| reported.insert(*reason))?;
        let check = script_outline.checks.get(index).or(script_outline.checks.last());
        let cause = check.map(|it| it.not_horn.as_ref().map_or(&it.range, |reason| &reason.range));
        let span = cause.and_then(|cause| version.map_span(cause)).unwrap_or_default();
        Some(view.create_diagnostic(
            &span,
            DiagnosticSeverity::WARNING,
            format!("Unknown: {reason}"),
        ))
    });
    let warnings = collect_warnings(&version.results).into_iter().take(MAX_ERROR_COUNT).filter_map(
        |warning| {
            let span = version.map_span(script_outline.commands.get(warning.command)?)?;
            let diagnostic =
                view.create_diagnostic(&span, DiagnosticSeverity::WARNING, warning.message.clone());
            Some(Diagnostic {
                code: serde_json::from_value(json!(warning.kind)).ok(),
                ..diagnostic
            })
        },
    );
    errors.chain(violations).chain(unknowns).chain(warnings).collect()
}
