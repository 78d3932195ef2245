//! Problems that each need one of the engine's techniques, within a tick limit that plain search
//! would far exceed.

use horn::z3::{Limits, Z3};
use horn::{Answer, Hint, Options, Outcome, certify};
use logic::infix::infix;
use logic::{System, Terms};
use smtlib::read::Script;

/// About 40 ms.
const TICK_LIMIT: u64 = 2_000_000;

/// A loop over `x`, `y` and `n`, from its initial states, guard, update and bad states.
fn read_loop(start: &str, guard: &str, next: &str, bad: &str) -> (Terms, System) {
    let all = "forall ((x Int) (y Int) (n Int))";
    let mut script = Script::read(&format!(
        "(declare-fun p (Int Int Int) Bool)
         (assert ({all} (=> {start} (p x y n))))
         (assert ({all} (=> (and (p x y n) {guard}) (p {next}))))
         (assert ({all} (=> (and (p x y n) {bad}) false)))
         (check-sat)"
    ));
    let system = script.problem(0).system;
    (script.terms, system)
}

fn solve(terms: &mut Terms, system: &System, options: Options) -> Outcome {
    let outcome = horn::solve(terms, system, &Options { tick_limit: Some(TICK_LIMIT), ..options });
    match &outcome.answer {
        Answer::Safe(model) => {
            certify::model(terms, system, model, &mut Z3::new("", Limits::default())).unwrap()
        }
        Answer::Unsafe(steps) => {
            certify::derivation(terms, system, steps, &mut Z3::new("", Limits::default())).unwrap()
        }
        Answer::Unknown => {}
    }
    outcome
}

/// The invariant, or the length of the counterexample.
fn answer(start: &str, guard: &str, next: &str, bad: &str) -> String {
    let (mut terms, system) = read_loop(start, guard, next, bad);
    match solve(&mut terms, &system, Options::default()).answer {
        Answer::Safe(model) => infix(&terms, model.invariants[0], 1000),
        Answer::Unsafe(derivation) => format!("{} steps", derivation.steps.len()),
        Answer::Unknown => "unknown".into(),
    }
}

const ZEROS: &str = "(= x y 0)";

#[test]
fn an_invariant_has_only_what_the_proof_needs() {
    assert_eq!(answer(ZEROS, "true", "(+ x 1) (+ y 2) n", "(< y 0)"), "y >= 0");
}

#[test]
fn a_relation_between_counters_is_one_equation() {
    assert_eq!(
        answer(ZEROS, "true", "(+ x 1) (+ y 3) n", "(= x 70000) (distinct y 210000)"),
        "3 * x == y"
    );
}

#[test]
fn a_parity_is_guessed() {
    assert_eq!(answer(ZEROS, "true", "(+ x (* 2 n)) y n", "(= x 12345)"), "x mod 2 == 0");
}

#[test]
fn each_phase_of_a_loop_gets_its_own_facts() {
    let next = "(+ x 1) (ite (< x 50000) y (+ y 1)) n";
    let invariant =
        answer("(and (= x 0) (= y 50000))", "true", next, "(= x 100000) (distinct y x)");
    let phases = "(y <= 50000 || x >= 50000) && (x <= 49999 || y <= x)";
    assert_eq!(invariant, format!("y >= 50000 && x <= y && {phases}"));
}

#[test]
fn a_deep_counterexample_is_found_by_acceleration() {
    assert_eq!(answer(ZEROS, "(< x 1000)", "(+ x 1) (+ y 2) n", "(= y 2000)"), "1002 steps");
    let next = "(+ x 1) (ite (< x 700) (+ y 1) (- y 2)) n";
    assert_eq!(answer(ZEROS, "true", next, "(= y (- 2))"), "1053 steps");
}

#[test]
fn a_problem_beyond_linear_invariants_ends_as_unknown_with_its_depth() {
    let (mut terms, system) =
        read_loop(ZEROS, "true", "(+ x 1) (+ y x x 1) n", "(= y 99999999999)");
    let outcome = solve(&mut terms, &system, Options::default());
    assert!(matches!(outcome.answer, Answer::Unknown));
    assert!(
        outcome.stats.depth > 3 && outcome.stats.tick_count < 2 * TICK_LIMIT,
        "{:?}",
        outcome.stats
    );
}

#[test]
fn hints_save_work_and_wrong_ones_change_no_answer() {
    let (mut terms, system) =
        read_loop(ZEROS, "true", "(+ x 1) (+ y 3) n", "(= x 70000) (distinct y 210000)");
    let cold = solve(&mut terms, &system, Options::default());
    let warm = solve(&mut terms, &system, Options { hints: &cold.lemmas, ..Options::default() });
    assert!(matches!(warm.answer, Answer::Safe(_)) && warm.stats.lemmas < cold.stats.lemmas);

    let (mut terms, system) = read_loop(ZEROS, "true", "(+ x 1) y n", "(= x 5)");
    let three = terms.int(3);
    let hints =
        [Hint { predicate: 0, formula: terms.le(system.predicates[0].parameters[0], three) }];
    let misled = solve(&mut terms, &system, Options { hints: &hints, ..Options::default() });
    assert!(matches!(misled.answer, Answer::Unsafe(_)));
}

#[test]
fn one_job_repeats_itself_and_more_jobs_agree() {
    let run = |jobs| {
        let (mut terms, system) = read_loop(ZEROS, "(< x 1000)", "(+ x 1) (+ y 2) n", "(= y 2000)");
        let outcome = solve(&mut terms, &system, Options { jobs, ..Options::default() });
        assert!(matches!(outcome.answer, Answer::Unsafe(_)));
        outcome.stats.tick_count
    };
    assert_eq!(run(1), run(1));
    run(4);
}

#[test]
fn a_chain_of_branches_is_not_solved_path_by_path() {
    let all = "forall ((x Int) (y Int) (v Int))";
    let mut text = "(declare-fun p0 (Int Int) Bool) (assert (p0 0 0))".to_owned();
    for (from, to) in (0..12).zip(1..) {
        text += &format!("(declare-fun p{to} (Int Int) Bool)");
        for step in 1..9 {
            text += &format!(
                "(assert ({all} (=> (and (p{from} x y) (>= v (+ y {step}))) (p{to} (+ x {step}) v))))"
            );
        }
    }
    let mut script =
        Script::read(&format!("{text} (assert ({all} (=> (p12 x y) (<= x y)))) (check-sat)"));
    let system = script.problem(0).system;
    assert!(matches!(
        solve(&mut script.terms, &system, Options::default()).answer,
        Answer::Safe(_)
    ));
}

#[test]
fn an_integer_is_projected_onto_the_reals_that_it_is_tied_to() {
    let mut script = Script::read(
        "(declare-fun p (Real) Bool)
         (assert (forall ((k Int)) (p (to_real k))))
         (assert (forall ((r Real) (k Int)) (=> (p r) (distinct r (+ (to_real k) 0.5)))))
         (check-sat)",
    );
    let system = script.problem(0).system;
    assert!(matches!(
        solve(&mut script.terms, &system, Options::default()).answer,
        Answer::Safe(_)
    ));
}
