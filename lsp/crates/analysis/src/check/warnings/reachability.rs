//! Decides which clauses of a safe system can never fire.
//!
//! Three analyses of increasing cost refine the result. An SMT check finds unsatisfiable
//! constraints. A fixpoint over the dependency graph finds premises that nothing derives. The
//! remaining rules are then all turned into queries: a counterexample shows that the rules in it
//! fire, and a certified model shows that none of the remaining ones does. The work is limited in
//! ticks, so the result does not depend on the machine's load.

use horn::z3::{Limits, Z3};
use horn::{Answer, Options, Query, Satisfiability, certify};
use logic::{Clause, System, Term, Terms};
use smt::Budget;
use smtlib::read::Problem;

/// The setup cost, in ticks, that is charged for each term of a solver's input.
const TICKS_PER_TERM: u64 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reachability {
    /// The constraint is unsatisfiable.
    Contradictory,
    /// No derivable facts satisfy the body.
    Unreachable,
    /// The clause fires, or the analysis could not exclude that.
    Possible,
}

/// Classifies each clause of `problem`. Only the clauses for which `is_rule` holds are searched for.
pub(super) fn classify_clauses(
    terms: &mut Terms,
    problem: &Problem,
    is_rule: &[bool],
    tick_limit: u64,
    limits: Limits,
) -> Vec<Reachability> {
    let system = &problem.system;
    let budget = limits.deadline.map_or_else(Budget::unlimited, Budget::until).share(tick_limit);
    let setup_ticks = TICKS_PER_TERM * terms.count() as u64;
    let is_affordable =
        setup_ticks < tick_limit && horn::find_unsupported_term(terms, system.terms()).is_none();
    let mut reachability = Vec::from_iter(system.clauses.iter().map(|clause| {
        match is_affordable && is_unsatisfiable(terms, clause.constraint, &budget) {
            true => Reachability::Contradictory,
            false => Reachability::Unreachable,
        }
    }));
    mark_derivable(system, &mut reachability);

    let is_possible = |&index: &usize| reachability[index] == Reachability::Possible;
    let is_target = |&index: &usize| is_rule[index] && !system.clauses[index].body.is_empty();
    let mut unfired = Vec::from_iter((0..is_rule.len()).filter(is_possible).filter(is_target));
    // A rule can depend on an error predicate, so every clause with a head takes part.
    let has_head = |&index: &usize| system.clauses[index].head.is_some();
    let mut origins = Vec::from_iter((0..is_rule.len()).filter(is_possible).filter(has_head));
    let derivation_clause_count = origins.len();
    let mut spent_ticks = budget.tick_count();
    while is_affordable && !unfired.is_empty() && spent_ticks + setup_ticks < tick_limit {
        origins.splice(derivation_clause_count.., unfired.iter().copied());
        let clauses = origins.iter().enumerate().map(|(position, &index)| {
            let clause = system.clauses[index].clone();
            Clause { head: clause.head.filter(|_| position < derivation_clause_count), ..clause }
        });
        let query = System { predicates: system.predicates.clone(), clauses: clauses.collect() };
        let tick_limit = Some(tick_limit - spent_ticks - setup_ticks);
        let options = Options { deadline: limits.deadline, tick_limit, ..Options::default() };
        let outcome = horn::solve(terms, &query, &options);
        spent_ticks += setup_ticks + outcome.stats.tick_count;
        match outcome.answer {
            Answer::Unsafe(derivation) => {
                unfired.retain(|&index| {
                    derivation.steps.iter().all(|step| origins[step.clause] != index)
                });
            }
            Answer::Safe(model)
                if certify::model(terms, &query, &model, &mut Z3::new(&problem.theory, limits))
                    .is_ok() =>
            {
                unfired.drain(..).for_each(|index| reachability[index] = Reachability::Unreachable);
            }
            _ => break,
        }
    }
    reachability
}

fn is_unsatisfiable(terms: &mut Terms, formula: Term, budget: &Budget) -> bool {
    if formula == Term::TRUE || budget.poll().is_err() {
        return false;
    }
    let query = Query { assertions: &[formula], ..Query::default() };
    matches!(horn::satisfy(terms, &query, budget), Ok(Satisfiability::Unsatisfiable { .. }))
}

/// Marks as possible each clause that is not contradictory and whose premises are all derivable if
/// constraints are ignored.
fn mark_derivable(system: &System, reachability: &mut [Reachability]) {
    let mut missing_counts = Vec::from_iter(system.clauses.iter().map(|clause| clause.body.len()));
    let mut uses = vec![Vec::new(); system.predicates.len()];
    for (index, clause) in system.clauses.iter().enumerate() {
        clause.body.iter().for_each(|atom| uses[atom.predicate].push(index));
    }
    let mut worklist =
        Vec::from_iter((0..missing_counts.len()).filter(|&it| missing_counts[it] == 0));
    while let Some(index) = worklist.pop() {
        if reachability[index] == Reachability::Contradictory {
            continue;
        }
        reachability[index] = Reachability::Possible;
        let Some(head) = &system.clauses[index].head else { continue };
        for user in std::mem::take(&mut uses[head.predicate]) {
            missing_counts[user] -= 1;
            worklist.extend((missing_counts[user] == 0).then_some(user));
        }
    }
}
