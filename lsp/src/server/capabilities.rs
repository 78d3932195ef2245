//! Server capabilities. For Rust the server offers only features that rust-analyzer lacks, so the
//! SMT-LIB language features are registered for SMT-LIB documents alone if the client supports
//! dynamic registration.

use serde_json::{Value, json};
use tower_lsp_server::ls_types::{ClientCapabilities, Registration, ServerCapabilities};

use super::language::SMT_LANGUAGE_IDS;
use super::{commands, smt};

/// Returns each SMT-LIB feature's method name, which is also its client capability name, its server
/// capability name, and its options.
fn list_language_features() -> [(&'static str, &'static str, Value); 11] {
    let tokens = json!({ "legend": smt::create_token_legend(), "range": true, "full": true });
    [
        ("documentSymbol", "documentSymbolProvider", json!({})),
        ("definition", "definitionProvider", json!({})),
        ("references", "referencesProvider", json!({})),
        ("documentHighlight", "documentHighlightProvider", json!({})),
        ("rename", "renameProvider", json!({ "prepareProvider": true })),
        ("completion", "completionProvider", json!({})),
        (
            "signatureHelp",
            "signatureHelpProvider",
            json!({ "triggerCharacters": [" "], "retriggerCharacters": [")"] }),
        ),
        ("formatting", "documentFormattingProvider", json!({})),
        ("selectionRange", "selectionRangeProvider", json!({})),
        ("foldingRange", "foldingRangeProvider", json!({})),
        ("semanticTokens", "semanticTokensProvider", tokens),
    ]
}

/// Returns the capabilities for the `initialize` response, and those to register dynamically.
pub(super) fn negotiate_capabilities(
    client: &ClientCapabilities,
) -> (ServerCapabilities, Vec<Registration>) {
    let mut static_capabilities = json!({
        "textDocumentSync": { "openClose": true, "change": 2, "save": true },
        "hoverProvider": true,
        "codeLensProvider": {},
        "inlayHintProvider": true,
        "codeActionProvider": { "codeActionKinds": ["quickfix", "refactor", "refactor.extract", "refactor.rewrite"] },
        "workspaceSymbolProvider": true,
        "executeCommandProvider": { "commands": commands::ALL },
    });
    let mut registrations = Vec::new();
    if json!(client.workspace)["didChangeConfiguration"]["dynamicRegistration"] == true {
        let (id, method) = ("configuration".into(), "workspace/didChangeConfiguration".into());
        registrations.push(Registration { id, method, register_options: None });
    }
    let client = json!(client.text_document);
    let languages = SMT_LANGUAGE_IDS.iter().map(|id| json!({ "language": id }));
    let selector: Value = languages.chain([json!({ "pattern": "**/*.{smt2,smt}" })]).collect();
    for (feature, provider, mut options) in list_language_features() {
        if client[feature]["dynamicRegistration"] == true {
            options["documentSelector"] = selector.clone();
            // This client requests only the visible range, which bounds the cost on large files.
            if options["range"] == true && client[feature]["requests"]["range"] == true {
                options["full"] = false.into();
            }
            let (id, method) = (feature.into(), format!("textDocument/{feature}"));
            registrations.push(Registration { id, method, register_options: Some(options) });
        } else {
            static_capabilities[provider] = options;
        }
    }
    (
        serde_json::from_value(static_capabilities).expect("the protocol has these capabilities"),
        registrations,
    )
}
