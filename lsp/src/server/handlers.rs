//! LSP request and notification handlers. Handlers interleave at each `await`, so those that modify
//! a document do so before their first `await`.

use std::time::Duration;

use serde_json::Value;
use tower_lsp_server::LanguageServer;
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::*;

use super::document::{Document, get_file_path};
use super::language::{Analysis, Language};
use super::settings::ClientFeatures;
use super::smt::{Navigation, SymbolSearch};
use super::view::View;
use super::{Server, capabilities, run_on_thread};

/// The maximum text size in bytes for which a request waits for the parse, which takes a few
/// milliseconds.
pub(super) const MAX_BLOCKING_PARSE_SIZE: usize = 16 << 10;

const CONFIGURATION_TIMEOUT: Duration = Duration::from_secs(10);

impl LanguageServer for Server {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let options = params.initialization_options.unwrap_or_default();
        let (capabilities, registrations) =
            capabilities::negotiate_capabilities(&params.capabilities);
        let client_name = params.client_info.map_or("an unnamed client".into(), |it| it.name);
        tracing::info!("speclens {} is serving {client_name}", env!("CARGO_PKG_VERSION"));
        #[expect(deprecated, reason = "clients without workspace folders only send `rootUri`")]
        let roots = params.workspace_folders.map_or(Vec::from_iter(params.root_uri), |folders| {
            folders.into_iter().map(|it| it.uri).collect()
        });
        self.with_workspace(|workspace| {
            workspace.roots = roots.iter().filter_map(get_file_path).collect();
            workspace.client_features =
                ClientFeatures::from_capabilities(params.capabilities, &options);
            workspace.is_configuration_pending =
                workspace.client_features.supports_configuration_requests;
            workspace.registrations = registrations;
        });
        self.configure(&options).await;
        tokio::spawn(self.clone().run_scheduler());
        let version = Some(env!("CARGO_PKG_VERSION").into());
        let server_info = Some(ServerInfo { name: "speclens".into(), version });
        Ok(InitializeResult { capabilities, server_info, ..Default::default() })
    }

    async fn initialized(&self, _: InitializedParams) {
        std::thread::spawn(analysis::cache::prune);
        tokio::spawn(self.clone().request_configuration());
        let registrations =
            self.with_workspace(|workspace| std::mem::take(&mut workspace.registrations));
        if !registrations.is_empty() {
            let client = self.client.clone();
            tokio::spawn(async move { client.register_capability(registrations).await });
        }
    }

    async fn shutdown(&self) -> Result<()> {
        self.update_workspace(|workspace| {
            workspace.cancel_all();
            workspace.documents.clear();
        });
        Ok(())
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.configure(&params.settings).await;
        // Clients that expect `workspace/configuration` send an empty notification.
        if params.settings.as_object().is_none_or(serde_json::Map::is_empty) {
            tokio::spawn(self.clone().request_configuration());
        }
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.update_workspace(|workspace| workspace.open(params.text_document));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.update_workspace(|workspace| {
            let document = workspace.documents.get_mut(&params.text_document.uri)?;
            document.edit(params.text_document.version, params.content_changes);
            let path = document.path.clone();
            workspace
                .documents
                .values_mut()
                .filter(|it| it.depends_on(&path))
                .for_each(Document::clear_save_trigger);
            Some(())
        });
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        let Some(path) = get_file_path(&params.text_document.uri) else { return };
        self.update_workspace(|workspace| workspace.handle_file_change(&path));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.update_workspace(|workspace| workspace.close(&params.text_document.uri));
        self.shared.parse_finished.notify_waiters();
    }

    async fn did_change_watched_files(&self, params: DidChangeWatchedFilesParams) {
        for path in params.changes.iter().filter_map(|change| get_file_path(&change.uri)) {
            self.update_workspace(|workspace| workspace.handle_file_change(&path));
        }
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        self.dispatch_command(params).await
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let cursor = params.text_document_position_params;
        self.wait_for_parse(&cursor.text_document.uri, MAX_BLOCKING_PARSE_SIZE).await;
        Ok(self.update_workspace(|workspace| {
            workspace.get_hover(&cursor.text_document.uri, cursor.position)
        }))
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        Ok(self
            .query_analysis(&params.text_document.uri, |analysis, view| {
                Some(analysis.get_lenses(view))
            })
            .await)
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        let hints = self.query_analysis(&params.text_document.uri, |analysis, view| {
            let requested = view.settings.hints.max_length > 0;
            requested.then(|| analysis.get_hints(view, view.text.get_span(params.range)))
        });
        Ok(hints.await)
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let actions = self.query_analysis(&params.text_document.uri, |analysis, view| {
            let actions = analysis.get_actions(view, view.text.get_span(params.range));
            let is_requested = |action: &CodeAction| {
                let kind = format!("{}.", action.kind.as_ref().map_or("", CodeActionKind::as_str));
                let is_subkind_of = |it: &CodeActionKind| {
                    it.as_str().is_empty() || kind.starts_with(&format!("{}.", it.as_str()))
                };
                params.context.only.as_ref().is_none_or(|kinds| kinds.iter().any(is_subkind_of))
            };
            Some(actions.into_iter().filter(is_requested).map(Into::into).collect())
        });
        Ok(actions.await)
    }

    async fn document_symbol(
        &self,
        params: DocumentSymbolParams,
    ) -> Result<Option<DocumentSymbolResponse>> {
        self.navigate(&params.text_document.uri, |it| Some(it.get_symbols().into())).await
    }

    async fn goto_definition(
        &self,
        params: GotoDefinitionParams,
    ) -> Result<Option<GotoDefinitionResponse>> {
        let cursor = params.text_document_position_params;
        self.navigate(&cursor.text_document.uri, |it| {
            Some(it.get_definition(cursor.position)?.into())
        })
        .await
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        let (cursor, with_declaration) =
            (params.text_document_position, params.context.include_declaration);
        self.navigate(&cursor.text_document.uri, |it| {
            Some(it.get_references(cursor.position, with_declaration))
        })
        .await
    }

    async fn document_highlight(
        &self,
        params: DocumentHighlightParams,
    ) -> Result<Option<Vec<DocumentHighlight>>> {
        let cursor = params.text_document_position_params;
        self.navigate(&cursor.text_document.uri, |it| Some(it.get_highlights(cursor.position)))
            .await
    }

    async fn prepare_rename(
        &self,
        cursor: TextDocumentPositionParams,
    ) -> Result<Option<PrepareRenameResponse>> {
        let name = self
            .navigate_exactly(&cursor.text_document.uri, |it| it.get_name_range(cursor.position))
            .await?;
        Ok(name.map(PrepareRenameResponse::Range))
    }

    async fn rename(&self, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
        let cursor = params.text_document_position;
        let edit = self.navigate_exactly(&cursor.text_document.uri, |it| {
            Some(it.rename(cursor.position, &params.new_name))
        });
        edit.await?.transpose().map_err(Error::invalid_params)
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        let cursor = params.text_document_position;
        self.navigate(&cursor.text_document.uri, |it| {
            Some(CompletionResponse::List(it.get_completions(cursor.position)))
        })
        .await
    }

    async fn signature_help(&self, params: SignatureHelpParams) -> Result<Option<SignatureHelp>> {
        let cursor = params.text_document_position_params;
        self.navigate(&cursor.text_document.uri, |it| it.get_signature_help(cursor.position)).await
    }

    async fn selection_range(
        &self,
        params: SelectionRangeParams,
    ) -> Result<Option<Vec<SelectionRange>>> {
        self.navigate(&params.text_document.uri, |it| {
            Some(
                params.positions.iter().map(|&position| it.get_selection_range(position)).collect(),
            )
        })
        .await
    }

    /// A script with a syntax error is left as it is.
    async fn formatting(&self, params: DocumentFormattingParams) -> Result<Option<Vec<TextEdit>>> {
        let get_snapshot = || {
            self.with_workspace(|workspace| {
                let document = workspace
                    .documents
                    .get(&params.text_document.uri)
                    .filter(|it| it.language == Language::Smt)?;
                let text = &document.text;
                Some((
                    document.version,
                    text.string.clone(),
                    text.get_range(&(0..text.string.len())),
                ))
            })
        };
        let Some((version, text, range)) = get_snapshot() else { return Ok(None) };
        let format = move || {
            smtlib::format::format_script(&text).ok().filter(|formatted| *formatted != *text)
        };
        let formatted = run_on_thread(format).await.map_err(|_| Error::internal_error())?;
        match get_snapshot().is_some_and(|(current_version, ..)| current_version == version) {
            true => {
                Ok(Some(Vec::from_iter(formatted.map(|formatted| TextEdit::new(range, formatted)))))
            }
            false => Err(Error::content_modified()),
        }
    }

    async fn symbol(
        &self,
        params: WorkspaceSymbolParams,
    ) -> Result<Option<WorkspaceSymbolResponse>> {
        let (roots, open_scripts) = self.with_workspace(|workspace| {
            let scripts = workspace.documents.values().filter(|it| it.language == Language::Smt);
            let scripts =
                scripts.map(|it| (it.uri.clone(), it.path.clone(), it.text.string.clone()));
            (workspace.roots.clone(), scripts.collect())
        });
        let search = SymbolSearch { query: params.query, roots, open_scripts };
        Ok(run_on_thread(|| search.run()).await.ok().map(WorkspaceSymbolResponse::Flat))
    }

    async fn folding_range(&self, params: FoldingRangeParams) -> Result<Option<Vec<FoldingRange>>> {
        self.navigate(&params.text_document.uri, |it| Some(it.get_folds())).await
    }

    async fn semantic_tokens_full(
        &self,
        params: SemanticTokensParams,
    ) -> Result<Option<SemanticTokensResult>> {
        self.navigate(&params.text_document.uri, |it| Some(it.get_tokens(None).into())).await
    }

    async fn semantic_tokens_range(
        &self,
        params: SemanticTokensRangeParams,
    ) -> Result<Option<SemanticTokensRangeResult>> {
        self.navigate(&params.text_document.uri, |it| {
            Some(it.get_tokens(Some(params.range)).into())
        })
        .await
    }
}

