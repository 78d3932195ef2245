//! Classifies types: the rules that arguments and results share.
//!
//! `arguments` adds how values are constructed, and `results` how they are observed. A wrong
//! classification can only cause a compile error in the driver.

use std::collections::VecDeque;

use super::Environment;
use super::generics::is_standard;
use super::members::{Member, Signature, list_members};
use super::resolved_type::{Data, DataKind, NamedType, ResolvedType, SequenceKind, Variant};
use crate::rust::turbofish;
use crate::source::{Crate, Scope, TypeSettings};
use crate::syntax::{self, Kind, Type, Visibility};

/// How deep user-defined types may be nested in one value.
pub(super) const MAX_DEPTH: usize = 4;
const MAX_ARRAY_LENGTH: usize = 4096;
const SETS: [&str; 5] = ["VecDeque", "LinkedList", "HashSet", "BTreeSet", "BinaryHeap"];
const MAPS: [&str; 2] = ["HashMap", "BTreeMap"];
pub(super) const MUTABLE_GUARDS: [&str; 3] = ["RefMut", "MutexGuard", "RwLockWriteGuard"];
const SHARED_GUARDS: [&str; 3] = ["Ref", "RwLockReadGuard", "Cow"];

/// Classifies a type inside another. `None` means that it is unsupported.
pub(super) type PartResolver<'a> = &'a dyn Fn(&Type) -> Option<ResolvedType>;

pub(super) struct TypeResolver<'a> {
    pub krate: &'a Crate,
    pub subject: &'a Type,
    /// The module that contains the generated code.
    pub module: usize,
    pub handles: Vec<Type>,
    /// The visibility that an item needs in order to count as part of the subject's interface.
    pub min_visibility: Visibility,
    pub settings: &'a TypeSettings,
    pub environment: &'a Environment,
}

impl<'a> TypeResolver<'a> {
    pub(super) fn print(&self, ty: &Type) -> String {
        self.krate.print(ty, self.module)
    }

    /// Returns `ty` without `'static`, as a message or a closure's parameter has it.
    pub(super) fn print_with_elided_lifetimes(&self, ty: &Type) -> String {
        self.print(ty).replace("&'static ", "&").replace("'static", "'_")
    }

    /// Returns `ty` as the start of a path in an expression.
    pub(super) fn print_owner(&self, ty: &Type) -> String {
        let text = self.print(ty);
        let has_only_defaults = !ty.arguments().is_empty() && !text.contains('<');
        match ty {
            Type::Local(..) | Type::Path { .. } if !has_only_defaults => turbofish(&text),
            _ => format!("<{text}>"),
        }
    }

    /// Returns the `use` path of the member's trait, unless that is in scope already.
    pub(super) fn get_trait_import(&self, member: &Member) -> Option<String> {
        let of_trait = member.of_trait.as_ref()?;
        let text = self.print(of_trait);
        match text.split('<').next()? {
            "FromIterator" => Some("std::iter::FromIterator".into()),
            "TryFrom" => Some("std::convert::TryFrom".into()),
            path => path.contains("::").then(|| path.into()),
        }
    }

    /// Returns whether code outside the type's module can use a field or function.
    pub(super) fn is_exported(&self, visibility: Visibility) -> bool {
        visibility >= self.min_visibility.max(Visibility::Restricted)
    }

    /// Returns the safe functions of `ty` that code outside its module can call.
    pub(super) fn list_exported_members(&self, ty: &Type) -> Vec<(Member<'a>, Signature)> {
        let min_visibility = self.min_visibility.max(Visibility::Restricted);
        let members = list_members(self.krate, ty).into_iter();
        members
            .filter(|member| member.is_visible(min_visibility) && !is_unchecked(member.name()))
            .filter_map(|member| {
                let signature = member.resolve_signature(self.krate, ty).ok()?;
                Some((member, signature))
            })
            .collect()
    }

