//! Converts the results of `smtlib::navigation` to LSP.

use smtlib::navigation::{Item, Mention, SymbolKind as Kind, Symbols};
use tower_lsp_server::ls_types::*;

use crate::server::position_mapping::PositionMapping;
use crate::server::view::View;

// Clients request these lists after every keystroke, so they are truncated for large generated
// files.
const MAX_HIGHLIGHT_COUNT: usize = 500;
const MAX_FOLD_COUNT: usize = 2000;
const MAX_COMPLETION_COUNT: usize = 200;

const TOKEN_TYPES: [(Kind, SemanticTokenType); 6] = [
    (Kind::Predicate, SemanticTokenType::FUNCTION),
    (Kind::Function, SemanticTokenType::METHOD),
    (Kind::Variable, SemanticTokenType::VARIABLE),
    (Kind::Sort, SemanticTokenType::TYPE),
    (Kind::Constructor, SemanticTokenType::ENUM_MEMBER),
    (Kind::Selector, SemanticTokenType::PROPERTY),
];

pub(crate) fn create_token_legend() -> SemanticTokensLegend {
    SemanticTokensLegend {
        token_types: TOKEN_TYPES.map(|(_, token_type)| token_type).into(),
        token_modifiers: vec![SemanticTokenModifier::DECLARATION],
    }
}

pub(super) fn get_lsp_kinds(kind: Kind) -> (SymbolKind, CompletionItemKind) {
    match kind {
        Kind::Predicate => (SymbolKind::FUNCTION, CompletionItemKind::FUNCTION),
        Kind::Function => (SymbolKind::METHOD, CompletionItemKind::METHOD),
        Kind::Variable => (SymbolKind::VARIABLE, CompletionItemKind::VARIABLE),
        Kind::Sort => (SymbolKind::STRUCT, CompletionItemKind::STRUCT),
        Kind::Constructor => (SymbolKind::ENUM_MEMBER, CompletionItemKind::ENUM_MEMBER),
        Kind::Selector => (SymbolKind::FIELD, CompletionItemKind::FIELD),
        Kind::Clause => (SymbolKind::BOOLEAN, CompletionItemKind::KEYWORD),
        Kind::Check | Kind::Keyword => (SymbolKind::EVENT, CompletionItemKind::KEYWORD),
        Kind::Operator => (SymbolKind::OPERATOR, CompletionItemKind::OPERATOR),
    }
}

/// The symbols of a parsed text, and the mapping from that text to the one in `view`.
pub(crate) struct Navigation<'a> {
    pub(super) symbols: &'a Symbols,
    pub(super) position_mapping: &'a PositionMapping,
    pub(super) view: &'a View<'a>,
}

type Span = std::ops::Range<usize>;

