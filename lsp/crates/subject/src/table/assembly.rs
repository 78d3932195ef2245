//! Assembles the operations of a subject: constructors, methods, mutators and observers.

use commute::Role;

use super::constructors::create_expression_constructor;
use super::members::Member;
use super::operation::{Access, Effect, Operation};
use super::resolved_type::{DataKind, ResolvedType};
use super::type_resolver::{TypeResolver, is_unchecked};
use super::{SkippedAbility, Subject};
use crate::source::Equality;
use crate::syntax::{Receiver, Type, Visibility};

/// Each write costs compile time and dilutes the calls that build states.
const MAX_INDIRECT_WRITE_COUNT: usize = 16;

/// Returns the widest visibility among the type's methods. Narrower ones are helpers, which may
/// break its invariants.
pub(super) fn get_interface_visibility(
    members: &[Member],
    type_visibility: Visibility,
) -> Visibility {
    let methods = members.iter().filter(|member| member.function.receiver.is_some());
    let visibilities = methods.filter_map(|member| match member.of_trait {
        Some(_) => (type_visibility == Visibility::Public).then_some(Visibility::Public),
        None => member.origin.map(|_| member.function.visibility),
    });
    visibilities.max().unwrap_or(Visibility::Private)
}

impl Subject {
    pub(super) fn add_operations(&mut self, resolver: &TypeResolver, members: &[Member]) {
        let (settings, environment) = (resolver.settings, resolver.environment);
        self.operations = match &settings.constructors[..] {
            [] => resolver.list_constructors(members, &mut self.gaps),
            expressions => expressions.iter().map(|it| create_expression_constructor(it)).collect(),
        };
        let mut write_lists = resolver.list_direct_writes();
        let direct_write_count = write_lists.len();
        let mut auxiliary_operations = Vec::new();
        for member in members.iter().filter(|member| member.function.receiver.is_some()) {
            self.add_method(resolver, members, member, &mut auxiliary_operations, &mut write_lists);
        }
        self.operations.extend(auxiliary_operations);
        self.operations.extend(resolver.list_external_operations(members));
        self.operations.extend(resolver.list_implicit_observers());
        self.add_writes(write_lists, MAX_INDIRECT_WRITE_COUNT + direct_write_count);
        self.operations.extend(resolver.create_sleep());
        for source in 0..self.operations.len() {
            let operations = resolver.create_retention_operations(source, &self.operations[source]);
            self.operations.extend(operations);
        }
        if let Equality::Operator = settings.equality {
            self.compare_by_operator();
        }
        if environment.needs_real_clock {
            self.gaps.push(
                "no time passes between calls, since the type starts threads or waits for them"
                    .into(),
            );
        }
    }

