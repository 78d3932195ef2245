//! Evaluates laws: lowers their steps to calls, runs them in the driver and compares the replies.

use std::sync::Arc;

use super::values::create_id;
use super::{
    Action, Channel, Law, MAX_REPLICA_COUNT, Propagation, ReplicaCall, Replication, Step,
    history::MAX_UPDATE_COUNT,
};
use crate::driver::{Driver, Error, Experiment, Outcome, Reply};
use crate::interface::{Call, Interface, Script};
use crate::profile::TypeProfile;
use crate::value::{Sort, Value};

/// After this many hangs and aborts, no further law is run.
const MAX_TERMINATION_COUNT: usize = 4;

/// The roles that calibration has assigned so far.
#[derive(Clone)]
pub(super) struct Roles<'a> {
    pub interface: &'a Interface,
    pub replication: &'a Replication,
    /// The constructor's parameters that take the replica's id.
    pub id_parameters: &'a [usize],
    /// For each of [`Replication::updates`].
    pub propagations: Vec<Propagation>,
    pub channels: Vec<Channel>,
    /// The operations whose results are compared.
    pub observers: Vec<usize>,
    /// Merging two new replicas changes an observer, so construction counts as an update.
    pub has_initial_updates: bool,
}

pub(super) struct Simulator<'a> {
    pub profile: &'a TypeProfile,
    pub driver: &'a mut dyn Driver,
    pub termination_count: usize,
}

pub(super) enum Evaluation {
    /// The trial hung or aborted, or a call panicked on both sides.
    Discarded,
    /// The update with this label panicked at its own replica, so its arguments were invalid.
    InvalidUpdate(usize),
    /// A delivery or merge panicked. This is the execution up to that call.
    Panicked(Vec<ReplicaCall>),
    /// For each side, the replies to [`Law::observations`].
    Observed([Vec<Reply>; 2]),
}

impl Evaluation {
    /// The observations of `law` whose results differ, or `None` if they did not run.
    pub(super) fn find_differences<'l>(&self, law: &'l Law) -> Option<Vec<&'l Call>> {
        let Evaluation::Observed([left, right]) = self else { return None };
        let replies = law.observations.iter().zip(left.iter().zip(right));
        let differing = replies.filter(|(_, (left, right))| left.value() != right.value());
        Some(differing.map(|(call, _)| call).collect())
    }
}

/// A call, and the label of the update if a panic means that the update's arguments were invalid.
type LoweredCall = (ReplicaCall, Option<usize>);

