//! Computes inductive invariants by abstract interpretation with an SMT solver.
//!
//! Each predicate starts with no states. While some rule leads out of the abstract state, the
//! solver's example is added, and the state widened just enough to cover it. States are sorted
//! into modes by a few conditions, and each mode has its own `abstract_state`, which makes the result
//! disjunctive: it sees the phases of a loop and the locations of a program counter.

mod fixpoint;
mod state;
mod vocabulary;

use logic::{Term, Terms};
use smt::{Budget, Interrupted};

use crate::cube;
use crate::program::Program;
use fixpoint::Mode;
pub(crate) use vocabulary::{Partition, Vocabulary};

/// For each predicate, cubes that hold no derivable state. Nothing, if there are too many modes.
pub(crate) fn unreachable_cubes(
    terms: &mut Terms,
    program: &Program,
    vocabularies: &[Vocabulary],
    budget: &Budget,
) -> Result<Vec<(usize, Vec<Term>)>, Interrupted> {
    let mut found = Vec::new();
    let modes = fixpoint::compute(terms, program, vocabularies, budget)?;
    let uses = program.uses();
    for (predicate, modes) in
        modes.iter().flatten().enumerate().filter(|&(p, _)| !uses[p].is_empty())
    {
        let mut cubes = Vec::new();
        let mut tree =
            Tree { terms, conditions: &vocabularies[predicate].conditions, cubes: &mut cubes };
        tree.describe(modes.iter().collect(), 0, &[], &[]);
        found.extend(cubes.into_iter().map(|cube| (predicate, cube::normalize_cube(terms, cube))));
    }
    Ok(found)
}

/// Sorts modes into a decision tree, to state each fact once, as high up as it holds.
struct Tree<'a> {
    terms: &'a mut Terms,
    conditions: &'a [Term],
    cubes: &'a mut Vec<Vec<Term>>,
}

impl Tree<'_> {
    /// `modes` are all that agree with `path`, where the facts `stated` are known already.
    fn describe(&mut self, modes: Vec<&Mode>, depth: usize, path: &[Term], stated: &[Term]) {
        let Some(first) = modes.first() else { return self.cubes.push(path.to_vec()) };
        let mut shared = first.facts.clone();
        shared.retain(|fact| modes[1..].iter().all(|mode| mode.facts.contains(fact)));
        for &fact in shared.iter().filter(|fact| !stated.contains(fact)) {
            self.cubes.push([path, &cube::excluded_by(self.terms, fact)].concat());
        }
        let Some(&condition) = self.conditions.get(depth) else { return };
        let (with, without): (Vec<_>, Vec<_>) = modes.iter().partition(|mode| mode.key[depth]);
        let is_decided = with.is_empty() || without.is_empty();
        for (side, sign) in [(with, true), (without, false)] {
            let mut path = path.to_vec();
            if !is_decided || side.is_empty() {
                path.push(self.terms.signed(condition, sign));
            }
            self.describe(side, depth + 1, &path, &shared);
        }
    }
}
