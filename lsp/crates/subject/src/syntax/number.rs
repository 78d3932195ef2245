//! Constant integer expressions, which tell the sampler where behavior may change.

use commute::IntSort;
use ra_ap_syntax::ast::{self, HasArgList, LiteralKind, UnaryOp};

use super::types::int_sort;
use super::{MAX_DEPTH, get_name, get_segments, get_text};

#[derive(Clone, Debug)]
pub(crate) enum Number {
    Literal(i128),
    Name(String),
    Binary(String, Box<[Number; 2]>),
    Typed(IntSort, Box<Number>),
}

impl Number {
    /// Attaches the type called `type_name`, if that is an integer type.
    pub(super) fn with_type(self, type_name: &str) -> Number {
        match int_sort(type_name) {
            Some(sort) => Number::Typed(sort, self.into()),
            None => self,
        }
    }

    pub(super) fn from_constant(item: &ast::Const) -> Option<Number> {
        Some(Number::from_expression(&item.body()?, 0)?.with_type(&get_text(&item.ty()?)))
    }

    pub(super) fn from_pattern(pattern: &ast::Pat) -> Option<Number> {
        match pattern {
            ast::Pat::LiteralPat(pattern) => {
                let number = Number::from_expression(&pattern.literal()?.into(), 0)?;
                Some(match pattern.minus_token() {
                    Some(_) => Number::Binary("-".into(), [Number::Literal(0), number].into()),
                    None => number,
                })
            }
            ast::Pat::IdentPat(pattern) => Number::from_path(vec![get_name(pattern)]),
            ast::Pat::PathPat(pattern) => Number::from_path(get_segments(&pattern.path()?)),
            _ => None,
        }
    }

    /// Returns `None` unless the last of the `segments` is spelled like a constant.
    fn from_path(mut segments: Vec<String>) -> Option<Number> {
        let name = segments.pop().filter(|name| !name.contains(char::is_lowercase))?;
        let owner = segments.pop().unwrap_or_default();
        let value = get_type_constant(&owner, &name);
        Some(value.map_or(Number::Name(name), |value| Number::Literal(value).with_type(&owner)))
    }

    pub(super) fn from_expression(expression: &ast::Expr, depth: usize) -> Option<Number> {
        let convert = |child: Option<ast::Expr>| Number::from_expression(&child?, depth + 1);
        let combine =
            |operator: &str, left, right| Number::Binary(operator.into(), [left, right].into());
        Some(match expression {
            _ if depth > MAX_DEPTH => return None,
            ast::Expr::Literal(literal) => match literal.kind() {
                LiteralKind::IntNumber(number) => {
                    Number::Literal(number.value().ok()?.try_into().ok()?)
                        .with_type(number.suffix().unwrap_or_default())
                }
                _ => return None,
            },
            ast::Expr::PathExpr(path) => Number::from_path(get_segments(&path.path()?))?,
            ast::Expr::ParenExpr(inner) => convert(inner.expr())?,
            ast::Expr::BlockExpr(block) if block.statements().next().is_none() => {
                convert(block.tail_expr())?
            }
            ast::Expr::CastExpr(cast) => convert(cast.expr())?.with_type(&get_text(&cast.ty()?)),
            ast::Expr::PrefixExpr(prefix) if prefix.op_kind() == Some(UnaryOp::Neg) => {
                combine("-", Number::Literal(0), convert(prefix.expr())?)
            }
            ast::Expr::BinExpr(binary) => {
                const OPERATORS: [&str; 8] = ["+", "-", "*", "/", "<<", ">>", "|", "&"];
                let operator = binary.op_token().filter(|it| OPERATORS.contains(&it.text()))?;
                combine(operator.text(), convert(binary.lhs())?, convert(binary.rhs())?)
            }
            ast::Expr::MethodCallExpr(call) if call.name_ref()?.text() == "pow" => {
                combine("pow", convert(call.receiver())?, convert(call.arg_list()?.args().next())?)
            }
            _ => return None,
        })
    }

    /// The value, and the sort if that is known. `named` gives the definition of a constant.
    pub(crate) fn value<'a>(
        &self,
        named: &dyn Fn(&str) -> Option<&'a Number>,
        depth: usize,
    ) -> Option<(i128, Option<IntSort>)> {
        match self {
            _ if depth > 12 => None,
            Number::Literal(n) => Some((*n, None)),
            Number::Typed(sort, number) => Some((number.value(named, depth)?.0, Some(*sort))),
            Number::Name(name) => named(name)?.value(named, depth + 1),
            Number::Binary(operator, operands) => {
                let ((a, sort), (b, other)) =
                    (operands[0].value(named, depth + 1)?, operands[1].value(named, depth + 1)?);
                let value = match operator.as_str() {
                    "+" => a.checked_add(b),
                    "-" => a.checked_sub(b),
                    "*" => a.checked_mul(b),
                    "/" => a.checked_div(b),
                    "<<" => a.checked_shl(b.try_into().ok()?),
                    ">>" => a.checked_shr(b.try_into().ok()?),
                    "|" => Some(a | b),
                    "&" => Some(a & b),
                    _ => a.checked_pow(b.try_into().ok()?),
                };
                Some((value?, sort.or(other.filter(|_| operator.len() == 1))))
            }
        }
    }
}

/// Returns the value of `u8::MAX` and of similar associated constants.
fn get_type_constant(type_name: &str, name: &str) -> Option<i128> {
    let int = int_sort(type_name)?;
    match name {
        "MAX" => Some(int.max()),
        "MIN" => Some(int.min()),
        "BITS" => Some(int.bits.into()),
        _ => None,
    }
}
