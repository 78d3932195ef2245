//! The family of pure functions from which a closure argument is chosen.
//!
//! The family depends on the signature: constants, the identity, parity and threshold tests,
//! addition, comparisons in both directions, and assignments through `&mut`. A function's constant
//! is a generated value, except in a function pointer, which cannot capture one.

use super::members::strip_pointers;
use super::resolved_type::{DataKind, NamedType, ResolvedType, Variant};
use super::template::format_placeholder;
use super::type_resolver::TypeResolver;
use crate::rust::owned::Conversion;
use crate::syntax::Type;

const MAX_FUNCTION_COUNT: usize = 5;

/// The body of a function, in which `$0` is a constant of the given type.
type Body = (String, Option<ResolvedType>);

/// A number that a closure can read from its parameters.
struct Operand {
    text: String,
    ty: ResolvedType,
}

impl TypeResolver<'_> {
    /// Returns the parameter list of a closure, whose variables are `x0`, `x1` and so on.
    pub(super) fn format_closure_head(&self, parameters: &[Type]) -> String {
        let parameters = parameters.iter().enumerate();
        let parameters = parameters
            .map(|(index, ty)| format!("x{index}: {}", self.print_with_elided_lifetimes(ty)));
        format!("|{}|", parameters.collect::<Vec<_>>().join(", "))
    }

    /// Classifies `ty`, which is a function type behind any pointers.
    pub(super) fn resolve_closure(&self, ty: &Type, can_capture: bool) -> Option<ResolvedType> {
        let function @ Type::Function(parameters, result) = strip_pointers(ty) else { return None };
        let head = self.format_closure_head(parameters);
        let variants = self.list_bodies(parameters, result).into_iter().map(|(body, constant)| {
            let (capture, body, fields) = match constant {
                None => ("", body, Vec::new()),
                Some(constant) if can_capture => {
                    let clone = if constant.is_copy() { "" } else { ".clone()" };
                    let value = format_placeholder(0) + clone;
                    ("move ", body.replace("$0", &value), vec![constant])
                }
                Some(ResolvedType::Int(_)) => ("", body.replace("$0", "2"), Vec::new()),
                Some(_) => ("", body.replace("$0", "Default::default()"), Vec::new()),
            };
            let template = wrap_in_pointers(ty, format!("{capture}{head} {body}"));
            Variant { is_generic: true, ..Variant::from_template(template, fields) }
        });
        let text = self.print_with_elided_lifetimes(function);
        let variants = variants.take(MAX_FUNCTION_COUNT).collect();
        ResolvedType::from_variants(
            NamedType::without_traits(text),
            DataKind::Polymorphic,
            variants,
        )
    }

    fn list_bodies(&self, parameters: &[Type], result: &Type) -> Vec<Body> {
        let types: Vec<ResolvedType> =
            parameters.iter().map(|ty| self.resolve_result(ty)).collect();
        let mut operands = Vec::new();
        for (index, ty) in types.iter().enumerate() {
            find_operands(ty, format!("x{index}"), &mut operands);
        }
        let mut bodies = self.list_expressions(&types, &operands, result);
        // A function that is given `&mut` may write, unless its result is all that is asked for.
        let mut mutable_parameters =
            parameters.iter().enumerate().filter_map(|(index, ty)| match ty {
                Type::Reference { is_mutable: true, to } => {
                    Some((index, self.resolve_argument(to)?))
                }
                _ => None,
            });
        if let Some((index, target)) =
            mutable_parameters.next_back().filter(|it| is_constant(&it.1))
            && let Some((value, _)) =
                bodies.iter().find(|(_, constant)| constant.is_none()).cloned()
        {
            let mut statements = vec![format!("*x{index} = $0")];
            if let ResolvedType::Int(_) = target {
                statements.push(format!("*x{index} = x{index}.wrapping_add($0)"));
            }
            let tail = if value == "()" { String::new() } else { format!(" {value}") };
            let writers =
                statements.iter().map(|it| (format!("{{ {it};{tail} }}"), Some(target.clone())));
            bodies.splice(1..1, writers);
        }
        bodies
    }

    /// Returns expressions of the type `result`, over parameters of `types`.
    fn list_expressions(
        &self,
        types: &[ResolvedType],
        operands: &[Operand],
        result: &Type,
    ) -> Vec<Body> {
        let half = types.len() / 2;
        let Some(result_type) = self.resolve_argument(result) else { return Vec::new() };
        let mut bodies: Vec<Body> = Vec::new();
        match (&result_type, operands) {
            (ResolvedType::Tuple(fields), _) if fields.is_empty() => {
                return vec![("()".into(), None)];
            }
            _ if result.name() == "Ordering" && half > 0 && types[..half] == types[half..] => {
                let compare = |left, right| {
                    (format!("PartialOrd::partial_cmp(&x{left}, &x{right}).unwrap()"), None)
                };
                return vec![compare(0, half), compare(half, 0)];
            }
            (_, [operand, ..]) if result.name() == "Ordering" => {
                return vec![(
                    format!("Ord::cmp(&{}, &$0)", operand.text),
                    Some(operand.ty.clone()),
                )];
            }
            (ResolvedType::Bool, [first, ..]) => {
                let last = operands.last().unwrap_or(first);
                bodies.push((format!("{} % 2 == 0", last.text), None));
                bodies.push((format!("{} != $0", first.text), Some(first.ty.clone())));
                bodies.push((format!("{} < $0", last.text), Some(last.ty.clone())));
            }
            (ResolvedType::Int(_), [first, rest @ ..]) => {
                let cast = |operand: &Operand| match operand.ty == result_type {
                    true => format!("({})", operand.text),
                    false => format!("({} as {})", operand.text, result_type.owned_type()),
                };
                bodies.push(match rest.last() {
                    Some(last) => (
                        format!("{}.wrapping_mul(3).wrapping_add({})", cast(first), cast(last)),
                        None,
                    ),
                    None => (cast(first), None),
                });
                bodies
                    .push((format!("{}.wrapping_add($0)", cast(first)), Some(result_type.clone())));
            }
            (ResolvedType::Option(_), _) => {
                let payloads = self.list_expressions(types, operands, &result.arguments()[0]);
                bodies.push(("None".into(), None));
                bodies.extend(
                    payloads
                        .into_iter()
                        .map(|(body, constant)| (format!("Some({body})"), constant)),
                );
                return bodies;
            }
            _ => {
                let owned = types.iter().enumerate();
                let owned = owned.map(|(index, ty)| {
                    Conversion::FOR_FORMULA.convert(ty, &format!("x{index}"), false)
                });
                bodies.extend(
                    owned.filter(|(_, ty)| *ty == result_type).map(|(body, _)| (body, None)),
                );
            }
        }
        if is_constant(&result_type) {
            bodies.push(("$0".into(), Some(result_type)));
        } else if let ResolvedType::Data(data) = &result_type
            && let [Variant { template: Some(template), fields, .. }, ..] = &data.variants[..]
            && let [(_, field)] = &fields[..]
            && is_constant(field)
        {
            // A value without `Clone`, such as a future, is built anew by each call.
            bodies.push((template.replace(&format_placeholder(0), "$0"), Some(field.clone())));
        }
        bodies
    }
}