impl Navigation<'_> {
    /// Whether the text is unchanged since the parse, which a rename requires.
    pub(crate) fn is_exact(&self) -> bool {
        self.position_mapping.is_empty()
    }

    fn map_range(&self, old: &Span) -> Option<Range> {
        Some(self.view.text.get_range(&self.position_mapping.map_to_current(old)?))
    }

    /// Maps the span `name` to the current text. Returns `None` if the name was edited.
    pub(super) fn map_unedited_span(&self, name: &Span) -> Option<Span> {
        self.position_mapping
            .map_to_current(name)
            .filter(|_| !self.position_mapping.intersects_edit(name))
    }

    /// Returns the offset in the parsed text of the name at `position`.
    pub(super) fn find_original_offset(&self, position: Position) -> Option<usize> {
        let offset = self.position_mapping.map_to_original(self.view.text.get_offset(position));
        self.map_unedited_span(&self.symbols.name_at(offset)?).map(|_| offset)
    }

    pub(crate) fn get_symbols(&self) -> Vec<DocumentSymbol> {
        #[expect(deprecated, reason = "the field has to be named")]
        let symbol = |item: &Item| {
            Some(DocumentSymbol {
                name: item.name.clone(),
                detail: Some(item.detail.clone()),
                kind: get_lsp_kinds(item.kind).0,
                range: self.map_range(&item.range)?,
                selection_range: self.map_range(&item.name_range)?,
                tags: None,
                deprecated: None,
                children: None,
            })
        };
        self.symbols.outline().iter().filter_map(symbol).collect()
    }

    pub(crate) fn get_name_range(&self, position: Position) -> Option<Range> {
        Some(self.view.text.get_range(&self.symbols.name_at(self.view.text.get_offset(position))?))
    }

    pub(crate) fn get_definition(&self, position: Position) -> Option<Location> {
        Some(self.view.get_location(
            &self.map_unedited_span(
                &self.symbols.definition(self.find_original_offset(position)?)?,
            )?,
        ))
    }

    fn find_occurrences(&self, position: Position) -> impl Iterator<Item = Mention> {
        let candidates = self
            .find_original_offset(position)
            .into_iter()
            .flat_map(|offset| self.symbols.references(offset));
        candidates
            .filter_map(|it| Some(Mention { range: self.map_unedited_span(&it.range)?, ..it }))
    }

    pub(crate) fn get_references(
        &self,
        position: Position,
        with_declaration: bool,
    ) -> Vec<Location> {
        let requested =
            self.find_occurrences(position).filter(|it| with_declaration || !it.is_declaration);
        requested.map(|it| self.view.get_location(&it.range)).collect()
    }

    pub(crate) fn get_highlights(&self, position: Position) -> Vec<DocumentHighlight> {
        let ranges = self
            .find_occurrences(position)
            .take(MAX_HIGHLIGHT_COUNT)
            .map(|it| self.view.text.get_range(&it.range));
        ranges.map(|range| DocumentHighlight { range, kind: None }).collect()
    }

    pub(crate) fn rename(&self, position: Position, name: &str) -> Result<WorkspaceEdit, String> {
        let edits = self.symbols.rename(self.view.text.get_offset(position), name)?.into_iter();
        let edits = edits.map(|(span, name)| TextEdit::new(self.view.text.get_range(&span), name));
        Ok(self.view.create_edit(edits.collect()))
    }

    pub(crate) fn get_completions(&self, position: Position) -> CompletionList {
        let (text, offset) = (self.view.text, self.view.text.get_offset(position));
        let is_delimiter = |c: char| c.is_whitespace() || "();\"".contains(c);
        let typed = text.string[..offset].rsplit(is_delimiter).next().unwrap_or_default();
        // Clients define word boundaries differently, and some insert the closing `|`
        // automatically.
        let closing_bar =
            usize::from(typed.starts_with('|') && text.string[offset..].starts_with('|'));
        let replaced = text.get_range(&(offset - typed.len()..offset + closing_bar));

        let mut candidates =
            self.symbols.completions(self.position_mapping.map_to_original(offset));
        let is_incomplete = candidates.len() > MAX_COMPLETION_COUNT;
        candidates.retain(|completion| !is_incomplete || completion.text.contains(typed));
        let items = candidates.into_iter().take(MAX_COMPLETION_COUNT).enumerate().map(
            |(rank, completion)| CompletionItem {
                kind: Some(get_lsp_kinds(completion.kind).1),
                sort_text: Some(format!("{rank:03}")),
                text_edit: Some(TextEdit::new(replaced, completion.text.clone()).into()),
                ..CompletionItem::new_simple(completion.text, completion.detail)
            },
        );
        CompletionList { is_incomplete, items: items.collect() }
    }

    pub(crate) fn get_folds(&self) -> Vec<FoldingRange> {
        let folds = self
            .symbols
            .folds()
            .iter()
            .take(MAX_FOLD_COUNT)
            .filter_map(|span| self.position_mapping.map_to_current(span))
            .map(|span| {
                let Range { start, end } = self.view.text.get_range(&span);
                let is_comment = self.view.text.string[span].starts_with(';');
                let kind = is_comment.then_some(FoldingRangeKind::Comment);
                FoldingRange {
                    start_line: start.line,
                    end_line: end.line,
                    kind,
                    ..Default::default()
                }
            });
        folds.collect()
    }

    pub(crate) fn get_tokens(&self, requested_range: Option<Range>) -> SemanticTokens {
        let text = self.view.text;
        let span = requested_range.map_or(0..text.string.len(), |range| text.get_span(range));
        let span = self.position_mapping.map_to_original(span.start)
            ..self.position_mapping.map_to_original(span.end);
        let mut last = Position::default();
        let tokens = self.symbols.mentions(span).filter_map(|mention| {
            // A quoted name can span lines, and a token cannot.
            let Range { start, end } = text.get_range(&self.map_unedited_span(&mention.range)?);
            let length = (start.line == end.line).then(|| end.character - start.character)?;
            let token_type = TOKEN_TYPES.iter().position(|(kind, _)| *kind == mention.kind)? as u32;
            let previous = std::mem::replace(&mut last, start);
            let delta_line = start.line - previous.line;
            let delta_start =
                start.character - if delta_line == 0 { previous.character } else { 0 };
            let token_modifiers_bitset = mention.is_declaration.into();
            Some(SemanticToken {
                delta_line,
                delta_start,
                length,
                token_type,
                token_modifiers_bitset,
            })
        });
        SemanticTokens { result_id: None, data: tokens.collect() }
    }
}
