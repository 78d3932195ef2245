//! Bounded model checking of linear programs: unrolls the rules, and asks for the goal.

use logic::{Term, Terms, Valuation};
use smt::{Budget, Interrupted, Solver};

use crate::program::{Fact, Program, Rule, equations, pairs, twins};

/// The unrolling stops at this many solver variables, about 12 MB, once it is `MIN_DEPTH` deep.
const MAX_UNROLLING_SIZE: usize = 20_000;
const MIN_DEPTH: usize = 12;

/// Constants can fold without the solver growing, but they grow themselves.
const MAX_DEPTH: usize = 2_000;

/// One predicate after some number of steps.
struct State {
    args: Vec<Term>,
    /// Implies that one of `entries` derives `args`.
    is_derived: Term,
    entries: Vec<Entry>,
}

/// A rule, applied to the state of the layer before.
struct Entry {
    rule: usize,
    fires: Term,
}

pub(crate) struct Bmc<'a> {
    terms: &'a mut Terms,
    program: &'a Program,
    solver: Solver,
    budget: &'a Budget,
    /// By depth and predicate.
    layers: Vec<Vec<Option<State>>>,
}

impl<'a> Bmc<'a> {
    pub(crate) fn new(terms: &'a mut Terms, program: &'a Program, budget: &'a Budget) -> Bmc<'a> {
        debug_assert!(program.is_linear());
        Bmc { terms, program, solver: Solver::new(budget), budget, layers: Vec::new() }
    }

    /// A shortest counterexample, if there is one within the limits on depth and size.
    pub(crate) fn search(&mut self) -> Result<Option<Vec<Fact>>, Interrupted> {
        let definitions = self.program.definitions();
        while self.has_room() {
            let older_terms = self.terms.count();
            let layer: Vec<_> =
                definitions.iter().enumerate().map(|(p, rules)| self.state(p, rules)).collect();
            self.budget.spend(20 * (self.terms.count() - older_terms) as u64)?;
            if layer.iter().all(Option::is_none) {
                break;
            }
            let goal =
                layer[self.program.goal].as_ref().map_or(Term::FALSE, |goal| goal.is_derived);
            let onward = layer.iter().enumerate().filter(|&(p, _)| p != self.program.goal);
            let onward = self.terms.or(onward.filter_map(|(_, s)| Some(s.as_ref()?.is_derived)));
            self.layers.push(layer);
            let goal = self.solver.literal(self.terms, goal);
            if self.solver.check(&[goal])? {
                return Ok(Some(self.counterexample()));
            }
            // Every longer derivation passes through this layer, and as a fact that simplifies.
            self.solver.assert(self.terms, onward);
        }
        Ok(None)
    }

    fn has_room(&self) -> bool {
        let depth = self.layers.len();
        let size = self.solver.size() + depth * self.program.parameters.len() / 8;
        depth < MIN_DEPTH || depth < MAX_DEPTH && size < MAX_UNROLLING_SIZE
    }

    fn state(&mut self, predicate: usize, rules: &[usize]) -> Option<State> {
        let mut instances: Vec<(usize, Rule)> = Vec::new();
        for &index in rules {
            let rule = &self.program.rules[index];
            match (rule.body.first(), self.layers.last()) {
                (None, None) => {
                    instances.push((index, rule.renamed(self.terms, Default::default())))
                }
                (Some(call), Some(layer)) if let Some(source) = &layer[call.predicate] => {
                    let mut instance = rule.renamed(self.terms, pairs(&call.args, &source.args));
                    instance.constraint = self.terms.and([source.is_derived, instance.constraint]);
                    instances.push((index, instance));
                }
                _ => {}
            }
        }
        instances.retain(|(_, instance)| instance.constraint != Term::FALSE);
        // With one way in, arguments need no variables: constants fold and cones stay small.
        let args = match &instances[..] {
            [] => return None,
            [(_, only)] => only.head.args.clone(),
            _ => twins(self.terms, &self.program.parameters[predicate]),
        };
        let mut entries = Vec::new();
        for (rule, instance) in instances {
            let same = equations(self.terms, &args, &instance.head.args);
            entries.push(Entry {
                rule,
                fires: self.terms.and(same.into_iter().chain([instance.constraint])),
            });
        }
        let is_derived = self.terms.or(entries.iter().map(|entry| entry.fires));
        Some(State { args, is_derived, entries })
    }

    fn counterexample(&mut self) -> Vec<Fact> {
        let states = self.layers.iter().flatten().flatten();
        let variables =
            self.terms.variables(states.flat_map(|s| s.args.iter().copied().chain([s.is_derived])));
        let mut model: Valuation = self.solver.valuation(self.terms, &variables);
        let (mut predicate, mut facts) = (self.program.goal, Vec::new());
        for layer in self.layers.iter().rev() {
            let state = layer[predicate].as_ref().expect("derived from this state");
            let entry = state.entries.iter().find(|entry| model.holds(self.terms, entry.fires));
            let rule = entry.expect("one entry fires").rule;
            facts.push((rule, model.evaluate_all(self.terms, &state.args)));
            predicate =
                self.program.rules[rule].body.first().map_or(predicate, |call| call.predicate);
        }
        Fact::chain(facts.into_iter().rev())
    }
}
