//! Generates arguments.
//!
//! Generation is type-aware: a value is often a copy or a variation of one that the trial already
//! uses, so every pattern of equalities and orderings among a trial's values occurs, however large
//! they are. Other values are small, are boundary values, or were returned by some instance.

use std::sync::Arc;

use fastrand::Rng;

use super::limits::{Limits, is_large};
use super::text::TextStyle;
use super::{GeneratorContext, choose, one_in};
use crate::interface::{Call, Script};
use crate::value::{IntSort, Sort, Value};

/// Common sizes of words, tables and narrower types.
const BOUNDARIES: [i128; 12] = [8, 10, 16, 32, 64, 100, 128, 256, 1000, 1 << 16, 1 << 31, 1 << 32];
/// Floats whose sums are rounded.
const INEXACT_FLOATS: [f64; 7] = [0.1, 0.2, 0.3, 0.7, 1e-7, 1e8, 1e17];
const UNUSUAL_CHARACTERS: [char; 10] = ['A', 'B', 'z', '0', ' ', '/', '.', '\n', 'é', '語'];
const MAX_LIST_LENGTH: usize = 32;

/// The values that a trial uses, latest last.
pub(crate) type ValuePool<'a> = Vec<(&'a Sort, Value)>;

/// The kind of values that a state and its trials consist of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ValueDistribution {
    /// How many different small values there are.
    width: u8,
    /// The probability of a source constant, a boundary or a limit of the type.
    boundary_value_percent: u8,
    /// The distance between small integers. Multiples of a power of two collide in hash tables.
    stride: u8,
    text_style: TextStyle,
    /// Strings are structured if this is below 1, or below 4 for a source with string literals.
    text_roll: u8,
}

impl ValueDistribution {
    pub(crate) fn without_boundary_values(rng: &mut Rng) -> ValueDistribution {
        let (width, stride) = match rng.u8(..12) {
            0 => (rng.u8(10..40), 1),
            1 => (rng.u8(4..8), 16),
            _ => (rng.u8(2..10), 1),
        };
        let (text_style, text_roll) = (TextStyle(rng.u16(..)), rng.u8(..6));
        ValueDistribution { width, boundary_value_percent: 0, stride, text_style, text_roll }
    }

    pub(crate) fn with_boundary_values(self) -> ValueDistribution {
        ValueDistribution { boundary_value_percent: 60, ..self }
    }

    pub(crate) fn random(rng: &mut Rng) -> ValueDistribution {
        ValueDistribution {
            boundary_value_percent: *choose(rng, &[0, 0, 0, 0, 10, 25, 60]),
            ..ValueDistribution::without_boundary_values(rng)
        }
    }
}

pub(crate) struct ArgumentGenerator<'a, 'r> {
    pub context: &'a GeneratorContext,
    pub limits: &'r Limits,
    pub rng: &'r mut Rng,
    distribution: ValueDistribution,
    pub pool: ValuePool<'a>,
}

impl<'a, 'r> ArgumentGenerator<'a, 'r> {
    pub(crate) fn new(
        context: &'a GeneratorContext,
        limits: &'r Limits,
        rng: &'r mut Rng,
        distribution: ValueDistribution,
    ) -> Self {
        ArgumentGenerator { context, limits, rng, distribution, pool: Vec::with_capacity(48) }
    }

    /// Adds the arguments of `call`, and their parts, to the pool.
    pub(crate) fn add_to_pool(&mut self, call: &Call) {
        for (sort, value) in self.context.interface.arguments(call) {
            sort.walk(value, &mut |sort, value| {
                self.add_components_to_pool(sort, value);
                self.pool.push((sort, value.clone()));
            });
        }
    }

    /// Adds the tokens of a structured string, or the arguments that build an object.
    fn add_components_to_pool(&mut self, sort: &'a Sort, value: &Value) {
        match (sort, value) {
            (Sort::Text, _) => self.pool.extend(split_tokens(value).map(|token| (sort, token))),
            (_, Value::Object(script)) => {
                script.calls.iter().rev().take(3).for_each(|call| self.add_to_pool(call));
            }
            _ => {}
        }
    }

    /// A call of `operation`, whose arguments join the pool.
    pub(crate) fn generate_call(&mut self, operation: usize) -> Call {
        let parameters = self.context.interface.operations[operation].parameters.iter();
        let limits = self.limits;
        let arguments = parameters.enumerate().map(|(index, sort)| {
            let value = self.generate_value(sort, limits.is_bounded(operation, index));
            limits.reduce_argument(operation, index, sort, value)
        });
        Call { operation, arguments: arguments.collect() }
    }

