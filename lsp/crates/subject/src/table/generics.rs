//! Chooses types for generic parameters.
//!
//! A parameter takes its default, or a type that its bounds call for, or else an integer. A bound
//! on a trait outside the standard library is met by one of the crate's implementors of it.

use crate::source::{Crate, Scope};
use crate::syntax::{Generics, Kind, Type};

/// Different parameters get different types, so that keys are never compared with values.
const INTEGERS: [&str; 6] = ["u32", "i64", "u64", "i32", "u16", "i16"];
/// The types to try, in order, if an instance does not compile with integers.
pub(super) const FALLBACKS: [&str; 2] = ["String", "f64"];
const DEFAULT_LENGTH: &str = "4";
/// How many implementors may be nested in each other.
const MAX_IMPLEMENTOR_DEPTH: usize = 2;

fn create_type(path: &str) -> Type {
    Type::named(path, Vec::new())
}

/// Returns whether `ty` contains a generic parameter that has no value.
pub(super) fn is_open(ty: &Type) -> bool {
    ty.any(&|part| matches!(part, Type::Variable(_)))
}

pub(super) fn is_standard(ty: &Type) -> bool {
    matches!(ty, Type::Path { path, .. } if path.len() == 1 || path[0] == "std")
}

pub(super) fn is_scalar(ty: &Type) -> bool {
    ty.int_sort().is_some() || ["String", "char", "bool", "f32", "f64"].contains(&ty.name())
}

/// Returns the type `item` with `given_arguments`, and chosen arguments after those.
/// `failure_count` is the number of earlier instances that did not compile.
pub(super) fn instantiate(
    krate: &Crate,
    item: usize,
    given_arguments: &[Type],
    failure_count: usize,
) -> Type {
    let generics = &krate.items[item].generics;
    let mut arguments = given_arguments.to_vec();
    for (index, parameter) in generics.parameters.iter().enumerate().skip(arguments.len()) {
        let scope = krate.create_item_scope(item, &arguments);
        let mut bounds =
            get_bounds(krate, &Type::Variable(parameter.name.clone()), generics, &scope);
        // The arguments that the inherent `impl` blocks have at `index`.
        let mut block_arguments = Vec::new();
        for &block in krate.get_impl_blocks(item) {
            if let Kind::Impl { of_trait: None, .. } = krate.items[block].kind
                && let Some((scope, Type::Local(_, arguments))) = krate.open(block)
                && let Some(argument) = arguments.get(index)
            {
                bounds.extend(get_bounds(krate, argument, &krate.items[block].generics, &scope));
                block_arguments.push(argument.clone());
            }
        }
        let fallback = match failure_count.checked_sub(1) {
            Some(fallback_index) => FALLBACKS[fallback_index],
            None => INTEGERS[index % INTEGERS.len()],
        };
        arguments.push(match (&parameter.default, &parameter.constant, block_arguments.first()) {
            (_, _, Some(fixed)) if !block_arguments.iter().any(is_open) => fixed.clone(),
            (Some(default), ..) => krate.resolve(default, &scope),
            (_, Some(ty), _) => create_constant(ty, DEFAULT_LENGTH),
            _ => {
                let implementors = find_implementors(krate, &bounds, 0);
                find_standard_type(krate, &bounds, false)
                    .or_else(|| implementors.get(failure_count).or(implementors.first()).cloned())
                    .filter(|ty| !is_open(ty))
                    .unwrap_or_else(|| create_type(fallback))
            }
        });
    }
    Type::Local(item, arguments)
}

fn create_constant(ty: &str, length: &str) -> Type {
    Type::Verbatim(if ty == "bool" { "false" } else { length }.into())
}

/// Returns the resolved bounds that `generics` puts on `bounded_type`.
pub(super) fn get_bounds(
    krate: &Crate,
    bounded_type: &Type,
    generics: &Generics,
    scope: &Scope,
) -> Vec<Type> {
    let bounds = generics.bounds.iter().filter(|(ty, _)| krate.resolve(ty, scope) == *bounded_type);
    bounds.map(|(_, bound)| krate.resolve(bound, scope)).collect()
}

