//! Checking a file again after an edit.

use serde_json::Value;

use crate::client::Workspace;

/// Returns a token ring mutual exclusion protocol. Its proof needs one lemma per pair of processes.
pub(crate) fn create_token_ring(size: usize) -> String {
    let each = |text: &str| {
        let fill = |i: usize| {
            let previous = (i + size - 1) % size;
            text.replace('#', &i.to_string()).replace('<', &previous.to_string())
        };
        Vec::from_iter((0..size).map(fill)).join(" ")
    };
    let (sorts, now, next) = (each("Bool Bool"), each("t# c#"), each("u# d#"));
    let variables = each("(t# Bool) (c# Bool) (u# Bool) (d# Bool) (pass# Bool) (want# Bool)");
    let start = format!("t0 {} {}", each("(or (= # 0) (not t#))"), each("(not c#)"));
    let step = each(
        "(= u# (or (and t< pass< (not c<)) (and t# (or c# (not pass#))))) \
         (= d# (and want# t# (or c# (not pass#))))",
    );
    format!(
        "(declare-fun ring ({sorts}) Bool)
         (assert (forall ({variables}) (=> (and {start}) (ring {now}))))
         (assert (forall ({variables}) (=> (and (ring {now}) {step}) (ring {next}))))
         (assert (forall ({variables}) (=> (and (ring {now}) c0 c1) false)))
         (check-sat)"
    )
}

/// The shortest counterexample is unique, and loop acceleration does not find it.
const LOCK: &str = "
(declare-fun lock (Int Int Real) Bool)
(assert (lock 0 1 0.5))
(assert (forall ((n Int) (x Int) (r Real) (key Int))
  (=> (and (lock n x r) (<= 0 key 2))
      (lock (ite (= key (mod x 3)) (+ n 1) 0) (mod (+ (* 5 x) key 3) 17) (+ r 0.25)))))
(assert (forall ((n Int) (x Int) (r Real)) (=> (and (lock n x r) (= n 12) (> r 0.0)) false)))
(check-sat)";

pub(crate) fn check(workspace: &Workspace, name: &str, text: &str, flags: &[&str]) -> Value {
    workspace.write(name, text);
    let arguments = ["check", name, "--json", "--jobs", "1"];
    let output = workspace.speclens().args(arguments).args(flags).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    report["results"][0].clone()
}

pub(crate) fn get_statistic(result: &Value, name: &str) -> i64 {
    result["stats"][name].as_i64().unwrap()
}

/// Returns the warm-start and cold-start results of `edited`, which must have the same verdict.
fn recheck(original: &str, edited: &str, edited_name: &str) -> (Value, Value) {
    assert_ne!(original, edited);
    let workspace = Workspace::new();
    check(&workspace, "first.smt2", original, &[]);
    let cold = check(&workspace, edited_name, edited, &["--no-cache"]);
    assert_eq!(get_statistic(&cold, "recalled_lemmas") + get_statistic(&cold, "recalled_steps"), 0);
    let warm = check(&workspace, edited_name, edited, &[]);
    assert_eq!(warm["verdict"], cold["verdict"]);
    (warm, cold)
}

#[test]
fn a_proof_is_reused_after_renaming_and_new_clauses() {
    let ring = create_token_ring(10);
    let added = ring.replace("(check-sat)", "(declare-fun p () Bool) (assert p) (check-sat)");
    for (edited, name) in [
        (ring.replace("t3", "token"), "first.smt2"),
        (ring.replace("ring", "loop"), "first.smt2"),
        (added, "first.smt2"),
        (ring.replace("want2 t2", "want2 want3 t2"), "variant.smt2"),
    ] {
        let (warm, cold) = recheck(&ring, &edited, name);
        assert_eq!(warm["verdict"], "safe");
        assert!(get_statistic(&warm, "recalled_lemmas") > 0);
        assert_eq!(get_statistic(&warm, "generalization_checks"), 0, "{}", cold["stats"]);
    }
}

#[test]
fn lemmas_that_still_hold_shorten_a_proof_that_needs_more() {
    let ring = create_token_ring(16).replace("c0 c1) false", "(or t0 c0) (or t1 c1)) false");
    let (warm, cold) = recheck(&ring.replace("want1 t1", "false t1"), &ring, "first.smt2");
    assert_eq!(warm["verdict"], "safe");
    assert!(
        (1..get_statistic(&cold, "lemmas") / 2).contains(&get_statistic(&warm, "lemmas")),
        "{}",
        warm["stats"]
    );
}

#[test]
fn old_lemmas_do_not_hide_a_new_violation() {
    let ring = create_token_ring(6);
    let (warm, _) = recheck(&ring, &ring.replace("want1 t1", "want1"), "first.smt2");
    assert_eq!(warm["verdict"], "unsafe");
    assert!(get_statistic(&warm, "recalled_lemmas") > 0);
}

#[test]
fn a_counterexample_is_replayed_extended_or_truncated() {
    for (old, new) in [("key", "digit"), ("0.25", "0.75"), ("n 12", "n 13"), ("n 12", "n 10")] {
        let (warm, cold) = recheck(LOCK, &LOCK.replace(old, new), "first.smt2");
        assert_eq!(warm["verdict"], "unsafe");
        assert!(get_statistic(&warm, "recalled_steps") > 12);
        assert_eq!(get_statistic(&warm, "lemmas"), 0, "{new}: no search from the start");
        assert!(get_statistic(&cold, "lemmas") > 0);
    }
}

#[test]
fn an_old_counterexample_does_not_hide_a_fix() {
    let (warm, _) = recheck(LOCK, &LOCK.replace("(> r 0.0)", "(< r 0.0)"), "first.smt2");
    assert_eq!(warm["verdict"], "safe");
    assert!(get_statistic(&warm, "recalled_steps") > 0);
}

#[test]
fn comments_and_spacing_start_no_solving() {
    let (warm, _) =
        recheck(LOCK, &format!("; A lock.\r\n{}", LOCK.replace(' ', "\t ")), "first.smt2");
    assert_eq!(warm["cached"], true);
}