    /// A call with one of the source's thresholds for each integer that has any. If they are
    /// generated independently, two of them seldom occur together.
    pub(crate) fn generate_threshold_call(&mut self, operation: usize) -> Call {
        let (mut call, interface) = (self.generate_call(operation), &self.context.interface);
        interface.rewrite(&mut call, &mut |sort, _| {
            let Sort::Int(int) = sort else { return None };
            let thresholds: Vec<i128> = interface.constants.thresholds_of(*int).collect();
            self.rng.choice(thresholds).map(Value::Int)
        });
        self.add_to_pool(&call);
        call
    }

    /// A call that can extend a state's script.
    pub(crate) fn generate_step(&mut self) -> Option<Call> {
        let operations = &self.context.interface.operations;
        let is_missing_handle = |sort: &Sort| {
            matches!(sort, Sort::Handle { .. }) && self.pool.iter().all(|(other, _)| *other != sort)
        };
        let mut candidates = (0..8).filter_map(|_| self.rng.choice(&self.context.weighted_steps));
        let is_callable =
            |&&index: &&usize| !operations[index].parameters.iter().any(is_missing_handle);
        let operation = *candidates.find(is_callable)?;
        Some(self.generate_call(operation))
    }

    /// `call` with one argument, or one part of an argument, generated anew.
    pub(crate) fn mutate_call(&mut self, call: &Call) -> Call {
        let parts = self.context.interface.list_parts(call);
        let Some((path, sort, value)) = self.rng.choice(&parts) else { return call.clone() };
        let is_bounded = self.limits.is_bounded(call.operation, path[0]);
        let replacement = match sort {
            Sort::Text
                if one_in(self.rng, 3)
                    && let Some(text) =
                        self.context.dictionary.vary_token(&value.to_text(), self.rng) =>
            {
                Value::text(&text)
            }
            Sort::Text | Sort::Object if self.rng.bool() => self.vary_value(sort, value),
            _ => self.generate_value(sort, is_bounded),
        };
        call.with_part(
            path,
            self.limits.reduce_argument(call.operation, path[0], sort, replacement),
        )
    }

    /// A value that joins the pool. With `is_bounded`, it contains no large number.
    pub(crate) fn generate_value(&mut self, sort: &'a Sort, is_bounded: bool) -> Value {
        let reuse_percent = match sort {
            Sort::Handle { .. } => 100,
            Sort::Bool => 0,
            _ if self.context.is_type_aware => 40,
            _ => 0,
        };
        let value = if self.rng.u8(..100) < reuse_percent { self.reuse_value(sort) } else { None };
        let value = value.or_else(|| self.choose_returned_value(sort)).or_else(|| {
            let is_boundary = self.rng.u8(..100) < self.distribution.boundary_value_percent;
            is_boundary.then(|| self.generate_boundary_value(sort)).flatten()
        });
        let value = value
            .filter(|value| !is_bounded || !is_large(sort, value))
            .unwrap_or_else(|| self.generate_small_value(sort, is_bounded));
        self.add_components_to_pool(sort, &value);
        self.pool.push((sort, value.clone()));
        value
    }

    fn choose_returned_value(&mut self, sort: &Sort) -> Option<Value> {
        let is_compound = !matches!(sort, Sort::Int(_) | Sort::Bool | Sort::Char);
        let mut pools = self.context.returned_values.iter().filter(|_| is_compound);
        let (_, values) = pools.find(|(other, _)| other == sort).filter(|_| one_in(self.rng, 3))?;
        self.rng.choice(values).cloned()
    }

    /// A value of the pool, more often a recent one, or sometimes a variation of one.
    fn reuse_value(&mut self, sort: &'a Sort) -> Option<Value> {
        let count = self.pool.len();
        let window = if self.rng.bool() { count.min(4) } else { count };
        let (earlier, later) = self.pool.split_at(count - self.rng.choice(0..window)?);
        // A cast inside the object can return a number under another integer type.
        let accepts_any_int = matches!(sort, Sort::Int(_)) && one_in(self.rng, 8);
        let is_suitable = |(other, value): &&(&Sort, Value)| match (sort, other) {
            (Sort::Int(int), Sort::Int(_)) if accepts_any_int => int.contains(value.as_int()),

            _ => sort.is_same(other),
        };
        let value = earlier.iter().rev().chain(later).find(is_suitable)?.1.clone();
        let variation_denominator = if matches!(sort, Sort::Int(_)) { 6 } else { 2 };
        Some(if one_in(self.rng, variation_denominator) {
            self.vary_value(sort, &value)
        } else {
            value
        })
    }

