//! The corpus: for each behaviour of an operation, the shortest known state and call that show it.
//!
//! A behaviour is a [`TraceSignature`]. Executed regions alone are not enough, because a trivial
//! call, such as a transfer of 0, already executes the branch of a successful one. So a signature
//! also has the shape of the result, whether the call had an effect, and whether its arguments
//! include a zero or a repetition.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::State;
use crate::driver::{CyclicCallSequence, Experiment, Program, Reply, Trace};
use crate::evidence::Coverage;
use crate::interface::{Call, Interface};
use crate::value::{Sort, Value};

/// Beyond this many entries, an operation gets a new one only for a new region.
const MAX_ENTRIES_PER_OPERATION: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct TraceSignature {
    /// A digest of the executed regions and of the shape of the result.
    pub path: u64,
    pub has_effect: bool,
    /// For a call with an effect, a bit for each argument that is zero; otherwise 1 if any is.
    pub zero_arguments: u8,
    pub has_equal_arguments: bool,
}

impl TraceSignature {
    pub(crate) fn new(
        interface: &Interface,
        (call, reply): (&Call, &Reply),
        trace: &Trace,
        has_effect: bool,
    ) -> TraceSignature {
        let mut hasher = FxHasher::default();
        trace.regions.iter().for_each(|(region, _)| region.hash(&mut hasher));
        reply.value().map(Value::get_shape).hash(&mut hasher);
        let mut scalars: Vec<(&Sort, i128)> = Vec::new();
        for (sort, value) in interface.arguments(call) {
            sort.walk(value, &mut |sort, value| match value {
                Value::Int(n) if scalars.len() < 8 && *sort != Sort::Bool => {
                    scalars.push((sort, *n))
                }
                _ => {}
            });
        }
        let zero_mask = scalars.iter().fold(0, |mask, (_, n)| mask << 1 | u8::from(*n == 0));
        TraceSignature {
            path: hasher.finish(),
            has_effect,
            zero_arguments: if has_effect { zero_mask } else { zero_mask.min(1) },
            has_equal_arguments: (1..scalars.len()).any(|it| scalars[..it].contains(&scalars[it])),
        }
    }
}

#[derive(Clone)]
pub(crate) struct CorpusEntry {
    pub state: State,
    pub repeated_setup_calls: Option<(usize, CyclicCallSequence)>,
    /// The single call whose behaviour the entry shows.
    pub program: Arc<Program>,
    /// Parts of the call's result.
    pub returned_values: Vec<(Sort, Value)>,
    pub signature: TraceSignature,
    pub has_returned: bool,
    pub is_constructor: bool,
    /// How many traced calls had this signature.
    pub hit_count: u32,
}

impl CorpusEntry {
    pub(crate) fn call(&self) -> &Call {
        &self.program.calls()[0]
    }

    pub(crate) fn to_experiment(&self) -> Experiment {
        let repeated_setup_calls = self.repeated_setup_calls.clone();
        Experiment {
            repeated_setup_calls,
            ..Experiment::replay(self.state.script.clone(), vec![self.call().clone()])
        }
    }

    /// The number of calls that build the state.
    pub(crate) fn get_size(&self) -> usize {
        self.state.script.calls.len()
            + self.repeated_setup_calls.as_ref().map_or(0, |it| it.1.length)
    }
}

#[derive(Clone, Default)]
struct OperationCorpus {
    entries: Vec<CorpusEntry>,
    entry_indices: FxHashMap<TraceSignature, usize>,
    /// Each executed region, with each binary logarithm of its execution count, up to 3.
    features: FxHashSet<(u32, u32)>,
    executed_regions: FxHashSet<u32>,
    functions: FxHashSet<Range<u32>>,
    /// The operation and index of each entry whose state was built with this operation.
    dependents: Vec<(usize, usize)>,
}

#[derive(Clone, Default)]
pub(crate) struct Corpus {
    operations: Vec<OperationCorpus>,
    /// The operation and index of each entry whose call had an effect.
    writers: Vec<(usize, usize)>,
}

/// How a traced call relates to the corpus.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Novelty {
    /// It has a known signature and a smaller state than that signature's entry.
    SmallerState,
    NewSignature,
    NewRegion,
}

impl Corpus {
    pub(crate) fn new(operation_count: usize) -> Corpus {
        Corpus {
            operations: vec![OperationCorpus::default(); operation_count],
            writers: Vec::new(),
        }
    }

    pub(crate) fn get_entries(&self, operation: usize) -> &[CorpusEntry] {
        &self.operations[operation].entries
    }

    pub(crate) fn iter_entries(&self) -> impl Iterator<Item = &CorpusEntry> {
        self.operations.iter().flat_map(|operation| &operation.entries)
    }

