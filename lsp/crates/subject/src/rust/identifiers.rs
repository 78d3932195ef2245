//! Substitution of variables in the text of a Rust expression or pattern.

/// `text`, with each variable for which `replace` returns a text replaced by it. `replace` also
/// gets the text after the variable. String literals, fields and path segments are not variables.
pub fn replace_variables(
    text: &str,
    mut replace: impl FnMut(&str, &str) -> Option<String>,
) -> String {
    let is_identifier_character = |c: char| c.is_alphanumeric() || c == '_';
    let (mut output, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' => find_string_end(rest),
            // A quotation mark in a character literal starts no string.
            '\'' if rest.starts_with("'\"'") => 3,
            _ if is_identifier_character(first) => {
                rest.find(|c| !is_identifier_character(c)).unwrap_or(rest.len())
            }
            _ => first.len_utf8(),
        };
        let (token, after) = rest.split_at(length);
        let is_member =
            (output.ends_with('.') && !output.ends_with("..")) || output.ends_with([':', '\'']);
        let is_variable = is_identifier_character(first) && !is_member && !after.starts_with(':');
        let replacement = if is_variable { replace(token, after) } else { None };
        output += replacement.as_deref().unwrap_or(token);
        rest = after;
    }
    output
}

/// Whether `variable` occurs in the expression `text`.
pub fn mentions_variable(text: &str, variable: &str) -> bool {
    let mut is_mentioned = false;
    replace_variables(text, |name, _| {
        is_mentioned |= name == variable;
        None
    });
    is_mentioned
}

/// The length of the string literal at the start of `text`.
fn find_string_end(text: &str) -> usize {
    let mut is_escaped = false;
    let closing_index = text[1..].find(|c| {
        let is_end = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_end
    });
    closing_index.map_or(text.len(), |index| index + 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_variables_are_replaced() {
        let text = r#"k == "k\"k" && x.k < k.len() && '"' != 'k' && T::k(0..k) == S { k: k, kk }"#;
        assert_eq!(
            replace_variables(text, |name, _| (name == "k").then(|| "v".into())),
            r#"v == "k\"k" && x.k < v.len() && '"' != 'k' && T::k(0..v) == S { k: v, kk }"#
        );
    }
}
