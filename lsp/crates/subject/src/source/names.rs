//! Name resolution: resolves written types to items, and prints resolved types as paths.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Crate, Module};
use crate::syntax::{Generics, Import, Kind, Type, Visibility};

/// How many aliases, defaults and associated types are followed within each other.
const MAX_DEPTH: usize = 16;

/// Where a type is written, and what its generic parameters stand for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub module: usize,
    /// `Self` is among them.
    pub values: FxHashMap<String, Type>,
    /// The `impl` block whose associated types `Self::Name` means.
    pub block: Option<usize>,
}

#[derive(Clone, PartialEq)]
enum Resolution {
    Item(usize),
    Module(usize),
    Foreign(Vec<String>),
}

impl Scope {
    pub(crate) fn from_module(module: usize) -> Scope {
        Scope { module, ..Scope::default() }
    }

    /// Declares the parameters of `generics`, without values.
    pub(crate) fn declare(&mut self, generics: &Generics) {
        let variable = |name: &String| (name.clone(), Type::Variable(name.clone()));
        self.values.extend(generics.parameters.iter().map(|parameter| variable(&parameter.name)));
    }

    /// Binds the variables of `pattern` so that it equals `actual`. Returns `false` on a mismatch.
    pub(crate) fn unify(&mut self, pattern: &Type, actual: &Type) -> bool {
        let same_head = match (pattern, actual) {
            (Type::Variable(name), _) => {
                let value = self.values.entry(name.clone()).or_insert_with(|| pattern.clone());
                let is_free = matches!(value, Type::Variable(_));
                if is_free {
                    *value = actual.clone();
                }
                return is_free || value == actual;
            }
            (Type::Local(a, _), Type::Local(b, _)) => a == b,
            (Type::Path { .. }, Type::Path { .. }) => pattern.name() == actual.name(),
            (Type::Reference { is_mutable: a, .. }, Type::Reference { is_mutable: b, .. }) => {
                a == b
            }
            (Type::Verbatim(a), Type::Verbatim(b)) => a == b,
            _ => std::mem::discriminant(pattern) == std::mem::discriminant(actual),
        };
        let (patterns, actuals) = (pattern.parts(), actual.parts());
        same_head
            && patterns.len() == actuals.len()
            && patterns
                .into_iter()
                .zip(actuals)
                .all(|(pattern, actual)| self.unify(pattern, actual))
    }
}

impl Crate {
    pub(crate) fn resolve(&self, ty: &Type, scope: &Scope) -> Type {
        self.resolve_within(ty, scope, MAX_DEPTH)
    }

    fn resolve_within(&self, ty: &Type, scope: &Scope, remaining_depth: usize) -> Type {
        let one = |ty: &Type| self.resolve_within(ty, scope, remaining_depth);
        let all = |types: &[Type]| types.iter().map(one).collect::<Vec<Type>>();
        match ty {
            _ if remaining_depth == 0 => Type::Verbatim("_".into()),
            Type::Path { path, arguments, bindings } => {
                if let Some(value) = path.first().and_then(|first| scope.values.get(first)) {
                    let step = |base: Type, name: &String| {
                        self.resolve_associated(&base, name, scope, remaining_depth - 1)
                    };
                    return path[1..].iter().fold(value.clone(), step);
                }
                let bindings: Vec<_> =
                    bindings.iter().map(|(name, ty)| (name.clone(), one(ty))).collect();
                match self.resolve_path(scope.module, path, &mut FxHashSet::default()) {
                    Resolution::Item(item) => {
                        self.apply_arguments(item, all(arguments), remaining_depth - 1)
                    }
                    Resolution::Foreign(path) => {
                        Type::Path { path, arguments: all(arguments), bindings }
                    }
                    Resolution::Module(_) => {
                        Type::Path { path: path.clone(), arguments: all(arguments), bindings }
                    }
                }
            }
            Type::Associated(base, name) => {
                self.resolve_associated(&one(base), name, scope, remaining_depth - 1)
            }
            Type::Reference { is_mutable, to } => {
                Type::Reference { is_mutable: *is_mutable, to: one(to).into() }
            }
            Type::Tuple(fields) => Type::Tuple(all(fields)),
            Type::Slice(item) => Type::Slice(one(item).into()),
            Type::Array(parts) => Type::Array([one(&parts[0]), one(&parts[1])].into()),
            Type::Bounded(bounds) => Type::Bounded(all(bounds)),
            Type::Function(parameters, result) => {
                Type::Function(all(parameters), one(result).into())
            }
            Type::Variable(name) => scope.values.get(name).unwrap_or(ty).clone(),
            Type::Local(item, arguments) => Type::Local(*item, all(arguments)),
            Type::Pointer | Type::Verbatim(_) => ty.clone(),
        }
    }

