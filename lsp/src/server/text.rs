//! A document's text, and the conversion between its byte offsets and LSP's UTF-16 positions.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use line_index::{LineCol, LineIndex, TextSize, WideEncoding, WideLineCol};
use tower_lsp_server::ls_types::{self as lsp, Position, TextDocumentContentChangeEvent};

use super::position_mapping::Edit;

pub(super) struct Text {
    /// Shared with parser threads, and copied only if an edit arrives during a parse.
    pub string: Arc<String>,
    lines: LineIndex,
}

impl Text {
    pub(super) fn new(string: String) -> Text {
        Text { lines: index_lines(&string), string: Arc::new(string) }
    }

    /// A position past the end of a line or of the text is clamped, as LSP specifies.
    pub(super) fn get_offset(&self, Position { line, character }: Position) -> usize {
        let Some(span) = self.lines.line(line) else { return self.string.len() };
        let start = usize::from(span.start());
        let wide = WideLineCol { line, col: character };
        let column = self
            .lines
            .to_utf8(WideEncoding::Utf16, wide)
            .map_or(u32::MAX, |line_column| line_column.col);
        let content = self.string[Range::from(span)].trim_end_matches(['\r', '\n']);
        start + content.floor_char_boundary(column as usize)
    }

    pub(super) fn get_span(&self, range: lsp::Range) -> Range<usize> {
        let (start, end) = (self.get_offset(range.start), self.get_offset(range.end));
        start.min(end)..start.max(end)
    }

    pub(super) fn get_position(&self, offset: usize) -> Position {
        let offset = TextSize::new(self.string.floor_char_boundary(offset) as u32);
        let line_column @ LineCol { line, col } = self.lines.line_col(offset);
        Position::new(
            line,
            self.lines
                .to_wide(WideEncoding::Utf16, line_column)
                .map_or(col, |line_column| line_column.col),
        )
    }

    pub(super) fn get_range(&self, span: &Range<usize>) -> lsp::Range {
        lsp::Range::new(self.get_position(span.start), self.get_position(span.end))
    }

    /// Returns the range of the line that contains `offset`, without its line ending.
    pub(super) fn get_line(&self, offset: usize) -> Range<usize> {
        let line = self.get_position(offset).line;
        self.get_offset(Position::new(line, 0))..self.get_offset(Position::new(line, u32::MAX))
    }

    /// Returns the range of the word, or else the character, at the 1-based `line` and character
    /// `column`.
    pub(super) fn get_word(&self, line: usize, column: usize) -> Range<usize> {
        let line = self.get_line(self.get_offset(Position::new(line.saturating_sub(1) as u32, 0)));
        let skipped = self.string[line.clone()].chars().take(column.saturating_sub(1));
        let start = line.start + skipped.map(char::len_utf8).sum::<usize>();
        let rest = &self.string[start..line.end];
        let length = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        start..start + length.max(rest.ceil_char_boundary(1))
    }

    /// Converts `text` to the line endings of this document.
    pub(super) fn convert_line_endings(&self, text: &str) -> String {
        text.replace("\r\n", "\n").replace('\n', smtlib::syntax::detect_line_ending(&self.string))
    }

    pub(super) fn apply(&mut self, changes: Vec<TextDocumentContentChangeEvent>) -> Vec<Edit> {
        // Clients usually order changes from last to first, so one line index is valid for all of
        // them.
        let mut indexed_lines = u32::MAX;
        let mut edits = Vec::new();
        for TextDocumentContentChangeEvent { range, text, .. } in changes {
            if range.is_some_and(|range| range.start.line.max(range.end.line) >= indexed_lines) {
                self.lines = index_lines(&self.string);
            }
            let span = range.map_or(0..self.string.len(), |range| self.get_span(range));
            let (span, text) = trim_common_affixes(&self.string, span, &text);
            indexed_lines = match range {
                Some(range) if span.end < self.string.len() => range.start.line.min(range.end.line),
                _ => 0,
            };
            if !span.is_empty() || !text.is_empty() {
                Arc::make_mut(&mut self.string).replace_range(span.clone(), text);
                edits.push(Edit { range: span, inserted: text.len() });
            }
        }
        self.lines = index_lines(&self.string);
        edits
    }
}

/// In LSP a lone CR ends a line, but `LineIndex` only recognizes LF. It therefore gets a copy of
/// `text` in which each lone CR is an LF, which has the same offsets.
fn index_lines(text: &str) -> LineIndex {
    let mut normalized = Cow::Borrowed(text);
    for (offset, _) in text.match_indices('\r') {
        if !text[offset..].starts_with("\r\n") {
            normalized.to_mut().replace_range(offset..=offset, "\n");
        }
    }
    LineIndex::new(&normalized)
}

/// Removes the common prefix and suffix from a replacement, so that hints in them keep their
/// positions.
fn trim_common_affixes<'a>(
    text: &str,
    span: Range<usize>,
    new: &'a str,
) -> (Range<usize>, &'a str) {
    let old = &text[span.clone()];
    let prefix = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let prefix = old.floor_char_boundary(prefix);
    let (old, new) = (&old[prefix..], &new[prefix..]);
    let suffix = old.bytes().rev().zip(new.bytes().rev()).take_while(|(a, b)| a == b).count();
    let suffix = old.len() - old.ceil_char_boundary(old.len() - suffix);
    (span.start + prefix..span.end - suffix, &new[..new.len() - suffix])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_utf16_units_and_stop_at_line_ends() {
        let text = Text::new("é😀x\r\nb".into());
        assert_eq!(text.get_position(6), Position::new(0, 3));
        assert_eq!(text.get_offset(Position::new(0, 3)), 6);
        assert_eq!(text.get_offset(Position::new(0, u32::MAX)), 7);
        assert_eq!(text.get_offset(Position::new(1, 0)), 9);
        assert_eq!(text.get_offset(Position::new(7, 0)), 10);
    }

    #[test]
    fn batched_changes_equal_sequential_changes() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut expected = String::new();
        let mut batched = Text::new(String::new());
        for _ in 0..2000 {
            let mut changes = Vec::new();
            for _ in 0..4 {
                let mut position = || Position::new(random.u32(..8), random.u32(..5));
                let range = lsp::Range::new(position(), position());
                let range = (random.u8(..20) > 0).then_some(range);
                let pieces = ["a", "é", "è", "😀", "\n", "\r", "\r\n"];
                let text: String =
                    (0..random.u8(..8)).flat_map(|_| random.choice(pieces)).collect();
                let fresh = Text::new(expected.clone());
                expected
                    .replace_range(range.map_or(0..expected.len(), |r| fresh.get_span(r)), &text);
                changes.push(TextDocumentContentChangeEvent { range, range_length: None, text });
            }
            batched.apply(changes);
            assert_eq!(*batched.string, expected);
        }
    }
}
