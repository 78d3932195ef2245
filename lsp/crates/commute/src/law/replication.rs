//! The candidates for each role in a replicated type, as the front end infers them from signatures.

/// All `usize` fields are indices into [`Interface::operations`](crate::Interface::operations),
/// unless they are documented otherwise.
#[derive(Clone, Debug)]
pub struct Replication {
    /// Drops all replicas and messages.
    pub reset: usize,
    /// Makes the replica with the index in its argument the receiver of later calls.
    pub select: usize,
    pub constructor: usize,
    /// The indices of the constructor's parameters that take the replica's id.
    pub id_parameters: Vec<usize>,
    /// `id_parameters` is a guess, which is dropped if behaviour contradicts it.
    pub is_id_guessed: bool,
    pub updates: Vec<Update>,
    pub merges: Vec<Merge>,
    pub observers: Vec<usize>,
    /// The subset of `observers` whose names indicate replica-local state.
    pub likely_local_observers: Vec<usize>,
    /// The user listed `observers`, so all of them are compared.
    pub are_observers_configured: bool,
    /// The user claims or configures convergence, so it is checked whatever calibration finds.
    pub is_convergence_requested: bool,
}

#[derive(Clone, Debug)]
pub struct Update {
    /// Makes the call and discards its result.
    pub operation: usize,
    /// The indices of the parameters that take the calling replica's id.
    pub id_parameters: Vec<usize>,
    pub message: Option<Message>,
}

/// A result that another method can apply.
#[derive(Clone, Debug)]
pub struct Message {
    /// Takes the update's arguments and a message index, and stores the result under that index.
    pub produce: usize,
    /// Takes the sender's id, once per id parameter of the method, and a message index.
    pub consume: usize,
    /// Names or configuration identify the result as a message, so no behavioural evidence is
    /// required.
    pub is_certain: bool,
    /// The result is an option, a reference or a collection of messages.
    pub is_wrapped: bool,
    /// The method's name indicates that it encodes the state or drains an outbox.
    pub is_likely_export: bool,
}

#[derive(Clone, Debug)]
pub struct Merge {
    /// Takes the index of the replica to merge in.
    pub operation: usize,
    /// Its name, a claim or configuration identifies it as a merge.
    pub is_certain: bool,
}

/// How the effect of an [`Update`] reaches other replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Propagation {
    /// It has no message: a merge, an export or an outbox carries the effect.
    State,
    /// It changes the caller, and returns a message for the other replicas.
    Applied,
    /// It returns a message that the caller must apply too.
    Prepared,
    /// It is no update: it encodes the whole state as a message.
    Export,
    /// It is no update: it returns the message for the caller's latest updates.
    Outbox,
    /// It is not called.
    Unused,
}
