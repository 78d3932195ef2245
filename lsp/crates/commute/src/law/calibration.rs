//! Assigns roles to the candidates of a [`Replication`](super::Replication) by their behaviour.
//!
//! All probes have one writer, whose updates reach a follower in order and exactly once. No
//! conflict can arise there, so the probes tell how a method is meant to be used, and not whether
//! it resolves conflicts correctly.

use fastrand::Rng;

use super::generator::Generator;
use super::simulator::{Roles, Simulator};
use super::{Channel, Delivery, Law, Propagation, Side, Step};
use crate::driver::Error;

const WRITER: usize = 0;
const FOLLOWER: usize = 1;
/// Receives nothing, unless a probe relays the follower's state to it.
const BYSTANDER: usize = 2;
const PROBE_COUNT: usize = 64;
const MAX_PREFIX_LENGTH: usize = 4;

/// For each probe, the observers whose results differ, or `None` if a call panicked.
type Differences = Vec<Option<Vec<usize>>>;

pub(super) struct Calibration<'a, 's> {
    pub roles: Roles<'a>,
    pub simulator: &'s mut Simulator<'a>,
    pub rng: Rng,
}

/// What calibration found besides the roles.
pub(super) struct Findings {
    pub local_observers: Vec<usize>,
    /// Some update changed an observer of shared state.
    pub has_visible_update: bool,
    /// In some probe, the follower reproduced such a change.
    pub has_replicated_update: bool,
}

fn is_equal(difference: &Option<Vec<usize>>) -> bool {
    difference.as_ref().is_some_and(Vec::is_empty)
}

fn is_different(difference: &Option<Vec<usize>>) -> bool {
    difference.as_ref().is_some_and(|observers| !observers.is_empty())
}

fn contains_observer(differences: &Differences, observer: usize) -> bool {
    differences.iter().flatten().any(|observers| observers.contains(&observer))
}

/// Whether some probe has both a difference in `changes` and none in `deviations`.
fn is_replicated(changes: &Differences, deviations: &Differences) -> bool {
    changes
        .iter()
        .zip(deviations)
        .any(|(change, deviation)| is_different(change) && is_equal(deviation))
}

/// Both sides observe after the history.
fn create_sides(left_replica: usize, right_replica: usize) -> [Side; 2] {
    [Side::new(Vec::new(), left_replica), Side::new(Vec::new(), right_replica)]
}

impl Calibration<'_, '_> {
    /// The observers that tell two new replicas apart.
    pub(super) fn find_identity_observers(&mut self) -> Result<Vec<usize>, Error> {
        let probes = self.generate_probes(0, None);
        let differences = self.compare(&probes, |_| create_sides(WRITER, FOLLOWER))?;
        let observers = self.roles.observers.iter().copied();
        Ok(observers.filter(|&observer| contains_observer(&differences, observer)).collect())
    }

    /// Whether an update changes one of `observers`.
    pub(super) fn is_any_updated(&mut self, observers: &[usize]) -> Result<bool, Error> {
        let mut probes = self.generate_probes(MAX_PREFIX_LENGTH, None);
        probes.iter_mut().for_each(|law| law.ids[BYSTANDER] = law.ids[WRITER]);
        let changes = self.compare(&probes, |_| create_sides(WRITER, BYSTANDER))?;
        Ok(observers.iter().any(|&observer| contains_observer(&changes, observer)))
    }

    pub(super) fn assign_roles(&mut self, identity_observers: &[usize]) -> Result<Findings, Error> {
        let replication = self.roles.replication;
        let all_observers = self.roles.observers.clone();
        if !replication.are_observers_configured {
            self.roles.observers.retain(|observer| !identity_observers.contains(observer));
        }
        let without_identity = self.roles.observers.clone();
        self.roles.observers.retain(|it| !replication.likely_local_observers.contains(it));
        if self.roles.observers.is_empty() {
            self.roles.observers = without_identity.clone();
        }

        // The second pass sees the states that the updates of the first one build.
        for _ in 0..2 {
            for (update, candidate) in replication.updates.iter().enumerate() {
                if candidate.message.is_some() {
                    self.classify_producer(update)?;
                }
            }
        }
        if let Some(&channel) = self.roles.channels.first() {
            let merge = Step::Merge { replica: FOLLOWER, channel, source: WRITER };
            let probes = self.generate_probes(0, None);
            let changes = self.compare(&probes, |_| {
                [Side::new(vec![merge.clone()], FOLLOWER), Side::new(Vec::new(), FOLLOWER)]
            })?;
            self.roles.has_initial_updates = changes.iter().any(is_different);
        }

        self.roles.observers = without_identity;
        let mut probes = self.generate_probes(2 * MAX_PREFIX_LENGTH, None);
        // Local statistics and clocks may change on a merge and not on a delivery.
        for (law, &channel) in probes.iter_mut().step_by(2).zip(self.roles.channels.iter().cycle())
        {
            law.history.push(Step::Merge { replica: FOLLOWER, channel, source: WRITER });
        }
        let changes = self.compare(&probes, |_| create_sides(WRITER, BYSTANDER))?;
        if !replication.are_observers_configured {
            self.remove_local_observers(&probes, &changes)?;
        }
        let mut deviations = self.compare(&probes, |_| create_sides(WRITER, FOLLOWER))?;
        let observers = &self.roles.observers;
        deviations
            .iter_mut()
            .flatten()
            .for_each(|it| it.retain(|observer| observers.contains(observer)));
        Ok(Findings {
            local_observers: all_observers
                .into_iter()
                .filter(|it| !observers.contains(it))
                .collect(),
            has_visible_update: observers.iter().any(|&it| contains_observer(&changes, it)),
            has_replicated_update: is_replicated(&changes, &deviations),
        })
    }

