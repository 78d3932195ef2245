//! Loop acceleration: rules that take many iterations of a loop in one step.
//!
//! If a rule can add the same amounts to the arguments anywhere in a convex set, then it can do
//! so n times from any state whose first and last iteration start in that set.

use logic::{Linear, Number, Op, Sort, Term, Terms, Valuation, Value};
use smt::{Budget, Interrupted, Solver};

use crate::program::{Call, Fact, Program, Rule, equations, pairs};
use crate::project::project;

const MAX_ACCELERATED_RULES_PER_LOOP: usize = 12;
/// A counterexample lists every iteration, so there are limits for one accelerated rule and for all.
const MAX_ITERATION_COUNT: i64 = 200_000;
const MAX_CHAIN_LENGTH: usize = 1_000_000;

/// A program with accelerated rules after its own rules.
pub(crate) struct Accelerated {
    pub(crate) program: Program,
    accelerated_rules: Vec<AcceleratedRule>,
}

struct AcceleratedRule {
    rule: usize,
    /// What each iteration adds, by argument.
    increments: Vec<Number>,
}

impl Accelerated {
    /// With the accelerated rules found before the budget ends, if there are any.
    pub(crate) fn new(
        terms: &mut Terms,
        program: &Program,
        budget: &Budget,
    ) -> Option<Accelerated> {
        let mut accelerated =
            Accelerated { program: program.clone(), accelerated_rules: Vec::new() };
        for (index, rule) in program.rules.iter().enumerate() {
            if rule.calls(rule.head.predicate)
                && !terms.has_structured_subterm(rule.terms())
                && accelerated.add_accelerated_rules(terms, index, rule, budget).is_err()
            {
                break;
            }
        }
        (!accelerated.accelerated_rules.is_empty()).then_some(accelerated)
    }

    fn add_accelerated_rules(
        &mut self,
        terms: &mut Terms,
        index: usize,
        rule: &Rule,
        budget: &Budget,
    ) -> Result<(), Interrupted> {
        let (before, after) = (&rule.body[0].args, &rule.head.args);
        let again = rule.renamed(terms, pairs(before, after));
        let (mut steady, mut moves) = (vec![rule.constraint, again.constraint], Vec::new());
        for ((&first, &second), &third) in before.iter().zip(after).zip(&again.head.args) {
            let stays = terms.eq(first, second);
            moves.push(terms.not(stays));
            steady.push(if terms.sort(first) == Sort::Bool {
                stays
            } else {
                let (one, other) = (terms.sub(second, first), terms.sub(third, second));
                terms.eq(one, other)
            });
        }
        steady.push(terms.or(moves));
        let (steady, mut solver) = (terms.and(steady), Solver::new(budget));
        solver.assert(terms, steady);
        let variables = terms.variables(rule.terms());
        for _ in 0..MAX_ACCELERATED_RULES_PER_LOOP {
            if !solver.check(&[])? {
                break;
            }
            let mut model = solver.valuation(terms, &variables);
            let (from, to) = (model.values(terms, before), model.values(terms, after));
            let increments: Vec<Number> =
                from.iter().zip(&to).map(|(from, to)| to - from).collect();
            let one = terms.int(1);
            let shifted = advanced(terms, before, &increments, one);
            let mut formulas = equations(terms, after, &shifted);
            formulas.push(rule.constraint);
            let region = project(terms, &formulas, &mut model, &pairs(before, before));
            let region = terms.and(region);
            let elsewhere = terms.not(region);
            solver.assert(terms, elsewhere);
            if is_convex_along(terms, region, before, &increments) {
                self.program.rules.push(repeated(terms, rule, region, &increments));
                self.accelerated_rules.push(AcceleratedRule { rule: index, increments });
            }
        }
        Ok(())
    }

    /// Converts a chain of facts into one without accelerated rules, unless that is too long.
    pub(crate) fn expand(&self, facts: Vec<Fact>) -> Option<Vec<Fact>> {
        let own_rules = self.program.rules.len() - self.accelerated_rules.len();
        let mut chain: Vec<(usize, Vec<Value>)> = Vec::new();
        for fact in facts {
            let Some(accelerated_index) = fact.rule.checked_sub(own_rules) else {
                chain.push((fact.rule, fact.values));
                continue;
            };
            let AcceleratedRule { rule, increments } = &self.accelerated_rules[accelerated_index];
            while let Some((_, values)) = chain.last().filter(|last| last.1 != fact.values) {
                chain.push((
                    *rule,
                    values
                        .iter()
                        .zip(increments)
                        .map(|(v, step)| (v.as_scalar() + step).into())
                        .collect(),
                ));
            }
            if chain.len() > MAX_CHAIN_LENGTH {
                return None;
            }
        }
        Some(Fact::chain(chain))
    }
}

/// `args + iteration_count * increments`.
fn advanced(
    terms: &mut Terms,
    args: &[Term],
    increments: &[Number],
    iteration_count: Term,
) -> Vec<Term> {
    let advance = |(&arg, increment): (&Term, &Number)| {
        if increment.is_zero() {
            return arg;
        }
        let iteration_count = if terms.sort(arg) == Sort::Real {
            terms.as_real(iteration_count)
        } else {
            iteration_count
        };
        let change = terms.scale(increment, iteration_count);
        terms.add(&[arg, change])
    };
    args.iter().zip(increments).map(advance).collect()
}

/// Bounds are convex; remainders are not, unless an iteration leaves them as they are.
fn is_convex_along(terms: &Terms, region: Term, args: &[Term], increments: &[Number]) -> bool {
    let mut iteration: Valuation = args.iter().copied().zip(increments.iter().cloned()).collect();
    terms.subterms([region]).into_iter().all(|term| match (terms.op(term), terms.args(term)) {
        (Op::Mod, &[dividend, modulus]) => {
            let sum = Linear::from_term(terms, dividend);
            let change = &iteration.sum(terms, &sum) - &sum.constant;
            change.rem_euclid(&iteration.value(terms, modulus)).is_zero()
        }
        (op, _) => !matches!(op, Op::Div | Op::ToInt),
    })
}

fn repeated(terms: &mut Terms, rule: &Rule, region: Term, increments: &[Number]) -> Rule {
    let (args, iteration_count) =
        (&rule.body[0].args, terms.variable("iteration_count", Sort::Int));
    let (one, max_iteration_count) = (terms.int(1), terms.int(MAX_ITERATION_COUNT));
    let all_but_one = terms.sub(iteration_count, one);
    let last = advanced(terms, args, increments, all_but_one);
    let conjuncts = [
        terms.le(one, iteration_count),
        terms.le(iteration_count, max_iteration_count),
        region,
        terms.instantiate(region, args, &last),
    ];
    let head = Call {
        predicate: rule.head.predicate,
        args: advanced(terms, args, increments, iteration_count),
    };
    Rule { constraint: terms.and(conjuncts), head, ..rule.clone() }
}
