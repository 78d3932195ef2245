//! Learns commutativity conditions of a data type by coverage-guided sampling.
//!
//! The method is that of Gehr, Dimitrov and Vechev, *Learning Commutativity Specifications*. This
//! crate knows no programming language and starts no process: an [`Interface`] describes the type
//! and a [`Driver`] runs calls on it. [`TypeProfile::build`] profiles the type once, and then
//! [`TypeProfile::learn_pair`] can run on any thread, in any order, with the same results.

mod call_parts;
mod driver;
mod evidence;
mod formula;
mod fragment;
mod hypothesis;
mod interface;
mod invariants;
mod law;
mod pair;
mod profile;
mod sample;
mod sampling;
mod search;
mod trial;
mod value;
mod witness;

use std::time::Instant;

pub use driver::{
    AbnormalTermination, BatchResult, Comparison, CyclicCallSequence, Driver, Error, Experiment,
    Outcome, Program, Reply, RunOption, Trace, TraceKind,
};
pub use evidence::{Coverage, MissingEvidence};
pub use formula::{Atom, Formula, Operand, Relation, Source, Step, Term};
pub use interface::{
    Call, Case, Claim, Constants, Interface, Operation, Role, Script, ValueObservability,
};
pub use law::{
    Action, CheckedLaw, CheckedLaws, Delivery, Law, LawKind, LawVerdict, LawWitness, Merge,
    Message, MissingLawEvidence, Propagation, ReplicaCall, Replication, Update,
};
pub use pair::{Attack, AttackResult, ClaimTestResult, Learned, Statistics};
pub use profile::{StoredCorpus, TypeProfile};
pub use sampling::Exclusion;
pub use value::{IntSort, Sort, Value};
pub use witness::{Difference, Witness};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub seed: u64,
    /// When to stop sampling. What has not withstood enough trials by then is left out.
    pub deadline: Option<Instant>,
    /// Off, arguments are generated independently: a baseline for benchmarks.
    pub type_aware: bool,
    /// Off, the search enumerates over all literals: a baseline for benchmarks.
    pub discover_predicates: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { seed: 0, deadline: None, type_aware: true, discover_predicates: true }
    }
}

impl Options {
    /// A generator that depends on the seed and the task alone, never on what ran before.
    fn rng(&self, task: impl std::hash::Hash) -> fastrand::Rng {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        fastrand::Rng::with_seed(hasher.hash_one((self.seed, task)))
    }

    pub fn is_past_deadline(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}
