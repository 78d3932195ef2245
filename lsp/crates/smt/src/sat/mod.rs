//! The propositional half: the trail, unit propagation and clause learning.

mod analyze;
mod clauses;
mod order;

use std::ops::Not;

use clauses::{ClauseRef, Clauses};
use order::Order;

/// A Boolean variable of one solver, or its negation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Lit(u32);

impl Lit {
    pub const TRUE: Lit = Lit(0);
    pub const FALSE: Lit = Lit(1);

    #[inline]
    pub(crate) fn var(self) -> usize {
        self.0 as usize >> 1
    }

    #[inline]
    pub(crate) fn is_positive(self) -> bool {
        self.0 & 1 == 0
    }

    /// Itself if `keep`, else its negation.
    #[inline]
    pub fn signed(self, keep: bool) -> Lit {
        Lit(self.0 ^ u32::from(!keep))
    }

    #[inline]
    pub(crate) fn positive(var: usize) -> Lit {
        Lit(var as u32 * 2)
    }

    #[inline]
    fn index(self) -> usize {
        self.0 as usize
    }
}

impl Not for Lit {
    type Output = Lit;

    #[inline]
    fn not(self) -> Lit {
        Lit(self.0 ^ 1)
    }
}

/// Why a literal is true: the other literals, all false, of the clause that forced it.
#[derive(Clone, Copy)]
enum Reason {
    Decision,
    Binary(Lit),
    Clause(ClauseRef),
    /// A range of `Sat::explanations`.
    Theory(u32, u32),
}

#[derive(Clone, Copy)]
struct Watch {
    /// Another literal of the clause; while it is true the clause need not be read.
    blocker: Lit,
    /// `ClauseRef::BINARY` if the blocker is the whole rest of the clause.
    clause: ClauseRef,
}

#[derive(Clone, Copy)]
struct Assignment {
    level: u32,
    reason: Reason,
}

#[derive(Default)]
pub(crate) struct Sat {
    /// By literal.
    values: Vec<Option<bool>>,
    /// By literal: the clauses to visit when it becomes false.
    watches: Vec<Vec<Watch>>,
    assignments: Vec<Assignment>,
    phases: Vec<bool>,
    pub(crate) trail: Vec<Lit>,
    /// For each decision, the lengths of `trail` and `explanations` before it.
    levels: Vec<(usize, usize)>,
    propagated: usize,
    explanations: Vec<Lit>,
    clauses: Clauses,
    pub(crate) order: Order,
    /// The literals, all false, of the clause that failed last.
    pub(crate) conflict: Vec<Lit>,
    analysis: analyze::Scratch,
    pub(crate) tick_count: u64,
}

impl Sat {
    pub(crate) fn new_var(&mut self) -> Lit {
        self.values.extend([None, None]);
        self.watches.extend([Vec::new(), Vec::new()]);
        self.assignments.push(Assignment { level: 0, reason: Reason::Decision });
        self.phases.push(false);
        self.order.grow();
        self.analysis.grow();
        Lit::positive(self.phases.len() - 1)
    }

    #[inline]
    pub(crate) fn value(&self, lit: Lit) -> Option<bool> {
        self.values[lit.index()]
    }

    /// The value of a literal that no backtracking can change.
    pub(crate) fn fixed_value(&self, lit: Lit) -> Option<bool> {
        self.value(lit).filter(|_| self.level_of(lit) == 0)
    }

    /// The value that the literal has, or had last.
    #[inline]
    pub(crate) fn phase(&self, lit: Lit) -> bool {
        self.phases[lit.var()] == lit.is_positive()
    }

    #[inline]
    pub(crate) fn level(&self) -> usize {
        self.levels.len()
    }

    #[inline]
    pub(crate) fn level_of(&self, lit: Lit) -> usize {
        self.assignments[lit.var()].level as usize
    }

    /// Opens a level, which is empty if `lit` holds already.
    pub(crate) fn decide(&mut self, lit: Lit) {
        self.levels.push((self.trail.len(), self.explanations.len()));
        if self.value(lit).is_none() {
            self.assign(lit, Reason::Decision);
        }
    }

    #[inline]
    fn assign(&mut self, lit: Lit, reason: Reason) {
        self.values[lit.index()] = Some(true);
        self.values[(!lit).index()] = Some(false);
        self.assignments[lit.var()] = Assignment { level: self.levels.len() as u32, reason };
        self.phases[lit.var()] = lit.is_positive();
        self.trail.push(lit);
    }

    /// Sets an open literal that follows from true `premises` in the theory.
    pub(crate) fn imply(&mut self, lit: Lit, premises: impl Iterator<Item = Lit>) {
        let start = self.explanations.len() as u32;
        self.explanations.extend(premises.map(Lit::not));
        self.assign(lit, Reason::Theory(start, self.explanations.len() as u32));
    }

