//! Solves one system of Horn clauses with the selected backend, and certifies the answer.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use horn::z3::{Certified, Limits, Z3};
use logic::{Op, Sort, System, Term, Terms};
use smtlib::read::Script;
use smtlib::syntax::excerpt;

use super::options::ScriptOptions;
use super::report::{CheckResult, Stats};
use super::session::Solution;
use super::{Request, engine, explain};
use crate::check::Backend;

/// The built-in engine answers most problems within this time, and z3 is then never started.
const Z3_START_DELAY: Duration = Duration::from_millis(300);

pub(super) fn check(
    script: &mut Script,
    check: usize,
    request: &Request,
    options: &ScriptOptions,
    limits: Limits,
) -> (CheckResult, Solution) {
    let problem = script.problem(check);
    let (terms, system) = (&mut script.terms, &problem.system);
    let create_z3 = || {
        let mut z3 = Z3::new(&problem.theory, limits);
        options.iter().for_each(|(name, value)| z3.add_spacer_option(name, value));
        z3
    };
    let mut z3 = create_z3();
    let unsupported_feature = horn::find_unsupported_term(terms, system.terms())
        .map(|term| describe_unsupported_feature(terms, term));
    let (backend, (answer, stats)) = match (request.backend, unsupported_feature) {
        (Backend::Auto, None) if system.outside_linear_arithmetic(terms).is_some() => {
            solve_with_both_backends(terms, system, check, request, [create_z3(), create_z3()])
        }
        (Backend::Auto | Backend::Builtin, None) => {
            (Backend::Builtin, engine::solve(terms, system, check, request, &mut z3))
        }
        (Backend::Builtin, Some(unsupported_feature)) => {
            let reason = format!(
                "the built-in engine does not handle {unsupported_feature}; `--backend auto` would ask z3"
            );
            return (CheckResult::unknown(Backend::Builtin, reason), Solution::Unavailable);
        }
        (_, unsupported_feature) => {
            let answer =
                horn::z3::solve(terms, system, &mut z3).map_err(
                    |failure| match unsupported_feature {
                        Some(unsupported_feature) => {
                            format!("the clauses use {unsupported_feature}, and {failure}")
                        }
                        None => failure.to_string(),
                    },
                );
            (Backend::Z3, (answer, Stats::default()))
        }
    };
    let (result, solution) = match answer {
        Ok(Certified::Safe(model)) => {
            let result = explain::render_model(script, &problem, &model, request.output_target);
            let definitions = result.model.clone().unwrap_or_default();
            (result, Solution::Model { problem, model, definitions })
        }
        Ok(Certified::Unsafe(derivation)) => {
            let arguments = explain::evaluate_facts(script, &problem, &derivation, &mut z3);
            let result = explain::render_derivation(script, &problem, &derivation, &arguments);
            (result, Solution::Derivation { problem, derivation, arguments })
        }
        Err(reason) => (CheckResult::unknown(backend, reason), Solution::Unavailable),
    };
    (CheckResult { backend, stats, ..result }, solution)
}

/// Runs the built-in engine and, after [`Z3_START_DELAY`], z3 beside it. The first certified answer
/// interrupts the other backend. Each backend uses its own element of `instances`.
fn solve_with_both_backends(
    terms: &mut Terms,
    system: &System,
    check: usize,
    request: &Request,
    instances: [Z3; 2],
) -> (Backend, (Result<Certified, String>, Stats)) {
    let is_answered = Arc::new(AtomicBool::new(false));
    let [mut certifier, mut fallback] = instances.map(|z3| z3.with_interrupt(is_answered.clone()));
    let max_delay = fallback
        .deadline()
        .map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()) / 16);
    let (engine_guard, engine_end) = mpsc::channel::<()>();
    let (mut fallback_terms, is_answered) = (terms.clone(), &is_answered);
    std::thread::scope(|scope| {
        let fallback_thread = scope.spawn(move || {
            // Returns early once `engine_guard` is dropped.
            _ = engine_end.recv_timeout(Z3_START_DELAY.min(max_delay));
            if is_answered.load(Ordering::Relaxed) {
                return None;
            }
            let answer = horn::z3::solve(&mut fallback_terms, system, &mut fallback).ok()?;
            is_answered.store(true, Ordering::Relaxed);
            Some((answer, fallback_terms))
        });
        let result = catch_unwind(AssertUnwindSafe(|| {
            engine::solve(terms, system, check, request, &mut certifier)
        }));
        let is_certified = matches!(result, Ok((Ok(_), _)));
        is_answered.fetch_or(is_certified, Ordering::Relaxed);
        drop(engine_guard);
        match fallback_thread.join() {
            Ok(Some((answer, fallback_terms))) if !is_certified => {
                *terms = fallback_terms;
                (Backend::Z3, (Ok(answer), Stats::default()))
            }
            _ => (Backend::Builtin, result.unwrap_or_else(|panic| resume_unwind(panic))),
        }
    })
}

/// Names the unsupported feature that `term` uses.
fn describe_unsupported_feature(terms: &Terms, term: Term) -> String {
    match (terms.op(term), terms.sort(term)) {
        (Op::Forall | Op::Exists, _) => "a quantifier inside a constraint".into(),
        (Op::Mul, _) => "a product of variables".into(),
        (Op::BitVector(_), Sort::BitVec(width)) => {
            format!("multiplication or division of {width}-bit vectors")
        }
        (Op::Div | Op::Mod, _) => "division by a variable or by zero".into(),
        (Op::Apply(symbol), sort) if !matches!(sort, Sort::Foreign(_)) => {
            format!("`{}`", excerpt(terms.text(symbol)))
        }
        (_, sort) => format!("the sort {}", excerpt(terms.sort_text(sort))),
    }
}
