//! The later calls by which two objects are compared.
//!
//! A continuation is a few programs: observers, then mutators that drain or fill the object,
//! observers again, and a call that consumes it. Programs are generated once per type, and their
//! arguments are slots that each trial fills with its own values.

use std::rc::Rc;
use std::sync::Arc;

use fastrand::Rng;

use super::generator::split_tokens;
use super::limits::{Limits, MODERATE_BOUND, SMALL_BOUND, is_large};
use super::long_sequences::{
    LongSequences, MAX_PROGRAM_LENGTH, SERIES_OFFSET, create_series_call, get_iteration_length,
};
use super::{ArgumentGenerator, GeneratorContext, ValueDistribution, choose, one_in};
use crate::driver::{CyclicCallSequence, Program};
use crate::interface::{Call, Role};
use crate::value::{Sort, Value};

const SLOTS_PER_SORT: usize = 5;
const MAX_SLOT_SORT_COUNT: usize = 6;
const OBSERVER_PROGRAM_COUNT: usize = 48;
const OBSERVER_PROGRAM_LENGTH: usize = 16;
const MAX_LITERAL_CALL_COUNT: usize = 6;

#[derive(Default)]
pub(crate) struct Continuations {
    /// The sort of each group of slots, and whether its numbers are bounded.
    slot_sorts: Vec<(Sort, bool)>,
    /// Calls that mostly read.
    observer_programs: Vec<Arc<Program>>,
    /// Calls that write, for differences that show only later.
    mutator_programs: Vec<Arc<Program>>,
    /// Calls that consume the object.
    consumer_programs: Vec<Arc<Program>>,
}

impl Continuations {
    pub(crate) fn new(
        context: &GeneratorContext,
        limits: &Limits,
        long_sequences: &LongSequences,
        rng: &mut Rng,
    ) -> Continuations {
        let (operations, properties) = (&context.interface.operations, &context.properties);
        let list_usable = |roles: &[Role]| {
            let mut usable = context.list_operations(roles, limits);
            usable.retain(|&index| context.is_usable_in_continuations(index));
            usable
        };
        let all = list_usable(&[Role::Method, Role::Mutator, Role::Observer]);
        let consumers = list_usable(&[Role::ConsumingObserver]);
        let has_result = |index: usize| !operations[index].result.is_unit();
        let (writers, mut readers): (Vec<usize>, Vec<usize>) =
            all.iter().partition(|&&index| properties[index].writes || !has_result(index));
        readers.extend(writers.iter().filter(|&&it| has_result(it) && operations[it].is_shared));
        if readers.is_empty() {
            readers.extend(writers.iter().filter(|&&index| has_result(index)));
        }

        let mut slot_sorts = Vec::new();
        for &operation in readers.iter().chain(&writers).chain(&consumers) {
            for (index, sort) in operations[operation].parameters.iter().enumerate() {
                let group = (sort.clone(), limits.is_bounded(operation, index));
                let has_room = slot_sorts.len() < MAX_SLOT_SORT_COUNT;
                if has_room && *sort != Sort::Object && !slot_sorts.contains(&group) {
                    slot_sorts.push(group);
                }
            }
        }
        let mut templates = CallTemplateGenerator { context, limits, rng, slot_sorts: &slot_sorts };
        let observer_programs = (0..OBSERVER_PROGRAM_COUNT)
            .map(|_| Program::new(templates.generate_observer_calls(&readers)))
            .collect();
        let mut consumer_programs = Vec::new();
        for operation in consumers {
            let calls =
                (0..SLOTS_PER_SORT).map(|slot| templates.generate_call(operation, Some(slot)));
            consumer_programs.extend(calls.map(|call| Program::new(vec![call])));
        }
        let series_length = long_sequences.get_max_depth().min(MODERATE_BOUND as usize);
        let mut mutators = Vec::new();
        for &operation in &all {
            let writes = properties[operation].writes;
            if writes || (context.may_write(operation) && !context.is_large_type) {
                // Removing items returns them, so it is the likeliest way to show a difference.
                for variant in 0..if writes && has_result(operation) { 6 } else { 3 } {
                    mutators.push(templates.generate_loop_body(operation, variant, &readers));
                }
            }
            if !operations[operation].parameters.is_empty() && (writes || !context.is_large_type) {
                for start in [0, SERIES_OFFSET, 2 * (SERIES_OFFSET + series_length)] {
                    let call = templates.generate_call(operation, None);
                    let create_call =
                        |index| create_series_call(context, limits, &call, index, false);
                    mutators.push((start..start + series_length).map(create_call).collect());
                }
            }
        }
        for &writer in &writers {
            mutators.extend(templates.generate_literal_calls(writer).map(|call| vec![call]));
        }
        for _ in 0..if all.is_empty() { 0 } else { mutators.len() / 2 + 1 } {
            let mixed_calls = (0..24).map(|_| {
                let prefers_writer = templates.rng.bool() && !writers.is_empty();
                let operation =
                    *choose(templates.rng, if prefers_writer { &writers } else { &all });
                templates.generate_call(operation, None)
            });
            mutators.push(mixed_calls.collect());
        }
        let mutator_programs = mutators.into_iter().map(Program::new).collect();
        Continuations { slot_sorts, observer_programs, mutator_programs, consumer_programs }
    }

