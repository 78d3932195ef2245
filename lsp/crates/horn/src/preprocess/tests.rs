//! Each pass alone, on random systems: whatever IC3 finds afterwards must translate back into a
//! certificate for the system as it was.

use logic::Terms;
use smt::{Budget, Interrupted};

use super::{Joins, Reduced, Simplifier};
use crate::ic3::Ic3;
use crate::program::{Program, Verdict};
use crate::random::for_each_seed;
use crate::z3::{Limits, Z3};
use crate::{back_translation, certify};

fn check(pass: fn(&mut Reduced, &mut Terms, &mut Simplifier) -> Result<(), Interrupted>) {
    for_each_seed(600, |random| {
        let (system, terms) = (&random.system(), &mut random.terms);
        let (original, budget) = (Program::new(terms, system), Budget::unlimited().share(100_000));
        let mut reduced =
            Reduced { program: original.clone(), removals: Vec::new(), joins: Joins::Inline };
        reduced.prune();
        let mut z3 = Z3::new(
            "",
            Limits::until(std::time::Instant::now() + std::time::Duration::from_secs(2)),
        );
        let certified = pass(&mut reduced, terms, &mut Simplifier::new(&budget)).and_then(|()| {
            let verdict = Ic3::new(terms, &reduced.program, &budget).solve()?;
            Ok(match verdict {
                Verdict::Safe(conjuncts) => {
                    let model =
                        back_translation::model(terms, &original, &reduced, conjuncts, &budget)?;
                    certify::model(terms, system, &model, &mut z3)
                }
                Verdict::Unsafe(facts) => {
                    let steps = back_translation::derivation(
                        terms,
                        system,
                        &reduced.program,
                        &facts,
                        &budget,
                    )?;
                    certify::derivation(terms, system, &steps, &mut z3)
                }
            })
        });
        match certified {
            Err(Interrupted) | Ok(Err(certify::Rejection::Timeout)) => false,
            Ok(outcome) => outcome.map(|()| true).unwrap(),
        }
    });
}

#[test]
fn pruning_translates_back() {
    check(|_, _, _| Ok(()));
}

#[test]
fn simplification_translates_back() {
    check(Reduced::simplify);
}

#[test]
fn inlining_translates_back() {
    check(|reduced, terms, simplifier| reduced.inline(terms, simplifier).map(drop));
}

#[test]
fn merging_translates_back() {
    check(|reduced, terms, simplifier| reduced.merge(terms, simplifier).map(drop));
}

#[test]
fn constant_propagation_translates_back() {
    check(Reduced::propagate_constants);
}

#[test]
fn slicing_translates_back() {
    check(|reduced, terms, _| {
        reduced.slice(terms);
        Ok(())
    });
}

#[test]
fn all_passes_together_translate_back() {
    check(Reduced::shrink);
}
