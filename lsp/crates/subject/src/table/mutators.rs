//! The ways to change an object other than a plain method call. They build states, but belong to no
//! pair.
//!
//! A write starts at a visible field, at `IndexMut`, `DerefMut` or `AsMut`, or at a method's result.
//! From there it descends through options, tuples, iterators, guards, cells, entries and the methods
//! of returned types, until it reaches a place that can be assigned or a method that can be called.

use commute::Role;

use super::calls::CallBuilder;
use super::generics::is_standard;
use super::members::{Member, Signature, get_deref_target};
use super::operation::{Access, Effect, Operation};
use super::resolved_type::ResolvedType;
use super::standard_types::{get_atomic_value_type, get_message_type};
use super::template::RECEIVER;
use super::type_resolver::{MUTABLE_GUARDS, TypeResolver};
use crate::syntax::{Receiver, Type};

/// How many user-defined types a write may pass through.
const MAX_TYPE_DEPTH: usize = 2;
const MAX_NESTING_DEPTH: usize = 4;

/// A write under construction. The template of `operation` is the expression reached so far.
#[derive(Clone)]
struct Route {
    operation: Operation,
    /// The heads of the blocks around the expression, outermost first.
    blocks: Vec<String>,
    type_depth: usize,
}

impl Route {
    fn new(operation: Operation) -> Route {
        let operation = Operation { role: Role::Mutator, result: ResolvedType::UNIT, ..operation };
        Route { operation, blocks: Vec::new(), type_depth: 0 }
    }

    /// Returns the route with its expression replaced by `format(expression)`.
    fn map(&self, format: impl FnOnce(&str) -> String) -> Route {
        let mut route = self.clone();
        route.operation.template = format(&self.operation.template);
        route
    }

    /// Returns the route inside the block `format_head(expression)`, which binds `x`.
    fn enter(&self, format_head: impl FnOnce(&str) -> String) -> Route {
        let mut route = self.map(|_| "x".into());
        route.blocks.push(format_head(&self.operation.template));
        route
    }

    /// Returns the operation whose innermost statement is the expression.
    fn finish(self) -> Operation {
        let mut template = self.operation.template;
        for (index, head) in self.blocks.iter().rev().enumerate() {
            template = format!("{head} {{ {template}{} }}", if index == 0 { ";" } else { "" });
        }
        Operation { template, ..self.operation }
    }
}

/// Returns the pattern that binds `x` to a value of `ty`, through which a write may go.
fn format_binding(ty: &Type) -> &'static str {
    if matches!(ty, Type::Reference { .. }) { "x" } else { "mut x" }
}

