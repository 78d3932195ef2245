//! A closure in `speclens.toml` as an operation: `|key: u32| self.remove(key, self.context())`.

use crate::rust::replace_variables;
use crate::source::Scope;
use crate::syntax::Type;
use crate::table::template::{RECEIVER, format_placeholder};
use crate::table::type_resolver::TypeResolver;
use crate::table::{Access, Operation, Parameter, ResolvedType};

pub(super) fn create_parameter(name: &str, ty: ResolvedType) -> Parameter {
    Parameter { name: name.into(), ty, is_generic: false }
}

/// Whether the body of `closure` is a block that ends in a semicolon, and so has no result.
pub(super) fn is_statement_block(closure: &str) -> bool {
    closure.trim_end().strip_suffix('}').is_some_and(|block| block.trim_end().ends_with(';'))
}

/// The error continues a sentence whose subject is the closure.
pub(super) fn parse_closure(
    resolver: &TypeResolver,
    closure: &str,
    access: Access,
    default_result: ResolvedType,
) -> Result<Operation, String> {
    let text = closure.replace(['\0', '\n', '\r'], " ");
    let (declarations, rest) =
        text.trim()[1..].split_once('|').ok_or("has no `|` after its parameters")?;
    let resolve_type = |text: &str| {
        let ty = Type::parse(text.trim())
            .ok_or_else(|| format!("has an invalid type `{}`", text.trim()))?;
        Ok::<_, String>(resolver.krate.resolve(&ty, &Scope::from_module(resolver.module)))
    };
    let mut depth = 0;
    let is_separator = |c: char| {
        depth += i32::from("<([".contains(c)) - i32::from(">)]".contains(c));
        c == ',' && depth == 0
    };
    let mut parameters = Vec::new();
    for declaration in declarations.split(is_separator).map(str::trim).filter(|it| !it.is_empty()) {
        let (name, type_text) = declaration
            .split_once(':')
            .ok_or_else(|| format!("gives no type for `{declaration}`"))?;
        let ty = (resolver.resolve_argument(&resolve_type(type_text)?))
            .ok_or_else(|| format!("takes `{}`, which cannot be generated", type_text.trim()))?;
        // A witness puts a literal where the parameter was, so the literal must fix its type.
        parameters.push(Parameter { is_generic: true, ..create_parameter(name.trim(), ty) });
    }
    let declared = rest.trim().strip_prefix("->").and_then(|it| Some(it.split_at(it.find('{')?)));
    let (result, body) = match declared {
        Some((type_text, body)) if access == Access::Shared => {
            (resolver.resolve_result(&resolve_type(type_text)?), body)
        }
        Some((_, body)) => (default_result, body),
        None => (default_result, rest.trim()),
    };
    let substitute = |receiver: String| {
        replace_variables(body, |name, _| match name {
            "self" => Some(receiver.clone()),
            _ => parameters
                .iter()
                .position(|parameter| parameter.name == name)
                .map(format_placeholder),
        })
    };
    let template = substitute(RECEIVER.into());
    let operation =
        Operation::new(text.trim(), commute::Role::Simulation, access, template, result);
    Ok(Operation { parameters, ..operation })
}
