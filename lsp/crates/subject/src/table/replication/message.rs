//! Matches the results of producers, such as `set`, to the parameters of consumers, such as `apply`.

use commute::Role;

use super::closure::create_parameter;
use crate::rust::turbofish;
use crate::syntax::{Receiver, Type};
use crate::table::members::Member;
use crate::table::template::{RECEIVER, format_placeholder};
use crate::table::type_resolver::TypeResolver;
use crate::table::{Access, Operation, Parameter, ResolvedType, naming};

/// A public method, whether or not its arguments can be generated.
pub(super) struct Method {
    pub name: String,
    pub receiver: Receiver,
    pub parameters: Vec<(String, Type)>,
    /// The types that can be taken out of the result, outermost first, by [`format_owned_type`].
    result_parts: Vec<(String, Extraction)>,
    /// For each parameter, the types in it by [`format_owned_type`].
    parameter_parts: Vec<String>,
    takes_object: bool,
}

/// How the result of a producer becomes messages.
#[derive(Clone, Debug, Default)]
pub(crate) struct Extraction {
    /// The method calls and field accesses that follow the call.
    pub suffix: String,
    /// With the suffix, the call is an iterator of messages, and not one message.
    pub is_iterator: bool,
}

#[derive(Clone)]
pub(super) struct Consumer {
    pub name: String,
    /// Its name, its message type's name or the settings identify it as a consumer.
    pub is_certain: bool,
    message_type: String,
    message_kind: MessageKind,
    /// The parameters that take the sender's id.
    id_parameters: Vec<Parameter>,
    /// The call, with holes for `id_parameters` and then for an owned message.
    template: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MessageKind {
    /// It contains a type of the crate.
    Declared,
    Bytes,
    /// A second instance, as a delta-state CRDT returns it.
    Object,
    Other,
}

/// The type of an owned copy of a value of type `ty`.
fn format_owned_type(resolver: &TypeResolver, ty: &Type) -> String {
    let format_vec =
        |item| format!("std::vec::Vec<{}>", resolver.krate.print(item, resolver.module));
    match ty.without_references() {
        Type::Slice(item) => format_vec(item),
        ty @ Type::Path { .. } => match (ty.name(), ty.arguments()) {
            ("Vec", [item]) => format_vec(item),
            ("str" | "String", []) => "std::string::String".into(),
            _ => resolver.krate.print(ty, resolver.module),
        },
        ty => resolver.krate.print(ty, resolver.module),
    }
}

fn list_result_parts(
    resolver: &TypeResolver,
    ty: &Type,
    is_borrowed: bool,
) -> Vec<(String, Extraction)> {
    let is_borrowed = is_borrowed || matches!(ty, Type::Reference { .. });
    let ty = ty.without_references();
    let suffix = if is_borrowed { ".to_owned()" } else { "" }.into();
    let mut parts =
        vec![(format_owned_type(resolver, ty), Extraction { suffix, is_iterator: false })];
    let item = match ty {
        Type::Slice(item) => Some(&**item),
        Type::Bounded(bounds) => bounds.iter().find_map(|it| it.get_binding("Item")),
        Type::Path { .. } if ["Option", "Result", "Vec", "VecDeque"].contains(&ty.name()) => {
            ty.arguments().first()
        }
        _ => None,
    };
    for (type_text, inner) in
        item.into_iter().flat_map(|it| list_result_parts(resolver, it, is_borrowed))
    {
        let adapter = match (inner.is_iterator, inner.suffix.as_str()) {
            (false, "") => String::new(),
            (false, suffix) => format!(".map(|x| x{suffix})"),
            (true, suffix) => format!(".flat_map(|x| x{suffix})"),
        };
        parts.push((
            type_text,
            Extraction { suffix: format!(".into_iter(){adapter}"), is_iterator: true },
        ));
    }
    if let Type::Tuple(fields) = ty {
        for (index, field) in fields.iter().enumerate() {
            let inner_parts = list_result_parts(resolver, field, is_borrowed).into_iter();
            parts.extend(inner_parts.map(|(type_text, inner)| {
                (type_text, Extraction { suffix: format!(".{index}{}", inner.suffix), ..inner })
            }));
        }
    }
    parts
}

impl Method {
    pub(super) fn new(resolver: &TypeResolver, member: &Member) -> Option<Method> {
        let signature = member.resolve_signature(resolver.krate, resolver.subject).ok()?;
        let parameter_types =
            || signature.parameters.iter().flat_map(|parameter| parameter.ty.all());
        let is_chained =
            matches!(&signature.result, Type::Reference { to, .. } if **to == *resolver.subject);
        let result = if is_chained { &Type::UNIT } else { &signature.result };
        Some(Method {
            name: member.function.name.clone(),
            receiver: member.function.receiver?,
            result_parts: list_result_parts(resolver, result, false),
            parameter_parts: parameter_types().map(|ty| format_owned_type(resolver, ty)).collect(),
            takes_object: parameter_types().any(|ty| ty == resolver.subject),
            parameters: signature
                .parameters
                .iter()
                .map(|it| (it.name.clone(), it.ty.clone()))
                .collect(),
        })
    }

