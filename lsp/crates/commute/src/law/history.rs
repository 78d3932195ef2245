//! Which updates each replica has received, and which steps a delivery guarantee allows.
//!
//! A set of updates is a bit set over their labels. The generator and the shrinker both build
//! histories through [`History::push`], so no history contains a step that its guarantee forbids.

use super::{Delivery, MAX_REPLICA_COUNT, Step};

/// The labels above this stand for the replicas' initial states.
pub(super) const MAX_UPDATE_COUNT: usize = u128::BITS as usize - MAX_REPLICA_COUNT;

type UpdateSet = u128;

pub(super) struct History {
    pub steps: Vec<Step>,
    delivery: Delivery,
    received: [UpdateSet; MAX_REPLICA_COUNT],
    /// The updates that have a message.
    messages: Vec<SentMessage>,
}

struct SentMessage {
    label: usize,
    sender: usize,
    /// What the sender had received before the update.
    dependencies: UpdateSet,
}

impl History {
    /// With `has_initial_updates`, constructing a replica counts as an update that only it has.
    pub(super) fn new(delivery: Delivery, has_initial_updates: bool) -> History {
        let received = std::array::from_fn(|replica| {
            UpdateSet::from(has_initial_updates) << (MAX_UPDATE_COUNT + replica)
        });
        History { steps: Vec::new(), delivery, received, messages: Vec::new() }
    }

    /// Appends `step`, unless it is a delivery that the guarantee forbids. `has_message` tells
    /// whether an update produces a message.
    pub(super) fn push(&mut self, step: Step, has_message: bool) {
        match step {
            Step::Update { replica, label, .. } => {
                let message =
                    SentMessage { label, sender: replica, dependencies: self.received[replica] };
                self.messages.extend(has_message.then_some(message));
                self.received[replica] |= 1 << label;
            }
            Step::Deliver { replica, label } => {
                if !self.list_deliverable(replica).any(|other| other == label) {
                    return;
                }
                self.received[replica] |= 1 << label;
            }
            Step::Merge { replica, source, .. } => self.received[replica] |= self.received[source],
        }
        self.steps.push(step);
    }

    /// The labels of the messages that `replica` may receive next.
    pub(super) fn list_deliverable(&self, replica: usize) -> impl Iterator<Item = usize> {
        let received = self.received[replica];
        let is_deliverable = move |message: &&SentMessage| {
            let is_new = received >> message.label & 1 == 0;
            let is_ready = message.dependencies & !received == 0;
            match self.delivery {
                Delivery::Causal => is_new && is_ready,
                Delivery::Reordered => is_new,
                Delivery::Duplicated => is_ready && message.sender != replica,
            }
        };
        self.messages.iter().filter(is_deliverable).map(|message| message.label)
    }

    pub(super) fn get_received(&self, replica: usize) -> UpdateSet {
        self.received[replica]
    }

    /// For each of `replicas`, the updates that it lacks before the two can be compared: those of
    /// the other one, and the dependencies of any message that arrived early.
    pub(super) fn find_missing(&self, replicas: [usize; 2]) -> [UpdateSet; 2] {
        let mut required = self.received[replicas[0]] | self.received[replicas[1]];
        for message in self.messages.iter().rev() {
            if required >> message.label & 1 == 1 {
                required |= message.dependencies;
            }
        }
        replicas.map(|replica| required & !self.received[replica])
    }
}
