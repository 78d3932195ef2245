//! Builds the template of a function call, and the parameters that it needs.
//!
//! An argument through which a function emits values is no parameter of the operation. The template
//! passes a buffer or a channel for it, and returns what arrives there beside the call's result.

use super::closures::wrap_in_pointers;
use super::generics::is_text_writer;
use super::members::{self, Member, Signature, strip_pointers};
use super::operation::{Operation, Parameter};
use super::resolved_type::{DataKind, NamedType, ResolvedType, SequenceKind, Variant};
use super::standard_types::{get_channel_kind, get_message_type};
use super::template::format_placeholder;
use super::type_resolver::TypeResolver;
use crate::rust::owned::Conversion;
use crate::rust::tuple;
use crate::syntax::Type;

const MAX_IMPLEMENTOR_COUNT: usize = 8;
/// A call is compiled once per combination of the variants of its polymorphic parameters.
const MAX_COMBINATION_COUNT: usize = 16;

/// A buffer or a channel that is passed to a call.
struct Sink {
    declaration: String,
    argument: String,
    /// An expression for what it has received, and its type.
    contents: (String, ResolvedType),
}

/// An operation whose template is a call, before the sinks of that are declared.
pub(super) struct CallBuilder<'a> {
    resolver: &'a TypeResolver<'a>,
    pub operation: Operation,
    /// Whether every closure records its arguments, and not only those that return nothing.
    pub records_closures: bool,
    /// Whether what the call writes through a `&mut` argument is returned like that of a sink.
    pub returns_buffers: bool,
    sinks: Vec<Sink>,
}

