//! The response to one SMT-LIB command, in z3's format.

use serde::{Deserialize, Serialize};
use smtlib::syntax::Tokens;

/// It contains no source position, so it can be cached across edits to comments and whitespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Response {
    /// Empty, or ends in a line break.
    pub output: String,
    /// Printed after `output`. It is already escaped for a string literal.
    pub error: Option<String>,
}

impl Response {
    pub(super) fn from_line(line: impl std::fmt::Display) -> Response {
        Response { output: format!("{line}\n"), error: None }
    }

    pub(super) fn from_error(message: &str) -> Response {
        Response { output: String::new(), error: Some(message.replace('"', "\"\"")) }
    }

    pub(super) fn unsupported() -> Response {
        Response::from_line("unsupported")
    }

    /// Formats the response. An error is reported at `offset` in the script `text`.
    pub(super) fn format(&self, text: &str, offset: usize) -> String {
        let Some(error) = &self.error else { return self.output.clone() };
        let prefix = &text[..offset];
        let line = prefix.matches('\n').count() + 1;
        let column = prefix.rsplit('\n').next().map_or(0, str::len);
        format!("{}(error \"line {line} column {column}: {error}\")\n", self.output)
    }
}

/// Formats `definitions` as a response to `get-model`. Line breaks inside quoted symbols are part
/// of the symbol, so only those between tokens are indented.
pub(super) fn format_model(definitions: &str) -> Response {
    let (mut output, mut end) = (String::from("("), 0);
    for (_, range) in Tokens::new(definitions) {
        let gap = if end == 0 { "\n" } else { &definitions[end..range.start] };
        output.extend([&gap.replace('\n', "\n  "), &definitions[range.clone()]]);
        end = range.end;
    }
    Response::from_line(output + "\n)")
}