impl Roles<'_> {
    pub(super) fn get_parameters(&self, operation: usize) -> &[Sort] {
        &self.interface.operations[operation].parameters
    }

    pub(super) fn find_outbox(&self) -> Option<usize> {
        self.propagations.iter().position(|&propagation| propagation == Propagation::Outbox)
    }

    /// The index of the update whose call returns the message of `update`, if it has a message.
    pub(super) fn find_producer(&self, update: usize) -> Option<usize> {
        match self.propagations[update] {
            Propagation::State => self.find_outbox(),
            _ => Some(update),
        }
    }

    /// `arguments`, with the value for `id` at each of the indices `id_parameters`.
    fn create_call(
        &self,
        operation: usize,
        arguments: &[Value],
        id_parameters: &[usize],
        id: usize,
    ) -> Call {
        let parameters = self.get_parameters(operation).iter().enumerate();
        let arguments =
            parameters.filter_map(|(index, sort)| match id_parameters.contains(&index) {
                true => Some(create_id(sort, id)),
                false => arguments.get(index).cloned(),
            });
        Call { operation, arguments: arguments.collect() }
    }

    /// The executions of `law`: one if its sides add no steps, and otherwise one per side.
    pub(super) fn lower(&self, law: &Law) -> Vec<Vec<LoweredCall>> {
        let observe = |replica| {
            law.observations.iter().map(move |call| {
                (
                    ReplicaCall {
                        replica,
                        call: call.clone(),
                        action: Action::Observe,
                        reply: None,
                    },
                    None,
                )
            })
        };
        let [left, right] = &law.sides;
        let executions = match left.steps.is_empty() && right.steps.is_empty() {
            true => vec![(&left.steps, vec![left.observed_replica, right.observed_replica])],
            false => law.sides.iter().map(|it| (&it.steps, vec![it.observed_replica])).collect(),
        };
        let lower_execution = |(steps, observed_replicas): (&Vec<Step>, Vec<usize>)| {
            let mut calls = self.lower_steps(law, law.history.iter().chain(steps));
            calls.extend(observed_replicas.into_iter().flat_map(observe));
            let is_used = |&replica: &usize| {
                let mut calls = calls.iter().map(|(call, _)| call);
                calls.any(|call| call.replica == replica || call.action == Action::Merge(replica))
            };
            let constructors = (0..MAX_REPLICA_COUNT).filter(is_used).map(|replica| {
                let (constructor, id) = (self.replication.constructor, law.ids[replica]);
                let call = self.create_call(
                    constructor,
                    &law.constructor_arguments,
                    self.id_parameters,
                    id,
                );
                (ReplicaCall { replica, call, action: Action::Construct, reply: None }, None)
            });
            calls.splice(..0, constructors.collect::<Vec<_>>());
            calls
        };
        executions.into_iter().map(lower_execution).collect()
    }

    fn lower_steps<'s>(
        &self,
        law: &Law,
        steps: impl Iterator<Item = &'s Step>,
    ) -> Vec<LoweredCall> {
        let updates = &self.replication.updates;
        let get_message =
            |update: usize| updates[update].message.as_ref().expect("a producer has a message");
        let create_produce_call = |update: usize, arguments: &[Value], replica: usize| {
            let operation = get_message(update).produce;
            self.create_call(operation, arguments, &updates[update].id_parameters, law.ids[replica])
        };
        let create_consume_call = |producer: usize, sender: usize| {
            let operation = get_message(producer).consume;
            let parameters = self.get_parameters(operation);
            let sender_ids = parameters[..parameters.len() - 1].iter();
            let arguments = sender_ids.map(|sort| create_id(sort, law.ids[sender])).collect();
            Call { operation, arguments }
        };
        let mut calls = Vec::new();
        let mut push = |replica, call, action, label| {
            calls.push((ReplicaCall { replica, call, action, reply: None }, label));
        };
        // The producer and the sender of each label's message.
        let mut senders = [(0, 0); MAX_UPDATE_COUNT];
        for (step_index, step) in steps.enumerate() {
            match *step {
                Step::Update { replica, update, ref arguments, label } => {
                    let (propagation, mut arguments) = (self.propagations[update], &arguments[..]);
                    if propagation == Propagation::State {
                        let (operation, id) = (updates[update].operation, law.ids[replica]);
                        let call = self.create_call(
                            operation,
                            arguments,
                            &updates[update].id_parameters,
                            id,
                        );
                        push(replica, call, Action::Update, Some(label));
                        arguments = &[];
                    }
                    let Some(producer) = self.find_producer(update) else { continue };
                    senders[label] = (producer, replica);
                    let call = create_produce_call(producer, arguments, replica);
                    push(replica, call, Action::Produce(label), Some(label));
                    if propagation == Propagation::Prepared {
                        let call = create_consume_call(producer, replica);
                        push(replica, call, Action::Consume(label), Some(label));
                    }
                }
                Step::Deliver { replica, label } => {
                    let (producer, sender) = senders[label];
                    push(
                        replica,
                        create_consume_call(producer, sender),
                        Action::Consume(label),
                        None,
                    );
                }
                Step::Merge { replica, channel: Channel::Merge(merge), source } => {
                    let operation = self.replication.merges[merge].operation;
                    let call = Call { operation, arguments: Arc::default() };
                    push(replica, call, Action::Merge(source), None);
                }
                Step::Merge { replica, channel: Channel::Export(update), source } => {
                    let message = MAX_UPDATE_COUNT + step_index;
                    push(
                        source,
                        create_produce_call(update, &[], source),
                        Action::Produce(message),
                        None,
                    );
                    push(
                        replica,
                        create_consume_call(update, source),
                        Action::Consume(message),
                        None,
                    );
                }
            }
        }
        calls
    }

    /// The driver's calls for `execution`: with replica selection, and with index arguments.
    fn encode(&self, execution: &[LoweredCall]) -> Vec<Call> {
        let (mut calls, mut selected_replica) = (Vec::with_capacity(2 * execution.len()), None);
        let create_index = |index: usize| Value::Int(index as i128);
        for (ReplicaCall { replica, call, action, .. }, _) in execution {
            if selected_replica.replace(replica) != Some(replica) {
                let arguments = [create_index(*replica)].into();
                calls.push(Call { operation: self.replication.select, arguments });
            }
            calls.push(match *action {
                Action::Produce(index) | Action::Consume(index) | Action::Merge(index) => {
                    let arguments = call.arguments.iter().cloned().chain([create_index(index)]);
                    Call { operation: call.operation, arguments: arguments.collect() }
                }
                Action::Construct | Action::Update | Action::Observe => call.clone(),
            });
        }
        calls.push(self.create_reset_call());
        calls
    }

    fn create_reset_call(&self) -> Call {
        Call { operation: self.replication.reset, arguments: Arc::default() }
    }
}

