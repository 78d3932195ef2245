//! One rule in a solver, with what is known about the predicates in its body.

use logic::{Term, Terms};
use smt::{Budget, Lit, Solver};

use super::frames::{Frames, INFINITE_LEVEL};
use super::reach::ReachFact;
use crate::binding::Binding;
use crate::program::{Call, Program, Rule};

pub(super) struct Step {
    pub(super) solver: Solver,
    pub(super) head: Binding,
    pub(super) premises: Vec<Premise>,
}

pub(super) struct Premise {
    pub(super) predicate: usize,
    pub(super) binding: Binding,
    /// By level: what activates its lemmas.
    guards: Vec<Option<Lit>>,
    /// How much of the predicate's history the solver has.
    known_lemmas: usize,
    /// The call is in one of the first `known_reached` reached sets.
    reached: Lit,
    known_reached: usize,
}

impl Step {
    pub(super) fn new(terms: &Terms, program: &Program, rule: &Rule, budget: &Budget) -> Step {
        let mut solver = Solver::new(budget);
        solver.assert(terms, rule.constraint);
        let premise = |call: &Call| Premise {
            predicate: call.predicate,
            binding: Binding::new(program, call),
            guards: Vec::new(),
            known_lemmas: 0,
            reached: Lit::FALSE,
            known_reached: 0,
        };
        let premises = rule.body.iter().map(premise).collect();
        Step { solver, head: Binding::new(program, &rule.head), premises }
    }

    /// Takes in the lemmas that the solver lacks.
    pub(super) fn update(&mut self, terms: &mut Terms, frames: &Frames) {
        for premise in &mut self.premises {
            for lemma in frames.since(premise.predicate, premise.known_lemmas) {
                let guard = match lemma.level {
                    INFINITE_LEVEL => Lit::TRUE,
                    level => {
                        premise.guards.resize(premise.guards.len().max(level + 1), None);
                        *premise.guards[level].get_or_insert_with(|| self.solver.guard())
                    }
                };
                premise.binding.exclude(terms, &mut self.solver, guard, &lemma.cube);
            }
            premise.known_lemmas = frames.history_length(premise.predicate);
        }
    }

    /// The guards, with their levels, that put the premises from `first` on in the frame below
    /// `level`. Higher ones come first: a core then shows how far a lemma holds, and checks on
    /// nearby levels share a prefix.
    pub(super) fn guards_below(&self, level: usize, first: usize) -> Vec<(Lit, usize)> {
        let premises = &self.premises[first..];
        let top = premises.iter().map(|premise| premise.guards.len()).max().unwrap_or(0);
        let on = |level: usize| {
            premises.iter().filter_map(move |p| Some(((*p.guards.get(level)?)?, level)))
        };
        (level.saturating_sub(1)..top).rev().flat_map(on).collect()
    }

    /// The literal that puts a premise among the states known to be reachable.
    pub(super) fn reached(
        &mut self,
        terms: &mut Terms,
        position: usize,
        reached: &[Vec<ReachFact>],
    ) -> Lit {
        let premise = &mut self.premises[position];
        let sets = &reached[premise.predicate];
        let mut outside = vec![!premise.reached];
        for set in &sets[premise.known_reached..] {
            outside.push(!premise.binding.lit(terms, &mut self.solver, set.states));
        }
        (premise.reached, premise.known_reached) = (!self.solver.and(outside), sets.len());
        premise.reached
    }

    pub(super) fn head_lits(&mut self, terms: &mut Terms, cube: &[Term]) -> Vec<Lit> {
        cube.iter().map(|&literal| self.head.lit(terms, &mut self.solver, literal)).collect()
    }
}
