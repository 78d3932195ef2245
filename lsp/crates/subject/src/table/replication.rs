//! The roles of a replicated type's methods: merges, updates, messages and observers.
//!
//! Signatures and names select the candidates, and `[types.T.replicas]` in `speclens.toml` overrides
//! them. For each candidate, an operation with `Role::Simulation` moves a message or a replica
//! between the registers of `runtime/replicas.rs`. A message is never encoded, so its type needs
//! neither public fields nor `Debug`.

mod closure;
mod message;

use std::collections::BTreeMap;

use commute::{IntSort, Merge, Message, Replication, Role, Update};
use serde::Deserialize;

use super::members::Member;
use super::template::{RECEIVER, format_placeholder};
use super::type_resolver::TypeResolver;
use super::{Access, Effect, Operation, Parameter, ResolvedType, Subject, naming};
use crate::source::TypeSettings;
use crate::syntax::Receiver;
use message::Extraction;
use message::{Consumer, Method};

/// Each string is the name of a method, or a closure whose body uses `self`.
#[derive(Clone, Debug, Default, Hash, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ReplicaSettings {
    constructor: Option<String>,
    updates: Option<Vec<String>>,
    /// The name of the method that applies a message.
    apply: Option<String>,
    /// Names only.
    merges: Option<Vec<String>>,
    observers: Option<Vec<String>>,
}

/// The candidates for each role. [`Subject::get_replication`] removes those that did not compile.
#[derive(Clone, Debug, Default)]
pub struct ReplicaTable {
    replication: Option<Replication>,
    /// For each closure and each operation with a register argument, the call as users write it.
    pub(crate) user_calls: BTreeMap<usize, UserCall>,
    /// Why a law cannot be said to hold, each as a clause with code between backticks.
    pub obstacles: Vec<String>,
    /// The methods that write to a replica but are not simulated.
    pub omitted_methods: Vec<String>,
    /// Names, claims or settings show that the type is replicated, even if nothing can be simulated.
    pub is_expected: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct UserCall {
    /// A merge or consumer has one more hole than parameters, for the replica or the message.
    pub operation: Operation,
    /// For a producer, how its result becomes messages.
    pub extraction: Option<Extraction>,
}

struct Builder<'a> {
    subject: &'a mut Subject,
    resolver: &'a TypeResolver<'a>,
    settings: ReplicaSettings,
    /// The user claims or configures convergence.
    is_requested: bool,
    table: ReplicaTable,
}

fn is_object(ty: &ResolvedType) -> bool {
    matches!(ty, ResolvedType::Object(_))
}

fn create_index_parameter() -> Parameter {
    closure::create_parameter(
        "index",
        ResolvedType::Int(IntSort { signed: false, bits: 64, is_size: true }),
    )
}

fn find_id_parameters(operation: &Operation, is_id: fn(&str, &str) -> bool) -> Vec<usize> {
    let parameters = operation.parameters.iter().enumerate();
    let ids =
        parameters.filter(|(_, parameter)| is_id(&parameter.name, &parameter.ty.owned_type()));
    ids.map(|(index, _)| index).collect()
}

fn takes_object_or_handle(operation: &Operation) -> bool {
    let is_opaque = |ty: &ResolvedType| is_object(ty) || matches!(ty, ResolvedType::Handle(_));
    operation.parameters.iter().any(|parameter| parameter.ty.any(&is_opaque))
}

impl Operation {
    pub(super) fn takes_one_object(&self) -> bool {
        matches!(&self.parameters[..], [other] if is_object(&other.ty.referent()))
    }
}

impl Subject {
    pub(super) fn add_replication(
        &mut self,
        resolver: &TypeResolver,
        members: &[Member],
        settings: &TypeSettings,
    ) {
        let is_callable = |member: &&Member| {
            let name = &member.function.name;
            member.function.receiver.is_some()
                && !self.private.contains(name)
                && !settings.exclude.contains(name)
        };
        let methods = members.iter().filter(is_callable).filter_map(|it| Method::new(resolver, it));
        let mut methods: Vec<Method> = methods.collect();
        let mut names = std::collections::BTreeSet::new();
        methods.retain(|method| names.insert(method.name.clone()));
        let is_requested = settings.replicas.is_some() || self.claims_convergence();
        let settings = settings.replicas.clone().unwrap_or_default();
        let mut builder = Builder {
            subject: self,
            resolver,
            settings,
            is_requested,
            table: ReplicaTable::default(),
        };
        builder.table.replication = builder.build(&methods);
        self.replicas = builder.table;
    }

