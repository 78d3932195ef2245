//! Converts symbolic values, under a valuation, to the driver's values.

use commute::{Sort, Value as Concrete};
use logic::{Number, Valuation};

use crate::executor::{SymbolicExecutor, Value};
use crate::types::USIZE;

/// Longer lists and texts are not converted.
const MAX_LENGTH: usize = 1000;

impl SymbolicExecutor<'_> {
    /// `None` if the driver has no such value. The sort is known to fit the value's type.
    pub(crate) fn concretize(
        &mut self,
        value: &Value,
        sort: &Sort,
        valuation: &mut Valuation,
    ) -> Option<Concrete> {
        let mut convert_fields = |this: &mut Self, fields: &Value, sorts: &[Sort]| {
            let fields = sorts
                .iter()
                .enumerate()
                .map(|(index, sort)| this.concretize(fields.get_field(index), sort, valuation));
            fields.collect::<Option<_>>()
        };
        Some(match (value, sort) {
            (Value::Reference(_), _) => {
                let referent = self.resolve_references(value).ok()?;
                self.concretize(&referent, sort, valuation)?
            }
            (Value::Record(_), Sort::Tuple(sorts)) => {
                Concrete::List(convert_fields(self, value, sorts)?)
            }
            (Value::Record(_), Sort::Choice { variants, .. }) => {
                Concrete::Variant(0, convert_fields(self, value, &variants[0])?)
            }
            (Value::Bool(term), _) => Concrete::Int(valuation.holds(&self.terms, *term).into()),
            (Value::Int(int), _) => {
                let number: i128 =
                    valuation.value(&self.terms, int.term).to_string().parse().ok()?;
                let is_valid = *sort != Sort::Char || char::from_u32(number as u32).is_some();
                is_valid.then_some(Concrete::Int(number))?
            }
            (Value::Text(term), _) => {
                Concrete::text(&decode_text(valuation.value(&self.terms, *term)))
            }
            (Value::Variants(variants), _) => {
                let variant =
                    variants.iter().position(|(is, _)| valuation.holds(&self.terms, *is))?;
                let sorts = match sort {
                    Sort::Option(some) => &std::slice::from_ref(&**some)[..variant],
                    Sort::Choice { variants, .. } => &variants[variant],
                    _ => return None,
                };
                let fields = sorts.iter().enumerate().map(|(index, sort)| {
                    self.concretize(variants[variant].1.get_field(index), sort, valuation)
                });
                Concrete::Variant(variant, fields.collect::<Option<_>>()?)
            }
            (Value::Table(list), Sort::List { item, .. }) => {
                let length = valuation
                    .value(&self.terms, list.get_size().ok()?.term)
                    .to_i64()
                    .filter(|&n| n <= MAX_LENGTH as i64)?;
                let items = (0..length).map(|index| {
                    let index = self.create_constant(index.into(), USIZE);
                    let cell = self.read_cell(list, &index.into()).ok()?;
                    self.concretize(&cell, item, valuation)
                });
                Concrete::List(items.collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }
}

/// Returns the text with this code. A solver also picks numbers between codes, and each of those gets a
/// text of its own.
fn decode_text(code: Number) -> String {
    let (mut rest, mut bytes) = (code.clone(), Vec::new());
    while !rest.is_zero() && bytes.len() < MAX_LENGTH {
        rest = &rest * &Number::from(257);
        let Some(byte) = rest.floor().to_i64().and_then(|digit| u8::try_from(digit - 1).ok())
        else {
            break;
        };
        bytes.push(byte);
        rest = &rest - &rest.floor();
    }
    String::from_utf8(bytes).ok().filter(|_| rest.is_zero()).unwrap_or_else(|| format!("~{code}"))
}
