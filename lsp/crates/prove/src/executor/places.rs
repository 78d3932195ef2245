//! Places and references.
//!
//! rustc has checked the borrows, so a reference is the path to its referent in the store.

use std::rc::Rc;

use logic::Term;

use super::value::{Value, report_shape_mismatch};
use super::{Frame, OUTPUT_ADDRESS, SymbolicExecutor};
use crate::mir::{Place, Projection};
use crate::types::USIZE;
use crate::{Result, TranslationError};

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Location {
    root: Root,
    path: Vec<Step>,
}

#[derive(Clone, PartialEq, Eq)]
enum Root {
    /// An index into the store.
    Address(usize),
    Temporary(Value),
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Step {
    Field(usize),
    /// To the fields of a variant.
    Variant(usize),
    /// To an item of a list, or to the `Option` that a map has for a key.
    Cell(Value),
}

impl Value {
    /// Returns a read-only reference to `value`.
    pub(crate) fn temporary(value: Value) -> Value {
        Value::from_root(Root::Temporary(value))
    }

    /// Returns a reference to the object with this index among those of a run.
    pub(crate) fn object_reference(index: usize) -> Value {
        Value::reference(OUTPUT_ADDRESS + 1 + index)
    }

    pub(super) fn reference(address: usize) -> Value {
        Value::from_root(Root::Address(address))
    }

    fn from_root(root: Root) -> Value {
        Value::Reference([(Term::TRUE, Location { root, path: Vec::new() })].into())
    }

    fn as_locations(&self) -> Result<&[(Term, Location)]> {
        if let Value::Reference(locations) = self {
            Ok(locations)
        } else {
            Err(report_shape_mismatch())
        }
    }

    /// Returns a reference to a part of this reference's referent.
    pub(super) fn project(&self, step: &Step) -> Result<Value> {
        let mut locations = self.as_locations()?.to_vec();
        locations.iter_mut().for_each(|(_, location)| location.path.push(step.clone()));
        Ok(Value::Reference(locations.into()))
    }

    /// Returns whether all locations of this reference are beyond a store of `length` values.
    pub(super) fn is_outside_store(&self, length: usize) -> bool {
        let mut locations = self.as_locations().into_iter().flatten();
        locations.all(
            |(_, location)| matches!(location.root, Root::Address(address) if address >= length),
        )
    }
}

impl SymbolicExecutor<'_> {
    /// Returns a reference to `place`.
    pub(super) fn locate_place(&mut self, frame: &Frame, place: &Place) -> Result<Value> {
        let mut reference = Value::reference(frame.base + place.local);
        for (projection, base_type) in &place.projections {
            let step = match projection {
                Projection::Deref => {
                    reference = self.load(&reference)?;
                    continue;
                }
                Projection::Field(index) => Step::Field(*index),
                Projection::Variant(name) => {
                    let index = self
                        .program
                        .get_variants(base_type)?
                        .iter()
                        .position(|(own, _)| own == name);
                    Step::Variant(index.ok_or_else(report_shape_mismatch)?)
                }
                Projection::Index(local) => {
                    Step::Cell(self.state.store[frame.base + local].clone())
                }
                Projection::ConstantIndex { offset, is_from_end } => {
                    let mut index = self.create_constant((*offset).into(), USIZE);
                    if *is_from_end {
                        let list = self.load(&reference)?;
                        index = self.subtract(list.as_table()?.get_size()?, &index);
                    }
                    Step::Cell(index.into())
                }
            };
            reference = reference.project(&step)?;
        }
        Ok(reference)
    }

    pub(super) fn read_place(&mut self, frame: &Frame, place: &Place) -> Result<Value> {
        if place.projections.is_empty() {
            return Ok(self.state.store[frame.base + place.local].clone());
        }
        let reference = self.locate_place(frame, place)?;
        self.load(&reference)
    }

    pub(super) fn write_place(&mut self, frame: &Frame, place: &Place, value: Value) -> Result<()> {
        if place.projections.is_empty() {
            self.state.store[frame.base + place.local] = value;
            return Ok(());
        }
        let reference = self.locate_place(frame, place)?;
        self.store_if(Term::TRUE, &reference, &value)
    }

    pub(crate) fn load(&mut self, reference: &Value) -> Result<Value> {
        let mut loaded = Value::Undefined;
        for (condition, location) in reference.as_locations()?.iter().rev() {
            let mut value = match &location.root {
                Root::Address(address) => {
                    self.state.store.get(*address).ok_or_else(report_shape_mismatch)?.clone()
                }
                Root::Temporary(value) => value.clone(),
            };
            for step in &location.path {
                value = self.read_part(&value, step)?;
            }
            loaded = self.merge(*condition, &value, &loaded)?;
        }
        Ok(loaded)
    }

