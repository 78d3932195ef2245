//! Loops. A short loop is unrolled, a loop over the keys of a map is summarized per key, and any
//! other becomes a predicate over the values that it changes.

use std::collections::BTreeMap;

use logic::{Term, TermMap};

use super::control_flow::Edges;
use super::key_iteration::KeyRequest;
use super::loop_predicates::LoopIteration;
use super::places::update_item;
use super::{Frame, State, SymbolicExecutor, Trace, Value, Variables};
use crate::layout::Layout;
use crate::mir::BlockId;
use crate::{Result, TranslationError};

const MAX_UNROLLED_ITERATION_COUNT: usize = 256;
/// The number of unrolled iterations that may change the path condition.
const MAX_CONDITIONAL_ITERATION_COUNT: usize = 17;
/// The same in exact mode, which has many calls and only needs short runs.
const MAX_EXACT_CONDITIONAL_ITERATION_COUNT: usize = 8;

/// An address in the store, followed by indices of record fields.
pub(super) type FieldPath = Vec<usize>;

/// What is needed to undo the execution of a loop.
pub(super) struct Checkpoint {
    pub state: State,
    trace: Trace,
    name_counts: rustc_hash::FxHashMap<String, usize>,
    panic_count: usize,
    predicate_count: usize,
    clause_count: usize,
}

impl SymbolicExecutor<'_> {
    /// Executes the loop at `header` and returns the edges that leave it.
    pub(super) fn execute_loop(&mut self, frame: &Frame, header: BlockId) -> Result<Edges> {
        let outer_request = std::mem::replace(&mut self.key_request, KeyRequest::None);
        let checkpoint = self.create_checkpoint();
        let exits = match self.unroll_loop(frame, header) {
            Err(_) if matches!(self.key_request, KeyRequest::Unanswered) => {
                self.restore_checkpoint(&checkpoint);
                self.execute_key_loop(frame, header)
            }
            Ok((_, false)) if !self.is_exact => self.summarize_loop(frame, header, &checkpoint),
            outcome => outcome.map(|(exits, _)| exits),
        };
        self.key_request = outer_request;
        exits
    }

    pub(super) fn create_checkpoint(&self) -> Checkpoint {
        Checkpoint {
            state: self.state.clone(),
            trace: self.trace.clone(),
            name_counts: self.name_counts.clone(),
            panic_count: self.panics.len(),
            predicate_count: self.system.predicates.len(),
            clause_count: self.system.clauses.len(),
        }
    }

    pub(super) fn restore_checkpoint(&mut self, checkpoint: &Checkpoint) {
        (self.state, self.trace) = (checkpoint.state.clone(), checkpoint.trace.clone());
        self.name_counts = checkpoint.name_counts.clone();
        self.panics.truncate(checkpoint.panic_count);
        self.system.predicates.truncate(checkpoint.predicate_count);
        self.system.clauses.truncate(checkpoint.clause_count);
        self.hints.retain(|hint| hint.predicate < checkpoint.predicate_count);
    }

    /// Executes one iteration from the current state. Returns the edges that leave the loop, and
    /// the state at the start of the next iteration if there can be one.
    pub(super) fn execute_iteration(
        &mut self,
        frame: &Frame,
        header: BlockId,
    ) -> Result<(Edges, Option<State>)> {
        // A local that is uninitialized at the header cannot be live there.
        let is_dead = Vec::from_iter(
            self.state.store[frame.base..].iter().map(|local| *local == Value::Undefined),
        );
        let mut exits = self.execute_region(frame, Some(header))?;
        let mut states = Vec::from_iter(
            exits.extract_if(.., |(target, _)| *target == header).map(|(_, state)| state),
        );
        for state in &mut states {
            let locals = state.store[frame.base..].iter_mut().zip(&is_dead);
            locals
                .filter(|(_, is_dead)| **is_dead)
                .for_each(|(local, _)| *local = Value::Undefined);
        }
        Ok((exits, (!states.is_empty()).then(|| self.join_states(states)).transpose()?))
    }

    /// Returns the edges that leave the loop, and whether those are all paths.
    fn unroll_loop(&mut self, frame: &Frame, header: BlockId) -> Result<(Edges, bool)> {
        let limit = if self.is_exact {
            MAX_EXACT_CONDITIONAL_ITERATION_COUNT
        } else {
            MAX_CONDITIONAL_ITERATION_COUNT
        };
        let (mut exits, mut conditional_count) = (Edges::new(), 0);
        for _ in 0..MAX_UNROLLED_ITERATION_COUNT {
            let guard = self.state.guard;
            let (new_exits, next) = self.execute_iteration(frame, header)?;
            let has_exit = !new_exits.is_empty();
            exits.extend(new_exits);
            let Some(next) = next else { return Ok((exits, true)) };
            conditional_count += usize::from(has_exit && next.guard != guard);
            self.state = next;
            if conditional_count > limit {
                break;
            }
        }
        Ok((exits, false))
    }

    /// Executes an iteration with arbitrary values at a growing set of paths, until it changes no
    /// other value, and then makes that iteration the step of a predicate.
    fn summarize_loop(
        &mut self,
        frame: &Frame,
        header: BlockId,
        checkpoint: &Checkpoint,
    ) -> Result<Edges> {
        let mut modified = BTreeMap::<FieldPath, Layout>::new();
        loop {
            self.restore_checkpoint(checkpoint);
            let (first_term, first_atom) = (self.terms.count(), self.trace.atoms.len());
            let (mut variables, mut widths) = (Variables::typed(), TermMap::default());
            let initial = self.flatten_paths(&modified)?;
            for (path, layout) in &modified {
                let value = self.create_symbolic(layout, "x", &mut variables);
                widths.extend(value.list_ints().iter().map(|int| (int.term, int.sort.bits)));
                self.state.write_path(path, value);
            }
            let start = self.state.clone();
            let (mut exits, next) = self.execute_iteration(frame, header)?;
            let Some(next) = next else { return Ok(exits) };
            if next.locks != start.locks {
                return Err(TranslationError::new(
                    "a lock that is held from one iteration of a loop to the next",
                ));
            }
            let mut widened = modified.clone();
            for path in start.list_differences(&next, &|path| modified.contains_key(path)) {
                let mut layout = Layout::Never;
                for state in [&start, &next] {
                    self.state = state.clone();
                    layout = layout.join(&self.infer_layout(state.read_path(&path))?);
                }
                widened.insert(path, layout);
            }
            if widened == modified {
                self.absorb_impossible_path(&mut exits, next.guard);
                self.state = next;
                let next = self.flatten_paths(&modified)?;
                self.add_loop_predicate(&LoopIteration {
                    first_term,
                    first_atom,
                    initial,
                    current: variables.terms,
                    next,
                    widths,
                });
                return Ok(exits);
            }
            modified = widened;
        }
    }

    fn flatten_paths(&mut self, paths: &BTreeMap<FieldPath, Layout>) -> Result<Vec<Term>> {
        let mut terms = Vec::new();
        for (path, layout) in paths {
            self.flatten(
                &self.state.read_path(path).clone(),
                layout,
                self.state.guard,
                &mut terms,
            )?;
        }
        Ok(terms)
    }
}

