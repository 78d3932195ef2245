//! Tests of LSP details in which clients differ.

use serde_json::{Value, json};
use tower_lsp_server::ls_types::Uri;

use crate::client::{COUNTER, Client, Document, OVERDRAFT, Workspace, list, string};
use crate::rust_in_the_editor::REGISTER;

fn wait_for_summary(client: &mut Client, file: &Document) -> String {
    client.wait_for_diagnostics(file);
    string(&client.get_status(file)["summary"])
}

fn get_uri(workspace: &Workspace, name: &str) -> String {
    Uri::from_file_path(workspace.path("")).unwrap().as_str().trim_end_matches('/').to_owned()
        + "/"
        + name
}

#[test]
fn a_lone_carriage_return_ends_a_line() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let text = "(declare-fun p (Int) Bool)\r(assert (p 1))\r(assert (not (p 2)))\r(check-sat)\r";
    let mut file = client.open(&workspace.write("a.smt2", text));
    file.version += 1;
    let range =
        json!({ "start": { "line": 2, "character": 16 }, "end": { "line": 2, "character": 17 } });
    let id = json!({ "uri": file.uri, "version": file.version });
    client.notify(
        "textDocument/didChange",
        json!({ "textDocument": id, "contentChanges": [{ "range": range, "text": "1" }] }),
    );
    let diagnostics = client.wait_for_diagnostics(&file);
    assert!(string(&diagnostics[0]["message"]).starts_with("Unsafe"), "{diagnostics:?}");
    assert_eq!(diagnostics[0]["range"]["start"], json!({ "line": 2, "character": 0 }));
}

#[test]
fn the_language_id_and_the_scheme_decide_what_a_document_is() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    for (uri, language_id) in [
        ("untitled:Untitled-1".into(), "smt-lib"),
        (get_uri(&workspace, "a.smt"), ""),
        (get_uri(&workspace, "a.txt"), "smt2"),
    ] {
        let file = client.open_buffer(&uri, language_id, COUNTER);
        assert_eq!(wait_for_summary(&mut client, &file), "safe", "{uri}");
    }
    let shader = client.open_buffer(&get_uri(&workspace, "shader.rs"), "renderscript", REGISTER);
    assert_eq!(client.get_status(&shader), Value::Null);

    let untitled = client.open_buffer("untitled:Untitled-2", "rust", REGISTER);
    assert_eq!(client.wait_for_diagnostics(&untitled), [] as [Value; 0]);
    assert!(client.get_hover(&untitled, "fn ^write").contains("v1 == v2"));
}

#[test]
fn a_git_revision_does_not_replace_its_file() {
    let workspace = Workspace::new();
    workspace.write("rule.rs", "pub fn merge(_old: u8, new: u8) -> u8 { new }");
    let source = REGISTER.replace("= v;", "= rule::merge(self.value, v);") + "mod rule;";
    let mut client = workspace.server();
    let revision_uri = get_uri(&workspace, "rule.rs?HEAD").replace("file://", "git:");
    client.open_buffer(
        &revision_uri,
        "rust",
        "pub fn merge(old: u8, new: u8) -> u8 { old.max(new) }",
    );
    let file = client.open(&workspace.write("root.rs", &source));
    client.wait_for_diagnostics(&file);
    assert!(client.get_hover(&file, "fn ^write").contains("v1 == v2"));
}

#[test]
fn a_uri_with_raw_brackets_is_answered_in_the_clients_spelling() {
    let workspace = Workspace::new();
    let root_uri = get_uri(&workspace, "[id]");
    let mut client = Client::initialize(
        workspace.speclens(),
        json!({ "capabilities": {}, "rootUri": root_uri }),
    );
    let file = client.open_buffer(&format!("{root_uri}/a|100%.smt2"), "smt2", OVERDRAFT);
    let diagnostics = client.wait_for_diagnostics(&file);
    assert_eq!(diagnostics[0]["relatedInformation"][0]["location"]["uri"], file.uri);
}

