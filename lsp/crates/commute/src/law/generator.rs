//! Generates random histories, and completes them to instances of a law.
//!
//! Each history has its own replica count, subset of update methods, argument domain and mix of
//! updates and communication (swarm testing). A uniform mix would rarely give a long run of one
//! method, or many updates between two merges.

use std::sync::Arc;

use fastrand::Rng;

use super::history::{History, MAX_UPDATE_COUNT};
use super::simulator::Roles;
use super::values::{Domain, create_id};
use super::{Channel, Delivery, Law, LawKind, MAX_REPLICA_COUNT, Propagation, Side, Step};
use crate::interface::Call;
use crate::value::{Sort, Value};

const MAX_CALLS_PER_OBSERVER: usize = 6;

pub(super) struct Generator<'a> {
    roles: &'a Roles<'a>,
    pub rng: &'a mut Rng,
    domain: Domain<'a>,
}

impl LawKind {
    pub(super) fn delivery(self) -> Delivery {
        if let LawKind::Convergence(delivery) = self { delivery } else { Delivery::Causal }
    }
}

impl Side {
    pub(super) fn new(steps: Vec<Step>, observed_replica: usize) -> Side {
        Side { steps, observed_replica }
    }
}

impl Roles<'_> {
    /// The channels that are simulated under `delivery`. The weaker guarantees are about messages
    /// only.
    fn get_channels(&self, delivery: Delivery) -> &[Channel] {
        if delivery == Delivery::Causal { &self.channels } else { &[] }
    }

    /// The updates whose effect can reach another replica under `delivery`.
    pub(super) fn list_updates(&self, delivery: Delivery) -> Vec<usize> {
        let is_propagated = |&update: &usize| match self.propagations[update] {
            Propagation::Applied | Propagation::Prepared => true,
            Propagation::State => {
                self.find_outbox().is_some() || !self.get_channels(delivery).is_empty()
            }
            Propagation::Export | Propagation::Outbox | Propagation::Unused => false,
        };
        (0..self.propagations.len()).filter(is_propagated).collect()
    }

    fn push_step(&self, history: &mut History, step: Step) {
        let has_message =
            matches!(step, Step::Update { update, .. } if self.find_producer(update).is_some());
        history.push(step, has_message);
    }

    /// The history of those `steps` that `delivery` allows.
    pub(super) fn replay(
        &self,
        steps: impl IntoIterator<Item = Step>,
        delivery: Delivery,
    ) -> History {
        let mut history =
            History::new(delivery, self.has_initial_updates && delivery == Delivery::Causal);
        steps.into_iter().for_each(|step| self.push_step(&mut history, step));
        history
    }

    /// Rebuilds the history of `law` from `steps`. For convergence, it appends random deliveries
    /// and merges until the two observed replicas have received the same updates.
    pub(super) fn complete(
        &self,
        law: &Law,
        kind: LawKind,
        steps: Vec<Step>,
        rng: &mut Rng,
    ) -> Law {
        let mut history = self.replay(steps, kind.delivery());
        let replicas = law.sides.each_ref().map(|side| side.observed_replica);
        while let LawKind::Convergence(delivery) = kind {
            let missing = history.find_missing(replicas);
            let Some(side) =
                rng.choice((0..2).filter(|&side| missing[side] != 0).collect::<Vec<_>>())
            else {
                break;
            };
            let (replica, missing) = (replicas[side], missing[side]);
            let labels =
                history.list_deliverable(replica).filter(|label| missing >> label & 1 == 1);
            let label = rng.choice(labels.collect::<Vec<_>>());
            let sources =
                (0..MAX_REPLICA_COUNT).filter(|&it| history.get_received(it) & missing != 0);
            let merge = rng
                .choice(sources.collect::<Vec<_>>())
                .zip(rng.choice(self.get_channels(delivery)));
            let step = match (label, merge) {
                (Some(label), merge) if merge.is_none() || rng.u8(..4) > 0 => {
                    Step::Deliver { replica, label }
                }
                (_, Some((source, &channel))) => Step::Merge { replica, channel, source },
                _ => unreachable!("every simulated update has a message or a channel"),
            };
            self.push_step(&mut history, step);
        }
        Law { history: history.steps, ..law.clone() }
    }
}

