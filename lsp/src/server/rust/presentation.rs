//! Learned results as hovers, lenses, hints and diagnostics.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tower_lsp_server::ls_types::{CodeLens, Diagnostic, DiagnosticSeverity, Hover, InlayHint};

use super::Analysis;
use super::results::DisplayedReport;
use crate::render::learn_markdown;
use crate::render::method_hover::render_method_hover;
use crate::render::shorten::truncate_conjunction;
use crate::server::commands::{RELEARN, SHOW_MATRIX};
use crate::server::view::{View, add_stale_suffix};
use analysis::job::Stop;
use analysis::learn::Failure;
use analysis::learn::outline::TypeOutline;
use analysis::learn::report::{Claim, ClaimVerdict, Commutes, Evidence, TypeReport};

pub(super) fn get_summary(analysis: &Analysis, view: &View) -> String {
    let displayed = analysis
        .types()
        .iter()
        .filter_map(|type_outline| analysis.get_displayed(view, type_outline, |_| false));
    let displayed = Vec::from_iter(displayed);
    let reports = Vec::from_iter(displayed.iter().map(|it| it.report));
    let is_stale = displayed.iter().any(|it| it.stale);
    let state = describe_job_state(analysis, view).unwrap_or_else(|| {
        match (analysis.types(), &reports[..]) {
            ([], _) => "no methods".into(),
            (_, []) => "not learned".into(),
            _ => add_stale_suffix(format_pair_counts(&reports), is_stale),
        }
    });
    let claims = displayed.iter().filter(|it| !it.stale).flat_map(|it| &it.report.claims);
    match claims.filter(|claim| matches!(claim.verdict, ClaimVerdict::Refuted { .. })).count() {
        0 => state,
        1 => format!("1 claim refuted; {state}"),
        count => format!("{count} claims refuted; {state}"),
    }
}

/// Returns the text that replaces a result while a job runs or after it has failed.
fn describe_job_state(analysis: &Analysis, view: &View) -> Option<String> {
    match (&analysis.failure, view.stop) {
        _ if view.running => Some(format!("{}…", analysis.activity)),
        _ if view.busy => Some("waiting…".into()),
        (Some(_), _) => Some("cannot learn".into()),
        (_, Some(stop)) => Some(format!("stopped: {stop}")),
        _ => None,
    }
}

fn format_pair_counts(reports: &[&TypeReport]) -> String {
    let pairs = || reports.iter().flat_map(|report| &report.pairs);
    let proved = pairs().filter(|pair| pair.evidence == Evidence::Proved).count();
    let inconclusive = pairs().filter(|pair| pair.evidence == Evidence::Inconclusive).count();
    let expected: usize = reports.iter().map(|report| report.pair_count()).sum();
    match pairs().count() {
        some if some < expected => format!("{some} of {expected} pairs"),
        0 => "no pairs".into(),
        1 => {
            format!("1 pair, {}", pairs().map(|pair| pair.evidence.to_string()).collect::<String>())
        }
        all if inconclusive > 0 => format!(
            "{all} pairs: {proved} proved, {} tested, {inconclusive} inconclusive",
            all - proved - inconclusive
        ),
        all if proved == 0 => format!("{all} pairs, tested"),
        all if proved == all => format!("{all} pairs, proved"),
        all => format!("{all} pairs: {proved} proved, {} tested", all - proved),
    }
}

/// The text of a method's hover, and whether it is stale.
pub(super) fn describe_method(
    analysis: &Analysis,
    view: &View,
    type_outline: &TypeOutline,
    method: &str,
) -> Option<(String, bool)> {
    let displayed = analysis.get_report_for_method(view, type_outline, method)?;
    Some((
        render_method_hover(
            displayed.report,
            method,
            super::matrix::create_link(view, type_outline, method).as_deref(),
        )?,
        displayed.stale,
    ))
}