    /// Removes each observer on which the follower deviates from the writer, if its name indicates
    /// local state or if a follower with the writer's id never deviates, as for a replica's own
    /// count. If that would leave no observer of the updates, the deviation is a fault.
    fn remove_local_observers(
        &mut self,
        probes: &[Law],
        changes: &Differences,
    ) -> Result<(), Error> {
        let mut same_id_probes = probes.to_vec();
        same_id_probes.iter_mut().for_each(|law| law.ids[FOLLOWER] = law.ids[WRITER]);
        let with_same_id = self.compare(&same_id_probes, |_| create_sides(WRITER, FOLLOWER))?;
        let with_other_id = self.compare(probes, |_| create_sides(WRITER, FOLLOWER))?;
        let mut shared_observers = self.roles.observers.clone();
        shared_observers.retain(|&observer| {
            let is_likely_local = self.roles.replication.likely_local_observers.contains(&observer);
            !contains_observer(&with_other_id, observer)
                || (contains_observer(&with_same_id, observer) && !is_likely_local)
        });
        if shared_observers.iter().any(|&observer| contains_observer(changes, observer)) {
            self.roles.observers = shared_observers;
        }
        Ok(())
    }

    fn classify_producer(&mut self, update: usize) -> Result<(), Error> {
        self.roles.channels.retain(|&channel| channel != Channel::Export(update));
        self.roles.propagations[update] = Propagation::Unused;
        let candidate = &self.roles.replication.updates[update];
        let has_arguments =
            self.roles.get_parameters(candidate.operation).len() > candidate.id_parameters.len();
        let export = if has_arguments { None } else { self.classify_export(update)? };
        let propagation = match export {
            Some(propagation) => propagation,
            None => self.classify_update(update)?,
        };
        self.roles.propagations[update] = propagation;
        self.roles
            .channels
            .extend((propagation == Propagation::Export).then_some(Channel::Export(update)));
        Ok(())
    }

    /// `None` if the parameterless method `update` is an update of its own.
    fn classify_export(&mut self, update: usize) -> Result<Option<Propagation>, Error> {
        let candidate = &self.roles.replication.updates[update];
        let is_shared = self.roles.interface.operations[candidate.operation].is_shared;
        let (is_likely_export, is_wrapped) = candidate
            .message
            .as_ref()
            .map_or((false, false), |it| (it.is_likely_export, it.is_wrapped));
        let transfer =
            |replica, source| Step::Merge { replica, channel: Channel::Export(update), source };
        let (transfer_to_follower, relay) =
            (transfer(FOLLOWER, WRITER), transfer(BYSTANDER, FOLLOWER));
        let mut compare = |probes: &[Law], sides: [(&[&Step], usize); 2]| {
            let sides = sides.map(|(steps, replica)| {
                Side::new(steps.iter().copied().cloned().collect(), replica)
            });
            (self.simulator).compare(&self.roles, probes, |_| sides.clone())
        };
        let (once, twice) = (&[&transfer_to_follower][..], &[&transfer_to_follower; 2][..]);

        // Only the writer's updates: the follower gets nothing but the candidate's result.
        let mut probes =
            generate_probes(&self.roles, &mut self.rng, MAX_PREFIX_LENGTH, None, false);
        let changes = compare(&probes, [(once, FOLLOWER), (&[], FOLLOWER)])?;
        let deviations = compare(&probes, [(once, FOLLOWER), (once, WRITER)])?;
        let side_effects = compare(&probes, [(once, WRITER), (&[], WRITER)])?;
        let repeated = compare(&probes, [(once, FOLLOWER), (twice, FOLLOWER)])?;
        let relayed =
            compare(&probes, [(&[&transfer_to_follower, &relay], BYSTANDER), (&[], BYSTANDER)])?;
        probes.iter_mut().for_each(|law| law.history.clear());
        let initial_changes = compare(&probes, [(once, FOLLOWER), (&[], FOLLOWER)])?;

        let behaves_like_export = is_replicated(&changes, &deviations)
            && !initial_changes.iter().chain(&side_effects).any(is_different);
        let is_relayed = relayed.iter().any(is_different) || !changes.iter().any(is_different);
        Ok((is_likely_export || behaves_like_export).then(|| match is_shared {
            // A log that is not idempotent needs a cursor, which the simulation does not have.
            true if is_wrapped && repeated.iter().any(is_different) => Propagation::Unused,
            true if is_relayed => Propagation::Export,
            _ => Propagation::Outbox,
        }))
    }

