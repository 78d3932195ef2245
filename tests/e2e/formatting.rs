//! Tests of `speclens fmt` and of formatting in the editor.

use std::fs;

use serde_json::json;

use crate::client::{Workspace, list};

const UNFORMATTED: &str = "(declare-const   x Int) ; é\r\n(assert\r\n(> x 0))(check-sat)";
const FORMATTED: &str = "(declare-const x Int) ; é\r\n(assert (> x 0))\r\n(check-sat)\r\n";

#[test]
fn files_are_checked_and_formatted_in_place() {
    let workspace = Workspace::new();
    let path = workspace.write("models/a.smt2", &format!("\u{feff}{UNFORMATTED}"));
    let (stdin, broken) =
        (workspace.write("stdin", UNFORMATTED), workspace.write("b.smt2", "\n(assert  (> x 0)"));
    let run = |arguments: &str| {
        let mut command = workspace.speclens();
        let output = command
            .args(arguments.split(' '))
            .stdin(fs::File::open(&stdin).unwrap())
            .output()
            .unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    };
    assert_eq!(run("fmt --check models"), (1, "models/a.smt2: not formatted\n".into()));
    assert_eq!(run("fmt models"), (0, String::new()));
    assert_eq!(fs::read_to_string(path).unwrap(), format!("\u{feff}{FORMATTED}"));
    assert_eq!(run("fmt --check models"), (0, String::new()));
    assert_eq!(run("fmt -"), (0, FORMATTED.into()));

    let (status, output) = run("fmt b.smt2");
    assert!(status == 2 && output.starts_with("b.smt2:2:1: error: "), "{output}");
    assert_eq!(fs::read_to_string(broken).unwrap(), "\n(assert  (> x 0)");
}

#[test]
fn the_editor_formats_a_script_unless_it_has_a_syntax_error() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let mut file = client.open(&workspace.write("a.smt2", UNFORMATTED));
    let params =
        json!({ "textDocument": file.id(), "options": { "tabSize": 2, "insertSpaces": true } });
    let edits = client.request("textDocument/formatting", params.clone());
    assert_eq!(file.apply_workspace_edit(&json!({ "changes": { &file.uri: edits } })), FORMATTED);
    client.replace(&mut file, "0))", "0)");
    assert!(list(client.request("textDocument/formatting", params)).is_empty());
}
