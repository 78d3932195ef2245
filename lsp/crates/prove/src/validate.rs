//! Validates the translation against the compiled code, before anything is proved with it.
//!
//! Sequences of calls are translated with symbolic arguments, as for a proof. The formulas are then
//! evaluated on sampled arguments, and must give what the driver gives, also after a panic.

use commute::{Call, Driver, Experiment, Outcome, Reply, Script};
use fastrand::Rng;
use logic::{Number, Sort, Term, Valuation};

use crate::executor::{Int, Run, encode_text};
use crate::sequences::{SequenceBuilder, SymbolicCall, SymbolicCallSequence};
use crate::translation::TypeTranslation;
use crate::{Result, TranslationError};

const MIN_SEQUENCE_COUNT: usize = 12;
const SAMPLES_PER_SEQUENCE: usize = 24;
const CALLS_PER_SEQUENCE: usize = 8;
/// The minimum number of calls of an operation that must have been compared.
const MIN_COMPARISON_COUNT: usize = 12;
/// Stands for a result that the driver reports in another form. No real result has this value.
const UNKNOWN_RESULT: commute::Value = commute::Value::Slot(0);
const TEXTS: [&str; 5] = ["", "a", "ab", "b", "é"];

/// A sequence with its arguments chosen, and the replies that the translation predicts.
struct Prediction {
    state: Script,
    calls: Vec<Call>,
    /// `None` if building the state fails.
    replies: Option<Vec<Reply>>,
}

impl TypeTranslation<'_> {
    /// Withdraws the translations that could not be compared, or all of them if one is wrong.
    pub(crate) fn validate(
        &mut self,
        driver: &mut dyn Driver,
    ) -> std::result::Result<(), commute::Error> {
        let mut comparisons = vec![0; self.entries.len()];
        let mut rng = Rng::with_seed(0);
        let mut failure = self.find_constructor_error();
        let methods: Vec<usize> = self
            .list_entries(|entry| !entry.is_constructor())
            .iter()
            .map(|found| found.0)
            .collect();
        for iteration in 0..4 * MIN_SEQUENCE_COUNT.max(methods.len()) {
            let least_compared = methods.iter().copied().min_by_key(|&method| comparisons[method]);
            let is_done = |&least_compared: &usize| {
                iteration >= MIN_SEQUENCE_COUNT
                    && comparisons[least_compared] >= MIN_COMPARISON_COUNT
            };
            let Some(least_compared) = least_compared
                .filter(|least_compared| failure.is_none() && !is_done(least_compared))
            else {
                break;
            };
            let length =
                if iteration < MIN_SEQUENCE_COUNT { CALLS_PER_SEQUENCE } else { rng.usize(1..4) };
            let mut sequence: Vec<usize> =
                (0..length).map(|_| methods[rng.usize(..methods.len())]).collect();
            sequence[rng.usize(..length)] = least_compared;
            // A sequence that is too large to translate whole says nothing.
            let predictions = self.predict(&sequence, &mut rng).unwrap_or_default();
            let batch = predictions
                .iter()
                .map(|found| Experiment::replay(found.state.clone(), found.calls.clone()));
            for (prediction, outcome) in
                predictions.iter().zip(driver.run(&batch.collect::<Vec<_>>(), &[])?)
            {
                if let Err(operation) = prediction.compare(outcome, &mut comparisons) {
                    failure = Some(TranslationError::Disagreement {
                        method: self.interface.operations[operation].name.clone(),
                    });
                }
            }
        }
        for (entry, comparisons) in self.entries.iter_mut().zip(comparisons) {
            if let Ok(known) = entry {
                let unvalidated = || TranslationError::Unvalidated { method: known.name.clone() };
                let error = failure
                    .clone()
                    .or_else(|| (comparisons < MIN_COMPARISON_COUNT).then(unvalidated));
                error.into_iter().for_each(|error| *entry = Err(error));
            }
        }
        Ok(())
    }

    fn find_constructor_error(&self) -> Option<TranslationError> {
        let roles = self.interface.operations.iter().map(|operation| operation.role);
        let mut constructors =
            roles.zip(&self.entries).filter(|(role, _)| *role == commute::Role::Constructor);
        let first = constructors.clone().next()?.1.as_ref().err().cloned();
        first.filter(|_| constructors.all(|(_, entry)| entry.is_err()))
    }

    fn predict(&self, sequence: &[usize], rng: &mut Rng) -> Result<Vec<Prediction>> {
        let mut builder = SequenceBuilder::new(self);
        let (mut object, setup) = builder.construct_object()?;
        let is_built = builder.executor.terms.and(std::mem::take(&mut builder.conditions));
        let mut calls = Vec::new();
        for &operation in sequence {
            let (call, run) = builder.execute_call(operation, &object)?;
            object = run.objects[0].clone();
            calls.push((
                call,
                run,
                builder.executor.terms.and(std::mem::take(&mut builder.conditions)),
            ));
        }
        let samples = (0..SAMPLES_PER_SEQUENCE).filter_map(|_| {
            let mut valuation = builder.sample_valuation(rng);
            builder.build_prediction(&setup, is_built, &calls, &mut valuation)
        });
        Ok(samples.collect())
    }
}