impl<'a> Generator<'a> {
    pub(super) fn new(roles: &'a Roles<'a>, rng: &'a mut Rng) -> Generator<'a> {
        let domain = Domain::generate(rng, &roles.interface.constants);
        Generator { roles, rng, domain }
    }

    fn generate_arguments(&mut self, operation: usize, domain: Domain) -> Arc<[Value]> {
        let parameters = self.roles.get_parameters(operation).iter();
        parameters.map(|sort| domain.generate_value(sort, self.rng)).collect()
    }

    pub(super) fn generate_update(&mut self, replica: usize, update: usize, label: usize) -> Step {
        let operation = self.roles.replication.updates[update].operation;
        let arguments = self.generate_arguments(operation, self.domain);
        Step::Update { replica, update, arguments, label }
    }

    /// An instance of `kind` with about `step_count` steps before the replicas are synchronized.
    pub(super) fn generate_law(&mut self, kind: LawKind, step_count: usize) -> Law {
        let min_replica_count = if matches!(kind, LawKind::Associativity(_)) { 3 } else { 2 };
        let mut replicas: Vec<usize> =
            (0..self.rng.usize(min_replica_count..=MAX_REPLICA_COUNT)).collect();
        let steps = self.generate_history(kind.delivery(), replicas.len(), step_count);
        self.rng.shuffle(&mut replicas);
        let (a, b) = (replicas[0], replicas[1]);
        let create_side =
            |merge, merges: &[(usize, usize)], observed_replica, last_source: Option<&usize>| {
                // A difference that no observer shows may still decide a later merge.
                let later_merge = last_source.map(|&source| (observed_replica, source));
                let steps = merges.iter().copied().chain(later_merge).map(|(replica, source)| {
                    Step::Merge { replica, channel: Channel::Merge(merge), source }
                });
                Side::new(steps.collect(), observed_replica)
            };
        let last_source = replicas.get(min_replica_count).filter(|_| self.rng.bool());
        let sides = match kind {
            LawKind::Convergence(_) => [Side::new(Vec::new(), a), Side::new(Vec::new(), b)],
            LawKind::Idempotence(merge) => [
                create_side(merge, &[(a, b)], a, last_source),
                create_side(merge, &[(a, b), (a, b)], a, last_source),
            ],
            LawKind::Symmetry(merge) => [
                create_side(merge, &[(a, b)], a, last_source),
                create_side(merge, &[(b, a)], b, last_source),
            ],
            LawKind::Associativity(merge) => [
                create_side(merge, &[(a, b), (a, replicas[2])], a, last_source),
                create_side(merge, &[(b, replicas[2]), (a, b)], a, last_source),
            ],
        };
        let law = self.create_law(steps.clone(), sides);
        self.roles.complete(&law, kind, steps, self.rng)
    }

    fn generate_history(
        &mut self,
        delivery: Delivery,
        replica_count: usize,
        step_count: usize,
    ) -> Vec<Step> {
        let mut updates = self.roles.list_updates(delivery);
        if updates.len() > 1 && self.rng.bool() {
            self.rng.shuffle(&mut updates);
            updates.truncate(self.rng.usize(1..=updates.len().min(3)));
        }
        let channels = self.roles.get_channels(delivery);
        let update_percent = [30, 50, 50, 70, 95][self.rng.usize(..5)];
        let merge_percent = [0, 30, 70][self.rng.usize(..3)];
        let first_writer = self.rng.usize(..replica_count);
        let writer_count = [1, 2, replica_count, replica_count][self.rng.usize(..4)];
        let (mut history, mut label) = (self.roles.replay([], delivery), 0);
        for _ in 0..step_count.min(MAX_UPDATE_COUNT) {
            let replica = self.rng.usize(..replica_count);
            let deliverable =
                self.rng.choice(history.list_deliverable(replica).collect::<Vec<_>>());
            let is_update = label == 0 || self.rng.u8(..100) < update_percent;
            let step = match (deliverable, self.rng.choice(channels)) {
                (Some(label), channel)
                    if !is_update && (channel.is_none() || self.rng.u8(..100) >= merge_percent) =>
                {
                    Step::Deliver { replica, label }
                }
                (_, Some(&channel)) if !is_update => {
                    let source = (replica + self.rng.usize(1..replica_count)) % replica_count;
                    Step::Merge { replica, channel, source }
                }
                _ => {
                    let Some(&update) = self.rng.choice(&updates) else { break };
                    let writer = (first_writer + self.rng.usize(..writer_count)) % replica_count;
                    label += 1;
                    self.generate_update(writer, update, label - 1)
                }
            };
            self.roles.push_step(&mut history, step);
        }
        history.steps
    }

    /// A law with these steps, random constructor arguments, and observations on the steps' values.
    pub(super) fn create_law(&mut self, history: Vec<Step>, sides: [Side; 2]) -> Law {
        let roles = self.roles;
        let has_ids = !roles.id_parameters.is_empty()
            || roles.replication.updates.iter().any(|update| !update.id_parameters.is_empty());
        let domain = if has_ids || self.rng.bool() { Domain::SIZES } else { self.domain };
        let constructor_arguments = self.generate_arguments(roles.replication.constructor, domain);
        let mut used_values: Vec<(&Sort, Value)> = Vec::new();
        for step in history.iter().chain(sides.iter().flat_map(|side| &side.steps)) {
            let Step::Update { update, arguments, .. } = step else { continue };
            let parameters = roles.get_parameters(roles.replication.updates[*update].operation);
            for (sort, argument) in parameters.iter().zip(arguments.iter()) {
                sort.walk(argument, &mut |sort, value| used_values.push((sort, value.clone())));
            }
        }
        let mut observations = Vec::new();
        for &operation in &roles.observers {
            let candidates = roles.get_parameters(operation).iter().map(|sort| {
                let used = used_values.iter().filter(|(other, _)| *other == sort);
                let mut values: Vec<Value> = used.map(|(_, value)| value.clone()).collect();
                values.push(self.domain.generate_value(sort, self.rng));
                values.extend((0..2).map(|_| create_id(sort, self.rng.usize(..MAX_REPLICA_COUNT))));
                values.sort_unstable();
                values.dedup();
                self.rng.shuffle(&mut values);
                values
            });
            let candidates: Vec<Vec<Value>> = candidates.collect();
            let call_count = candidates.iter().map(Vec::len).max().unwrap_or(1);
            observations.extend((0..call_count.min(MAX_CALLS_PER_OBSERVER)).map(|index| {
                let arguments =
                    candidates.iter().map(|values| values[index % values.len()].clone());
                Call { operation, arguments: arguments.collect() }
            }));
        }
        Law {
            constructor_arguments,
            ids: std::array::from_fn(|id| id),
            history,
            sides,
            observations,
        }
    }
}