impl State {
    pub(super) fn read_path(&self, path: &[usize]) -> &Value {
        path[1..].iter().fold(&self.store[path[0]], |record, &field| record.get_field(field))
    }

    pub(super) fn write_path(&mut self, path: &[usize], value: Value) {
        fn replace(whole: &Value, path: &[usize], part: Value) -> Value {
            match (whole, path) {
                (Value::Record(fields), [field, rest @ ..]) => {
                    Value::Record(update_item(fields, *field, |old| {
                        *old = replace(old, rest, part)
                    }))
                }
                _ => part,
            }
        }
        self.store[path[0]] = replace(&self.store[path[0]], &path[1..], value);
    }

    /// Returns the paths through records at which the stores differ. It does not descend below a
    /// path for which `is_leaf` holds.
    pub(super) fn list_differences(
        &self,
        other: &State,
        is_leaf: &dyn Fn(&FieldPath) -> bool,
    ) -> Vec<FieldPath> {
        let mut pending = Vec::from_iter((0..self.store.len()).map(|address| vec![address]));
        let mut differences = Vec::new();
        while let Some(path) = pending.pop() {
            match (self.read_path(&path), other.read_path(&path)) {
                (own, other) if own == other => {}
                (Value::Record(fields), Value::Record(_)) if !is_leaf(&path) => {
                    pending.extend((0..fields.len()).map(|field| [&path[..], &[field]].concat()));
                }
                _ => differences.push(path),
            }
        }
        differences
    }
}