    /// Whether its arguments come from another replica. Bytes and numbers may be plain values.
    pub(super) fn takes_message_or_object(&self, consumers: &[Consumer]) -> bool {
        let is_taken = |consumer: &Consumer| match consumer.message_kind {
            MessageKind::Declared => self.parameter_parts.contains(&consumer.message_type),
            _ => {
                consumer.name == self.name
                    || (naming::is_applying_method(&self.name)
                        && self.parameter_parts.contains(&consumer.message_type))
            }
        };
        self.takes_object || consumers.iter().any(is_taken)
    }

    /// Whether it returns old updates, selected by what its arguments say the receiver has.
    pub(super) fn is_difference_query(&self) -> bool {
        let names = self.parameters.iter().map(|(name, _)| name).chain([&self.name]);
        self.receiver == Receiver::Shared && !self.parameters.is_empty() && { names }
            .any(|name| naming::is_difference_query(name))
    }

    /// The first of `consumers` that applies the outermost possible part of the result.
    pub(super) fn find_consumer<'c>(
        &self,
        consumers: &'c [Consumer],
    ) -> Option<(&'c Consumer, Extraction)> {
        let is_mutable = self.receiver == Receiver::Mutable;
        let may_produce = |consumer: &&Consumer| match consumer.message_kind {
            _ if self.takes_message_or_object(std::slice::from_ref(consumer)) => false,
            _ if is_mutable => true,
            MessageKind::Declared => consumer.is_certain,
            MessageKind::Object => false,
            MessageKind::Bytes | MessageKind::Other => {
                naming::is_export(&self.name) || naming::is_preparing_method(&self.name)
            }
        };
        self.result_parts.iter().find_map(|(type_text, extraction)| {
            let mut matching = consumers.iter().filter(|it| it.message_type == *type_text);
            Some((matching.find(may_produce)?, extraction.clone()))
        })
    }
}

