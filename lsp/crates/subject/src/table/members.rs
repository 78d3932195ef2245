//! The functions that can be called on a type or through it, and their concrete signatures.

use std::sync::LazyLock;

use commute::{Sort, ValueObservability};

use super::generics::{
    bind_parameters, find_implementors, get_bounds, is_open, is_scalar, replace_bounded_types,
};
use crate::source::{Crate, Scope};
use crate::syntax::{self, Function, Item, Kind, Receiver, Type, Visibility};

/// The most used methods of the standard types that a collection dereferences to.
static STANDARD_METHODS: LazyLock<Vec<Item>> = LazyLock::new(|| {
    let text = "
        impl Slice {
            pub fn len(&self) -> usize {}
            pub fn is_empty(&self) -> bool {}
            pub fn first(&self) -> Option<&T> {}
            pub fn last(&self) -> Option<&T> {}
            pub fn get(&self, index: usize) -> Option<&T> {}
            pub fn contains(&self, x: &T) -> bool {}
            pub fn iter(&self) -> impl Iterator<Item = &T> {}
            pub fn swap(&mut self, a: usize, b: usize) {}
            pub fn reverse(&mut self) {}
            pub fn sort(&mut self) {}
        }
        impl Vec {
            pub fn push(&mut self, value: T) {}
            pub fn pop(&mut self) -> Option<T> {}
            pub fn insert(&mut self, index: usize, element: T) {}
            pub fn remove(&mut self, index: usize) -> T {}
            pub fn clear(&mut self) {}
        }";
    syntax::read(text, ra_ap_syntax::Edition::CURRENT)
});

/// Returns what `bound` lets generic code observe of a value.
fn get_observability(bound: &Type) -> ValueObservability {
    match bound.name() {
        "Array" | "Borrow" | "Clone" | "Copy" | "Debug" | "Eq" | "Equivalent" | "Hash"
        | "IntoIterator" | "Iterator" | "PartialEq" | "Send" | "Sized" | "Sync" => {
            ValueObservability::Equality
        }
        "Comparable" | "Ord" | "PartialOrd" | "RangeBounds" => ValueObservability::Order,
        // `?Sized`.
        _ if matches!(bound, Type::Verbatim(_)) => ValueObservability::Equality,
        _ => ValueObservability::Full,
    }
}

/// Returns whether the methods of `of_trait` belong to no pair. Some serve as observers.
pub(crate) fn is_boilerplate(of_trait: &Type) -> bool {
    const TRAITS: [&str; 29] = [
        "Clone",
        "Debug",
        "Display",
        "Drop",
        "PartialEq",
        "PartialOrd",
        "Ord",
        "Hash",
        "Into",
        "TryInto",
        "Serialize",
        "Deserialize",
        "AsRef",
        "AsMut",
        "Borrow",
        "BorrowMut",
        "Deref",
        "DerefMut",
        "IndexMut",
        "Arbitrary",
        "Error",
        "Binary",
        "Octal",
        "LowerHex",
        "UpperHex",
        "Pointer",
        "ToOwned",
        "ToString",
        "Future",
    ];
    TRAITS.contains(&of_trait.name())
}

pub(super) struct Member<'a> {
    pub function: &'a Function,
    /// The item that contains it, unless it is one of the standard library's.
    pub origin: Option<usize>,
    pub of_trait: Option<Type>,
    /// `None` if its block is for another instance of the type.
    scope: Option<Scope>,
}

pub(super) struct Signature {
    /// Without the receiver.
    pub parameters: Vec<Parameter>,
    /// For a function that returns a future, the output of that.
    pub result: Type,
    pub is_async: bool,
    /// Those of the function and of its block, each with the type that it applies to.
    bounds: Vec<(Type, Type)>,
}

pub(super) struct Parameter {
    pub name: String,
    pub ty: Type,
    /// The function does not fix its type, so a literal for it must.
    pub is_generic: bool,
    /// If the implementors of a trait can be passed alike, that trait and all of them.
    pub implementors: Option<(Type, Vec<Type>)>,
}

