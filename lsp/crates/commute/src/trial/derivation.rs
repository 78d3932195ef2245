//! Derives trials from entries of the corpus.
//!
//! The state of an entry is minimal, so each of its calls matters to the entry's call. Moving one
//! of them behind the state therefore gives two calls that are likely to interfere, or a call whose
//! effect the entry's call is likely to observe.

use super::{Sampler, Trial, mutation};
use crate::interface::{Call, Script};
use crate::sampling::{ArgumentGenerator, Corpus, CorpusEntry, one_in};

impl<'a> Trial<'a> {
    /// A trial on the state in which the call of `entry` was made.
    fn before_entry(entry: &'a CorpusEntry) -> Trial<'a> {
        let repeated_setup_calls = entry.repeated_setup_calls.clone();
        Trial { repeated_setup_calls, ..Trial::from_state(&entry.state) }
    }

    /// A trial on the state that the call of `entry` leaves.
    pub(super) fn after_entry(entry: &'a CorpusEntry) -> Trial<'a> {
        let mut trial = Trial::before_entry(entry);
        if entry.is_constructor {
            trial.state = Script { constructor: entry.call().clone(), calls: Vec::new() };
            trial.repeated_setup_calls = None;
        } else {
            trial.state.calls.push(entry.call().clone());
        }
        trial
            .returned_values
            .extend(entry.returned_values.iter().map(|(sort, it)| (sort, it.clone())));
        trial
    }

    /// Removes the last call of `operation` from the state.
    fn take_state_call(&mut self, operation: usize) -> Option<Call> {
        let index = self.state.calls.iter().rposition(|call| call.operation == operation)?;
        Some(self.state.calls.remove(index))
    }
}

impl<'a> Sampler<'a> {
    /// A trial with one call for each of `methods`, derived from the corpus if it has an entry.
    pub(crate) fn generate_corpus_trial(&mut self, methods: &[usize]) -> Trial<'a> {
        let (corpus, side) = (&self.space.corpus, self.rng.usize(..methods.len()));
        if one_in(&mut self.rng, 3)
            && let Some(entry) = corpus.choose_dependent(methods[side], &mut self.rng)
            && let mut trial = Trial::before_entry(entry)
            && let Some(call) = trial.take_state_call(methods[side])
        {
            return self.complete_trial(trial, call, (methods, side), Some(entry));
        }
        match corpus.choose_entry(methods[side], &mut self.rng) {
            Some(entry) => self.derive_trial(entry, methods, side),
            None => self.generate_trial(methods),
        }
    }

    /// A trial on the state of `entry`, whose call at index `side` is that of `entry`.
    pub(crate) fn derive_trial(
        &mut self,
        entry: &'a CorpusEntry,
        methods: &[usize],
        side: usize,
    ) -> Trial<'a> {
        self.complete_trial(Trial::before_entry(entry), entry.call().clone(), (methods, side), None)
    }

    /// A trial that precedes the call of `entry` by a call of `writer` on the same values, which
    /// may satisfy a guard that rejected it.
    pub(crate) fn derive_enabling_trial(
        &mut self,
        entry: &'a CorpusEntry,
        writer: usize,
    ) -> Trial<'a> {
        let (mut trial, call) = (Trial::before_entry(entry), entry.call());
        let mut generator = self.create_generator(&trial);
        let mut step = generator.generate_call(writer);
        // Each pass replaces about half of the values.
        for _ in 0..3 {
            step = mutation::copy_arguments(&mut generator, step, std::slice::from_ref(call));
        }
        trial.state.calls.push(step);
        self.complete_trial(trial, call.clone(), (&[call.operation], 0), None)
    }

    /// Adds `call`, a partner for it, and a continuation that starts with the call of `observer`.
    fn complete_trial(
        &mut self,
        mut trial: Trial<'a>,
        call: Call,
        (methods, side): (&[usize], usize),
        observer: Option<&CorpusEntry>,
    ) -> Trial<'a> {
        trial.calls.push(call);
        if self.prefers_boundary_values {
            trial.distribution = trial.distribution.with_boundary_values();
        }
        let (space, needs_continuation) = (self.space, self.should_compare());
        let mut generator = self.create_generator(&trial);
        if methods.len() == 2 {
            let partner =
                generate_partner(&mut generator, &space.corpus, &mut trial, methods[1 - side]);
            trial.calls.insert(1 - side, partner);
            if one_in(generator.rng, 4) {
                mutation::split_value(&mut generator, &mut trial);
            }
        }
        if needs_continuation {
            trial.slots = space.continuations.fill_slots(&trial.calls, &mut generator);
            let observer = observer.filter(|entry| {
                !entry.is_constructor
                    && space.context.is_usable_in_continuations(entry.call().operation)
            });
            self.sample_continuation(&mut trial, observer.map(|entry| &entry.program));
        }
        trial
    }
}

/// A call of `method` that is likely to interfere with the only call of `trial`.
fn generate_partner(
    generator: &mut ArgumentGenerator,
    corpus: &Corpus,
    trial: &mut Trial,
    method: usize,
) -> Call {
    let is_same_method = trial.calls[0].operation == method;
    match generator.rng.u8(..10) {
        0..3 if let Some(call) = trial.take_state_call(method) => call,
        3 | 4 if is_same_method => trial.calls[0].clone(),
        0..6 if is_same_method => generator.mutate_call(&trial.calls[0]),
        6 | 7 if let Some(entry) = corpus.choose_entry(method, generator.rng) => {
            trial.state.calls.extend_from_slice(&entry.state.script.calls);
            entry.call().clone()
        }
        _ => {
            let call = generator.generate_call(method);
            mutation::copy_arguments(generator, call, &trial.calls)
        }
    }
}
