//! Results as code that the user keeps. No text here is indented or ends in a line break.

use analysis::learn::report::{Call, Pair};
use analysis::learn::{RELEASE_ONLY_COMMENT, mentions_variable};

/// A `#[test]` that shows that the two orders differ, for the module that defines the type.
pub(crate) fn render_witness_test(pair: &Pair) -> Option<String> {
    let witness = pair.overflow_witness.as_ref().or(pair.witness.as_ref())?;
    let attribute = match (witness.starts_with(RELEASE_ONLY_COMMENT), &pair.overflow_witness) {
        (true, _) => "#[cfg_attr(debug_assertions, ignore = \"needs `cargo test --release`\")]\n",
        (_, Some(_)) => "#[cfg_attr(not(debug_assertions), ignore = \"needs overflow checks\")]\n",
        _ => "",
    };
    Some(render_test(&format_function_name(pair, "depend_on_order"), attribute, witness))
}

/// `attribute` is empty or ends in a line break.
pub(crate) fn render_test(name: &str, attribute: &str, statements: &str) -> String {
    let body = indent_lines(statements, "    ");
    format!("#[test]\n{attribute}#[allow(unused_must_use, unused_mut)]\nfn {name}() {{\n{body}}}")
}

/// The condition as a free function of the arguments and results that it mentions.
pub(crate) fn render_condition_function(pair: &Pair) -> Option<String> {
    if pair.condition == "true" || pair.condition == "false" {
        return None;
    }
    let parameters: Vec<String> = list_variables(&pair.first)
        .chain(list_variables(&pair.second))
        .filter(|(name, _)| mentions_variable(&pair.condition, name))
        .map(|(name, ty)| format!("{name}: {ty}"))
        .collect();
    Some(format!(
        "/// Whether `{}` and `{}` commute.\nfn {}({}) -> bool {{\n    {}\n}}",
        pair.first,
        pair.second,
        format_function_name(pair, "commute"),
        parameters.join(", "),
        pair.condition
    ))
}

/// Puts `prefix` before each line of `text` that is not empty, and a line break after each line.
pub(crate) fn indent_lines(text: &str, prefix: &str) -> String {
    let lines =
        text.lines().map(|line| format!("{}{line}\n", if line.is_empty() { "" } else { prefix }));
    lines.collect()
}

fn list_variables(call: &Call) -> impl Iterator<Item = (&String, &String)> {
    call.args.iter().zip(&call.arg_types).chain(call.result.iter().zip([&call.result_type]))
}

fn format_function_name(pair: &Pair, verb: &str) -> String {
    let name = format!("{}_and_{}_{verb}", pair.first.label(), pair.second.label());
    name.replace("r#", "").replace("::", "_").to_lowercase()
}
