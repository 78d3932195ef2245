//! Loops over the keys of a map or a set whose iterations are independent.
//!
//! Iterations are independent if each one changes nothing but cells at its own key, and reads no
//! other cell and no size of the maps that it changes. This is tested by executing an iteration on
//! maps in which only that cell is accessible. The order of the keys then cannot matter, and each
//! changed map is defined pointwise: reading it at a key executes the iteration for that key.
//!
//! Whether an iteration leaves the loop early or panics is a Boolean variable. If it is true, a
//! fresh key is the witness. If it is false, no key does so, and that fact is instantiated at each
//! key that the clause reads.

use std::rc::Rc;

use logic::{Sort, Term};

use super::control_flow::Edges;
use super::loops::FieldPath;
use super::tables::report_dependent_iterations;
use super::{Frame, State, SymbolicExecutor, Table, Value, Variables};
use crate::layout::Layout;
use crate::mir::BlockId;
use crate::{Result, TranslationError};

/// The number of candidate keys up to which exact mode unrolls a loop.
const MAX_EXACT_KEY_COUNT: usize = 12;
/// The number of keys at which the facts of one loop are instantiated.
const MAX_INSTANTIATION_COUNT: usize = 12;

/// The exchange between a loop and the call of the model's `next_key` within it.
#[derive(Clone)]
pub(super) enum KeyRequest {
    None,
    /// `next_key` was called without a prepared answer, so the innermost loop iterates over keys.
    Unanswered,
    /// The answer for the next call, and the path condition at the start of the iteration.
    Prepared {
        key: Option<Value>,
        guard: Term,
    },
    /// With references to the map and to the iterator's flag, and the condition that the map has the key.
    Answered {
        map: Value,
        is_started: Value,
        is_present: Term,
    },
}

/// A loop with the state before it.
#[derive(Clone)]
struct KeyLoop {
    frame: Frame,
    header: BlockId,
    start: State,
    object_count: usize,
}

/// A summarized loop, and the iterations that have been executed for it.
#[derive(Clone)]
pub(super) struct KeyLoopApplications {
    key_loop: Rc<KeyLoop>,
    key_layout: Layout,
    /// The condition that the loop runs and that no iteration leaves it.
    completes: Term,
    can_exit: bool,
    /// Keys, each with the state after its iteration.
    results: Vec<(Value, Option<Rc<State>>)>,
}

/// Defines the map at `path` after the loop with index `loop_index` in the trace.
#[derive(Clone)]
pub(super) struct CellDefinition {
    loop_index: usize,
    path: FieldPath,
}

struct Iteration {
    exits: Edges,
    next: Option<State>,
    map: Value,
    is_present: Term,
}

