//! Monomorphization: finds the body that a call runs, and the types of its generic parameters.
//!
//! rustc has resolved every name, so a call and a definition are matched by path, and the
//! parameters follow from the path's arguments and from the signature. Bounds are not evaluated.
//! Where they could decide between two definitions, the call is outside the subset. A call into
//! the standard library goes to the most specific overload in the model.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{Program, get_base_name};
use crate::mir::{ADDED_ITEM_PREFIX, Body, Definition};
use crate::types::{Head, Matcher, Path, Substitution, Type};
use crate::{Result, TranslationError};

const MAX_NORMALIZATION_DEPTH: usize = 32;

/// A definition with types for its generic parameters.
pub(crate) struct Instance {
    pub definition: Rc<Definition>,
    pub body: Rc<Body>,
    pub substitution: Substitution,
    /// The callee of each block's terminator.
    pub callees: Vec<OnceCell<Result<Callee>>>,
}

/// A path with the types of a call's arguments and of its result.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct CallSignature {
    pub path: Path,
    pub parameter_types: Vec<Type>,
    pub result_type: Option<Type>,
}

#[derive(Clone)]
pub(crate) enum Callee {
    Body(Rc<Instance>),
    /// A function of the model's `builtin` module, which the executor implements.
    Builtin(Rc<CallSignature>),
    /// `Fn::call` or a relative of it on a closure that is behind `reference_depth` references.
    Closure {
        instance: Rc<Instance>,
        reference_depth: usize,
    },
    /// `Fn::call` or a relative of it on a function item.
    FunctionItem(Rc<Callee>),
    Panic,
    /// Builds a part of a panic message, which no result depends on.
    Format,
    /// Takes the result of an operation's wrapper.
    Output,
}

impl Instance {
    pub(crate) fn new(
        definition: &Rc<Definition>,
        substitution: Substitution,
    ) -> Result<Rc<Instance>> {
        let body = definition.get_body()?.clone();
        let callees = body.blocks.iter().map(|_| OnceCell::new()).collect();
        Ok(Rc::new(Instance { definition: definition.clone(), body, substitution, callees }))
    }
}

fn match_signature(matcher: &mut Matcher, body: &Body, call: &CallSignature) -> bool {
    body.parameter_types().len() == call.parameter_types.len()
        && matcher.match_all(body.parameter_types(), &call.parameter_types)
        && call.result_type.iter().all(|actual| matcher.match_type(&body.local_types[0], actual))
}

/// Returns the module of the model that would implement `path`, if it leads into the standard library.
fn get_model_module(path: &Path) -> Option<String> {
    let get_type_module = |head: &Head| match head {
        Head::Std(name) => name.split("::").next().map(String::from),
        Head::Collection(kind) => Some(kind.get_family().into()),
        Head::Int(_) => Some("int".into()),
        Head::Bool => Some("bool".into()),
        Head::String | Head::Str => Some("string".into()),
        _ => None,
    };
    match (path.trait_type.as_ref().or(path.self_type.as_ref()), &path.segments[..]) {
        (Some(owner), [_]) => get_type_module(&owner.head),
        (None, [.., module, owner, _])
            if path.starts_in_std() && owner.name.starts_with(char::is_uppercase) =>
        {
            get_type_module(&Head::from_std_name(&module.name, &owner.name))
        }
        (None, [.., module, _]) if path.starts_in_std() => Some(module.name.to_string()),
        _ => None,
    }
}

fn report_ambiguity(path: &Path) -> TranslationError {
    TranslationError::new(format!("`{path}`, which may have more than one definition"))
}

impl Program {
    /// Applies `substitution` and normalizes associated types. An unbound parameter is unknown.
    pub(crate) fn instantiate(&self, generic: &Type, substitution: &Substitution) -> Type {
        let instantiate_path = |path: &Path| Rc::new(self.instantiate_path(path, substitution));
        match &generic.head {
            Head::Parameter(name) => {
                substitution.get(name).cloned().unwrap_or_else(|| Type::unknown(name))
            }
            Head::Closure(path) => Head::Closure(instantiate_path(path)).into(),
            Head::Function(path) => Head::Function(instantiate_path(path)).into(),
            Head::Projection(path) => {
                let (path, depth) = (instantiate_path(path), self.normalization_depth.get());
                self.normalization_depth.set(depth + 1);
                let normalized = (depth < MAX_NORMALIZATION_DEPTH).then(|| self.normalize(&path));
                self.normalization_depth.set(depth);
                normalized.flatten().unwrap_or_else(|| Type::unknown(&path.to_string()))
            }
            _ if generic.arguments.is_empty() => generic.clone(),
            head => head.clone().apply(
                generic.arguments.iter().map(|argument| self.instantiate(argument, substitution)),
            ),
        }
    }