    fn read_part(&mut self, whole: &Value, step: &Step) -> Result<Value> {
        let part = match (whole, step) {
            (Value::Undefined, _) => Some(whole),
            (Value::Record(fields), Step::Field(index)) => fields.get(*index),
            (Value::Variants(variants), Step::Variant(index)) => {
                variants.get(*index).map(|(_, fields)| fields)
            }
            (Value::Table(table), Step::Cell(key)) => return self.read_cell(table, key),
            _ => None,
        };
        part.cloned().ok_or_else(report_shape_mismatch)
    }

    /// Returns the locations of `reference`, each with the exact condition under which it is the one.
    fn list_locations<'v>(&mut self, reference: &'v Value) -> Result<Vec<(Term, &'v Location)>> {
        let (locations, mut is_undecided) = (reference.as_locations()?, Term::TRUE);
        Ok(Vec::from_iter(locations.iter().enumerate().map(|(index, (condition, location))| {
            let condition = if index + 1 == locations.len() { Term::TRUE } else { *condition };
            let is_selected = self.terms.and([is_undecided, condition]);
            is_undecided = self.terms.ite(condition, Term::FALSE, is_undecided);
            (is_selected, location)
        })))
    }

    /// Writes `value` to the referent of `reference` where `condition` holds.
    pub(crate) fn store_if(
        &mut self,
        condition: Term,
        reference: &Value,
        value: &Value,
    ) -> Result<()> {
        for (is_selected, location) in self.list_locations(reference)? {
            let Root::Address(address) = location.root else {
                return Err(TranslationError::new(
                    "a write through a reference whose target is not known",
                ));
            };
            let condition = self.terms.and([condition, is_selected]);
            let old = self.state.store.get(address).ok_or_else(report_shape_mismatch)?.clone();
            self.state.store[address] =
                self.replace_part(&old, &location.path, condition, value)?;
        }
        Ok(())
    }

    /// Returns `whole` with `value` at `path` where `condition` holds.
    fn replace_part(
        &mut self,
        whole: &Value,
        path: &[Step],
        condition: Term,
        value: &Value,
    ) -> Result<Value> {
        let Some((step, rest)) = path.split_first() else {
            return self.merge(condition, value, whole);
        };
        let old = self.read_part(whole, step)?;
        let new = self.replace_part(&old, rest, condition, value)?;
        Ok(match (whole, step) {
            _ if new == old => whole.clone(),
            (Value::Record(fields), Step::Field(index)) => {
                Value::Record(update_item(fields, *index, |field| *field = new))
            }
            (Value::Variants(variants), Step::Variant(index)) => {
                Value::Variants(update_item(variants, *index, |variant| variant.1 = new))
            }
            (Value::Table(table), Step::Cell(key)) => self.write_cell(table, key, new)?.into(),
            _ => Value::Undefined,
        })
    }

    /// Returns the condition that two references have the same referent.
    pub(super) fn equal_referents(&mut self, left: &Value, right: &Value) -> Result<Term> {
        let mut cases = Vec::new();
        for (is_left, left) in self.list_locations(left)? {
            for (is_right, right) in self.list_locations(right)? {
                let mut parts = vec![
                    is_left,
                    is_right,
                    (left.root == right.root && left.path.len() == right.path.len()).into(),
                ];
                for steps in left.path.iter().zip(&right.path) {
                    parts.push(match steps {
                        _ if parts.contains(&Term::FALSE) => break,
                        (Step::Cell(left), Step::Cell(right)) => self.equal_keys(left, right)?,
                        (left, right) => (left == right).into(),
                    });
                }
                cases.push(self.terms.and(parts));
            }
        }
        Ok(self.terms.or(cases))
    }

    /// Returns `value` with each reference replaced by its current referent.
    pub(crate) fn resolve_references(&mut self, value: &Value) -> Result<Value> {
        self.map_references(value, &|referent| referent)
    }

    /// Returns `value` with each reference replaced by one to a copy of its referent.
    pub(super) fn copy_referents(&mut self, value: &Value) -> Result<Value> {
        self.map_references(value, &Value::temporary)
    }

    fn map_references(&mut self, value: &Value, map: &dyn Fn(Value) -> Value) -> Result<Value> {
        Ok(match value {
            Value::Reference(_) => {
                let referent = self.load(value)?;
                map(self.map_references(&referent, map)?)
            }
            Value::Record(fields) => Value::Record(
                fields
                    .iter()
                    .map(|field| self.map_references(field, map))
                    .collect::<Result<_>>()?,
            ),
            Value::Variants(variants) => {
                let variants = variants
                    .iter()
                    .map(|(condition, fields)| Ok((*condition, self.map_references(fields, map)?)));
                Value::Variants(variants.collect::<Result<_>>()?)
            }
            _ => value.clone(),
        })
    }
}

pub(super) fn update_item<T: Clone>(
    items: &[T],
    index: usize,
    update: impl FnOnce(&mut T),
) -> Rc<[T]> {
    let mut items = items.to_vec();
    update(&mut items[index]);
    items.into()
}
