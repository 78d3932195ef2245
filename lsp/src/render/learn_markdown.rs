//! Results as Markdown, for hovers and for documentation. Users' text stays inside code spans.

use std::fmt::Write;

use super::markdown::{escape_prose, format_code_block, format_code_span};
use super::phrases::{
    describe_evidence, describe_verdict, draw_diagram, list_inconclusive_reasons, list_law_results,
};
use analysis::learn::report::{Call, Commutes, Evidence, Law, LawName, Pair, TypeReport};

/// The instance, its laws, its likely invariants and the skipped methods.
pub(crate) fn render_type_hover(report: &TypeReport) -> String {
    let convergence = report.laws.iter().filter(|law| law.law == LawName::Convergence);
    let witnesses: String = convergence.map(render_law_witnesses).collect();
    format!("**{}**\n\n{}{witnesses}", format_code_span(&report.instance), render_overview(report))
}

/// A section about the type, for its documentation.
pub(crate) fn render_document(report: &TypeReport) -> String {
    let mut text = format!("## {}\n\n", format_code_span(&report.instance));
    if !report.pairs.is_empty() {
        let rows = report.list_cases().map(|case| ([&case.first, &case.second], case));
        text += &(render_table(["call", "with"], rows) + "\n");
    }
    text + &render_overview(report)
}

/// The text of the type's inlay hint: each group of invariants after its evidence.
pub(crate) fn render_invariants_hint(report: &TypeReport) -> Option<String> {
    let groups = [Evidence::Proved, Evidence::Tested].into_iter().filter_map(|evidence| {
        let invariants =
            report.invariants.iter().filter(|invariant| invariant.evidence == evidence);
        let texts: Vec<&str> = invariants.map(|invariant| invariant.text.as_str()).collect();
        (!texts.is_empty()).then(|| format!("{evidence}: {}", texts.join(", ")))
    });
    Some(groups.collect::<Vec<_>>().join("; ")).filter(|hint| !hint.is_empty())
}

pub(super) fn describe_problem(report: &TypeReport) -> Option<String> {
    let problem = escape_prose(report.problem.as_ref()?);
    Some(format!("{} cannot be learned: {problem}.", format_code_span(&report.name)))
}

fn render_overview(report: &TypeReport) -> String {
    let mut text = describe_problem(report).map(|problem| problem + "\n\n").unwrap_or_default();
    if !report.laws.is_empty() {
        let _ = writeln!(text, "Laws:\n\n{}", render_law_list(report.laws.iter()));
    }
    if !report.invariants.is_empty() {
        text += "Invariants:\n\n";
        for invariant in &report.invariants {
            let _ =
                writeln!(text, "- {} ({})", format_code_span(&invariant.text), invariant.evidence);
        }
        text += "\n";
    }
    let notes =
        report.laws.iter().filter(|law| !law.notes.is_empty()).map(|law| law.notes.join(" "));
    for paragraph in notes.chain(list_inconclusive_reasons(report.list_cases())) {
        let _ = writeln!(text, "{}\n", escape_prose(&paragraph));
    }
    if !report.skipped.is_empty() || !report.gaps.is_empty() {
        text += "Skipped:\n\n";
        for skipped in &report.skipped {
            let _ = writeln!(
                text,
                "- {} {}",
                format_code_span(&skipped.method),
                escape_prose(&skipped.reason)
            );
        }
        for gap in &report.gaps {
            let _ = writeln!(text, "- {}", escape_prose(gap));
        }
        text += "\n";
    }
    text
}

pub(super) fn render_law_list<'a>(laws: impl Iterator<Item = &'a Law>) -> String {
    let items = laws.flat_map(list_law_results).map(|(title, result)| {
        let reason = result.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        format!("- {}\n", escape_prose(&format!("{title} ({}){reason}", describe_verdict(result))))
    });
    items.collect()
}

pub(super) fn render_law_witnesses(law: &Law) -> String {
    let sections = list_law_results(law).into_iter().filter_map(|(title, result)| {
        let diagram = result.diagram.iter().map(|it| format_code_block("text", &draw_diagram(it)));
        let code = format_code_block("rust", result.witness.as_ref()?);
        Some(format!(
            "\nThe {} is refuted:\n{}{code}",
            escape_prose(&title),
            diagram.collect::<String>()
        ))
    });
    sections.collect()
}

/// The condition and any precondition, in words or as code that `quote` formats.
fn describe_formulas(pair: &Pair, quote: impl Fn(&str) -> String) -> (String, Option<String>) {
    let caveat = if pair.overflow_witness.is_some() { ", unless it overflows" } else { "" };
    let condition = match pair.condition.as_str() {
        _ if pair.commutes() == Commutes::Inconclusive => "unknown".into(),
        "true" if pair.overflow_witness.is_some() => "unless it overflows".into(),
        "true" => "always".into(),
        "false" if pair.commutes() == Commutes::Conditionally => "conditionally".into(),
        "false" => "not guaranteed".into(),
        condition => quote(condition) + caveat,
    };
    let precondition = match pair.precondition.as_deref() {
        None | Some("true") => None,
        Some(same) if same == pair.condition => Some("the same".into()),
        Some(precondition) => Some(quote(precondition) + caveat),
    };
    (condition, precondition)
}

/// `headings` are those of the columns for calls.
fn render_table<'a, const N: usize>(
    headings: [&str; N],
    rows: impl Iterator<Item = ([&'a Call; N], &'a Pair)>,
) -> String {
    let format_cell = |text: &str| format_code_span(text).replace('|', "\\|");
    let mut text =
        format!("| {} | commutes | testable beforehand | evidence |\n", headings.join(" | "));
    let _ = writeln!(text, "{}|", "|:--".repeat(N + 3));
    for (calls, pair) in rows {
        let (condition, precondition) = describe_formulas(pair, format_cell);
        let precondition = precondition.unwrap_or_default();
        let calls = calls.map(|call| format_cell(&call.to_string())).join(" | ");
        let _ = writeln!(
            text,
            "| {calls} | {condition} | {precondition} | {} |",
            describe_evidence(pair)
        );
    }
    text
}