    pub(crate) fn instantiate_path(&self, path: &Path, substitution: &Substitution) -> Path {
        path.map_types(|generic| self.instantiate(generic, substitution))
    }

    /// Returns an associated type, which is read from the result of the trait's method.
    fn normalize(&self, path: &Path) -> Option<Type> {
        let (self_type, trait_type) = (path.self_type.as_ref()?, path.trait_type.as_ref()?);
        let get_result_type = |method: &str, parameter_types: Vec<Type>| {
            let path = Path::from_trait_method(self_type, trait_type.clone(), method);
            self.get_result_type(&self.resolve_call(path, parameter_types, None).ok()?)
        };
        let get_first_argument = |outer: Type| outer.arguments.first().cloned();
        match (trait_type.std_name()?, path.name()) {
            ("iter::Iterator", "Item") => {
                get_first_argument(get_result_type("next", vec![self_type.to_reference(true)])?)
            }
            ("ops::Deref", "Target") => {
                get_first_argument(get_result_type("deref", vec![self_type.to_reference(false)])?)
            }
            ("iter::IntoIterator", "IntoIter") => {
                get_result_type("into_iter", vec![self_type.clone()])
            }
            ("iter::IntoIterator", "Item") => {
                let iterator = get_result_type("into_iter", vec![self_type.clone()])?;
                self.normalize(&Path::from_trait_method(
                    &iterator,
                    Head::from_std_name("iter", "Iterator").into(),
                    "Item",
                ))
            }
            ("ops::FnOnce", "Output") => get_result_type(
                "call_once",
                vec![self_type.clone(), trait_type.arguments.first()?.clone()],
            ),
            _ => None,
        }
    }

    pub(crate) fn get_result_type(&self, callee: &Callee) -> Option<Type> {
        match callee {
            Callee::Body(instance) | Callee::Closure { instance, .. } => {
                Some(self.instantiate(&instance.body.local_types[0], &instance.substitution))
            }
            Callee::FunctionItem(callee) => self.get_result_type(callee),
            _ => None,
        }
    }

    pub(crate) fn resolve_call(
        &self,
        path: Path,
        parameter_types: Vec<Type>,
        result_type: Option<Type>,
    ) -> Result<Callee> {
        let call = CallSignature { path, parameter_types, result_type };
        if let Some(callee) = self.instances.borrow().get(&call) {
            return callee.clone();
        }
        let callee = self.resolve_uncached_call(&call);
        self.instances.borrow_mut().insert(call, callee.clone());
        callee
    }

    fn resolve_uncached_call(&self, call: &CallSignature) -> Result<Callee> {
        let path = &call.path;
        let trait_name = path.trait_type.as_ref().and_then(Type::std_name);
        if matches!(trait_name, Some("ops::Fn" | "ops::FnMut" | "ops::FnOnce")) {
            return self.resolve_closure_call(call);
        } else if path.name().strip_prefix(ADDED_ITEM_PREFIX) == Some("output") {
            return Ok(Callee::Output);
        }
        // A generic `impl From<T>` of the crate cannot apply to `T = Self`.
        let is_identity = trait_name == Some("convert::From")
            && call.parameter_types.first() == path.self_type.as_ref();
        let is_std = path.is_in_model && path.trait_type.is_none() || is_identity;
        if !is_std && let Some((definition, mut matcher)) = self.find_local_definition(path)? {
            if path.trait_type.is_none() && self.find_in_model(call).is_some() {
                return Err(report_ambiguity(path));
            } else if !match_signature(&mut matcher, definition.get_body()?, call) {
                return Err(TranslationError::new(format!("the generic arguments of `{path}`")));
            }
            return Instance::new(&definition, matcher.substitution).map(Callee::Body);
        }
        let module = get_model_module(path);
        Ok(match (module.as_deref(), path.name()) {
            (Some("builtin"), _) if path.is_in_model => Callee::Builtin(call.clone().into()),
            (Some("panicking" | "rt"), name)
                if name.contains("panic") || name == "assert_failed" =>
            {
                Callee::Panic
            }
            (Some("fmt" | "rt"), _) if call.result_type.as_ref().is_some_and(is_format_type) => {
                Callee::Format
            }
            _ => Callee::Body(
                self.find_in_model(call)
                    .ok_or_else(|| TranslationError::new(format!("`{path}`")))?,
            ),
        })
    }

