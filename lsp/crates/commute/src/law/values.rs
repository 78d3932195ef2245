//! Replica ids, and arguments from a domain small enough that concurrent updates collide.
//!
//! No value is near the end of its type: a counter that wraps around is not monotonic, and would
//! refute every correct counter CRDT.

use fastrand::Rng;

use crate::interface::Constants;
use crate::value::{Sort, Value};

/// A source constant is an argument only if this many of them can be added without overflow.
const MIN_CONSTANT_HEADROOM: i128 = 128;

/// The value of `sort` that identifies the replica `id`. Different ids give different values.
pub(super) fn create_id(sort: &Sort, id: usize) -> Value {
    let create_all = |sorts: &[Sort]| sorts.iter().map(|sort| create_id(sort, id)).collect();
    match sort {
        // A `usize` id is usually an index, and any other type may reserve 0.
        Sort::Int(int) => Value::Int(id as i128 + i128::from(!int.is_size)),
        Sort::Float { .. } => Value::float(id as f64 + 1.0),
        Sort::Char => Value::Int(i128::from(b'a') + id as i128),
        Sort::Text => Value::List([create_id(&Sort::Char, id)].into()),
        Sort::List { item, length } => {
            Value::List(vec![create_id(item, id); length.unwrap_or(1)].into())
        }
        Sort::Tuple(fields) => Value::List(create_all(fields)),
        Sort::Range(end) => Value::List([create_id(end, id), create_id(end, id + 1)].into()),
        Sort::Option(some) => Value::Variant(1, [create_id(some, id)].into()),
        Sort::Choice { variants, .. } => {
            let with_fields = variants.iter().position(|fields| !fields.is_empty());
            let variant = with_fields.unwrap_or(id % variants.len());
            Value::Variant(variant, create_all(&variants[variant]))
        }
        _ => Value::Int((id % 2) as i128),
    }
}

/// The values of one trial.
#[derive(Clone, Copy)]
pub(super) struct Domain<'a> {
    min_integer: i128,
    value_count: i128,
    /// Set in trials that also use the literals of the source.
    constants: Option<&'a Constants>,
}

impl<'a> Domain<'a> {
    /// For a constructor's sizes, which must exceed every replica id.
    pub(super) const SIZES: Domain<'static> =
        Domain { min_integer: 5, value_count: 4, constants: None };

    pub(super) fn generate(rng: &mut Rng, constants: &'a Constants) -> Domain<'a> {
        Domain {
            min_integer: [0, 0, 1, 1, -1][rng.usize(..5)],
            value_count: [1, 2, 2, 2, 2, 3, 3, 3, 4, 12][rng.usize(..10)],
            constants: (rng.u8(..5) == 0).then_some(constants),
        }
    }

    pub(super) fn generate_value(self, sort: &Sort, rng: &mut Rng) -> Value {
        let offset = rng.i128(0..self.value_count);
        let constants = self.constants.filter(|_| rng.u8(..3) == 0);
        match sort {
            Sort::Int(int) => {
                let constant = constants.and_then(|constants| rng.choice(&constants.ints));
                let near_constant = constant
                    .filter(|constant| int.contains(constant.saturating_mul(MIN_CONSTANT_HEADROOM)))
                    .map(|constant| [constant / 2, constant - 1, *constant, constant + 1])
                    .map(|neighbours| neighbours[rng.usize(..4)].max(int.min()));
                Value::Int(near_constant.unwrap_or(self.min_integer.max(int.min()) + offset))
            }
            Sort::Float { .. } => Value::float((self.min_integer + offset) as f64),
            Sort::Char => Value::Int(i128::from(b'a') + offset),
            Sort::Text => match constants.map(|constants| rng.choice(&constants.texts)) {
                Some(Some(text)) if rng.bool() => Value::text(text),
                Some(_) => Value::text(["", "A", "ab", "abc"][rng.usize(..4)]),
                None => Value::List([self.generate_value(&Sort::Char, rng)].into()),
            },
            Sort::List { item, length } => {
                let length = length.unwrap_or([0, 1, 1, 2, 2, 3][rng.usize(..6)]);
                Value::List((0..length).map(|_| self.generate_value(item, rng)).collect())
            }
            Sort::Tuple(fields) => {
                Value::List(fields.iter().map(|field| self.generate_value(field, rng)).collect())
            }
            Sort::Range(end) => {
                let mut ends = [self.generate_value(end, rng), self.generate_value(end, rng)];
                ends.sort();
                Value::List(ends.into())
            }
            Sort::Option(_) if rng.u8(..4) == 0 => Value::Variant(0, [].into()),
            Sort::Option(some) => Value::Variant(1, [self.generate_value(some, rng)].into()),
            Sort::Choice { variants, .. } => {
                let variant = rng.usize(..variants.len());
                let fields = variants[variant].iter().map(|field| self.generate_value(field, rng));
                Value::Variant(variant, fields.collect())
            }
            _ => Value::Int(rng.bool().into()),
        }
    }
}