pub(super) fn get_hover(analysis: &Analysis, view: &View, offset: usize) -> Option<Hover> {
    if let Some((type_outline, method, name)) = analysis.find_method(offset) {
        let get_pending_text =
            || view.running.then(|| ("speclens is still working on this.".into(), false));
        let (text, stale) =
            describe_method(analysis, view, type_outline, method).or_else(get_pending_text)?;
        return Some(view.create_hover(&name, text, stale));
    }
    analysis.types().iter().find_map(|type_outline| {
        let name =
            analysis.map_span(&type_outline.name_range).filter(|name| name.contains(&offset))?;
        let displayed =
            analysis.get_displayed(view, type_outline, |report| !report.invariants.is_empty())?;
        Some(view.create_hover(
            &name,
            learn_markdown::render_type_hover(displayed.report),
            displayed.stale,
        ))
    })
}

pub(super) fn get_lenses(
    analysis: &Analysis,
    view: &View,
    type_outline: &TypeOutline,
) -> Vec<CodeLens> {
    let lens = |name: &Range<usize>, title, command| {
        Some(view.create_lens(
            analysis.map_span(name)?.start,
            title,
            command,
            type_outline.path.clone().into(),
        ))
    };
    let displayed = analysis.get_displayed(view, type_outline, |_| false);
    let is_new = displayed.is_none() && analysis.cache_only;

    let state = describe_job_state(analysis, view).or_else(|| {
        let report = displayed?.report;
        Some(add_stale_suffix(
            report.problem.clone().unwrap_or_else(|| format_pair_counts(&[report])),
            displayed?.stale,
        ))
    });
    if state.is_none() && !is_new {
        return Vec::new();
    }
    let on_type = [
        lens(
            &type_outline.name_range,
            analysis.get_learn_action_title(type_outline).into(),
            RELEARN,
        ),
        state.and_then(|state| lens(&type_outline.name_range, state, SHOW_MATRIX)),
    ];
    let counted = [analysis.get_displayed(view, type_outline, |_| true), displayed]
        .map(|it| it.map(|it| (it, count_pairs_by_method(it.report))));
    let on_methods = type_outline.methods.iter().map(|method| {
        let mut rows = counted.iter().flatten().map(|(it, rows)| (it, rows.get(&*method.name)));
        let is_row_complete = |(it, row): &(&DisplayedReport, Option<&PairCounts>)| {
            row.is_some_and(|row| row.all == it.report.methods.len())
        };
        let (displayed, row) = rows.clone().find(is_row_complete).or(rows.next_back())?;
        let title = match displayed.report.get_skip_reason(&method.name) {
            Some(_) if displayed.report.private.contains(&method.name) => return None,
            Some(reason) => format!("skipped: {reason}"),
            None => {
                let PairCounts { all, always, conditionally } = row?;
                let rest = if *all < displayed.report.methods.len() { " so far" } else { "" };
                format!("commutes always with {always}, conditionally with {conditionally}{rest}")
            }
        };
        let mut lens =
            lens(&method.name_range, add_stale_suffix(title, displayed.stale), SHOW_MATRIX)?;
        if let Some(arguments) = lens.command.as_mut().and_then(|it| it.arguments.as_mut()) {
            arguments.push(method.name.clone().into());
        }
        Some(lens)
    });
    on_type.into_iter().chain(on_methods).flatten().collect()
}

/// The numbers of a method's pairs that have results.
#[derive(Default)]
struct PairCounts {
    all: usize,
    always: usize,
    conditionally: usize,
}

fn count_pairs_by_method(report: &TypeReport) -> FxHashMap<&str, PairCounts> {
    let mut rows = FxHashMap::<&str, PairCounts>::default();
    for pair in &report.pairs {
        let (first, second, kind) = (&pair.first.method, &pair.second.method, pair.commutes());
        for method in [first].into_iter().chain((first != second).then_some(second)) {
            let row = rows.entry(method).or_default();
            row.all += 1;
            row.always += usize::from(kind == Commutes::Always);
            row.conditionally += usize::from(kind == Commutes::Conditionally);
        }
    }
    rows
}

