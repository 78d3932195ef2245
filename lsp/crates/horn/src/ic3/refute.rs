//! The query behind all of IC3: can a rule derive a state in this cube from the frame below?

use logic::{Linear, Number, Relation, Term, Terms};
use smt::{Farkas, Interrupted, Lit};

use super::Ic3;
use super::frames::INFINITE_LEVEL;
use super::step::Step;

/// Why the rules tried so far derive nothing in a cube.
pub(super) struct Refutation {
    /// By position in the cube: whether the literal is needed.
    pub(super) is_needed: Vec<bool>,
    /// The highest level for which the argument holds.
    pub(super) level: usize,
    /// Literals that the cube implies, each of which sufficed for some arithmetic conflict.
    pub(super) interpolants: Vec<Term>,
}

#[derive(Clone, Copy)]
pub(super) struct Query<'q> {
    pub(super) cube: &'q [Term],
    pub(super) level: usize,
    /// Whether recursive premises may be assumed to lie outside the cube.
    pub(super) is_inductive: bool,
    pub(super) wants_interpolants: bool,
}

impl Refutation {
    pub(super) fn new(cube: &[Term]) -> Refutation {
        Refutation {
            is_needed: vec![false; cube.len()],
            level: INFINITE_LEVEL,
            interpolants: Vec::new(),
        }
    }

    pub(super) fn core(&self, cube: &[Term]) -> Vec<Term> {
        cube.iter().zip(&self.is_needed).filter(|pair| *pair.1).map(|pair| *pair.0).collect()
    }
}

impl Ic3<'_> {
    /// A refutation for all rules of `predicate`, or else a rule whose solver now has a model.
    pub(super) fn refute(
        &mut self,
        predicate: usize,
        query: Query,
    ) -> Result<Result<Refutation, usize>, Interrupted> {
        let mut refutation = Refutation::new(query.cube);
        for position in 0..self.definitions[predicate].len() {
            let rule = self.definitions[predicate][position];
            if !self.refute_rule(rule, query, &mut refutation)? {
                return Ok(Err(rule));
            }
        }
        Ok(Ok(refutation))
    }

    /// Extends `refutation` to `rule`, or returns `false` and leaves a model in its solver.
    pub(super) fn refute_rule(
        &mut self,
        rule: usize,
        query: Query,
        refutation: &mut Refutation,
    ) -> Result<bool, Interrupted> {
        let source = &self.program.rules[rule];
        if query.level == 0 && !source.body.is_empty() {
            refutation.level = 0;
            return Ok(true);
        }
        let fewest_parts = if self.tightens_bounds { 1 } else { 2 };
        let (step, terms) = self.step(rule);
        let guards = step.guards_below(query.level, 0);
        let mut assumptions: Vec<Lit> = guards.iter().map(|guard| guard.0).collect();
        let hypothesis = (query.is_inductive && source.calls(source.head.predicate)).then(|| {
            let guard = step.solver.guard();
            for premise in step.premises.iter_mut().filter(|p| p.predicate == source.head.predicate)
            {
                premise.binding.exclude(terms, &mut step.solver, guard, query.cube);
            }
            guard
        });
        let lits = step.head_lits(terms, query.cube);
        assumptions.extend(hypothesis.iter().chain(&lits));
        let (is_derivable, certificates) = match query.wants_interpolants {
            true => step.solver.check_with_farkas(&assumptions)?,
            false => (step.solver.check(&assumptions)?, Vec::new()),
        };
        hypothesis.into_iter().for_each(|guard| step.solver.retire(guard));
        if is_derivable {
            return Ok(false);
        }
        for lit in step.solver.core() {
            if let Some(position) = lits.iter().position(|other| other == lit) {
                refutation.is_needed[position] = true;
            } else if let Some((_, level)) = guards.iter().find(|guard| guard.0 == *lit) {
                refutation.level = refutation.level.min(level + 1);
            }
        }
        for certificate in certificates {
            let interpolant =
                interpolate(terms, step, query.cube, &lits, &certificate, fewest_parts);
            refutation.interpolants.extend(interpolant);
        }
        Ok(true)
    }
}

/// The cube's share of an arithmetic conflict, added up into one literal.
fn interpolate(
    terms: &mut Terms,
    step: &mut Step,
    cube: &[Term],
    lits: &[Lit],
    certificate: &Farkas,
    fewest_parts: usize,
) -> Option<Term> {
    let (mut total, mut relation, mut parts) = (Linear::default(), Relation::Le, 0);
    for (lit, multiple) in &certificate.multiples {
        let Some(position) = lits.iter().position(|other| other == lit) else { continue };
        if !step.solver.core().contains(lit) {
            return None;
        }
        let (sum, own) = Linear::from_literal(terms, cube[position])?;
        // The solver saw the literal with the head's arguments in it, and scaled it down.
        let instance = step.head.term(terms, cube[position]);
        let scale = Linear::from_literal(terms, instance)?.0.content();
        total.add_scaled(&(multiple / &scale.max(Number::ONE)), &sum);
        relation = if own == Relation::Lt { own } else { relation };
        parts += 1;
    }
    if certificate.margin.is_positive() {
        // The conflict has room to spare, so a weaker literal will do, and gives a stronger lemma.
        total.constant += &-&certificate.margin;
        relation = Relation::Lt;
    }
    (parts >= fewest_parts && !total.is_constant()).then(|| total.compare(relation, terms))
}