    /// Adds the operation of the method `member`, and appends those that derive from it to
    /// `auxiliary_operations` and `write_lists`.
    fn add_method(
        &mut self,
        resolver: &TypeResolver,
        members: &[Member],
        member: &Member,
        auxiliary_operations: &mut Vec<Operation>,
        write_lists: &mut Vec<Vec<Operation>>,
    ) {
        let name = member.name();
        if self.operations.iter().any(|it| it.role != Role::Constructor && it.name == name) {
            return;
        } else if !member.is_visible(resolver.min_visibility) {
            return self.private.push(name.into());
        }
        self.skipped.retain(|(other, _)| other != name);
        self.skipped_abilities.retain(|ability| ability.name != name);
        let signature = match member.resolve_signature(resolver.krate, resolver.subject) {
            Ok(signature) => signature,
            Err(reason) => {
                if member.function.receiver == Some(Receiver::Other) && !member.function.is_unsafe {
                    let can_observe = member.function.result != Type::UNIT;
                    self.skipped_abilities.push(SkippedAbility {
                        name: name.into(),
                        can_observe,
                        can_write: true,
                    });
                }
                return self.skipped.push((name.into(), reason.into()));
            }
        };
        if let Some(reason) = resolver.find_exclusion(member, &signature, members) {
            return self.skipped.push((name.into(), reason.into()));
        }
        let method = match resolver.settings.exclude.iter().any(|other| other == name) {
            true => Err("is excluded in speclens.toml".into()),
            false => resolver.create_method(member, &signature),
        };
        let mut method = match method {
            Ok(method) => method,
            Err(reason) => {
                let is_shared = member.function.receiver == Some(Receiver::Shared);
                self.skipped_abilities.push(SkippedAbility {
                    name: name.into(),
                    can_observe: signature.result != Type::UNIT || is_shared,
                    can_write: !is_shared || self.environment.has_hidden_writes,
                });
                return self.skipped.push((name.into(), reason));
            }
        };
        if method.role == Role::ConsumingObserver {
            let reason = "consumes the object, so it only serves to compare states";
            self.skipped.push((name.into(), reason.into()));
        }
        for parameter in &signature.parameters {
            for variant in resolver.list_missing_variants(&parameter.ty) {
                let gap =
                    format!("the variant `{variant}` cannot be generated, so no call takes it");
                if !self.gaps.contains(&gap) {
                    self.gaps.push(gap);
                    let name = format!("{name}({variant})");
                    self.skipped_abilities.push(SkippedAbility {
                        name,
                        can_observe: true,
                        can_write: true,
                    });
                }
            }
        }
        auxiliary_operations.extend(resolver.create_method_observers(
            member,
            &signature,
            &mut method,
        ));
        if method.access != Access::Replace && !is_unchecked(name) {
            auxiliary_operations.extend(resolver.create_replacement(member, &signature));
            write_lists.push(resolver.list_result_writes(member, &signature));
        }
        self.operations.push(method);
    }

    /// Adds the first write of each list, then the second, and so on, up to `max_count` in all.
    fn add_writes(&mut self, write_lists: Vec<Vec<Operation>>, max_count: usize) {
        let writes = write_lists.into_iter().flat_map(|list| list.into_iter().enumerate());
        let mut writes: Vec<(usize, Operation)> = writes.collect();
        writes.sort_by_key(|(rank, _)| *rank);
        if writes.len() > max_count {
            self.gaps.push(format!(
                "only {max_count} of the ways to write through a returned value build states"
            ));
        }
        // The suffix keeps a write from being taken for the method that it starts with.
        let rename = |(_, write): (usize, Operation)| Operation {
            name: format!("{} =", write.name),
            ..write
        };
        self.operations.extend(writes.into_iter().take(max_count).map(rename));
    }

    /// Makes `==` the only way to tell objects apart.
    fn compare_by_operator(&mut self) {
        for operation in &mut self.operations {
            operation.can_distinguish_states = operation.effect == Effect::CompareObjects;
            operation.exposes_representation &= !operation.can_distinguish_states;
        }
        if self.operations.iter().all(|operation| !operation.can_distinguish_states) {
            self.failure = Some(format!(
                "speclens.toml compares it by `==`, but `{}` has no `PartialEq`",
                self.name
            ));
        }
    }
}

impl TypeResolver<'_> {
    /// Returns the name of each variant inside the argument type `ty` that cannot be generated.
    fn list_missing_variants(&self, ty: &Type) -> Vec<String> {
        let mut names = Vec::new();
        for part in self.list_contained_types([ty], false) {
            if let Some(variants) = self.get_open_variants(&part)
                && let Some(ResolvedType::Data(data)) = self.resolve_argument(&part)
                && data.kind == DataKind::Enum
            {
                let missing = variants
                    .iter()
                    .filter(|it| data.variants.iter().all(|other| other.name() != it.name));
                let type_name = self.krate.name_of(&part);
                names.extend(missing.map(|variant| format!("{type_name}::{}", variant.name)));
            }
        }
        names
    }
}