    /// A value that is close to `value`, or `value` itself if its sort has no such notion.
    fn vary_value(&mut self, sort: &'a Sort, value: &Value) -> Value {
        match (sort, value) {
            (Sort::Int(int), _) => self.generate_nearby_int(*int, value.as_int()),
            (Sort::Text, _) if one_in(self.rng, 3) => self.truncate_or_extend(&Sort::Char, value),
            (Sort::Text, _) => {
                let dictionary = &self.context.dictionary;
                Value::text(&dictionary.generate_related_text(&value.to_text(), self.rng))
            }
            (Sort::List { item, length: None }, _) if !one_in(self.rng, 3) => {
                self.truncate_or_extend(item, value)
            }
            (_, Value::Object(script)) => Value::Object(self.vary_script(script).into()),
            (Sort::List { .. } | Sort::Tuple(_) | Sort::Choice { .. }, _) => {
                let mut parts = value.parts().to_vec();
                if let Some(index) = self.rng.choice(0..parts.len()) {
                    parts[index] = self.generate_value(sort.get_part_sort(value, index), true);
                }
                value.with_parts(parts.into())
            }
            _ => value.clone(),
        }
    }

    /// `script` with one call changed, removed or added.
    fn vary_script(&mut self, script: &Script) -> Script {
        let mut script = script.clone();
        match (self.rng.u8(..4), self.rng.choice(0..script.calls.len())) {
            (0 | 1, Some(index)) => script.calls[index] = self.mutate_call(&script.calls[index]),
            (2, Some(index)) => drop(script.calls.remove(index)),
            _ => script.calls.extend(self.generate_step()),
        }
        script.calls.retain(|call| !call.takes_object());
        script
    }

    fn generate_nearby_int(&mut self, int: IntSort, n: i128) -> Value {
        let constants = &self.context.interface.constants.ints;
        let nearby = match (self.rng.u8(..8), self.rng.choice(constants)) {
            // The same residue, or a sum that just reaches a limit.
            (0, Some(constant)) => n.saturating_add(*constant),
            (1, Some(constant)) => constant.saturating_sub(n),
            (2, _) if int.signed => n.saturating_neg(),
            (roll, _) => n.saturating_add(if roll % 2 == 0 { 1 } else { -1 }),
        };
        Value::Int(nearby.clamp(int.min(), int.max()))
    }

    fn truncate_or_extend(&mut self, item: &'a Sort, list: &Value) -> Value {
        let mut items = list.parts().to_vec();
        if self.rng.bool() && items.len() < MAX_LIST_LENGTH {
            items.push(self.generate_value(item, true));
        } else {
            items.truncate(self.rng.usize(..items.len().max(1)));
        }
        Value::List(items.into())
    }

    /// A constant of the source or its neighbour, a common boundary, or a limit of the type.
    pub(crate) fn generate_boundary_value(&mut self, sort: &Sort) -> Option<Value> {
        let (constants, rng) = (&self.context.interface.constants, &mut *self.rng);
        match *sort {
            Sort::Int(int) => {
                let offset = *choose(rng, &[0, 0, 0, 0, 0, -1, -1, 1, 1, -2, 2]);
                let sign = if int.signed && one_in(rng, 4) { -1 } else { 1 };
                let base = match (rng.u8(..20), rng.choice(&constants.ints)) {
                    (0..11, Some(&constant)) if int.contains(constant) => constant,
                    (11 | 12, Some(&constant)) => constant / 2 * sign,
                    // Two or three of these add up to about the constant.
                    (13 | 14, Some(&constant)) => constant / 16 * rng.i128(4..16),
                    _ => match rng.u8(..10) {
                        0..3 => int.max(),
                        3..5 => [int.max() / 2, int.min()][usize::from(int.signed)],
                        5..9 => choose(rng, &BOUNDARIES) * sign,
                        _ => rng.i128(int.min()..=int.max()) >> rng.u8(..int.bits),
                    },
                };
                Some(Value::Int(base.saturating_add(offset).clamp(int.min(), int.max())))
            }
            Sort::Float { bits } => {
                let magnitude = match rng.choice(&constants.floats).filter(|_| rng.bool()) {
                    Some(constant) => constant * choose(rng, &[1.0, 1.0, 0.5, 2.0]),
                    None => *choose(rng, &INEXACT_FLOATS),
                };
                let x = if one_in(rng, 4) { -magnitude } else { magnitude };
                let x = if bits == 32 { f64::from(x as f32) } else { x };
                x.is_finite().then(|| Value::float(x))
            }
            Sort::Char => {
                let from_source = rng.choice(&constants.texts).and_then(|text| text.chars().next());
                let character = from_source.filter(|_| rng.bool());
                let character = character.or_else(|| rng.choice(UNUSUAL_CHARACTERS))?;
                Some(Value::Int(u32::from(character).into()))
            }
            Sort::Text => {
                let (prefix, suffix) =
                    *choose(rng, &[("", ""), ("", ""), ("", "a"), ("a", ""), ("a", "b")]);
                Some(Value::text(&[prefix, rng.choice(&constants.texts)?, suffix].concat()))
            }
            _ => None,
        }
    }