impl SequenceBuilder<'_> {
    fn sample_valuation(&self, rng: &mut Rng) -> Valuation {
        let (terms, mut valuation) = (&self.executor.terms, Valuation::default());
        // How often integers are extreme: some samples have only small ones, so that keys collide.
        let extreme_eighths = [0, 0, 1, 3, 7][rng.usize(..5)];
        for &variable in self.inputs.iter().flat_map(|input| &input.1).chain(&self.choices) {
            valuation.set(
                variable,
                match terms.sort(variable) {
                    Sort::Bool => rng.bool().into(),
                    Sort::Real => encode_text(TEXTS[rng.usize(..TEXTS.len())]),
                    _ => rng.u32(..8).into(),
                },
            );
        }
        for int in self.inputs.iter().flat_map(|input| input.0.list_ints()) {
            let is_extreme = rng.u8(..8) < extreme_eighths;
            valuation.set(int.term, self.sample_int(int, is_extreme, rng));
        }
        for &(variable, definition) in &self.executor.trace.definitions {
            let value = valuation.value(terms, definition);
            valuation.set(variable, value);
        }
        valuation
    }

    fn sample_int(&self, int: &Int, is_extreme: bool, rng: &mut Rng) -> Number {
        let max = int.max.clone().min(i128::MAX.into());
        let center = match rng.u8(..6) {
            _ if !is_extreme => Number::ONE,
            0 => int.min.clone(),
            1 => max.clone(),
            2 => max.div_euclid(&2.into()),
            3 => (rng.i128(..) >> rng.u8(128 - int.sort.bits..128)).into(),
            _ => {
                rng.choice(&self.translation.interface.constants.ints).copied().unwrap_or(0).into()
            }
        };
        (&center + &Number::from(rng.i32(-2..=2))).clamp(int.min.clone(), max)
    }

    /// Ends before the first call that the exact translation excludes.
    fn build_prediction(
        &mut self,
        sequence: &SymbolicCallSequence,
        is_built: Term,
        symbolic_calls: &[(SymbolicCall, Run, Term)],
        valuation: &mut Valuation,
    ) -> Option<Prediction> {
        let state = self.concretize_sequence(sequence, valuation)?;
        let (mut calls, mut replies) = (Vec::new(), Vec::new());
        if !valuation.holds(&self.executor.terms, is_built) {
            let constructor_panics = self.constructor_panics[..sequence.0.len()]
                .iter()
                .any(|&panics| valuation.holds(&self.executor.terms, panics));
            return constructor_panics.then_some(Prediction { state, calls, replies: None });
        }
        for (call, run, has_arguments) in symbolic_calls {
            let [has_arguments, returns, panics] = [*has_arguments, run.returns, run.panics]
                .map(|term| valuation.holds(&self.executor.terms, term));
            let sort = &self.translation.interface.operations[call.operation].result;
            let has_comparable_result =
                self.translation.get_entry(call.operation).ok()?.has_comparable_result;
            let reply = match (has_arguments, returns) {
                (true, true) if !has_comparable_result => Some(Reply::Returned(UNKNOWN_RESULT, 0)),
                (true, true) => self
                    .executor
                    .concretize(&run.result, sort, valuation)
                    .map(|value| Reply::Returned(value, 0)),
                _ => (has_arguments && panics).then_some(Reply::Panicked),
            };
            let Some((call, reply)) = self.concretize_call(call, valuation).zip(reply) else {
                break;
            };
            calls.push(call);
            replies.push(reply);
        }
        Some(Prediction { state, calls, replies: Some(replies) })
    }
}

impl Prediction {
    /// Counts the calls that agree, or else names the operation that does not.
    fn compare(
        &self,
        outcome: Outcome,
        comparisons: &mut [usize],
    ) -> std::result::Result<(), usize> {
        match (outcome, &self.replies) {
            (Outcome::Terminated { .. }, _) => return Ok(()),
            (Outcome::Invalid, None) => {}
            (Outcome::Completed { sides: [actual, _], .. }, Some(predicted)) => {
                for ((call, actual), predicted) in self.calls.iter().zip(&actual).zip(predicted) {
                    let is_unknown =
                        predicted.value() == Some(&UNKNOWN_RESULT) && actual.value().is_some();
                    if !is_unknown && actual.value() != predicted.value() {
                        return Err(call.operation);
                    }
                    comparisons[call.operation] += 1;
                }
            }
            _ => return Err(self.state.constructor.operation),
        }
        comparisons[self.state.constructor.operation] += 1;
        Ok(())
    }
}
