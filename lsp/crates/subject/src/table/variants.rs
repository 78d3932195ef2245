//! The variants of an operation enum as operations of their own.
//!
//! For `apply(op: Op)`, the operation `apply::Put` has the fields of `Op::Put` in place of `op`,
//! so pairs, formulas, claims and witnesses treat it like any method.

use commute::{Call, Role, Value};

use super::template::{RECEIVER, format_placeholder};
use super::{Data, DataKind, NamedType, Operation, Parameter, ResolvedType, Subject, naming};

#[derive(Clone, Debug)]
pub struct VariantOperation {
    /// Indices into [`Subject::operations`].
    pub operation: usize,
    pub method: usize,
    pub name: String,
    /// The method's parameter that takes the enum.
    parameter_index: usize,
    variant_index: usize,
}

/// The enum that a parameter takes by value or by shared reference.
fn get_enum(parameter: &Parameter) -> Option<&Data> {
    let ty = match &parameter.ty {
        ResolvedType::Reference { is_mutable: false, to } => to,
        ty => ty,
    };
    let ResolvedType::Data(data) = ty else { return None };
    (data.kind == DataKind::Enum && data.variants.len() > 1 && ty.is_owned()).then_some(data)
}

impl Subject {
    /// Whether `data` describes operations, and is not a key, a value or a mode.
    fn is_operation_enum(&self, data: &Data) -> bool {
        let is_same =
            |ty: &ResolvedType| matches!(ty, ResolvedType::Data(other) if other.ty == data.ty);
        let methods = || self.operations.iter().filter(|operation| operation.role == Role::Method);
        let takes_enum =
            |method: &&Operation| method.parameters.iter().any(|it| it.ty.any(&is_same));
        naming::is_operation_type(&data.ty.text)
            || methods().filter(takes_enum).any(|method| naming::is_applying_method(&method.name))
            || (data.variants.iter().any(|variant| !variant.fields.is_empty())
                && methods().filter(takes_enum).count() == 1
                && !methods().any(|method| method.result.any(&is_same)))
    }

    pub(super) fn add_variants(&mut self) {
        for method_index in 0..self.operations.len() {
            let method = self.operations[method_index].clone();
            let enums =
                method.parameters.iter().enumerate().filter(|_| method.role == Role::Method);
            let Some((parameter_index, data)) = enums
                .filter_map(|(index, parameter)| Some((index, get_enum(parameter)?)))
                .filter(|(_, data)| self.is_operation_enum(data))
                .max_by_key(|(_, data)| {
                    (naming::is_operation_type(&data.ty.text), data.variants.len())
                })
            else {
                continue;
            };
            for (variant_index, variant) in data.variants.iter().enumerate() {
                let fields =
                    variant.fields.iter().zip((b'a'..=b'z').cycle()).map(|((name, ty), letter)| {
                        let is_named = variant.bracket == Some('{');
                        let name = if is_named { name.clone() } else { char::from(letter).into() };
                        Parameter {
                            name,
                            ty: ty.clone(),
                            ..method.parameters[parameter_index].clone()
                        }
                    });
                let mut parameters = method.parameters.clone();
                parameters.splice(parameter_index..=parameter_index, fields);
                let name = variant.name().to_string();
                let operation = self.operations.len();
                let variant_operation = VariantOperation {
                    operation,
                    method: method_index,
                    name,
                    parameter_index,
                    variant_index,
                };
                let holes = (0..parameters.len()).map(format_placeholder).collect();
                let mut arguments = self.group_fields(&variant_operation, holes);
                if matches!(method.parameters[parameter_index].ty, ResolvedType::Reference { .. }) {
                    arguments[parameter_index].insert(0, '&');
                }
                self.operations.push(Operation {
                    name: format!("{}::{}", method.name, variant_operation.name),
                    role: Role::Variant,
                    template: method.call(RECEIVER, &arguments),
                    parameters,
                    ..method.clone()
                });
                self.variants.push(variant_operation);
            }
        }
    }

    /// The method's arguments, given one expression or pattern for each parameter of `variant`.
    pub fn group_fields(
        &self,
        variant: &VariantOperation,
        mut arguments: Vec<String>,
    ) -> Vec<String> {
        let start = variant.parameter_index;
        let data = get_enum(&self.operations[variant.method].parameters[start]);
        let definition = &data.expect("the parameter is an enum").variants[variant.variant_index];
        let fields = arguments.drain(start..start + definition.fields.len()).collect();
        arguments.insert(start, definition.with(fields));
        arguments
    }

    /// The variants of `method`. It has none if one of them does not compile.
    pub fn list_variants(&self, method: usize) -> Vec<&VariantOperation> {
        let variants = self.variants.iter().filter(|variant| variant.method == method);
        let is_usable = |it: &VariantOperation| self.operations[it.operation].role == Role::Variant;
        if variants.clone().all(is_usable) { variants.collect() } else { Vec::new() }
    }

    /// The variant that a claim calls `name`: `Put`, `Op::Put` or `apply::Put`. Of several methods
    /// that take its enum, `documented_method` is preferred.
    pub(super) fn resolve_variant(
        &self,
        name: &str,
        documented_method: &str,
    ) -> Option<&VariantOperation> {
        let (qualifier, name) = name.rsplit_once("::").unwrap_or(("", name));
        let candidates = self.variants.iter().filter(|variant| variant.name == name);
        candidates.min_by_key(|variant| {
            let method = &self.operations[variant.method].name;
            (method != qualifier, method != documented_method)
        })
    }

    /// Those of `Clone` and `Debug` that an enum of all methods' arguments can derive.
    pub fn list_argument_traits(&self) -> Vec<String> {
        let methods = self.operations.iter().filter(|operation| operation.role == Role::Method);
        let parameters = methods.flat_map(|method| &method.parameters);
        let is_implemented = |get_flag: fn(&NamedType) -> bool| {
            let is_missing = |ty: &ResolvedType| match ty {
                ResolvedType::Data(data) => !get_flag(&data.ty),
                ResolvedType::Handle(handle) => !get_flag(handle),
                _ => matches!(ty, ResolvedType::Object(_)),
            };
            !parameters.clone().any(|parameter| parameter.ty.any(&is_missing))
        };
        let traits = [
            ("Clone", is_implemented(|ty| ty.is_clone)),
            ("Debug", is_implemented(|ty| ty.is_debug)),
        ];
        traits
            .into_iter()
            .filter(|(_, is_implemented)| *is_implemented)
            .map(|(name, _)| name.into())
            .collect()
    }

    pub fn find_variant(&self, operation: usize) -> Option<&VariantOperation> {
        self.variants.iter().find(|variant| variant.operation == operation)
    }

    /// The same call as one of a variant's operation, if its method has variants.
    pub fn convert_to_variant_call(&self, call: &Call) -> Call {
        let converted = self.list_variants(call.operation).into_iter().find_map(|variant| {
            let index = variant.parameter_index;
            let Value::Variant(variant_index, fields) = &call.arguments[index] else { return None };
            let arguments =
                [&call.arguments[..index], fields, &call.arguments[index + 1..]].concat();
            (*variant_index == variant.variant_index)
                .then(|| Call { operation: variant.operation, arguments: arguments.into() })
        });
        converted.unwrap_or_else(|| call.clone())
    }
}
