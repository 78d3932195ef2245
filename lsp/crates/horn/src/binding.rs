//! Carries formulas about a predicate over to one call of it, in one solver.

use logic::{Term, TermMap, Terms};
use smt::{Lit, Solver};

use crate::program::{Call, Program};

pub(crate) struct Binding {
    substitution: TermMap<Term>,
    lits: TermMap<Lit>,
}

impl Binding {
    pub(crate) fn new(program: &Program, call: &Call) -> Binding {
        Binding { substitution: program.binding(call), lits: TermMap::default() }
    }

    pub(crate) fn term(&mut self, terms: &mut Terms, formula: Term) -> Term {
        terms.substitute(formula, &mut self.substitution)
    }

    pub(crate) fn lit(&mut self, terms: &mut Terms, solver: &mut Solver, formula: Term) -> Lit {
        let (atom, positive) = terms.polarity(formula);
        let lit = self.lits.entry(atom).or_insert_with(|| {
            let instance = terms.substitute(atom, &mut self.substitution);
            solver.literal(terms, instance)
        });
        lit.signed(positive)
    }

    /// Adds the clause that keeps the call out of `cube`.
    pub(crate) fn exclude(
        &mut self,
        terms: &mut Terms,
        solver: &mut Solver,
        guard: Lit,
        cube: &[Term],
    ) {
        let clause: Vec<Lit> =
            cube.iter().map(|&literal| !self.lit(terms, solver, literal)).collect();
        solver.add_clause(guard, &clause);
    }
}