/// Returns whether a closure can hold a value of `ty` and return copies of it.
fn is_constant(ty: &ResolvedType) -> bool {
    ty.is_owned()
        && !ty.any(&|part| match part {
            ResolvedType::Data(data) => !data.ty.is_clone,
            _ => matches!(part, ResolvedType::Object(_) | ResolvedType::Handle(_)),
        })
}

/// Appends the integers that can be read from `text`, which has the type `ty`.
fn find_operands(ty: &ResolvedType, text: String, operands: &mut Vec<Operand>) {
    let base = text.trim_start_matches('*');
    match ty {
        ResolvedType::Int(_) => operands.push(Operand { text, ty: ty.clone() }),
        ResolvedType::Bool | ResolvedType::Char => {
            operands
                .push(Operand { text: format!("({text} as u32)"), ty: ResolvedType::unsigned(32) });
        }
        ResolvedType::Float { .. } => {
            operands
                .push(Operand { text: format!("({text} as u8)"), ty: ResolvedType::unsigned(8) });
        }
        ResolvedType::String | ResolvedType::Str => {
            operands.push(Operand { text: format!("{base}.len()"), ty: ResolvedType::USIZE });
        }
        ResolvedType::Sequence { .. } if ty.is_owned() || ty.is_slice() => {
            operands.push(Operand { text: format!("{base}.len()"), ty: ResolvedType::USIZE });
        }
        ResolvedType::Reference { to, .. } => find_operands(to, format!("*{text}"), operands),
        ResolvedType::Tuple(fields) => {
            for (index, field) in fields.iter().enumerate() {
                find_operands(field, format!("{base}.{index}"), operands);
            }
        }
        ResolvedType::Data(data) if data.kind == DataKind::Struct => {
            for (name, field) in &data.variants[0].fields {
                find_operands(field, format!("{base}.{name}"), operands);
            }
        }
        _ => {}
    }
}

/// Returns `value` behind the references and owning pointers that `ty` has.
pub(super) fn wrap_in_pointers(ty: &Type, value: String) -> String {
    match (ty, ty.name(), ty.arguments()) {
        (Type::Reference { is_mutable, to }, ..) => {
            format!("&{}{}", if *is_mutable { "mut " } else { "" }, wrap_in_pointers(to, value))
        }
        (Type::Path { path, .. }, "Box" | "Rc" | "Arc", [target]) => {
            format!("{}::new({})", path.join("::"), wrap_in_pointers(target, value))
        }
        _ => value,
    }
}
