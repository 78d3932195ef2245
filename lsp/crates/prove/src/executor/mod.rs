//! Symbolic execution of MIR. Both sides of a branch are executed and their states merged, so a
//! call yields one formula for all of its paths. A panic is an outcome, with the state that a
//! caller who catches it would see.

mod bits;
mod builtins;
mod calls;
mod compare;
mod control_flow;
mod guards;
mod integers;
mod key_iteration;
mod loop_predicates;
mod loops;
mod places;
mod statements;
mod structural;
mod symbolic;
mod tables;
mod value;

use std::hash::BuildHasher;
use std::rc::Rc;

use commute::IntSort;
use logic::{Atom, Clause, Sort, System, Term, TermMap, Terms};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::program::{Instance, Program};
use crate::{Result, TranslationError};
pub(crate) use integers::Int;
pub(crate) use structural::StructuralTrait;
pub(crate) use symbolic::Variables;
pub(crate) use tables::Table;
pub(crate) use value::{Value, encode_text};

/// The number of blocks and table reads that the translation of one call may take.
const MAX_STEP_COUNT: usize = 200_000;
/// The address in the store of a wrapper's result. The objects follow it.
const OUTPUT_ADDRESS: usize = 0;

#[derive(Clone)]
pub(crate) struct SymbolicExecutor<'a> {
    pub program: &'a Program,
    pub terms: Terms,
    /// If set, loops are unrolled up to a bound, so that each model of a formula is a real run.
    /// Otherwise they are summarized, so that each real run is a model.
    pub is_exact: bool,
    pub trace: Trace,
    /// The predicates of loops with their clauses, after any that the caller has added.
    pub system: System,
    /// Candidate invariants of those loops.
    pub hints: Vec<horn::Hint>,
    /// A hash of the executed code. Profiles with equal hashes have equal translations.
    pub code_hash: u64,
    state: State,
    /// The paths of the current run that have panicked. Each store ends after the objects.
    panics: Vec<State>,
    object_count: usize,
    call_stack: Vec<Rc<Instance>>,
    key_request: key_iteration::KeyRequest,
    /// For each term that is an enum's discriminant, the condition of each of its values.
    discriminants: TermMap<Rc<[(Term, i128)]>>,
    remaining_step_count: usize,
    name_counts: FxHashMap<String, usize>,
}

/// What is known of the variables of one clause.
#[derive(Clone, Default)]
pub(crate) struct Trace {
    pub facts: Vec<Term>,
    /// The predicates of the loops that were executed.
    pub atoms: Vec<Atom>,
    /// The exact meaning of variables that the facts only approximate, in dependency order.
    pub definitions: Vec<(Term, Term)>,
    /// The variables of integers whose layout has a `counter_id`, each with that identifier.
    pub counters: Vec<(usize, Term)>,
    unknown_tables: Vec<tables::UnknownTable>,
    key_loops: Vec<key_iteration::KeyLoopApplications>,
    /// The number of values chosen so far that equal inputs need not reproduce.
    nondeterministic_choice_count: usize,
    /// The bits of each integer that has been decomposed.
    expansions: Vec<(Term, IntSort, Rc<[Term]>)>,
}

#[derive(Clone)]
struct State {
    /// The path condition.
    guard: Term,
    store: Vec<Value>,
    /// The locks and `RefCell` borrows, each with the condition under which it is held.
    locks: Vec<(value::Shared<guards::Lock>, Term)>,
}

#[derive(Clone)]
struct Frame {
    instance: Rc<Instance>,
    /// The address of local 0.
    base: usize,
}

/// A call, on all paths at once.
#[derive(Clone)]
pub(crate) struct Run {
    pub returns: Term,
    pub panics: Term,
    /// With its references replaced by their referents.
    pub result: Value,
    /// The objects afterwards, also where the call panics.
    pub objects: Vec<Value>,
    /// Whether it executed a loop that became a predicate, and equal inputs give equal outputs.
    pub has_deterministic_loop: bool,
}

