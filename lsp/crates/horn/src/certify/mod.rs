//! Checks a model or a counterexample against the clauses as they were read.
//!
//! Nothing here knows how an answer was found. A model is checked by `smt` and a counterexample
//! by evaluation. A formula that they cannot decide goes to z3, where Spacer has no part in it.

mod remainders;
mod theories;

use logic::{
    Clause, Derivation, Model, Op, Sort, Step, System, Term, TermMap, TermSet, Terms, Valuation,
};
use smt::{Budget, Interrupted, Solver};

use crate::find_unsupported_term;
use crate::z3::{self, Z3};

/// After this many ticks outside linear arithmetic, about a second, z3 takes over if it is installed.
const THEORY_TICK_LIMIT: u64 = 50_000_000;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("the model does not give each predicate a formula over its own parameters")]
    MalformedModel,
    /// Holds an index into the system's clauses.
    #[error("the model violates clause {}", .0 + 1)]
    Violated(usize),
    #[error("step {} of the counterexample does not follow from its clause", .0 + 1)]
    InvalidStep(usize),
    #[error("the counterexample does not end in a query")]
    NoQuery,
    #[error("the time limit was reached while the answer was being checked")]
    Timeout,
    #[error(transparent)]
    Z3(#[from] z3::Failure),
}

impl From<Interrupted> for Rejection {
    fn from(_: Interrupted) -> Self {
        Rejection::Timeout
    }
}

/// Succeeds if every clause holds under `model`. `z3` gives the deadline, and is started only for
/// what the built-in solver does not decide.
pub fn model(
    terms: &mut Terms,
    system: &System,
    model: &Model,
    z3: &mut Z3,
) -> Result<(), Rejection> {
    let budget = z3.create_budget();
    model_within(terms, system, model, &budget, z3)
}

pub(crate) fn model_within(
    terms: &mut Terms,
    system: &System,
    model: &Model,
    budget: &Budget,
    z3: &mut Z3,
) -> Result<(), Rejection> {
    let closed = system.predicates.iter().zip(&model.invariants).all(|(predicate, &invariant)| {
        terms
            .free_variables([invariant])
            .iter()
            .all(|variable| predicate.parameters.contains(variable))
    });
    if !closed || model.invariants.len() != system.predicates.len() {
        return Err(Rejection::MalformedModel);
    }
    let mut checker = Checker::new(budget, z3);
    for (index, clause) in system.clauses.iter().enumerate() {
        let body: Vec<Term> =
            clause.body.iter().map(|atom| model.instance(terms, system, atom)).collect();
        let premise = terms.and(body.into_iter().chain([clause.constraint]));
        let conclusion =
            clause.head.as_ref().map_or(Term::FALSE, |atom| model.instance(terms, system, atom));
        if !checker.implies(terms, premise, conclusion, clause)? {
            return Err(Rejection::Violated(index));
        }
    }
    Ok(())
}

struct Checker<'a> {
    budget: &'a Budget,
    theory_budget: Budget,
    z3: &'a mut Z3,
}

