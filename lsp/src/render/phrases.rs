//! The wording of evidence, reasons and laws that the terminal, the hovers and the views share.
//! Code in these texts is between backticks.

use analysis::learn::report::{Claim, Diagram, Evidence, Law, LawResult, LawVerdict, Pair};

/// A sentence names this many pairs, and counts the rest.
const MAX_NAMED_PAIR_COUNT: usize = 3;

/// "tested, 35,000 trials, 94% coverage", "proved" or "inconclusive".
pub(crate) fn describe_evidence(pair: &Pair) -> String {
    let coverage = pair.coverage_percent.map(|percent| format!(", {percent}% coverage"));
    let tested =
        format!("tested, {} trials{}", format_count(pair.trials), coverage.unwrap_or_default());
    match (pair.evidence, pair.precondition.as_ref().map(|_| pair.precondition_evidence)) {
        (Evidence::Tested, Some(Evidence::Proved)) => format!("{tested}; precondition proved"),
        (Evidence::Tested, _) => tested,
        (Evidence::Proved, Some(Evidence::Tested)) => format!("proved; precondition {tested}"),
        (Evidence::Proved, _) => "proved".into(),
        (Evidence::Inconclusive, _) => "inconclusive".into(),
    }
}

/// One sentence for each reason why some of `pairs` are only tested.
pub(super) fn list_proof_obstacles<'a>(pairs: impl Iterator<Item = &'a Pair>) -> Vec<String> {
    group_by_reason("Not proved", pairs.filter_map(|pair| Some((pair, pair.obstacle.as_deref()?))))
}

/// One sentence for each reason why some of `pairs` are inconclusive.
pub(super) fn list_inconclusive_reasons<'a>(pairs: impl Iterator<Item = &'a Pair>) -> Vec<String> {
    group_by_reason("Inconclusive", pairs.filter_map(|pair| Some((pair, pair.reason.as_deref()?))))
}

fn group_by_reason<'a>(
    verdict: &str,
    pairs: impl Iterator<Item = (&'a Pair, &'a str)>,
) -> Vec<String> {
    let mut groups: Vec<(&str, Vec<String>)> = Vec::new();
    for (pair, reason) in pairs {
        let prefix = if pair.evidence == Evidence::Proved { "the precondition of " } else { "" };
        let name = format!("{prefix}`{}`/`{}`", pair.first.label(), pair.second.label());
        match groups.iter_mut().find(|(other, _)| *other == reason) {
            Some((_, names)) => names.push(name),
            None => groups.push((reason, vec![name])),
        }
    }
    let sentences = groups.into_iter().map(|(reason, names)| {
        match names.split_at_checked(MAX_NAMED_PAIR_COUNT) {
            Some((named, rest @ [_, ..])) => {
                format!("{verdict} for {} and {} more: {reason}.", named.join(", "), rest.len())
            }
            _ => format!("{verdict} for {}: {reason}.", names.join(", ")),
        }
    });
    sentences.collect()
}

/// `count` with thousands separators.
fn format_count(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", format_count(count / 1000), count % 1000),
    }
}

/// Each result of `law` with its title, such as "symmetry of `merge`".
pub(crate) fn list_law_results(law: &Law) -> Vec<(String, &LawResult)> {
    let methods = match law.methods.is_empty() {
        true => String::new(),
        false => format!(" of `{}`", law.methods.join("`, `")),
    };
    let weaker = law
        .delivery
        .iter()
        .map(|it| (format!("{} under {} delivery", law.law, it.order), &it.result));
    [(format!("{}{methods}", law.law), &law.result)].into_iter().chain(weaker).collect()
}

/// "holds, tested, 4,000 trials", "refuted" or "inconclusive".
pub(crate) fn describe_verdict(result: &LawResult) -> String {
    match result.verdict {
        LawVerdict::Holds => {
            format!("holds, {}, {} trials", result.evidence, format_count(result.trials))
        }
        LawVerdict::Refuted => "refuted".into(),
        LawVerdict::Inconclusive => "inconclusive".into(),
    }
}

/// The claimant with its variant: `apply::Put`.
pub(crate) fn format_claimant(claim: &Claim) -> String {
    [&claim.method].into_iter().chain(&claim.variant).cloned().collect::<Vec<_>>().join("::")
}

/// The diagram in fixed-width text, with one column per replica.
pub(super) fn draw_diagram(diagram: &Diagram) -> String {
    let get_width = |column: usize| {
        let cells = diagram.rows.iter().filter(|row| row.column == column);
        cells.map(|row| row.text.chars().count()).fold(1, usize::max)
    };
    let widths: Vec<usize> = (0..diagram.columns.len()).map(get_width).collect();
    let format_line = |get_cell: &dyn Fn(usize) -> String| {
        let cells =
            widths.iter().enumerate().map(|(column, width)| format!("{:width$}", get_cell(column)));
        cells.collect::<Vec<_>>().join(" | ").trim_end().to_string()
    };
    let headings = format_line(&|column| diagram.columns[column].clone());
    let rule = widths.iter().map(|&width| "-".repeat(width)).collect::<Vec<_>>().join("-+-");
    let rows = diagram.rows.iter().map(|row| {
        format_line(&|column| if column == row.column { row.text.clone() } else { String::new() })
    });
    [headings, rule].into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}
