//! Executes a control-flow graph with state merging.
//!
//! Blocks run in reverse postorder, so all forward edges into a block are known when it runs, and
//! their states are merged once. A loop runs as a whole when its header is reached.

use std::collections::BTreeMap;

use logic::{Number, Term};

use super::{Frame, State, SymbolicExecutor, Value};
use crate::mir::{BlockId, Operand, Terminator};
use crate::types::power_of_two;
use crate::{Result, TranslationError};

/// The target of a `return`.
pub(super) const RETURN: BlockId = BlockId::MAX;

/// States, each with the block in which it continues.
pub(super) type Edges = Vec<(BlockId, State)>;

impl SymbolicExecutor<'_> {
    /// Executes one iteration of the loop at `header`, or without a header the whole body. Returns
    /// the edges that leave that region and those that lead back to the header.
    pub(super) fn execute_region(
        &mut self,
        frame: &Frame,
        header: Option<BlockId>,
    ) -> Result<Edges> {
        let body = &frame.instance.body;
        let members = header.map(|header| &body.loops[&header]);
        let mut pending = BTreeMap::from([(header.unwrap_or(0), vec![self.take_state()])]);
        let mut exits = Edges::new();
        while let Some((block, states)) = pending.pop_first() {
            self.state = self.join_states(states)?;
            let edges = match body.loops.contains_key(&block) && Some(block) != header {
                true => self.execute_loop(frame, block)?,
                false => self.execute_block(frame, block)?,
            };
            for (target, state) in edges.into_iter().filter(|(_, state)| state.guard != Term::FALSE)
            {
                if target == RETURN
                    || Some(target) == header
                    || members.is_some_and(|members| !members.contains(&target))
                {
                    exits.push((target, state));
                } else {
                    pending.entry(target).or_default().push(state);
                }
            }
        }
        Ok(exits)
    }

    pub(super) fn take_state(&mut self) -> State {
        std::mem::replace(
            &mut self.state,
            State { guard: Term::FALSE, store: Vec::new(), locks: Vec::new() },
        )
    }

    fn execute_block(&mut self, frame: &Frame, block_id: BlockId) -> Result<Edges> {
        self.count_step()?;
        let block = &frame.instance.body.blocks[block_id];
        for (statement, line) in &block.statements {
            self.execute_statement(frame, statement).map_err(|error| error.with_line(line))?;
        }
        self.execute_terminator(frame, block_id)
            .map_err(|error| error.with_line(&block.terminator_line))
    }

    fn execute_terminator(&mut self, frame: &Frame, block_id: BlockId) -> Result<Edges> {
        let target = match &frame.instance.body.blocks[block_id].terminator {
            Terminator::Goto(target) => Some(*target),
            Terminator::Return => Some(RETURN),
            Terminator::Unreachable => None,
            Terminator::Unsupported(construct) => return Err(TranslationError::new(construct)),
            Terminator::Switch { operand, cases, otherwise } => {
                return self.execute_switch(frame, operand, cases, *otherwise);
            }
            Terminator::Assert { operand, expected, target } => {
                let value = self.evaluate_operand(frame, operand)?.as_bool()?;
                let fails = self.terms.signed(value, !expected);
                self.panic_if(fails)?;
                Some(*target)
            }
            Terminator::Drop(place, target) => {
                if !self.state.locks.is_empty() {
                    let value = self.read_place(frame, place)?;
                    self.release_locks(&value, Term::TRUE);
                }
                Some(*target)
            }
            Terminator::Call { callee, arguments, destination, target } => {
                let result = self.execute_call(frame, block_id, callee, arguments, destination)?;
                result
                    .map(|result| self.write_place(frame, destination, result))
                    .transpose()?
                    .and(*target)
            }
        };
        Ok(Vec::from_iter(target.map(|target| (target, self.take_state()))))
    }

    /// Tests the cases one after another, so that the path conditions form a decision tree.
    fn execute_switch(
        &mut self,
        frame: &Frame,
        operand: &Operand,
        cases: &[(u128, BlockId)],
        otherwise: BlockId,
    ) -> Result<Edges> {
        let value = self.evaluate_operand(frame, operand)?;
        let (cases, otherwise) = match (&frame.instance.body.blocks[otherwise].terminator, cases) {
            (Terminator::Unreachable, [others @ .., (_, last)])
                if frame.instance.body.blocks[otherwise].statements.is_empty() =>
            {
                (others, *last)
            }
            _ => (cases, otherwise),
        };
        let mut edges = Edges::new();
        for &(bit_pattern, target) in cases {
            let condition = match &value {
                Value::Bool(value) => self.terms.signed(*value, bit_pattern != 0),
                _ => {
                    let int = value.as_int()?;
                    let is_negative = int.sort.signed && bit_pattern >> (int.sort.bits - 1) == 1;
                    let offset =
                        if is_negative { power_of_two(int.sort.bits) } else { Number::ZERO };
                    let constant =
                        self.create_constant(&Number::from(bit_pattern) - &offset, int.sort);
                    self.equal_ints(int, &constant)
                }
            };
            let negation = self.terms.not(condition);
            let [taken, remaining] =
                [condition, negation].map(|side| self.terms.and([self.state.guard, side]));
            if remaining == Term::FALSE {
                edges.push((target, self.take_state()));
                return Ok(edges);
            } else if taken != Term::FALSE {
                edges.push((target, State { guard: taken, ..self.state.clone() }));
                self.state.guard = remaining;
            }
        }
        edges.push((otherwise, self.take_state()));
        Ok(edges)
    }

    /// Merges `states`, whose path conditions exclude each other. The two with the most conjuncts
    /// in common are merged first, which undoes the branches in the order of their nesting.
    pub(super) fn join_states(&mut self, mut states: Vec<State>) -> Result<State> {
        while states.len() > 1 {
            let conjuncts =
                Vec::from_iter(states.iter().map(|state| self.list_conjuncts(state.guard)));
            let pairs =
                (1..states.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
            let count_common = |&(first, second): &(usize, usize)| {
                conjuncts[first]
                    .iter()
                    .filter(|conjunct| conjuncts[second].binary_search(conjunct).is_ok())
                    .count()
            };
            let (first, second) = pairs.max_by_key(count_common).expect("there are two states");
            let other = states.remove(second);
            let (condition, guard) = self.disjoin(&conjuncts[first], &conjuncts[second]);
            let joined = &mut states[first];
            joined.guard = guard;
            for (value, other_value) in joined.store.iter_mut().zip(&other.store) {
                if value != other_value {
                    *value = self.merge(condition, value, other_value)?;
                }
            }
            joined.locks = self.merge_locks(condition, &joined.locks, &other.locks);
        }
        Ok(states.remove(0))
    }

    /// Adds `guard`, which the facts exclude, to the most similar of `edges`. The path conditions
    /// then add up to the one before the branches, which the next join restores.
    pub(super) fn absorb_impossible_path(&mut self, edges: &mut Edges, guard: Term) {
        let absorbed = self.list_conjuncts(guard);
        let candidates = Vec::from_iter(
            edges.iter_mut().map(|(_, state)| (self.list_conjuncts(state.guard), state)),
        );
        let count_common = |conjuncts: &[Term]| {
            conjuncts.iter().filter(|conjunct| absorbed.contains(conjunct)).count()
        };
        if let Some((conjuncts, state)) =
            candidates.into_iter().max_by_key(|(conjuncts, _)| count_common(conjuncts))
        {
            state.guard = self.disjoin(&conjuncts, &absorbed).1;
        }
    }

    fn list_conjuncts(&mut self, formula: Term) -> Vec<Term> {
        let mut conjuncts = self.terms.conjuncts(formula);
        conjuncts.sort_unstable();
        conjuncts
    }

    /// Returns a condition that selects the first of two exclusive conjunctions, and their disjunction.
    fn disjoin(&mut self, first: &[Term], second: &[Term]) -> (Term, Term) {
        let (common, first_rest): (Vec<Term>, Vec<Term>) =
            first.iter().partition(|conjunct| second.contains(conjunct));
        let second_rest =
            Vec::from_iter(second.iter().copied().filter(|conjunct| !common.contains(conjunct)));
        let [is_first, is_second] =
            [&first_rest, &second_rest].map(|rest| self.terms.and(rest.iter().copied()));
        let [not_first, not_second] = [is_first, is_second].map(|side| self.terms.not(side));
        // `a || !a && b` becomes `!(!a && !b)`, whose complement a later join recognizes.
        let mut absorb = |negation: Term, rest: &[Term]| {
            let parts = self.terms.conjuncts(negation);
            parts.iter().all(|part| rest.contains(part)).then(|| {
                let remainder = self
                    .terms
                    .and(rest.iter().copied().filter(|conjunct| !parts.contains(conjunct)));
                let excluded = self.terms.not(remainder);
                let neither = self.terms.and([negation, excluded]);
                self.terms.not(neither)
            })
        };
        let (condition, either) = if let Some(either) = absorb(not_first, &second_rest) {
            (is_first, either)
        } else if let Some(either) = absorb(not_second, &first_rest) {
            (not_second, either)
        } else {
            let either = self.terms.or([is_first, is_second]);
            let separator = first_rest
                .iter()
                .copied()
                .find(|&conjunct| second_rest.contains(&self.terms.not(conjunct)));
            (separator.unwrap_or(is_first), either)
        };
        (condition, self.terms.and(common.into_iter().chain([either])))
    }
}