impl TypeResolver<'_> {
    /// Returns the writes that start at a visible field or at a trait, one list per start.
    pub(super) fn list_direct_writes(&self) -> Vec<Vec<Operation>> {
        let create_route = |name: &str, template: String| {
            Route::new(Operation::new(
                name,
                Role::Mutator,
                Access::Mutable,
                template,
                ResolvedType::UNIT,
            ))
        };
        let mut places = Vec::new();
        for (name, ty, visibility) in self.list_fields(self.subject) {
            if self.is_exported(visibility) && !self.settings.exclude.iter().any(|it| it == name) {
                places.push((create_route(&format!(".{name}"), format!("{RECEIVER}.{name}")), ty));
            }
        }
        if self.krate.implements(self.subject, "DerefMut") {
            let route = create_route("DerefMut", format!("(*{RECEIVER})"));
            places.extend(get_deref_target(self.krate, self.subject).map(|target| (route, target)));
        }
        for target in self.list_trait_arguments("AsMut") {
            let template = format!(
                "(*std::convert::AsMut::<{}>::as_mut(&mut {RECEIVER}))",
                self.print(&target)
            );
            places.push((create_route("AsMut", template), target));
        }
        let index_types = self.list_trait_arguments("IndexMut");
        for scope in self.krate.implementations(self.subject, "Index") {
            let Some((index_type, output)) = self.resolve_index(scope) else { continue };
            if let Some(index) =
                self.resolve_argument(&index_type).filter(|_| index_types.contains(&index_type))
            {
                let mut route = create_route("IndexMut", String::new());
                route.operation.template =
                    format!("{RECEIVER}[{}]", route.operation.add_parameter("index", index));
                route.operation.parameters[0].is_generic = true;
                places.push((route, output));
            }
        }
        let mut writes: Vec<_> =
            places.iter().map(|(route, ty)| self.write_place(route, ty)).collect();
        let reference = Type::Reference { is_mutable: true, to: self.subject.clone().into() };
        if let Some(Some(item)) = self.get_item_type(&reference) {
            let route = create_route("IntoIterator", String::new());
            let route =
                route.enter(|_| format!("for {} in &mut {RECEIVER}", format_binding(&item)));
            writes.push(self.write_through(&route, &item));
        }
        writes
    }

    /// Returns the index type and the output type of the `Index` block of `scope`.
    fn resolve_index(&self, mut scope: crate::source::Scope) -> Option<(Type, Type)> {
        let block = &self.krate.items[scope.block?];
        let crate::syntax::Kind::Impl { of_trait: Some(of_trait), .. } = &block.kind else {
            return None;
        };
        super::generics::bind_parameters(self.krate, &block.generics, &mut scope);
        let index_type = self.krate.resolve(of_trait.arguments().first()?, &scope);
        Some((index_type, self.krate.get_associated_type(&scope, "Output")?))
    }

    /// Returns the writes through the result of the method `member`.
    pub(super) fn list_result_writes(
        &self,
        member: &Member,
        signature: &Signature,
    ) -> Vec<Operation> {
        let mut builder = self.start_call(member, Role::Mutator);
        let can_write = match member.function.receiver {
            Some(Receiver::Shared) => self.environment.has_hidden_writes,
            receiver => receiver == Some(Receiver::Mutable),
        };
        if !can_write || builder.call_method(member, signature).is_err() || builder.has_sinks() {
            return Vec::new();
        }
        self.write_through(&Route::new(builder.operation), &signature.result)
    }

    /// If the method `member` returns a new object, returns the operation that continues with that.
    pub(super) fn create_replacement(
        &self,
        member: &Member,
        signature: &Signature,
    ) -> Option<Operation> {
        let mut builder =
            CallBuilder::new(self, Operation::from_receiver(Role::Mutator, Access::Replace));
        builder.call_method(member, signature).ok()?;
        let call = std::mem::take(&mut builder.operation.template);
        builder.operation.template = self.extract_value(self.subject, &signature.result, call)?;
        builder.operation.name = format!("= {}", member.name());
        Some(builder.finish_without_contents())
    }

    pub(super) fn create_sleep(&self) -> Option<Operation> {
        let mut sleep = Operation::new(
            "sleep",
            Role::Mutator,
            Access::Shared,
            String::new(),
            ResolvedType::UNIT,
        );
        sleep.add_parameter("duration_index", ResolvedType::USIZE);
        self.environment.has_virtual_clock.then_some(Operation { effect: Effect::Sleep, ..sleep })
    }

    /// Returns the writes through the value of `route`, which has the type `ty`.
    fn write_through(&self, route: &Route, ty: &Type) -> Vec<Operation> {
        let unwrap = |variant: &str, inner: &Type| {
            let binding = format_binding(inner);
            self.write_through(
                &route.enter(|it| format!("if let {variant}({binding}) = {it}")),
                inner,
            )
        };
        let write_target =
            |target: &Type| self.write_place(&route.map(|it| format!("(*{it})")), target);
        match (ty, ty.name(), ty.arguments()) {
            _ if ty.without_references() == self.subject
                || route.blocks.len() > MAX_NESTING_DEPTH =>
            {
                Vec::new()
            }
            (Type::Reference { is_mutable: true, to }, ..) => write_target(to),
            (Type::Reference { to, .. }, ..) => self.write_shared(route, to),
            (Type::Tuple(fields), ..) => {
                let fields = fields.iter().enumerate();
                fields
                    .flat_map(|(index, ty)| {
                        self.write_through(&route.map(|it| format!("{it}.{index}")), ty)
                    })
                    .collect()
            }
            (_, "Option", [some]) => unwrap("Some", some),
            (_, "Result" | "LockResult" | "TryLockResult", [ok, ..]) => unwrap("Ok", ok),
            (_, "Rc" | "Arc", [target]) => self.write_shared(route, target),
            (_, name, [target]) if MUTABLE_GUARDS.contains(&name) => write_target(target),
            (_, "Entry", [_, value, ..]) if is_standard(ty) => {
                let mut route = route.clone();
                let Some(resolved) = self.resolve_argument(value) else { return Vec::new() };
                let default = route.operation.add_parameter("default", resolved);
                self.write_place(&route.map(|it| format!("(*{it}.or_insert({default}))")), value)
            }
            (_, "IterMut" | "ValuesMut", [.., item]) if is_standard(ty) => {
                let pattern =
                    if ty.arguments().len() > 1 && ty.name() == "IterMut" { "(_, x)" } else { "x" };
                let route = route.enter(|it| format!("for {pattern} in {it}"));
                self.write_place(&route.map(|_| "(*x)".into()), item)
            }
            // A write to every item does not depend on the order of a hash container.
            _ if let Some(item) = self.get_item_type(ty) => {
                let is_writable = |item: &Type| {
                    item.any(&|it| matches!(it, Type::Reference { is_mutable: true, .. }))
                };
                let Some(item) = item.filter(is_writable) else { return Vec::new() };
                self.write_through(
                    &route.enter(|it| format!("for {} in {it}", format_binding(&item))),
                    &item,
                )
            }
            (Type::Local(item, _), ..) => {
                // An owned value without shared state cannot reach the object.
                if self.krate.items[*item].generics.lifetimes == 0
                    && self.krate.is_immutable(ty)
                    && !ty.any(&|it| matches!(it, Type::Reference { is_mutable: true, .. }))
                    || self.handles.contains(ty)
                    || route.type_depth >= MAX_TYPE_DEPTH
                {
                    return Vec::new();
                }
                let route = &Route { type_depth: route.type_depth + 1, ..route.clone() };
                let target = get_deref_target(self.krate, ty)
                    .filter(|_| self.krate.implements(ty, "DerefMut"));
                let mut writes = target.map_or(Vec::new(), |it| {
                    self.write_place(&route.map(|it| format!("(*{it})")), &it)
                });
                for (name, field, _) in
                    self.list_fields(ty).iter().filter(|it| self.is_exported(it.2))
                {
                    writes
                        .extend(self.write_through(&route.map(|it| format!("{it}.{name}")), field));
                }
                writes.extend(self.call_methods(route, ty, &[Receiver::Mutable, Receiver::Value]));
                for (pattern, payload) in self.list_payloads(ty, "mut x") {
                    writes.extend(self.write_through(
                        &route.enter(|it| format!("if let {pattern} = {it}")),
                        &payload,
                    ));
                }
                writes
            }
            _ => self.write_shared(route, ty),
        }
    }

    /// Returns the writes to the mutable place of `route`, which has the type `ty`.
    fn write_place(&self, route: &Route, ty: &Type) -> Vec<Operation> {
        let mut route = route.clone();
        if let Type::Slice(item) = ty {
            let index = route.operation.add_parameter("index", ResolvedType::USIZE);
            let route = route.enter(|it| format!("if let Some(x) = {it}.get_mut({index})"));
            return self.write_place(&route.map(|_| "(*x)".into()), item);
        }
        let value = self.resolve_argument(ty).filter(|it| !it.is_unsized() && ty != self.subject);
        let is_transparent =
            |it: &ResolvedType| !matches!(it, ResolvedType::Data(data) if !data.is_transparent());
        let mut writes = Vec::new();
        if !value.as_ref().is_some_and(is_transparent)
            && ty != self.subject
            && route.type_depth < MAX_TYPE_DEPTH
        {
            let route = Route { type_depth: route.type_depth + 1, ..route.clone() };
            writes = self.call_methods(&route, ty, &[Receiver::Mutable]);
            for (name, field, _) in self.list_fields(ty).iter().filter(|it| self.is_exported(it.2))
            {
                writes.extend(self.write_place(&route.map(|it| format!("{it}.{name}")), field));
            }
        }
        if let Some(value) = value {
            let value = route.operation.add_parameter("value", value);
            let assign =
                |place: &str| match place.strip_prefix("(*").and_then(|it| it.strip_suffix(')')) {
                    Some(pointer) if is_balanced(pointer) => format!("*{pointer} = {value}"),
                    _ => format!("{place} = {value}"),
                };
            writes.insert(0, route.map(assign).finish());
        }
        writes
    }

    /// Returns the writes through a shared reference to a `ty`.
    fn write_shared(&self, route: &Route, ty: &Type) -> Vec<Operation> {
        let write_guard = |method: &str, target| {
            self.write_place(&route.map(|it| format!("(*{it}.{method})")), target)
        };
        let (value_type, call) = match (ty.name(), ty.arguments()) {
            _ if ty == self.subject => return Vec::new(),
            _ if matches!(ty, Type::Local(..)) && route.type_depth < MAX_TYPE_DEPTH => {
                let route = Route { type_depth: route.type_depth + 1, ..route.clone() };
                return self.call_methods(&route, ty, &[]);
            }
            ("Rc" | "Arc", [target]) => return self.write_shared(route, target),
            ("RefCell", [target]) => return write_guard("borrow_mut()", target),
            ("Mutex", [target]) if is_standard(ty) => {
                return write_guard("lock().unwrap()", target);
            }
            ("RwLock", [target]) if is_standard(ty) => {
                return write_guard("write().unwrap()", target);
            }
            ("Cell", [value]) => (value.clone(), "set($)"),
            _ if let Some(value) = get_atomic_value_type(ty) => {
                (value, "store($, std::sync::atomic::Ordering::SeqCst)")
            }
            ("Sender" | "UnboundedSender", _)
                if let Some(message) = get_message_type(ty, "Sender") =>
            {
                (message.clone(), "send($)")
            }
            _ => return Vec::new(),
        };
        let mut route = route.clone();
        let Some(resolved) = self.resolve_argument(&value_type) else { return Vec::new() };
        let call = call.replace('$', &route.operation.add_parameter("value", resolved));
        vec![route.map(|it| format!("{it}.{call}")).finish()]
    }

    /// Returns a call of each method of `ty` that can write: those with one of `receivers`, and
    /// those with `&self` that take arguments or return nothing, if `ty` has interior mutability.
    fn call_methods(&self, route: &Route, ty: &Type, receivers: &[Receiver]) -> Vec<Operation> {
        let members = self.list_exported_members(ty);
        let is_mutable = self.environment.has_hidden_writes && !self.krate.is_immutable(ty);
        let call = |route: &Route, (member, signature): &(Member, Signature)| {
            let receiver = member.function.receiver?;
            // A guard's `map` only projects it to a part of its target.
            let is_projection = member.name().contains("map") && receiver == Receiver::Value;
            (!is_projection).then_some(())?;
            let is_shared_writer = receiver == Receiver::Shared
                && is_mutable
                && (!signature.parameters.is_empty() || signature.result == Type::UNIT);
            (member.of_trait.is_none() && (receivers.contains(&receiver) || is_shared_writer))
                .then_some(())?;
            let mut builder = CallBuilder::new(self, route.operation.clone());
            builder.call_method(member, signature).ok().filter(|()| !builder.has_sinks())?;
            Some(Route { operation: builder.operation, ..route.clone() })
        };
        // A transaction takes effect only with a last call that consumes it.
        let commit = members.iter().find(|(member, signature)| {
            member.function.receiver == Some(Receiver::Value)
                && signature.parameters.is_empty()
                && ["commit", "finish", "apply", "submit", "execute", "done"]
                    .contains(&member.name())
        });
        let mut writes = Vec::new();
        for method in &members {
            let Some(called) = call(route, method) else { continue };
            let (result, is_consuming) =
                (&method.1.result, method.0.function.receiver == Some(Receiver::Value));
            if let Some(commit) = commit.filter(|_| receivers.contains(&Receiver::Value)) {
                let committed = match is_consuming {
                    true => call(&called, commit).filter(|_| result == ty),
                    false => call(&route.map(|_| "y".into()), method).and_then(|step| {
                        let start = &route.operation.template;
                        call(
                            &step.map(|it| format!("({{ let mut y = {start}; {it}; y }})")),
                            commit,
                        )
                    }),
                };
                writes.extend(committed.map(Route::finish));
            }
            let nested = if result.without_references() == ty {
                Vec::new()
            } else {
                self.write_through(&called, result)
            };
            // A method that only lends `&mut` changes nothing by itself.
            if nested.is_empty() || !method.1.parameters.is_empty() {
                writes.push(called.finish());
            }
            writes.extend(nested);
        }
        writes
    }
}

/// Returns whether no parenthesis in `text` closes one that was opened before it.
fn is_balanced(text: &str) -> bool {
    let mut depth = 0;
    text.chars().all(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth >= 0
    })
}
