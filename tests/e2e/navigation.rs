//! Tests of SMT-LIB navigation features.

use serde_json::{Value, json};

use crate::client::{Client, Document, Workspace, list, string};

const SCRIPT: &str = "\
(declare-fun größe (Int) Bool)
(define-fun next ((x Int)) Int (+ x 1))
(assert (forall ((x Int) (y Int))
  (=> (and (größe x) (let ((x (next x))) (= y x)))
      (größe y))))
(check-sat)
";

fn open_script() -> (Workspace, Client, Document) {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let file = client.open(&workspace.write("script.smt2", SCRIPT));
    (workspace, client, file)
}

fn add_field(mut params: Value, key: &str, value: Value) -> Value {
    params[key] = value;
    params
}

#[test]
fn names_resolve_to_their_own_binding() {
    let (_workspace, mut client, file) = open_script();
    let definition =
        client.request("textDocument/definition", file.create_position_params("(= y ^x)"));
    assert_eq!(definition["range"]["start"], file.find_position("(let ((^x"));

    let params = add_field(
        file.create_position_params("(größe ^x)"),
        "context",
        json!({ "includeDeclaration": true }),
    );
    let references = list(client.request("textDocument/references", params));
    let starts: Vec<_> = references.iter().map(|it| it["range"]["start"].clone()).collect();
    assert_eq!(
        starts,
        ["forall ((^x", "(größe ^x", "(next ^x"].map(|needle| file.find_position(needle))
    );
}

#[test]
fn renaming_changes_every_use_and_never_the_meaning() {
    let (_workspace, mut client, file) = open_script();
    let mut rename = |needle: &str, name: &str| {
        let params = add_field(file.create_position_params(needle), "newName", name.into());
        client
            .try_request("textDocument/rename", params)
            .map(|edit| file.apply_workspace_edit(&edit))
    };
    assert_eq!(rename("(^größe y", "size").unwrap(), SCRIPT.replace("größe", "size"));
    assert!(rename("(^y Int", "x").is_err());
    assert!(rename("(^größe y", "next").is_err());
}

#[test]
fn outline_folding_completion_and_tokens() {
    let (_workspace, mut client, file) = open_script();
    let document_params = json!({ "textDocument": file.id() });
    let symbols = list(client.request("textDocument/documentSymbol", document_params.clone()));
    assert_eq!(file.slice(&symbols[0]["selectionRange"]), "größe");
    assert_eq!(symbols[1]["name"], "next");

    let folds = client.request("textDocument/foldingRange", document_params.clone());
    assert_eq!((&folds[0]["startLine"], &folds[0]["endLine"]), (&json!(2), &json!(4)));

    let items =
        list(client.request("textDocument/completion", file.create_position_params("(größe ^y"))["items"].clone());
    let labels: Vec<_> = items.iter().map(|item| string(&item["label"])).collect();
    assert!(["x", "y", "next", "|größe|", "and"].iter().all(|it| labels.contains(&it.to_string())));

    let tokens =
        list(client.request("textDocument/semanticTokens/full", document_params)["data"].clone());
    let (mut line, mut column, mut words) = (0, 0, Vec::new());
    for token in tokens.chunks(5) {
        let [delta_line, delta_start, length] =
            [0, 1, 2].map(|field| token[field].as_u64().unwrap());
        (line, column) =
            (line + delta_line, if delta_line == 0 { column + delta_start } else { delta_start });
        let create_position = |character| json!({ "line": line, "character": character });
        words.push(file.slice(
            &json!({ "start": create_position(column), "end": create_position(column + length) }),
        ));
    }
    assert_eq!(words.iter().filter(|word| **word == "größe").count(), 3);
}

/// Parsing this file is slow, so a response may be based on the text before or after the edit.
#[test]
fn large_files_map_names_through_edits_and_skip_edited_names() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let large = SCRIPT.replace("(check-sat)", &"(assert (größe 0))\n".repeat(20_000));
    let mut file = client.open(&workspace.write("large.smt2", &large));
    client.wait_for_diagnostics(&file);
    client.edit(&mut file, 0..0, "; A remark.\n");
    client.replace(&mut file, "(next x)", "(next xy)");
    let definition =
        client.request("textDocument/definition", file.create_position_params("(= y ^x)"));
    assert_eq!(definition["range"]["start"], file.find_position("(let ((^x"));
    assert!(
        client
            .request("textDocument/definition", file.create_position_params("(next ^xy"))
            .is_null()
    );
}

