//! Symbolic values: the shape is concrete, and the leaves are terms.

use std::rc::Rc;

use logic::{Number, Term};

use super::SymbolicExecutor;
use super::guards::Lock;
use super::integers::Int;
use super::places::Location;
use super::tables::Table;
use crate::{Result, TranslationError};

/// A value is meaningful only on the paths that computed it, and arbitrary on the others.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Value {
    /// Of an uninitialized local, or the fields of a variant whose condition is false.
    Undefined,
    Bool(Term),
    Int(Rc<Int>),
    /// A real number that is ordered as the text is.
    Text(Term),
    /// A tuple, a struct, the captures of a closure, or the fields of a variant.
    Record(Rc<[Value]>),
    /// For each variant, the condition that it is the active one, and its fields.
    Variants(Rc<[(Term, Value)]>),
    Table(Rc<Table>),
    /// The referent is at the first location whose condition holds, or else at the last.
    Reference(Rc<[(Term, Location)]>),
    /// Dropping it releases the lock whose condition holds.
    LockToken(Rc<[(Term, Shared<Lock>)]>),
}

/// An `Rc` that is compared by identity.
pub(crate) struct Shared<T>(pub Rc<T>);

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Shared(self.0.clone())
    }
}

impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Eq for Shared<T> {}

impl<T> From<T> for Shared<T> {
    fn from(value: T) -> Self {
        Shared(Rc::new(value))
    }
}

pub(super) fn report_shape_mismatch() -> TranslationError {
    TranslationError::new("an operation on a value that has no symbolic representation")
}

impl Value {
    pub(crate) fn unit() -> Value {
        Value::Record(Rc::default())
    }

    pub(crate) fn option(is_none: Term, is_some: Term, payload: Value) -> Value {
        Value::Variants(
            [(is_none, Value::unit()), (is_some, Value::Record([payload].into()))].into(),
        )
    }

    pub(crate) fn variant(index: usize, count: usize, fields: Value) -> Value {
        let mut variants = vec![(Term::FALSE, Value::Undefined); count];
        variants[index] = (Term::TRUE, fields);
        Value::Variants(variants.into())
    }

    pub(crate) fn as_bool(&self) -> Result<Term> {
        if let Value::Bool(term) = self { Ok(*term) } else { Err(report_shape_mismatch()) }
    }

    pub(crate) fn as_int(&self) -> Result<&Int> {
        if let Value::Int(int) = self { Ok(int) } else { Err(report_shape_mismatch()) }
    }

    pub(crate) fn as_table(&self) -> Result<&Table> {
        if let Value::Table(table) = self { Ok(table) } else { Err(report_shape_mismatch()) }
    }

    /// Returns the condition that the variant `index` is the active one, and its fields.
    pub(crate) fn get_variant(&self, index: usize) -> (Term, &Value) {
        match self {
            Value::Variants(variants) => (variants[index].0, &variants[index].1),
            _ => (Term::FALSE, &Value::Undefined),
        }
    }

    pub(crate) fn get_field(&self, index: usize) -> &Value {
        if let Value::Record(fields) = self { &fields[index] } else { &Value::Undefined }
    }

    /// Returns the integers that are reached through records and variants.
    pub(crate) fn list_ints(&self) -> Vec<&Int> {
        match self {
            Value::Int(int) => vec![int],
            Value::Record(fields) => fields.iter().flat_map(Value::list_ints).collect(),
            Value::Variants(variants) => {
                variants.iter().flat_map(|variant| variant.1.list_ints()).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Replaces the integers of [`Value::list_ints`], in that order.
    pub(crate) fn map_ints(&self, map: &mut dyn FnMut(&Int) -> Int) -> Value {
        match self {
            Value::Int(int) => map(int).into(),
            Value::Record(fields) => {
                Value::Record(fields.iter().map(|field| field.map_ints(map)).collect())
            }
            Value::Variants(variants) => Value::Variants(
                variants
                    .iter()
                    .map(|(condition, fields)| (*condition, fields.map_ints(map)))
                    .collect(),
            ),
            _ => self.clone(),
        }
    }
}

/// Returns a rational number in `[0, 1)` that is ordered as `text` is among all texts.
pub(crate) fn encode_text(text: &str) -> Number {
    let digits = text.bytes().rev().map(|byte| Number::from(u32::from(byte) + 1));
    digits.fold(Number::ZERO, |rest, digit| &(&digit + &rest) / &Number::from(257))
}

impl SymbolicExecutor<'_> {
    /// Returns the value that is `then` where `condition` holds, and `otherwise` elsewhere.
    pub(crate) fn merge(
        &mut self,
        condition: Term,
        then: &Value,
        otherwise: &Value,
    ) -> Result<Value> {
        Ok(match (then, otherwise) {
            (Value::Undefined, only) | (only, Value::Undefined) => only.clone(),
            _ if condition == Term::TRUE || then == otherwise => then.clone(),
            _ if condition == Term::FALSE => otherwise.clone(),
            (Value::Bool(a), Value::Bool(b)) => Value::Bool(self.terms.ite(condition, *a, *b)),
            (Value::Text(a), Value::Text(b)) => Value::Text(self.terms.ite(condition, *a, *b)),
            (Value::Int(a), Value::Int(b)) => self.merge_ints(condition, a, b).into(),
            (Value::Record(a), Value::Record(b)) if a.len() == b.len() => {
                let fields = a.iter().zip(b.iter()).map(|(a, b)| self.merge(condition, a, b));
                Value::Record(fields.collect::<Result<_>>()?)
            }
            (Value::Variants(a), Value::Variants(b)) => {
                let variants = a.iter().zip(b.iter()).map(|(a, b)| {
                    Ok((self.terms.ite(condition, a.0, b.0), self.merge(condition, &a.1, &b.1)?))
                });
                let mut variants = variants.collect::<Result<Vec<_>>>()?;
                if let [first, second] = &mut variants[..] {
                    first.0 = self.terms.not(second.0);
                }
                Value::Variants(variants.into())
            }
            (Value::Table(a), Value::Table(b)) => self.merge_tables(condition, a, b).into(),
            (Value::Reference(a), Value::Reference(b)) => {
                let first = a.iter().enumerate().map(|(index, (own_condition, location))| {
                    let own_condition =
                        if index + 1 == a.len() { Term::TRUE } else { *own_condition };
                    (self.terms.and([condition, own_condition]), location.clone())
                });
                Value::Reference(first.chain(b.iter().cloned()).collect())
            }
            (Value::LockToken(a), Value::LockToken(b)) => {
                let negation = self.terms.not(condition);
                let tokens = a
                    .iter()
                    .map(|token| (condition, token))
                    .chain(b.iter().map(|token| (negation, token)));
                Value::LockToken(
                    tokens
                        .map(|(side, (own, lock))| (self.terms.and([side, *own]), lock.clone()))
                        .collect(),
                )
            }
            _ => return Err(report_shape_mismatch()),
        })
    }
}
