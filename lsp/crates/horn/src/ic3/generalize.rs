//! Inductive generalization: dropping literals from a blocked cube while it stays blocked.

use logic::{Term, Terms};
use smt::{Budget, Interrupted};

/// Decides which subsets of a cube to try. It can cost time but not soundness, since only
/// cubes that [`Induction::shrink_to`] has verified become lemmas.
pub trait Generalizer {
    fn generalize(&mut self, induction: &mut dyn Induction) -> Result<(), Interrupted>;
}

/// A blocked cube, and the means to shrink it.
pub trait Induction {
    fn terms(&self) -> &Terms;

    /// Tells apart the predicates of one run.
    fn predicate(&self) -> usize;

    /// The variables that the cube is about.
    fn parameters(&self) -> &[Term];

    /// The smallest blocked cube so far. Its literals keep their order.
    fn cube(&self) -> &[Term];

    /// Checks whether `subset`, some of the cube's literals in any order, is blocked too. If so,
    /// the cube shrinks to those that the proof used, and the proof prefers early ones.
    fn shrink_to(&mut self, subset: &[Term]) -> Result<bool, Interrupted>;

    /// Has the ticks and the number of checks so far.
    fn budget(&self) -> &Budget;

    /// Drops `literal` if it can go, unless it is gone already or is the last.
    fn try_without(&mut self, literal: Term) -> Result<(), Interrupted> {
        let mut subset = self.cube().to_vec();
        subset.retain(|&other| other != literal);
        if !subset.is_empty() && subset.len() < self.cube().len() {
            self.shrink_to(&subset)?;
        }
        Ok(())
    }
}

/// Tries to drop each literal in turn, the last first.
pub struct IterDrop;

impl Generalizer for IterDrop {
    fn generalize(&mut self, induction: &mut dyn Induction) -> Result<(), Interrupted> {
        for literal in induction.cube().to_vec().into_iter().rev() {
            induction.try_without(literal)?;
        }
        Ok(())
    }
}