#[test]
fn variables_sorts_and_built_ins_have_hovers() {
    let (_workspace, mut client, file) = open_script();
    for (needle, expected) in [
        ("(größe ^y", "(y Int)\n```\nVariable"),
        ("(= y ^x)", "(x (next x))\n```\nVariable"),
        ("(^next x", "(define-fun next ((x Int)) Int (+ x 1))\n```\nFunction"),
        ("(y I^nt", "unbounded integers"),
        ("(^=> ", "(=> premise… conclusion) Bool\n```\nImplication"),
    ] {
        let hover = client.get_hover(&file, needle);
        assert!(hover.contains(expected), "{needle}: {hover}");
    }
}

#[test]
fn signature_help_marks_the_current_argument_in_an_unfinished_command() {
    let (_workspace, mut client, mut file) = open_script();
    client.replace(
        &mut file,
        "(check-sat)\n",
        "(declare-fun q (Int (Array Int Int)) Bool)\n(assert (and true true (q (next 1) ",
    );
    for (needle, expected) in [
        ("(q (next 1) ^", ("(q Int (Array Int Int)) Bool", "(Array Int Int)")),
        ("(q ^(next", ("(q Int (Array Int Int)) Bool", "Int")),
        ("(next 1^)", ("(next (x Int)) Int", "(x Int)")),
        ("true tr^ue", ("(and Bool…) Bool", "Bool…")),
    ] {
        let help =
            client.request("textDocument/signatureHelp", file.create_position_params(needle));
        let (signature, index) =
            (&help["signatures"][0], help["activeParameter"].as_u64().expect(needle));
        let [start, end]: [usize; 2] =
            serde_json::from_value(signature["parameters"][index as usize]["label"].clone())
                .unwrap();
        let label = string(&signature["label"]);
        assert_eq!((&*label, &*String::from_iter(label.chars().take(end).skip(start))), expected);
    }
}

#[test]
fn the_selection_grows_by_one_list_at_a_time() {
    let (_workspace, mut client, file) = open_script();
    let params =
        json!({ "textDocument": file.id(), "positions": [file.find_position("(+ ^x 1)")] });
    let response = client.request("textDocument/selectionRange", params);
    let ranges = std::iter::successors(Some(&response[0]), |it| it.get("parent"));
    assert_eq!(
        Vec::from_iter(ranges.map(|it| file.slice(&it["range"]))),
        ["x", "(+ x 1)", "(define-fun next ((x Int)) Int (+ x 1))"]
    );
}

#[test]
fn a_misspelt_name_has_a_quick_fix() {
    let (_workspace, mut client, mut file) = open_script();
    for (correct, misspelt, needle) in [
        ("(next x)", "(nxet x)", "nxet"),
        ("(y Int)", "(y Itn)", "Itn"),
        ("(assert", "(asert", "asert"),
    ] {
        client.replace(&mut file, correct, misspelt);
        let actions = client.get_actions(&file, needle);
        assert_eq!(actions[0]["kind"], "quickfix");
        assert_eq!(file.apply_workspace_edit(&actions[0]["edit"]), SCRIPT);
        client.replace(&mut file, misspelt, correct);
    }
}

#[test]
fn workspace_symbols_come_from_open_buffers_and_saved_files() {
    let workspace = Workspace::new();
    let root_uri = tower_lsp_server::ls_types::Uri::from_file_path(workspace.path("")).unwrap();
    let mut client = Client::initialize(
        workspace.speclens(),
        json!({ "capabilities": {}, "rootUri": root_uri }),
    );
    workspace.write(
        "models/saved.smt2",
        "(declare-fun NextState () Bool)(assert (! NextState :named other))",
    );
    workspace.write("target/ignored.smt2", SCRIPT);
    let mut file = client.open(&workspace.write("script.smt2", SCRIPT));
    client.replace(&mut file, "next", "next_value");
    let symbols = list(client.request("workspace/symbol", json!({ "query": "next" })));
    assert_eq!(
        Vec::from_iter(symbols.iter().map(|it| string(&it["name"]))),
        ["next_value", "NextState"]
    );
    assert_eq!(file.slice(&symbols[0]["location"]["range"]), "next_value");
}
