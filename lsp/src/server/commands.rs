//! `workspace/executeCommand`. The first argument of each command is a document's URI.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp_server::jsonrpc::{self, Error};
use tower_lsp_server::ls_types::{ExecuteCommandParams, MessageType, ShowDocumentParams, Uri};

use super::language::{AnalysisTrigger, Language};
use super::workspace::Workspace;
use super::{Server, run_on_thread};

pub(super) const RELEARN: &str = "speclens.relearn";
pub(super) const RECHECK: &str = "speclens.recheck";
pub(super) const OPEN_OBLIGATION: &str = "speclens.openObligation";
const CANCEL: &str = "speclens.cancel";
const STATUS: &str = "speclens.status";
const MATRIX: &str = "speclens.matrix";
const COUNTEREXAMPLE: &str = "speclens.counterexample";
pub(super) const ALL: &[&str] =
    &[RELEARN, RECHECK, OPEN_OBLIGATION, CANCEL, STATUS, MATRIX, COUNTEREXAMPLE];

/// Commands that a client implements itself if it lists them in `clientCommands`.
pub(super) const SHOW_MATRIX: &str = "speclens.showMatrix";
pub(super) const SHOW_COUNTEREXAMPLE: &str = "speclens.showCounterexample";
pub(super) const REVEAL_LOCATION: &str = "speclens.revealLocation";

impl Server {
    pub(super) async fn dispatch_command(
        &self,
        params: ExecuteCommandParams,
    ) -> jsonrpc::Result<Option<Value>> {
        let arguments = Value::Array(params.arguments);
        let uri = Uri::deserialize(&arguments[0])
            .map_err(|_| Error::invalid_params("the first argument must be a document's URI"));
        let detail = &arguments[1];
        match params.command.as_str() {
            RELEARN | RECHECK => {
                let uri = uri?;
                let started = self.update_workspace(|workspace| {
                    let document = workspace.focus_document(&uri)?;
                    document.trigger =
                        Some(AnalysisTrigger::Requested(detail.as_str().map(String::from)));
                    document.queue_job(Duration::ZERO);
                    Some(None)
                });
                started.ok_or_else(|| {
                    Error::invalid_params("the URI is not an open Rust or SMT-LIB document")
                })
            }
            OPEN_OBLIGATION => {
                let names = Vec::<String>::deserialize(&arguments).unwrap_or_default();
                let file = self.write_obligation(&uri?, names.get(1..).unwrap_or_default()).await;
                let file = file.map_err(Error::invalid_params)?;
                tokio::spawn(self.clone().show_obligation(file.clone()));
                Ok(Some(json!(file)))
            }
            CANCEL => {
                self.update_workspace(Workspace::cancel_all);
                Ok(None)
            }
            STATUS => uri.map(|uri| self.update_workspace(|workspace| get_status(workspace, &uri))),
            command @ (MATRIX | COUNTEREXAMPLE) => {
                let language = if command == MATRIX { Language::Rust } else { Language::Smt };
                let uri = uri?;
                let table = self.query_analysis(&uri, |analysis, view| {
                    (view.language == language).then(|| analysis.get_view_data(view, detail))?
                });
                Ok(table.await)
            }
            other => Err(Error::invalid_params(format!("unknown command `{other}`"))),
        }
    }

    async fn write_obligation(&self, uri: &Uri, names: &[String]) -> Result<Uri, String> {
        let obligation = self.with_workspace(|workspace| {
            workspace
                .with_job_context(uri, |analysis, context| analysis.get_obligation(context, names))
        });
        let obligation = obligation.ok_or("this pair has no current result")?;
        let path =
            run_on_thread(|| obligation.write()).await.map_err(|stop| stop.to_string())??;
        Uri::from_file_path(&path).ok_or_else(|| format!("{} has no URI", path.display()))
    }

    async fn show_obligation(self, uri: Uri) {
        let message = format!("The proof obligation is in {}", uri.as_str());
        let params =
            ShowDocumentParams { uri, external: None, take_focus: Some(true), selection: None };
        let can_show =
            self.with_workspace(|workspace| workspace.client_features.supports_show_document);
        if !(can_show && self.client.show_document(params).await == Ok(true)) {
            self.client.show_message(MessageType::INFO, message).await;
        }
    }
}

fn get_status(workspace: &mut Workspace, uri: &Uri) -> Option<Value> {
    let is_unpublished = workspace.focus_document(uri)?.publish_at.is_some();
    workspace.query_analysis(uri, |analysis, view| {
        Some(json!({
            "summary": analysis.get_summary(view),
            "busy": view.busy || is_unpublished,
            "problem": view.stop.map(ToString::to_string).or_else(|| analysis.describe_problem(view)),
        }))
    })
}
