//! Likely invariants: bounds on observers, and relations between them, that hold in all sampled
//! states. There are none while a writer is unexercised, since its states were not sampled.

use crate::driver::{Driver, Error, Experiment, Outcome, Reply};
use crate::formula::{Atom, Formula, Operand, Source, Term};
use crate::fragment::{Fragment, Literal};
use crate::interface::{Call, Case};
use crate::profile::TypeProfile;
use crate::sample::{Rows, Sample};
use crate::trial::{ComparisonFrequency, Sampler, Trial};
use crate::value::{Sort, Value};

const ITERATION_COUNT: usize = 24;
const STATES_PER_ITERATION: usize = 250;
const MAX_INVARIANT_COUNT: usize = 8;

impl TypeProfile {
    /// The states of `cases`, before and after their calls, join the sampled ones.
    pub fn learn_invariants(
        &self,
        driver: &mut dyn Driver,
        cases: &[Case],
    ) -> Result<Vec<Formula>, Error> {
        let mut observers = self.list_safe_observers();
        observers.retain(|&index| self.interface().operations[index].parameters.is_empty());
        if observers.is_empty() || self.has_unexercised_writer() {
            return Ok(Vec::new());
        }
        let Some(sample) = self.observe_states(driver, &observers, cases)? else {
            return Ok(Vec::new());
        };
        let all = &sample.positive;
        let always_holds = |literal| all.is_subset(sample.satisfying(literal));
        let atoms = &sample.fragment.atoms;
        let is_plain = |term: &Term| term.path.len() <= usize::from(term.may_be_absent());
        let is_bool = |source: &Source| *source.sort(self.interface(), &[]) == Sort::Bool;
        let mut invariants = Vec::new();
        // The atoms that speak of one observer and vary, with where they hold.
        let mut properties: Vec<(Literal, &Source, &Rows)> = Vec::new();
        for (index, predicate) in atoms.iter().enumerate() {
            let (holds, fails) = (Literal::new(index, true), Literal::new(index, false));
            match &predicate.atom {
                Atom::Equal(a, Operand::Term(b))
                    if always_holds(holds) && is_plain(a) && is_plain(b) =>
                {
                    invariants.push(sample.fragment.formula(holds));
                }
                Atom::Equal(term, Operand::Constant(_))
                    if always_holds(holds) && term.path.is_empty() =>
                {
                    invariants.push(sample.fragment.formula(holds));
                }
                Atom::Equal(term, Operand::Constant(_))
                    if always_holds(fails) && is_bool(&term.source) =>
                {
                    invariants.push(sample.fragment.formula(fails));
                }
                Atom::Less(a, b) if always_holds(fails) && self.is_tight_bound(&sample, a, b) => {
                    invariants.push(sample.fragment.formula(fails));
                }
                Atom::Equal(term, Operand::Constant(_))
                | Atom::Is(term, _)
                | Atom::IsEmpty(term)
                    if term.path.is_empty() && !always_holds(holds) && !always_holds(fails) =>
                {
                    properties.push((holds, &term.source, sample.satisfying(holds)));
                }
                _ => {}
            }
        }
        // Each property is tied to the first that agrees with it, and Booleans read best there.
        properties.sort_by_key(|(_, source, _)| !is_bool(source));
        for (index, &(literal, source, rows)) in properties.iter().enumerate() {
            let earlier = properties[..index].iter().filter(|(_, other, _)| *other != source);
            let mut agreeing = earlier.filter_map(|&(other, _, other_rows)| {
                let is_opposite = *rows == all.without(other_rows);
                (rows == other_rows || is_opposite).then_some((other, is_opposite))
            });
            if let Some((other, is_opposite)) = agreeing.next() {
                let sides = [other, Literal::new(literal.atom(), !is_opposite)];
                let [left, right] = sides.map(|side| Box::new(sample.fragment.formula(side)));
                invariants.push(Formula::Iff(left, right));
            }
        }
        invariants.truncate(MAX_INVARIANT_COUNT);
        Ok(invariants)
    }

