//! Rust expressions with placeholders for a receiver and for numbered arguments.

/// Delimits a placeholder. No Rust token contains it.
const DELIMITER: char = '\0';

pub(super) const RECEIVER: &str = "\0self\0";

pub(super) fn format_placeholder(index: usize) -> String {
    format!("{DELIMITER}{index}{DELIMITER}")
}

/// Returns the template in which `$0` to `$9` of `text` are placeholders.
pub(super) fn parse_template(text: &str) -> String {
    let replace =
        |text: String, index| text.replace(&format!("${index}"), &format_placeholder(index));
    (0..10).fold(text.into(), replace)
}

/// Returns the user's `expression` as a template without placeholders.
pub(super) fn escape_expression(expression: &str) -> String {
    expression.replace(DELIMITER, " ")
}

pub(crate) fn fill_template(template: &str, receiver: &str, arguments: &[String]) -> String {
    let pieces = template.split(DELIMITER).enumerate();
    let pieces = pieces.map(|(position, piece)| match piece.parse::<usize>() {
        _ if position % 2 == 0 => piece,
        Ok(index) => &arguments[index],
        Err(_) => receiver,
    });
    pieces.collect()
}