    /// Returns the paths of the exported associated constants of `ty` that have that type.
    pub(super) fn list_constants(&self, ty: &Type) -> Vec<String> {
        let Type::Local(item, _) = ty else { return Vec::new() };
        let mut paths = Vec::new();
        for &block in self.krate.get_impl_blocks(*item) {
            if let Kind::Impl { constant_declarations, .. } = &self.krate.items[block].kind
                && let Some(scope) = self.krate.enter(block, ty)
            {
                let constants = constant_declarations.iter().filter(|constant| {
                    self.is_exported(constant.visibility)
                        && self.krate.resolve(&constant.ty, &scope) == *ty
                });
                paths.extend(constants.map(|it| format!("{}::{}", self.print_owner(ty), it.name)));
            }
        }
        paths
    }

    /// Returns the name, type and visibility of each field of the struct `ty`.
    pub(super) fn list_fields(&self, ty: &Type) -> Vec<(&'a str, Type, Visibility)> {
        let Type::Local(item, arguments) = ty else { return Vec::new() };
        let Kind::Data { variants, .. } = &self.krate.items[*item].kind else { return Vec::new() };
        let scope = self.krate.create_item_scope(*item, arguments);
        let fields = variants.iter().filter(|it| it.name.is_empty()).flat_map(|it| &it.fields);
        fields.map(|it| (&*it.name, self.krate.resolve(&it.ty, &scope), it.visibility)).collect()
    }

    /// Returns, for each field of the enum `ty`, a pattern that binds it to `binding`, and its type.
    pub(super) fn list_payloads(&self, ty: &Type, binding: &str) -> Vec<(String, Type)> {
        let Type::Local(item, arguments) = ty else { return Vec::new() };
        let (scope, path) = (
            self.krate.create_item_scope(*item, arguments),
            self.krate.get_item_path(*item, self.module),
        );
        let variants = self.get_open_variants(ty).into_iter().flatten();
        let mut payloads = Vec::new();
        for variant in variants.filter(|variant| !variant.name.is_empty()) {
            for field in &variant.fields {
                let pattern = match (variant.bracket, variant.fields.len()) {
                    (Some('('), 1) => format!("{path}::{}({binding})", variant.name),
                    _ => format!("{path}::{} {{ {}: {binding}, .. }}", variant.name, field.name),
                };
                payloads.push((pattern, self.krate.resolve(&field.ty, &scope)));
            }
        }
        payloads
    }