    /// Whether it is worth saying that `a < b` never holds: they are sometimes equal, sometimes
    /// not, and the type alone does not imply it.
    fn is_tight_bound(&self, sample: &Sample, a: &Operand, b: &Operand) -> bool {
        let is_whole = |operand: &Operand| !matches!(operand, Operand::Term(t) if t.path.len() > 1);
        let is_type_end = match (a, b) {
            (Operand::Term(term), Operand::Constant(n))
            | (Operand::Constant(n), Operand::Term(term)) => {
                let sort = term.source.sort(self.interface(), &[]);
                !term.path.is_empty()
                    || matches!(sort, Sort::Int(int) if [int.min(), int.max()].contains(&n.as_int()))
            }
            _ => false,
        };
        let converse = Atom::Less(b.clone(), a.clone());
        let converse =
            sample.fragment.atoms.iter().position(|predicate| predicate.atom == converse);
        let examples = |index, holds| {
            let rows = sample.satisfying(Literal::new(index, holds)).iter();
            rows.map(|row| sample.rows[row].examples).sum::<u32>()
        };
        let is_met =
            converse.is_some_and(|index| examples(index, true) > 0 && examples(index, false) >= 8);
        is_met && is_whole(a) && is_whole(b) && !is_type_end
    }

    /// The logical types of many states, half of them mutations of those with rare types.
    fn observe_states(
        &self,
        driver: &mut dyn Driver,
        observers: &[usize],
        cases: &[Case],
    ) -> Result<Option<Sample>, Error> {
        let source = |&operation: &usize| Source::Observer { operation, arguments: Vec::new() };
        let fragment = Fragment::new(self.interface(), &[], observers.iter().map(source).collect());
        let calls: Vec<Call> =
            observers.iter().map(|&operation| Call { operation, arguments: [].into() }).collect();
        let mut sample = Sample::new(fragment);
        let mut sampler = Sampler::new(&self.space, self.options.rng("invariants"))
            .with_comparison(ComparisonFrequency::Never);
        let (mut exemplars, mut logical_type): (Vec<Trial>, _) = (Vec::new(), Vec::new());
        for iteration in 1..=ITERATION_COUNT {
            if self.options.is_past_deadline() || sampler.limits.is_exhausted() {
                return Ok(None);
            }
            let sample_trial = |_| match sampler
                .rng
                .choice(&exemplars)
                .filter(|t| t.get_state_size() < 1000 && sampler.rng.bool())
            {
                Some(exemplar) => sampler.mutate_trial(exemplar, true),
                None => sampler.generate_trial(&[]),
            };
            let mut trials: Vec<Trial> = (0..STATES_PER_ITERATION).map(sample_trial).collect();
            for case in cases.iter().filter(|_| iteration == ITERATION_COUNT) {
                let [first, second] = &case.calls;
                for calls in [&[][..], &[first], &[second], &[first, second], &[second, first]] {
                    let mut trial = sampler.adopt_case(case, None);
                    trial.state.calls.extend(calls.iter().copied().cloned());
                    trials.push(trial);
                }
            }
            trials.retain(|trial| sampler.admits(trial));
            let observe = |trial: &Trial| trial.replay_in_state(calls.clone());
            let batch: Vec<Experiment> = trials.iter().map(observe).collect();
            let outcomes = sampler.limits.run(self.interface(), driver, &batch)?;
            for (trial, outcome) in trials.into_iter().zip(outcomes) {
                let Outcome::Completed { sides: [replies, _], .. } = outcome else { continue };
                let values: Option<Vec<&Value>> = replies.iter().map(Reply::value).collect();
                let Some(values) = values else { continue };
                sample.fragment.classify(&values, &mut logical_type);
                let row =
                    sample.find(&logical_type).unwrap_or_else(|| sample.insert(&logical_type));
                sample.rows[row].examples += 1;
                match exemplars.get_mut(row) {
                    Some(exemplar) => *exemplar = trial,
                    None => exemplars.push(trial),
                }
            }
        }
        Ok(Some(sample).filter(|sample| !sample.rows.is_empty()))
    }
}
