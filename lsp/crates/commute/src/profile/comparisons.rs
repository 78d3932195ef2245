//! Solves the comparisons that a call makes, to find arguments that take their other branch.
//!
//! A call is traced three times, with one input increased by 0, 1 and 2. If a comparison has one
//! constant operand and one that changes by equal steps, that operand is linear in the input, and
//! the offset that makes both equal is computed. Hashes and addresses are not linear, so they are
//! ignored. An input is an integer, the length of a list, or the bytes from some index of a list.

use rustc_hash::FxHashSet;

use super::TypeProfile;
use crate::call_parts::PartPath;
use crate::driver::{Comparison, Driver, Error, Experiment, TraceKind};
use crate::interface::Call;
use crate::sampling::CorpusEntry;
use crate::value::{IntSort, Sort, Value};

const MAX_INPUT_COUNT: usize = 16;
const MAX_SOLUTIONS_PER_INPUT: usize = 6;
const MAX_LIST_LENGTH: i128 = 128;

#[derive(Clone, Copy)]
enum Input {
    Integer(IntSort),
    /// The length of a list; further items have this value.
    Length(i128),
    /// Up to eight items from this index, as a little-endian integer.
    Bytes(usize),
}

impl Input {
    /// `value` with this input increased by `offset`, if the result is valid.
    fn add_offset(self, sort: &Sort, value: &Value, offset: i128) -> Option<Value> {
        let mut items = value.parts().to_vec();
        match self {
            Input::Integer(int) => {
                return value
                    .as_int()
                    .checked_add(offset)
                    .filter(|&n| int.contains(n))
                    .map(Value::Int);
            }
            Input::Length(filler) => {
                let length = Some(items.len() as i128 + offset)
                    .filter(|it| (0..=MAX_LIST_LENGTH).contains(it))?;
                items.resize(length as usize, Value::Int(filler));
            }
            Input::Bytes(start) => {
                let mut carry = offset;
                for item in items[start..].iter_mut().take(8) {
                    let sum = item.as_int() + carry;
                    (*item, carry) = (Value::Int(sum.rem_euclid(256)), sum.div_euclid(256));
                }
                let is_ascii = items[start..].iter().all(|item| item.as_int() < 128);
                (carry == 0 && (is_ascii || *sort != Sort::Text)).then_some(())?;
            }
        }
        Some(Value::List(items.into()))
    }
}

fn list_inputs(sort: &Sort, value: &Value) -> Vec<Input> {
    const BYTE: Sort = Sort::Int(IntSort { signed: false, bits: 8, is_size: false });
    let bytes = (0..value.parts().len().min(8)).map(Input::Bytes);
    match sort {
        Sort::Int(int) => vec![Input::Integer(*int)],
        Sort::Text => [Input::Length(b'a'.into())].into_iter().chain(bytes).collect(),
        Sort::List { item, length } if matches!(**item, Sort::Int(_)) => {
            let length = length.is_none().then_some(Input::Length(0));
            length.into_iter().chain(bytes.filter(|_| **item == BYTE)).collect()
        }
        _ => Vec::new(),
    }
}

