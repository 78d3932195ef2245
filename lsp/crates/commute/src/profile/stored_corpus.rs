//! The corpus and the witnesses of an earlier run, possibly of an earlier version of the type.
//!
//! They are kept apart from what this run sampled, and can only refute: a pair's result is that of
//! a run without them, unless one of them shows that result to be wrong.

use serde::{Deserialize, Serialize};

use super::TypeProfile;
use super::exploration::Candidate;
use crate::driver::{Driver, Error};
use crate::interface::{Call, Interface, Script};
use crate::sampling::{CorpusEntry, Novelty, ValueDistribution};
use crate::value::Value;
use crate::witness::{Reproducer, Witness};

/// A longer state or witness is not stored.
const MAX_CALL_COUNT: usize = 2000;
const MAX_WITNESSES_PER_PAIR: usize = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StoredCorpus {
    /// The name, role and parameters of each operation, by which calls are matched after an edit.
    signatures: Vec<String>,
    /// Each state with the call that showed a behaviour in it.
    entries: Vec<(Script, Call)>,
    reproducers: Vec<Reproducer>,
}

/// The part of a [`StoredCorpus`] that applies to this run.
#[derive(Default)]
pub(crate) struct InheritedCorpus {
    /// Those that show a behaviour which this run's exploration did not.
    pub entries: Vec<CorpusEntry>,
    pub reproducers: Vec<Reproducer>,
}

fn list_signatures(interface: &Interface) -> Vec<String> {
    interface
        .operations
        .iter()
        .map(|it| format!("{} {:?} {:?}", it.name, it.role, it.parameters))
        .collect()
}

/// Replaces each operation in `call` by its new index. Returns `false` if one has none.
fn remap_call(call: &mut Call, new_indices: &[Option<usize>]) -> bool {
    fn remap_value(value: &Value, new_indices: &[Option<usize>]) -> Option<Value> {
        Some(match value {
            Value::Object(script) => {
                let mut script = Script::clone(script);
                script.all_calls_mut().all(|call| remap_call(call, new_indices)).then_some(())?;
                Value::Object(script.into())
            }
            Value::List(parts) | Value::Variant(_, parts) => value.with_parts(
                parts.iter().map(|it| remap_value(it, new_indices)).collect::<Option<_>>()?,
            ),
            Value::Int(_) | Value::Slot(_) => value.clone(),
        })
    }
    let arguments = call.arguments.iter().map(|it| remap_value(it, new_indices)).collect();
    let (Some(&Some(operation)), Some(arguments)) = (new_indices.get(call.operation), arguments)
    else {
        return false;
    };
    *call = Call { operation, arguments };
    true
}

impl TypeProfile {
    /// Adopts what still applies of `stored`. Calls of changed or removed operations are dropped.
    pub fn import_corpus(
        &mut self,
        driver: &mut dyn Driver,
        stored: StoredCorpus,
    ) -> Result<(), Error> {
        let signatures = list_signatures(self.interface());
        let find_operation = |old: &String| signatures.iter().position(|new| new == old);
        let new_indices: Vec<_> = stored.signatures.iter().map(find_operation).collect();
        let adopt = |call: &mut Call| {
            remap_call(call, &new_indices) && self.space.limits.admits(self.interface(), call)
        };
        let StoredCorpus { mut entries, mut reproducers, .. } = stored;
        reproducers.retain_mut(|reproducer| reproducer.all_calls_mut().all(adopt));
        entries.retain_mut(|(script, call)| script.all_calls_mut().chain([call]).all(adopt));

        let rng = &mut self.options.rng("stored corpus");
        let candidates = entries.into_iter().map(|(script, call)| Candidate {
            experiment: crate::Experiment::replay(script, vec![call]),
            distribution: ValueDistribution::random(rng),
        });
        let candidates = candidates.collect();
        // Tracing must leave no mark on the sample space.
        let context = &self.space.context;
        let saved = (
            self.space.corpus.clone(),
            self.space.limits.clone(),
            context.properties.clone(),
            context.returned_values.clone(),
        );
        let traced = self.trace_candidates(driver, rng, candidates);
        let space = &mut self.space;
        (space.corpus, space.limits, space.context.properties, space.context.returned_values) =
            saved;
        let entries = match traced {
            Err(Error::TooManyAbnormalTerminations) => Vec::new(),
            traced => traced?,
        };
        let is_new = |(novelty, entry): &(Novelty, CorpusEntry)| {
            let own_entries = self.space.corpus.get_entries(entry.call().operation);
            *novelty == Novelty::NewRegion
                || own_entries.iter().all(|it| it.signature.path != entry.signature.path)
        };
        let entries = entries.into_iter().filter(is_new).map(|(_, entry)| entry).collect();
        self.inherited = InheritedCorpus { entries, reproducers };
        Ok(())
    }

    /// The corpus, with `witnesses` and as many of the inherited ones as fit.
    pub fn export_corpus(&self, witnesses: &[Witness]) -> StoredCorpus {
        let entries = self.inherited.entries.iter().chain(self.space.corpus.iter_entries());
        let entries = entries.filter(|entry| entry.get_size() <= MAX_CALL_COUNT).map(|entry| {
            (
                entry.state.script.with_repeated_calls(&entry.repeated_setup_calls),
                entry.call().clone(),
            )
        });
        let mut reproducers: Vec<Reproducer> =
            witnesses.iter().map(Witness::to_reproducer).collect();
        reproducers.extend_from_slice(&self.inherited.reproducers);
        reproducers
            .retain(|it| it.case.state.calls.len() + it.continuation.len() <= MAX_CALL_COUNT);
        reproducers.sort_by_key(Reproducer::get_methods);
        let mut kept: Vec<Reproducer> = Vec::new();
        for group in reproducers.chunk_by(|a, b| a.get_methods() == b.get_methods()) {
            let distinct =
                group.iter().enumerate().filter(|(index, it)| !group[..*index].contains(it));
            kept.extend(distinct.map(|(_, it)| it.clone()).take(MAX_WITNESSES_PER_PAIR));
        }
        StoredCorpus {
            signatures: list_signatures(self.interface()),
            entries: entries.collect(),
            reproducers: kept,
        }
    }
}
