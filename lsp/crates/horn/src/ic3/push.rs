//! Moves lemmas to higher levels, until a level is left empty or none can move.

use logic::Valuation;
use smt::Interrupted;

use super::Ic3;
use super::frames::{CounterexampleToPropagation, INFINITE_LEVEL};
use super::refute::Query;

impl Ic3<'_> {
    pub(super) fn push(&mut self) -> Result<(), Interrupted> {
        let Some(frontier) = self.frames.blocked_until(self.terms, self.program.goal, &[]) else {
            return Ok(());
        };
        for level in (0..frontier).take_while(|_| frontier != INFINITE_LEVEL) {
            for id in self.frames.on(level).to_vec() {
                if !self.frames.lemmas[id].is_subsumed && !self.has_valid_ctp(id) {
                    self.push_lemma(id)?;
                }
            }
            if self.frames.on(level).is_empty() {
                self.frames.close_above(level);
                break;
            }
        }
        Ok(())
    }

    /// Whether the premises that stopped the lemma last time are still in its frame.
    fn has_valid_ctp(&mut self, id: usize) -> bool {
        let Some(mut ctp) = self.frames.lemmas[id].ctp.take() else { return false };
        let level = self.frames.lemmas[id].level;
        for (call, (values, seen)) in
            self.program.rules[ctp.rule].body.iter().zip(&mut ctp.premises)
        {
            let mut new_lemmas = self
                .frames
                .since(call.predicate, *seen)
                .filter(|lemma| lemma.level >= level)
                .peekable();
            if new_lemmas.peek().is_some() {
                let parameters = self.program.parameters[call.predicate].iter().copied();
                let mut state: Valuation = parameters.zip(values.iter().cloned()).collect();
                let is_excluded =
                    new_lemmas.any(|lemma| lemma.cube.iter().all(|&l| state.holds(self.terms, l)));
                let _ = self.budget.spend(6 * state.size() as u64);
                if is_excluded {
                    return false;
                }
            }
            *seen = self.frames.history_length(call.predicate);
        }
        self.frames.lemmas[id].ctp = Some(ctp);
        true
    }

    fn push_lemma(&mut self, id: usize) -> Result<(), Interrupted> {
        let lemma = &self.frames.lemmas[id];
        let (predicate, cube, level) = (lemma.predicate, lemma.cube.clone(), lemma.level + 1);
        let query = Query { cube: &cube, level, is_inductive: false, wants_interpolants: false };
        match self.refute(predicate, query)? {
            Ok(refutation) => self.frames.raise(id, refutation.level),
            Err(rule) => {
                let solver = &self.steps[rule].as_ref().expect("just checked").solver;
                let premises = self.program.rules[rule].body.iter().map(|call| {
                    let values =
                        call.args.iter().map(|&arg| solver.get_value(self.terms, arg)).collect();
                    (values, self.frames.history_length(call.predicate))
                });
                self.frames.lemmas[id].ctp =
                    Some(CounterexampleToPropagation { rule, premises: premises.collect() });
            }
        }
        Ok(())
    }
}