impl Server {
    pub(super) async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        self.update_workspace(|workspace| {
            let document = workspace.documents.values_mut().find(|document| {
                document
                    .get_running_job()
                    .is_some_and(|running| running.get_progress_token() == params.token)
            });
            document.map(|document| document.cancel())
        });
    }

    /// Applies the client's `speclens` section, if the client supports `workspace/configuration`.
    async fn request_configuration(self) {
        if !self
            .with_workspace(|workspace| workspace.client_features.supports_configuration_requests)
        {
            return;
        }
        let item = ConfigurationItem { scope_uri: None, section: Some("speclens".into()) };
        match tokio::time::timeout(CONFIGURATION_TIMEOUT, self.client.configuration(vec![item]))
            .await
        {
            Ok(Ok(sections)) => self.configure(sections.first().unwrap_or_default()).await,
            response => tracing::warn!("workspace/configuration failed: {response:?}"),
        }
        self.update_workspace(|workspace| workspace.is_configuration_pending = false);
    }

    async fn configure(&self, value: &Value) {
        let Some((settings, error_messages)) =
            self.with_workspace(|workspace| workspace.raw_settings.update(value))
        else {
            return;
        };
        self.update_workspace(|workspace| workspace.configure(settings));
        if !error_messages.is_empty() {
            let message =
                format!("speclens ignores invalid settings. {}", error_messages.join(" "));
            self.client.show_message(MessageType::WARNING, message).await;
        }
    }

    /// Queries the current analysis. For a large text, its outline may precede the latest edits.
    pub(super) async fn query_analysis<T>(
        &self,
        uri: &Uri,
        query: impl FnOnce(&dyn Analysis, &View) -> Option<T>,
    ) -> Option<T> {
        self.wait_for_parse(uri, MAX_BLOCKING_PARSE_SIZE).await;
        self.update_workspace(|workspace| workspace.query_analysis(uri, query))
    }

    /// Queries the latest outline, which for a large text may precede the latest edits.
    async fn navigate<T>(
        &self,
        uri: &Uri,
        query: impl FnOnce(Navigation) -> Option<T>,
    ) -> Result<Option<T>> {
        let has_outline = self.with_workspace(|workspace| {
            workspace
                .query_analysis(uri, |analysis, view| Some(analysis.get_navigation(view).is_some()))
        });
        if has_outline != Some(true) {
            return self.navigate_exactly(uri, query).await;
        }
        Ok(self.query_analysis(uri, |analysis, view| query(analysis.get_navigation(view)?)).await)
    }

    /// Queries the outline of the exact text version that the request refers to.
    async fn navigate_exactly<T>(
        &self,
        uri: &Uri,
        query: impl FnOnce(Navigation) -> Option<T>,
    ) -> Result<Option<T>> {
        let edited_at = || self.with_workspace(|workspace| workspace.documents.get(uri)?.edited_at);
        let before = edited_at();
        self.wait_for_parse(uri, usize::MAX).await;
        if edited_at() != before {
            return Err(Error::content_modified());
        }
        Ok(self.update_workspace(|workspace| {
            workspace.query_analysis(uri, |analysis, view| {
                query(analysis.get_navigation(view).filter(Navigation::is_exact)?)
            })
        }))
    }

    async fn wait_for_parse(&self, uri: &Uri, max_size: usize) {
        loop {
            let parse_finished = self.shared.parse_finished.notified();
            let is_pending = self.with_workspace(|workspace| {
                workspace.find_unparsed_inputs(uri).any(|it| it.text.string.len() <= max_size)
            });
            if !is_pending {
                return;
            }
            parse_finished.await;
        }
    }
}
