//! The messages between the learner and a driver. They say nothing about Rust.
//!
//! A message is a count of 64-bit words in the machine's byte order, then those words. Below,
//! `[x]` is a count of words followed by them.
//!
//! ```text
//! request    = reset tracing [(operation depths)*] (0 number [call*] | 1 experiment)*
//!              whether global state is reset, which lists are sorted; 0 stores a program
//! tracing    = kind address count           0, or 1 for these counters, or 2 for comparisons
//! experiment = count [value]* [call*] [sequence?] [call*] [call*] [call*] [sequence*]
//!              slots, first, repeated and last calls of the state, the sides, continuation
//! sequence   = program length
//! call       = operation count ([value] | SLOT + slot)*
//! value      = integer | count value* | variant count value* | count (operation value*)*
//!              a scalar, a list or tuple, a variant, an object by the calls that build it
//! integer    = word | WIDE high low
//!
//! answer     = (outcome [trace]?)*          with a trace unless the kind is 0
//! outcome    = 0 | 1 reply* sequence call   invalid, or completed; sequences count from 1
//! reply      = 0 | 1 result digest          panicked, or returned
//! result     = as a value, by its sort: without the counts that the sort fixes
//! trace      = flags ((counter count)* | (bits left right)*)     1: denied I/O, 2: changed bytes
//! ```

use std::sync::Arc;

use commute::{
    BatchResult, Call, Comparison, CyclicCallSequence, Experiment, Interface, Outcome, Reply,
    RunOption, Sort, Trace, TraceKind, Value,
};
use rustc_hash::FxHashMap;

use crate::coverage_map::CoverageMap;

const WIDE: u64 = 1 << 63;
const SLOT: u64 = 1 << 63;
/// The number of the program that each short repeated setup overwrites.
const TEMPORARY_PROGRAM: u64 = 0;

#[derive(Clone, Copy)]
pub struct Tracing<'a> {
    pub(crate) kind: TraceKind,
    pub(crate) map: &'a CoverageMap,
}

/// Writes the requests to one process, and remembers which programs it has stored.
#[derive(Default)]
pub struct Encoder {
    program_numbers: FxHashMap<usize, u64>,
    words: Vec<u64>,
}

impl Encoder {
    pub fn encode_request(
        &mut self,
        batch: &[Experiment],
        options: &[RunOption],
        tracing: Option<Tracing>,
    ) -> &[u64] {
        self.words.clear();
        self.write_counted(|this| {
            this.words.push(options.contains(&RunOption::ResetGlobalState).into());
            this.words.extend(tracing.map_or([0; 3], |Tracing { kind, map }| match kind {
                TraceKind::Coverage => [1, map.counter_address, map.counter_count],
                TraceKind::Comparisons => [2, 0, 0],
            }));
            this.write_counted(|this| {
                for option in options {
                    if let RunOption::SortLists { operation, depth_mask } = *option {
                        this.words.extend([operation as u64, depth_mask.into()]);
                    }
                }
            });
            batch.iter().for_each(|experiment| this.write_experiment(experiment));
        });
        &self.words
    }

    fn write_counted(&mut self, write: impl FnOnce(&mut Encoder)) {
        let header = self.words.len();
        self.words.push(0);
        write(self);
        self.words[header] = (self.words.len() - header - 1) as u64;
    }

    fn write_experiment(&mut self, experiment: &Experiment) {
        let calls = &experiment.state.calls;
        let (position, repeated) =
            experiment.repeated_setup_calls.as_ref().map(|(index, calls)| (*index, calls)).unzip();
        let (first_calls, last_calls) = calls.split_at(position.unwrap_or(0).min(calls.len()));
        // Most short programs of this kind are used only once.
        let is_temporary = repeated.is_some_and(|sequence| sequence.program.calls().len() <= 2);
        if let Some(sequence) = repeated.filter(|_| is_temporary) {
            self.words.extend([0, TEMPORARY_PROGRAM]);
            self.write_calls(sequence.program.calls());
        }
        for CyclicCallSequence { program, .. } in
            repeated.filter(|_| !is_temporary).into_iter().chain(&experiment.continuation)
        {
            let number = 1 + self.program_numbers.len() as u64;
            if *self.program_numbers.entry(program.id()).or_insert(number) == number {
                self.words.extend([0, number]);
                self.write_calls(program.calls());
            }
        }
        self.words.extend([1, experiment.slots.len() as u64]);
        experiment.slots.iter().for_each(|slot| self.write_counted(|this| this.write_value(slot)));
        self.write_calls([&experiment.state.constructor].into_iter().chain(first_calls));
        self.write_sequences(repeated.map(std::slice::from_ref).unwrap_or_default(), is_temporary);
        self.write_calls(last_calls);
        experiment.sides.iter().for_each(|side| self.write_calls(side));
        self.write_sequences(&experiment.continuation, false);
    }

    fn write_sequences(&mut self, sequences: &[CyclicCallSequence], is_temporary: bool) {
        self.words.push(2 * sequences.len() as u64);
        for CyclicCallSequence { program, length } in sequences {
            let number =
                if is_temporary { TEMPORARY_PROGRAM } else { self.program_numbers[&program.id()] };
            self.words.extend([number, *length as u64]);
        }
    }

