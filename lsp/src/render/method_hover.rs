//! The hover of a method: a summary, and then its pairs grouped by classification.
//!
//! It is a list, because a table does not wrap in a narrow hover. The variables of the hovered
//! method always end in 1, as they do in a claim. A client that can open the matrix gets the first
//! few conditions and a link; any other client gets everything, witnesses included.

use std::fmt::Write;

use super::learn_markdown::{describe_problem, render_law_list, render_law_witnesses};
use super::markdown::{escape_prose, format_code_block, format_code_span};
use super::phrases::{describe_evidence, list_inconclusive_reasons, list_proof_obstacles};
use analysis::learn::report::{Call, Commutes, Evidence, LawName, Pair, TypeReport};

/// The number of conditions, and of names in each group, in a hover that links to the matrix.
const MAX_BRIEF_ITEM_COUNT: usize = 5;
/// The code actions reach the other witnesses.
const MAX_WITNESS_COUNT: usize = 6;
const CLASSIFICATIONS: [(Commutes, &str); 4] = [
    (Commutes::Always, "always"),
    (Commutes::Conditionally, "conditionally"),
    (Commutes::NotGuaranteed, "not guaranteed"),
    (Commutes::Inconclusive, "inconclusive"),
];

/// Returns the hover of the method or variant `label`. `matrix_link` is the target of a link that
/// opens the matrix at that method.
pub(crate) fn render_method_hover(
    report: &TypeReport,
    label: &str,
    matrix_link: Option<&str>,
) -> Option<String> {
    if let Some(reason) = report.get_skip_reason(label) {
        return Some(format!(
            "{} is skipped: it {}.",
            format_code_span(label),
            escape_prose(reason)
        ));
    }
    let is_hovered = |call: &Call| call.method == label || call.label() == label;
    let cases =
        report.list_cases().filter(|case| is_hovered(&case.first) || is_hovered(&case.second));
    let cases = Vec::from_iter(
        cases.map(|case| if is_hovered(&case.first) { case.clone() } else { swap_calls(case) }),
    );
    let Some(first_case) = cases.first() else { return describe_problem(report) };
    let has_one_call = cases.iter().all(|case| case.first.label() == first_case.first.label());
    let filter_cases = |kind| cases.iter().filter(move |case| case.commutes() == kind);

    let subject = if has_one_call { first_case.first.to_string() } else { label.into() };
    let counts = CLASSIFICATIONS.iter().map(|&(kind, name)| (name, filter_cases(kind).count()));
    let counts = Vec::from_iter(
        counts.filter(|(_, count)| *count > 0).map(|(name, count)| format!("{name} with {count}")),
    );
    let mut text = format!("**{}** commutes {}.", format_code_span(&subject), counts.join(", "));
    let method = label.split("::").next().unwrap_or(label);
    let pairs = report.pairs.iter().filter(|pair| pair.get_calls_from(method).is_some());
    if let pending_count @ 1.. = report.methods.len() - pairs.clone().count() {
        _ = write!(text, " {pending_count} more to come.");
    }
    text.extend(matrix_link.map(|link| format!(" [Show all]({link})")));
    let laws = report.laws.iter().filter(|law| law.methods.iter().any(|method| method == label));
    _ = write!(text, "\n\n{}", render_law_list(laws.clone()));

    let max_count = matrix_link.map_or(usize::MAX, |_| MAX_BRIEF_ITEM_COUNT);
    for case in filter_cases(Commutes::Conditionally).take(max_count) {
        let own_call = if has_one_call {
            String::new()
        } else {
            format_code_span(&case.first.to_string()) + " "
        };
        let other_call = format_code_span(&case.second.to_string());
        _ = writeln!(
            text,
            "- {own_call}with {other_call} {}",
            describe_condition(case, matrix_link.is_none())
        );
    }
    if let omitted_count @ 1.. =
        filter_cases(Commutes::Conditionally).count().saturating_sub(max_count)
    {
        _ = writeln!(text, "- conditionally with {omitted_count} more");
    }
    for (kind, name) in
        CLASSIFICATIONS.into_iter().filter(|(kind, _)| *kind != Commutes::Conditionally)
    {
        for evidence in [Evidence::Proved, Evidence::Tested, Evidence::Inconclusive] {
            let format_name = |case: &Pair| match has_one_call {
                true => format_code_span(&case.second.label()),
                false => {
                    format_code_span(&format!("{}/{}", case.first.label(), case.second.label()))
                }
            };
            let mut names = Vec::from_iter(
                filter_cases(kind).filter(|case| case.evidence == evidence).map(format_name),
            );
            let suffix = if evidence == Evidence::Inconclusive {
                String::new()
            } else {
                format!(" ({evidence})")
            };
            if let omitted_count @ 1.. = names.len().saturating_sub(max_count) {
                names.splice(max_count.., [format!("and {omitted_count} more")]);
            }
            if !names.is_empty() {
                _ = writeln!(text, "- {name} with {}{suffix}", names.join(", "));
            }
        }
    }

    let mut sentences = list_inconclusive_reasons(cases.iter());
    if matrix_link.is_none() {
        sentences.extend(list_proof_obstacles(pairs));
    }
    text.extend(sentences.iter().map(|sentence| format!("\n{}\n", escape_prose(sentence))));
    if matrix_link.is_none() {
        text.extend(laws.filter(|law| law.law != LawName::Convergence).map(render_law_witnesses));
        let cases =
            filter_cases(Commutes::Conditionally).chain(filter_cases(Commutes::NotGuaranteed));
        text.extend(cases.filter_map(render_witness).take(MAX_WITNESS_COUNT));
    }
    Some(text)
}

