//! Long sequences of similar calls, which fill buffers and saturate counters.
//!
//! Their lengths cluster around the integer constants of the source, since behaviour tends to change
//! there. A length is sampled less often the more calls it costs.

use std::sync::Arc;

use fastrand::Rng;

use super::limits::Limits;
use super::{ArgumentGenerator, GeneratorContext, ValueDistribution, choose, one_in};
use crate::driver::{CyclicCallSequence, Program};
use crate::interface::{Call, Operation};
use crate::value::{Sort, Value};

/// Lengths up to this are sampled freely.
const MAX_CHEAP_DEPTH: usize = 300;
const MAX_DEPTH: usize = 70_000;
/// The maximum length of a sequence whose calls all differ.
pub(super) const MAX_PROGRAM_LENGTH: usize = 12_000;
/// The first value of a series that must not overlap the small values.
pub(super) const SERIES_OFFSET: usize = 47;

#[derive(Default)]
pub(crate) struct LongSequences {
    pub programs: Vec<Arc<Program>>,
    /// The lengths around which behaviour may change, in ascending order.
    depths: Vec<usize>,
    /// For each operation, about how many times more a call costs than one with scalar arguments.
    call_costs: Vec<usize>,
}

impl LongSequences {
    pub(crate) fn new(
        context: &GeneratorContext,
        limits: &Limits,
        rng: &mut Rng,
        allows_expensive_depths: bool,
    ) -> LongSequences {
        let constants = &context.interface.constants;
        let max_depth = if allows_expensive_depths && !context.is_large_type {
            MAX_DEPTH
        } else {
            MAX_CHEAP_DEPTH
        };
        let ints = constants.ints.iter().filter_map(|n| usize::try_from(n.unsigned_abs()).ok());
        let mut depths: Vec<usize> = ints.chain(constants.counts.iter().copied()).collect();
        depths.retain(|depth| (4..=max_depth).contains(depth));
        depths.sort_unstable();
        depths.dedup();
        let call_costs = context.interface.operations.iter().map(estimate_call_cost).collect();
        let mut sequences = LongSequences { programs: Vec::new(), depths, call_costs };
        let length = sequences.get_max_depth().min(MAX_PROGRAM_LENGTH);
        for operation in context.list_state_operations(limits) {
            let variant_count = match context.properties[operation].writes {
                _ if !context.may_write(operation) => 0,
                true if context.is_large_type => 4,
                true => 8,
                false => 2,
            };
            for variant in 0..variant_count {
                let distribution = ValueDistribution::without_boundary_values(rng);
                let mut generator = ArgumentGenerator::new(context, limits, rng, distribution);
                let call = generator.generate_call(operation);
                // One series contains all small values, and the others none of them.
                let start = [0, 0, SERIES_OFFSET, 0, 0, SERIES_OFFSET + length, 0, 0][variant];
                let calls = match variant {
                    _ if call.arguments.is_empty() && variant < 6 => vec![call],
                    1 | 2 | 5 => (start..start + length)
                        .map(|index| {
                            create_series_call(context, limits, &call, index, variant != 5)
                        })
                        .collect(),
                    3 => (0..64).map(|_| generator.generate_call(operation)).collect(),
                    6 | 7 => [call].into_iter().chain(generator.generate_step()).collect(),
                    _ => vec![call],
                };
                sequences.programs.push(Program::new(calls));
            }
        }
        sequences
    }

    pub(crate) fn get_max_depth(&self) -> usize {
        self.depths.last().map_or(0, |depth| depth + 8).max(MAX_CHEAP_DEPTH)
    }

    /// A number of iterations of `program`, mostly within three of one of the depths.
    pub(crate) fn sample_depth(&self, program: &Program, rng: &mut Rng) -> usize {
        let depth = match rng.choice(&self.depths).filter(|_| !one_in(rng, 4)) {
            Some(depth) => depth + 2 - choose(rng, &[0, 1, 2, 2, 2, 3, 3, 3, 4, 5]),
            None if one_in(rng, 12) => rng.usize(40..MAX_CHEAP_DEPTH),
            None => rng.usize(3..40),
        };
        let costs = program.calls().iter().take(24).map(|call| self.call_costs[call.operation]);
        let is_affordable =
            rng.usize(..=depth * costs.max().unwrap_or(1)) <= MAX_CHEAP_DEPTH.max(depth / 64);
        if is_affordable { depth } else { rng.usize(3..40) }
    }

    /// A sequence to insert among `other_calls` of a state, and how many of those precede it.
    pub(crate) fn sample_sequence(
        &self,
        other_calls: &[Call],
        generator: &mut ArgumentGenerator,
    ) -> Option<(usize, CyclicCallSequence)> {
        let mut program = generator.rng.choice(&self.programs)?.clone();
        let max_length = generator.limits.get_max_length(program.id());
        let operation = program.calls()[0].operation;
        if matches!(program.calls(), [call] if !call.arguments.is_empty())
            && max_length == usize::MAX
        {
            program = Program::new(vec![generator.generate_call(operation)]);
        }
        let rng = &mut *generator.rng;
        let similar_count = other_calls.iter().filter(|call| call.operation == operation).count();
        let iteration_count = self.sample_depth(&program, rng).saturating_sub(similar_count);
        let position = if rng.bool() { 0 } else { rng.usize(..=other_calls.len()) };
        let length = (get_iteration_length(&program) * iteration_count).min(max_length);
        Some((position, CyclicCallSequence { program, length }))
    }

    pub(crate) fn has_depths(&self) -> bool {
        !self.depths.is_empty()
    }
}

fn estimate_call_cost(operation: &Operation) -> usize {
    let involves =
        |test: &dyn Fn(&Sort) -> bool| operation.parameters.iter().any(|it| it.any(test));
    if involves(&|sort| *sort == Sort::Object) {
        64
    } else if involves(&|sort| matches!(sort, Sort::Text | Sort::List { .. })) {
        8
    } else {
        1
    }
}

/// The number of calls that count as one iteration: a cycle of two calls is a single one.
pub(super) fn get_iteration_length(program: &Program) -> usize {
    if program.calls().len() == 2 { 2 } else { 1 }
}

/// `call` with its first number or text, or all of them, replaced by item `index` of a series.
pub(super) fn create_series_call(
    context: &GeneratorContext,
    limits: &Limits,
    call: &Call,
    index: usize,
    replaces_all: bool,
) -> Call {
    let bounds = (0..call.arguments.len()).filter_map(|it| limits.get_bound(call.operation, it));
    let index = (index as u128 % bounds.min().unwrap_or(u128::MAX)) as i128;
    let (mut call, mut is_first) = (call.clone(), true);
    let get_item = |sort: &Sort, index: i128| match sort {
        Sort::Int(int) => Some(Value::Int(index & int.max())),
        Sort::Float { .. } => Some(Value::float(index as f64)),
        Sort::Text => Some(Value::text(&format!("k{index}"))),
        _ => None,
    };
    context.interface.rewrite(&mut call, &mut |sort, _| {
        let value = match sort {
            Sort::Range(end) => {
                Value::List([get_item(end, index)?, get_item(end, index + 1)?].into())
            }
            _ => get_item(sort, index)?,
        };
        (std::mem::take(&mut is_first) || replaces_all).then_some(value)
    });
    call
}
