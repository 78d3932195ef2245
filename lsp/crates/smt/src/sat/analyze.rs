//! Learns a clause from a conflict, and traces a failed assumption back to a core.

use super::{Lit, Reason, Sat};

/// How far minimization follows reasons; it also bounds the recursion.
const MINIMIZATION_DEPTH: u32 = 24;

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Unseen,
    /// In the learned clause, or implied by it.
    Seen,
    Essential,
}

#[derive(Default)]
pub(super) struct Scratch {
    marks: Vec<Mark>,
    marked: Vec<usize>,
    levels: Vec<usize>,
}

impl Scratch {
    pub(super) fn grow(&mut self) {
        self.marks.push(Mark::Unseen);
    }

    fn mark(&mut self, lit: Lit, mark: Mark) {
        self.marks[lit.var()] = mark;
        self.marked.push(lit.var());
    }

    fn clear(&mut self) {
        for var in self.marked.drain(..) {
            self.marks[var] = Mark::Unseen;
        }
    }
}

impl Sat {
    fn antecedents(&self, lit: Lit) -> Option<&[Lit]> {
        match &self.assignments[lit.var()].reason {
            Reason::Decision => None,
            Reason::Binary(other) => Some(std::slice::from_ref(other)),
            Reason::Clause(clause) => Some(&self.clauses.lits(*clause)[1..]),
            Reason::Theory(start, end) => Some(&self.explanations[*start as usize..*end as usize]),
        }
    }

    /// Resolves `conflict`, which has a literal on the current level, down to the first unique
    /// implication point. Returns the glue of `learned`, not counting the `assumed` levels.
    pub(crate) fn analyze(&mut self, assumed: usize, learned: &mut Vec<Lit>) -> u32 {
        let mut scratch = std::mem::take(&mut self.analysis);
        let (mut open, mut position) = (0, self.trail.len());
        learned.clear();
        learned.push(Lit::FALSE);
        let mut clause = &self.conflict[..];
        loop {
            for &lit in clause {
                if scratch.marks[lit.var()] == Mark::Unseen && self.level_of(lit) > 0 {
                    scratch.mark(lit, Mark::Seen);
                    if self.level_of(lit) == self.level() { open += 1 } else { learned.push(lit) }
                }
            }
            let is_seen = |lit: &Lit| scratch.marks[lit.var()] == Mark::Seen;
            position = self.trail[..position].iter().rposition(is_seen).expect("an open literal");
            let pivot = self.trail[position];
            open -= 1;
            if open == 0 {
                learned[0] = !pivot;
                break;
            }
            if let Reason::Clause(used) = self.assignments[pivot.var()].reason {
                self.clauses.touch(used);
            }
            clause = self.antecedents(pivot).expect("a decision comes first on its level");
        }
        scratch.marked.iter().for_each(|&var| self.order.bump(var));
        self.order.decay();

        let asserted = learned[0];
        learned.retain(|&lit| lit == asserted || !self.is_implied(lit, 0, &mut scratch));
        scratch.levels.clear();
        scratch.levels.extend(learned.iter().map(|&l| self.level_of(l).max(assumed)));
        scratch.levels.sort_unstable();
        scratch.levels.dedup();
        let glue = scratch.levels.len() as u32;
        self.tick_count += 20 + 4 * scratch.marked.len() as u64;
        scratch.clear();
        self.analysis = scratch;
        glue
    }

    /// Whether the marked literals force `lit` to be false.
    fn is_implied(&self, lit: Lit, depth: u32, scratch: &mut Scratch) -> bool {
        let Some(antecedents) = self.antecedents(lit) else { return false };
        antecedents.iter().all(|&cause| match scratch.marks[cause.var()] {
            Mark::Seen => true,
            Mark::Essential => false,
            Mark::Unseen if self.level_of(cause) == 0 => true,
            Mark::Unseen => {
                let implied =
                    depth < MINIMIZATION_DEPTH && self.is_implied(cause, depth + 1, scratch);
                scratch.mark(cause, if implied { Mark::Seen } else { Mark::Essential });
                implied
            }
        })
    }

    /// Collects `failed` and the decisions that make it false.
    pub(crate) fn explain_failure(&mut self, failed: Lit, core: &mut Vec<Lit>) {
        let mut scratch = std::mem::take(&mut self.analysis);
        core.push(failed);
        let mut pending = vec![failed];
        while let Some(lit) = pending.pop() {
            if scratch.marks[lit.var()] == Mark::Unseen && self.level_of(lit) > 0 {
                scratch.mark(lit, Mark::Seen);
                match self.antecedents(lit) {
                    Some(antecedents) => pending.extend_from_slice(antecedents),
                    None => core.push(!lit),
                }
            }
        }
        scratch.clear();
        self.analysis = scratch;
    }
}
