//! Sets of states that are known to be derivable, and the counterexample that they add up to.

use logic::{Term, Valuation, Value};
use rustc_hash::FxHashMap;
use smt::{Interrupted, Lit};

use super::Ic3;
use crate::program::{Call, Fact, equations, pairs, pins};

/// `rule` derives every one of `states` from states in the sets `premises`.
pub(super) struct ReachFact {
    pub(super) states: Term,
    rule: usize,
    premises: Vec<usize>,
}

/// A predicate, one of its reached sets, and a state in that.
type State = (usize, usize, Vec<Value>);

impl Ic3<'_> {
    /// The oldest reached set that has the call's arguments.
    pub(super) fn reached_set(&mut self, call: &Call, model: &mut Valuation) -> Option<usize> {
        let sets = &self.reached[call.predicate];
        if sets.is_empty() {
            return None;
        }
        let parameters = self.program.parameters[call.predicate].iter().copied();
        let mut state: Valuation =
            parameters.zip(model.evaluate_all(self.terms, &call.args)).collect();
        sets.iter().position(|set| state.holds(self.terms, set.states))
    }

    pub(super) fn instantiate_reach_fact(&mut self, call: &Call, set: usize) -> Term {
        let states = self.reached[call.predicate][set].states;
        self.terms.substitute(states, &mut self.program.binding(call))
    }

    /// A way for `rule` into `cube` with its first `count` premises in reached sets, and the
    /// others in the frame below `level`.
    pub(super) fn derive_from_reached(
        &mut self,
        rule: usize,
        cube: &[Term],
        count: usize,
        level: usize,
    ) -> Result<Option<Valuation>, Interrupted> {
        if self.program.rules[rule].body[..count]
            .iter()
            .any(|call| self.reached[call.predicate].is_empty())
        {
            return Ok(None);
        }
        self.step(rule);
        let step = self.steps[rule].as_mut().expect("just made");
        let mut assumptions: Vec<Lit> =
            step.guards_below(level, count).iter().map(|guard| guard.0).collect();
        assumptions.extend(step.head_lits(self.terms, cube));
        assumptions
            .extend((0..count).map(|position| step.reached(self.terms, position, &self.reached)));
        Ok(step.solver.check(&assumptions)?.then(|| self.model(rule)))
    }

    /// `model` has all premises of `rule` in reached sets; adds the set around its head.
    pub(super) fn record_reached(&mut self, rule: usize, mut model: Valuation) {
        let source = &self.program.rules[rule];
        let parameters = &self.program.parameters[source.head.predicate];
        let mut formulas = equations(self.terms, parameters, &source.head.args);
        formulas.push(source.constraint);
        let mut premises = Vec::new();
        for call in &source.body {
            let set = self.reached_set(call, &mut model).expect("a reached premise");
            formulas.push(self.instantiate_reach_fact(call, set));
            premises.push(set);
        }
        for (&parameter, value) in
            parameters.iter().zip(model.evaluate_all(self.terms, &source.head.args))
        {
            model.assign(parameter, value);
        }
        let cube = self.project(&formulas, &mut model, &pairs(parameters, parameters));

        let states = self.terms.and(cube);
        self.reached[source.head.predicate].push(ReachFact { states, rule, premises });
    }

    /// Picks concrete states from the goal downwards. Equal states are derived once.
    pub(super) fn counterexample(&mut self) -> Result<Vec<Fact>, Interrupted> {
        let mut facts = Vec::new();
        let mut derived: FxHashMap<State, usize> = FxHashMap::default();
        let mut pending: Vec<(State, Option<Vec<State>>)> =
            vec![((self.program.goal, 0, Vec::new()), None)];
        while let Some((state, premises)) = pending.pop() {
            match premises {
                _ if derived.contains_key(&state) => {}
                None => {
                    let premises = self.get_premises(&state)?;
                    pending.push((state, Some(premises.clone())));
                    pending.extend(premises.into_iter().rev().map(|premise| (premise, None)));
                }
                Some(premises) => {
                    let premises = premises.iter().map(|premise| derived[premise]).collect();
                    facts.push(Fact {
                        rule: self.reached[state.0][state.1].rule,
                        values: state.2.clone(),
                        premises,
                    });
                    derived.insert(state, facts.len() - 1);
                }
            }
        }
        Ok(facts)
    }

    fn get_premises(
        &mut self,
        (predicate, set, values): &State,
    ) -> Result<Vec<State>, Interrupted> {
        let ReachFact { rule, ref premises, .. } = self.reached[*predicate][*set];
        let (source, premises) = (&self.program.rules[rule], premises.clone());
        if premises.is_empty() {
            return Ok(Vec::new());
        }
        let mut given = pins(self.terms, &source.head.args, values);
        given.extend(
            source
                .body
                .iter()
                .zip(&premises)
                .map(|(call, &set)| self.instantiate_reach_fact(call, set)),
        );
        let (step, terms) = self.step(rule);
        let given = step.solver.literals(terms, &given);
        assert!(step.solver.check(&given)?, "every state of a reached set is derivable");
        let mut model = self.model(rule);
        let state = |(call, set): (&Call, usize)| {
            (call.predicate, set, model.evaluate_all(self.terms, &call.args))
        };
        Ok(source.body.iter().zip(premises).map(state).collect())
    }
}
