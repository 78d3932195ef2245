//! The functions of the crate that are no methods of the subject, but take or return one: free
//! functions, builders, conversions and operators on references. Each becomes a constructor, a
//! mutator or an observer, by where the subject occurs in its signature.

use commute::Role;

use super::calls::CallBuilder;
use super::constructors::create_expression_constructor;
use super::members::{Member, list_external_functions};
use super::operation::{Access, Operation};
use super::resolved_type::ResolvedType;
use super::template::RECEIVER;
use super::type_resolver::{TypeResolver, is_unchecked};
use crate::rust::receiver;
use crate::syntax::{Receiver, Type, Visibility};

/// A type that much of its crate mentions would otherwise be slow to compile and to sample.
const MAX_OPERATION_COUNT: usize = 48;

impl TypeResolver<'_> {
    /// `members` are the subject's own, of which those without a receiver count as external.
    pub(super) fn list_external_operations(&self, members: &[Member]) -> Vec<Operation> {
        let external = list_external_functions(self.krate, self.subject);
        let takes_subject = |member: &&Member| {
            let signature = member.resolve_signature(self.krate, self.subject);
            member.function.receiver.is_none()
                && signature.is_ok_and(|it| {
                    it.parameters.iter().any(|it| it.ty.without_references() == self.subject)
                })
        };
        let own = members.iter().filter(takes_subject).map(|member| (Some(self.subject), member));
        let functions = own.chain(external.iter().map(|(owner, member)| (owner.as_ref(), member)));
        let is_usable = |(owner, member): &(Option<&Type>, &Member)| {
            let is_exported = |ty: &Type| match ty {
                Type::Local(item, _) => self.krate.items[*item].visibility >= self.min_visibility,
                _ => true,
            };
            member.is_visible(self.min_visibility.max(Visibility::Restricted))
                && owner.iter().copied().chain(&member.of_trait).all(is_exported)
                && !is_unchecked(member.name())
                && !self.settings.exclude.iter().any(|name| name == member.name())
        };
        let functions = functions.filter(is_usable);
        functions
            .filter_map(|(owner, member)| self.create_external(owner, member))
            .flatten()
            .take(MAX_OPERATION_COUNT)
            .collect()
    }

    fn create_external(&self, owner: Option<&Type>, member: &Member) -> Option<Vec<Operation>> {
        let signature = member.resolve_signature(self.krate, self.subject).ok()?;
        let mut builder = CallBuilder::new(self, create_expression_constructor(""));
        // The position of the subject: the index of a parameter, or `None` for the receiver.
        let mut parameters = signature.parameters.iter().enumerate();
        let subject_parameter = match owner {
            Some(owner)
                if owner.without_references() == self.subject
                    && member.function.receiver.is_some() =>
            {
                // Iteration over a reference is an observer already.
                (member.name() != "into_iter").then_some(())?;
                Some((None, owner))
            }
            _ => parameters
                .find(|it| it.1.ty.without_references() == self.subject)
                .map(|(index, it)| (Some(index), &it.ty)),
        };
        let (access, subject_text) = match subject_parameter {
            Some((_, Type::Reference { is_mutable: true, .. })) => {
                (Access::Mutable, format!("&mut {RECEIVER}"))
            }
            Some((_, Type::Reference { .. })) => (Access::Shared, format!("&{RECEIVER}")),
            Some(_) => (Access::Consume, RECEIVER.into()),
            None => (Access::Create, String::new()),
        };
        let name = member.name();
        let callee = match (owner, member.function.receiver) {
            (None, _) => self.krate.path_to_function(member.origin?, self.module),
            (Some(owner), None) => format!("{}::{name}", self.print_owner(owner)),
            _ if matches!(subject_parameter, Some((None, _))) => {
                format!("{}.{name}", receiver(&subject_text))
            }
            (Some(owner), Some(Receiver::Shared | Receiver::Mutable | Receiver::Value)) => {
                let placeholder =
                    builder.operation.add_parameter("receiver", self.resolve_argument(owner)?);
                builder.operation.parameters[0].is_generic = true;
                format!("({placeholder}).{name}")
            }
            (_, Some(Receiver::Other)) => return None,
        };
        let prefix = owner.map_or(String::new(), |owner| self.print(owner));
        let qualified_name = format!("{prefix}::{name}");
        let rename = |operation| Operation { name: qualified_name.clone(), ..operation };
        let Some((index, _)) = subject_parameter else {
            let constructor = self.finish_constructor(builder, callee, member, &signature)?.ok()?;
            return self.settings.constructors.is_empty().then(|| vec![rename(constructor)]);
        };
        builder.returns_buffers = true;
        builder
            .call_function(callee, member, &signature, index.map(|index| (index, subject_text)))
            .ok()?;
        let call = builder.operation.template.clone();
        if let Some(template) = self.extract_value(self.subject, &signature.result, call) {
            builder.operation = Operation {
                template,
                role: Role::Mutator,
                access: Access::Replace,
                ..builder.operation
            };
            return Some(vec![rename(builder.finish_without_contents())]);
        }

        let result = self.resolve_result(&signature.result);
        let role = if access == Access::Consume { Role::ConsumingObserver } else { Role::Observer };
        let observer = rename(Operation { role, access, ..builder.finish(result) });
        let can_write = access == Access::Mutable
            || (access == Access::Shared && self.environment.has_hidden_writes);
        let mutator =
            Operation { role: Role::Mutator, result: ResolvedType::UNIT, ..observer.clone() };
        let mut operations = Vec::from_iter(can_write.then_some(mutator));
        if observer.result.contains_opaque() && self.exposes_representation(&signature.result) {
            operations.extend(self.create_reader_calls(&observer, &signature.result));
        } else if observer.result != ResolvedType::UNIT
            && !observer.result.contains_object()
            && !signature.result.any(&|part| matches!(part, Type::Pointer))
        {
            operations.push(observer);
        }
        Some(operations)
    }
}