    /// Chooses the propagation under which the follower agrees with the writer most often.
    fn classify_update(&mut self, update: usize) -> Result<Propagation, Error> {
        let candidate = &self.roles.replication.updates[update];
        let is_shared = self.roles.interface.operations[candidate.operation].is_shared;
        let (is_certain, is_wrapped) =
            candidate.message.as_ref().map_or((false, false), |it| (it.is_certain, it.is_wrapped));
        let probes = self.generate_probes(MAX_PREFIX_LENGTH, Some(update));
        let mut hypotheses = [Propagation::Applied, Propagation::Prepared];
        hypotheses.rotate_left(is_shared.into());
        let mut results = Vec::new();
        for propagation in hypotheses {
            self.roles.propagations[update] = propagation;
            let deviations = self.compare(&probes, |steps| {
                [Side::new(steps.to_vec(), WRITER), Side::new(steps.to_vec(), FOLLOWER)]
            })?;
            let changes = self.compare(&probes, |steps| {
                [Side::new(steps.to_vec(), WRITER), Side::new(Vec::new(), WRITER)]
            })?;
            let count_deviations = |it: &Option<Vec<usize>>| it.as_ref().map_or(1, Vec::len);
            let deviation_count: usize = deviations.iter().map(count_deviations).sum();
            results.push((deviation_count, propagation, changes, deviations));
        }
        let (_, propagation, changes, deviations) =
            results.into_iter().min_by_key(|result| result.0).expect("there are two hypotheses");
        // A read-only method that returns a stored operation is a getter.
        let is_getter = is_shared && is_wrapped && !changes.iter().any(is_different);
        Ok(match is_replicated(&changes, &deviations) || (is_certain && !is_getter) {
            true => propagation,
            false if is_shared => Propagation::Unused,
            false => Propagation::State,
        })
    }

    fn generate_probes(&mut self, max_length: usize, last_update: Option<usize>) -> Vec<Law> {
        generate_probes(&self.roles, &mut self.rng, max_length, last_update, true)
    }

    fn compare(
        &mut self,
        probes: &[Law],
        create_sides: impl Fn(&[Step]) -> [Side; 2],
    ) -> Result<Differences, Error> {
        self.simulator.compare(&self.roles, probes, create_sides)
    }
}

/// Histories of up to `max_length` updates by the writer, which the follower receives if
/// `is_followed`. The first side holds a call of `last_update` and its delivery.
fn generate_probes(
    roles: &Roles,
    rng: &mut Rng,
    max_length: usize,
    last_update: Option<usize>,
    is_followed: bool,
) -> Vec<Law> {
    let mut updates = roles.list_updates(Delivery::Causal);
    if !is_followed {
        let is_local = |&update: &usize| roles.propagations[update] == Propagation::State;
        updates.extend((0..roles.propagations.len()).filter(is_local));
    }
    let generate_probe = |index: usize| {
        let mut generator = Generator::new(roles, rng);
        let mut history = Vec::new();
        for label in 0..index % (max_length + 1) {
            let Some(&update) = generator.rng.choice(&updates) else { break };
            history.push(generator.generate_update(WRITER, update, label));
            let step = match (roles.find_producer(update), roles.channels.first()) {
                (None, Some(&channel)) => {
                    Step::Merge { replica: FOLLOWER, channel, source: WRITER }
                }
                _ => Step::Deliver { replica: FOLLOWER, label },
            };
            history.extend(is_followed.then_some(step));
        }
        let last_steps = last_update.into_iter().flat_map(|update| {
            let call = generator.generate_update(WRITER, update, max_length);
            [call, Step::Deliver { replica: FOLLOWER, label: max_length }]
        });
        let sides = [Side::new(last_steps.collect(), WRITER), Side::new(Vec::new(), FOLLOWER)];
        generator.create_law(history, sides)
    };
    (0..if max_length == 0 { PROBE_COUNT / 8 } else { PROBE_COUNT }).map(generate_probe).collect()
}

impl Simulator<'_> {
    /// Evaluates `probes` with the sides that `create_sides` makes from each one's first side.
    fn compare(
        &mut self,
        roles: &Roles,
        probes: &[Law],
        create_sides: impl Fn(&[Step]) -> [Side; 2],
    ) -> Result<Differences, Error> {
        let replace_sides =
            |law: &Law| Law { sides: create_sides(&law.sides[0].steps), ..law.clone() };
        let laws: Vec<Law> = probes.iter().map(replace_sides).collect();
        let evaluations = self.evaluate(roles, &laws)?;
        let differences = laws.iter().zip(evaluations).map(|(law, evaluation)| {
            let calls = evaluation.find_differences(law)?;
            let mut observers: Vec<usize> = calls.iter().map(|call| call.operation).collect();
            observers.dedup();
            Some(observers)
        });
        Ok(differences.collect())
    }
}