    /// The roles whose operations compiled, or `None` if the type has no merge and no messages.
    pub fn get_replication(&self) -> Option<Replication> {
        let mut replication = self.replicas.replication.clone()?;
        let compiles = |operation: usize| self.operations[operation].role != Role::Unused;
        replication.merges.retain(|merge| compiles(merge.operation));
        replication.observers.retain(|&observer| compiles(observer));
        replication.updates.retain(|update| match &update.message {
            Some(message) => compiles(message.produce) && compiles(message.consume),
            None => compiles(update.operation),
        });
        [replication.constructor, replication.select]
            .into_iter()
            .all(compiles)
            .then_some(replication)
    }

    /// Records that the operation at `index` does not compile, if a law depends on it.
    pub(super) fn reject_simulation(&mut self, index: usize, message: &str) {
        let Some(replication) = &self.replicas.replication else { return };
        let is_speculative =
            replication.merges.iter().any(|it| it.operation == index && !it.is_certain)
                || (replication.updates.iter().flat_map(|update| &update.message))
                    .any(|it| it.produce == index && !it.is_certain);
        let operation = &self.operations[index];
        if operation.role == Role::Simulation && !is_speculative {
            self.replicas
                .obstacles
                .push(format!("`{}` cannot be simulated: {message}", operation.name));
        }
    }
}