impl Consumer {
    pub(super) fn new(
        resolver: &TypeResolver,
        method: &Method,
        is_configured: bool,
    ) -> Option<Consumer> {
        let is_id = |(name, ty): &&(String, Type)| {
            naming::is_replica_id(name, &format_owned_type(resolver, ty))
        };
        let (ids, messages): (Vec<_>, Vec<_>) = method.parameters.iter().partition(is_id);
        let [(_, ty)] = messages[..] else { return None };
        let message_type = format_owned_type(resolver, ty);
        let message_kind = match ty.without_references() {
            ty if ty == resolver.subject => MessageKind::Object,
            ty if ty.any(&|part| matches!(part, Type::Local(..))) => MessageKind::Declared,
            _ if message_type == "std::vec::Vec<u8>" => MessageKind::Bytes,
            _ => MessageKind::Other,
        };
        let is_named = is_configured || naming::is_applying_method(&method.name);
        let is_declared_writer =
            message_kind == MessageKind::Declared && method.receiver == Receiver::Mutable;
        if method.receiver == Receiver::Value || !(is_named || is_declared_writer) {
            return None;
        }
        let message_hole = format_placeholder(ids.len());
        let mut id_holes = (0..ids.len()).map(format_placeholder);
        let arguments = method.parameters.iter().map(|parameter| match &parameter.1 {
            _ if is_id(&parameter) => id_holes.next().unwrap_or_default(),
            Type::Reference { is_mutable: false, .. } => format!("&{message_hole}"),
            Type::Reference { is_mutable: true, .. } => format!("&mut {message_hole}.clone()"),
            _ => format!("{message_hole}.clone()"),
        });
        let arguments = arguments.collect::<Vec<_>>().join(", ");
        let id_parameters = ids
            .iter()
            .map(|(name, ty)| Some(create_parameter(name, resolver.resolve_argument(ty)?)));
        Some(Consumer {
            name: method.name.clone(),
            is_certain: is_named
                || ty.any(&|part| naming::is_operation_type(resolver.krate.name_of(part))),
            message_type,
            message_kind,
            id_parameters: id_parameters.collect::<Option<_>>()?,
            template: format!("{}.{}({arguments})", RECEIVER, method.name),
        })
    }

    /// Lower is likelier.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        let is_remote = self.name.contains("remote");
        (!naming::is_applying_method(&self.name), self.message_kind, !is_remote, self.name.len())
    }

    /// Whether a result is a message, and cannot be a stored value of the same type.
    pub(super) fn is_certain_message(&self, extraction: &Extraction) -> bool {
        self.is_certain
            && match self.message_kind {
                MessageKind::Declared => true,
                MessageKind::Bytes | MessageKind::Object => !extraction.is_iterator,
                MessageKind::Other => false,
            }
    }

    /// The template that calls `producer` and stores its messages under the index in a last hole.
    pub(super) fn create_producer_template(
        &self,
        producer: &Operation,
        extraction: &Extraction,
    ) -> String {
        let holes: Vec<String> = (0..=producer.parameters.len()).map(format_placeholder).collect();
        let call = producer.call("(*__receiver)", &holes) + &extraction.suffix;
        let borrow = if producer.access == Access::Shared { "&" } else { "&mut " };
        let messages = if extraction.is_iterator { call } else { format!("Some({call})") };
        format!(
            "{{ use std::borrow::ToOwned as _; let __receiver = {borrow}{}; {}({}, {messages}) }}",
            RECEIVER,
            turbofish(&format!("__rt::store_messages<{}>", self.message_type)),
            holes[producer.parameters.len()]
        )
    }

    /// The call as users write it, and the template that makes it for each stored message.
    /// `method` is the consumer's entry in the method table, if its arguments can be generated.
    pub(super) fn create_operation(&self, method: Option<&Operation>) -> (Operation, String) {
        let is_async = method.is_some_and(|method| method.is_async);
        let template =
            if is_async { format!("block_on({})", self.template) } else { self.template.clone() };
        let operation = Operation {
            parameters: self.id_parameters.clone(),
            traits: method.map(|method| method.traits.clone()).unwrap_or_default(),
            is_async,
            ..Operation::new(
                &self.name,
                Role::Simulation,
                Access::Mutable,
                template,
                ResolvedType::UNIT,
            )
        };
        let ids = (0..self.id_parameters.len())
            .map(|index| format!("{}.clone()", format_placeholder(index)));
        let call =
            operation.call(RECEIVER, &ids.chain(["(*__message)".into()]).collect::<Vec<_>>());
        let index_hole = format_placeholder(self.id_parameters.len());
        let messages = format!("__rt::load_messages::<{}>({index_hole})", self.message_type);
        (operation, format!("for __message in {messages}.iter() {{ {call}; }}"))
    }
}
