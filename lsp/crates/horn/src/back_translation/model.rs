//! Gives invariants to the predicates that preprocessing removed.

use logic::{Model, Term, TermSet, Terms};
use smt::{Budget, Interrupted};

use super::minimize::{minimize, shorten};
use super::simplify_invariant::simplify_invariant;
use crate::ic3::Ic3;
use crate::preprocess::{Reduced, Simplifier};
use crate::program::{Call, Program, Rule, Verdict, equations};

/// How a predicate left the program.
pub(crate) enum Removal {
    /// It is underivable, or of no use to the goal.
    Settled {
        predicate: usize,
        invariant: Term,
    },
    /// Its uses were simplified by a fact that all its rules maintain.
    Assumed {
        predicate: usize,
        fact: Term,
    },
    /// A predicate with some of its parameters took its place.
    Sliced {
        predicate: usize,
        successor: usize,
    },
    Inlined {
        predicate: usize,
        definitions: Vec<Rule>,
        uses: Vec<Rule>,
    },
}

/// Converts the invariants of `reduced` into a model of the user's clauses.
pub(crate) fn model(
    terms: &mut Terms,
    original: &Program,
    reduced: &Reduced,
    mut conjuncts: Vec<Vec<Term>>,
    budget: &Budget,
) -> Result<Model, Interrupted> {
    let program = &reduced.program;
    minimize(terms, program, &mut conjuncts, budget)?;
    shorten(terms, program, &mut conjuncts, budget)?;
    let mut invariants: Vec<Term> = conjuncts.into_iter().map(|parts| terms.and(parts)).collect();
    let mut simplifier = Simplifier::new(budget);
    for removal in reduced.removals.iter().rev() {
        match removal {
            Removal::Settled { predicate, invariant } => invariants[*predicate] = *invariant,
            Removal::Assumed { predicate, fact } => {
                invariants[*predicate] = terms.and([invariants[*predicate], *fact]);
            }
            Removal::Sliced { predicate, successor } => {
                invariants[*predicate] = invariants[*successor]
            }
            Removal::Inlined { predicate, definitions, uses } => {
                let hole = Hole { program, invariants: &invariants, predicate: *predicate };
                invariants[*predicate] = match hole.exactly(terms, definitions, &mut simplifier)? {
                    Some(exact) => exact,
                    None => hole.interpolate(terms, definitions.iter().chain(uses), budget)?,
                };
            }
        }
    }
    let mut conjuncts: Vec<_> =
        invariants[..=program.goal].iter().map(|&whole| terms.conjuncts(whole)).collect();
    if reduced
        .removals
        .iter()
        .any(|r| matches!(r, Removal::Assumed { .. } | Removal::Inlined { .. }))
    {
        minimize(terms, original, &mut conjuncts, budget)?;
    }
    conjuncts.pop();
    Ok(Model {
        invariants: conjuncts.into_iter().map(|parts| simplify_invariant(terms, parts)).collect(),
    })
}

/// An inlined predicate, whose neighbours all have their invariants.
struct Hole<'a> {
    program: &'a Program,
    invariants: &'a [Term],
    predicate: usize,
}

impl Hole<'_> {
    /// `rule` with every other predicate replaced by its invariant.
    fn isolate(&self, terms: &mut Terms, rule: &Rule) -> Rule {
        let mut instance = |call: &Call| {
            terms.substitute(self.invariants[call.predicate], &mut self.program.binding(call))
        };
        let mut rule = rule.clone();
        let others = rule.body.extract_if(.., |call| call.predicate != self.predicate);
        let mut conjuncts: Vec<Term> = others.map(|call| instance(&call)).collect();
        if rule.head.predicate != self.predicate {
            let promised = instance(&rule.head);
            conjuncts.push(terms.not(promised));
            rule.head = Call { predicate: self.program.goal, args: Vec::new() };
        }
        rule.constraint = terms.and(conjuncts.into_iter().chain([rule.constraint]));
        rule
    }

    /// All that the definitions derive, if substitution is enough to say it.
    fn exactly(
        &self,
        terms: &mut Terms,
        definitions: &[Rule],
        simplifier: &mut Simplifier,
    ) -> Result<Option<Term>, Interrupted> {
        let parameters = &self.program.parameters[self.predicate];
        let kept: TermSet = parameters.iter().copied().collect();
        let mut cases = Vec::new();
        for rule in definitions {
            let rule = self.isolate(terms, rule);
            // Naming the outputs first keeps them apart from the inputs that define them.
            let outputs = equations(terms, parameters, &rule.head.args);
            let whole = terms.and(outputs.into_iter().chain([rule.constraint]));
            let case = simplifier.simplify(terms, whole, &mut [], &kept)?;
            if terms.variables([case]).iter().any(|variable| !kept.contains(variable)) {
                return Ok(None);
            }
            cases.push(case);
        }
        Ok(Some(terms.or(cases)))
    }

    /// Something between what the definitions derive and what the uses need.
    fn interpolate<'r>(
        &self,
        terms: &mut Terms,
        rules: impl Iterator<Item = &'r Rule>,
        budget: &Budget,
    ) -> Result<Term, Interrupted> {
        let (hole, goal) = (0, 1);
        let mut rules: Vec<Rule> = rules.map(|rule| self.isolate(terms, rule)).collect();
        for call in rules.iter_mut().flat_map(|rule| rule.body.iter_mut().chain([&mut rule.head])) {
            call.predicate = if call.predicate == self.predicate { hole } else { goal };
        }
        let parameters = vec![self.program.parameters[self.predicate].clone(), Vec::new()];
        let program = Program { parameters, rules, goal };
        let verdict = Ic3::new(terms, &program, budget).solve()?;
        match verdict {
            Verdict::Safe(mut conjuncts) => Ok(terms.and(conjuncts.swap_remove(hole))),
            Verdict::Unsafe(_) => panic!("inlining keeps a model's other predicates valid"),
        }
    }
}
