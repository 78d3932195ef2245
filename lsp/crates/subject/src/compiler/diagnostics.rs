//! Converts the messages of rustc and cargo into errors at the user's files.

use std::path::{Path, PathBuf};
use std::process::Output;

pub(crate) use cargo_metadata::diagnostic::Diagnostic;
use cargo_metadata::diagnostic::{DiagnosticLevel, DiagnosticSpan};
use files::{Error, SourceLocation};

pub(super) fn is_error(diagnostic: &Diagnostic) -> bool {
    matches!(diagnostic.level, DiagnosticLevel::Error | DiagnosticLevel::Ice)
}

/// Returns the primary spans, each followed by the macro calls that it comes from.
pub(crate) fn get_primary_spans(diagnostic: &Diagnostic) -> impl Iterator<Item = &DiagnosticSpan> {
    let primary = diagnostic.spans.iter().filter(|span| span.is_primary);
    primary.flat_map(|span| {
        std::iter::successors(Some(span), |span| Some(&span.expansion.as_ref()?.span))
    })
}

/// Locates `diagnostic` at its first span for which `get_user_path` returns a file, or at `root`.
pub(super) fn describe_diagnostic(
    diagnostic: &Diagnostic,
    root: &Path,
    get_user_path: impl Fn(&Path) -> Option<PathBuf>,
) -> Error {
    let label = get_primary_spans(diagnostic).next().and_then(|span| span.label.as_ref());
    // A linker's own message is in a note.
    let note = diagnostic.children.last().filter(|_| diagnostic.spans.is_empty());
    let detail = label.map(String::as_str).or(note.and_then(|note| note.message.lines().next()));
    let message = match detail {
        Some(detail) => format!("{}: {detail}", diagnostic.message),
        None => diagnostic.message.clone(),
    };
    let location = get_primary_spans(diagnostic).find_map(|span| {
        let file = get_user_path(span.file_name.as_ref())?;
        Some(SourceLocation { file, position: Some((span.line_start, span.column_start)) })
    });
    Error {
        location: location.unwrap_or(SourceLocation { file: root.into(), position: None }),
        message,
    }
}

/// Summarizes the error text of the tool called `name`, at the position that it names or at `path`.
pub(super) fn describe_tool_failure(name: &str, output: &Output, path: &Path) -> Error {
    let text = String::from_utf8_lossy(&output.stderr);
    let lines = text.lines().skip_while(|line| !line.starts_with("error")).map(str::trim);
    let lines = lines.filter(|line| !line.is_empty());
    let mut lines = lines.take_while(|line| !line.starts_with("Stack backtrace"));
    let summary = lines.clone().take_while(|line| !line.starts_with("-->")).take(6);
    let summary = summary.collect::<Vec<_>>().join(" ");
    let location = lines.find_map(|line| {
        let mut parts = line.strip_prefix("--> ")?.rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let file = files::normalize_path(&path.parent()?.join(parts.next()?));
        Some(SourceLocation { file, position: Some((line, column)) })
    });
    let summary = summary.trim_start_matches("error: ");
    match location {
        Some(location) => Error { location, message: summary.into() },
        None => Error::new(path, format!("{name} failed ({}): {summary}", output.status)),
    }
}
