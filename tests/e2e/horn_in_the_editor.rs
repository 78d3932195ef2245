//! What an editor shows for Horn clauses.

use serde_json::json;

use crate::client::{
    COUNTER, OVERDRAFT, Workspace, create_nonterminating_horn_problem, list, string, wait_until,
};

/// Its only invariant is `größe = 7`.
const SEVEN: &str = "\
; 😀\r
(declare-fun |😀 p| (Int) Bool)\r
(assert (forall ((größe Int)) (=> (= größe 7) (|😀 p| größe))))\r
(assert (forall ((größe Int)) (=> (|😀 p| größe) (= größe 7))))\r
(check-sat)\r
";

#[test]
fn invariants_are_shown_at_declarations_and_clause_heads() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let file = client.open(&workspace.write("seven.smt2", SEVEN));
    assert!(client.wait_for_diagnostics(&file).is_empty());

    let hints = client.get_hints(&file);
    assert_eq!(hints[0]["position"], file.find_position("Bool)^"));
    assert_eq!(hints[0]["label"], "größe == 7");
    assert_eq!(hints[1]["position"], file.find_position("(|😀 p| größe))))^"));
    assert_eq!(hints.len(), 2);
    assert!(client.get_hover(&file, "(=> (|😀 ^p|").contains("größe == 7"));
    let titles = client.get_lens_titles(&file);
    assert!(titles[0].starts_with("safe") && titles[1] == "Re-check", "{titles:?}");

    let action = &client.get_actions(&file, "check-sat")[0];
    assert!(
        file.apply_workspace_edit(&action["edit"])
            .contains("(define-fun |😀 p| ((|größe| Int)) Bool")
    );

    client.configure(json!({ "hints": { "maxLength": 6, "clauseHeads": false } }));
    let labels: Vec<_> =
        client.get_hints(&file).iter().map(|hint| string(&hint["label"])).collect();
    assert_eq!(labels, ["größe…"]);
}

#[test]
fn hints_keep_their_positions_and_are_marked_stale_during_edits() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let mut file = client.open(&workspace.write("seven.smt2", SEVEN));
    client.wait_for_diagnostics(&file);
    let jobs = client.count_started_jobs();

    let respaced = format!("; More words.\r\n{}", SEVEN.replace(") (", ")  ("));
    client.replace(&mut file, SEVEN, &respaced);
    client.wait_for_diagnostics(&file);
    assert_eq!(client.count_started_jobs(), jobs);
    let hints = client.get_hints(&file);
    assert_eq!(
        (&hints[0]["position"], &hints[0]["label"]),
        (&file.find_position("Bool)^"), &json!("größe == 7"))
    );

    client.replace(&mut file, "; More", "(assert (\r\n; More");
    let hints = client.get_hints(&file);
    assert_eq!(hints[0]["position"], file.find_position("Bool)^"));
    assert_eq!(hints[0]["label"], "größe == 7 (stale)");
    assert_eq!(client.wait_for_diagnostics(&file)[0]["severity"], 1);
    assert!(client.get_lens_titles(&file).iter().all(|title| !title.contains("safe")));

    client.replace(&mut file, "(assert (\r\n", "");
    client.replace(&mut file, "7", "8");
    client.replace(&mut file, "7", "8");
    assert!(client.wait_for_diagnostics(&file).is_empty());
    assert_eq!(client.get_hints(&file)[0]["label"], "größe == 8");

    client.replace(&mut file, "(= größe 8)", "(= größe wrong)");
    assert_eq!(file.slice(&client.wait_for_diagnostics(&file)[0]["range"]), "wrong");
}

#[test]
fn counterexample_steps_link_to_their_clauses() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let mut file = client.open(&workspace.write("overdraft.smt2", OVERDRAFT));
    let diagnostics = client.wait_for_diagnostics(&file);
    assert_eq!(diagnostics.len(), 1);
    assert!(file.slice(&diagnostics[0]["range"]).contains("(>= balance 0)"));
    let steps = list(diagnostics[0]["relatedInformation"].clone());
    assert!(file.slice(&steps[0]["location"]["range"]).contains("(= balance 100)"));
    assert!(string(&steps[0]["message"]).contains("balance = 100"));
    assert!(string(&steps.last().unwrap()["message"]).contains("balance = -20"));
    assert!(client.get_lens_titles(&file)[0].starts_with("unsafe"));

    let table = client.execute("speclens.counterexample", json!([file.uri]));
    assert_eq!(table["steps"][0]["values"], json!([["balance", "100"], ["approved", "0"]]));
    assert_eq!(list(table["steps"].clone()).len(), steps.len());

    client.replace(&mut file, "(>= balance 60)", "(>= balance 60) (= approved 0)");
    assert!(client.wait_for_diagnostics(&file).is_empty());
    assert!(client.execute("speclens.counterexample", json!([file.uri])).is_null());
}

#[test]
fn a_long_job_is_preempted_by_the_focused_document_and_can_be_cancelled() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let nonterminating =
        client.open(&workspace.write("endless.smt2", &create_nonterminating_horn_problem()));
    wait_until("a job", || {
        (client.get_status(&nonterminating)["summary"] == "checking…").then_some(())
    });

    let counter = client.open(&workspace.write("counter.smt2", COUNTER));
    client.wait_for_diagnostics(&counter);
    assert!(client.get_lens_titles(&counter)[0].starts_with("safe"));

    client.execute("speclens.cancel", json!([]));
    client.wait_for_diagnostics(&nonterminating);
    assert!(client.get_lens_titles(&nonterminating)[0].contains("cancelled"));
    let table = client.execute("speclens.counterexample", json!([nonterminating.uri]));
    assert_eq!(table["note"], "No counterexample is known so far (unknown).");

    client.configure(json!({ "check": { "timeout": 0.2 } }));
    client.click_lens(&nonterminating, "Re-check");
    client.wait_for_diagnostics(&nonterminating);
    let title = &client.get_lens_titles(&nonterminating)[0];
    assert!(title.starts_with("unknown") && title.contains("time"), "{title}");
}

#[test]
fn an_ordinary_script_shows_its_model_or_its_unsat_core() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let text = "(declare-const x Int)\n(declare-const b Bool)\n(assert (< 6 x))\n(assert b)\n(assert (< x 8))\n(check-sat)\n";
    let mut file = client.open(&workspace.write("a.smt2", text));
    let get_hints = |client: &mut crate::client::Client, file: &crate::client::Document| {
        assert!(client.wait_for_diagnostics(file).is_empty());
        let hints = client.get_hints(file);
        Vec::from_iter(
            hints.iter().map(|it| format!("{}: {}", it["position"]["line"], string(&it["label"]))),
        )
    };
    assert_eq!(get_hints(&mut client, &file), ["0: = 7", "1: = true"]);
    client.replace(&mut file, "(< x 8)", "(< x 7)");
    assert_eq!(get_hints(&mut client, &file), ["2: in the unsat core", "4: in the unsat core"]);
    if crate::check::has_z3() {
        client.replace(&mut file, "(< x 7)", "(= (* x x) 81)");
        assert_eq!(get_hints(&mut client, &file), ["0: = 9", "1: = true"]);
    }
}