/// Returns the functions of `ty`: the inherent ones first, then those of traits.
pub(super) fn list_members<'a>(krate: &'a Crate, ty: &Type) -> Vec<Member<'a>> {
    let Type::Local(item, _) = ty else { return Vec::new() };
    let mut members = Vec::new();
    for &block in krate.get_impl_blocks(*item) {
        let Kind::Impl { of_trait, target, functions, .. } = &krate.items[block].kind else {
            continue;
        };
        let scope = krate.enter(block, ty);
        if matches!(target, Type::Reference { .. })
            || of_trait.as_ref().is_some_and(|of_trait| scope.is_none() || is_boilerplate(of_trait))
        {
            continue;
        }
        let of_trait = of_trait.as_ref().zip(scope.as_ref());
        let of_trait = of_trait.map(|(of_trait, scope)| krate.resolve(of_trait, scope));
        let create_member = |function, origin, scope| Member {
            function,
            origin: Some(origin),
            of_trait: of_trait.clone(),
            scope,
        };
        if let Some(Type::Local(definition, arguments)) = &of_trait {
            let Item { kind: Kind::Trait { functions: provided, .. }, visibility, .. } =
                &krate.items[*definition]
            else {
                continue;
            };
            if *visibility < krate.items[*item].visibility {
                continue;
            }
            let mut trait_scope = krate.create_item_scope(*definition, arguments);
            trait_scope.values.insert("Self".into(), ty.clone());
            let inherited =
                provided.iter().filter(|it| functions.iter().all(|own| own.name != it.name));
            members.extend(
                inherited.map(|it| create_member(it, *definition, Some(trait_scope.clone()))),
            );
        }
        members.extend(functions.iter().map(|it| create_member(it, block, scope.clone())));
    }
    members.sort_by_key(|member| member.of_trait.is_some());
    members
}

/// Returns the functions outside the type's own `impl` blocks whose signatures mention `subject`,
/// each with its `Self` type if it has one.
pub(super) fn list_external_functions<'a>(
    krate: &'a Crate,
    subject: &Type,
) -> Vec<(Option<Type>, Member<'a>)> {
    let Type::Local(subject_item, _) = *subject else { return Vec::new() };
    let is_instance = |ty: &&Type| matches!(ty, Type::Local(item, _) if *item == subject_item);
    let mut members = Vec::new();
    let items = krate.items.iter().enumerate();
    for (origin, item) in items.filter(|(origin, _)| krate.mentions_type(*origin, subject_item)) {
        let (functions, of_trait, scope, owner) = match &item.kind {
            Kind::Function(function) => (
                std::slice::from_ref(&**function),
                None,
                Scope::from_module(krate.item_modules[origin]),
                None,
            ),
            Kind::Impl { of_trait, functions, is_derived: false, .. }
                if !of_trait.as_ref().is_some_and(is_boilerplate)
                    && let Some((mut scope, target)) = krate.open(origin)
                    && !is_instance(&&target) =>
            {
                scope.values.insert("Self".into(), target.clone());
                (&functions[..], of_trait.as_ref(), scope, Some(target))
            }
            _ => continue,
        };
        for function in functions {
            let mut scope = scope.clone();
            scope.declare(&function.generics);
            let types = get_written_types(function).map(|ty| krate.resolve(ty, &scope));
            let types: Vec<Type> = owner.iter().cloned().chain(types).collect();
            let instance = types.iter().flat_map(Type::all).find(is_instance);
            if !instance.is_some_and(|instance| scope.unify(instance, subject)) {
                continue;
            }
            let owner = owner.as_ref().map(|owner| {
                bind_parameters(krate, &item.generics, &mut scope);
                krate.resolve(owner, &scope)
            });
            scope.values.extend(owner.clone().map(|owner| ("Self".into(), owner)));
            let of_trait = of_trait.map(|of_trait| krate.resolve(of_trait, &scope));
            members.push((
                owner,
                Member { function, origin: Some(origin), of_trait, scope: Some(scope) },
            ));
        }
    }
    members
}

/// Returns the item of `subject`, and those whose functions can build or observe one.
pub(super) fn list_root_items(krate: &Crate, subject: &Type) -> Vec<usize> {
    let Type::Local(item, _) = *subject else { return Vec::new() };
    let functions = list_external_functions(krate, subject).into_iter().map(|(_, member)| member);
    let exported = functions.filter(|member| member.is_visible(Visibility::Restricted));
    [item].into_iter().chain(exported.filter_map(|member| member.origin)).collect()
}

fn get_written_types(function: &Function) -> impl Iterator<Item = &Type> {
    function.parameters.iter().map(|(_, ty)| ty).chain([&function.result])
}

pub(super) fn get_deref_target(krate: &Crate, ty: &Type) -> Option<Type> {
    krate.get_associated_type(&krate.implementations(ty, "Deref").next()?, "Target")
}