/// Gives a value to each parameter of `generics` that has none in `scope`.
pub(super) fn bind_parameters(krate: &Crate, generics: &Generics, scope: &mut Scope) {
    bind_parameters_at(krate, generics, scope, 0);
}

fn bind_parameters_at(krate: &Crate, generics: &Generics, scope: &mut Scope, depth: usize) {
    // `I: IntoIterator<Item = T>` has to wait for `T`, and `T` for any bound that decides it.
    for pass in 0..4 {
        for parameter in &generics.parameters {
            let variable = Type::Variable(parameter.name.clone());
            if scope.values.get(&parameter.name) != Some(&variable) {
                continue;
            }
            let borrowed_from = generics.bounds.iter().find_map(|(ty, bound)| {
                let bound = krate.resolve(bound, scope);
                (bound.name() == "Borrow" && bound.arguments() == [variable.clone()])
                    .then(|| krate.resolve(ty, scope))
            });
            let bounds = get_bounds(krate, &variable, generics, scope);
            let candidate = borrowed_from.or_else(|| find_argument_type(krate, &bounds, depth));
            let value = match (&parameter.constant, candidate) {
                (Some(ty), _) => create_constant(ty, "2"),
                (_, Some(value)) if !is_open(&value) || pass == 3 => value,
                (_, None) if pass > 0 => create_type(INTEGERS[0]),
                _ => continue,
            };
            scope.values.insert(parameter.name.clone(), value);
        }
    }
}

/// Replaces each `impl Trait` and `dyn Trait` in the type of an argument.
pub(super) fn replace_bounded_types(krate: &Crate, ty: &Type) -> Type {
    match ty {
        Type::Bounded(bounds) => {
            find_argument_type(krate, bounds, 0).unwrap_or_else(|| create_type(INTEGERS[0]))
        }
        Type::Reference { is_mutable, to } => {
            Type::Reference { is_mutable: *is_mutable, to: replace_bounded_types(krate, to).into() }
        }
        Type::Path { path, arguments, .. } if let [inner @ Type::Bounded(_)] = &arguments[..] => {
            Type::named(&path.join("::"), vec![replace_bounded_types(krate, inner)])
        }
        _ => ty.clone(),
    }
}

fn find_argument_type(krate: &Crate, bounds: &[Type], depth: usize) -> Option<Type> {
    find_standard_type(krate, bounds, true)
        .or_else(|| find_implementors(krate, bounds, depth).into_iter().next())
}

/// Returns a type of the standard library that `bounds` call for, if an integer does not meet them.
/// For an argument, a writer stays a bound, since each call gets a buffer of its own.
fn find_standard_type(krate: &Crate, bounds: &[Type], is_argument: bool) -> Option<Type> {
    let create_vec = |item: Type| Type::named("Vec", vec![item]);
    let get_binding = |binding: Option<&Type>| {
        replace_bounded_types(krate, binding.unwrap_or(&create_type(INTEGERS[0])))
    };
    bounds.iter().find_map(|bound| {
        let name = krate.name_of(bound);
        let argument = bound.arguments().first().map(|ty| replace_bounded_types(krate, ty));
        Some(match (name, argument) {
            _ if matches!(bound, Type::Function(..)) => bound.clone(),
            ("BuildHasher", _) => create_type("std::collections::hash_map::RandomState"),
            ("Hasher", _) => create_type("std::collections::hash_map::DefaultHasher"),
            ("Array", _) => Type::Array(
                [create_type(INTEGERS[0]), Type::Verbatim(DEFAULT_LENGTH.into())].into(),
            ),
            ("Float" | "FloatCore" | "Real", _) => create_type("f64"),
            ("SliceIndex", _) => create_type("usize"),
            ("ToSocketAddrs", _) => create_type("std::net::SocketAddr"),
            ("Write", _) if is_standard(bound) => match is_argument {
                true => Type::Bounded(vec![bound.clone()]),
                false if is_text_writer(bound) => create_type("String"),
                false => create_vec(create_type("u8")),
            },
            ("Read" | "BufRead", _) if is_standard(bound) => {
                Type::named("std::io::Cursor", vec![create_vec(create_type("u8"))])
            }
            ("Future" | "IntoFuture", _) => {
                Type::named("std::future::Ready", vec![get_binding(bound.get_binding("Output"))])
            }
            ("IntoIterator", _) => create_vec(get_binding(bound.get_binding("Item"))),
            ("Iterator" | "ExactSizeIterator" | "DoubleEndedIterator", _) => {
                Type::named("std::vec::IntoIter", vec![get_binding(bound.get_binding("Item"))])
            }
            ("Extend" | "FromIterator", Some(item)) => create_vec(item),
            ("AsRef" | "Borrow", Some(Type::Slice(item))) => create_vec(*item),
            ("AsRef" | "Borrow", Some(ty)) if ["str", "OsStr"].contains(&ty.name()) => {
                create_type("String")
            }
            ("AsRef" | "Borrow", Some(ty)) if ty.name() == "Path" => {
                create_type("std::path::PathBuf")
            }
            ("Into" | "TryInto" | "Borrow" | "AsRef" | "Equivalent" | "Comparable", Some(ty))
                if is_argument =>
            {
                ty
            }
            (_, end) if name.contains("Range") && is_argument => {
                Type::named("std::ops::Range", vec![end.unwrap_or_else(|| create_type("usize"))])
            }
            _ => return None,
        })
    })
}

