//! Formats values as Rust expressions.

use commute::Value;

use super::{receiver, tuple};
use crate::table::{ResolvedType, SequenceKind};

/// Returns the variable that holds a handle or an object.
pub(super) type Variables<'a> = dyn FnMut(&ResolvedType, &Value) -> Option<String> + 'a;

/// Returns `value` as an expression of type `ty`. If `is_explicit`, it also fixes its own type.
pub(super) fn literal(
    ty: &ResolvedType,
    value: &Value,
    is_explicit: bool,
    variables: &mut Variables,
) -> Option<String> {
    let suffix = if is_explicit { ty.owned_type() } else { String::new() };
    let to_char = |value: &Value| char::from_u32(value.as_int() as u32).unwrap_or('?');
    let format_text = || format!("{:?}", value.parts().iter().map(to_char).collect::<String>());
    let variant = if let Value::Variant(variant, _) = value { *variant } else { 0 };
    let mut format_parts = |types: &mut dyn Iterator<Item = &ResolvedType>| -> Option<Vec<String>> {
        types
            .zip(value.parts())
            .map(|(ty, part)| literal(ty, part, is_explicit, variables))
            .collect()
    };
    Some(match ty {
        ResolvedType::Bool => (value.as_int() != 0).to_string(),
        ResolvedType::Char => format!("{:?}", to_char(value)),
        ResolvedType::Int(int) => match value.as_int() {
            n if int.bits > 8 && n == int.max() && (int.signed || int.bits < 128) => {
                format!("{}::MAX", ty.owned_type())
            }
            n if int.bits > 8 && int.signed && n == int.min() => {
                format!("{}::MIN", ty.owned_type())
            }
            n => format!("{n}{suffix}"),
        },
        ResolvedType::Float { bits: 32 } => format!("{:?}{suffix}", value.as_float() as f32),
        ResolvedType::Float { .. } => format!("{:?}{suffix}", value.as_float()),
        ResolvedType::Str => format_text(),
        ResolvedType::String => format!("{}.to_string()", format_text()),
        ResolvedType::Reference { to, .. } if **to == ResolvedType::Str => format_text(),
        ResolvedType::Reference { is_mutable, to } => {
            let inner = literal(to, value, is_explicit, variables)?;
            let inner = if matches!(**to, ResolvedType::Range { .. }) {
                format!("({inner})")
            } else {
                inner
            };
            format!("&{}{inner}", if *is_mutable { "mut " } else { "" })
        }
        ResolvedType::Pointer { constructor, to } => {
            let function = if to.is_unsized() { "from" } else { "new" };
            let target = literal(to, value, true, variables)?;
            let target = if to.is_slice() { target + ".to_vec()" } else { target };
            format!("{}::{function}({target})", constructor.as_ref()?)
        }
        ResolvedType::Option(some) if variant == 0 && is_explicit && some.is_owned() => {
            format!("None::<{}>", some.owned_type())
        }
        ResolvedType::Option(_) if variant == 0 => "None".into(),
        ResolvedType::Option(some) => {
            format!("Some({})", format_parts(&mut [&**some].into_iter())?.concat())
        }
        ResolvedType::Result(parts) => {
            format!(
                "{}({})",
                ["Ok", "Err"][variant],
                format_parts(&mut [&parts[variant]].into_iter())?.concat()
            )
        }
        ResolvedType::Tuple(fields) => tuple(format_parts(&mut fields.iter())?),
        ResolvedType::Range { end, is_inclusive } => format_parts(&mut std::iter::repeat(&**end))?
            .join(if *is_inclusive { "..=" } else { ".." }),
        ResolvedType::Sequence { item, kind } => {
            let items = format_parts(&mut std::iter::repeat(&**item))?.join(", ");
            let vec = match (items.is_empty() && is_explicit, &**item) {
                (true, ResolvedType::Reference { to, .. }) if **to == ResolvedType::Str => {
                    "Vec::<&str>::new()".into()
                }
                (true, ResolvedType::Reference { to, .. }) => {
                    format!("Vec::<&{}>::new()", to.owned_type())
                }
                (true, _) => format!("Vec::<{}>::new()", item.owned_type()),
                (false, _) => format!("vec![{items}]"),
            };
            match kind {
                SequenceKind::Slice if is_explicit => format!("{vec}[..]"),
                SequenceKind::Slice | SequenceKind::Array(_) => format!("[{items}]"),
                SequenceKind::Vec | SequenceKind::UnorderedVec | SequenceKind::Channel { .. } => {
                    vec
                }
                SequenceKind::Iterator => format!("{vec}.into_iter()"),
                SequenceKind::Collection { type_text, .. } => {
                    format!("{vec}.into_iter().collect::<{type_text}>()")
                }
            }
        }
        ResolvedType::Data(data) => {
            let variant = &data.variants[variant];
            let is_explicit = variant.is_generic || (is_explicit && data.is_transparent());
            let fields = variant.fields.iter().zip(value.parts());
            let fields = fields.map(|((_, ty), part)| literal(ty, part, is_explicit, variables));
            variant.with(fields.collect::<Option<_>>()?)
        }
        ResolvedType::Handle(handle) if handle.is_copy || !handle.is_clone => variables(ty, value)?,
        ResolvedType::Handle(_) => format!("{}.clone()", receiver(&variables(ty, value)?)),
        ResolvedType::Object(_) => variables(ty, value)?,
        ResolvedType::Opaque | ResolvedType::View(_) | ResolvedType::Formatted => return None,
    })
}
