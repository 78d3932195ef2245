//! A read-only view of a document, with builders for the LSP values that both languages return.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use serde_json::Value;
use tower_lsp_server::ls_types::{
    CodeAction, CodeActionKind, CodeLens, Command, Diagnostic, DiagnosticSeverity, DocumentChanges,
    Hover, HoverContents, InlayHint, InlayHintLabel, InlayHintTooltip, Location, MarkupContent,
    MarkupKind, OneOf, OptionalVersionedTextDocumentIdentifier, TextDocumentEdit, TextEdit, Uri,
    WorkspaceEdit,
};

use super::language::Language;
use super::plain_text::strip_markdown;
use super::settings::{ClientFeatures, Settings};
use super::text::Text;
use analysis::job::Stop;

pub(super) const STALE_NOTE: &str = "Stale: outdated by a change to the code.";

/// The current state of a document, for rendering its results.
pub(super) struct View<'a> {
    pub uri: &'a Uri,
    pub language: Language,
    pub version: i32,
    pub path: &'a Path,
    pub text: &'a Text,
    pub settings: &'a Settings,
    pub client_features: &'a ClientFeatures,
    /// This document or one of its dependencies has unparsed edits, so every result may be stale.
    pub has_unparsed_edits: bool,
    /// A job is running or queued.
    pub busy: bool,
    pub running: bool,
    /// The reason why the last job terminated early.
    pub stop: Option<&'a Stop>,
}

pub(super) fn add_stale_suffix(text: String, stale: bool) -> String {
    if stale { text + " (stale)" } else { text }
}

impl View<'_> {
    pub(super) fn create_markup(&self, markdown: String, stale: bool) -> MarkupContent {
        let value = if stale { format!("*{STALE_NOTE}*\n\n{markdown}") } else { markdown };
        match self.client_features.supports_markdown {
            true => MarkupContent { kind: MarkupKind::Markdown, value },
            false => MarkupContent { kind: MarkupKind::PlainText, value: strip_markdown(&value) },
        }
    }

    pub(super) fn get_location(&self, span: &Range<usize>) -> Location {
        Location::new(self.uri.clone(), self.text.get_range(span))
    }

    pub(super) fn create_hover(&self, span: &Range<usize>, text: String, stale: bool) -> Hover {
        let contents = HoverContents::Markup(self.create_markup(text, stale));
        Hover { contents, range: Some(self.text.get_range(span)) }
    }

    /// Creates a lens that runs `command` with this document's URI and `detail`. It is plain text
    /// if neither the server nor the client implements `command`.
    pub(super) fn create_lens(
        &self,
        offset: usize,
        title: String,
        command: &str,
        detail: Value,
    ) -> CodeLens {
        let command = if super::commands::ALL.contains(&command)
            || self.client_features.supports_command(command)
        {
            Command::new(title, command.into(), Some(vec![self.uri.as_str().into(), detail]))
        } else {
            Command::new(title, String::new(), None)
        };
        CodeLens {
            range: self.text.get_range(&(offset..offset)),
            command: Some(command),
            data: None,
        }
    }

    pub(super) fn create_hint(
        &self,
        offset: usize,
        label: String,
        tooltip: String,
        stale: bool,
    ) -> InlayHint {
        InlayHint {
            position: self.text.get_position(offset),
            label: InlayHintLabel::String(add_stale_suffix(label, stale)),
            kind: None,
            text_edits: None,
            tooltip: Some(InlayHintTooltip::MarkupContent(self.create_markup(tooltip, stale))),
            padding_left: Some(true),
            padding_right: None,
            data: None,
        }
    }

    pub(super) fn create_diagnostic(
        &self,
        span: &Range<usize>,
        severity: DiagnosticSeverity,
        message: String,
    ) -> Diagnostic {
        let source = Some("speclens".into());
        Diagnostic::new(
            self.text.get_range(span),
            Some(severity),
            None,
            source,
            message,
            None,
            None,
        )
    }

    pub(super) fn create_edit(&self, edits: Vec<TextEdit>) -> WorkspaceEdit {
        if !self.client_features.supports_versioned_edits {
            return WorkspaceEdit::new(HashMap::from([(self.uri.clone(), edits)]));
        }
        let edit = TextDocumentEdit {
            text_document: OptionalVersionedTextDocumentIdentifier::new(
                self.uri.clone(),
                self.version,
            ),
            edits: edits.into_iter().map(OneOf::Left).collect(),
        };
        WorkspaceEdit {
            document_changes: Some(DocumentChanges::Edits(vec![edit])),
            ..Default::default()
        }
    }

    pub(super) fn create_quick_fix(
        &self,
        title: String,
        diagnostic: &Diagnostic,
        edit: TextEdit,
    ) -> CodeAction {
        let (kind, diagnostics) = (Some(CodeActionKind::QUICKFIX), Some(vec![diagnostic.clone()]));
        CodeAction { kind, diagnostics, ..self.create_action(title, vec![edit]) }
    }

    pub(super) fn create_insertion(&self, title: String, offset: usize, text: &str) -> CodeAction {
        let edit = TextEdit::new(
            self.text.get_range(&(offset..offset)),
            self.text.convert_line_endings(text),
        );
        self.create_action(title, vec![edit])
    }

    /// Creates an action that runs the server command `command` with this document's URI and
    /// `details`.
    pub(super) fn create_command(
        &self,
        title: String,
        command: &str,
        details: &[&str],
    ) -> CodeAction {
        let arguments = [self.uri.as_str()].iter().chain(details).map(|&it| it.into()).collect();
        let command = Some(Command::new(title.clone(), command.into(), Some(arguments)));
        CodeAction { title, command, kind: Some(CodeActionKind::REFACTOR), ..CodeAction::default() }
    }

    pub(super) fn create_action(&self, title: String, edits: Vec<TextEdit>) -> CodeAction {
        let (kind, edit) = (Some(CodeActionKind::REFACTOR_REWRITE), Some(self.create_edit(edits)));
        CodeAction { title, kind, edit, ..CodeAction::default() }
    }
}