    pub(crate) fn backtrack(&mut self, level: usize) {
        let (kept, explained) = self.levels[level];
        for lit in self.trail.drain(kept..) {
            self.values[lit.index()] = None;
            self.values[(!lit).index()] = None;
            self.order.release(lit.var());
        }
        self.explanations.truncate(explained);
        self.levels.truncate(level);
        self.propagated = self.propagated.min(kept);
    }

    /// Moves the two best literals to watch to the front, and returns the level to go back to
    /// before [`Sat::attach`].
    pub(crate) fn prepare(&self, lits: &mut [Lit]) -> usize {
        let lifetime = |lit: Lit| match self.value(lit) {
            Some(false) => self.level_of(lit),
            _ => usize::MAX,
        };
        if lits.len() == 1 {
            return 0;
        }
        for front in 0..2 {
            let best = (front..lits.len()).rev().max_by_key(|&i| lifetime(lits[i]));
            lits.swap(front, best.expect("two literals"));
        }
        match lifetime(lits[1]) {
            usize::MAX => self.level(),
            level if self.value(lits[0]) == Some(true) && self.level_of(lits[0]) <= level => {
                self.level()
            }
            level if level == lifetime(lits[0]) => level - 1,
            level => level,
        }
    }

    /// Watches the first two literals, and sets the first if the rest are false.
    /// A learned clause comes with its `glue`, the number of levels that it spans.
    pub(crate) fn attach(&mut self, lits: &[Lit], glue: Option<u32>) {
        let (clause, reason) = match *lits {
            [unit] => return self.assign(unit, Reason::Decision),
            [_, other] => (ClauseRef::BINARY, Reason::Binary(other)),
            _ => {
                let clause = self.clauses.add(lits, glue);
                (clause, Reason::Clause(clause))
            }
        };
        self.watch(lits[0], lits[1], clause);
        if self.value(lits[0]).is_none() && self.value(lits[1]) == Some(false) {
            self.assign(lits[0], reason);
        }
    }

    fn watch(&mut self, first: Lit, second: Lit, clause: ClauseRef) {
        self.watches[first.index()].push(Watch { blocker: second, clause });
        self.watches[second.index()].push(Watch { blocker: first, clause });
    }

    /// Unit propagation. On `false`, `conflict` is set.
    pub(crate) fn propagate(&mut self) -> bool {
        while let Some(&lit) = self.trail.get(self.propagated) {
            self.propagated += 1;
            let mut watches = std::mem::take(&mut self.watches[(!lit).index()]);
            self.tick_count += 1 + watches.len() as u64 / 3;
            let consistent = self.visit(!lit, &mut watches);
            self.watches[(!lit).index()] = watches;
            if !consistent {
                return false;
            }
        }
        true
    }

    #[inline]
    fn visit(&mut self, falsified: Lit, watches: &mut Vec<Watch>) -> bool {
        let mut next = 0;
        while let Some(watch) = watches.get_mut(next) {
            next += 1;
            let blocker = self.value(watch.blocker);
            if blocker == Some(true) {
                continue;
            }
            if watch.clause == ClauseRef::BINARY {
                if blocker.is_some() {
                    self.conflict.clear();
                    self.conflict.extend([falsified, watch.blocker]);
                    return false;
                }
                self.assign(watch.blocker, Reason::Binary(falsified));
                continue;
            }
            let lits = self.clauses.lits_mut(watch.clause);
            let other = Lit(lits[0].0 ^ lits[1].0 ^ falsified.0);
            watch.blocker = other;
            if self.values[other.index()] == Some(true) {
                continue;
            }
            (lits[0], lits[1]) = (other, falsified);
            self.tick_count += 1;
            if let Some(free) =
                (2..lits.len()).find(|&i| self.values[lits[i].index()] != Some(false))
            {
                lits.swap(1, free);
                next -= 1;
                self.watches[lits[1].index()].push(watches.swap_remove(next));
            } else if self.values[other.index()].is_some() {
                self.conflict.clear();
                self.conflict.extend_from_slice(lits);
                return false;
            } else {
                self.assign(other, Reason::Clause(watch.clause));
            }
        }
        true
    }

    pub(crate) fn needs_reduction(&self) -> bool {
        self.clauses.needs_reduction()
    }

    /// Drops satisfied clauses and the less useful learned ones. Needs a propagated level 0.
    pub(crate) fn reduce_clause_database(&mut self) {
        for lit in &self.trail {
            self.assignments[lit.var()].reason = Reason::Decision;
        }
        let values = &self.values;
        for watches in &mut self.watches {
            watches
                .retain(|w| w.clause == ClauseRef::BINARY && values[w.blocker.index()].is_none());
        }
        self.tick_count += self.watches.len() as u64;
        for clause in self.clauses.compact(|lit| values[lit.index()] == Some(true)) {
            let lits = self.clauses.lits(clause);
            self.watch(lits[0], lits[1], clause);
        }
    }
}
