//! Editing assistance that needs the text around a position: hovers on names, signature help,
//! selection ranges and spelling fixes.

use analysis::check::outline::Diagnostic as ScriptError;
use logic::Span;
use smtlib::navigation::{
    Signature, SymbolKind, find_builtin, find_enclosing_ranges, iter_elements,
};
use tower_lsp_server::ls_types::*;

use super::Navigation;
use crate::render::markdown::format_code_block;

const MAX_DECLARATION_LENGTH: usize = 1000;
/// Serializing a selection range recurses once for each level.
const MAX_SELECTION_DEPTH: usize = 100;

impl Navigation<'_> {
    /// Returns the atom and the lists around `offset` in the current text, innermost first.
    fn find_enclosing_ranges(&self, offset: usize) -> Vec<Span> {
        let original_start =
            self.symbols.find_command_start(self.position_mapping.map_to_original(offset));
        let start = self.position_mapping.map_to_current(&(original_start..original_start));
        let text = &self.view.text.string;
        find_enclosing_ranges(
            text,
            text.floor_char_boundary(start.map_or(0, |it| it.start).min(offset)),
            offset,
        )
    }

    fn find_enclosing_list(
        &self,
        offset: usize,
        is_candidate: impl Fn(&Span) -> bool,
    ) -> Option<Span> {
        let is_list = |range: &Span| self.view.text.string[range.clone()].starts_with('(');
        self.find_enclosing_ranges(offset)
            .into_iter()
            .find(|range| is_list(range) && is_candidate(range))
    }

    /// Returns the kind of the user's symbol at `offset`, and the list that declares it.
    fn find_declaration(&self, offset: usize) -> Option<(SymbolKind, &str)> {
        let original_offset = self.find_original_offset(self.view.text.get_position(offset))?;
        let name = self.symbols.definition(original_offset)?;
        let kind = self.symbols.mentions(name.clone()).next()?.kind;
        let list = self.find_enclosing_list(self.map_unedited_span(&name)?.start, |_| true)?;
        Some((kind, &self.view.text.string[list]))
    }

    /// Returns the span and the hover text of the symbol at `offset`.
    pub(super) fn describe_symbol(&self, offset: usize) -> Option<(Span, String)> {
        let atom = self.find_enclosing_ranges(offset).into_iter().next()?;
        let Some((kind, declaration)) = self.find_declaration(offset) else {
            let signature = find_builtin(&self.view.text.string[atom.clone()])?;
            return Some((
                atom,
                format_code_block("smt-lib", &signature.to_string()) + signature.description,
            ));
        };
        let prefix = &declaration[..declaration.floor_char_boundary(MAX_DECLARATION_LENGTH)];
        let ellipsis = if prefix.len() < declaration.len() { "…" } else { "" };
        Some((
            atom,
            format!("{}{kind:?}", format_code_block("smt-lib", &format!("{prefix}{ellipsis}"))),
        ))
    }

    pub(crate) fn get_signature_help(&self, position: Position) -> Option<SignatureHelp> {
        let (text, offset) = (&self.view.text.string, self.view.text.get_offset(position));
        // Before its `(`, the cursor is not yet in a list.
        let list = self.find_enclosing_list(offset, |list| list.start < offset)?;
        let mut elements = iter_elements(text, list);
        let head = elements.next()?;
        let signature = match self.find_declaration(head.start) {
            Some((kind, declaration)) => Signature::from_declaration(declaration, kind)?,
            None => find_builtin(&text[head])?,
        };
        let parameters = signature.parameters.as_ref()?;
        let argument_index = elements.take_while(|argument| argument.end < offset).count();
        let repeated_index = parameters.iter().position(|parameter| parameter.ends_with('…'));
        let active_index = repeated_index
            .filter(|&index| index + 1 == parameters.len())
            .map_or(argument_index, |index| index.min(argument_index));

        let mut end = 1 + signature.name.encode_utf16().count() as u32;
        let parameters = parameters.iter().map(|parameter| {
            let start = end + 1;
            end = start + parameter.encode_utf16().count() as u32;
            ParameterInformation {
                label: ParameterLabel::LabelOffsets([start, end]),
                documentation: None,
            }
        });
        let description = Some(signature.description).filter(|it| !it.is_empty());
        let information = SignatureInformation {
            label: signature.to_string(),
            documentation: description
                .map(|it| Documentation::MarkupContent(self.view.create_markup(it.into(), false))),
            parameters: Some(parameters.collect()),
            active_parameter: None,
        };
        let active_parameter = Some(active_index as u32);
        Some(SignatureHelp {
            signatures: vec![information],
            active_signature: Some(0),
            active_parameter,
        })
    }

    pub(crate) fn get_selection_range(&self, position: Position) -> SelectionRange {
        let spans = self.find_enclosing_ranges(self.view.text.get_offset(position));
        let innermost = spans.iter().take(MAX_SELECTION_DEPTH).rev().fold(None, |parent, span| {
            Some(SelectionRange {
                range: self.view.text.get_range(span),
                parent: parent.map(Box::new),
            })
        });
        innermost.unwrap_or(SelectionRange { range: Range::new(position, position), parent: None })
    }

    /// Returns quick fixes that replace the unknown name at `error` with a similar one in scope.
    pub(super) fn get_spelling_fixes(&self, error: &ScriptError) -> Vec<CodeAction> {
        let Some(span) = self.map_unedited_span(&error.range) else { return Vec::new() };
        let names =
            self.symbols.suggest_names(&self.view.text.string[span.clone()], error.range.start);
        let diagnostic =
            self.view.create_diagnostic(&span, DiagnosticSeverity::ERROR, error.message.clone());
        let create_fix = |(rank, name): (usize, String)| CodeAction {
            is_preferred: Some(rank == 0),
            ..self.view.create_quick_fix(
                format!("Change to `{name}`"),
                &diagnostic,
                TextEdit::new(diagnostic.range, name),
            )
        };
        names.into_iter().enumerate().map(create_fix).collect()
    }
}
