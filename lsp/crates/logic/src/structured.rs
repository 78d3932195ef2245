//! Constructors for the terms of arrays and datatypes. They fold a read of a known element and a
//! selector or tester of a constructor application.

use crate::{Op, Sort, Term, Terms, Value, deep};

impl Terms {
    pub fn select(&mut self, mut array: Term, index: Term) -> Term {
        loop {
            match (self.op(array), self.args(array)) {
                (Op::ConstArray, &[element]) => return element,
                (Op::Store, &[_, stored_index, element]) if stored_index == index => {
                    return element;
                }
                (Op::Store, &[inner, stored_index, _])
                    if self.as_number(index).is_some()
                        && self.as_number(stored_index).is_some() =>
                {
                    array = inner;
                }
                _ => {
                    let (_, element_sort) = self.sorts().get_array_sorts(self.sort(array));
                    return self.intern(Op::Select, element_sort, &[array, index]);
                }
            }
        }
    }

    pub fn store(&mut self, array: Term, index: Term, element: Term) -> Term {
        self.intern(Op::Store, self.sort(array), &[array, index, element])
    }

    /// Applies constructor number `constructor` of the datatype `sort` to `fields`.
    pub fn apply_constructor(&mut self, sort: Sort, constructor: u16, fields: &[Term]) -> Term {
        let name = self.sorts().get_constructors(sort)[usize::from(constructor)].name;
        self.intern(Op::Constructor(constructor, name), sort, fields)
    }

    pub fn apply_tester(&mut self, constructor: u16, term: Term) -> Term {
        match self.sorts().get_constructors(self.sort(term)) {
            [_] => Term::TRUE,
            constructors => {
                let op = Op::Tester(constructor, constructors[usize::from(constructor)].tester);
                self.apply(op, Sort::Bool, &[term])
            }
        }
    }

    /// Applies each selector of constructor number `constructor` to `term`.
    pub fn select_fields(&mut self, constructor: u16, term: Term) -> Vec<Term> {
        let constructors = self.sorts().get_constructors(self.sort(term));
        let fields = constructors[usize::from(constructor)].fields.clone();
        let select = |(field, (name, sort))| {
            self.apply(Op::Selector(constructor, field, name), sort, &[term])
        };
        (0..).zip(fields).map(select).collect()
    }

    /// Applies a tester or a selector.
    pub(crate) fn apply_observer(&mut self, op: Op, sort: Sort, term: Term) -> Term {
        match (op, self.op(term)) {
            (Op::Tester(expected, _), Op::Constructor(actual, _)) => (expected == actual).into(),
            (Op::Selector(expected, field, _), Op::Constructor(actual, _))
                if expected == actual =>
            {
                self.args(term)[usize::from(field)]
            }
            _ => self.intern(op, sort, &[term]),
        }
    }

    /// The variable-free term of sort `sort` that denotes `value`.
    pub fn quote_value(&mut self, value: &Value, sort: Sort) -> Term {
        match value {
            Value::Scalar(number) => self.constant(number.clone(), sort),
            Value::Array(array) => {
                let (index_sort, element_sort) = self.sorts().get_array_sorts(sort);
                let default = self.quote_value(array.default(), element_sort);
                let mut term = self.intern(Op::ConstArray, sort, &[default]);
                for (index, element) in array.entries() {
                    let index = self.quote_value(index, index_sort);
                    let element = self.quote_value(element, element_sort);
                    term = self.store(term, index, element);
                }
                term
            }
            Value::Constructor(constructor, values) => {
                let constructors = self.sorts().get_constructors(sort);
                let fields = constructors[usize::from(*constructor)].fields.clone();
                let quote = |(value, (_, sort))| deep(|| self.quote_value(value, sort));
                let fields: Vec<Term> = values.iter().zip(fields).map(quote).collect();
                self.apply_constructor(sort, *constructor, &fields)
            }
        }
    }
}
