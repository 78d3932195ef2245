//! Conversions between values and the flat lists of terms that predicates take.

use logic::{Number, Sort, Term};

use super::value::{Value, report_shape_mismatch};
use super::{Int, SymbolicExecutor};
use crate::layout::{Fields, Layout};
use crate::{Result, TranslationError};

/// Collects the variables of [`SymbolicExecutor::create_symbolic`].
pub(crate) struct Variables {
    /// In the order of [`SymbolicExecutor::flatten`].
    pub terms: Vec<Term>,
    /// Whether to assume that each is within the range of its type.
    pub is_typed: bool,
}

impl Variables {
    pub(crate) fn typed() -> Variables {
        Variables { terms: Vec::new(), is_typed: true }
    }

    /// For a key at which tables are probed, since infeasible paths look up keys outside their type.
    pub(crate) fn untyped() -> Variables {
        Variables { terms: Vec::new(), is_typed: false }
    }
}

/// Returns the indices of the variants that have values.
fn list_inhabited(variants: &Fields) -> Vec<usize> {
    (0..variants.len()).filter(|&index| variants[index].1 != Layout::Never).collect()
}

impl SymbolicExecutor<'_> {
    /// Returns an arbitrary value of `layout`.
    pub(crate) fn create_symbolic(
        &mut self,
        layout: &Layout,
        name: &str,
        variables: &mut Variables,
    ) -> Value {
        let mut create_leaf =
            |this: &mut Self, sort| *variables.terms.push_mut(this.create_variable(name, sort));
        let qualify = |field: &str| {
            let field = field.split('(').next().unwrap_or(field);
            if name.is_empty() { field.into() } else { format!("{name}.{field}") }
        };
        match layout {
            Layout::Never => Value::Undefined,
            Layout::Bool => Value::Bool(create_leaf(self, Sort::Bool)),
            Layout::Text => {
                let (text, empty) =
                    (create_leaf(self, Sort::Real), self.terms.number(Number::ZERO, Sort::Real));
                let is_text = self.terms.le(empty, text);
                self.trace.facts.extend(variables.is_typed.then_some(is_text));
                Value::Text(text)
            }
            Layout::Int(int) => {
                let term = create_leaf(self, Sort::Int);
                let is_within = self.is_within(term, &int.min, &int.max);
                self.trace.facts.extend(variables.is_typed.then_some(is_within));
                self.trace.counters.extend(int.counter_id.map(|counter_id| (counter_id, term)));
                Int { term, sort: int.sort, min: int.min.clone(), max: int.max.clone(), bits: None }
                    .into()
            }
            Layout::Reference(referent) => {
                Value::temporary(self.create_symbolic(referent, name, variables))
            }
            Layout::Table(table) => self.create_unknown_table(table, name, variables).into(),
            Layout::Record(fields) => Value::Record(
                fields
                    .iter()
                    .map(|(field, layout)| self.create_symbolic(layout, &qualify(field), variables))
                    .collect(),
            ),
            Layout::Variants(variants) => {
                let inhabited = list_inhabited(variants);
                let mut conditions = match inhabited.len() {
                    0 | 1 => Vec::new(),
                    2 => vec![create_leaf(self, Sort::Bool)],
                    count => {
                        let tag = create_leaf(self, Sort::Int);
                        Vec::from_iter((1..count as u64).map(|number| {
                            let number = self.terms.int(number);
                            self.terms.eq(tag, number)
                        }))
                    }
                };
                let is_later = self.terms.or(conditions.iter().copied());
                conditions.insert(0, self.terms.not(is_later));
                let mut values = vec![(Term::FALSE, Value::Undefined); variants.len()];
                for (index, condition) in inhabited.into_iter().zip(conditions) {
                    let (variant, fields) = &variants[index];
                    values[index] =
                        (condition, self.create_symbolic(fields, &qualify(variant), variables));
                }
                Value::Variants(values.into())
            }
        }
    }

    /// Appends the terms that represent `value` as arguments of a predicate. A term is zero where
    /// it has no meaning, which includes where `condition` is false. A table is its size and sums.
    pub(crate) fn flatten(
        &mut self,
        value: &Value,
        layout: &Layout,
        condition: Term,
        output: &mut Vec<Term>,
    ) -> Result<()> {
        let mut push_number = |this: &mut Self, term: Option<Term>, sort| {
            let zero = this.terms.number(Number::ZERO, sort);
            output.push(this.terms.ite(condition, term.unwrap_or(zero), zero));
        };
        match layout {
            Layout::Never => {}
            Layout::Bool => {
                output.push(self.terms.and([condition, value.as_bool().unwrap_or(Term::FALSE)]))
            }
            Layout::Text => push_number(
                self,
                if let Value::Text(text) = value { Some(*text) } else { None },
                Sort::Real,
            ),
            Layout::Int(_) => push_number(self, value.as_int().ok().map(|int| int.term), Sort::Int),
            Layout::Reference(referent_layout) => {
                let referent =
                    if *value == Value::Undefined { Value::Undefined } else { self.load(value)? };
                self.flatten(&referent, referent_layout, condition, output)?;
            }
            Layout::Table(layout) => {
                let table = value.as_table().ok();
                if layout.length.is_none() {
                    push_number(
                        self,
                        table.map(|table| table.get_size()).transpose()?.map(|size| size.term),
                        Sort::Int,
                    );
                }
                for &field in &layout.summed_fields {
                    let sum = table.map(|table| {
                        table.sums[field].unwrap_or_else(|| self.create_variable("sum", Sort::Int))
                    });
                    push_number(self, sum, Sort::Int);
                }
            }
            Layout::Record(fields) => {
                for (index, (_, field)) in fields.iter().enumerate() {
                    self.flatten(value.get_field(index), field, condition, output)?;
                }
            }
            Layout::Variants(variants) => {
                let inhabited = list_inhabited(variants);
                match inhabited[..] {
                    [] | [_] => {}
                    [_, second] => {
                        output.push(self.terms.and([condition, value.get_variant(second).0]))
                    }
                    _ => {
                        let tag = self.select_number(
                            inhabited.iter().map(|&index| value.get_variant(index).0).zip(0..),
                        );
                        push_number(self, Some(tag), Sort::Int);
                    }
                }
                for index in inhabited {
                    let (is_active, fields) = value.get_variant(index);
                    let condition = self.terms.and([condition, is_active]);
                    self.flatten(fields, &variants[index].1, condition, output)?;
                }
            }
        }
        Ok(())
    }

    /// Returns the number whose condition holds, or the first if none of the others does.
    pub(super) fn select_number(&mut self, mut cases: impl Iterator<Item = (Term, i128)>) -> Term {
        let first = self.terms.int(cases.next().map_or(0, |case| case.1));
        cases.fold(first, |rest, (condition, number)| {
            let number = self.terms.int(number);
            self.terms.ite(condition, number, rest)
        })
    }

    /// Returns a constant of `layout`: zeros, first variants and empty collections.
    pub(super) fn create_filler(&mut self, layout: &Layout) -> Value {
        match layout {
            Layout::Never => Value::Undefined,
            Layout::Bool => Value::Bool(Term::FALSE),
            Layout::Int(int) => self.create_constant(Number::ZERO, int.sort).into(),
            Layout::Text => Value::Text(self.terms.number(Number::ZERO, Sort::Real)),
            Layout::Reference(referent) => Value::temporary(self.create_filler(referent)),
            Layout::Table(table) => self.create_empty_table(table).into(),
            Layout::Record(fields) => {
                Value::Record(fields.iter().map(|(_, field)| self.create_filler(field)).collect())
            }
            Layout::Variants(variants) => {
                let index = list_inhabited(variants).first().copied().unwrap_or(0);
                Value::variant(index, variants.len(), self.create_filler(&variants[index].1))
            }
        }
    }

    /// Returns the smallest layout that describes `value`, with each integer's full range.
    pub(super) fn infer_layout(&mut self, value: &Value) -> Result<Layout> {
        Ok(match value {
            Value::Undefined => Layout::Never,
            Value::Bool(_) => Layout::Bool,
            Value::Int(int) => Layout::from_sort(int.sort),
            Value::Text(_) => Layout::Text,
            Value::Table(table) => Layout::Table(table.layout.clone()).widen(),
            Value::Record(fields) => Layout::tuple(
                fields.iter().map(|field| self.infer_layout(field)).collect::<Result<Vec<_>>>()?,
            ),
            Value::Variants(variants) => {
                let variants = variants
                    .iter()
                    .map(|(_, fields)| Ok(("variant".into(), self.infer_layout(fields)?)));
                Layout::Variants(variants.collect::<Result<_>>()?)
            }
            // The referent is replaced by a copy, which would miss writes through a shared reference.
            Value::Reference(_) if self.program.mentions_cells => {
                return Err(TranslationError::new(
                    "a reference that changes in a loop, in a crate with interior mutability",
                ));
            }
            Value::Reference(_) => {
                let referent = self.load(value)?;
                Layout::Reference(self.infer_layout(&referent)?.into())
            }
            Value::LockToken(_) => return Err(report_shape_mismatch()),
        })
    }
}
