//! Sorts, and the table that holds the structure of array sorts and datatypes.
//!
//! A compound sort is identified by its SMT-LIB text, so [`Sort`] stays a small `Copy` value. An
//! instance of a parametric datatype is a datatype of its own, with its parameters substituted.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{ArrayValue, Number, Symbol, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Sort {
    Bool,
    Int,
    Real,
    /// Holds the width; see [`Terms::create_bit_vector_sort`](crate::Terms::create_bit_vector_sort).
    BitVec(u32),
    /// An array with one index; see [`SortTable::get_array_sorts`].
    Array(Symbol),
    /// See [`SortTable::get_constructors`].
    Datatype(Symbol),
    /// A sort without a built-in meaning, such as `String` or a declared sort.
    Foreign(Symbol),
}

impl Sort {
    #[inline]
    pub fn is_numeric(self) -> bool {
        matches!(self, Sort::Int | Sort::Real)
    }

    /// Whether values of this sort are arrays or constructor applications.
    #[inline]
    pub fn is_structured(self) -> bool {
        matches!(self, Sort::Array(_) | Sort::Datatype(_))
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Constructor {
    /// The SMT-LIB text of the constructor, qualified with `as` where it is ambiguous.
    pub name: Symbol,
    pub tester: Symbol,
    /// The selector and the sort of each field.
    pub fields: Vec<(Symbol, Sort)>,
}

#[derive(Clone, Default)]
pub struct SortTable {
    pub(crate) bit_vector_names: FxHashMap<u32, Symbol>,
    pub(crate) arrays: FxHashMap<Sort, (Sort, Sort)>,
    /// Empty for a name that has had two different definitions, in different scopes.
    pub(crate) datatypes: FxHashMap<Sort, Arc<[Constructor]>>,
}

impl SortTable {
    pub fn has_structured_sorts(&self) -> bool {
        !self.arrays.is_empty() || !self.datatypes.is_empty()
    }

    /// The index sort and the element sort of `array_sort`.
    pub fn get_array_sorts(&self, array_sort: Sort) -> (Sort, Sort) {
        self.arrays[&array_sort]
    }

    /// Empty unless `sort` is a datatype with one known definition.
    pub fn get_constructors(&self, sort: Sort) -> &[Constructor] {
        self.datatypes.get(&sort).map_or(&[], |constructors| constructors)
    }

    /// Whether `sort` is a datatype with exactly one constructor.
    pub fn is_record(&self, sort: Sort) -> bool {
        self.get_constructors(sort).len() == 1
    }

    /// Whether `sort` is a datatype with several constructors, none of which has a field.
    pub fn is_enumeration(&self, sort: Sort) -> bool {
        let constructors = self.get_constructors(sort);
        constructors.len() > 1 && constructors.iter().all(|c| c.fields.is_empty())
    }

    /// The sorts that `sort` is directly composed of.
    pub fn list_components(&self, sort: Sort) -> Vec<Sort> {
        match self.arrays.get(&sort) {
            Some(&(index_sort, element_sort)) => vec![index_sort, element_sort],
            None => {
                let fields = self.get_constructors(sort).iter().flat_map(|c| &c.fields);
                fields.map(|field| field.1).collect()
            }
        }
    }

    /// The transitive closure of [`SortTable::list_components`], without duplicates. It contains
    /// `sort` only if `sort` is recursive.
    pub fn list_nested_sorts(&self, sort: Sort) -> Vec<Sort> {
        let (mut nested, mut pending) = (Vec::new(), self.list_components(sort));
        while let Some(component) = pending.pop() {
            if !nested.contains(&component) {
                nested.push(component);
                pending.extend(self.list_components(component));
            }
        }
        nested
    }

    pub fn is_recursive(&self, sort: Sort) -> bool {
        self.list_nested_sorts(sort).contains(&sort)
    }

    /// A number that is equal for mutually recursive sorts, and otherwise larger for a sort than
    /// for its components.
    pub fn compute_rank(&self, sort: Sort) -> usize {
        self.list_nested_sorts(sort).into_iter().filter(|&nested| nested != sort).count()
    }

    /// Returns `true` only if `sort` has infinitely many values.
    pub fn is_infinite(&self, sort: Sort) -> bool {
        match sort {
            Sort::Array(_) => {
                let (index_sort, element_sort) = self.get_array_sorts(sort);
                self.is_infinite(element_sort)
                    || element_sort == Sort::Bool && self.is_infinite(index_sort)
            }
            Sort::Datatype(_) => {
                self.is_recursive(sort)
                    || self.list_components(sort).into_iter().any(|field| self.is_infinite(field))
            }
            _ => sort.is_numeric(),
        }
    }

    /// Zero, false, the constant array of a default value, or a smallest constructor application.
    /// `None` if `sort` has no finite value.
    pub fn find_default_value(&self, sort: Sort) -> Option<Value> {
        self.find_value_avoiding(sort, &mut Vec::new())
    }

    /// [`SortTable::find_default_value`] for a sort that is known to have one.
    pub fn get_default_value(&self, sort: Sort) -> Value {
        self.find_default_value(sort).expect("the sort is well-founded")
    }

    fn find_value_avoiding(&self, sort: Sort, enclosing: &mut Vec<Sort>) -> Option<Value> {
        match sort {
            Sort::Array(_) => {
                let default = self.find_value_avoiding(self.get_array_sorts(sort).1, enclosing)?;
                Some(ArrayValue::new(default, []).into())
            }
            Sort::Datatype(_) if enclosing.contains(&sort) => None,
            Sort::Datatype(_) => {
                let mut constructors: Vec<_> = (0..).zip(self.get_constructors(sort)).collect();
                constructors.sort_by_key(|(_, constructor)| constructor.fields.len());
                enclosing.push(sort);
                let value = constructors.into_iter().find_map(|(index, constructor)| {
                    let fields = constructor.fields.iter();
                    let fields = fields.map(|field| self.find_value_avoiding(field.1, enclosing));
                    Some(Value::Constructor(index, fields.collect::<Option<_>>()?))
                });
                enclosing.pop();
                value
            }
            _ => Some(Number::ZERO.into()),
        }
    }
}
