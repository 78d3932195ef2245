//! Laws over several replicas of a type: convergence, idempotence, symmetry and associativity.
//!
//! A [`Law`] is a history of steps on named replicas and two sides, each of which continues the
//! history and names a replica. The same observer calls must return equal results on those two
//! replicas. Every kind of law is a way to generate such values, so all kinds share one evaluator,
//! one shrinker and one witness type. Operations and states move between replicas inside the
//! driver, so a replica only ever receives what another one produced.
//!
//! Checking has two phases. `calibration` finds out how each candidate method propagates its effect
//! and which observers show shared state. `checker` then samples each law and shrinks a failure.

mod calibration;
mod checker;
mod generator;
mod history;
mod replication;
mod simulator;
mod values;

use std::sync::Arc;

pub use replication::{Merge, Message, Propagation, Replication, Update};

use crate::driver::Reply;
use crate::interface::Call;
use crate::value::Value;

const MAX_REPLICA_COUNT: usize = 4;

/// One instance of a law.
#[derive(Clone, Debug)]
pub struct Law {
    /// The constructor's arguments. Each replica puts its own id into the id parameters.
    constructor_arguments: Arc<[Value]>,
    /// The id of each replica. Only calibration gives two replicas the same id.
    ids: [usize; MAX_REPLICA_COUNT],
    history: Vec<Step>,
    sides: [Side; 2],
    observations: Vec<Call>,
}

#[derive(Clone, Debug)]
struct Side {
    steps: Vec<Step>,
    observed_replica: usize,
}

#[derive(Clone, Debug, PartialEq)]
enum Step {
    /// `update` indexes [`Replication::updates`]. `label` is unique in the history.
    Update { replica: usize, update: usize, arguments: Arc<[Value]>, label: usize },
    /// Applies the message of the update with this `label`.
    Deliver { replica: usize, label: usize },
    /// Transfers the whole state of `source`.
    Merge { replica: usize, channel: Channel, source: usize },
}

/// A way to transfer a whole state.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Channel {
    /// An index into [`Replication::merges`].
    Merge(usize),
    /// An index into [`Replication::updates`], of a method that encodes the state as a message.
    Export(usize),
}

/// The `usize` of a merge law indexes [`Replication::merges`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LawKind {
    Convergence(Delivery),
    /// `a.merge(b)` twice equals once.
    Idempotence(usize),
    /// `a.merge(b)` equals `b.merge(a)`.
    Symmetry(usize),
    /// Merging `b` and then `c` into `a` equals merging in `b.merge(c)`.
    Associativity(usize),
}

/// The guarantee under which messages are delivered. States are merged in any order and any number
/// of times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Delivery {
    /// Exactly once, after all updates that the sender had received.
    Causal,
    /// Exactly once, in any order.
    Reordered,
    /// In causal order, and again at any later time.
    Duplicated,
}

#[derive(Clone, Debug)]
pub struct CheckedLaws {
    pub results: Vec<CheckedLaw>,
    /// For each of [`Replication::updates`], how it was simulated.
    pub propagations: Vec<Propagation>,
    /// The indices into [`Replication::merges`] that the convergence check called.
    pub merges: Vec<usize>,
    pub observers: Vec<usize>,
    /// The observers that were not compared because they show replica-local state.
    pub local_observers: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct CheckedLaw {
    pub kind: LawKind,
    pub verdict: LawVerdict,
    pub trial_count: usize,
}

#[derive(Clone, Debug)]
pub enum LawVerdict {
    Holds,
    Refuted(LawWitness),
    Inconclusive(MissingLawEvidence),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissingLawEvidence {
    /// No update changed the result of an observer of shared state.
    NoVisibleUpdate,
    /// This index into [`Replication::updates`] never returned.
    UpdateAlwaysPanics(usize),
    /// This operation's result differs between identical runs.
    NondeterministicObserver(usize),
    /// Too few trials completed.
    TooFewTrials,
}

#[derive(Clone, Debug)]
pub struct LawWitness {
    /// One execution that makes both observations, or one for each side.
    pub executions: Vec<Vec<ReplicaCall>>,
}

#[derive(Clone, Debug)]
pub struct ReplicaCall {
    pub replica: usize,
    /// Without the trailing argument that `action` supplies.
    pub call: Call,
    pub action: Action,
    /// `None` until the call has run.
    pub reply: Option<Reply>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Construct,
    /// A local update without a message.
    Update,
    /// Stores the result as the message with this index.
    Produce(usize),
    /// Applies the message with this index.
    Consume(usize),
    /// Merges in the replica with this index.
    Merge(usize),
    Observe,
}