    /// A continuation for a state of any size.
    pub(crate) fn sample_plan(
        &self,
        long_sequences: &LongSequences,
        rng: &mut Rng,
    ) -> ContinuationPlan {
        let mut steps = Vec::with_capacity(5);
        // An observer can erase a difference, as a read does to the recency order of a cache.
        if !one_in(rng, 3) {
            steps.extend(rng.choice(&self.observer_programs).map(run_once));
        }
        let first_mutator_index = steps.len();
        for _ in 0..1 + usize::from(one_in(rng, 4)) {
            let Some(program) = rng.choice(&self.mutator_programs) else { break };
            let iteration_count = match rng.u8(..8) {
                0..3 if long_sequences.has_depths() => {
                    Some(long_sequences.sample_depth(program, rng))
                }
                0..4 if rng.bool() => Some(rng.usize(1..9)),
                4 => Some(1),
                _ => None,
            };
            let length = iteration_count.map(|count| count * get_iteration_length(program));
            steps.push((program.clone(), length));
        }
        steps.extend(rng.choice(&self.observer_programs).map(run_once));
        steps.extend(rng.choice(&self.consumer_programs).map(run_once));
        ContinuationPlan { steps: steps.into(), first_mutator_index }
    }

    /// Fills the slots: first with the values of `calls`, then with others from `generator`.
    pub(crate) fn fill_slots<'a>(
        &'a self,
        calls: &[Call],
        generator: &mut ArgumentGenerator<'a, '_>,
    ) -> Vec<Value> {
        let mut slots = Vec::with_capacity(self.slot_sorts.len() * SLOTS_PER_SORT);
        let interface = &generator.context.interface;
        for &(ref slot_sort, is_bounded) in &self.slot_sorts {
            let start = slots.len();
            let is_permitted = |value: &Value| !is_bounded || !is_large(slot_sort, value);
            for (sort, value) in calls.iter().flat_map(|call| interface.arguments(call)) {
                sort.walk(value, &mut |sort, value| {
                    if sort.is_same(slot_sort)
                        && !slots[start..].contains(value)
                        && is_permitted(value)
                    {
                        slots.push(value.clone());
                        if *sort == Sort::Text && generator.rng.bool() {
                            slots.extend(split_tokens(value));
                        }
                    }
                });
            }
            generator.rng.shuffle(&mut slots[start..]);
            let last = start + SLOTS_PER_SORT - 1;
            slots.truncate(last);
            while slots.len() <= last {
                // Some differences show only to a call with one of the source's constants.
                let is_boundary = slots.len() == last && one_in(generator.rng, 3);
                let value = is_boundary.then(|| generator.generate_boundary_value(slot_sort));
                let value = value.flatten().filter(is_permitted);
                slots
                    .push(value.unwrap_or_else(|| generator.generate_value(slot_sort, is_bounded)));
            }
        }
        slots
    }
}

/// A program of a continuation, with its length unless that depends on the size of the state.
type PlanStep = (Arc<Program>, Option<usize>);

fn run_once(program: &Arc<Program>) -> PlanStep {
    (program.clone(), Some(program.calls().len()))
}

#[derive(Clone, Default)]
pub(crate) struct ContinuationPlan {
    steps: Rc<[PlanStep]>,
    /// The steps before this index only observe.
    pub first_mutator_index: usize,
}

impl ContinuationPlan {
    /// `state_size` is the number of calls that built the state.
    pub(crate) fn to_sequences(
        &self,
        state_size: usize,
        limits: &Limits,
    ) -> Vec<CyclicCallSequence> {
        let sequences = self.steps.iter().map(|(program, length)| {
            let draining_length =
                get_iteration_length(program) * (state_size.min(MAX_PROGRAM_LENGTH) + 3);
            let length = length.unwrap_or(draining_length).min(limits.get_max_length(program.id()));
            CyclicCallSequence { program: program.clone(), length }
        });
        sequences.collect()
    }