    fn find_in_model(&self, call: &CallSignature) -> Option<Rc<Instance>> {
        let module = get_model_module(&call.path)?;
        let overloads =
            self.model.0.get(get_base_name(&call.path))?.iter().filter_map(|definition| {
                let own_module =
                    definition.name.rsplit("::").skip(1).find(|name| !name.starts_with('{'));
                let is_candidate = own_module == Some(&module) && !definition.is_closure();
                let body = definition.get_body().ok().filter(|_| is_candidate)?;
                let mut matcher = Matcher { is_model: true, ..Matcher::default() };
                match_signature(&mut matcher, body, call).then_some((definition, matcher))
            });
        let (definition, matcher) = overloads.max_by_key(|(_, matcher)| matcher.specificity)?;
        Instance::new(definition, matcher.substitution).ok()
    }

    /// Returns the crate's definition of `path` with the parameters that the path binds, or `None`
    /// if the crate has none.
    fn find_local_definition(&self, path: &Path) -> Result<Option<(Rc<Definition>, Matcher)>> {
        let candidates = self.find_by_name(get_base_name(path));
        let is_unknown = |part: &Type| matches!(part.head, Head::Unknown(_));
        let has_unknown_qualifier = path
            .self_type
            .iter()
            .chain(&path.trait_type)
            .any(|qualifier| qualifier.any(&is_unknown));
        let (mut matches, mut unlabelled, mut default) = (Vec::new(), Vec::new(), None);
        for definition in candidates {
            let mut matcher = Matcher::default();
            match definition.get_path() {
                None if definition.name.rsplit("::").next() == Some(path.name()) => {
                    unlabelled.push(definition)
                }
                None => {}
                Some(own) if has_unknown_qualifier && own.names_same_item(path) => {
                    return Err(report_ambiguity(path));
                }
                Some(own) if matcher.match_path(own, path) => matches.push((definition, matcher)),
                Some(own) => {
                    if let Some(Type { head: Head::Named(trait_path), .. }) = &path.trait_type
                        && own.self_type.is_none()
                        && own.join_names() == format!("{trait_path}::{}", path.join_names())
                    {
                        default = Some(definition);
                    }
                }
            }
        }
        // A literal constant in an `impl` has no label. It is the one that `path` names if no other can be.
        if matches.is_empty() && !unlabelled.is_empty() {
            let owner = self.find_literal_constant(path, &unlabelled)?;
            matches.extend(owner.map(|definition| (definition, Matcher::default())));
        }
        match (matches.pop(), default) {
            _ if !matches.is_empty() => Err(report_ambiguity(path)),
            (Some((_, matcher)), _)
                if !matcher.substitution.is_empty() && self.may_use_default(path) =>
            {
                Err(report_ambiguity(path))
            }
            (Some(found), _) => Ok(Some(found)),
            (None, default) => {
                Ok(default.zip(path.self_type.clone()).map(|(definition, self_type)| {
                    let substitution = Substitution::from_iter([("Self".into(), self_type)]);
                    (definition, Matcher { substitution, ..Matcher::default() })
                }))
            }
        }
    }

    /// Returns whether an `impl` of the trait of `path` may lack its member. Such a block can apply
    /// to a type that also matches a generic block, whose bounds exclude the type.
    fn may_use_default(&self, path: &Path) -> bool {
        let Some(trait_type) = &path.trait_type else { return false };
        let trait_name = Type::from(trait_type.head.clone()).to_string();
        let aliases = &self.declarations.import_aliases;
        path.segments.len() == 1
            && self.declarations.trait_impls.iter().any(|(name, members)| {
                (*name == trait_name || aliases.contains(name) && members.is_empty())
                    && !members.contains(path.name())
            })
    }