/// Returns the methods that `ty` has through `Deref` and `DerefMut`.
pub(super) fn list_deref_members<'a>(krate: &'a Crate, ty: &Type) -> Vec<Member<'a>> {
    let list_standard = |block_count: usize, item: &Type| {
        let mut scope = Scope::default();
        scope.values.insert("T".into(), item.clone());
        let functions = STANDARD_METHODS[..block_count].iter().flat_map(Item::get_functions);
        let scope = Some(scope);
        functions
            .map(|function| Member { function, origin: None, of_trait: None, scope: scope.clone() })
            .collect()
    };
    let mut members: Vec<Member> = match &get_deref_target(krate, ty) {
        Some(Type::Slice(item)) => list_standard(1, item),
        Some(vec) if let ("Vec", [item]) = (vec.name(), vec.arguments()) => list_standard(2, item),
        Some(other) => list_members(krate, other),
        None => Vec::new(),
    };
    let is_mutable = krate.implements(ty, "DerefMut");
    members.retain(|member| {
        let receiver = member.function.receiver;
        (receiver == Some(Receiver::Shared) || (is_mutable && receiver == Some(Receiver::Mutable)))
            && member.is_visible(Visibility::Restricted)
    });
    members
}

/// Returns the output of `ty`, if that is a future.
fn get_future_output(krate: &Crate, ty: &Type) -> Option<Type> {
    match (ty, ty.name(), ty.arguments()) {
        (Type::Bounded(bounds), ..) => {
            bounds.iter().find(|bound| bound.name() == "Future")?.get_binding("Output").cloned()
        }
        (Type::Local(..), ..) => {
            krate.get_associated_type(&krate.implementations(ty, "Future").next()?, "Output")
        }
        (_, "Pin" | "Box", [inner]) => get_future_output(krate, inner),
        (_, "BoxFuture" | "LocalBoxFuture" | "Ready", [output]) => Some(output.clone()),
        _ => None,
    }
}

/// Returns the type behind any references and owning pointers.
pub(super) fn strip_pointers(ty: &Type) -> &Type {
    match (ty, ty.name(), ty.arguments()) {
        (Type::Reference { to, .. }, ..) => strip_pointers(to),
        (_, "Box" | "Rc" | "Arc", [target]) => strip_pointers(target),
        _ => ty,
    }
}