    /// Returns the item with its arguments, the missing ones by default. An alias is expanded.
    fn apply_arguments(
        &self,
        item: usize,
        mut arguments: Vec<Type>,
        remaining_depth: usize,
    ) -> Type {
        for parameter in self.items[item].generics.parameters.iter().skip(arguments.len()) {
            let Some(default) = &parameter.default else { break };
            arguments.push(self.resolve_within(
                default,
                &self.create_item_scope(item, &arguments),
                remaining_depth,
            ));
        }
        match &self.items[item].kind {
            // Halving keeps aliases that each name the next one twice from taking exponential time.
            Kind::Alias(ty) => self.resolve_within(
                ty,
                &self.create_item_scope(item, &arguments),
                remaining_depth * 2 / 3,
            ),
            Kind::Constant(number) => {
                let value = number.as_ref().and_then(|number| self.evaluate(number));
                Type::Verbatim(
                    value.map_or_else(|| self.items[item].name.clone(), |(n, _)| n.to_string()),
                )
            }
            _ => Type::Local(item, arguments),
        }
    }

    /// Returns the scope of an item's definition.
    pub(crate) fn create_item_scope(&self, item: usize, arguments: &[Type]) -> Scope {
        let mut scope = Scope::from_module(self.item_modules[item]);
        scope.declare(&self.items[item].generics);
        let names =
            self.items[item].generics.parameters.iter().map(|parameter| parameter.name.clone());
        scope.values.extend(names.zip(arguments.iter().cloned()));
        scope.values.insert("Self".into(), Type::Local(item, arguments.to_vec()));
        scope
    }

    /// Returns the scope inside an `impl` block, if the block applies to `ty`.
    pub(crate) fn enter(&self, block: usize, ty: &Type) -> Option<Scope> {
        let (mut scope, target) = self.open(block)?;
        scope.unify(&target, ty).then_some(())?;
        scope.values.insert("Self".into(), ty.clone());
        Some(scope)
    }

    /// Returns the scope of an `impl` block and its type, with its parameters as variables.
    pub(crate) fn open(&self, block: usize) -> Option<(Scope, Type)> {
        let Kind::Impl { target, .. } = &self.items[block].kind else { return None };
        let mut scope =
            Scope { block: Some(block), ..Scope::from_module(self.item_modules[block]) };
        scope.declare(&self.items[block].generics);
        let target = self.resolve(target, &scope);
        Some((scope, target))
    }

    /// Returns the struct or enum that an `impl` block is for, or for a reference to which it is.
    pub(crate) fn get_impl_target(&self, block: usize) -> Option<usize> {
        match self.open(block)?.1.without_references() {
            Type::Local(item, _) if matches!(self.items[*item].kind, Kind::Data { .. }) => {
                Some(*item)
            }
            _ => None,
        }
    }

    /// Returns the scopes of the blocks that implement the trait called `name` for `ty`.
    pub(crate) fn implementations(&self, ty: &Type, name: &str) -> impl Iterator<Item = Scope> {
        let blocks = match ty.without_references() {
            Type::Local(item, _) => self.get_impl_blocks(*item),
            _ => &[],
        };
        let is_of_trait = move |block: &&usize| matches!(&self.items[**block].kind, Kind::Impl { of_trait: Some(of), .. } if of.name() == name);
        blocks.iter().filter(is_of_trait).filter_map(|&block| self.enter(block, ty))
    }

    /// Returns whether a type of this crate derives or implements the trait called `name`.
    pub(crate) fn implements(&self, ty: &Type, name: &str) -> bool {
        let Type::Local(item, _) = ty else { return false };
        matches!(&self.items[*item].kind, Kind::Data { derives, .. } if derives.iter().any(|d| d == name))
            || self.implementations(ty, name).next().is_some()
    }

    /// Returns the associated type that the scope's block defines under `name`.
    pub(crate) fn get_associated_type(&self, scope: &Scope, name: &str) -> Option<Type> {
        self.get_defined_type_within(scope, name, MAX_DEPTH)
    }

    fn get_defined_type_within(
        &self,
        scope: &Scope,
        name: &str,
        remaining_depth: usize,
    ) -> Option<Type> {
        let Kind::Impl { types, .. } = &self.items[scope.block?].kind else { return None };
        Some(self.resolve_within(
            &types.iter().find(|(own, _)| own == name)?.1,
            scope,
            remaining_depth * 2 / 3,
        ))
    }