    /// This plan after one run of `program`.
    pub(crate) fn with_prefix(&self, program: &Arc<Program>) -> ContinuationPlan {
        let steps = [run_once(program)].into_iter().chain(self.steps.iter().cloned()).collect();
        ContinuationPlan { steps, first_mutator_index: self.first_mutator_index + 1 }
    }

    /// The number of calls that do not depend on the size of the state.
    pub(crate) fn get_fixed_length(&self) -> usize {
        self.steps.iter().filter_map(|(_, length)| *length).sum()
    }
}

/// Generates calls whose arguments are slots.
struct CallTemplateGenerator<'a> {
    context: &'a GeneratorContext,
    limits: &'a Limits,
    rng: &'a mut Rng,
    slot_sorts: &'a [(Sort, bool)],
}

impl CallTemplateGenerator<'_> {
    fn generate_literal_call(&mut self, operation: usize) -> Call {
        let distribution = ValueDistribution::without_boundary_values(self.rng);
        ArgumentGenerator::new(self.context, self.limits, self.rng, distribution)
            .generate_call(operation)
    }

    /// `first_slot` is the slot of the first argument; the others are slots or literals.
    fn generate_call(&mut self, operation: usize, mut first_slot: Option<usize>) -> Call {
        let call = self.generate_literal_call(operation);
        let is_literal = first_slot.is_none() && one_in(self.rng, 3);
        let arguments = self.context.interface.arguments(&call).enumerate();
        let arguments = arguments.map(|(index, (sort, value))| {
            let bound = self.limits.get_bound(operation, index);
            let is_group = |(other, is_bounded): &(Sort, bool)| {
                other == sort && *is_bounded == bound.is_some()
            };
            let group =
                self.slot_sorts.iter().position(is_group).filter(|_| bound != Some(SMALL_BOUND));
            let slot = first_slot.take().unwrap_or(self.rng.usize(..SLOTS_PER_SORT));
            match group {
                Some(group) if !is_literal || matches!(sort, Sort::Handle { .. }) => {
                    Value::Slot(group * SLOTS_PER_SORT + slot)
                }
                _ => value.clone(),
            }
        });
        Call { operation, arguments: arguments.collect() }
    }

    /// Calls with a string literal of the source, such as a `".."` that undoes a step. Unlike the
    /// value of a slot, the literal stays with a continuation that is reused.
    fn generate_literal_calls(&mut self, operation: usize) -> impl Iterator<Item = Call> {
        let interface = &self.context.interface;
        let takes_text = interface.operations[operation].parameters.contains(&Sort::Text);
        let texts = interface.constants.texts.iter().filter(move |_| takes_text);
        self.rng.choose_multiple(texts, MAX_LITERAL_CALL_COUNT).into_iter().map(move |text| {
            let mut call = self.generate_literal_call(operation);
            interface.rewrite(&mut call, &mut |sort, _| {
                (*sort == Sort::Text).then(|| Value::text(text))
            });
            call
        })
    }

    /// Every reader on every slot, or as many of these calls as fit into a program.
    fn generate_observer_calls(&mut self, readers: &[usize]) -> Vec<Call> {
        let (operations, properties) =
            (&self.context.interface.operations, &self.context.properties);
        let mut choices = Vec::new();
        for &reader in readers {
            let slot_count =
                if operations[reader].parameters.is_empty() { 1 } else { SLOTS_PER_SORT };
            choices.extend((0..slot_count).map(|slot| (reader, slot)));
        }
        self.rng.shuffle(&mut choices);
        // A listing of the contents shows more than any other call, so one is always kept.
        let is_listing = |&(reader, _): &(usize, usize)| {
            operations[reader].parameters.is_empty()
                && matches!(operations[reader].result, Sort::List { .. })
        };
        if let Some(listing) = choices.iter().position(is_listing) {
            choices.swap(0, listing);
        }
        choices.truncate(OBSERVER_PROGRAM_LENGTH);
        choices.sort_by_key(|&(reader, _)| properties[reader].panics);
        choices.into_iter().map(|(reader, slot)| self.generate_call(reader, Some(slot))).collect()
    }

    /// A call to repeat, alone or followed by a reader.
    fn generate_loop_body(
        &mut self,
        operation: usize,
        variant: usize,
        readers: &[usize],
    ) -> Vec<Call> {
        let call = self.generate_call(operation, Some([0, 1, SLOTS_PER_SORT - 1][variant % 3]));
        let has_result = !self.context.interface.operations[operation].result.is_unit();
        let reader = self.rng.choice(readers).filter(|_| !has_result || variant >= 4);
        let reader_call = reader.map(|&reader| self.generate_call(reader, Some(variant % 2)));
        [call].into_iter().chain(reader_call).collect()
    }
}
