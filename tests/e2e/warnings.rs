//! Tests of the warnings about vacuous proofs and candidate invariants.

use serde_json::Value;

use crate::client::{COUNTER, Workspace, list, string};

/// A bounded buffer with a producer and a consumer, one command per line.
const BUFFER: &str = "\
(set-logic HORN)
(declare-fun buffer (Int Int) Bool)
(assert (buffer 0 0))
(assert (forall ((w Int) (r Int)) (=> (and (buffer w r) (< (- w r) 3)) (buffer (+ w 1) r))))
(assert (forall ((w Int) (r Int)) (=> (and (buffer w r) (< r w)) (buffer w (+ r 1)))))
(assert (forall ((w Int) (r Int)) (=> (buffer w r) (<= (- w r) 3))))
(check-sat)
";
const PROPERTY: &str = "(=> (buffer w r) (<= (- w r) 3))";

/// Returns the verdicts and the warnings, as `kind:line`.
fn check(text: &str) -> String {
    let workspace = Workspace::new();
    workspace.write("a.smt2", text);
    let run = || {
        let output = workspace.speclens().args(["check", "a.smt2", "--json"]).output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).expect(text);
        let mut words = Vec::new();
        for result in list(report["results"].clone()) {
            assert_eq!(output.status.success(), result["verdict"] == "safe");
            words.push(string(&result["verdict"]));
            let warnings = result["warnings"].as_array().unwrap().iter();
            words.extend(warnings.map(|it| format!("{}:{}", string(&it["kind"]), it["line"])));
        }
        words.join(" ")
    };
    let (cold, cached) = (run(), run());
    assert_eq!(cold, cached);
    cold
}

#[test]
fn each_modelling_error_is_reported_at_its_command() {
    for (old, new, expected) in [
        ("(< r w)", "(< r w) (> r w)", "safe unreachable_clause:5"),
        ("(< r w)", "(> r w)", "safe unreachable_clause:5"),
        ("(< r w)", "(< r w) false", "safe trivial_property:5"),
        ("(assert (buffer 0 0))", "", "safe unreachable_predicate:2"),
        (PROPERTY, "(=> (buffer w r) (or (<= w r) (> w r)))", "safe trivial_property:6"),
        (PROPERTY, "(=> (buffer w r) true)", "safe trivial_property:6"),
        (PROPERTY, "(=> (<= (- w r) 3) (buffer w r))", "safe missing_property:7"),
        (
            "(check-sat)",
            "(declare-fun p (Int) Bool)(assert (p 1))\n(check-sat)",
            "safe unconstrained_predicate:7",
        ),
    ] {
        assert_eq!(check(&BUFFER.replace(old, new)), expected, "{new}");
    }
}

#[test]
fn sound_models_have_no_warnings() {
    let with_error_predicate = BUFFER
        .replace("(assert (buffer", "(declare-fun overflow (Int) Bool)(assert (buffer")
        .replace(PROPERTY, "(=> (and (buffer w r) (> (- w r) 3)) (overflow w))")
        .replace("(check-sat)", "(assert (forall ((w Int)) (not (overflow w))))(check-sat)");
    for text in [BUFFER, COUNTER, &with_error_predicate] {
        assert_eq!(check(text), "safe", "{text}");
    }
    assert_eq!(
        check(&BUFFER.replace("(assert (buffer 0 0))", "(set-info :vacuity-warnings false)")),
        "safe"
    );
    let two_queries =
        "(declare-rel p (Int))(declare-rel low ())(declare-rel high ())(declare-var n Int)
        (rule (p 5))(rule (=> (and (p n) (< n 0)) low))(rule (=> (and (p n) (> n 9)) high))
        (query low)(query high)";
    assert_eq!(check(two_queries), "safe safe");
}

#[test]
fn a_candidate_invariant_that_is_not_inductive_is_reported_with_a_state() {
    let define = |body: &str| {
        BUFFER.replace(
            "(declare-fun buffer (Int Int) Bool)",
            &format!("(define-fun buffer ((w Int) (r Int)) Bool {body})"),
        )
    };
    assert_eq!(check(&define("(<= (- w r) 3)")), "safe");
    let workspace = Workspace::new();
    workspace.write("a.smt2", &define("(<= 0 r w 2)"));
    let output = workspace.speclens().args(["check", "a.smt2"]).output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    let expected = "a.smt2:4:1: warning: the candidate invariant `buffer` is not inductive: this clause does not preserve it for w = 2";
    assert!(stderr.contains(expected), "{stderr}");
}

#[test]
fn the_editor_shows_a_warning_until_the_clause_is_fixed() {
    let workspace = Workspace::new();
    let mut client = workspace.server();
    let mut file = client.open(&workspace.write("a.smt2", &BUFFER.replace("(< r w)", "(> r w)")));
    let diagnostics = client.wait_for_diagnostics(&file);
    assert_eq!((diagnostics.len(), &diagnostics[0]["code"]), (1, &"unreachable_clause".into()));
    assert!(file.slice(&diagnostics[0]["range"]).contains("(> r w)"));
    assert_eq!(client.get_status(&file)["summary"], "safe, 1 warning");
    assert!(client.get_lens_titles(&file)[0].starts_with("safe, 1 warning"));

    client.replace(&mut file, "(> r w)", "(< r w)");
    assert_eq!(client.wait_for_diagnostics(&file), [] as [Value; 0]);
}
