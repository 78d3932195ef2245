//! Escapes and quotes users' text for Markdown.

pub(crate) fn format_code_span(text: &str) -> String {
    let (delimiter, padding) =
        (create_delimiter(text, 1), if text.contains('`') { " " } else { "" });
    format!("{delimiter}{padding}{}{padding}{delimiter}", text.replace(['\n', '\r'], " "))
}

pub(crate) fn format_code_block(language: &str, text: &str) -> String {
    let fence = create_delimiter(text, 3);
    format!("{fence}{language}\n{text}\n{fence}\n")
}

/// A run of at least `min_length` backticks that is longer than any run in `text`.
fn create_delimiter(text: &str, min_length: usize) -> String {
    let max_run_length = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(min_length.max(max_run_length + 1))
}

/// Escapes a message whose code is between backticks, as rustc writes them.
pub(crate) fn escape_prose(message: &str) -> String {
    let escape = |c: char| match c {
        '\n' | '\r' => " ".into(),
        _ if "\\*_[]<>!|#~&".contains(c) => format!("\\{c}"),
        _ => c.to_string(),
    };
    let parts = message.split('`').enumerate().filter(|(_, part)| !part.is_empty());
    parts
        .map(|(index, part)| {
            if index % 2 == 1 { format_code_span(part) } else { part.chars().map(escape).collect() }
        })
        .collect()
}