    fn write_calls<'c>(&mut self, calls: impl IntoIterator<Item = &'c Call>) {
        self.write_counted(|this| {
            for call in calls {
                this.words.extend([call.operation as u64, call.arguments.len() as u64]);
                for argument in call.arguments.iter() {
                    match argument {
                        Value::Slot(slot) => this.words.push(SLOT | *slot as u64),
                        _ => this.write_counted(|this| this.write_value(argument)),
                    }
                }
            }
        });
    }

    fn write_value(&mut self, value: &Value) {
        match value {
            Value::Int(n) => match i64::try_from(*n) {
                Ok(n) if n != i64::MIN => self.words.push(n as u64),
                _ => self.words.extend([WIDE, (n >> 64) as u64, *n as u64]),
            },
            Value::List(items) => self.words.push(items.len() as u64),
            Value::Variant(variant, fields) => {
                self.words.extend([*variant as u64, fields.len() as u64])
            }
            Value::Object(script) => {
                self.words.push(1 + script.calls.len() as u64);
                for call in script.all_calls() {
                    self.words.push(call.operation as u64);
                    call.arguments.iter().for_each(|argument| self.write_value(argument));
                }
            }
            Value::Slot(_) => unreachable!("a slot is a whole argument"),
        }
        value.parts().iter().for_each(|part| self.write_value(part));
    }
}

/// Returns `None` if `answer` is malformed, which the subject can cause: it shares the driver's
/// memory.
pub fn decode_answer(
    interface: &Interface,
    batch: &[Experiment],
    tracing: Option<Tracing>,
    answer: &[u64],
) -> Option<BatchResult> {
    let mut decoder = Decoder { interface, words: answer, no_values: Arc::from([]) };
    let mut result = BatchResult { outcomes: Vec::with_capacity(batch.len()), traces: Vec::new() };
    for experiment in batch {
        result.outcomes.push(decoder.read_outcome(experiment)?);
        if let Some(tracing) = tracing {
            result.traces.push(decoder.read_trace(tracing)?);
        }
    }
    decoder.words.is_empty().then_some(result)
}

struct Decoder<'a> {
    interface: &'a Interface,
    words: &'a [u64],
    no_values: Arc<[Value]>,
}

impl Decoder<'_> {
    fn read_word(&mut self) -> Option<u64> {
        self.words.split_off_first().copied()
    }

    fn read_trace(&mut self, tracing: Tracing) -> Option<Trace> {
        let word_count = self.read_word()? as usize;
        let mut trace = Trace::default();
        if let [flags, words @ ..] = self.words.split_off(..word_count)? {
            (trace.has_denied_io, trace.changes_bytes) = (flags & 1 != 0, flags & 2 != 0);
            match tracing.kind {
                TraceKind::Coverage => tracing.map.add_regions(words.as_chunks().0, &mut trace),
                TraceKind::Comparisons => {
                    trace.comparisons.extend(words.as_chunks().0.iter().map(
                        |&[bits, left, right]| Comparison {
                            bits: bits.clamp(1, 64) as u8,
                            operands: [left, right],
                        },
                    ));
                }
            }
        }
        Some(trace)
    }

    fn read_outcome(&mut self, experiment: &Experiment) -> Option<Outcome> {
        if self.read_word()? == 0 {
            return Some(Outcome::Invalid);
        }
        let [left, right] = &experiment.sides;
        let sides = [self.read_replies(left)?, self.read_replies(right)?];
        let (sequence_number, call_index) =
            (self.read_word()? as usize, self.read_word()? as usize);
        let difference = sequence_number.checked_sub(1).map(|index| (index, call_index));
        let is_in_bounds = |(sequence_index, call_index): (usize, usize)| {
            experiment.continuation.get(sequence_index).is_some_and(|it| call_index < it.length)
        };
        difference.is_none_or(is_in_bounds).then_some(Outcome::Completed { sides, difference })
    }

    fn read_replies(&mut self, calls: &[Call]) -> Option<Vec<Reply>> {
        let mut replies = Vec::with_capacity(calls.len());
        for call in calls {
            replies.push(match self.read_word()? {
                0 => Reply::Panicked,
                _ => Reply::Returned(
                    self.read_value(&self.interface.operations[call.operation].result)?,
                    self.read_word()?,
                ),
            });
        }
        Some(replies)
    }

    fn read_values<'s>(
        &mut self,
        sorts: impl ExactSizeIterator<Item = &'s Sort>,
    ) -> Option<Arc<[Value]>> {
        if sorts.len() == 0 {
            return Some(self.no_values.clone());
        }
        // Collecting without an `Option` lets the slice be allocated once, in place.
        let mut is_complete = true;
        let mut read_value = |sort| {
            self.read_value(sort).unwrap_or_else(|| {
                is_complete = false;
                Value::Int(0)
            })
        };
        let values = sorts.map(&mut read_value).collect();
        is_complete.then_some(values)
    }

    fn read_list(&mut self, item: &Sort) -> Option<Value> {
        let length = self.read_word()? as usize;
        // Unit items take no words, so the remaining words do not bound their count.
        (length <= if item.is_unit() { 1 << 20 } else { self.words.len() }).then_some(())?;
        self.read_values(std::iter::repeat_n(item, length)).map(Value::List)
    }

    fn read_value(&mut self, sort: &Sort) -> Option<Value> {
        Some(match sort {
            Sort::Text => self.read_list(&Sort::Char)?,
            Sort::List { item, .. } => self.read_list(item)?,
            Sort::Tuple(fields) => Value::List(self.read_values(fields.iter())?),
            Sort::Range(end) => Value::List(self.read_values([&**end; 2].into_iter())?),
            Sort::Option(some) => match self.read_word()? {
                0 => Value::Variant(0, self.no_values.clone()),
                _ => Value::Variant(1, [self.read_value(some)?].into()),
            },
            Sort::Choice { variants, .. } => {
                let variant = self.read_word()? as usize;
                Value::Variant(variant, self.read_values(variants.get(variant)?.iter())?)
            }
            _ => Value::Int(match self.read_word()? {
                WIDE => i128::from(self.read_word()?) << 64 | i128::from(self.read_word()?),
                word => (word as i64).into(),
            }),
        })
    }
}