/// Describes when the calls of a conditional `pair` commute, with the evidence.
fn describe_condition(pair: &Pair, is_detailed: bool) -> String {
    let precondition =
        pair.precondition.as_deref().filter(|it| *it != "true" && *it != pair.condition);
    let mut text = match (pair.condition.as_str(), precondition.map(format_code_span)) {
        ("true", _) => "always".into(),
        ("false", Some(precondition)) => format!("if {precondition} holds beforehand"),
        (condition, Some(precondition)) if is_detailed => {
            format!("when {}; beforehand: {precondition}", format_code_span(condition))
        }
        (condition, _) => format!("when {}", format_code_span(condition)),
    };
    if pair.overflow_witness.is_some() {
        text += ", unless it overflows";
    }
    let evidence = match pair.condition.as_str() {
        _ if is_detailed => describe_evidence(pair),
        "false" => pair.precondition_evidence.to_string(),
        _ => pair.evidence.to_string(),
    };
    format!("{text} ({evidence})")
}

fn render_witness(pair: &Pair) -> Option<String> {
    let witness =
        format_code_block("rust", pair.overflow_witness.as_ref().or(pair.witness.as_ref())?);
    let [first, second] = [&pair.first, &pair.second].map(|call| format_code_span(&call.label()));
    Some(format!("\nThe order of {first} and {second} matters:\n{witness}"))
}

/// Exchanges the calls of `pair`, and with them the suffixes 1 and 2 of their variables.
fn swap_calls(pair: &Pair) -> Pair {
    let calls = [&pair.first, &pair.second];
    let variables = Vec::from_iter(
        calls.iter().flat_map(|call| call.args.iter().chain(&call.result)).map(String::as_str),
    );
    let rename = |code: &String| swap_suffixes(code, &variables);
    let [second, first] = calls.map(|call| Call {
        args: call.args.iter().map(rename).collect(),
        result: call.result.as_ref().map(rename),
        ..call.clone()
    });
    let (condition, precondition) =
        (rename(&pair.condition), pair.precondition.as_ref().map(rename));
    Pair { first, second, condition, precondition, ..pair.clone() }
}

/// Exchanges the final 1 and 2 of each of `variables` in the Rust expression `code`. Fields,
/// methods and string literals with the same spelling are left as they are.
fn swap_suffixes(code: &str, variables: &[&str]) -> String {
    let is_word_character = |c: char| c.is_alphanumeric() || c == '_';
    let (mut output, mut rest, mut is_in_string) = (String::new(), code, false);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            _ if is_word_character(first) => {
                rest.find(|c| !is_word_character(c)).unwrap_or(rest.len())
            }
            '\\' => rest.ceil_char_boundary(2),
            _ if !is_in_string && rest.starts_with("'\"'") => 3,
            _ => first.len_utf8(),
        };
        let (token, suffix) = rest.split_at(length);
        is_in_string ^= token == "\"";
        let is_member =
            output.ends_with('.') && !output.ends_with("..") || suffix.starts_with(": ");
        if !is_in_string && !is_member && variables.contains(&token) {
            output.extend([&token[..length - 1], if token.ends_with('1') { "2" } else { "1" }]);
        } else {
            output += token;
        }
        rest = suffix;
    }
    output
}

#[cfg(test)]
mod tests {
    use super::swap_suffixes;

    #[test]
    fn only_variables_are_renamed() {
        let code = r#"k1 != k2.k1 && (k2..k1).contains(&k12) && r2 == P { k1: k1 } && c == '"' && "k1\"k1" == k1"#;
        let expected = r#"k2 != k1.k1 && (k1..k2).contains(&k12) && r1 == P { k1: k2 } && c == '"' && "k1\"k1" == k2"#;
        assert_eq!(swap_suffixes(code, &["k1", "k2", "r2"]), expected);
    }
}
