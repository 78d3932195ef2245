//! Shrinks a program without changing its answer.
//!
//! Every pass can be undone. For counterexamples each rule carries its [`Origin`]; for models
//! a pass logs a [`Removal`] for each predicate that it takes out.

mod branches;
mod constants;
mod inline;
mod merge;
mod prune;
mod simplify;
mod slice;
#[cfg(test)]
mod tests;

use logic::{TermMap, Terms};
use smt::{Budget, Interrupted};

#[cfg(doc)]
use crate::back_translation::Origin;
use crate::back_translation::Removal;
use crate::program::Program;
use inline::is_join;
pub(crate) use simplify::Simplifier;

/// A program, and the way back from it to the user's predicates.
pub(crate) struct Reduced {
    pub(crate) program: Program,
    pub(crate) removals: Vec<Removal>,
    joins: Joins,
}

/// What becomes of a predicate that several rules derive, and that is not recursive.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Joins {
    /// One large step is mostly quicker than many small ones.
    Inline,
    /// A chain of joins has exponentially many paths, and a lemma at each join cuts them.
    Keep,
}

/// `program` with simplified constraints. Its predicates and rules stay as they are.
pub(crate) fn simplify_rules(
    terms: &mut Terms,
    program: Program,
    budget: &Budget,
) -> Result<Program, Interrupted> {
    let mut reduced = Reduced { program, removals: Vec::new(), joins: Joins::Keep };
    reduced.simplify(terms, &mut Simplifier::new(budget))?;
    Ok(reduced.program)
}

impl Reduced {
    pub(crate) fn new(
        terms: &mut Terms,
        program: Program,
        joins: Joins,
        budget: &Budget,
    ) -> Result<Reduced, Interrupted> {
        let mut reduced = Reduced { program, removals: Vec::new(), joins };
        reduced.shrink(terms, &mut Simplifier::new(budget))?;
        Ok(reduced)
    }

    /// Whether [`Joins::Keep`] would give a very different program.
    pub(crate) fn has_inlined_joins(&self) -> bool {
        self.removals.iter().any(|removal| matches!(removal, Removal::Inlined { definitions, .. } if is_join(definitions)))
    }

    /// Each predicate that is left, with the user's predicate that it stands for.
    pub(crate) fn survivors(&self) -> impl Iterator<Item = (usize, usize)> {
        let mut users: Vec<usize> = (0..self.program.parameters.len()).collect();
        for removal in &self.removals {
            if let Removal::Sliced { predicate, successor } = *removal {
                users[successor] = predicate;
            }
        }
        let uses = self.program.uses();
        users.into_iter().enumerate().filter(move |&(predicate, _)| !uses[predicate].is_empty())
    }

    /// Runs the passes until none finds anything to do.
    fn shrink(
        &mut self,
        terms: &mut Terms,
        simplifier: &mut Simplifier,
    ) -> Result<(), Interrupted> {
        self.prune();
        self.simplify(terms, simplifier)?;
        self.prune();
        while self.inline(terms, simplifier)? || self.merge(terms, simplifier)? {
            simplifier.budget.spend(20 * self.program.rules.len() as u64)?;
            self.prune();
        }
        self.propagate_constants(terms, simplifier)?;
        self.prune();
        self.slice(terms);
        Ok(())
    }

    fn simplify(
        &mut self,
        terms: &mut Terms,
        simplifier: &mut Simplifier,
    ) -> Result<(), Interrupted> {
        let mut recovered = TermMap::default();
        for rule in &mut self.program.rules {
            rule.constraint = terms.rewrite(rule.constraint, &mut recovered, branches::recover);
            simplifier.simplify_rule(terms, rule)?;
        }
        Ok(())
    }
}
