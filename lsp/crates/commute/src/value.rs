//! Arguments and results, and their sorts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::interface::Script;

/// Values are compared only if their sorts are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Bool,
    Int(IntSort),
    Float {
        bits: u8,
    },
    Char,
    Text,
    List {
        item: Box<Sort>,
        length: Option<usize>,
    },
    Tuple(Vec<Sort>),
    /// A start and an end, which is seldom the smaller of the two.
    Range(Box<Sort>),
    Option(Box<Sort>),
    /// A named choice between lists of fields. Formulas look inside only if it is `transparent`,
    /// and compare it as a whole only if it is `comparable`.
    Choice {
        name: String,
        variants: Vec<Vec<Sort>>,
        /// It has one variant, whose fields can be had without asking for it.
        is_record: bool,
        transparent: bool,
        comparable: bool,
    },
    /// A value that only the object can make. Callers get one by keeping a result.
    Handle {
        name: String,
        comparable: bool,
    },
    /// A second instance of the type.
    Object,
    /// A result that is known only by a digest.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntSort {
    pub signed: bool,
    pub bits: u8,
    /// Sets the type of sizes and indices apart from another of the same width.
    pub is_size: bool,
}

impl IntSort {
    pub fn min(self) -> i128 {
        if self.signed { i128::MIN >> (128 - self.bits) } else { 0 }
    }

    /// The upper half of an unsigned 128-bit type is out of reach.
    pub fn max(self) -> i128 {
        i128::MAX >> (127 + u8::from(self.signed)).saturating_sub(self.bits)
    }

    pub fn contains(self, n: i128) -> bool {
        (self.min()..=self.max()).contains(&n)
    }
}

/// The derived order is the natural one for integers, floats, characters and texts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Value {
    /// Also a Boolean, a character, a handle, a digest, and a float (see [`Value::float`]).
    Int(i128),
    /// Also a tuple, a range and the characters of a text.
    List(Arc<[Value]>),
    /// An absent option is variant 0, and a present one variant 1.
    Variant(usize, Arc<[Value]>),
    Object(Arc<Script>),
    /// In a stored program, an argument that each experiment supplies.
    Slot(usize),
}

impl Value {
    pub fn unit() -> Value {
        Value::List(Arc::default())
    }

    /// An integer that is ordered as the float is. Both zeros are one value.
    pub fn float(x: f64) -> Value {
        let magnitude = i128::from(x.abs().to_bits());
        Value::Int(if x < 0.0 { -magnitude } else { magnitude })
    }

    pub fn text(text: &str) -> Value {
        Value::List(text.chars().map(|c| Value::Int(u32::from(c).into())).collect())
    }

    /// The inverse of [`Value::text`].
    pub(crate) fn to_text(&self) -> String {
        self.parts().iter().filter_map(|c| char::from_u32(c.as_int() as u32)).collect()
    }

    pub(crate) fn as_script(&self) -> Option<&Script> {
        if let Value::Object(script) = self { Some(script) } else { None }
    }

    /// The variant, or else whether the value is neither zero nor empty.
    pub(crate) fn get_shape(&self) -> usize {
        match self {
            Value::Variant(variant, _) => *variant,
            _ => usize::from(self.as_int() != 0 || !self.parts().is_empty()),
        }
    }

    pub fn as_int(&self) -> i128 {
        if let Value::Int(n) = self { *n } else { 0 }
    }

    pub fn as_float(&self) -> f64 {
        let magnitude = f64::from_bits(self.as_int().unsigned_abs() as u64);
        if self.as_int() < 0 { -magnitude } else { magnitude }
    }

    /// The items of a list, or the fields of a tuple or variant.
    pub fn parts(&self) -> &[Value] {
        match self {
            Value::List(parts) | Value::Variant(_, parts) => parts,
            _ => &[],
        }
    }

    pub(crate) fn with_parts(&self, parts: Arc<[Value]>) -> Value {
        match self {
            Value::Variant(variant, _) => Value::Variant(*variant, parts),
            _ => Value::List(parts),
        }
    }
}

impl Sort {
    /// As `==`, but faster for one and the same sort, and for integers.
    pub(crate) fn is_same(&self, other: &Sort) -> bool {
        match (self, other) {
            (Sort::Int(a), Sort::Int(b)) => a == b,
            _ => std::ptr::eq(self, other) || self == other,
        }
    }

    pub fn is_unit(&self) -> bool {
        matches!(self, Sort::Tuple(fields) if fields.is_empty())
    }

    /// The sort of the part of `value` at `index`.
    pub fn get_part_sort(&self, value: &Value, index: usize) -> &Sort {
        match (self, value) {
            (Sort::List { item, .. } | Sort::Range(item) | Sort::Option(item), _) => item,
            (Sort::Tuple(fields), _) => &fields[index],
            (Sort::Choice { variants, .. }, Value::Variant(variant, _)) => {
                &variants[*variant][index]
            }
            _ => &Sort::Char,
        }
    }

    /// Whether `test` holds for this sort or for one inside it.
    pub fn any(&self, test: &dyn Fn(&Sort) -> bool) -> bool {
        test(self)
            || match self {
                Sort::List { item, .. } | Sort::Range(item) | Sort::Option(item) => item.any(test),
                Sort::Tuple(fields) => fields.iter().any(|field| field.any(test)),
                Sort::Choice { variants, .. } => variants.iter().flatten().any(|f| f.any(test)),
                _ => false,
            }
    }

    /// Visits `value` and all that is inside it, but for the characters of texts.
    pub(crate) fn walk<'a>(&'a self, value: &Value, visit: &mut impl FnMut(&'a Sort, &Value)) {
        visit(self, value);
        if !matches!(self, Sort::Text) {
            for (index, part) in value.parts().iter().enumerate() {
                self.get_part_sort(value, index).walk(part, visit);
            }
        }
    }

    /// `value`, with each outermost piece replaced for which `change` has a replacement.
    pub(crate) fn rewrite(
        &self,
        value: &Value,
        change: &mut impl FnMut(&Sort, &Value) -> Option<Value>,
    ) -> Value {
        change(self, value).unwrap_or_else(|| {
            if value.parts().is_empty() {
                return value.clone();
            }
            let parts = value.parts().iter().enumerate();
            let parts =
                parts.map(|(index, part)| self.get_part_sort(value, index).rewrite(part, change));
            value.with_parts(parts.collect())
        })
    }
}
