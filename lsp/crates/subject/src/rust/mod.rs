//! Formats Rust source: types, values, formulas and witnesses.

mod formula;
mod identifiers;
mod law_witness;
mod literal;
pub(crate) mod owned;
pub(crate) mod prelude;
pub(crate) mod script;
mod witness;
mod wrapper;

pub use identifiers::{mentions_variable, replace_variables};

use crate::table::{ResolvedType, SequenceKind, Subject, Variant, fill_template};

pub(crate) fn tuple(fields: Vec<String>) -> String {
    format!("({}{})", fields.join(", "), if fields.len() == 1 { "," } else { "" })
}

/// Returns `ty` as the start of a path in an expression.
pub(crate) fn turbofish(ty: &str) -> String {
    ty.replacen('<', "::<", 1)
}

/// Returns `expression` in a form that a method call or field access can follow.
pub(crate) fn receiver(expression: &str) -> String {
    let needs_parentheses =
        expression.starts_with(['*', '&', '{', '-']) || expression.starts_with("match ");
    if needs_parentheses { format!("({expression})") } else { expression.into() }
}

impl Variant {
    /// Returns the variant with `fields`, as an expression or a pattern.
    pub(crate) fn with(&self, fields: Vec<String>) -> String {
        match self.bracket {
            _ if let Some(template) = &self.template => fill_template(template, "", &fields),
            Some('{') => {
                let named = self
                    .fields
                    .iter()
                    .zip(fields)
                    .map(|((name, _), field)| format!("{name}: {field}"));
                format!("{} {{ {} }}", self.path, named.collect::<Vec<_>>().join(", "))
            }
            Some(_) => format!("{}({})", self.path, fields.join(", ")),
            None => self.path.clone(),
        }
    }
}

impl Subject {
    /// Returns the owned form of `ty`, as a parameter of a function in the subject's module.
    pub fn type_text(&self, ty: &ResolvedType) -> String {
        match ty.referent() {
            // A `no_std` crate may have no `Vec`.
            ResolvedType::Sequence { item, kind: SequenceKind::Vec } if self.is_no_std => {
                format!("&[{}]", item.owned_type())
            }
            _ => ty.owned_type(),
        }
    }
}

impl ResolvedType {
    /// Returns the Rust type of the owned form.
    pub fn owned_type(&self) -> String {
        match self {
            ResolvedType::Bool => "bool".into(),
            ResolvedType::Char => "char".into(),
            ResolvedType::Int(int) => {
                let width = if int.is_size { "size".into() } else { int.bits.to_string() };
                format!("{}{width}", if int.signed { 'i' } else { 'u' })
            }
            ResolvedType::Float { bits } => format!("f{bits}"),
            ResolvedType::String
            | ResolvedType::Str
            | ResolvedType::Opaque
            | ResolvedType::View(_)
            | ResolvedType::Formatted => "String".into(),
            ResolvedType::Reference { to, .. } | ResolvedType::Pointer { to, .. } => {
                to.owned_type()
            }
            ResolvedType::Option(some) => format!("Option<{}>", some.owned_type()),
            ResolvedType::Result(parts) => {
                format!("std::result::Result<{}, {}>", parts[0].owned_type(), parts[1].owned_type())
            }
            ResolvedType::Tuple(fields) => {
                tuple(fields.iter().map(ResolvedType::owned_type).collect())
            }
            ResolvedType::Range { end, is_inclusive } => {
                format!(
                    "std::ops::Range{}<{}>",
                    if *is_inclusive { "Inclusive" } else { "" },
                    end.owned_type()
                )
            }
            ResolvedType::Sequence { item, kind: SequenceKind::Array(length) } => {
                format!("[{}; {length}]", item.owned_type())
            }
            ResolvedType::Sequence { item, .. } => format!("Vec<{}>", item.owned_type()),
            ResolvedType::Data(data) => data.ty.text.clone(),
            ResolvedType::Handle(named) | ResolvedType::Object(named) => named.text.clone(),
        }
    }
}
