//! How results are observed, and which of them stay alive.
//!
//! A result is taken apart where its structure is public. Otherwise it is compared by its `Debug`
//! output, or, if it has none or shares state with the object, by what its readers return.

use super::members::{Member, Signature, get_deref_target};
use super::operation::Effect;
use super::resolved_type::{ResolvedType, SequenceKind, View};
use super::standard_types::{get_channel_kind, get_message_type};
use super::type_resolver::{MAX_DEPTH, TypeResolver};
use crate::rust::owned;
use crate::syntax::{Kind, Receiver, Type, Visibility};

/// How other crates tend to end the names of their iterators.
const ITERATOR_SUFFIXES: [&str; 14] = [
    "Iter",
    "IterMut",
    "Keys",
    "Values",
    "ValuesMut",
    "Drain",
    "Chars",
    "Bytes",
    "Copied",
    "Cloned",
    "Rev",
    "Map",
    "Chain",
    "Enumerate",
];
const SHARED_POINTERS: [&str; 3] = ["Rc", "Arc", "Weak"];

impl TypeResolver<'_> {
    pub(super) fn resolve_result(&self, ty: &Type) -> ResolvedType {
        self.resolve_result_at(ty, 0)
    }

    /// Returns the item type, if `ty` is an iterator or converts into one. The inner `None` means
    /// that the item type is unknown.
    pub(super) fn get_item_type(&self, ty: &Type) -> Option<Option<Type>> {
        let implementation = ["Iterator", "IntoIterator"]
            .into_iter()
            .find_map(|name| self.krate.implementations(ty, name).next());
        match ty {
            _ if let Some(scope) = implementation => {
                Some(self.krate.get_associated_type(&scope, "Item"))
            }
            Type::Bounded(bounds) => {
                let iterator = bounds.iter().find(|bound| bound.name().ends_with("Iterator"))?;
                Some(iterator.get_binding("Item").cloned())
            }
            _ => ITERATOR_SUFFIXES.iter().any(|it| ty.name().ends_with(it)).then_some(None),
        }
    }

    fn resolve_result_at(&self, ty: &Type, depth: usize) -> ResolvedType {
        let is_local = matches!(ty, Type::Local(..));
        let resolve_part =
            |part: &Type| Some(self.resolve_result_at(part, depth + usize::from(is_local)));
        let resolve_nested = |part: &Type| self.resolve_result_at(part, depth + 1);
        let resolve_iterator = || {
            let item =
                self.get_item_type(ty)?.map_or(ResolvedType::Opaque, |it| resolve_nested(&it));
            Some(ResolvedType::from_item(item, SequenceKind::Iterator))
        };
        if depth > MAX_DEPTH && matches!(ty.without_references(), Type::Local(..)) {
            return ResolvedType::Opaque;
        }
        // Iterating over a receiver would block.
        let holds_receiver = is_local && ty != self.subject && self.holds_receiver(ty);
        if matches!(ty.without_references(), Type::Local(..))
            && !holds_receiver
            && let Some(iterator) = resolve_iterator()
        {
            return iterator;
        } else if let Some(Some(resolved)) = self.resolve_builtin(ty, &resolve_part) {
            return resolved;
        } else if let Some(target) = get_deref_target(self.krate, ty) {
            return ResolvedType::Pointer { constructor: None, to: resolve_nested(&target).into() };
        } else if let Some(message) = get_message_type(ty, "Receiver") {
            return ResolvedType::from_item(resolve_nested(message), get_channel_kind(ty));
        }
        let is_recursive = |part: &Type| part.any(&|inner| inner == ty);
        let resolve_field = |part: &Type| resolve_part(part).filter(|_| !is_recursive(part));
        let resolved = match ty {
            Type::Local(..) => {
                let variant_count = self.get_open_variants(ty).map_or(0, <[_]>::len);
                let has_debug = self.krate.implements(ty, "Debug");
                match self.resolve_data(ty, &resolve_field) {
                    Some(data) if data.variants.len() == variant_count => {
                        Some(ResolvedType::Data(data.into()))
                    }
                    // The `Debug` output of a guard shows the whole object.
                    _ if has_debug && !self.is_guard(ty) && !self.shares_state(ty) => None,
                    _ => Some(ResolvedType::View(self.create_view(ty, depth).into())),
                }
            }
            Type::Bounded(bounds) if bounds.iter().any(|bound| bound.name() == "Display") => {
                let readers = vec![("x.to_string()".into(), ResolvedType::String)];
                Some(ResolvedType::View(View { readers, ..View::default() }.into()))
            }
            Type::Bounded(bounds)
                if let Some(target) = bounds.iter().find_map(|it| it.get_binding("Target")) =>
            {
                Some(ResolvedType::Pointer { constructor: None, to: resolve_nested(target).into() })
            }
            // The `Debug` output of a permit shows the whole semaphore.
            _ if ty.name().ends_with("Permit") || get_message_type(ty, "Sender").is_some() => {
                Some(ResolvedType::View(View::default().into()))
            }
            _ => resolve_iterator().or_else(|| {
                // A type with private fields keeps its `Debug` output, which needs no source.
                self.resolve_in_dependency(ty, |resolver, ty| {
                    let resolved = resolver.resolve_result_at(ty, depth + 1);
                    let is_view = matches!(resolved, ResolvedType::View(_));
                    let is_exhaustive = !matches!(resolved, ResolvedType::Data(_));
                    let has_debug = resolver.krate.implements(ty, "Debug");
                    (!has_debug || (is_exhaustive && !is_view)).then_some(resolved)
                })
            }),
        };
        resolved.unwrap_or(ResolvedType::Opaque)
    }

    /// Returns all that callers can read from a `ty` without `Debug`.
    fn create_view(&self, ty: &Type, depth: usize) -> View {
        let (mut view, holds_receiver) = (View::default(), self.holds_receiver(ty));
        let resolve_reader = |ty: &Type| {
            let resolved = self.resolve_result_at(ty, depth + 2);
            let is_address = ty.any(&|part| matches!(part, Type::Pointer));
            (!resolved.contains_object() && resolved != ResolvedType::UNIT && !is_address)
                .then_some(resolved)
        };
        for (name, field, _) in self.list_fields(ty).into_iter().filter(|it| self.is_exported(it.2))
        {
            let reference = Type::Reference { is_mutable: false, to: field.into() };
            view.readers.extend(resolve_reader(&reference).map(|ty| (format!("&x.{name}"), ty)));
        }
        for (member, signature) in self.list_exported_members(ty) {
            let (name, receiver) = (member.name(), member.function.receiver);
            let is_polling = holds_receiver && (name.starts_with("try_") || name.contains("drain"));
            let may_block = holds_receiver
                && !is_polling
                && ["recv", "wait", "next", "iter"].iter().any(|word| name.contains(word));
            let returns_self = signature.result.any(&|part| part == ty);
            if member.of_trait.is_some() || signature.is_async || may_block || returns_self {
                continue;
            }
            let Some(result) =
                resolve_reader(&signature.result).filter(|_| !name.contains("capacity"))
            else {
                continue;
            };
            let call = (format!("x.{name}()"), result.clone());
            match (receiver, signature.parameters.is_empty()) {
                (Some(Receiver::Shared), true) => view.readers.push(call),
                (Some(Receiver::Mutable), true) if is_polling => {
                    view.is_mutable = true;
                    view.readers.push(call);
                }
                (Some(Receiver::Value), true)
                    if !self.is_guard(ty) && name.starts_with("into_") =>
                {
                    view.consumer.get_or_insert(call);
                }
                (Some(Receiver::Shared), false) => {
                    view.readers.extend(self.create_lookup_reader(&member, &signature, &result));
                }
                _ => {}
            }
            // Receiving through `&self` changes the channel too, so a witness must repeat it.
            view.is_mutable |= is_polling;
        }
        if self.krate.implements(ty, "Display") {
            view.readers.push(("x.to_string()".into(), ResolvedType::String));
        }
        let has_equality = ["PartialEq", "Hash"].iter().any(|name| self.krate.implements(ty, name));
        if has_equality && !self.shares_state(ty) {
            view.readers
                .extend(self.create_identity_view(ty).into_iter().flat_map(|it| it.readers));
        }
        view
    }

    /// Returns a reader that calls a method such as `get(key)` with each of the small keys.
    fn create_lookup_reader(
        &self,
        member: &Member,
        signature: &Signature,
        result: &ResolvedType,
    ) -> Option<(String, ResolvedType)> {
        let [parameter] = &signature.parameters[..] else { return None };
        // Another result type suggests that the method panics on an absent key.
        matches!(result, ResolvedType::Bool | ResolvedType::Option(_) | ResolvedType::Result(_))
            .then_some(())?;
        let argument = self.resolve_argument(&parameter.ty)?;
        let keys = match argument.referent() {
            ResolvedType::Int(int) => {
                let start = if int.signed { -16 } else { 0 };
                format!("({start}..48).map(|key| key as {})", argument.owned_type())
            }
            ResolvedType::String => {
                r#"["", "a", "b", "c", "d", "aa", "ab", "ba", "bb"].iter().map(|key| key.to_string())"#
                    .into()
            }
            _ => return None,
        };
        let borrow = if matches!(argument, ResolvedType::Reference { .. }) { "&" } else { "" };
        let call = format!("x.{}({borrow}key)", member.name());
        let (value, ty) = owned::Conversion::FOR_ASSERTION.convert(result, &call, false);
        let reader = format!("{keys}.map(|key| {value}).collect::<Vec<_>>()");
        Some((reader, ResolvedType::from_item(ty, SequenceKind::Vec)))
    }

    /// For a type without `Debug`, returns readers that tell unequal values apart: its fields, if
    /// the generated code can see them, or else its hash.
    pub(super) fn create_identity_view(&self, ty: &Type) -> Option<View> {
        let Type::Local(item, _) = ty else { return None };
        let is_accessible = self.krate.extern_name.is_none()
            && self
                .krate
                .ancestors(self.module)
                .any(|module| module == self.krate.item_modules[*item]);
        let readers = if self.krate.implements(ty, "Debug") && !self.shares_state(ty) {
            return None;
        } else if self.krate.implements(ty, "Hash") {
            let hash = "{ let mut hasher = std::collections::hash_map::DefaultHasher::new(); \
                std::hash::Hash::hash(&x, &mut hasher); std::hash::Hasher::finish(&hasher) }";
            vec![(hash.into(), ResolvedType::unsigned(64))]
        } else {
            let fields = self.list_fields(ty).into_iter().filter(|(_, field, visibility)| {
                let is_visible = is_accessible || *visibility == Visibility::Public;
                let is_plain =
                    !self.shares_state(field) && !matches!(field, Type::Reference { .. });
                is_visible && is_plain && !field.any(&|part| part == ty || part == self.subject)
            });
            let readers = fields.map(|(name, field, _)| {
                let to = match field {
                    Type::Local(..) if let Some(view) = self.create_identity_view(&field) => {
                        ResolvedType::View(view.into())
                    }
                    _ => self.resolve_result_at(&field, MAX_DEPTH),
                };
                (format!("&x.{name}"), ResolvedType::Reference { is_mutable: false, to: to.into() })
            });
            readers.collect()
        };
        Some(View { readers, ..View::default() })
    }

    fn holds_receiver(&self, ty: &Type) -> bool {
        let types = self.list_contained_types([ty], true);
        types.iter().any(|part| get_message_type(part, "Receiver").is_some())
    }

    /// Returns whether later calls on the object can change what a `ty` shows.
    fn shares_state(&self, ty: &Type) -> bool {
        let is_shared_cell =
            |part: &Type| SHARED_POINTERS.contains(&part.name()) && !self.krate.is_immutable(part);
        self.holds_receiver(ty) || self.list_contained_types([ty], true).iter().any(is_shared_cell)
    }

    /// Returns whether dropping a `ty` may change the object.
    fn is_guard(&self, ty: &Type) -> bool {
        let has_effect = |part: &Type| match part {
            Type::Local(..) => part != self.subject && self.krate.implements(part, "Drop"),
            _ => part.name().ends_with("Permit"),
        };
        self.environment.has_hidden_writes
            && self.list_contained_types([ty], true).iter().any(has_effect)
    }

    /// Returns whether the driver keeps the result of `member` alive, as a caller would.
    pub(super) fn get_effect(
        &self,
        member: &Member,
        signature: &Signature,
        resolved: &ResolvedType,
    ) -> Effect {
        let result = &signature.result;
        let types = self.list_contained_types([result], false);
        let is_lock_guard =
            |ty: &Type| ty.name().ends_with("Guard") || ["Ref", "RefMut"].contains(&ty.name());
        let borrows_object = types.iter().any(|ty| match ty {
            Type::Local(item, _) => self.krate.items[*item].generics.lifetimes > 0,
            _ => {
                matches!(ty, Type::Reference { .. })
                    || is_lock_guard(ty)
                    || ty.name() == "SemaphorePermit"
            }
        });
        // While a guard is alive, a method that waits for it would never return.
        let is_guard = match self.list_contained_types([result], true).iter().any(is_lock_guard) {
            true => member.name().starts_with("try_") && !self.environment.calls_blocking_lock,
            false => self.is_guard(result) && !self.environment.has_blocking_acquisition,
        };
        let is_consumed = resolved.any(&|ty| {
            matches!(
                ty,
                ResolvedType::Sequence { kind: SequenceKind::Iterator, .. }
                    | ResolvedType::Handle(_)
                    | ResolvedType::Object(_)
            )
        });
        let is_live = is_guard || (!borrows_object && self.shares_state(result));
        let is_exclusive = borrows_object && member.function.receiver != Some(Receiver::Shared);
        match is_live && !is_consumed && !is_exclusive {
            true => Effect::Retain { borrows_object },
            false => Effect::Evaluate,
        }
    }

    /// Returns whether `ty` contains a user-defined type that is compared by its `Debug` output,
    /// which shows its representation. That of an error type is taken to be its meaning.
    pub(super) fn exposes_representation(&self, ty: &Type) -> bool {
        self.list_contained_types([ty], false).iter().any(|part| {
            let Type::Local(item, _) = part else { return false };
            matches!(self.krate.items[*item].kind, Kind::Data { .. })
                && !self.krate.implements(part, "Error")
                && self.resolve_result(part) == ResolvedType::Opaque
        })
    }

    /// Returns whether a method of `members` returns a guard that it cannot refuse.
    pub(super) fn returns_guard_unconditionally(&self, members: &[Member]) -> bool {
        let methods = members.iter().filter(|member| member.function.receiver.is_some());
        let signatures =
            methods.filter_map(|it| it.resolve_signature(self.krate, self.subject).ok());
        signatures.into_iter().any(|signature| {
            matches!(signature.result, Type::Local(..))
                && !signature.is_async
                && self.is_guard(&signature.result)
        })
    }

    /// Records the types that the methods both return and take, and that no caller can construct.
    pub(super) fn find_handles(&mut self, members: &[Member]) {
        let methods = members.iter().filter(|member| member.function.receiver.is_some());
        let signatures: Vec<Signature> =
            methods.filter_map(|it| it.resolve_signature(self.krate, self.subject).ok()).collect();
        let returned = self.list_contained_types(signatures.iter().map(|it| &it.result), false);
        let parameters = signatures.iter().flat_map(|it| &it.parameters).map(|it| &it.ty);
        for ty in self.list_contained_types(parameters, false).iter().rev() {
            let can_be_stored = match ty {
                Type::Local(item, _) => {
                    self.krate.items[*item].generics.lifetimes == 0 && ty != self.subject
                }
                _ => ["Key", "Id", "Index", "Handle"].iter().any(|it| ty.name().ends_with(it)),
            };
            // A dependency's key may have a constructor, but its values would not be valid ones.
            let is_constructible = |resolved: ResolvedType| {
                self.get_open_variants(ty).is_some() || !resolved.parts().is_empty()
            };
            if can_be_stored
                && returned.contains(ty)
                && !self.handles.contains(ty)
                && self.find_value_settings(ty).is_none()
                && !(matches!(ty, Type::Local(..))
                    && self.resolve_argument(ty).is_some_and(is_constructible))
            {
                self.handles.push(ty.clone());
            }
        }
    }
}