impl<'a> SymbolicExecutor<'a> {
    pub(crate) fn new(program: &'a Program, is_exact: bool) -> SymbolicExecutor<'a> {
        SymbolicExecutor {
            program,
            terms: Terms::default(),
            is_exact,
            trace: Trace::default(),
            system: System::default(),
            hints: Vec::new(),
            code_hash: 0,
            state: State { guard: Term::TRUE, store: Vec::new(), locks: Vec::new() },
            panics: Vec::new(),
            object_count: 0,
            call_stack: Vec::new(),
            key_request: key_iteration::KeyRequest::None,
            discriminants: TermMap::default(),
            remaining_step_count: MAX_STEP_COUNT,
            name_counts: FxHashMap::default(),
        }
    }

    /// Discards the facts and the variable names of the previous clause.
    pub(crate) fn start_clause(&mut self) {
        (self.trace, self.remaining_step_count) = (Trace::default(), MAX_STEP_COUNT);
        self.name_counts.clear();
    }

    /// Executes `instance` where `guard` holds. [`Value::object_reference`] refers to `objects`.
    pub(crate) fn run(
        &mut self,
        instance: &Rc<Instance>,
        objects: &[Value],
        arguments: Vec<Value>,
        guard: Term,
    ) -> Result<Run> {
        self.run_then(instance, objects, arguments, guard, |_, _| Ok(()))
    }

    /// Like [`Self::run`], and calls `on_return` with the result while its references are valid.
    pub(crate) fn run_then(
        &mut self,
        instance: &Rc<Instance>,
        objects: &[Value],
        arguments: Vec<Value>,
        guard: Term,
        on_return: impl FnOnce(&mut Self, &Value) -> Result<()>,
    ) -> Result<Run> {
        let store = [Value::Undefined].into_iter().chain(objects.iter().cloned()).collect();
        self.state = State { guard, store, locks: Vec::new() };
        (self.object_count, self.remaining_step_count) = (objects.len(), MAX_STEP_COUNT);
        self.panics.clear();
        let (atom_count, choice_count) =
            (self.trace.atoms.len(), self.trace.nondeterministic_choice_count);
        let (mut returns, mut result, mut objects) =
            (Term::FALSE, Value::Undefined, vec![Value::Undefined; objects.len()]);
        if guard != Term::FALSE
            && let Some(returned) = self.call(instance, arguments)?
        {
            on_return(self, &returned)?;
            result = match &self.state.store[OUTPUT_ADDRESS] {
                Value::Undefined => self.resolve_references(&returned)?,
                output => output.clone(),
            };
            (returns, objects) =
                (self.state.guard, self.state.store[OUTPUT_ADDRESS + 1..].to_vec());
        }
        let mut panics = Term::FALSE;
        for state in std::mem::take(&mut self.panics) {
            for (object, left_behind) in objects.iter_mut().zip(&state.store[OUTPUT_ADDRESS + 1..])
            {
                *object = self.merge(state.guard, left_behind, object)?;
            }
            panics = self.terms.or([panics, state.guard]);
        }
        self.remaining_step_count = MAX_STEP_COUNT;
        let has_deterministic_loop = self.trace.atoms.len() > atom_count
            && self.trace.nondeterministic_choice_count == choice_count;
        Ok(Run { returns, panics, result, objects, has_deterministic_loop })
    }

    /// Returns the value of an integer constant.
    pub(crate) fn evaluate_integer(&mut self, constant: &Rc<Instance>) -> Result<i128> {
        let result = self.run(constant, &[], Vec::new(), Term::TRUE)?.result;
        let number = self.terms.as_number(result.as_int()?.term);
        number
            .and_then(|number| number.to_string().parse().ok())
            .ok_or_else(value::report_shape_mismatch)
    }

    /// Returns a new variable whose name is unique within the clause.
    pub(crate) fn create_variable(&mut self, name: &str, sort: Sort) -> Term {
        let name = if name.is_empty() { "self" } else { name };
        let count = self.name_counts.entry(name.into()).or_default();
        *count += 1;
        self.terms
            .variable(&if *count == 1 { name.into() } else { format!("{name}~{count}") }, sort)
    }

    pub(crate) fn assume_if(&mut self, premise: Term, conclusion: Term) {
        let fact = self.terms.implies(premise, conclusion);
        self.trace.facts.push(fact);
    }

    /// Returns the clause that `body`, `condition` and the facts so far imply `head`.
    pub(crate) fn build_clause(
        &mut self,
        body: Vec<Atom>,
        condition: Term,
        head: Option<Atom>,
    ) -> Clause {
        let constraint = self.terms.and(self.trace.facts.iter().copied().chain([condition]));
        let mut clause = Clause { variables: Vec::new(), body, constraint, head, span: 0..0 };
        clause.variables = self.terms.variables(clause.terms());
        clause
    }

    /// Excludes the runs that reach the current statement while `condition` is false. In exact
    /// mode they neither return nor panic.
    fn exclude_unless(&mut self, condition: Term) {
        match self.is_exact {
            true => self.state.guard = self.terms.and([self.state.guard, condition]),
            false => self.assume_if(self.state.guard, condition),
        }
    }

    /// Records that the current path panics where `condition` holds, and continues elsewhere.
    fn panic_if(&mut self, condition: Term) -> Result<()> {
        let (entry_guard, continues) = (self.state.guard, self.terms.not(condition));
        let guard = self.terms.and([entry_guard, condition]);
        if guard != Term::FALSE {
            let store = self.state.store[..=OUTPUT_ADDRESS + self.object_count].to_vec();
            let unwound = State { guard, store, locks: self.state.locks.clone() };
            let running = std::mem::replace(&mut self.state, unwound);
            self.poison_locks()?;
            self.panics.push(std::mem::replace(&mut self.state, running));
            self.state.guard = self.terms.and([entry_guard, continues]);
        }
        Ok(())
    }

    fn update_code_hash(&mut self, value: u64) {
        self.code_hash = FxBuildHasher.hash_one((self.code_hash, value));
    }

    fn count_step(&mut self) -> Result<()> {
        let remaining = self.remaining_step_count.checked_sub(1);
        self.remaining_step_count = remaining.ok_or_else(|| {
            TranslationError::new(format!("calls of more than {MAX_STEP_COUNT} symbolic steps"))
        })?;
        Ok(())
    }
}
