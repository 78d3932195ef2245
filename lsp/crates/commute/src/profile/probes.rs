//! Provokes hangs and crashes early, so that the limits are known before any pair is learned.

use fastrand::Rng;

use super::TypeProfile;
use crate::driver::{CyclicCallSequence, Driver, Error, Experiment, Outcome};
use crate::interface::{Call, Role, Script};
use crate::sampling::{ArgumentGenerator, ValueDistribution, choose, is_large};
use crate::value::{Sort, Value};

/// A call that takes about a millisecond times out if it is repeated this often.
const SLOW_CALL_REPETITION_COUNT: usize = 200;

impl TypeProfile {
    fn generate_small_call(&self, operation: usize, rng: &mut Rng) -> Call {
        let distribution = ValueDistribution::without_boundary_values(rng);
        ArgumentGenerator::new(&self.space.context, &self.space.limits, rng, distribution)
            .generate_call(operation)
    }

    /// Tries each numeric parameter on huge values, and on a value that is huge as an exponent.
    pub(super) fn probe_large_arguments(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
    ) -> Result<(), Error> {
        let interface = self.space.context.interface.clone();
        let constructors = self.list_operations(&[Role::Constructor]);
        let mut batch = Vec::new();
        for operation in [constructors.clone(), self.list_callable_operations()].concat() {
            for (index, sort) in interface.operations[operation].parameters.iter().enumerate() {
                for number in [1 << 40, u32::MAX.into(), i128::MAX, i128::MIN, 40].repeat(3) {
                    let call = self.generate_small_call(operation, rng);
                    let call = call
                        .with_part(&[index], replace_numbers(sort, &call.arguments[index], number));
                    batch.push(match constructors.contains(&operation) {
                        true => Experiment::replay(
                            Script { constructor: call, calls: Vec::new() },
                            Vec::new(),
                        ),
                        false => Experiment::replay(
                            choose(rng, &self.space.context.states).script.clone(),
                            vec![call],
                        ),
                    });
                }
            }
        }
        batch.retain(|experiment| self.space.limits.admits_experiment(&interface, experiment));
        self.run(driver, &batch).map(drop)
    }

    /// Repeats each constructor, and each call on huge values, so that one which takes milliseconds
    /// times out now. Otherwise it would slow down every trial that contains it.
    pub(super) fn probe_slow_calls(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
    ) -> Result<(), Error> {
        let interface = self.space.context.interface.clone();
        for operation in self.list_operations(&[Role::Constructor]) {
            if self.list_operations(&[Role::Constructor]).len() > 1 {
                let constructor = self.generate_small_call(operation, rng);
                let script = Script {
                    calls: vec![constructor.clone(); SLOW_CALL_REPETITION_COUNT],
                    constructor,
                };
                let outcomes = self.run(driver, &[Experiment::replay(script, Vec::new())])?;
                if let [Outcome::Terminated { cause, .. }] = outcomes[..]
                    && interface.operations[operation].parameters.is_empty()
                {
                    self.space.limits.exclusions[operation] =
                        Some(crate::Exclusion::TerminatesAbnormally(cause));
                }
            }
        }
        self.remove_inadmissible_states()?;
        let constructor = self.space.context.states[0].script.constructor.clone();
        let mut batch = Vec::new();
        for operation in self.list_callable_operations() {
            let mut call = self.generate_small_call(operation, rng);
            let arguments = interface.arguments(&call);
            call.arguments =
                arguments.map(|(sort, value)| replace_numbers(sort, value, 1 << 31)).collect();
            if interface.arguments(&call).any(|(sort, value)| is_large(sort, value))
                && self.space.limits.admits(&interface, &call)
            {
                let calls = [call, constructor.clone()]
                    .into_iter()
                    .cycle()
                    .take(2 * SLOW_CALL_REPETITION_COUNT);
                let script = Script { constructor: constructor.clone(), calls: calls.collect() };
                batch.push(Experiment::replay(script, Vec::new()));
            }
        }
        self.run(driver, &batch).map(drop)
    }

    /// Removes the long sequences that panic at once, and tries the others on `max_length` calls.
    pub(super) fn remove_panicking_sequences(
        &mut self,
        driver: &mut dyn Driver,
        max_length: usize,
    ) -> Result<(), Error> {
        let lengths = [3, 3, 3, max_length];
        let mut batch = Vec::new();
        for program in &self.space.long_sequences.programs {
            for (length, state) in lengths.into_iter().zip(self.space.context.states.iter().cycle())
            {
                batch.push(Experiment {
                    repeated_setup_calls: Some((
                        0,
                        CyclicCallSequence { program: program.clone(), length },
                    )),
                    ..Experiment::replay(state.script.without_calls(), Vec::new())
                });
            }
        }
        let outcomes = self.run(driver, &batch)?;
        let is_completed = |outcome: &Outcome| matches!(outcome, Outcome::Completed { .. });
        let mut completes = outcomes.chunks(lengths.len()).map(|it| it.iter().any(is_completed));
        // A single call is generated anew for each trial, so other arguments may succeed.
        let programs = &mut self.space.long_sequences.programs;
        programs.retain(|program| completes.next() == Some(true) || program.calls().len() == 1);
        Ok(())
    }
}

/// `value` with its numbers as near to `number` as their types allow. Ranges keep their start.
fn replace_numbers(sort: &Sort, value: &Value, number: i128) -> Value {
    sort.rewrite(value, &mut |sort, value| match (sort, value.parts()) {
        (Sort::Int(int), _) => Some(Value::Int(number.clamp(int.min(), int.max()))),
        (Sort::Float { .. }, _) => Some(Value::float((number as f32).into())),
        (Sort::Range(item), [start, end]) => {
            Some(Value::List([start.clone(), replace_numbers(item, end, number)].into()))
        }
        _ => None,
    })
}
