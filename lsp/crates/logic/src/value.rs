//! The values of all built-in sorts. They are canonical: equal values have equal representations,
//! provided that the index sort of each array is infinite.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Number;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Value {
    /// An integer, a real, a Boolean as 0 or 1, or the unsigned value of a bit-vector.
    Scalar(Number),
    Array(Arc<ArrayValue>),
    /// The index of a constructor in its datatype, and the fields.
    Constructor(u16, Arc<[Value]>),
}

/// An array that equals its default at all but finitely many indices.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct ArrayValue {
    default: Value,
    /// No element equals `default`.
    entries: BTreeMap<Value, Value>,
}

impl From<Number> for Value {
    #[inline]
    fn from(number: Number) -> Value {
        Value::Scalar(number)
    }
}

impl From<bool> for Value {
    fn from(boolean: bool) -> Value {
        Value::Scalar(boolean.into())
    }
}

impl From<ArrayValue> for Value {
    fn from(array: ArrayValue) -> Value {
        Value::Array(Arc::new(array))
    }
}

/// Each accessor panics on a value of another sort.
impl Value {
    pub fn as_scalar(&self) -> &Number {
        let Value::Scalar(number) = self else { panic!("expected a scalar, found {self:?}") };
        number
    }

    pub fn as_array(&self) -> &ArrayValue {
        let Value::Array(array) = self else { panic!("expected an array, found {self:?}") };
        array
    }

    pub fn as_constructor(&self) -> (u16, &[Value]) {
        let Value::Constructor(index, fields) = self else {
            panic!("expected a constructor application, found {self:?}")
        };
        (*index, fields)
    }
}

impl ArrayValue {
    pub fn new(default: Value, entries: impl IntoIterator<Item = (Value, Value)>) -> ArrayValue {
        let entries = entries.into_iter().filter(|entry| entry.1 != default).collect();
        ArrayValue { default, entries }
    }

    pub fn default(&self) -> &Value {
        &self.default
    }

    /// The elements that differ from the default, by index.
    pub fn entries(&self) -> &BTreeMap<Value, Value> {
        &self.entries
    }

    pub fn get(&self, index: &Value) -> &Value {
        self.entries.get(index).unwrap_or(&self.default)
    }

    pub fn insert(&mut self, index: Value, element: Value) {
        if element == self.default {
            self.entries.remove(&index);
        } else {
            self.entries.insert(index, element);
        }
    }
}