/// Tells `fmt::Write` from `io::Write`.
pub(super) fn is_text_writer(bound: &Type) -> bool {
    matches!(bound, Type::Path { path, .. } if path.iter().any(|segment| segment == "fmt"))
}

/// Returns the types for which the crate implements all those of `bounds` that are not standard
/// traits: integers first, then other scalars, then the rest in source order.
pub(super) fn find_implementors(krate: &Crate, bounds: &[Type], depth: usize) -> Vec<Type> {
    let custom_bounds = bounds.iter().filter(|bound| {
        matches!(bound, Type::Local(..) | Type::Path { .. })
            && !is_standard(bound)
            && depth <= MAX_IMPLEMENTOR_DEPTH
    });
    let mut candidate_lists = custom_bounds.filter_map(|bound| list_targets(krate, bound, depth));
    let mut implementors = candidate_lists.next().unwrap_or_default();
    for candidates in candidate_lists {
        implementors.retain(|implementor| candidates.contains(implementor));
    }
    implementors.sort_by_key(|ty| {
        let rank = INTEGERS.iter().position(|name| ty.name() == *name);
        (rank.unwrap_or(INTEGERS.len()), !is_scalar(ty))
    });
    implementors
}

/// Returns the types of the `impl` blocks of `bound`, or `None` if these do not restrict the type.
fn list_targets(krate: &Crate, bound: &Type, depth: usize) -> Option<Vec<Type>> {
    let mut targets = Vec::new();
    for (block, item) in krate.items.iter().enumerate() {
        let Kind::Impl { of_trait: Some(of_trait), .. } = &item.kind else { continue };
        if of_trait.name() != krate.name_of(bound) {
            continue;
        }
        let (mut scope, target) = krate.open(block)?;
        if let Type::Variable(_) = target {
            let bounds = get_bounds(krate, &target, &item.generics, &scope);
            let implementors = find_implementors(krate, &bounds, depth + 1);
            if implementors.is_empty() {
                return None;
            }
            targets.extend(implementors);
            continue;
        }
        let of_trait = krate.resolve(of_trait, &scope);
        let mut arguments = of_trait.arguments().iter().zip(bound.arguments());
        if arguments.all(|(pattern, actual)| is_open(actual) || scope.unify(pattern, actual)) {
            bind_parameters_at(krate, &item.generics, &mut scope, depth + 1);
            targets.push(krate.resolve(&target, &scope));
        }
    }
    targets.retain(|ty| !is_open(ty) && !ty.any(&|part| matches!(part, Type::Bounded(_))));
    // The implementors of a dependency's trait may all be in that dependency.
    (matches!(bound, Type::Local(..)) || !targets.is_empty()).then_some(targets)
}
