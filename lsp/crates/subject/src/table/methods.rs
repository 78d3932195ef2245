//! Turns the subject's methods into operations: one for the pairs, and further ones that observe
//! or build states through what the method returns.

use commute::{Role, Sort};

use super::calls::CallBuilder;
use super::members::{Member, Signature, strip_pointers};
use super::operation::{Access, Effect, Operation};
use super::resolved_type::ResolvedType;
use super::template::RECEIVER;
use super::type_resolver::TypeResolver;
use crate::rust::owned::Conversion;
use crate::syntax::{Receiver, Type};

impl TypeResolver<'_> {
    /// Returns why the method's results are no evidence, if they are not.
    pub(super) fn find_exclusion(
        &self,
        member: &Member,
        signature: &Signature,
        members: &[Member],
    ) -> Option<&'static str> {
        let result = &signature.result;
        if result.any(&|part| matches!(part, Type::Pointer)) || result.name() == "NonNull" {
            Some("exposes an address")
        } else if self.exposes_capacity(member, signature, members) {
            Some("exposes the capacity of an allocation")
        } else {
            (*result == Type::Verbatim("!".into())).then_some("never returns")
        }
    }

    /// A bound that the type enforces, such as a ring buffer's `capacity`, is ordinary state.
    fn exposes_capacity(&self, member: &Member, signature: &Signature, members: &[Member]) -> bool {
        let name = member.name();
        let body =
            member.origin.and_then(|_| self.krate.expansion().get(member.function.range.clone()));
        let is_forwarded =
            body.is_some_and(|body| body.replace("self.capacity()", "").contains(".capacity()"));
        let can_resize = members.iter().any(|it| ["reserve", "shrink_to_fit"].contains(&it.name()));
        let is_size = name.contains("capacity") && signature.result.int_sort().is_some();
        (is_size || name == "spilled") && (is_forwarded || can_resize)
    }

    /// Returns a builder whose template is the receiver that `member` needs.
    pub(super) fn start_call(&self, member: &Member, role: Role) -> CallBuilder<'_> {
        let mut operation = Operation::from_receiver(role, Access::Shared);
        match member.function.receiver {
            Some(Receiver::Shared) => {}
            Some(Receiver::Value) if self.krate.implements(self.subject, "Clone") => {
                operation.template += ".clone()";
            }
            Some(Receiver::Value) => {
                (operation.role, operation.access) = (Role::ConsumingObserver, Access::Consume);
            }
            _ => operation.access = Access::Mutable,
        }
        CallBuilder::new(self, operation)
    }

    /// Returns the operation for a method, or the reason why it cannot be called.
    pub(super) fn create_method(
        &self,
        member: &Member,
        signature: &Signature,
    ) -> Result<Operation, String> {
        let is_builder_step =
            member.function.receiver == Some(Receiver::Value) && signature.result == *self.subject;
        let is_chained =
            matches!(&signature.result, Type::Reference { to, .. } if **to == *self.subject);
        let mut builder = match is_builder_step {
            true => CallBuilder::new(self, Operation::from_receiver(Role::Method, Access::Replace)),
            false => self.start_call(member, Role::Method),
        };
        let is_direct = builder.operation.template == RECEIVER && !signature.is_async;
        builder.returns_buffers = signature.result == Type::UNIT;
        builder.call_method(member, signature)?;
        let has_sinks = builder.has_sinks();
        let mut operation = match is_builder_step {
            true => builder.finish_without_contents(),
            false if is_chained => builder.finish(ResolvedType::UNIT),
            false => builder.finish(self.resolve_result(&signature.result)),
        };
        operation.is_plain_call = is_direct && !has_sinks;
        // The object can keep a channel only if the call can change the object.
        let can_store = operation.access == Access::Mutable || self.environment.has_hidden_writes;
        if operation.role == Role::Method && !is_builder_step && !is_chained {
            operation.effect = self.get_effect(member, signature, &operation.result);
        }
        if has_sinks
            && can_store
            && operation.result.is_read_mutably()
            && operation.effect == Effect::Evaluate
            && !signature.result.any(&|part| matches!(part, Type::Reference { .. }) && !is_chained)
        {
            operation.effect = Effect::Retain { borrows_object: false };
        }

        // An integer type that the signature itself names is no generic parameter there.
        let concrete_types = self.list_contained_types(&member.get_open_types(self.krate), false);
        let is_concrete = |sort: &Sort| {
            concrete_types.iter().any(|ty| ty.int_sort().map(Sort::Int).as_ref() == Some(sort))
        };
        let has_closure = signature.parameters.iter().any(|it| is_closure(&it.ty));
        operation.value_observability =
            member.get_value_observability(self.krate, self.subject, signature);
        operation.value_observability.retain(|(sort, _)| !is_concrete(sort) && !has_closure);
        Ok(operation)
    }

    /// Returns the observers that `method` gives rise to. If they replace a result whose `Debug`
    /// output shows a representation, `method` stops distinguishing states.
    pub(super) fn create_method_observers(
        &self,
        member: &Member,
        signature: &Signature,
        method: &mut Operation,
    ) -> Vec<Operation> {
        let mut observers = Vec::from_iter(self.create_output_observer(member, signature));
        let is_exposed =
            method.result.contains_opaque() && self.exposes_representation(&signature.result);
        let is_view = method.result.any(&|ty| matches!(ty, ResolvedType::View(_)));
        if method.access == Access::Mutable {
            method.can_distinguish_states = !is_exposed;
        } else if is_exposed || (is_view && method.effect == Effect::Evaluate) {
            let readers = self.create_reader_calls(method, &signature.result);
            method.can_distinguish_states = !is_exposed || readers.is_empty();
            observers.extend(readers);
        }
        observers
    }

    /// Returns an observer of what the method passes to a closure or writes to a buffer, if that is
    /// not part of the method's own result.
    fn create_output_observer(&self, member: &Member, signature: &Signature) -> Option<Operation> {
        let is_output = |ty: &Type| match strip_pointers(ty) {
            Type::Function(parameters, result) => {
                let is_writer = parameters
                    .iter()
                    .any(|it| matches!(it, Type::Reference { is_mutable: true, .. }));
                let is_reader =
                    member.function.receiver == Some(Receiver::Shared) && **result != Type::UNIT;
                !parameters.is_empty() && (is_reader || (is_writer && **result == Type::UNIT))
            }
            _ => {
                matches!(ty, Type::Reference { is_mutable: true, .. })
                    && signature.result != Type::UNIT
            }
        };
        signature.parameters.iter().any(|it| is_output(&it.ty)).then_some(())?;
        let mut builder = self.start_call(member, Role::Observer);
        (builder.records_closures, builder.returns_buffers) = (true, true);
        builder.call_method(member, signature).ok()?;
        builder.has_sinks().then(|| builder.finish(ResolvedType::UNIT))
    }

    /// For a call that returns a user-defined type, returns that call followed by each reader.
    pub(super) fn create_reader_calls(&self, call: &Operation, result: &Type) -> Vec<Operation> {
        let (returned, adapter) = match (result.name(), result.arguments()) {
            ("Option" | "Result", [inner, ..]) => (inner.without_references(), Some("map")),
            _ => (result.without_references(), None),
        };
        let members = self.list_exported_members(returned).into_iter();
        let readers = members.filter(|(member, _)| {
            member.function.receiver == Some(Receiver::Shared)
                && !member.name().contains("capacity")
        });
        let observers = readers.filter_map(|(member, signature)| {
            let role = if call.role == Role::Method { Role::Observer } else { call.role };
            let template = if adapter.is_some() { "x".into() } else { call.template.clone() };
            let prefix = Operation {
                role,
                template,
                effect: Effect::Evaluate,
                is_plain_call: false,
                can_distinguish_states: true,
                ..call.clone()
            };
            let mut builder = CallBuilder::new(self, prefix);
            builder.call_method(&member, &signature).ok()?;
            let mut observer = builder.finish(self.resolve_result(&signature.result));
            (observer.result != ResolvedType::UNIT && !observer.result.contains_opaque())
                .then_some(())?;
            if let Some(adapter) = adapter {
                let (value, ty) =
                    Conversion::FOR_ASSERTION.convert(&observer.result, &observer.template, false);
                let discard_error = if result.name() == "Result" { ".ok()" } else { "" };
                observer.template =
                    format!("{}{discard_error}.{adapter}(|x| {value})", call.template);
                observer.result = ResolvedType::Option(ty.into());
            }
            Some(observer)
        });
        observers.collect()
    }

    /// Returns the operations that read and drop the live results of the operation at `source`.
    pub(super) fn create_retention_operations(
        &self,
        source: usize,
        call: &Operation,
    ) -> Vec<Operation> {
        let is_constructor = call.role == Role::Constructor;
        let create = |verb: &str, role, effect, result| Operation {
            parameters: if is_constructor { Vec::new() } else { call.parameters.clone() },
            effect,
            ..Operation::new(
                &format!("{verb}({})", call.name),
                role,
                Access::Shared,
                String::new(),
                result,
            )
        };
        let Effect::Retain { .. } = call.effect else { return Vec::new() };
        let list = call.get_retained_list_type();
        let reader = create("read", Role::Observer, Effect::ReadRetained { source }, list);
        let release = create("drop", Role::Mutator, Effect::Release { source }, ResolvedType::UNIT);
        let reader = Operation { can_distinguish_states: call.can_distinguish_states, ..reader };
        [reader].into_iter().chain((!is_constructor).then_some(release)).collect()
    }
}

fn is_closure(ty: &Type) -> bool {
    matches!(strip_pointers(ty), Type::Function(..))
}