    fn resolve_associated(
        &self,
        base: &Type,
        name: &str,
        scope: &Scope,
        remaining_depth: usize,
    ) -> Type {
        let own = self
            .get_defined_type_within(scope, name, remaining_depth)
            .filter(|_| scope.values.get("Self") == Some(base));
        let found = own.or_else(|| match base {
            Type::Local(item, _) => {
                let mut scopes =
                    self.get_impl_blocks(*item).iter().filter_map(|&block| self.enter(block, base));
                scopes.find_map(|scope| self.get_defined_type_within(&scope, name, remaining_depth))
            }
            Type::Array(parts) if name == "Item" => Some(parts[0].clone()),
            Type::Path { arguments, .. } if name == "Item" => arguments.first().cloned(),
            _ => None,
        });
        found.unwrap_or_else(|| Type::Verbatim("_".into()))
    }

    fn resolve_path(
        &self,
        module: usize,
        path: &[String],
        visited: &mut FxHashSet<(usize, String)>,
    ) -> Resolution {
        let Some((first, rest)) = path.split_first() else { return Resolution::Module(module) };
        let start = match first.as_str() {
            "crate" => Some(Resolution::Module(0)),
            "self" => Some(Resolution::Module(module)),
            "std" | "core" | "alloc" => Some(Resolution::Foreign(vec!["std".into()])),
            // In the 2015 edition, imports and paths with a leading `::` start at the root.
            _ => self.find_name(module, first, visited).or_else(|| {
                let is_2015 = !self.edition.at_least_2018();
                is_2015.then(|| self.find_name(0, first, visited))?
            }),
        };
        rest.iter().fold(
            start.unwrap_or_else(|| Resolution::Foreign(vec![first.clone()])),
            |resolution, name| match resolution {
                Resolution::Module(module) => self
                    .find_name(module, name, visited)
                    .unwrap_or_else(|| Resolution::Foreign(path.to_vec())),
                Resolution::Foreign(path) => {
                    Resolution::Foreign([path, vec![name.clone()]].concat())
                }
                Resolution::Item(_) => Resolution::Foreign(path.to_vec()),
            },
        )
    }

    /// Resolves `name` among the types and modules of `module`. `visited` breaks cycles of imports.
    fn find_name(
        &self,
        module: usize,
        name: &str,
        visited: &mut FxHashSet<(usize, String)>,
    ) -> Option<Resolution> {
        if name == "super" {
            return self.modules[module].parent.map(Resolution::Module);
        }
        let is_type = |item: &&usize| {
            let kind = &self.items[**item].kind;
            self.item_modules[**item] == module
                && matches!(
                    kind,
                    Kind::Data { .. } | Kind::Alias(_) | Kind::Trait { .. } | Kind::Constant(_)
                )
        };
        let item = self.named(name).iter().find(is_type).map(|&item| Resolution::Item(item));
        let child =
            self.modules[module].children.iter().find(|&&child| self.modules[child].name == name);
        if let Some(defined) = item.or(child.map(|&child| Resolution::Module(child))) {
            return Some(defined);
        }
        if visited.len() > 512 || !visited.insert((module, name.into())) {
            return None;
        }
        let imports = || self.modules[module].imports.iter().map(|(import, _)| import);
        if let Some(import) = imports().find(|import| import.name.as_deref() == Some(name)) {
            let resolution = self.resolve_path(module, &import.path, visited);
            visited.remove(&(module, name.into()));
            return Some(resolution);
        }
        imports().filter(|import| import.name.is_none()).find_map(|glob| {
            match self.resolve_path(module, &glob.path, visited) {
                Resolution::Module(other) => self.find_name(other, name, visited),
                _ => None,
            }
        })
    }

    /// Returns the last name of a resolved type or trait, of this crate or of another.
    pub(crate) fn name_of<'a>(&'a self, ty: &'a Type) -> &'a str {
        if let Type::Local(item, _) = ty { &self.items[*item].name } else { ty.name() }
    }

    /// Returns whether `name` resolves to anything but the standard item in `module`.
    pub(crate) fn shadows(&self, module: usize, name: &str) -> bool {
        let resolution = self.find_name(module, name, &mut FxHashSet::default());
        resolution.is_some_and(
            |resolution| !matches!(resolution, Resolution::Foreign(path) if path[0] == "std"),
        )
    }

    /// Returns the names of the modules from the root down to this one.
    pub(crate) fn get_module_path(&self, module: usize) -> Vec<&str> {
        let mut names: Vec<&str> =
            self.ancestors(module).map(|m| self.modules[m].name.as_str()).collect();
        names.pop();
        names.reverse();
        names
    }

