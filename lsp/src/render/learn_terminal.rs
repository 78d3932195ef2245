//! Results as plain text. A summary with the matrix, the laws and the claims comes first, and the
//! conditions of the pairs follow it.

use std::fmt::Write;

use super::code::indent_lines;
use super::matrix::render_matrix;
use super::phrases::{
    describe_evidence, describe_verdict, draw_diagram, format_claimant, list_inconclusive_reasons,
    list_law_results, list_proof_obstacles,
};
use analysis::learn::report::{Claim, ClaimVerdict, Commutes, Evidence, Pair, TypeReport};

/// A matrix with fewer cells needs no line of counts.
const MIN_SUMMARIZED_PAIR_COUNT: usize = 21;

pub(crate) fn render_report(report: &TypeReport, shows_witnesses: bool) -> String {
    let mut text = format!("{}\n", report.instance);
    if let Some(problem) = &report.problem {
        let _ = writeln!(text, "  cannot be learned: {problem}");
    }
    if report.list_cases().count() >= MIN_SUMMARIZED_PAIR_COUNT {
        text += &render_counts(report);
    }
    if !report.pairs.is_empty() {
        text += &render_matrix(report);
    }
    text += &render_section("laws", list_law_lines(report, shows_witnesses));
    text += &render_section("claims", report.claims.iter().map(describe_claim));
    text.extend(report.list_cases().filter_map(|case| render_pair(case, shows_witnesses)));
    let invariants = (report.invariants.iter())
        .map(|invariant| format!("{}    [{}]", invariant.text, invariant.evidence));
    let skipped =
        report.skipped.iter().map(|skipped| format!("{} {}", skipped.method, skipped.reason));
    text + &render_section("invariants", invariants)
        + &render_section("replicas", report.laws.iter().flat_map(|law| law.notes.clone()))
        + &render_section("inconclusive", list_inconclusive_reasons(report.list_cases()))
        + &render_section("proofs", list_proof_obstacles(report.pairs.iter()))
        + &render_section("skipped", skipped.chain(report.gaps.iter().cloned()))
}

fn render_section(title: &str, entries: impl IntoIterator<Item = String>) -> String {
    let lines: String = entries.into_iter().map(|entry| indent_lines(&entry, "    ")).collect();
    if lines.is_empty() { lines } else { format!("\n  {title}\n{lines}") }
}

fn render_counts(report: &TypeReport) -> String {
    let count_kind = |kind| report.list_cases().filter(|case| case.commutes() == kind).count();
    let proved_count = report.list_cases().filter(|case| case.evidence == Evidence::Proved).count();
    let optional_counts = [
        (count_kind(Commutes::Inconclusive), "inconclusive"),
        (proved_count, "proved"),
        (report.skipped.len(), "methods skipped"),
    ];
    let optional_counts = optional_counts.iter().filter(|(count, _)| *count > 0);
    format!(
        "  {} pairs: {} always commute, {} conditionally, {} not guaranteed{}\n",
        report.list_cases().count(),
        count_kind(Commutes::Always),
        count_kind(Commutes::Conditionally),
        count_kind(Commutes::NotGuaranteed),
        optional_counts.map(|(count, label)| format!("; {count} {label}")).collect::<String>()
    )
}

fn list_law_lines(report: &TypeReport, shows_witnesses: bool) -> Vec<String> {
    let results: Vec<_> = report.laws.iter().flat_map(list_law_results).collect();
    let mut lines = Vec::new();
    for (title, result) in &results {
        lines.push(format!("{}    [{}]", title.replace('`', ""), describe_verdict(result)));
        lines.extend(result.reason.iter().map(|reason| format!("  {reason}")));
        let details = result.diagram.iter().map(draw_diagram).chain(result.witness.clone());
        lines
            .extend(details.filter(|_| shows_witnesses).map(|it| indent_lines(&it, "    ") + "\n"));
    }
    if !shows_witnesses && results.iter().any(|(_, result)| result.witness.is_some()) {
        lines.push("--witnesses shows the calls that refute a law.".into());
    }
    lines
}

fn describe_claim(claim: &Claim) -> String {
    let verdict = match &claim.verdict {
        ClaimVerdict::Holds { evidence, .. } => format!("holds, {evidence}"),
        ClaimVerdict::Refuted { .. } => "REFUTED".into(),
        ClaimVerdict::Inconclusive { .. } => "INCONCLUSIVE".into(),
        ClaimVerdict::Invalid { .. } => "NOT CHECKED".into(),
    };
    let claimant = format_claimant(claim);
    let statement = match (&claim.law, &claim.condition) {
        (Some(_), _) => format!("{claimant}: {}", claim.other),
        (None, None) => format!("{claimant} commutes with {}", claim.other),
        (None, Some(condition)) => {
            format!("{claimant} commutes with {} when {condition}", claim.other)
        }
    };
    format!("{statement}    [{verdict}]")
}

/// `None` if the matrix already shows all that is requested about `pair`.
fn render_pair(pair: &Pair, shows_witnesses: bool) -> Option<String> {
    let mut body = String::new();
    let mut shown_formulas = vec!["true", "false"];
    let formulas = [
        ("commute when", Some(&pair.condition)),
        ("beforehand", pair.precondition.as_ref()),
        ("by arguments", Some(&pair.argument_condition)),
    ];
    for (label, formula) in formulas {
        if let Some(formula) = formula.filter(|it| !shown_formulas.contains(&it.as_str())) {
            let _ = writeln!(body, "    {label:14}{formula}");
            shown_formulas.push(formula);
        }
    }
    if let Some(witness) = &pair.overflow_witness {
        let _ = write!(body, "    unless it overflows, as in\n{}", indent_lines(witness, "      "));
    }
    for witness in pair.witness.iter().chain(&pair.other_witnesses).filter(|_| shows_witnesses) {
        let _ = write!(body, "    witness\n{}", indent_lines(witness, "      "));
    }
    let heading = format!("{}  and  {}    [{}]", pair.first, pair.second, describe_evidence(pair));
    (!body.is_empty()).then(|| format!("\n  {heading}\n{body}"))
}