impl Simulator<'_> {
    pub(super) fn is_stopped(&self) -> bool {
        self.termination_count >= MAX_TERMINATION_COUNT || self.profile.is_past_deadline()
    }

    /// One evaluation for each of `laws`.
    pub(super) fn evaluate(
        &mut self,
        roles: &Roles,
        laws: &[Law],
    ) -> Result<Vec<Evaluation>, Error> {
        let lowered: Vec<_> = laws.iter().map(|law| roles.lower(law)).collect();
        let create_experiment = |executions: &Vec<Vec<LoweredCall>>| {
            let state = Script { constructor: roles.create_reset_call(), calls: Vec::new() };
            let sides = [0, 1].map(|side| executions.get(side).map(|calls| roles.encode(calls)));
            Experiment::compare(state, sides.map(Option::unwrap_or_default))
        };
        let batch: Vec<Experiment> = lowered.iter().map(create_experiment).collect();
        let mut outcomes = Vec::with_capacity(batch.len());
        while outcomes.len() < batch.len() && !self.is_stopped() {
            let options = self.profile.run_options();
            outcomes.extend(self.driver.run(&batch[outcomes.len()..], options)?);
            let is_terminated = matches!(outcomes.last(), Some(Outcome::Terminated { .. }));
            self.termination_count += usize::from(is_terminated);
        }
        let mut evaluations = Vec::with_capacity(laws.len());
        for ((outcome, experiment), mut executions) in outcomes.into_iter().zip(batch).zip(lowered)
        {
            let Outcome::Completed { sides, .. } = outcome else {
                evaluations.push(Evaluation::Discarded);
                continue;
            };
            for ((execution, calls), replies) in
                executions.iter_mut().zip(experiment.sides).zip(sides)
            {
                let replies = calls.iter().zip(replies);
                let replies =
                    replies.filter(|(call, _)| call.operation != roles.replication.select);
                for ((call, _), (_, reply)) in execution.iter_mut().zip(replies) {
                    call.reply = Some(reply);
                }
            }
            evaluations.push(classify_executions(executions));
        }
        evaluations.resize_with(laws.len(), || Evaluation::Discarded);
        Ok(evaluations)
    }
}

fn classify_executions(executions: Vec<Vec<LoweredCall>>) -> Evaluation {
    let is_failed = |(call, _): &LoweredCall| {
        call.action != Action::Observe && call.reply == Some(Reply::Panicked)
    };
    let panics =
        executions.iter().filter_map(|calls| Some((calls, calls.iter().position(is_failed)?)));
    match panics.collect::<Vec<_>>()[..] {
        [] => {}
        [(calls, index), ..] if let Some(label) = calls[index].1 => {
            return Evaluation::InvalidUpdate(label);
        }
        [(calls, index)] if calls[index].0.action != Action::Construct => {
            return Evaluation::Panicked(calls[..=index].iter().map(|it| it.0.clone()).collect());
        }
        _ => return Evaluation::Discarded,
    }
    let observations = executions.into_iter().flatten().filter(|it| it.0.action == Action::Observe);
    let mut left: Vec<Reply> = observations.filter_map(|(call, _)| call.reply).collect();
    let right = left.split_off(left.len() / 2);
    Evaluation::Observed([left, right])
}