#[test]
fn an_unpaired_surrogate_or_invalid_json_does_not_end_the_server() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    client.send_raw("{ not JSON");
    let file = Document {
        uri: get_uri(&workspace, "a.smt2"),
        text: "(echo \"\u{fffd} 😀 \\ud800\") (assert wrong)".into(),
        version: 1,
    };
    let item = json!({ "uri": file.uri, "languageId": "smt2", "version": 1, "text": file.text });
    let message = json!({ "jsonrpc": "2.0", "method": "textDocument/didOpen", "params": { "textDocument": item } });
    client.send_raw(
        &message.to_string().replace('\u{fffd}', "\\ud83d").replace('😀', "\\ud83d\\ude00"),
    );
    assert_eq!(file.slice(&client.wait_for_diagnostics(&file)[0]["range"]), "wrong");
    assert!(client.read_log().contains("WARN ignored a message"));
}

#[test]
fn settings_are_requested_before_the_first_job_and_after_a_change() {
    let workspace = Workspace::new();
    let capabilities = json!({ "workspace": { "configuration": true } });
    let mut client =
        Client::initialize(workspace.speclens(), json!({ "capabilities": capabilities }));
    client.configuration = json!({ "learn": { "when": "request" } });
    let file = client.open(&workspace.write("register.rs", REGISTER));
    assert_eq!(wait_for_summary(&mut client, &file), "not learned");

    let script = client.open(&workspace.write("a.smt2", COUNTER));
    client.wait_for_diagnostics(&script);
    assert!(!client.get_hints(&script).is_empty());
    client.configuration = json!({ "hints": { "maxLength": 0 } });
    client.notify("workspace/didChangeConfiguration", json!({ "settings": null }));
    crate::client::wait_until("the new setting", || {
        client.get_hints(&script).is_empty().then_some(())
    });
    assert!(client.read_log().contains("INFO job 1 finished in"), "{}", client.read_log());
}

#[test]
fn plain_text_versioned_edits_and_action_filters_are_honoured() {
    let workspace = Workspace::new();
    let capabilities = json!({
        "textDocument": { "hover": { "contentFormat": ["plaintext"] } },
        "workspace": { "workspaceEdit": { "documentChanges": true } },
    });
    let mut client =
        Client::initialize(workspace.speclens(), json!({ "capabilities": capabilities }));
    let text = "(declare-fun p_* (Int) Bool)(assert (p_* 7))\n(assert (forall ((x Int)) (=> (p_* x) (= x 7))))(check-sat)";
    let mut file = client.open(&workspace.write("a.smt2", text));
    client.edit(&mut file, 0..0, " ");
    client.wait_for_diagnostics(&file);
    let hover = client.request("textDocument/hover", file.create_position_params("p_*"));
    assert_eq!(
        hover["contents"],
        json!({ "kind": "plaintext", "value": "Invariant of p_*(x), proved:\n\nx == 7" })
    );

    let mut request_actions = |only: &str| {
        let range = json!({ "start": file.find_position("check-sat"), "end": file.find_position("check-sat") });
        let params = json!({ "textDocument": file.id(), "range": range, "context": { "diagnostics": [], "only": [only] } });
        list(client.request("textDocument/codeAction", params))
    };
    assert_eq!(
        ["quickfix", "refac", "refactor.rewrite", "refactor"].map(|it| request_actions(it).len()),
        [0, 0, 2, 3]
    );
    let edit = &request_actions("refactor")[0]["edit"];
    assert_eq!(
        edit["documentChanges"][0]["textDocument"],
        json!({ "uri": file.uri, "version": 2 })
    );
}

#[test]
fn semantic_tokens_cover_a_long_file() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let file = client.open(
        &workspace
            .write("a.smt2", &format!("(declare-fun p () Bool)\n{}", "(assert p)\n".repeat(6000))),
    );
    let tokens =
        client.request("textDocument/semanticTokens/full", json!({ "textDocument": file.id() }));
    assert_eq!(list(tokens["data"].clone()).len(), 5 * 6001);
}