impl<'a> CallBuilder<'a> {
    pub(super) fn new(resolver: &'a TypeResolver<'a>, operation: Operation) -> CallBuilder<'a> {
        CallBuilder {
            resolver,
            operation,
            records_closures: false,
            returns_buffers: false,
            sinks: Vec::new(),
        }
    }

    /// Replaces the template by a call of the method `member` on it.
    pub(super) fn call_method(
        &mut self,
        member: &Member,
        signature: &Signature,
    ) -> Result<(), String> {
        let callee = format!("{}.{}", self.operation.template, member.name());
        self.call_function(callee, member, signature, None)
    }

    /// Replaces the template by a call of `callee`. `fixed_argument` is the index of a parameter
    /// with the expression to pass for it. The error is the reason why there can be no call.
    pub(super) fn call_function(
        &mut self,
        callee: String,
        member: &Member,
        signature: &Signature,
        fixed_argument: Option<(usize, String)>,
    ) -> Result<(), String> {
        let mut arguments = Vec::new();
        for (index, parameter) in signature.parameters.iter().enumerate() {
            arguments.push(match &fixed_argument {
                Some((fixed_index, argument)) if *fixed_index == index => argument.clone(),
                _ => self.add_argument(member.name(), parameter)?,
            });
        }
        let operation = &mut self.operation;
        operation.template = format!("{callee}({})", arguments.join(", "));
        if signature.is_async {
            operation.template =
                self.resolver.environment.executor.format_await(&operation.template);
            operation.is_async = true;
        }
        operation.name +=
            &format!("{}{}", if operation.name.is_empty() { "" } else { "." }, member.name());
        operation.traits.extend(self.resolver.get_trait_import(member));
        operation.definition = member.origin.map(|_| member.function.range.clone());
        Ok(())
    }

    /// Returns the expression to pass for `parameter` of the function `function_name`.
    fn add_argument(
        &mut self,
        function_name: &str,
        parameter: &members::Parameter,
    ) -> Result<String, String> {
        let (resolver, name) = (self.resolver, &parameter.name);
        let configured = &resolver.settings.parameters;
        let settings = configured.get(&format!("{function_name}.{name}")).or(configured.get(name));
        if settings.is_none()
            && let Some(sink) = self.create_sink(parameter)
        {
            self.sinks.push(sink);
            return Ok(self.sinks[self.sinks.len() - 1].argument.clone());
        }
        let resolved = match settings {
            Some(settings) => resolver.resolve_configured(&parameter.ty, settings, &[]),
            None => resolver
                .resolve_closure(&parameter.ty, parameter.is_generic)
                .or_else(|| resolver.resolve_implementors(parameter))
                .or_else(|| resolver.resolve_argument(&parameter.ty)),
        };
        let Some(mut ty) = resolved else {
            let ty = resolver.print_with_elided_lifetimes(&parameter.ty);
            return Err(format!("takes `{ty}`, which cannot be generated"));
        };
        let count_variants = |ty: &ResolvedType| match ty {
            ResolvedType::Data(data) if data.kind == DataKind::Polymorphic => data.variants.len(),
            _ => 1,
        };
        let earlier_count: usize =
            self.operation.parameters.iter().map(|it| count_variants(&it.ty)).product();
        if let ResolvedType::Data(data) = &mut ty
            && data.kind == DataKind::Polymorphic
        {
            let max_count = (MAX_COMBINATION_COUNT / earlier_count).max(1);
            std::sync::Arc::make_mut(data).variants.truncate(max_count);
        }
        if let Some(buffer) = get_buffer_type(&ty).filter(|_| self.returns_buffers) {
            let variable = format!("buffer{}", self.sinks.len() + 1);
            let placeholder = format_placeholder(self.operation.parameters.len());
            let (ty, argument) = (buffer.clone(), format!("&mut {variable}"));
            self.operation.parameters.push(Parameter { name: name.clone(), ty, is_generic: true });
            let declaration = format!("let mut {variable} = {placeholder};");
            self.sinks.push(Sink {
                declaration,
                argument: argument.clone(),
                contents: (variable, buffer),
            });
            return Ok(argument);
        }
        let is_generic = parameter.is_generic;
        self.operation.parameters.push(Parameter { name: name.clone(), ty, is_generic });
        Ok(format_placeholder(self.operation.parameters.len() - 1))
    }

    fn create_sink(&mut self, parameter: &members::Parameter) -> Option<Sink> {
        let (resolver, ty, number) = (self.resolver, &parameter.ty, self.sinks.len() + 1);
        let create_channel = |constructor: &str, argument: String, message, kind| Sink {
            declaration: format!("let (sender{number}, receiver{number}) = {constructor};"),
            argument,
            contents: (format!("receiver{number}"), ResolvedType::from_item(message, kind)),
        };
        match strip_pointers(ty) {
            Type::Bounded(bounds) if let [bound] = &bounds[..] => {
                let bytes = ResolvedType::from_item(ResolvedType::unsigned(8), SequenceKind::Vec);
                let (constructor, contents) = match is_text_writer(bound) {
                    true => ("String::new()", ResolvedType::String),
                    false => ("Vec::<u8>::new()", bytes),
                };
                Some(Sink {
                    declaration: format!("let mut buffer{number} = {constructor};"),
                    argument: format!("&mut buffer{number}"),
                    contents: (format!("buffer{number}"), contents),
                })
            }
            sender @ Type::Path { path, .. } => {
                let message = get_message_type(sender, "Sender")?;
                let function = match (
                    sender.name(),
                    path[0].as_str(),
                    path[path.len().checked_sub(2)?].as_str(),
                ) {
                    ("SyncSender", ..) => "sync_channel(1 << 12)",
                    ("UnboundedSender", ..) => "unbounded_channel()",
                    (_, "std", _) | (_, _, "oneshot") => "channel()",
                    (_, "tokio", _) => "channel(1 << 8)",
                    _ => "unbounded()",
                };
                let constructor = format!("{}::{function}", path[..path.len() - 1].join("::"));
                let argument = wrap_in_pointers(ty, format!("sender{number}"));
                Some(create_channel(
                    &constructor,
                    argument,
                    resolver.resolve_result(message),
                    get_channel_kind(sender),
                ))
            }
            Type::Function(parameters, result) if parameter.is_generic => {
                let is_writer = |ty: &Type| matches!(ty, Type::Reference { is_mutable: true, .. });
                let is_callback = **result == Type::UNIT && !parameters.iter().any(is_writer);
                (is_callback || (self.records_closures && !parameters.is_empty())).then_some(())?;
                let types: Vec<ResolvedType> =
                    parameters.iter().map(|it| resolver.resolve_result(it)).collect();
                let (_, mut values, mut types) =
                    Conversion::FOR_ASSERTION.convert_fields(types.iter(), false);
                let (value, message) = match values.len() {
                    1 => (values.remove(0), types.remove(0)),
                    _ => (tuple(values), ResolvedType::Tuple(types)),
                };
                let mut body = format!("let _ = sender{number}.send({value});");
                if **result != Type::UNIT {
                    let constant =
                        resolver.resolve_argument(result).filter(ResolvedType::is_owned)?;
                    body +=
                        &format!(" {}.clone()", self.operation.add_parameter("result", constant));
                }
                let closure =
                    format!("move {} {{ {body} }}", resolver.format_closure_head(parameters));
                Some(create_channel(
                    "std::sync::mpsc::channel()",
                    wrap_in_pointers(ty, closure),
                    message,
                    SequenceKind::Channel { has_try_iter: true },
                ))
            }
            _ => None,
        }
    }

    pub(super) fn has_sinks(&self) -> bool {
        !self.sinks.is_empty()
    }

    /// Returns the operation with the value of its template unchanged, and its sinks discarded.
    pub(super) fn finish_without_contents(mut self) -> Operation {
        if self.has_sinks() {
            self.operation.template =
                format!("{{ {}{} }}", self.declare_sinks(), self.operation.template);
        }
        self.operation
    }

    /// Returns the operation, whose template has a value of the type `result`, followed by the
    /// contents of the sinks.
    pub(super) fn finish(mut self, result: ResolvedType) -> Operation {
        if !self.has_sinks() {
            return Operation { result, ..self.operation };
        }
        let (declarations, call) = (self.declare_sinks(), &self.operation.template);
        let (mut values, mut types): (Vec<_>, Vec<_>) =
            self.sinks.drain(..).map(|it| it.contents).unzip();
        let statement = match result == ResolvedType::UNIT {
            true => format!("{call};"),
            false => {
                values.insert(0, "result".into());
                types.insert(0, result);
                format!("let result = {call};")
            }
        };
        let (value, result) = match values.len() {
            1 => (values.remove(0), types.remove(0)),
            _ => (tuple(values), ResolvedType::Tuple(types)),
        };
        let template = format!("{{ {declarations}{statement} {value} }}");
        Operation { template, result, ..self.operation }
    }

    /// Returns a constructor, whose template has the object and the contents of the sinks.
    pub(super) fn finish_constructor(mut self) -> Operation {
        if !self.has_sinks() {
            return self.operation;
        }
        let (declarations, call) = (self.declare_sinks(), &self.operation.template);
        let (values, types): (Vec<_>, Vec<_>) = self.sinks.drain(..).map(|it| it.contents).unzip();
        Operation {
            template: format!("{{ {declarations}({call}, {}) }}", tuple(values)),
            result: ResolvedType::Tuple(types),
            effect: super::Effect::Retain { borrows_object: false },
            ..self.operation
        }
    }

    fn declare_sinks(&self) -> String {
        self.sinks.iter().map(|sink| format!("{} ", sink.declaration)).collect()
    }
}