/// The type's invariants, at the end of the line that names it.
pub(super) fn get_hint(
    analysis: &Analysis,
    view: &View,
    type_outline: &TypeOutline,
    requested_span: &Range<usize>,
) -> Option<InlayHint> {
    let offset = view.text.get_line(analysis.map_span(&type_outline.name_range)?.end).end;
    let displayed =
        analysis.get_displayed(view, type_outline, |report| !report.invariants.is_empty())?;
    let label = truncate_conjunction(
        &[learn_markdown::render_invariants_hint(displayed.report)?],
        view.settings.hints.max_length,
    );
    (requested_span.start <= offset && offset <= requested_span.end).then(|| {
        view.create_hint(
            offset,
            label,
            learn_markdown::render_type_hover(displayed.report),
            displayed.stale,
        )
    })
}

pub(super) fn get_diagnostics(analysis: &Analysis, view: &View) -> Vec<Diagnostic> {
    if view.has_unparsed_edits {
        return Vec::new();
    }
    let first_type = analysis
        .types()
        .first()
        .and_then(|type_outline| analysis.map_span(&type_outline.name_range));
    let fallback_span = first_type.unwrap_or_default();
    // rust-analyzer reports the compile error itself, so this is only a warning.
    let warning =
        |(span, message)| view.create_diagnostic(&span, DiagnosticSeverity::WARNING, message);
    let failure =
        analysis.failure.as_ref().map(|failure| describe_failure(failure, view, &fallback_span));
    let errors = analysis.errors.iter().map(|error| describe_failure(error, view, &fallback_span));
    let stop = view.stop.filter(|stop| !matches!(stop, Stop::Cancelled));
    let stop = stop.map(|stop| (fallback_span.clone(), format!("Learning stopped: {stop}")));
    let claims = analysis
        .types()
        .iter()
        .filter_map(|type_outline| get_claim_diagnostics(analysis, view, type_outline));
    failure.or(stop).into_iter().chain(errors).map(warning).chain(claims.flatten()).collect()
}

fn describe_failure(
    failure: &Failure,
    view: &View,
    fallback_span: &Range<usize>,
) -> (Range<usize>, String) {
    let Failure { location, message } = failure;
    let (span, location_prefix) =
        match (files::resolve_links(&location.file) == view.path, location.position) {
            (true, Some((line, column))) => (view.text.get_word(line, column), String::new()),
            (true, None) => (fallback_span.clone(), String::new()),
            (false, _) => (fallback_span.clone(), format!("{location}: ")),
        };
    (span, format!("Cannot learn: {location_prefix}{message}"))
}

fn get_claim_diagnostics(
    analysis: &Analysis,
    view: &View,
    type_outline: &TypeOutline,
) -> Option<Vec<Diagnostic>> {
    let displayed =
        analysis.get_displayed(view, type_outline, |report| !report.claims.is_empty())?;
    let claims = displayed.report.claims.iter().filter(|_| !displayed.stale);
    Some(
        claims
            .filter_map(|claim| create_claim_diagnostic(analysis, view, type_outline, claim))
            .collect(),
    )
}

/// Returns the diagnostic on the doc line of `claim`, unless the claim holds.
pub(super) fn create_claim_diagnostic(
    analysis: &Analysis,
    view: &View,
    type_outline: &TypeOutline,
    claim: &Claim,
) -> Option<Diagnostic> {
    let same_name_methods =
        type_outline.methods.iter().filter(|method| method.name == claim.method);
    let type_claims = type_outline.claims.iter().filter(|_| claim.method == type_outline.name);
    let mut lines = same_name_methods.flat_map(|method| &method.claims).chain(type_claims);
    let line = analysis.map_span(lines.nth(claim.ordinal)?)?;
    let (severity, message) = match &claim.verdict {
        ClaimVerdict::Holds { .. } => return None,
        ClaimVerdict::Refuted { witness } => {
            (DiagnosticSeverity::ERROR, format!("This claim is refuted by:\n{witness}"))
        }
        ClaimVerdict::Invalid { reason } | ClaimVerdict::Inconclusive { reason } => {
            (DiagnosticSeverity::WARNING, format!("This claim cannot be checked: {reason}"))
        }
    };
    Some(view.create_diagnostic(&line, severity, message))
}
