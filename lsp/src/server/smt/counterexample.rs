//! A derivation of false, as a diagnostic and as the data of the counterexample view.

use serde_json::{Value, json};
use tower_lsp_server::ls_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location,
};

use super::Version;
use crate::server::view::{STALE_NOTE, View};
use analysis::check::report::Step;

/// The number of steps displayed from each end of a long derivation.
const DIAGNOSTIC_STEPS_PER_END: usize = 25;
const TABLE_STEPS_PER_END: usize = 1000;

/// The first and the last `count` steps, numbered from 1.
fn take_both_ends(trace: &[Step], count: usize) -> impl Iterator<Item = (usize, &Step)> {
    (1..).zip(trace).filter(move |&(number, _)| number <= count || number + count > trace.len())
}

fn get_clause_location(version: &Version, view: &View, step: &Step) -> Option<Location> {
    Some(view.get_location(
        &version.map_span(&version.script_outline().clauses.get(step.clause)?.range)?,
    ))
}

pub(super) fn create_diagnostic(
    version: &Version,
    view: &View,
    trace: &[Step],
) -> Option<Diagnostic> {
    let related = take_both_ends(trace, DIAGNOSTIC_STEPS_PER_END).filter_map(|(number, step)| {
        let message = format!("step {number}: {step}");
        Some(DiagnosticRelatedInformation {
            location: get_clause_location(version, view, step)?,
            message,
        })
    });
    let message = match trace.len() {
        1 => "Unsafe: this clause is violated.".into(),
        steps => format!("Unsafe: this clause is violated in {steps} steps."),
    };
    Some(Diagnostic {
        range: get_clause_location(version, view, trace.last()?)?.range,
        related_information: Some(related.collect()),
        ..view.create_diagnostic(&(0..0), DiagnosticSeverity::ERROR, message)
    })
}

/// Returns the view data for a check whose verdict is pending or unknown.
pub(super) fn create_empty_view_data(state: &str) -> Value {
    json!({ "note": format!("No counterexample is known so far ({state})."), "steps": [] })
}

/// Returns the view data, whose schema is in `vscode-extension/src/protocol.ts`.
pub(super) fn create_view_data(
    version: &Version,
    view: &View,
    trace: &[Step],
    stale: bool,
) -> Value {
    let steps = take_both_ends(trace, TABLE_STEPS_PER_END).map(|(number, step)| {
        json!({
            "number": number,
            "location": get_clause_location(version, view, step),
            "label": step.label,
            "from": step.premises.iter().map(|premise| premise + 1).collect::<Value>(),
            "derives": step.predicate.as_deref().unwrap_or("false"),
            "values": if step.predicate.is_some() { &step.arguments } else { &step.variables },
        })
    });
    let truncation_note =
        "The steps in the middle are left out; speclens check --json prints them all.";
    let note = stale
        .then_some(STALE_NOTE)
        .or((trace.len() > 2 * TABLE_STEPS_PER_END).then_some(truncation_note));
    json!({ "note": note, "steps": steps.collect::<Value>() })
}