/// Returns the owned type behind the argument type `ty`, if that is a `&mut` to plain data.
fn get_buffer_type(ty: &ResolvedType) -> Option<ResolvedType> {
    let ResolvedType::Reference { is_mutable: true, to } = ty else { return None };
    let buffer = if to.is_slice() {
        ResolvedType::from_item(to.parts()[0].clone(), SequenceKind::Vec)
    } else {
        (**to).clone()
    };
    let is_opaque = |part: &ResolvedType| match part {
        ResolvedType::Data(data) => !data.is_transparent(),
        _ => matches!(part, ResolvedType::Object(_) | ResolvedType::Handle(_)),
    };
    (buffer.is_owned() && !buffer.any(&is_opaque)).then_some(buffer)
}

impl TypeResolver<'_> {
    /// Classifies a parameter that accepts several implementors of a trait.
    fn resolve_implementors(&self, parameter: &members::Parameter) -> Option<ResolvedType> {
        let (bound, implementors) = parameter.implementors.as_ref()?;
        let variants = implementors.iter().filter_map(|implementor| {
            let field = self.resolve_argument(implementor)?;
            let template = wrap_in_pointers(&parameter.ty, format_placeholder(0));
            Some(Variant { is_generic: true, ..Variant::from_template(template, vec![field]) })
        });
        let named = NamedType::without_traits(format!("impl {}", self.print(bound)));
        let variants = variants.take(MAX_IMPLEMENTOR_COUNT).collect();
        ResolvedType::from_variants(named, DataKind::Polymorphic, variants)
    }
}