    /// Counts a call of `operation` on a state of `size` calls. Returns why it deserves an entry.
    pub(crate) fn record_call(
        &mut self,
        operation: usize,
        (signature, trace): (&mut TraceSignature, &Trace),
        size: usize,
    ) -> Option<Novelty> {
        let own = &mut self.operations[operation];
        let (region_count, feature_count) = (own.executed_regions.len(), own.features.len());
        for &(region, count) in &trace.regions {
            if own.features.insert((region, count.ilog2().min(3))) {
                own.executed_regions.insert(region);
            }
        }
        let entry_index = own.entry_indices.get(signature).copied();
        if own.executed_regions.len() > region_count {
            own.functions.extend(trace.functions.iter().cloned());
            return Some(Novelty::NewRegion);
        }
        let has_room = own.entries.len() < MAX_ENTRIES_PER_OPERATION;
        if own.features.len() > feature_count && has_room {
            // More iterations on a known path: no smaller state may replace this entry.
            signature.path ^= own.features.len() as u64;
            return Some(Novelty::NewSignature);
        }
        let Some(index) = entry_index else { return has_room.then_some(Novelty::NewSignature) };
        own.entries[index].hit_count += 1;
        (size < own.entries[index].get_size()).then_some(Novelty::SmallerState)
    }

    /// Adds `entry`, unless an entry with its signature has a smaller state.
    pub(crate) fn insert(&mut self, entry: CorpusEntry) {
        let own = &mut self.operations[entry.call().operation];
        let index = *own.entry_indices.entry(entry.signature).or_insert(own.entries.len());
        match own.entries.get_mut(index) {
            Some(old) if entry.get_size() < old.get_size() => {
                *old = CorpusEntry { hit_count: old.hit_count, ..entry };
            }
            Some(_) => {}
            None => own.entries.push(entry),
        }
    }

    /// Removes the entries that `is_kept` rejects, and rebuilds the indices.
    pub(crate) fn retain_entries(&mut self, is_kept: impl Fn(&CorpusEntry) -> bool) {
        let mut dependents = vec![Vec::new(); self.operations.len()];
        self.writers.clear();
        for (operation, own) in self.operations.iter_mut().enumerate() {
            own.entries.retain(&is_kept);
            own.entry_indices = own.entries.iter().map(|entry| entry.signature).zip(0..).collect();
            for (index, entry) in own.entries.iter().enumerate() {
                self.writers.extend(entry.signature.has_effect.then_some((operation, index)));
                for call in &entry.state.script.calls {
                    dependents[call.operation].push((operation, index));
                }
            }
        }
        self.operations.iter_mut().zip(dependents).for_each(|(own, it)| own.dependents = it);
    }

    /// An entry of `operation`, preferably one whose behaviour is rare.
    pub(crate) fn choose_entry(&self, operation: usize, rng: &mut Rng) -> Option<&CorpusEntry> {
        choose_rare((0..2).filter_map(|_| rng.choice(&self.operations[operation].entries)))
    }

    /// An entry whose call had an effect.
    pub(crate) fn choose_writer(&self, rng: &mut Rng) -> Option<&CorpusEntry> {
        self.choose_indexed(&self.writers, rng)
    }

    /// An entry whose behaviour needs an earlier call of `operation`, since its state is minimal.
    pub(crate) fn choose_dependent(&self, operation: usize, rng: &mut Rng) -> Option<&CorpusEntry> {
        self.choose_indexed(&self.operations[operation].dependents, rng)
    }

    fn choose_indexed(&self, indices: &[(usize, usize)], rng: &mut Rng) -> Option<&CorpusEntry> {
        let candidates = (0..2).filter_map(|_| rng.choice(indices));
        choose_rare(
            candidates.map(|&(operation, index)| &self.operations[operation].entries[index]),
        )
    }

    /// The coverage of the functions that `operations` entered, if the driver measures it.
    pub(crate) fn get_coverage(&self, operations: &[usize]) -> Option<Coverage> {
        let corpora = || operations.iter().map(|&operation| &self.operations[operation]);
        let functions: FxHashSet<&Range<u32>> = corpora().flat_map(|it| &it.functions).collect();
        let regions = || functions.iter().flat_map(|&regions| regions.clone());
        let is_executed = |region: &u32| corpora().any(|it| it.executed_regions.contains(region));
        let (executed_count, region_count) =
            (regions().filter(is_executed).count(), regions().count());
        (region_count > 0).then_some(Coverage { executed_count, region_count })
    }

    pub(crate) fn has_unexecuted_regions(&self, operation: usize) -> bool {
        let own = &self.operations[operation];
        own.executed_regions.len() < own.functions.iter().map(|regions| regions.len()).sum()
    }
}

/// The entry with the fewest hits. A panic is expensive and ends a trial, so it counts as common.
fn choose_rare<'c>(candidates: impl Iterator<Item = &'c CorpusEntry>) -> Option<&'c CorpusEntry> {
    candidates.min_by_key(|entry| (!entry.has_returned, entry.hit_count))
}