    /// Returns the module and its ancestors, innermost first.
    pub(crate) fn ancestors(&self, module: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(module), |&module| self.modules[module].parent)
    }

    /// Returns the path by which code in the module `from` can name the type or trait `item`. The
    /// items of a dependency are named from outside it.
    pub(crate) fn get_item_path(&self, item: usize, from: usize) -> String {
        let name = &self.items[item].name;
        self.find_path(item, from, &|module| {
            self.find_name(module, name, &mut FxHashSet::default()) == Some(Resolution::Item(item))
        })
    }

    /// Like [`Crate::get_item_path`], for a free function.
    pub(crate) fn path_to_function(&self, item: usize, from: usize) -> String {
        let (name, item_module) = (&self.items[item].name, self.item_modules[item]);
        let imports_it = |module: usize, import: &Import| {
            let prefix = match &import.name {
                None => &import.path[..],
                Some(alias)
                    if let Some((last, prefix)) = import.path.split_last()
                        && alias == name
                        && last == name =>
                {
                    prefix
                }
                Some(_) => return false,
            };
            self.resolve_path(module, prefix, &mut FxHashSet::default())
                == Resolution::Module(item_module)
        };
        self.find_path(item, from, &|module| {
            module == item_module
                || self.modules[module].imports.iter().any(|(it, _)| imports_it(module, it))
        })
    }

    /// `is_in_scope` tells whether the name of `item` means it in a module.
    fn find_path(&self, item: usize, from: usize, is_in_scope: &dyn Fn(usize) -> bool) -> String {
        let (name, is_external) = (&self.items[item].name, self.extern_name.is_some());
        if !is_external && is_in_scope(from) {
            return name.clone();
        }
        let min_visibility = if is_external { Visibility::Public } else { Visibility::Restricted };
        let encloses_from = |module| !is_external && self.ancestors(from).any(|it| it == module);
        let is_accessible = |module: usize| {
            let Module { visibility, parent, .. } = &self.modules[module];
            *visibility >= min_visibility || parent.is_some_and(encloses_from)
        };
        let exports_it = |module: usize| {
            let mut exports =
                self.modules[module].imports.iter().filter(|it| it.1 >= min_visibility);
            module == self.item_modules[item]
                || exports.any(|(import, _)| import.name.as_ref().is_none_or(|it| it == name))
        };
        let mut candidates = [self.item_modules[item]].into_iter().chain(0..self.modules.len());
        let module = candidates
            .find(|&it| exports_it(it) && self.ancestors(it).all(is_accessible) && is_in_scope(it));
        let root = self.extern_name.as_deref().unwrap_or("crate");
        [vec![root], self.get_module_path(module.unwrap_or(self.item_modules[item])), vec![name]]
            .concat()
            .join("::")
    }

    /// Returns the resolved type `ty` as code in the module `from` can write it.
    pub(crate) fn print(&self, ty: &Type, from: usize) -> String {
        let all = |types: &[Type]| types.iter().map(|ty| self.print(ty, from)).collect::<Vec<_>>();
        let applied = |name: String, arguments: Vec<String>| match arguments.is_empty() {
            true => name,
            false => format!("{name}<{}>", arguments.join(", ")),
        };
        match ty {
            Type::Path { path, arguments, .. } => applied(path.join("::"), all(arguments)),
            Type::Local(item, arguments) => {
                let is_enough = |&count: &usize| {
                    self.apply_arguments(*item, arguments[..count].to_vec(), MAX_DEPTH) == *ty
                };
                let needed = (0..arguments.len()).find(is_enough).unwrap_or(arguments.len());
                let lifetimes = vec!["'static".to_string(); self.items[*item].generics.lifetimes];
                applied(
                    self.get_item_path(*item, from),
                    [lifetimes, all(&arguments[..needed])].concat(),
                )
            }
            Type::Reference { is_mutable, to } => {
                format!(
                    "&'static {}{}",
                    if *is_mutable { "mut " } else { "" },
                    self.print(to, from)
                )
            }
            Type::Tuple(fields) => crate::rust::tuple(all(fields)),
            Type::Slice(item) => format!("[{}]", self.print(item, from)),
            Type::Array(parts) => format!("[{}]", all(&parts[..]).join("; ")),
            Type::Bounded(bounds) => format!("impl {}", all(bounds).join(" + ")),
            Type::Function(parameters, result) => {
                format!("fn({}) -> {}", all(parameters).join(", "), self.print(result, from))
            }
            Type::Variable(text) | Type::Verbatim(text) | Type::Associated(_, text) => text.clone(),
            Type::Pointer => "*const _".into(),
        }
    }
}