    /// Returns the variants of an enum, or of a struct whose fields are as visible as it is.
    pub(super) fn get_open_variants(&self, ty: &Type) -> Option<&'a [syntax::Variant]> {
        let Type::Local(item, _) = ty else { return None };
        let item = &self.krate.items[*item];
        let Kind::Data { variants, .. } = &item.kind else { return None };
        let is_open = |variant: &syntax::Variant| {
            !variant.name.is_empty()
                || variant.fields.iter().all(|field| field.visibility >= item.visibility)
        };
        (!variants.is_empty() && variants.iter().all(is_open)).then_some(variants)
    }

    /// Returns `types` and all types inside them, including those of visible fields. If
    /// `includes_private_fields`, it follows all fields, except those of the subject.
    pub(super) fn list_contained_types<'t>(
        &self,
        types: impl IntoIterator<Item = &'t Type>,
        includes_private_fields: bool,
    ) -> Vec<Type> {
        const MAX_TYPE_COUNT: usize = 256;
        let mut pending: VecDeque<Type> = types.into_iter().cloned().collect();
        let mut contained = Vec::new();
        while let Some(ty) = pending.pop_front().filter(|_| contained.len() < MAX_TYPE_COUNT) {
            if contained.contains(&ty) {
                continue;
            }
            pending.extend(ty.parts().into_iter().cloned());
            if let Type::Local(item, arguments) = &ty
                && let Kind::Data { variants, .. } = &self.krate.items[*item].kind
                && ty != *self.subject
                && (includes_private_fields || self.get_open_variants(&ty).is_some())
            {
                let scope = self.krate.create_item_scope(*item, arguments);
                let fields = variants.iter().flat_map(|variant| &variant.fields);
                pending.extend(fields.map(|field| self.krate.resolve(&field.ty, &scope)));
            }
            contained.push(ty);
        }
        contained
    }

    /// Classifies the types that arguments and results treat alike. The outer `None` means that
    /// `ty` is none of those.
    pub(super) fn resolve_builtin(
        &self,
        ty: &Type,
        resolve_part: PartResolver,
    ) -> Option<Option<ResolvedType>> {
        let resolve_boxed = |ty: &Type| resolve_part(ty).map(Box::new);
        let resolve_sequence =
            |item: &Type, kind| Some(ResolvedType::from_item(resolve_part(item)?, kind));
        let create_collection = |is_map| SequenceKind::Collection {
            type_text: self.print(ty),
            is_map,
            is_hashed: ty.name().contains("Hash"),
        };
        let has_segment =
            |name| matches!(ty, Type::Path { path, .. } if path.iter().any(|it| it == name));
        // Crates alias the standard hash containers with other hashers.
        let name = match ty.name() {
            "FxHashMap" | "FnvHashMap" | "AHashMap" => "HashMap",
            "FxHashSet" | "FnvHashSet" | "AHashSet" => "HashSet",
            name => name,
        };
        Some(match (ty, name, ty.arguments()) {
            _ if ty == self.subject => Some(ResolvedType::Object(self.describe(ty).into())),
            _ if self.handles.contains(ty) => {
                let identity = self.create_identity_view(ty).map(Into::into);
                Some(ResolvedType::Handle(NamedType { identity, ..self.describe(ty) }.into()))
            }
            (Type::Reference { is_mutable, to }, ..) => {
                resolve_boxed(to).map(|to| ResolvedType::Reference { is_mutable: *is_mutable, to })
            }
            (Type::Tuple(fields), ..) => {
                fields.iter().map(resolve_part).collect::<Option<_>>().map(ResolvedType::Tuple)
            }
            (Type::Slice(item), ..) => resolve_sequence(item, SequenceKind::Slice),
            (Type::Array(parts), ..) => {
                let length = self.print(&parts[1]).parse().ok();
                length
                    .filter(|&length| length <= MAX_ARRAY_LENGTH)
                    .and_then(|length| resolve_sequence(&parts[0], SequenceKind::Array(length)))
            }
            (_, name, [to]) if MUTABLE_GUARDS.contains(&name) || SHARED_GUARDS.contains(&name) => {
                resolve_boxed(to).map(|to| ResolvedType::Pointer { constructor: None, to })
            }
            (_, name, [item, ..]) if SETS.contains(&name) => {
                resolve_sequence(item, create_collection(false))
            }
            (_, name, [key, value, ..]) if MAPS.contains(&name) => {
                let entry = Type::Tuple(vec![key.clone(), value.clone()]);
                resolve_sequence(&entry, create_collection(true))
            }
            (_, "Result", [ok, error]) => resolve_part(ok)
                .zip(resolve_part(error))
                .map(|parts| ResolvedType::Result(Box::new(parts.into()))),
            // An alias such as `io::Result` or `fmt::Result`.
            (_, "Result", arguments) => resolve_part(arguments.first().unwrap_or(&Type::UNIT))
                .zip(resolve_part(&Type::Verbatim("_".into())))
                .map(|parts| ResolvedType::Result(Box::new(parts.into()))),
            _ if !is_standard(ty) => return None,
            (_, "bool", _) => Some(ResolvedType::Bool),
            (_, "char", _) => Some(ResolvedType::Char),
            (_, "f32", _) => Some(ResolvedType::Float { bits: 32 }),
            (_, "f64", _) => Some(ResolvedType::Float { bits: 64 }),
            (_, "String", _) => Some(ResolvedType::String),
            (_, "str", _) => Some(ResolvedType::Str),
            (_, "Option", [some]) => resolve_boxed(some).map(ResolvedType::Option),
            (_, "Range" | "RangeInclusive", [end])
                if !has_segment("collections") && !has_segment("range") =>
            {
                let is_inclusive = name != "Range";
                resolve_boxed(end).map(|end| ResolvedType::Range { end, is_inclusive })
            }
            (_, "Box", [inner @ Type::Bounded(_)]) => resolve_part(inner),
            (Type::Path { path, .. }, "Box" | "Rc" | "Arc", [to]) => resolve_boxed(to)
                .map(|to| ResolvedType::Pointer { constructor: Some(path.join("::")), to }),
            (_, "Vec", [item]) => resolve_sequence(item, SequenceKind::Vec),
            _ if let Some(int) = ty.int_sort() => Some(ResolvedType::Int(int)),
            _ => return self.resolve_standard_data(ty, resolve_part).map(Some),
        })
    }

    pub(super) fn describe(&self, ty: &Type) -> NamedType {
        let has = |name| self.krate.implements(ty, name);
        match ty {
            Type::Local(..) => NamedType {
                is_copy: has("Copy"),
                is_clone: has("Clone"),
                is_comparable: has("PartialEq"),
                is_debug: has("Debug"),
                ..NamedType::new(self.print(ty))
            },
            _ => NamedType::new(self.print(ty)),
        }
    }

    /// Classifies a struct or enum by its fields, without the variants that are unsupported.
    pub(super) fn resolve_data(&self, ty: &Type, resolve_part: PartResolver) -> Option<Data> {
        let Type::Local(item, arguments) = ty else { return None };
        let scope = self.krate.create_item_scope(*item, arguments);
        let (path, declared) =
            (self.krate.get_item_path(*item, self.module), self.get_open_variants(ty)?);
        let variants = declared.iter().filter_map(|variant| {
            let fields = variant.fields.iter().map(|field| {
                Some((field.name.clone(), resolve_part(&self.krate.resolve(&field.ty, &scope))?))
            });
            Some(Variant {
                path: format!("{path}::{}", variant.name).trim_end_matches(':').into(),
                bracket: variant.bracket,
                fields: fields.collect::<Option<_>>()?,
                template: None,
                is_generic: false,
            })
        });
        let kind = if declared[0].name.is_empty() { DataKind::Struct } else { DataKind::Enum };
        let data = Data { ty: self.describe(ty), variants: variants.collect(), kind };
        (!data.variants.is_empty()).then_some(data)
    }

    /// If a dependency defines `ty`, calls `resolve` with a resolver for that crate and the type
    /// as that crate knows it.
    pub(super) fn resolve_in_dependency(
        &self,
        ty: &Type,
        resolve: impl Fn(&TypeResolver, &Type) -> Option<ResolvedType>,
    ) -> Option<ResolvedType> {
        let Type::Path { path, arguments, .. } = ty else { return None };
        // An item index has no meaning in another crate.
        if is_standard(ty) || ty.any(&|part| matches!(part, Type::Local(..))) {
            return None;
        }
        let krate = self.krate.get_dependency(&path[0])?;
        let inner_path = format!("crate::{}", path[1..].join("::"));
        let inner_type =
            krate.resolve(&Type::named(&inner_path, arguments.clone()), &Scope::from_module(0));
        let resolver = TypeResolver {
            krate,
            subject: &Type::Pointer,
            module: 0,
            handles: Vec::new(),
            min_visibility: Visibility::Public,
            ..*self
        };
        resolve(&resolver, &inner_type)
    }
}

/// Returns whether the name of a function says that it trusts its caller with an invariant.
pub(super) fn is_unchecked(name: &str) -> bool {
    name.split('_').any(|word| ["unchecked", "raw"].contains(&word))
}
