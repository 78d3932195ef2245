//! Acceleration: where a call adds the same amounts to the integers each time, any number of such
//! calls is one linear step. This only proposes states, which a replay must confirm.

use logic::{Number, Sort, Term, Valuation};

use crate::Result;
use crate::executor::{Int, Value};
use crate::sequences::{SequenceBuilder, SymbolicCall, SymbolicCallSequence};
use crate::types::get_range;

/// The driver has a quarter of a second for one experiment.
const MAX_REPEAT_COUNT: u32 = 5_000_000;
const MAX_STRIDE_COUNT: usize = 8;

/// A call with constant arguments, the state after it, and what a second one adds to each integer.
struct Stride {
    call: SymbolicCall,
    after: Value,
    steps: Vec<Number>,
}

impl SequenceBuilder<'_> {
    /// Returns the object after one call is made any number of multiplier, and that number. `None` if no call
    /// changes an integer. The call is added to `sequence` once.
    pub(crate) fn repeat_call(
        &mut self,
        object: &Value,
        sequence: &mut SymbolicCallSequence,
    ) -> Result<Option<(Value, Term)>> {
        let strides = self.find_strides(object)?;
        if strides.is_empty() {
            return Ok(None);
        }
        let count = self.executor.create_variable("repeats", Sort::Int);
        self.choices.push(count);
        self.conditions.push(self.executor.is_within(count, &2.into(), &MAX_REPEAT_COUNT.into()));
        let mut reached = Value::Undefined;
        for (is_chosen, Stride { call, after, steps }) in
            self.create_choice(strides.len()).into_iter().zip(strides)
        {
            let [before_last, last] = [-2, -1].map(|offset| {
                let offset = self.executor.terms.int(offset);
                let (multiplier, mut steps) =
                    (self.executor.add_scaled(count, 1, offset), steps.iter());
                after.map_ints(&mut |int| {
                    let (min, max) = get_range(int.sort);
                    let term = self.executor.add_scaled(
                        int.term,
                        steps.next().cloned().unwrap_or_default(),
                        multiplier,
                    );
                    if term == int.term {
                        int.clone()
                    } else {
                        Int { term, min, max, bits: None, ..int.clone() }
                    }
                })
            });
            // The last call must still add the same, which most likely means that all of them did.
            let run = self.translation.get_entry(call.operation)?.run(
                &mut self.executor,
                &before_last,
                &call.arguments,
                Term::TRUE,
            )?;
            let mut holds = vec![run.returns];
            for (actual, expected) in run.objects[0].list_ints().into_iter().zip(last.list_ints()) {
                holds.push(self.executor.equal_numbers(actual.term, expected.term));
            }
            let holds = self.executor.terms.and(holds);
            self.conditions.push(self.executor.terms.implies(is_chosen, holds));
            reached = self.executor.merge(is_chosen, &run.objects[0], &reached)?;
            sequence.0.push((is_chosen, call));
        }
        Ok(Some((reached, count)))
    }

    fn find_strides(&mut self, object: &Value) -> Result<Vec<Stride>> {
        let translation = self.translation;
        // Steps are measured with large arguments for the constructor.
        let ints = self.inputs.iter().flat_map(|input| input.0.list_ints());
        let large_arguments: Valuation =
            ints.map(|int| (int.term, int.max.clone().min(u32::MAX.into()))).collect();
        let mut constants: Vec<Number> =
            translation.interface.constants.ints.iter().take(8).map(|&n| n.into()).collect();
        constants.splice(..0, [i128::from(u32::MAX), -i128::from(u32::MAX)].map(Number::from));
        constants.extend([1, -1].map(Number::from));
        let mut strides: Vec<Stride> = Vec::new();
        for constant in &constants {
            for (operation, entry) in translation.list_entries(|entry| entry.builds_states()) {
                let Some(call) = self.create_constant_call(operation, constant)? else { continue };
                let once = entry.run(&mut self.executor, object, &call.arguments, Term::TRUE)?;
                let twice = entry.run(
                    &mut self.executor,
                    &once.objects[0],
                    &call.arguments,
                    once.returns,
                )?;
                let (terms, valuation) = (&self.executor.terms, &mut large_arguments.clone());
                let pairs =
                    twice.objects[0].list_ints().into_iter().zip(once.objects[0].list_ints());
                let steps: Vec<Number> = pairs
                    .map(|(new, old)| {
                        &valuation.value(terms, new.term) - &valuation.value(terms, old.term)
                    })
                    .collect();
                let is_new = strides.len() < MAX_STRIDE_COUNT
                    && strides.iter().all(|known| known.steps != steps);
                if is_new
                    && valuation.holds(terms, twice.returns)
                    && !steps.iter().all(Number::is_zero)
                {
                    strides.push(Stride { call, after: once.objects[0].clone(), steps });
                }
            }
        }
        Ok(strides)
    }

    /// Returns a call whose integers are as near to `constant` as their types allow.
    fn create_constant_call(
        &mut self,
        operation: usize,
        constant: &Number,
    ) -> Result<Option<SymbolicCall>> {
        if self.translation.get_entry(operation)?.takes_object() {
            return Ok(None);
        }
        let mut call = self.create_call(operation)?;
        for argument in &mut call.arguments {
            *argument = argument.map_ints(&mut |int| {
                self.executor.create_constant(constant.clamp(&int.min, &int.max).clone(), int.sort)
            });
        }
        Ok(Some(call))
    }
}