impl<'a> Checker<'a> {
    fn new(budget: &'a Budget, z3: &'a mut Z3) -> Checker<'a> {
        Checker { budget, theory_budget: budget.share(THEORY_TICK_LIMIT), z3 }
    }

    fn implies_with_theories(
        &mut self,
        terms: &mut Terms,
        premise: Term,
        conclusion: Term,
        clause: &Clause,
    ) -> Result<bool, Rejection> {
        let clause_terms = Vec::from_iter(clause.terms());
        let outcome = theories::decide_implication(
            terms,
            premise,
            conclusion,
            &clause_terms,
            &self.theory_budget,
        );
        if let Ok(Some(is_valid)) = outcome {
            return Ok(is_valid);
        }
        self.budget.poll()?;
        let implication = terms.implies(premise, conclusion);
        match self.z3.is_valid(terms, implication) {
            Err(failure @ (z3::Failure::NotInstalled | z3::Failure::SpawnFailed(..)))
                if outcome.is_err() =>
            {
                theories::decide_implication(
                    terms,
                    premise,
                    conclusion,
                    &clause_terms,
                    self.budget,
                )?
                .ok_or(failure.into())
            }
            is_valid => Ok(is_valid?),
        }
    }

    fn implies(
        &mut self,
        terms: &mut Terms,
        premise: Term,
        conclusion: Term,
        clause: &Clause,
    ) -> Result<bool, Rejection> {
        let budget = self.budget;
        let given: TermSet = terms.conjuncts(premise).into_iter().collect();
        let mut goals = terms.conjuncts(conclusion);
        goals.retain(|goal| !given.contains(goal));
        if goals.is_empty() || premise == Term::FALSE {
            return Ok(true);
        }
        if terms.outside_linear_arithmetic([premise, conclusion]).is_some() {
            let goal = terms.and(goals);
            return self.implies_with_theories(terms, premise, goal, clause);
        }
        if terms.subterms([premise]).into_iter().any(|term| terms.op(term) == Op::Mod) {
            for goal in goals {
                if !remainders::implies(terms, premise, goal, budget)? {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        let mut solver = Solver::new(budget);
        solver.assert(terms, premise);
        for goal in goals {
            let holds = solver.literal(terms, goal);
            if solver.check(&[!holds])? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Succeeds if each step is a true instance of its clause, and the last one derives false.
pub fn derivation(
    terms: &mut Terms,
    system: &System,
    derivation: &Derivation,
    z3: &mut Z3,
) -> Result<(), Rejection> {
    let is_supported = find_unsupported_term(terms, system.terms()).is_none();
    let budget = z3.create_budget();
    let mut checker = Checker::new(&budget, z3);
    // The predicate and arguments that each step derives.
    let mut facts: Vec<Option<(usize, Vec<Term>)>> = Vec::new();
    for (index, step) in derivation.steps.iter().enumerate() {
        let invalid = Rejection::InvalidStep(index);
        let Some(clause) =
            system.clauses.get(step.clause).filter(|clause| fits(terms, clause, step))
        else {
            return Err(invalid);
        };
        let mut instance = Instance::new(terms, clause, step, is_supported);
        let mut conditions = vec![instance.evaluate(terms, clause.constraint)];
        for (atom, &premise) in clause.body.iter().zip(&step.premises) {
            let fact = facts.get(premise).and_then(Option::as_ref);
            let Some((_, derived)) = fact.filter(|(predicate, _)| *predicate == atom.predicate)
            else {
                return Err(invalid);
            };
            for (&arg, &derived) in atom.args.iter().zip(derived) {
                let used = instance.evaluate(terms, arg);
                conditions.push(terms.eq(used, derived));
            }
        }
        let condition = terms.and(conditions);
        if condition != Term::TRUE && !checker.implies(terms, Term::TRUE, condition, clause)? {
            return Err(invalid);
        }
        facts.push(
            clause
                .head
                .as_ref()
                .map(|atom| (atom.predicate, instance.evaluate_all(terms, &atom.args))),
        );
    }
    if matches!(facts.last(), Some(None)) { Ok(()) } else { Err(Rejection::NoQuery) }
}

/// Whether `step` has a premise for each body atom, and a value of the right sort for each variable.
fn fits(terms: &Terms, clause: &Clause, step: &Step) -> bool {
    let sorts = |list: &[Term]| Vec::from_iter(list.iter().map(|&term| terms.sort(term)));
    let is_closed = |&value: &Term| {
        !terms.is_var(value)
            && (terms.args(value).is_empty() || terms.free_variables([value]).is_empty())
    };
    let is_fractional_integer = |&value: &Term| {
        terms.sort(value) == Sort::Int && terms.as_number(value).is_some_and(|n| !n.is_integer())
    };
    step.premises.len() == clause.body.len()
        && sorts(&step.values) == sorts(&clause.variables)
        && step.values.iter().all(|value| is_closed(value) && !is_fractional_integer(value))
}

/// The terms of a clause at the values of a step.
pub enum Instance {
    /// Makes no terms but constants, which matters over 100,000 steps.
    Evaluated(Valuation),
    Substituted(TermMap<Term>),
}

impl Instance {
    /// `is_supported` promises that the clause has no [unsupported term](find_unsupported_term).
    pub fn new(terms: &Terms, clause: &Clause, step: &Step, is_supported: bool) -> Instance {
        let pairs = clause.variables.iter().copied().zip(step.values.iter().copied());
        let compound_values = step
            .values
            .iter()
            .copied()
            .filter(|&value| !matches!(terms.op(value), Op::True | Op::False | Op::Number(_)));
        if is_supported && find_unsupported_term(terms, compound_values).is_none() {
            let mut valuation = Valuation::default();
            for (variable, value) in pairs.clone() {
                let value = valuation.evaluate(terms, value);
                valuation.assign(variable, value);
            }
            // A step that depends on an unspecified value must hold for every such value.
            if terms.sorts().has_structured_sorts() {
                clause.terms().for_each(|term| drop(valuation.evaluate(terms, term)));
            }
            if !valuation.has_read_unspecified_field() {
                return Instance::Evaluated(valuation);
            }
        }
        Instance::Substituted(pairs.collect())
    }

    pub fn evaluate(&mut self, terms: &mut Terms, term: Term) -> Term {
        match self {
            Instance::Evaluated(valuation) => {
                terms.quote_value(&valuation.evaluate(terms, term), terms.sort(term))
            }
            Instance::Substituted(values) => terms.substitute(term, values),
        }
    }

    pub fn evaluate_all(&mut self, terms: &mut Terms, list: &[Term]) -> Vec<Term> {
        list.iter().map(|&term| self.evaluate(terms, term)).collect()
    }
}

#[cfg(test)]
mod tests;
