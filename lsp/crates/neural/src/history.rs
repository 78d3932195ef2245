//! What became of each literal earlier in the run.
//!
//! Which variables matter differs from problem to problem, but how the past bears on the future
//! does not. With this as an input, the network is of use on problems unlike any it has seen.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::forest::Literal;

const CONTEXTS: usize = 4;
pub(crate) const HISTORY_WIDTH: usize = 2 * CONTEXTS;
const REACH: u8 = 11;
/// The history starts afresh at this many records, about 20 MB.
const MAX_RECORD_COUNT: usize = 800_000;

/// For each context, a streak and a trend, from -4 (dropped) to 4 (kept).
pub(crate) type HistoryFeatures = [i8; HISTORY_WIDTH];

/// The quantized trends of a history. A run has a few hundred different ones at most.
pub(crate) type QuantizedTrends = [i8; CONTEXTS];

/// Names a literal's records: by its pattern or its identity, each alone and in its cube.
pub(crate) type Contexts = [u64; CONTEXTS];

#[derive(Default)]
pub(crate) struct History {
    records: FxHashMap<u64, Record>,
}

#[derive(Clone, Copy, Default)]
struct Record {
    /// How often in a row it was kept, or, if negative, dropped.
    streak: i16,
    /// A moving average of 1 for kept and -1 for dropped, from 0.
    trend: f32,
    /// How many outcomes the trend rests on, up to its reach.
    count: u8,
}

pub(crate) fn quantize_trends(history: &HistoryFeatures) -> QuantizedTrends {
    std::array::from_fn(|context| history[2 * context + 1] / 2)
}

pub(crate) fn contexts(predicate: usize, cube: &[Literal]) -> Vec<Contexts> {
    let shape = cube.iter().map(|literal| literal.pattern).fold(0, u64::wrapping_add);
    let whole = cube.iter().map(|literal| literal.identity).fold(0, u64::wrapping_add);
    let convert = |&Literal { pattern, identity, .. }| {
        [(0, pattern, 0), (1, identity, 0), (2, pattern, shape), (3, identity, whole)]
            .map(|context| FxBuildHasher.hash_one((predicate, context)))
    };
    cube.iter().map(convert).collect()
}

impl History {
    pub(crate) fn recall(&self, contexts: &Contexts) -> HistoryFeatures {
        let mut history = HistoryFeatures::default();
        for (context, pair) in contexts.iter().zip(history.as_chunks_mut::<2>().0) {
            if let Some(record) = self.records.get(context) {
                let length = [1, 2, 4, 12]
                    .partition_point(|&lower_bound| lower_bound <= record.streak.abs());
                pair[0] = length as i8 * record.streak.signum() as i8;
                pair[1] = (4.0 * record.trend).round() as i8;
            }
        }
        history
    }

    pub(crate) fn note(&mut self, contexts: &Contexts, is_kept: bool) {
        if self.records.len() >= MAX_RECORD_COUNT {
            self.records.clear();
        }
        let sign = if is_kept { 1 } else { -1 };
        for &context in contexts {
            let record = self.records.entry(context).or_default();
            let continues_streak = record.streak.signum() == sign;
            record.streak =
                if continues_streak { (record.streak + sign).clamp(-99, 99) } else { sign };
            record.count = REACH.min(record.count + 1);
            record.trend += (f32::from(sign) - record.trend) / f32::from(record.count + 1);
        }
    }
}
