//! Functions that are added to the user's crate so that the prover can read their MIR: one for each
//! operation and one for each formula. The compiler resolves their names and infers their types.

use commute::Role;

use super::{owned, tuple};
use crate::table::{Access, Operation, ResolvedType, SequenceKind, Subject};

/// Returns the type as a parameter, or `None` if its values need code to be built.
fn format_parameter_type(ty: &ResolvedType) -> Option<String> {
    Some(match ty {
        ResolvedType::Str => "str".into(),
        ResolvedType::Reference { is_mutable: false, to } => {
            format!("&{}", format_parameter_type(to)?)
        }
        ResolvedType::Option(some) => format!("Option<{}>", format_parameter_type(some)?),
        ResolvedType::Tuple(fields) => {
            tuple(fields.iter().map(format_parameter_type).collect::<Option<_>>()?)
        }
        ResolvedType::Sequence { item, kind: SequenceKind::Slice } => {
            format!("[{}]", format_parameter_type(item)?)
        }
        ResolvedType::Sequence { item, kind: SequenceKind::Vec } => {
            format!("Vec<{}>", format_parameter_type(item)?)
        }
        ResolvedType::Sequence { item, kind: SequenceKind::Array(length) } => {
            format!("[{}; {length}]", format_parameter_type(item)?)
        }
        ResolvedType::Data(data) if data.is_transparent() => ty.owned_type(),
        ResolvedType::Result(_) if ty.is_owned() => ty.owned_type(),
        ResolvedType::Bool
        | ResolvedType::Char
        | ResolvedType::Int(_)
        | ResolvedType::String
        | ResolvedType::Object(_) => ty.owned_type(),
        _ => return None,
    })
}

impl Subject {
    /// Returns a child module `name` of the type's module, with `items`.
    pub fn format_child_module(&self, name: &str, items: &str) -> String {
        let imports = match self.is_no_std {
            true => "extern crate std; use self::std::{string::{String, ToString}, vec::Vec};",
            false => "",
        };
        format!("#[allow(warnings)] mod {name} {{ use super::*; {imports}\n{items}}}\n")
    }

    /// Returns a function `name` that performs `operation` and passes the result to the function
    /// `output`. Unless it is a constructor, its first parameter is the object. The error names
    /// what has no such function.
    pub fn format_wrapper(
        &self,
        operation: &Operation,
        name: &str,
        output: &str,
    ) -> Result<String, String> {
        let names = Vec::from_iter(
            (0..operation.parameters.len()).map(|index| format!("__argument{index}")),
        );
        let call = operation.call("(*__receiver)", &names);
        let is_call = matches!(
            operation.role,
            Role::Constructor | Role::Method | Role::Mutator | Role::Variant
        );
        if !is_call || ["__rt", "__io", "__object"].iter().any(|runtime| call.contains(runtime)) {
            return Err(format!("the way in which `{}` is called", operation.name));
        }
        let mut parameters = match operation.access {
            Access::Create => Vec::new(),
            Access::Shared | Access::Mutable => vec![format!("__receiver: &mut {}", self.instance)],
            _ => return Err(format!("the receiver of `{}`", operation.name)),
        };
        for (name, parameter) in names.iter().zip(&operation.parameters) {
            let unsupported = || {
                format!("the type of the parameter `{}` of `{}`", parameter.name, operation.name)
            };
            parameters.push(format!(
                "{name}: {}",
                format_parameter_type(&parameter.ty).ok_or_else(unsupported)?
            ));
        }
        let result = match owned::expression(&operation.result, &call) {
            _ if operation.access == Access::Create => {
                format!("{output}::<{}>({call})", self.instance)
            }
            _ if operation.result == ResolvedType::UNIT => format!("{call}; {output}(())"),
            // Equal values have equal printed forms, so the value itself is compared.
            owned if owned.contains("format!") => format!("{output}({call})"),
            owned => format!("{output}({owned})"),
        };
        let imports =
            String::from_iter(operation.traits.iter().map(|path| format!("use {path} as _; ")));
        Ok(format!("fn {name}({}) {{ {imports}{result}; }}\n", parameters.join(", ")))
    }

    /// Returns a method `name` of the type that evaluates `formula` on `variables`.
    pub fn format_predicate(
        &self,
        name: &str,
        variables: &[(String, ResolvedType)],
        formula: &str,
    ) -> String {
        let parameters =
            variables.iter().map(|(name, ty)| format!(", {name}: {}", ty.owned_type()));
        format!(
            "impl {} {{ fn {name}(&self{}) -> bool {{\n{formula}\n}} }}\n",
            self.instance,
            String::from_iter(parameters)
        )
    }
}