impl Builder<'_> {
    fn build(&mut self, methods: &[Method]) -> Option<Replication> {
        let merges = self.add_merges();
        let consumers = self.find_consumers(methods, !merges.is_empty());
        if merges.is_empty() && consumers.is_empty() && !self.is_requested {
            return None;
        }
        self.table.is_expected = self.is_requested || merges.iter().any(|merge| merge.is_certain);
        let (constructor, id_parameters, is_id_guessed) = self.choose_constructor()?;
        let updates = self.add_updates(methods, &consumers);
        let is_producer = |name: &String| {
            let mut producers = methods.iter().filter(|it| it.find_consumer(&consumers).is_some());
            producers.any(|method| method.name == *name)
        };
        let observers = self.add_observers(is_producer);
        let is_likely_local = |&observer: &usize| {
            self.settings.observers.is_none()
                && naming::is_local_observer(&self.subject.operations[observer].name)
        };
        let likely_local_observers = observers.iter().copied().filter(is_likely_local).collect();
        let mut push_control = |name: &str, template: String, parameters| {
            let operation = Operation::new(
                name,
                Role::Simulation,
                Access::Mutable,
                template,
                ResolvedType::UNIT,
            );
            self.push(Operation { parameters, ..operation })
        };
        let select_template = format!("__rt::select_replica(__object, {})", format_placeholder(0));
        Some(Replication {
            reset: push_control("reset", "__rt::reset_replicas(__object)".into(), Vec::new()),
            select: push_control("select", select_template, vec![create_index_parameter()]),
            constructor,
            id_parameters,
            is_id_guessed,
            updates,
            merges,
            observers,
            likely_local_observers,
            are_observers_configured: self.settings.observers.is_some(),
            is_convergence_requested: self.is_requested,
        })
    }

    fn push(&mut self, operation: Operation) -> usize {
        self.subject.operations.push(Operation {
            role: Role::Simulation,
            effect: Effect::Evaluate,
            ..operation
        });
        self.subject.operations.len() - 1
    }

    /// Adds `closure` with its receiver bound once, since its body may use `self` several times.
    fn push_closure(&mut self, closure: Operation) -> usize {
        let holes: Vec<String> = (0..closure.parameters.len()).map(format_placeholder).collect();
        let body = closure.call("(*__self)", &holes);
        let template = match closure.access {
            Access::Create => body,
            Access::Shared => format!("{{ let __self = &{RECEIVER}; {body} }}"),
            _ => format!("{{ let __self = &mut {RECEIVER}; {body} }}"),
        };
        let index = self.push(Operation { template, ..closure.clone() });
        self.table.user_calls.insert(index, UserCall { operation: closure, extraction: None });
        index
    }

    /// Adds the operation that evaluates `template`, which has a hole for a register index after
    /// those of the parameters of `user_call`.
    fn push_with_index(&mut self, user_call: UserCall, template: String) -> usize {
        let mut operation =
            Operation { template, result: ResolvedType::UNIT, ..user_call.operation.clone() };
        operation.parameters.push(create_index_parameter());
        let index = self.push(operation);
        self.table.user_calls.insert(index, user_call);
        index
    }

    /// The operation for an entry of the settings' key `key`. A closure gets `access`, and
    /// `default_result` unless it declares its return type.
    fn resolve_entry(
        &mut self,
        key: &str,
        entry: &str,
        access: Access,
        default_result: ResolvedType,
    ) -> Option<usize> {
        let is_named = |operation: &Operation| {
            operation.name == entry
                && (operation.access == Access::Create) == (access == Access::Create)
        };
        let resolved = match entry.trim_start().starts_with('|') {
            true => closure::parse_closure(self.resolver, entry, access, default_result).map(
                |mut operation| {
                    operation
                        .traits
                        .extend(self.subject.operations.iter().flat_map(|it| it.traits.clone()));
                    operation.traits.sort();
                    operation.traits.dedup();
                    self.push_closure(operation)
                },
            ),
            false => (self.subject.operations.iter().position(is_named)).ok_or_else(|| {
                "is neither a closure nor a function that can be called".to_string()
            }),
        };
        let report = |reason: &String| {
            self.table
                .obstacles
                .push(format!("`{entry}` in `replicas.{key}` of speclens.toml {reason}"));
        };
        resolved.inspect_err(report).ok()
    }

    /// The constructor, its id parameters, and whether those are a guess.
    fn choose_constructor(&mut self) -> Option<(usize, Vec<usize>, bool)> {
        let candidates: Vec<usize> = match self.settings.constructor.clone() {
            Some(entry) => vec![self.resolve_entry(
                "constructor",
                &entry,
                Access::Create,
                ResolvedType::UNIT,
            )?],
            None => (0..self.subject.operations.len())
                .filter(|&index| self.subject.operations[index].role == Role::Constructor)
                .filter(|&index| !takes_object_or_handle(&self.subject.operations[index]))
                .collect(),
        };
        let choices = candidates.into_iter().map(|index| {
            let operation = &self.subject.operations[index];
            let mut id_parameters = find_id_parameters(operation, naming::is_constructor_id);
            // Beside `replica_id`, a `document_id` is the same for all replicas.
            let replica_ids = find_id_parameters(operation, naming::is_replica_id);
            id_parameters.retain(|index| replica_ids.is_empty() || replica_ids.contains(index));
            let guess = (operation.parameters.iter().position(|it| !naming::is_setting(&it.name)))
                .filter(|_| id_parameters.is_empty() && operation.name == "new");
            id_parameters.extend(guess);
            let is_literal = !operation.template.ends_with(')');
            let takes_id = !replica_ids.is_empty()
                || (operation.name.ends_with("_id") && !id_parameters.is_empty());
            let is_conventional = operation.name == "new" || operation.name.ends_with("default()");
            (
                (
                    is_literal,
                    !takes_id,
                    !is_conventional,
                    id_parameters.is_empty(),
                    operation.parameters.len(),
                ),
                (index, id_parameters, guess.is_some()),
            )
        });
        choices.min_by_key(|(rank, _)| *rank).map(|(_, choice)| choice)
    }

    fn add_merges(&mut self) -> Vec<Merge> {
        let mut candidates: Vec<(Operation, bool)> = Vec::new();
        for operation in self.subject.operations.iter().filter(|it| it.role == Role::Method) {
            let is_certain = match &self.settings.merges {
                Some(names) if !names.contains(&operation.name) => continue,
                Some(_) => true,
                None => {
                    naming::is_merge(&operation.name)
                        || self.subject.claims_merge_law(&operation.name)
                }
            };
            // With interior mutability, a merge can take `&self`.
            let writes = operation.access != Access::Shared
                || is_object(&operation.result)
                || (is_certain && operation.result == ResolvedType::UNIT);
            if writes && operation.takes_one_object() {
                candidates.push((operation.clone(), is_certain));
            }
        }
        for name in self.settings.merges.iter().flatten() {
            if candidates.iter().all(|(operation, _)| operation.name != *name) {
                self.table.obstacles.push(format!(
                    "`{name}` in `replicas.merges` of speclens.toml is not a method that takes one `Self`"
                ));
            }
        }
        if candidates.iter().any(|(_, is_certain)| *is_certain) {
            candidates.retain(|(_, is_certain)| *is_certain);
        }
        let merges = candidates.into_iter().map(|(method, is_certain)| {
            let (before, after) = match method.parameters[0].ty {
                ResolvedType::Reference { is_mutable: false, .. } => ("&", ""),
                ResolvedType::Reference { is_mutable: true, .. } => ("&mut ", ".clone()"),
                _ => ("", ".clone()"),
            };
            let argument = format!("{before}{}{after}", format_placeholder(0));
            let is_pure = method.access == Access::Shared && is_object(&method.result);
            let operation = Operation {
                template: method.call(RECEIVER, &[argument]),
                parameters: Vec::new(),
                access: if is_pure { Access::Replace } else { method.access },
                ..method
            };
            let call = operation.call(RECEIVER, &["(*__other)".into()]);
            let call =
                if operation.access == Access::Replace { call } else { format!("{{ {call}; }}") };
            let template = format!(
                "__rt::visit_replica({}, |__other: &__Subject| {call})",
                format_placeholder(0)
            );
            let is_certain = is_certain || self.is_requested;
            Merge {
                operation: self.push_with_index(UserCall { operation, extraction: None }, template),
                is_certain,
            }
        });
        merges.collect()
    }

    /// The methods that apply what some other method returns, the likeliest first.
    fn find_consumers(&mut self, methods: &[Method], has_merge: bool) -> Vec<Consumer> {
        let configured_name = self.settings.apply.as_ref();
        let methods_to_try =
            methods.iter().filter(|it| configured_name.is_none_or(|name| *name == it.name));
        let mut consumers: Vec<Consumer> = methods_to_try
            .filter_map(|method| Consumer::new(self.resolver, method, configured_name.is_some()))
            .filter(|consumer| consumer.is_certain || !has_merge)
            .collect();
        if let Some(name) = configured_name.filter(|_| consumers.is_empty()) {
            self.table.obstacles.push(format!(
                "`{name}` in `replicas.apply` of speclens.toml is not a method that takes one message"
            ));
        }
        consumers.sort_by_key(|consumer| consumer.rank());
        if configured_name.is_none() {
            let is_used = |consumer: &Consumer| {
                let mut chosen =
                    methods.iter().filter_map(|method| method.find_consumer(&consumers));
                chosen.any(|(other, _)| other.name == consumer.name)
            };
            consumers = consumers.iter().filter(|it| is_used(it)).cloned().collect();
        }
        consumers
    }

    fn add_updates(&mut self, methods: &[Method], consumers: &[Consumer]) -> Vec<Update> {
        let mut updates = Vec::new();
        if let Some(entries) = self.settings.updates.clone() {
            for entry in entries {
                let Some(operation) =
                    self.resolve_entry("updates", &entry, Access::Mutable, ResolvedType::UNIT)
                else {
                    continue;
                };
                let delivery = match methods.iter().find(|method| method.name == entry) {
                    Some(method) => method.find_consumer(consumers),
                    None if closure::is_statement_block(&entry) => None,
                    None => consumers.first().map(|consumer| (consumer, Extraction::default())),
                };
                updates.push(self.add_update(operation, delivery));
            }
            return updates;
        }
        let is_persistent = methods.iter().all(|method| method.receiver != Receiver::Mutable);
        for method in methods {
            let delivery = method.find_consumer(consumers);
            let operation = self.subject.method(&method.name);
            let returns_next_state =
                operation.is_some_and(|index| is_object(&self.subject.operations[index].result));
            let is_replaced = operation
                .is_some_and(|index| self.subject.operations[index].access == Access::Replace);
            let is_writer =
                method.receiver == Receiver::Mutable || is_replaced || delivery.is_some();
            if method.takes_message_or_object(consumers)
                || (delivery.is_some() && method.is_difference_query())
            {
                continue;
            }
            match operation.filter(|&index| self.has_free_arguments(index)) {
                _ if is_writer
                    && naming::is_maintenance(&method.name)
                    && !method.parameters.is_empty() =>
                {
                    self.table.omitted_methods.push(method.name.clone());
                }
                Some(index) if is_persistent && returns_next_state && delivery.is_none() => {
                    let method = self.subject.operations[index].clone();
                    let index = self.push(Operation {
                        access: Access::Replace,
                        result: ResolvedType::UNIT,
                        ..method
                    });
                    updates.push(self.add_update(index, None));
                }
                // Whether a `&self` method writes is known only from its behaviour.
                Some(index) => updates.push(self.add_update(index, delivery)),
                None if is_writer => {
                    self.table.is_expected |=
                        delivery.is_some_and(|(consumer, _)| consumer.is_certain);
                    self.table.obstacles.push(format!(
                    "valid arguments for `{}` cannot be generated; `replicas.updates` in speclens.toml \
                     can list the updates, with a closure that computes such arguments",
                    method.name
                ));
                }
                None => {}
            }
        }
        updates
    }

    /// Whether callers may pass any values, and not only ones that they got from a replica.
    fn has_free_arguments(&self, operation: usize) -> bool {
        let is_metadata = |ty: &ResolvedType| {
            let ResolvedType::Data(data) = ty else { return false };
            naming::is_causal_metadata(&data.ty.text) && self.is_returned(&data.ty.text)
        };
        let operation = &self.subject.operations[operation];
        let id_parameters = find_id_parameters(operation, naming::is_replica_id);
        let mut parameters = operation.parameters.iter().enumerate();
        !takes_object_or_handle(operation)
            && parameters
                .all(|(index, it)| id_parameters.contains(&index) || !it.ty.any(&is_metadata))
    }

    /// Whether some method's result contains the type. A context may also be derived from one.
    fn is_returned(&self, type_text: &str) -> bool {
        let is_same =
            |ty: &ResolvedType| matches!(ty, ResolvedType::Data(data) if data.ty.text == type_text);
        ["Ctx", "Context", "Clock"].iter().any(|word| type_text.contains(word))
            || self.subject.operations.iter().any(|operation| operation.result.any(&is_same))
    }

    fn add_update(
        &mut self,
        operation: usize,
        delivery: Option<(&Consumer, Extraction)>,
    ) -> Update {
        let user_call = self.table.user_calls.get(&operation).map(|it| &it.operation);
        let method = user_call.unwrap_or(&self.subject.operations[operation]).clone();
        let id_parameters = find_id_parameters(&method, naming::is_replica_id);
        let message = delivery.map(|(consumer, extraction)| {
            let is_closure = method.role == Role::Simulation;
            let is_certain = is_closure || consumer.is_certain_message(&extraction);
            let is_likely_export = !is_closure && naming::is_export(&method.name);
            let is_wrapped = !extraction.suffix.is_empty();
            let template = consumer.create_producer_template(&method, &extraction);
            let produce = self.push_with_index(
                UserCall { operation: method, extraction: Some(extraction) },
                template,
            );
            Message {
                produce,
                consume: self.add_consumer(consumer),
                is_certain,
                is_wrapped,
                is_likely_export,
            }
        });
        Update { operation, id_parameters, message }
    }

    fn add_consumer(&mut self, consumer: &Consumer) -> usize {
        let known =
            self.subject.method(&consumer.name).map(|index| &self.subject.operations[index]);
        let (operation, template) = consumer.create_operation(known);
        let is_same =
            |other: &Operation| other.role == Role::Simulation && other.template == template;
        let existing = self.subject.operations.iter().position(is_same);
        existing.unwrap_or_else(|| {
            self.push_with_index(UserCall { operation, extraction: None }, template)
        })
    }

    fn add_observers(&mut self, is_producer: impl Fn(&String) -> bool) -> Vec<usize> {
        if let Some(entries) = self.settings.observers.clone() {
            let resolve = |entry: &String| {
                self.resolve_entry("observers", entry, Access::Shared, ResolvedType::Opaque)
            };
            return entries.iter().filter_map(resolve).collect();
        }
        let operations = &self.subject.operations;
        let is_observer = |&index: &usize| {
            let operation = &operations[index];
            matches!(operation.role, Role::Method | Role::Observer)
                && operation.result != ResolvedType::UNIT
                && operation.can_distinguish_states
                && operation.effect == Effect::Evaluate
                && !operation.result.any(&is_object)
                && !takes_object_or_handle(operation)
                && !is_producer(&operation.name)
        };
        let (representations, observers): (Vec<usize>, Vec<usize>) = (0..operations.len())
            .filter(is_observer)
            .partition(|&index| operations[index].exposes_representation);
        if observers.is_empty() { representations } else { observers }
    }
}
