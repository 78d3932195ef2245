//! The search loop: propagate, learn from conflicts, decide.

use crate::relevancy::{Node, Progress, View};
use crate::{Farkas, Interrupted, Lit, Solver};

/// Restarts come after this many conflicts, times the Luby sequence.
const RESTART_UNIT: u64 = 64;
/// Bound propagation and loosened conflicts pay off only in a check with this many conflicts.
const HARD_CHECK: u64 = 30;
/// A check that needs more certificates than this has no short linear explanation.
const MAX_CERTIFICATES: usize = 32;

impl Solver {
    /// Whether the assertions and `assumptions` can hold together.
    pub fn check(&mut self, assumptions: &[Lit]) -> Result<bool, Interrupted> {
        self.start(assumptions);
        let (mut conflicts, mut next_restart, mut branches) = (0, RESTART_UNIT, 0);
        let mut luby = Luby::default();
        let mut learned = Vec::new();
        while !self.is_contradictory {
            if !self.propagate(conflicts >= HARD_CHECK)? {
                self.learn(&mut learned);
                conflicts += 1;
            } else if self.sat.needs_reduction() {
                if self.sat.level() == 0 {
                    self.sat.reduce_clause_database()
                } else {
                    self.backtrack(0)
                }
            } else if conflicts >= next_restart {
                luby.advance();
                next_restart += RESTART_UNIT * luby.term;
                self.backtrack(assumptions.len());
            } else if let Some(&assumption) = assumptions.get(self.sat.level()) {
                if self.sat.value(assumption) == Some(false) {
                    self.sat.explain_failure(assumption, &mut self.core);
                    self.certify_crossed_bounds();
                    break;
                }
                self.decide(assumption);
            } else if let Some(lit) = self.next_decision() {
                self.decide(lit);
            } else if self.branch(branches) {
                branches += 1;
            } else if !self.refine_model()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Like [`Solver::check`], and also gives the assumptions' parts in the arithmetic conflicts
    /// on the way. Each such part adds up to a consequence of the assumptions.
    pub fn check_with_farkas(
        &mut self,
        assumptions: &[Lit],
    ) -> Result<(bool, Vec<Farkas>), Interrupted> {
        self.certificates = Some(Vec::new());
        let satisfiable = self.check(assumptions);
        let certificates = self.certificates.take().expect("set above");
        Ok((satisfiable?, certificates))
    }

    fn start(&mut self, assumptions: &[Lit]) {
        self.budget.count_check();
        self.first_size.get_or_insert(self.circuit.nodes.len());
        self.flush_retired();
        self.sat.order.start_check();
        let shared = self.assumptions.iter().zip(assumptions).take_while(|(a, b)| a == b).count();
        self.backtrack(shared);
        self.assumptions.clear();
        self.assumptions.extend_from_slice(assumptions);
        self.relevancy.rewind(Progress::default());
        self.core.clear();
        self.circuit.lemmas.clear();
        self.delta.take();
        self.sat.tick_count += 20;
    }

    fn decide(&mut self, lit: Lit) {
        self.checkpoints.push((self.arithmetic.asserted(), self.relevancy.progress()));
        self.sat.tick_count += 4;
        self.sat.decide(lit);
    }

    pub(crate) fn backtrack(&mut self, level: usize) {
        if let Some(&(asserted, progress)) = self.checkpoints.get(level) {
            self.checkpoints.truncate(level);
            self.sat.backtrack(level);
            self.arithmetic.retract(asserted);
            self.relevancy.rewind(progress);
            self.forwarded = self.forwarded.min(self.sat.trail.len());
        }
    }

    /// Runs both halves to a common fixed point. On `false`, the conflict is in `sat`.
    fn propagate(&mut self, is_hard: bool) -> Result<bool, Interrupted> {
        let tick_count = std::mem::take(&mut self.sat.tick_count)
            + std::mem::take(&mut self.relevancy.tick_count);
        self.budget.spend(1 + tick_count + self.arithmetic.take_tick_count())?;
        while self.sat.propagate() {
            for lit in &self.sat.trail[self.forwarded..] {
                if let Node::Bound(bound) = self.circuit.nodes[lit.var()] {
                    self.arithmetic.assert(bound.signed(lit.is_positive()), self.sat.level() == 0);
                }
            }
            self.forwarded = self.sat.trail.len();
            if !self.arithmetic.repair(&self.budget, is_hard)? {
                self.adopt_arithmetic_conflict();
                break;
            }
            if is_hard {
                self.arithmetic.propagate(&mut self.sat);
            }
            if self.forwarded == self.sat.trail.len() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn adopt_arithmetic_conflict(&mut self) {
        let Farkas { multiples, margin } = &self.arithmetic.conflict;
        self.sat.conflict.clear();
        self.sat.conflict.extend(multiples.iter().map(|(lit, _)| !*lit));
        if let Some(certificates) =
            self.certificates.as_mut().filter(|c| c.len() < MAX_CERTIFICATES)
        {
            let assumed = multiples.iter().filter(|(lit, _)| self.assumptions.contains(lit));
            let multiples: Vec<_> = assumed.cloned().collect();
            if !multiples.is_empty() {
                certificates.push(Farkas { multiples, margin: margin.clone() });
            }
        }
    }

    /// Two bounds on one variable clash through clauses alone, so the simplex never sees them.
    fn certify_crossed_bounds(&mut self) {
        let bound = |lit: Lit| match self.circuit.nodes[lit.var()] {
            Node::Bound(bound) => Some(bound.signed(lit.is_positive())),
            _ => None,
        };
        if let (Some(certificates), &[one, other]) = (&mut self.certificates, &self.core[..])
            && let (Some(one), Some(other)) = (bound(one), bound(other))
        {
            certificates.extend(self.arithmetic.crossing(one, other));
        }
    }

    fn learn(&mut self, learned: &mut Vec<Lit>) {
        match self.sat.conflict.iter().map(|&lit| self.sat.level_of(lit)).max() {
            None | Some(0) => self.is_contradictory = true,
            Some(level) => {
                self.backtrack(level);
                let glue = self.sat.analyze(self.assumptions.len(), learned);
                self.attach(learned, Some(glue));
            }
        }
    }

    fn next_decision(&mut self) -> Option<Lit> {
        let mut active = None;
        while active.is_none()
            && let Some(var) = self.sat.order.pop()
        {
            active = Some(Lit::positive(var)).filter(|&lit| self.sat.value(lit).is_none());
        }
        let view = View { circuit: &self.circuit, sat: &self.sat, arithmetic: &self.arithmetic };
        match active {
            Some(lit) => Some(lit.signed(view.expects(lit))),
            None => self.relevancy.next_decision(view, &self.assumptions),
        }
    }

    /// Splits on an integer that the query needs and whose value is fractional, if there is one.
    fn branch(&mut self, iteration: usize) -> bool {
        if !self.arithmetic.has_fractions() {
            return false;
        }
        let bound = |&var: &usize| match self.circuit.nodes[var] {
            Node::Bound(bound) => Some(bound.signed(self.sat.phase(Lit::positive(var)))),
            _ => None,
        };
        let needed: Vec<_> = self.relevancy.needed().iter().filter_map(bound).collect();
        let Some((var, value)) = self.arithmetic.branch(&needed, iteration) else { return false };
        let (floor, level) = (value.floor(), self.sat.level());
        // Towards zero, so that the search does not diverge in an unbounded direction.
        let downwards = !floor.is_negative();
        let at_most = self.at_most(var, floor.into());
        debug_assert!(self.sat.level() == level && self.sat.value(at_most).is_none());
        self.decide(at_most.signed(downwards));
        true
    }
}

/// 1, 1, 2, 1, 1, 2, 4, ..., by Knuth's reluctant doubling.
struct Luby {
    run: u64,
    term: u64,
}

impl Default for Luby {
    fn default() -> Luby {
        Luby { run: 1, term: 1 }
    }
}

impl Luby {
    fn advance(&mut self) {
        if self.run & self.run.wrapping_neg() == self.term {
            (self.run, self.term) = (self.run + 1, 1);
        } else {
            self.term *= 2;
        }
    }
}