    /// A structured string, if the distribution has them.
    fn generate_structured_text(&mut self) -> Option<String> {
        let dictionary = &self.context.dictionary;
        let is_structured =
            self.distribution.text_roll < if dictionary.has_literals() { 4 } else { 1 };
        (is_structured && !one_in(self.rng, 4))
            .then(|| dictionary.generate_text(self.distribution.text_style, self.rng))
    }

    fn generate_small_value(&mut self, sort: &'a Sort, is_bounded: bool) -> Value {
        const BYTE: Sort = Sort::Int(IntSort { signed: false, bits: 8, is_size: false });
        let width = i128::from(self.distribution.width);
        let small = i128::from(self.rng.u8(..self.distribution.width));
        let length = *choose(self.rng, &[0, 1, 1, 1, 2, 2, 2, 3, 3, 5]);
        match sort {
            Sort::Bool => Value::Int(self.rng.bool().into()),
            Sort::Int(int) => {
                let stride = if int.is_size { 1 } else { self.distribution.stride };
                Value::Int((small - if int.signed { width / 2 } else { 0 }) * i128::from(stride))
            }
            Sort::Float { .. } => {
                let divisor = if one_in(self.rng, 3) { 4.0 } else { 1.0 };
                Value::float((small - width / 2) as f64 / divisor)
            }
            Sort::Char => Value::Int(i128::from(b'a') + small % width.min(4)),
            Sort::Text if let Some(text) = self.generate_structured_text() => Value::text(&text),
            Sort::Text => {
                Value::List((0..length).map(|_| self.generate_value(&Sort::Char, true)).collect())
            }
            Sort::List { item, length: None }
                if **item == BYTE
                    && one_in(self.rng, 3)
                    && let Some(text) = self.generate_structured_text() =>
            {
                Value::List(text.bytes().map(|byte| Value::Int(byte.into())).collect())
            }
            Sort::List { item, length: fixed_length } => {
                let indices = 0..fixed_length.unwrap_or(length);
                Value::List(indices.map(|_| self.generate_value(item, is_bounded)).collect())
            }
            Sort::Tuple(fields) => Value::List(self.generate_fields(fields, is_bounded)),
            Sort::Range(end) => {
                let mut ends = [(); 2].map(|()| self.generate_value(end, is_bounded));
                if ends[0] == ends[1] {
                    ends[1] = self.generate_value(end, is_bounded);
                }
                if !one_in(self.rng, 40) {
                    ends.sort();
                }
                Value::List(ends.into())
            }
            Sort::Option(_) if one_in(self.rng, 4) => Value::Variant(0, [].into()),
            Sort::Option(some) => Value::Variant(1, [self.generate_value(some, is_bounded)].into()),
            Sort::Choice { variants, .. } => {
                let variant = self.rng.usize(..variants.len());
                Value::Variant(variant, self.generate_fields(&variants[variant], is_bounded))
            }
            // While the first states are constructed there is no object, and the call is invalid.
            Sort::Object => {
                self.rng.choice(&self.context.objects).cloned().map_or(Value::Int(0), Value::Object)
            }
            // No call has returned a handle yet, so the call will be invalid.
            Sort::Handle { .. } | Sort::Opaque => Value::Int(0),
        }
    }

    fn generate_fields(&mut self, fields: &'a [Sort], is_bounded: bool) -> Arc<[Value]> {
        fields.iter().map(|field| self.generate_value(field, is_bounded)).collect()
    }
}

/// The alphanumeric tokens of `text`, unless it is a single token.
pub(super) fn split_tokens(text: &Value) -> impl Iterator<Item = Value> {
    let is_separator =
        |c: &Value| char::from_u32(c.as_int() as u32).is_some_and(|c| !c.is_alphanumeric());
    let tokens = text.parts().split(is_separator);
    let tokens = tokens.filter(|token| (1..text.parts().len()).contains(&token.len()));
    tokens.take(4).map(|token| Value::List(token.into()))
}
