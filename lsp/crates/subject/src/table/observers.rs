//! What callers can see of an object through traits and fields, without any of its own methods.

use commute::Role;

use super::members::get_deref_target;
use super::operation::{Access, Effect, Operation};
use super::resolved_type::{DataKind, ResolvedType};
use super::template::RECEIVER;
use super::type_resolver::TypeResolver;
use crate::syntax::{Kind, Type};

const FORMATTING_TRAITS: [(&str, &str); 4] =
    [("Display", ""), ("LowerHex", ":x"), ("Binary", ":b"), ("Debug", ":?")];

fn create_reference(ty: Type) -> Type {
    Type::Reference { is_mutable: false, to: ty.into() }
}

impl TypeResolver<'_> {
    pub(super) fn list_implicit_observers(&self) -> Vec<Operation> {
        let (krate, subject) = (self.krate, self.subject);
        let mut observers = Vec::new();
        for (name, flags) in
            FORMATTING_TRAITS.into_iter().filter(|it| krate.implements(subject, it.0))
        {
            let template = format!("format!(\"{{{flags}}}\", {RECEIVER})");
            let observer = Operation::new(
                name,
                Role::Observer,
                Access::Shared,
                template,
                ResolvedType::String,
            );
            observers.push(Operation { exposes_representation: name == "Debug", ..observer });
        }
        let mut add_observer = |name: &str, access, template: String, ty: &Type| {
            let role =
                if access == Access::Consume { Role::ConsumingObserver } else { Role::Observer };
            let observer = Operation::new(name, role, access, template, self.resolve_result(ty));
            if observer.result.contains_opaque() && self.exposes_representation(ty) {
                observers.extend(self.create_reader_calls(&observer, ty));
            } else if !observer.result.contains_object() {
                // A formula can read a `Copy` field as it calls a method.
                let is_plain_call = observer.template == format!("{RECEIVER}.{name}");
                observers.push(Operation { is_plain_call, ..observer });
            }
        };
        let reference = create_reference(subject.clone());
        if krate.implementations(&reference, "IntoIterator").next().is_some() {
            add_observer("IntoIterator", Access::Shared, format!("(&{RECEIVER})"), &reference);
        }
        if let Some(target) = get_deref_target(krate, subject) {
            add_observer(
                "Deref",
                Access::Shared,
                format!("(&*{RECEIVER})"),
                &create_reference(target),
            );
        }
        for (path, method) in
            [("convert::AsRef", "as_ref"), ("borrow::Borrow", "borrow"), ("convert::Into", "into")]
        {
            let name = path.rsplit(':').next().unwrap_or(path);
            for target in self.list_trait_arguments(name) {
                let callee = format!("std::{path}::<{}>::{method}", self.print(&target));
                match name {
                    "Into" => add_observer(
                        name,
                        Access::Consume,
                        format!("{callee}({RECEIVER})"),
                        &target,
                    ),
                    _ => add_observer(
                        name,
                        Access::Shared,
                        format!("{callee}(&{RECEIVER})"),
                        &create_reference(target),
                    ),
                }
            }
        }
        for (name, ty, _) in
            self.list_fields(subject).into_iter().filter(|it| self.is_exported(it.2))
        {
            match self.resolve_result(&ty).is_copy() {
                true => add_observer(name, Access::Shared, format!("{RECEIVER}.{name}"), &ty),
                false => add_observer(
                    name,
                    Access::Shared,
                    format!("(&{RECEIVER}.{name})"),
                    &create_reference(ty),
                ),
            }
        }
        observers.extend(self.create_variant_observer());
        observers.extend(self.create_equality_observer());
        observers
    }

    /// Returns `X` for each implementation of the trait `name<X>` for the subject.
    pub(super) fn list_trait_arguments(&self, name: &str) -> Vec<Type> {
        let arguments = self.krate.implementations(self.subject, name).filter_map(|mut scope| {
            let block = &self.krate.items[scope.block?];
            let Kind::Impl { of_trait: Some(of_trait), .. } = &block.kind else { return None };
            super::generics::bind_parameters(self.krate, &block.generics, &mut scope);
            Some(self.krate.resolve(of_trait.arguments().first()?, &scope))
        });
        arguments.collect()
    }

    /// If the subject is an enum, returns an observer that matches on it.
    fn create_variant_observer(&self) -> Option<Operation> {
        let resolve_field = |ty: &Type| {
            let is_hidden = ty.any(&|part| part == self.subject) || self.exposes_representation(ty);
            Some(if is_hidden {
                ResolvedType::View(Default::default())
            } else {
                self.resolve_result(ty)
            })
        };
        let data = self
            .resolve_data(self.subject, &resolve_field)
            .filter(|it| it.kind == DataKind::Enum)?;
        let result = ResolvedType::Reference {
            is_mutable: false,
            to: ResolvedType::Data(data.into()).into(),
        };
        Some(Operation::new(
            "match",
            Role::Observer,
            Access::Shared,
            format!("(&{RECEIVER})"),
            result,
        ))
    }

    /// A derived `==` sees the representation, whereas a written one is what the author means.
    pub(super) fn create_equality_observer(&self) -> Option<Operation> {
        let Type::Local(item, _) = self.subject else { return None };
        let Kind::Data { derives, .. } = &self.krate.items[*item].kind else { return None };
        let (role, access) = (Role::ConsumingObserver, Access::Consume);
        self.krate.implements(self.subject, "PartialEq").then(|| Operation {
            effect: Effect::CompareObjects,
            exposes_representation: derives.iter().any(|name| name == "PartialEq"),
            ..Operation::new("==", role, access, RECEIVER.into(), ResolvedType::USIZE)
        })
    }
}