impl SymbolicExecutor<'_> {
    /// Implements `next_key`. `is_started` refers to a flag that rejects a partly consumed iterator.
    pub(super) fn answer_key_request(&mut self, map: &Value, is_started: &Value) -> Result<Value> {
        let KeyRequest::Prepared { key, guard } = self.key_request.clone() else {
            self.key_request = KeyRequest::Unanswered;
            return Err(TranslationError::new(
                "a step of an iterator over a map or set outside a loop",
            ));
        };
        if guard != self.state.guard || self.load(is_started)? != Value::Bool(Term::FALSE) {
            return Err(TranslationError::new(
                "an iterator over a map or set that is not consumed by one loop",
            ));
        }
        self.store_if(Term::TRUE, is_started, &Value::Bool(Term::TRUE))?;
        let (mut is_present, mut result) = (Term::TRUE, Value::variant(0, 2, Value::unit()));
        if let Some(key) = key {
            let table = self.load(map)?;
            is_present = self.read_cell(table.as_table()?, &key)?.get_variant(1).0;
            self.state.guard = self.terms.and([guard, is_present]);
            result = Value::variant(1, 2, Value::Record([Value::temporary(key)].into()));
        }
        self.key_request =
            KeyRequest::Answered { map: map.clone(), is_started: is_started.clone(), is_present };
        Ok(result)
    }

    /// Executes the iteration for `key` from `start`, or without a key the one that ends the loop.
    fn execute_key_iteration(
        &mut self,
        key_loop: &KeyLoop,
        start: State,
        key: Option<&Value>,
    ) -> Result<Iteration> {
        self.key_request = KeyRequest::Prepared { key: key.cloned(), guard: start.guard };
        self.state = start;
        let (exits, mut next) = self.execute_iteration(&key_loop.frame, key_loop.header)?;
        let KeyRequest::Answered { map, is_started, is_present } =
            std::mem::replace(&mut self.key_request, KeyRequest::None)
        else {
            return Err(report_dependent_iterations());
        };
        if let Some(state) = next.take() {
            // The iterator must exist before the loop, and the loop must end with it.
            self.state = key_loop.start.clone();
            if key.is_none()
                || self.load(&is_started)? != Value::Bool(Term::FALSE)
                || state.locks != self.state.locks
            {
                return Err(report_dependent_iterations());
            }
            self.state = state;
            self.store_if(Term::TRUE, &is_started, &Value::Bool(Term::FALSE))?;
            next = Some(self.take_state());
        }
        Ok(Iteration { exits, next, map, is_present })
    }

    pub(super) fn execute_key_loop(&mut self, frame: &Frame, header: BlockId) -> Result<Edges> {
        let checkpoint = self.create_checkpoint();
        let key_loop = KeyLoop {
            frame: frame.clone(),
            header,
            start: self.state.clone(),
            object_count: self.object_count,
        };
        let map = self.execute_key_iteration(&key_loop, key_loop.start.clone(), None)?.map;
        self.restore_checkpoint(&checkpoint);
        let map = self.load(&map)?.as_table()?.clone();
        map.get_size()?;
        let (mut exits, end) = match self.is_exact {
            true => self.unroll_key_loop(&key_loop, &map)?,
            false => {
                let (modified_paths, can_exit) =
                    self.check_independence(&key_loop, &map.layout.key)?;
                self.restore_checkpoint(&checkpoint);
                self.summarize_key_loop(&key_loop, &map.layout.key, &modified_paths, can_exit)?
            }
        };
        if end.guard != Term::FALSE {
            exits.extend(self.execute_key_iteration(&key_loop, end, None)?.exits);
        }
        Ok(exits)
    }

    /// Returns the paths of the maps that the loop changes, and whether an iteration can leave it.
    fn check_independence(
        &mut self,
        key_loop: &KeyLoop,
        key_layout: &Layout,
    ) -> Result<(Vec<FieldPath>, bool)> {
        let key = self.create_symbolic(key_layout, "key", &mut Variables::typed());
        let (panic_count, atom_count) = (self.panics.len(), self.trace.atoms.len());
        let list_modified_paths = |start: &State, iteration: &Iteration| {
            iteration
                .next
                .as_ref()
                .map(|next| start.list_differences(next, &|_| false))
                .unwrap_or_default()
        };
        let mut isolated = key_loop.start.clone();
        let paths = list_modified_paths(
            &key_loop.start,
            &self.execute_key_iteration(key_loop, isolated.clone(), Some(&key))?,
        );
        let get_isolation_id =
            |index: usize| key_loop.frame.base << 32 | key_loop.header << 16 | index;
        for (index, path) in paths.iter().enumerate() {
            let map = match key_loop.start.read_path(path) {
                Value::Table(map)
                    if !map.layout.is_list
                        && map.isolation_id.is_none()
                        && map.layout.key == *key_layout =>
                {
                    map
                }
                _ => return Err(report_dependent_iterations()),
            };
            let cell = self.read_cell(map, &key)?;
            isolated.write_path(path, map.isolate(get_isolation_id(index), &key, cell).into());
        }
        let iteration = self.execute_key_iteration(key_loop, isolated.clone(), Some(&key))?;
        let keeps_identity = |next: &State| {
            paths.iter().enumerate().all(|(index, path)| {
                next.read_path(path)
                    .as_table()
                    .is_ok_and(|map| map.isolation_id == Some(get_isolation_id(index)))
            })
        };
        let is_independent =
            list_modified_paths(&isolated, &iteration).iter().all(|path| paths.contains(path))
                && iteration.next.as_ref().is_none_or(keeps_identity);
        if self.trace.atoms.len() > atom_count {
            return Err(TranslationError::new(
                "a loop of unknown length within a loop over a map or set",
            ));
        }
        let can_exit = !iteration.exits.is_empty() || self.panics.len() > panic_count;
        is_independent.then_some((paths, can_exit)).ok_or_else(report_dependent_iterations)
    }

    /// Returns the early exits, and the state after all keys where there is no early exit.
    fn summarize_key_loop(
        &mut self,
        key_loop: &KeyLoop,
        key_layout: &Layout,
        modified_paths: &[FieldPath],
        can_exit: bool,
    ) -> Result<(Edges, State)> {
        let (mut exits, mut end) = (Edges::new(), key_loop.start.clone());
        if can_exit {
            let exits_early = self.create_variable("exits_early", Sort::Bool);
            self.trace.nondeterministic_choice_count += 1;
            let witness = self.create_symbolic(key_layout, "witness", &mut Variables::typed());
            // Any of the other keys may have been visited before the witness.
            let mut start =
                State { guard: self.terms.and([end.guard, exits_early]), ..end.clone() };
            for path in modified_paths {
                let before = key_loop.start.read_path(path).as_table()?;
                let partial = self.create_symbolic(
                    &Layout::Table(before.layout.clone()).widen(),
                    "partial",
                    &mut Variables::typed(),
                );
                let cell = self.read_cell(before, &witness)?;
                start
                    .write_path(path, self.write_cell(partial.as_table()?, &witness, cell)?.into());
            }
            let (guard, iteration) =
                (start.guard, self.execute_key_iteration(key_loop, start, Some(&witness))?);
            self.assume_if(guard, iteration.is_present);
            iteration.next.iter().for_each(|next| self.assume_if(next.guard, Term::FALSE));
            exits = iteration.exits;
            end.guard = self.terms.ite(exits_early, Term::FALSE, end.guard);
        }
        let loop_index = self.trace.key_loops.len();
        self.trace.key_loops.push(KeyLoopApplications {
            key_loop: key_loop.clone().into(),
            key_layout: key_layout.clone(),
            completes: end.guard,
            can_exit,
            results: Vec::new(),
        });
        for path in modified_paths {
            let before = key_loop.start.read_path(path).as_table()?;
            let name = "after_loop";
            let after = self.create_unknown_table(&before.layout, name, &mut Variables::typed());
            self.trace.unknown_tables.last_mut().expect("a table was added").definition =
                Some(CellDefinition { loop_index, path: path.clone() });
            self.assume_size_change(end.guard, before, &after)?;
            end.write_path(path, after.into());
        }
        Ok((exits, end))
    }

    /// Assumes that a map grows only if some key is added, and shrinks only if some key is removed.
    fn assume_size_change(&mut self, guard: Term, before: &Table, after: &Table) -> Result<()> {
        let key = self.create_symbolic(&before.layout.key, "changed", &mut Variables::typed());
        let [was_present, is_present] =
            [self.read_cell(before, &key)?, self.read_cell(after, &key)?]
                .map(|cell| cell.get_variant(1).0);
        for (smaller, larger, in_smaller, in_larger) in
            [(before, after, was_present, is_present), (after, before, is_present, was_present)]
        {
            let is_smaller = self.less_int(&smaller.size, &larger.size);
            let (premise, is_difference) = (
                self.terms.and([guard, is_smaller]),
                self.terms.ite(in_smaller, Term::FALSE, in_larger),
            );
            self.assume_if(premise, is_difference);
        }
        Ok(())
    }

    /// Returns the state after the iteration for `key`, and assumes that it does not leave a loop
    /// that completes. It can be called at any later point, and leaves the current state unchanged.
    fn apply_key_loop(&mut self, loop_index: usize, key: &Value) -> Result<Option<Rc<State>>> {
        let applications = &self.trace.key_loops[loop_index];
        if let Some((_, result)) = applications.results.iter().find(|(own, _)| own == key) {
            return Ok(result.clone());
        }
        let (key_loop, completes, can_exit) =
            (applications.key_loop.clone(), applications.completes, applications.can_exit);
        let suspended = (
            self.take_state(),
            std::mem::take(&mut self.panics),
            std::mem::take(&mut self.call_stack),
            std::mem::replace(&mut self.key_request, KeyRequest::None),
            std::mem::replace(&mut self.object_count, key_loop.object_count),
        );
        let iteration = self.execute_key_iteration(&key_loop, key_loop.start.clone(), Some(key));
        (self.state, self.panics, self.call_stack, self.key_request, self.object_count) = suspended;
        let Iteration { next, is_present, .. } = iteration?;
        if can_exit {
            let is_visited = self.terms.and([completes, is_present]);
            self.assume_if(is_visited, next.as_ref().map_or(Term::FALSE, |next| next.guard));
        }
        let result = next.map(Rc::new);
        self.trace.key_loops[loop_index].results.push((key.clone(), result.clone()));
        Ok(result)
    }

    pub(super) fn compute_defined_cell(
        &mut self,
        definition: &CellDefinition,
        key: &Value,
    ) -> Result<Value> {
        let key_loop = self.trace.key_loops[definition.loop_index].key_loop.clone();
        let old = self.read_cell(key_loop.start.read_path(&definition.path).as_table()?, key)?;
        let Some(next) = self.apply_key_loop(definition.loop_index, key)? else { return Ok(old) };
        let new = self.read_cell(next.read_path(&definition.path).as_table()?, key)?;
        self.merge(next.guard, &new, &old)
    }

    /// Instantiates the facts of the loops that can exit early at the keys that have been read.
    pub(crate) fn instantiate_key_loops(&mut self) -> Result<()> {
        let mut instances = Vec::new();
        for (loop_index, applications) in self
            .trace
            .key_loops
            .iter()
            .enumerate()
            .filter(|(_, applications)| applications.can_exit)
        {
            let maps = self.trace.unknown_tables.iter().filter(|unknown| {
                !unknown.table.layout.is_list && unknown.table.layout.key == applications.key_layout
            });
            let mut keys = Vec::new();
            for (key, _) in maps.flat_map(|unknown| &unknown.reads) {
                keys.extend((!keys.contains(key)).then(|| key.clone()));
            }
            instances.extend(
                keys.into_iter().take(MAX_INSTANTIATION_COUNT).map(|key| (loop_index, key)),
            );
        }
        instances
            .iter()
            .try_for_each(|(loop_index, key)| self.apply_key_loop(*loop_index, key).map(drop))
    }

    /// Executes an iteration for each key that was ever written. It excludes the runs whose outcome
    /// could depend on the order: those with an early exit beside a write or another early exit.
    fn unroll_key_loop(&mut self, key_loop: &KeyLoop, map: &Table) -> Result<(Edges, State)> {
        let keys = map.list_written_keys().filter(|keys| keys.len() <= MAX_EXACT_KEY_COUNT);
        let keys = keys.ok_or_else(|| {
            TranslationError::new(format!("more than {MAX_EXACT_KEY_COUNT} keys"))
        })?;
        let (mut are_distinct, mut has_exit, mut has_two_exits, mut has_write) =
            (Vec::new(), Term::FALSE, Term::FALSE, false);
        let panic_count = self.panics.len();
        for (index, key) in keys.iter().enumerate() {
            let duplicates = keys[..index]
                .iter()
                .map(|earlier| self.equal_keys(key, earlier))
                .collect::<Result<Vec<_>>>()?;
            let is_duplicate = self.terms.or(duplicates);
            let is_distinct = *are_distinct.push_mut(self.terms.not(is_duplicate));
            let iteration =
                self.execute_key_iteration(key_loop, key_loop.start.clone(), Some(key))?;
            let early_states = iteration
                .exits
                .into_iter()
                .map(|(_, state)| state)
                .chain(self.panics.drain(panic_count..));
            let exits = self.terms.or(early_states.map(|state| state.guard));
            let exits = self.terms.and([exits, is_distinct]);
            has_two_exits = self.terms.ite(exits, has_exit, has_two_exits);
            has_exit = self.terms.or([has_exit, exits]);
            has_write |= iteration.next.is_some_and(|next| next.store != key_loop.start.store);
        }
        let (mut exits, mut state) = (Edges::new(), key_loop.start.clone());
        state.guard = self.terms.ite(
            if has_write { has_exit } else { has_two_exits },
            Term::FALSE,
            state.guard,
        );
        for (key, is_distinct) in keys.iter().zip(are_distinct) {
            let start =
                State { guard: self.terms.and([state.guard, is_distinct]), ..state.clone() };
            if start.guard == Term::FALSE {
                continue;
            }
            let iteration = self.execute_key_iteration(key_loop, start, Some(key))?;
            let is_visited = self.terms.and([is_distinct, iteration.is_present]);
            state.guard = self.terms.ite(is_visited, Term::FALSE, state.guard);
            state = match iteration.next {
                Some(next) if state.guard == Term::FALSE => next,
                next => self.join_states([state].into_iter().chain(next).collect())?,
            };
            exits.extend(iteration.exits);
        }
        Ok((exits, state))
    }
}
