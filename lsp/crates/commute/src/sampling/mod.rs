//! Generates values, calls, long call sequences and continuations for one type.
//!
//! A [`SampleSpace`] holds everything that trials are sampled from. Profiling fills it; after that
//! it is immutable, so pairs can be learned in any order and on any thread.

mod blame;
mod continuations;
mod corpus;
mod generator;
mod limits;
mod long_sequences;
mod text;

pub(crate) use continuations::{ContinuationPlan, Continuations};
pub(crate) use corpus::{Corpus, CorpusEntry, Novelty, TraceSignature};
pub(crate) use generator::{ArgumentGenerator, ValueDistribution, ValuePool};
pub use limits::Exclusion;
pub(crate) use limits::{Limits, is_large};
pub(crate) use long_sequences::LongSequences;

use std::cell::RefCell;
use std::sync::Arc;

use fastrand::Rng;

use crate::interface::{Interface, Role, Script};
use crate::value::{Sort, Value};
use text::Dictionary;

/// A type with more methods than this gets cheaper sequences and fewer comparisons of states.
const MAX_SMALL_TYPE_METHOD_COUNT: usize = 24;

pub(crate) struct SampleSpace {
    pub context: GeneratorContext,
    pub limits: Limits,
    pub long_sequences: LongSequences,
    pub continuations: Continuations,
    pub corpus: Corpus,
}

/// What profiling has found out about an operation.
#[derive(Clone, Debug, Default)]
pub(crate) struct OperationProperties {
    /// A later call was seen to depend on it.
    pub writes: bool,
    pub panics: bool,
    /// It mostly makes the object larger.
    pub grows: bool,
    /// Its result differs between identical runs, so it is called only for its effect.
    pub has_nondeterministic_result: bool,
    /// Its results differ from each other, and not all of them are errors.
    pub has_informative_result: bool,
    pub changes_bytes: bool,
    pub has_denied_io: bool,
    /// It writes, but no observer depends on one of its arguments.
    pub has_unobserved_argument: bool,
    /// One of its arguments shows only through an observer that exposes the representation.
    pub needs_representation: bool,
}

/// A short script that runs without a panic.
#[derive(Clone)]
pub(crate) struct State {
    pub script: Script,
    pub distribution: ValueDistribution,
    /// Parts of the results of its calls.
    pub returned_values: Vec<(Sort, Value)>,
}

/// What values and calls are generated from.
pub(crate) struct GeneratorContext {
    pub interface: Arc<Interface>,
    pub properties: Vec<OperationProperties>,
    pub states: Vec<State>,
    /// Second instances, to pass as arguments.
    pub objects: Vec<Arc<Script>>,
    /// For each compound sort that parameters contain, values that some instance returned.
    pub returned_values: Vec<(Sort, Vec<Value>)>,
    /// The operations that build states, each repeated in proportion to its weight.
    pub weighted_steps: Vec<usize>,
    pub weighted_constructors: Vec<usize>,
    pub has_global_state: bool,
    pub is_type_aware: bool,
    pub is_large_type: bool,
    dictionary: Dictionary,
}

impl SampleSpace {
    pub(crate) fn new(interface: Arc<Interface>, is_type_aware: bool) -> SampleSpace {
        let operations = &interface.operations;
        let properties = operations.iter().map(|operation| OperationProperties {
            writes: !operation.is_shared,
            ..OperationProperties::default()
        });
        let method_count = operations.iter().filter(|it| it.role == Role::Method).count();
        SampleSpace {
            limits: Limits::new(&interface),
            corpus: Corpus::new(operations.len()),
            long_sequences: LongSequences::default(),
            continuations: Continuations::default(),
            context: GeneratorContext {
                properties: properties.collect(),
                states: Vec::new(),
                objects: Vec::new(),
                returned_values: list_shared_sorts(&interface)
                    .into_iter()
                    .map(|sort| (sort, Vec::new()))
                    .collect(),
                weighted_steps: Vec::new(),
                weighted_constructors: Vec::new(),
                has_global_state: false,
                is_type_aware,
                is_large_type: method_count > MAX_SMALL_TYPE_METHOD_COUNT,
                dictionary: Dictionary::new(&interface.constants),
                interface,
            },
        }
    }
}

impl GeneratorContext {
    pub(crate) fn may_write(&self, operation: usize) -> bool {
        !self.interface.operations[operation].is_shared
            || self.interface.has_hidden_writes
            || self.has_global_state
    }