    /// Chooses among `constants`, which are members of `impl` blocks and have no labels. A block's
    /// header is known from the label of another member.
    fn find_literal_constant(
        &self,
        path: &Path,
        constants: &[Rc<Definition>],
    ) -> Result<Option<Rc<Definition>>> {
        let is_inherent = path.trait_type.is_none()
            && path.segments.split_last().is_some_and(|(_, owner)| {
                let names = Vec::from_iter(owner.iter().map(|segment| &*segment.name));
                self.declarations.types.contains_key(&names.join("::"))
            });
        if !is_inherent && path.trait_type.is_none() {
            return Ok(None);
        }
        let mut candidates = Vec::new();
        for constant in constants {
            let block = constant.name.rsplit_once("::").map(|(block, _)| block);
            let members = self
                .definitions
                .iter()
                .filter(|member| member.name.rsplit_once("::").map(|(own, _)| own) == block);
            let headers = Vec::from_iter(members.filter_map(|member| member.get_path().cloned()));
            let is_match = |header: &Path| {
                let mut header = header.clone();
                header.segments.pop();
                header.segments.extend(path.segments.last().cloned());
                Matcher::default().match_path(&header, path)
            };
            // Blocks that one macro generates have the same span, and so several headers.
            let match_count = headers.iter().filter(|header| is_match(header)).count();
            if headers.is_empty() || match_count > 0 {
                candidates.push((
                    constant,
                    is_inherent || match_count > 0 && match_count == headers.len(),
                ));
            }
        }
        match candidates[..] {
            [] => Ok(None),
            [(constant, true)] => Ok(Some(constant.clone())),
            _ => Err(report_ambiguity(path)),
        }
    }

    /// Returns the body of the `const` item `path`, or `None` if the crate does not define it.
    pub(crate) fn resolve_constant(&self, path: &Path) -> Result<Option<Rc<Instance>>> {
        if self.names.ambiguous_names.contains(&path.join_names()) {
            return Err(report_ambiguity(path));
        }
        let found = if path.is_in_model { None } else { self.find_local_definition(path)? };
        found
            .map(|(definition, matcher)| Instance::new(&definition, matcher.substitution))
            .transpose()
    }

    pub(crate) fn resolve_closure(&self, path: &Path) -> Result<Rc<Instance>> {
        let name = get_base_name(path);
        let candidates = match path.is_in_model {
            true => self.model.0.get(name).cloned().unwrap_or_default(),
            false => self.find_by_name(name),
        };
        let mut matches = candidates.iter().filter_map(|definition| {
            let body = definition.is_closure().then(|| definition.get_body().ok())??;
            let receiver = body.parameter_types().first()?;
            let Head::Closure(own) = &receiver.referent().unwrap_or(receiver).head else {
                return None;
            };
            let mut matcher = Matcher::default();
            matcher.match_path(own, path).then_some((definition, matcher.substitution))
        });
        match (matches.next(), matches.next()) {
            (Some((definition, substitution)), None) => Instance::new(definition, substitution),
            _ => Err(TranslationError::new(format!("a closure in `{name}`"))),
        }
    }

    fn resolve_closure_call(&self, call: &CallSignature) -> Result<Callee> {
        let [receiver, arguments] = &call.parameter_types[..] else {
            return Err(report_ambiguity(&call.path));
        };
        let layers =
            Vec::from_iter(std::iter::successors(Some(receiver), |layer| layer.referent()));
        let reference_depth = layers.len() - 1;
        match &layers[reference_depth].head {
            Head::Closure(path) => {
                Ok(Callee::Closure { instance: self.resolve_closure(path)?, reference_depth })
            }
            Head::Function(path) => {
                let callee = self.resolve_call(
                    (**path).clone(),
                    arguments.arguments.to_vec(),
                    call.result_type.clone(),
                )?;
                Ok(Callee::FunctionItem(callee.into()))
            }
            _ => Err(TranslationError::new(format!("a call of a `{receiver}`"))),
        }
    }
}

pub(crate) fn is_format_type(value_type: &Type) -> bool {
    matches!(value_type.std_name(), Some("fmt::Arguments" | "rt::Argument"))
}