impl Member<'_> {
    pub(super) fn name(&self) -> &str {
        &self.function.name
    }

    /// Returns whether code outside the module, which sees `min_visibility`, is meant to call it.
    pub(super) fn is_visible(&self, min_visibility: Visibility) -> bool {
        (self.of_trait.is_some() || self.function.visibility >= min_visibility)
            && !self.function.is_hidden
            && !self.name().starts_with('_')
    }

    /// Returns the signature with all generic parameters chosen, or why the function is skipped.
    pub(super) fn resolve_signature(
        &self,
        krate: &Crate,
        subject: &Type,
    ) -> Result<Signature, &'static str> {
        let function = self.function;
        if function.is_unsafe {
            return Err("is unsafe to call with random arguments");
        } else if function.receiver == Some(Receiver::Other) {
            return Err("takes `self` behind a smart pointer");
        }
        let mut scope = self.scope.clone().ok_or("belongs to another instance of the type")?;
        scope.declare(&function.generics);
        let open_scope = scope.clone();
        let open_types: Vec<Type> =
            get_written_types(function).map(|ty| krate.resolve(ty, &scope)).collect();
        // A second instance, as in `append<S2>(other: &mut Map<K, V, S2>)`, is of the same type.
        for ty in open_types.iter().flat_map(Type::all).filter(|ty| matches!(ty, Type::Local(..))) {
            let mut unified = scope.clone();
            if unified.unify(ty, subject) {
                scope = unified;
            }
        }
        if let Some(block) = scope.block {
            bind_parameters(krate, &krate.items[block].generics, &mut scope);
        }
        self.bind_closure_results(krate, &mut scope);
        bind_parameters(krate, &function.generics, &mut scope);
        let is_trait_generic = self.of_trait.as_ref().is_some_and(|it| !it.arguments().is_empty());
        let parameters = function.parameters.iter().enumerate().map(|(index, (name, ty))| {
            let is_unfixed = |part: &Type| matches!(part, Type::Variable(_) | Type::Bounded(_));
            Parameter {
                name: name.clone(),
                ty: replace_bounded_types(krate, &krate.resolve(ty, &scope)),
                is_generic: is_trait_generic || open_types[index].any(&is_unfixed),
                implementors: self.list_implementors(
                    krate,
                    subject,
                    &open_types,
                    index,
                    &open_scope,
                ),
            }
        });
        let block_bounds =
            scope.block.iter().flat_map(|&block| &krate.items[block].generics.bounds);
        let bounds = block_bounds.chain(&function.generics.bounds);
        let result = krate.resolve(&function.result, &scope);
        let output = get_future_output(krate, &result).filter(|_| !function.is_async);
        Ok(Signature {
            parameters: parameters.collect(),
            is_async: function.is_async || output.is_some(),
            result: output.unwrap_or(result),
            bounds: bounds.map(|(ty, bound)| (krate.resolve(ty, &scope), bound.clone())).collect(),
        })
    }

    /// In `with<R>(&self, f: impl FnOnce(&V) -> R) -> R`, binds `R` to `V` if that is a scalar, so
    /// that `f` can be the identity. For another `V` it binds `R` to `()`, and `f` records it.
    fn bind_closure_results(&self, krate: &Crate, scope: &mut Scope) {
        let generics = &self.function.generics;
        let parameter_types = self.function.parameters.iter().map(|(_, ty)| ty);
        let types = parameter_types.clone().chain(generics.bounds.iter().map(|(_, bound)| bound));
        let types: Vec<Type> = types.map(|ty| krate.resolve(ty, scope)).collect();
        for ty in types.iter().flat_map(Type::all) {
            if let Type::Function(parameters, result) = ty
                && let Type::Variable(name) = &**result
                && !parameters.is_empty()
                && !parameters.iter().any(is_open)
                && get_bounds(krate, result, generics, scope).is_empty()
            {
                let value = match &parameters[..] {
                    [Type::Reference { is_mutable: false, to }] if is_scalar(to) => (**to).clone(),
                    [parameter] if is_scalar(parameter) => parameter.clone(),
                    _ => Type::UNIT,
                };
                scope.values.insert(name.clone(), value);
            }
        }
    }

    /// Returns the trait that bounds the parameter at `index`, and its implementors, if there are
    /// several and nothing else in the signature depends on the choice.
    fn list_implementors(
        &self,
        krate: &Crate,
        subject: &Type,
        open_types: &[Type],
        index: usize,
        scope: &Scope,
    ) -> Option<(Type, Vec<Type>)> {
        let bounds = match strip_pointers(&open_types[index]) {
            Type::Bounded(bounds) => bounds.clone(),
            variable @ Type::Variable(name) => {
                let types = get_written_types(self.function).flat_map(Type::all);
                let is_mention =
                    |ty: &&Type| matches!(ty, Type::Path { path, .. } if path[0] == *name);
                (types.filter(is_mention).count() == 1).then_some(())?;
                get_bounds(krate, variable, &self.function.generics, scope)
            }
            _ => return None,
        };
        let implementors = find_implementors(krate, &bounds, 0);
        // A trait for keys has the key type among its implementors, and formulas compare those.
        let is_key = |ty: &Type| is_scalar(ty) || subject.arguments().contains(ty);
        let bound = bounds.into_iter().find(|bound| !super::generics::is_standard(bound))?;
        (implementors.len() > 1 && !implementors.iter().any(is_key))
            .then_some((bound, implementors))
    }

    /// Returns the types of its parameters and result, with all generic parameters left open.
    pub(super) fn get_open_types(&self, krate: &Crate) -> Vec<Type> {
        let Some((mut scope, _)) = self.origin.and_then(|block| krate.open(block)) else {
            return Vec::new();
        };
        scope.declare(&self.function.generics);
        get_written_types(self.function).map(|ty| krate.resolve(ty, &scope)).collect()
    }

    /// Returns what its bounds let it observe of each integer type that instantiates a parameter.
    pub(super) fn get_value_observability(
        &self,
        krate: &Crate,
        subject: &Type,
        signature: &Signature,
    ) -> Vec<(Sort, ValueObservability)> {
        let Some(block) = self.scope.as_ref().and_then(|scope| scope.block) else {
            return Vec::new();
        };
        let is_named =
            |ty: &Type| krate.items[block].contents.names.iter().any(|name| name == ty.name());
        let entries = subject.all().into_iter().filter(|ty| !is_named(ty)).filter_map(|ty| {
            let bounds = signature.bounds.iter().filter(|(other, _)| other.any(&|part| part == ty));
            let observability = bounds.map(|(_, bound)| get_observability(bound)).max();
            let int = ty.int_sort().filter(|int| !int.is_size)?;
            Some((Sort::Int(int), observability.unwrap_or(ValueObservability::Equality)))
        });
        entries.collect()
    }
}