impl TypeProfile {
    /// Variations of the call of `entry` in which one comparison has equal or adjacent operands.
    pub(super) fn solve_comparisons(
        &mut self,
        driver: &mut dyn Driver,
        entry: &CorpusEntry,
    ) -> Result<Vec<Call>, Error> {
        let (interface, call) = (self.space.context.interface.clone(), entry.call());
        let mut inputs: Vec<(Input, PartPath, &Sort, &Value)> = Vec::new();
        for (path, sort, value) in interface.list_parts(call) {
            inputs.extend(
                list_inputs(sort, value)
                    .into_iter()
                    .map(|input| (input, path.clone(), sort, value)),
            );
        }
        let mut solutions = Vec::new();
        for (input, path, sort, value) in inputs.into_iter().take(MAX_INPUT_COUNT) {
            let limits = &self.space.limits;
            let create_call =
                |offset| Some(call.with_part(&path, input.add_offset(sort, value, offset)?));
            let create_experiment = |offset| {
                let call = create_call(offset).filter(|call| limits.admits(&interface, call))?;
                Some(Experiment { sides: [vec![call], Vec::new()], ..entry.to_experiment() })
            };
            let Some(batch) = (0..3).map(create_experiment).collect::<Option<Vec<_>>>() else {
                continue;
            };
            let traces = self.run_traced(driver, &batch, Some(TraceKind::Comparisons))?.traces;
            let offsets = solve([0, 1, 2].map(|index| &traces[index].comparisons[..]));
            solutions.extend(
                offsets.into_iter().flat_map(|it| [it, it - 1, it + 1]).filter_map(create_call),
            );
        }
        solutions.retain(|call| self.space.limits.admits(&interface, call));
        Ok(solutions)
    }
}

/// The offsets at which a comparison of `traces`, recorded at offsets 0, 1 and 2, has equal operands.
fn solve(traces: [&[Comparison]; 3]) -> Vec<i128> {
    // Each comparison as its width, one operand that may be constant, and the other operand.
    let [first, second, third] = traces.map(|comparisons| {
        let both_ways = comparisons
            .iter()
            .flat_map(|&Comparison { bits, operands: [a, b] }| [(bits, a, b), (bits, b, a)]);
        both_ways.collect::<Vec<_>>()
    });
    let sets: [FxHashSet<_>; 3] = [&first, &second, &third].map(|it| it.iter().copied().collect());
    let mut offsets = Vec::new();
    for &(bits, constant, start) in first.iter().filter(|it| !sets[1].contains(it)) {
        let shift = 64 - u32::from(bits);
        let subtract = |a: u64, b: u64| i128::from((a.wrapping_sub(b) << shift) as i64 >> shift);
        for &(.., next) in
            second.iter().filter(|it| (it.0, it.1) == (bits, constant) && !sets[0].contains(it))
        {
            let last = next.wrapping_mul(2).wrapping_sub(start) << shift >> shift;
            if sets[2].contains(&(bits, constant, last)) {
                // The operands may be signed or unsigned.
                let distances =
                    [subtract(constant, start), i128::from(constant) - i128::from(start)];
                for offset in distances.map(|distance| distance / subtract(next, start)) {
                    if !offsets.contains(&offset) {
                        offsets.push(offset);
                    }
                }
            }
        }
    }
    offsets.truncate(MAX_SOLUTIONS_PER_INPUT);
    offsets
}

#[cfg(test)]
mod tests {
    use super::*;

    fn solve_for(get_operands: fn(u64) -> Vec<[u64; 2]>) -> Vec<i128> {
        let traces = [5, 6, 7].map(|input| {
            let operands = get_operands(input).into_iter();
            operands.map(|operands| Comparison { bits: 32, operands }).collect::<Vec<_>>()
        });
        solve(traces.each_ref().map(Vec::as_slice))
    }

    #[test]
    fn solves_linear_operands_and_ignores_loop_counters_and_hashes() {
        assert_eq!(solve_for(|x| vec![[3 * x + 4, 1_000_003]]), [333_333 - 5]);
        assert_eq!(solve_for(|x| vec![[40, 100 - 2 * x]]), [30 - 5]);
        assert_eq!(solve_for(|_| vec![[0, 9], [1, 9], [2, 9]]), []);
        assert_eq!(solve_for(|x| vec![[x * x * x, 1000]]), []);
    }

    #[test]
    fn an_offset_carries_into_the_following_bytes() {
        let offset =
            i128::from(u16::from_le_bytes(*b"OK")) - i128::from(u16::from_le_bytes(*b"aa"));
        let solved = Input::Bytes(1).add_offset(&Sort::Text, &Value::text("-aa"), offset);
        assert_eq!(solved, Some(Value::text("-OK")));
    }
}