    /// Whether a call of `operation` can be a useful step of a state's script.
    pub(crate) fn can_extend_state(&self, operation: usize) -> bool {
        self.interface.operations[operation].role.builds_states() && self.may_write(operation)
    }

    /// Whether different results of `operation` show that two objects differ.
    pub(crate) fn is_usable_in_continuations(&self, operation: usize) -> bool {
        self.interface.operations[operation].can_distinguish_states
            && !self.properties[operation].has_nondeterministic_result
    }

    /// Whether `operation` is treated as a reader. In a small type, only its signature decides.
    pub(crate) fn is_presumed_reader(&self, operation: usize) -> bool {
        let properties = &self.properties[operation];
        !self.may_write(operation)
            || (self.is_large_type && !properties.writes && !properties.needs_representation)
    }

    /// The allowed operations with one of `roles`, except those that expose the representation.
    pub(crate) fn list_operations(&self, roles: &[Role], limits: &Limits) -> Vec<usize> {
        let operations = self.interface.operations.iter().enumerate();
        let matching = operations.filter(|&(index, operation)| {
            roles.contains(&operation.role)
                && !operation.exposes_representation
                && limits.allows(index)
        });
        matching.map(|(index, _)| index).collect()
    }

    /// The allowed operations that can follow the constructor in a state's script.
    pub(crate) fn list_state_operations(&self, limits: &Limits) -> Vec<usize> {
        self.list_operations(&[Role::Method, Role::Mutator], limits)
    }

    /// Sets how often each constructor, method and mutator is sampled.
    pub(crate) fn update_weights(&mut self, limits: &Limits) {
        let operations = &self.interface.operations;
        let repeat = |role: Role, get_weight: &dyn Fn(usize) -> usize| -> Vec<usize> {
            let indices = self.list_operations(&[role], limits).into_iter();
            indices.flat_map(|index| std::iter::repeat_n(index, get_weight(index))).collect()
        };
        let constructors = repeat(Role::Constructor, &|index| {
            1 + usize::from(operations[index].parameters.is_empty())
        });
        let get_step_weight = |index: usize| {
            let (operation, properties) = (&operations[index], &self.properties[index]);
            match (properties.writes, operation.parameters.len()) {
                // Methods without arguments mostly remove, and too many of them keep states small.
                (true, 0) => 4,
                (true, count) => 4 + 3 * count.min(2),
                // Its effect may need a particular later call to show.
                (false, _) if !operation.is_shared && !self.is_large_type => 5,
                // Readers return values, and can have effects that take many calls to show.
                (false, _) => 1 + usize::from(self.may_write(index)),
            }
        };
        let mut steps = repeat(Role::Method, &get_step_weight);
        // A collection has more methods that remove than methods that add.
        let growing: Vec<usize> =
            steps.iter().copied().filter(|&index| self.properties[index].grows).collect();
        let missing_count = steps.len().saturating_sub(2 * growing.len());
        steps.extend(growing.iter().cycle().take(missing_count));
        // Mutators get at most a third of the steps.
        let mutators = repeat(Role::Mutator, &get_step_weight);
        steps = steps.repeat((2 * mutators.len()).div_ceil(steps.len().max(1)).max(1));
        steps.extend(mutators);
        (self.weighted_constructors, self.weighted_steps) = (constructors, steps);
    }
}

/// The compound sorts that parameters contain and that need no particular instance.
fn list_shared_sorts(interface: &Interface) -> Vec<Sort> {
    let sorts = RefCell::new(Vec::new());
    let needs_instance =
        |sort: &Sort| matches!(sort, Sort::Handle { .. } | Sort::Object | Sort::Opaque);
    for parameter in interface.operations.iter().flat_map(|it| &it.parameters) {
        parameter.any(&|sort| {
            if matches!(sort, Sort::Text | Sort::List { .. } | Sort::Choice { .. })
                && !sort.any(&needs_instance)
                && !sorts.borrow().contains(sort)
            {
                sorts.borrow_mut().push(sort.clone());
            }
            false
        });
    }
    sorts.into_inner()
}

/// Returns `true` with probability `1 / denominator`.
pub(crate) fn one_in(rng: &mut Rng, denominator: u32) -> bool {
    rng.u32(..denominator) == 0
}

/// A uniformly chosen item of `items`, which must not be empty.
pub(crate) fn choose<'i, T>(rng: &mut Rng, items: &'i [T]) -> &'i T {
    &items[rng.usize(..items.len())]
}
