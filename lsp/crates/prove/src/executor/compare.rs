//! Structural equality and order, as the derived traits define them.

use logic::Term;

use super::SymbolicExecutor;
use super::Table;
use super::value::{Value, report_shape_mismatch};
use crate::types::USIZE;
use crate::{Result, TranslationError};

/// The length up to which lists are compared exactly.
const MAX_COMPARED_LENGTH: u32 = 8;

#[derive(Clone, Copy, PartialEq)]
enum Comparison {
    /// Tables are compared at one fresh key.
    Probing,
    /// Integers are compared by their terms, without their bounds.
    Keys,
    /// Tables are compared at all keys that they can have.
    Exhaustive,
}

impl SymbolicExecutor<'_> {
    /// Compares tables at one fresh key. Some choice of that key gives the true answer, so every
    /// real run has a model, however the result is used.
    pub(crate) fn equal(&mut self, left: &Value, right: &Value) -> Result<Term> {
        self.equal_as(left, right, Comparison::Probing)
    }

    /// Ignores the bounds of integers, and so is consistent on the keys of infeasible paths too.
    pub(super) fn equal_keys(&mut self, left: &Value, right: &Value) -> Result<Term> {
        self.equal_as(left, right, Comparison::Keys)
    }

    /// For exact mode. It excludes the runs with lists longer than `MAX_COMPARED_LENGTH`.
    pub(super) fn equal_exactly(&mut self, left: &Value, right: &Value) -> Result<Term> {
        self.equal_as(left, right, Comparison::Exhaustive)
    }

    fn equal_tables_exactly(&mut self, a: &Table, b: &Table) -> Result<Term> {
        let keys = if a.layout.is_list {
            let limit = self.terms.int(MAX_COMPARED_LENGTH);
            let is_short = self.less_or_equal(a.size.term, limit);
            self.exclude_unless(is_short);
            Some(Vec::from_iter(
                (0..MAX_COMPARED_LENGTH)
                    .map(|index| self.create_constant(index.into(), USIZE).into()),
            ))
        } else {
            a.list_written_keys()
        };
        let mut parts = vec![self.equal_numbers(a.size.term, b.size.term)];
        for key in keys.ok_or_else(|| TranslationError::new("a comparison of arbitrary maps"))? {
            let cells = [self.lookup(a, &key)?, self.lookup(b, &key)?];
            parts.push(self.equal_exactly(&cells[0], &cells[1])?);
        }
        Ok(self.terms.and(parts))
    }

    fn equal_as(&mut self, left: &Value, right: &Value, comparison: Comparison) -> Result<Term> {
        Ok(match (left, right) {
            _ if left == right => Term::TRUE,
            (Value::Reference(_), Value::Reference(_)) => {
                let (left, right) = (self.load(left)?, self.load(right)?);
                self.equal_as(&left, &right, comparison)?
            }
            (Value::Bool(a), Value::Bool(b)) | (Value::Text(a), Value::Text(b)) => {
                self.terms.eq(*a, *b)
            }
            (Value::Int(a), Value::Int(b)) if comparison == Comparison::Keys => {
                self.equal_numbers(a.term, b.term)
            }
            (Value::Int(a), Value::Int(b)) => self.equal_ints(a, b),
            (Value::Record(a), Value::Record(b)) => {
                let fields = a.iter().zip(b.iter()).map(|(a, b)| self.equal_as(a, b, comparison));
                let fields = fields.collect::<Result<Vec<_>>>()?;
                self.terms.and(fields)
            }
            (Value::Variants(a), Value::Variants(b)) => {
                let mut cases = Vec::new();
                for ((is_left, left), (is_right, right)) in a.iter().zip(b.iter()) {
                    let both = self.terms.and([*is_left, *is_right]);
                    if both != Term::FALSE {
                        let fields = self.equal_as(left, right, comparison)?;
                        cases.push(self.terms.and([both, fields]));
                    }
                }
                self.terms.or(cases)
            }
            (Value::Table(a), Value::Table(b)) if comparison == Comparison::Exhaustive => {
                self.equal_tables_exactly(a, b)?
            }
            (Value::Table(a), Value::Table(b)) => self.equal_tables(a, b)?,
            _ => return Err(report_shape_mismatch()),
        })
    }

    pub(super) fn less(&mut self, left: &Value, right: &Value) -> Result<Term> {
        Ok(match (left, right) {
            (Value::Reference(_), Value::Reference(_)) => {
                let (left, right) = (self.load(left)?, self.load(right)?);
                self.less(&left, &right)?
            }
            (Value::Bool(a), Value::Bool(b)) => self.terms.ite(*a, Term::FALSE, *b),
            (Value::Text(a), Value::Text(b)) => self.terms.lt(*a, *b),
            (Value::Int(a), Value::Int(b)) => self.less_int(a, b),
            (Value::Record(a), Value::Record(b)) => {
                let mut later = Term::FALSE;
                for (a, b) in a.iter().zip(b.iter()).rev() {
                    let (less, equal) = (self.less(a, b)?, self.equal(a, b)?);
                    let tied = self.terms.and([equal, later]);
                    later = self.terms.or([less, tied]);
                }
                later
            }
            (Value::Variants(a), Value::Variants(b)) => {
                let (mut cases, mut is_earlier) = (Vec::new(), Term::FALSE);
                for ((is_left, left), (is_right, right)) in a.iter().zip(b.iter()) {
                    cases.push(self.terms.and([is_earlier, *is_right]));
                    let both = self.terms.and([*is_left, *is_right]);
                    if both != Term::FALSE {
                        let fields = self.less(left, right)?;
                        cases.push(self.terms.and([both, fields]));
                    }
                    is_earlier = self.terms.or([is_earlier, *is_left]);
                }
                self.terms.or(cases)
            }
            _ => return Err(report_shape_mismatch()),
        })
    }
}
