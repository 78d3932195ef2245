//! The terms and atoms that a formula may use, and the logical type of an example in them.
//!
//! A logical type is one byte per column. Terms and constants of one sort form a class, whose
//! bytes are their ranks among each other; 0 marks an absent term. Every atom is a test on at most
//! two bytes, so two examples with the same bytes satisfy the same formulas.

mod relations;

use std::ops::Range;

use crate::formula::{Atom, Formula, Operand, Relation, Source, Step, Term};
use crate::interface::{Interface, ValueObservability};
use crate::value::{Sort, Value};

const ZERO: &Value = &Value::Int(0);
const ONE: &Value = &Value::Int(1);
/// Keeps ranks within a byte, and bounds the number of atoms, which is quadratic in it.
const MAX_TERM_COUNT: usize = 48;
const MAX_CONSTANTS_PER_SORT: usize = 10;
const MAX_RELATION_COUNT: usize = 24;
/// A column holds the variant plus 1, and its last value stands for all further variants.
const MAX_VARIANT_COUNT: usize = 254;

pub(crate) struct Fragment {
    pub sources: Vec<Source>,
    columns: Vec<Column>,
    pub classes: Vec<Class>,
    pub atoms: Vec<Predicate>,
}

enum Column {
    /// A term, by the index of its source.
    Term(usize, Term),
    Constant(Value),
    /// The 1 that sizes alone are compared with. Without it, "not the last item" has no name, and
    /// some argument that is often 1 would stand in for it.
    One,
    /// A Boolean, with its terms by the indices of their sources.
    Relation(Relation, [(usize, Term); 2]),
}

pub(crate) struct Class {
    pub columns: Range<usize>,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Ordered,
    /// Only equality applies, so the ranks are in order of first appearance.
    Unordered,
    /// The byte is 1 more than the Boolean.
    Bool,
    /// The byte is 1 more than the variant; there are this many.
    Variant(usize),
    /// The byte is 1 for an empty list and 2 for another.
    Emptiness,
}

pub(crate) struct Predicate {
    pub atom: Atom,
    pub test: Test,
    /// The size that one of its literals adds to a formula: about 1, and more for complex atoms.
    pub cost: f32,
    /// It mentions a constant other than 0, or is otherwise likely to overfit the sample.
    pub is_specific: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Test {
    Equal(usize, usize),
    Less(usize, usize),
    Is(usize, u8),
}

/// An atom's index times two, plus one if it is negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Literal(pub usize);

impl Literal {
    pub(crate) fn new(atom: usize, holds: bool) -> Literal {
        Literal(2 * atom + usize::from(!holds))
    }

    pub(crate) fn atom(self) -> usize {
        self.0 / 2
    }

    pub(crate) fn holds(self) -> bool {
        self.0.is_multiple_of(2)
    }
}

impl Test {
    pub(crate) fn evaluate(self, logical_type: &[u8]) -> bool {
        match self {
            Test::Equal(a, b) => logical_type[a] == logical_type[b],
            Test::Less(a, b) => logical_type[a] < logical_type[b],
            Test::Is(a, byte) => logical_type[a] == byte,
        }
    }
}

/// The parts of a value of `sort` that formulas can mention, with their paths.
pub(crate) fn parts(sort: &Sort) -> Vec<(Vec<Step>, &Sort)> {
    let steps: Vec<(Step, &Sort)> = match sort {
        Sort::Tuple(fields) => (0..).map(Step::Field).zip(fields).collect(),
        Sort::Range(end) => vec![(Step::Field(0), end), (Step::Field(1), end)],
        Sort::Option(some) => vec![(Step::Payload { variant: 1, field: 0 }, some)],
        Sort::Choice { variants, transparent: true, is_record, .. } => (0..)
            .zip(variants)
            .flat_map(|(variant, fields)| {
                (0..).zip(fields).map(move |(f, sort)| (variant, f, sort))
            })
            .map(|(variant, field, sort)| match is_record {
                true => (Step::Field(field), sort),
                false => (Step::Payload { variant, field }, sort),
            })
            .collect(),
        _ => Vec::new(),
    };
    let mut all = vec![(Vec::new(), sort)];
    for (step, inner) in steps {
        all.extend(
            parts(inner).into_iter().map(|(path, sort)| ([vec![step], path].concat(), sort)),
        );
    }
    all
}

/// The ways in which a term of `sort` enters a logical type.
pub(crate) fn kinds(sort: &Sort) -> Vec<Kind> {
    let comparable = !sort.any(&|inner| match inner {
        Sort::Choice { comparable, .. } | Sort::Handle { comparable, .. } => !comparable,
        _ => matches!(inner, Sort::Object | Sort::Opaque),
    });
    let equality = comparable.then_some(Kind::Unordered);
    match sort {
        Sort::Bool => vec![Kind::Bool],
        Sort::Int(_) | Sort::Float { .. } | Sort::Char => vec![Kind::Ordered],
        Sort::Text => vec![Kind::Ordered, Kind::Emptiness],
        // Two options are equal just when their payloads are, absent ones included.
        Sort::Option(_) => vec![Kind::Variant(2)],
        Sort::Choice { variants, transparent: true, .. } if variants.len() > 1 => {
            equality.into_iter().chain([Kind::Variant(variants.len())]).collect()
        }
        Sort::List { length: None, .. } => equality.into_iter().chain([Kind::Emptiness]).collect(),
        _ if sort.is_unit() => Vec::new(),
        _ => equality.into_iter().collect(),
    }
}

impl Fragment {
    pub(crate) fn new(interface: &Interface, methods: &[usize], sources: Vec<Source>) -> Fragment {
        let mut groups: Vec<(Kind, &Sort, Vec<Column>)> = Vec::new();
        let terms = sources.iter().enumerate().flat_map(|(index, source)| {
            let parts = parts(source.sort(interface, methods)).into_iter();
            parts.map(move |(path, sort)| (index, Term { source: source.clone(), path }, sort))
        });
        let mut terms: Vec<(usize, Term, &Sort)> =
            terms.filter(|term| !kinds(term.2).is_empty()).collect();
        // The deepest terms go first, so that a large enum cannot displace the later sources.
        if terms.len() > MAX_TERM_COUNT {
            terms.sort_by_key(|(_, term, _)| (term.may_be_absent(), term.path.len()));
            terms.truncate(MAX_TERM_COUNT);
        }
        for &(index, ref term, sort) in &terms {
            let is_unordered =
                interface.get_observability(methods, sort) == ValueObservability::Equality;
            for kind in if is_unordered { vec![Kind::Unordered] } else { kinds(sort) } {
                let column = Column::Term(index, term.clone());
                match groups.iter_mut().find(|group| (group.0, group.1) == (kind, sort)) {
                    Some(group) => group.2.push(column),
                    None => groups.push((kind, sort, vec![column])),
                }
            }
        }
        let mut fragment =
            Fragment { sources, columns: Vec::new(), classes: Vec::new(), atoms: Vec::new() };
        for (kind, sort, columns) in groups {
            let start = fragment.columns.len();
            fragment.columns.extend(columns);
            if kind == Kind::Ordered
                && interface.get_observability(methods, sort) == ValueObservability::Full
            {
                let class_columns = &fragment.columns[start..];
                let needs_one = !methods.is_empty()
                    && matches!(sort, Sort::Int(int) if int.is_size)
                    && class_columns.iter().any(
                        |it| matches!(it, Column::Term(_, term) if is_parameterless_observer(term)),
                    )
                    && list_constants(interface, sort).all(|constant| constant != *ONE);
                fragment.columns.extend(list_constants(interface, sort).map(Column::Constant));
                fragment.columns.extend(needs_one.then_some(Column::One));
            }
            let columns = start..fragment.columns.len();
            columns.clone().for_each(|column| fragment.add_atoms(kind, sort, column, columns.end));
            fragment.classes.push(Class { columns, kind });
        }
        fragment.add_relations(interface, methods, &terms);
        fragment
    }

    /// Adds a column and an atom for each relation between arguments of different calls.
    fn add_relations(
        &mut self,
        interface: &Interface,
        methods: &[usize],
        terms: &[(usize, Term, &Sort)],
    ) {
        let arguments = terms.iter().filter_map(|(index, term, sort)| match term.source {
            Source::Argument { call, .. } if !term.may_be_absent() => {
                Some((call, *index, term, *sort))
            }
            _ => None,
        });
        let start = self.columns.len();
        for (left_call, left_index, left, left_sort) in arguments.clone() {
            for (_, right_index, right, right_sort) in
                arguments.clone().filter(|it| it.0 != left_call)
            {
                let mut relations =
                    relations::list_relations(left_sort, right_sort, left_call == 0);
                let is_opaque =
                    interface.get_observability(methods, left_sort) != ValueObservability::Full;
                relations.truncate(if is_opaque {
                    0
                } else {
                    start + MAX_RELATION_COUNT - self.columns.len()
                });
                for relation in relations {
                    self.atoms.push(Predicate {
                        atom: Atom::Related(relation, left.clone(), right.clone()),
                        test: Test::Is(self.columns.len(), 2),
                        cost: relation.cost() + compute_term_cost(left) + compute_term_cost(right),
                        is_specific: relation == Relation::StartsWith,
                    });
                    let terms = [(left_index, left.clone()), (right_index, right.clone())];
                    self.columns.push(Column::Relation(relation, terms));
                }
            }
        }
        self.classes.push(Class { columns: start..self.columns.len(), kind: Kind::Bool });
    }

    /// Adds the atoms about `column` alone, and those that relate it to later ones of its class.
    fn add_atoms(&mut self, kind: Kind, sort: &Sort, column: usize, end: usize) {
        let Column::Term(_, term) = &self.columns[column] else { return };
        let base = 1.0 + compute_term_cost(term);
        let mut add = |atom, test, cost, is_specific| {
            self.atoms.push(Predicate { atom, test, cost, is_specific });
        };
        let optional = term.may_be_absent();
        match kind {
            Kind::Variant(count) => {
                for variant in
                    0..if count == 2 && !optional { 1 } else { count.min(MAX_VARIANT_COUNT) }
                {
                    let test = Test::Is(column, variant as u8 + 1);
                    add(Atom::Is(term.clone(), variant), test, base - 0.02, false);
                }
                return;
            }
            Kind::Emptiness => {
                return add(Atom::IsEmpty(term.clone()), Test::Is(column, 1), base, false);
            }
            Kind::Bool => {
                for value in if optional { 0..2u8 } else { 1..2 } {
                    let atom =
                        Atom::Equal(term.clone(), Operand::Constant(Value::Int(value.into())));
                    add(atom, Test::Is(column, value + 1), base - 0.03, false);
                }
            }
            Kind::Ordered | Kind::Unordered => {}
        }
        for (other, other_column) in self.columns[..end].iter().enumerate().skip(column + 1) {
            let (operand, cost, is_specific) = match other_column {
                Column::Term(_, other) if !are_related(term, other, kind) => continue,
                Column::Term(_, other) => {
                    (Operand::Term(other.clone()), base + compute_term_cost(other), false)
                }
                Column::Constant(Value::Int(0)) => {
                    (Operand::Constant(Value::Int(0)), base + 0.04, false)
                }
                Column::Constant(value) => (Operand::Constant(value.clone()), base + 0.2, true),
                Column::One if is_parameterless_observer(term) => {
                    (Operand::Constant(ONE.clone()), base + 0.06, false)
                }
                Column::One | Column::Relation(..) => continue,
            };
            let is_minimum = matches!((sort, &operand), (Sort::Int(int), Operand::Constant(value))
                if value.as_int() == int.min() && !optional);
            let equal = Atom::Equal(term.clone(), operand.clone());
            add(equal, Test::Equal(column, other), cost, is_specific);
            let is_text_constant = *sort == Sort::Text && matches!(operand, Operand::Constant(_));
            if kind == Kind::Ordered && !is_minimum && !is_text_constant {
                // The order of texts seldom matters, and often fits by chance.
                let is_specific = is_specific || *sort == Sort::Text;
                let (left, cost) = (
                    Operand::Term(term.clone()),
                    cost + if *sort == Sort::Text { 0.5 } else { 0.1 },
                );
                let less = Atom::Less(left.clone(), operand.clone());
                add(less, Test::Less(column, other), cost, is_specific);
                add(Atom::Less(operand, left), Test::Less(other, column), cost, is_specific);
            }
        }
    }

    /// Writes the logical type of the example whose sources have these `values`.
    pub(crate) fn classify(&self, values: &[&Value], logical_type: &mut Vec<u8>) {
        logical_type.clear();
        logical_type.resize(self.columns.len(), 0);
        let mut present: Vec<(&Value, usize)> = Vec::with_capacity(self.columns.len());
        for class in &self.classes {
            present.clear();
            present.extend(class.columns.clone().filter_map(|position| {
                match &self.columns[position] {
                    Column::Term(source, term) => Some((term.select(values[*source])?, position)),
                    Column::Constant(value) => Some((value, position)),
                    Column::One => Some((ONE, position)),
                    Column::Relation(relation, terms) => {
                        let [left, right] =
                            terms.each_ref().map(|(source, term)| term.select(values[*source]));
                        Some((if relation.evaluate(left?, right?) { ONE } else { ZERO }, position))
                    }
                }
            }));
            if class.kind == Kind::Ordered {
                present.sort_unstable_by(|a, b| a.0.cmp(b.0));
            }
            let mut max_rank = 0;
            for (index, &(value, position)) in present.iter().enumerate() {
                let mut rank_after = |earlier: &[(&Value, usize)]| {
                    let same = earlier.iter().find(|(other, _)| *other == value);
                    max_rank += u8::from(same.is_none());
                    same.map_or(max_rank, |&(_, position)| logical_type[position])
                };
                logical_type[position] = match (class.kind, value) {
                    (Kind::Ordered, _) => rank_after(&present[index.saturating_sub(1)..index]),
                    (Kind::Unordered, _) => rank_after(&present[..index]),
                    (Kind::Variant(_), Value::Variant(variant, _)) => {
                        1 + *variant.min(&MAX_VARIANT_COUNT) as u8
                    }
                    (Kind::Emptiness, _) => 1 + u8::from(!value.parts().is_empty()),
                    _ => 1 + u8::from(value.as_int() != 0),
                };
            }
        }
    }

    pub(crate) fn literals(&self) -> impl Iterator<Item = Literal> + use<> {
        (0..2 * self.atoms.len()).map(Literal)
    }

    pub(crate) fn satisfies(&self, logical_type: &[u8], literal: Literal) -> bool {
        self.atoms[literal.atom()].test.evaluate(logical_type) == literal.holds()
    }

    pub(crate) fn literal(&self, formula: &Formula) -> Option<Literal> {
        self.literals().find(|&literal| self.formula(literal) == *formula)
    }

    pub(crate) fn formula(&self, literal: Literal) -> Formula {
        Formula::Literal { atom: self.atoms[literal.atom()].atom.clone(), holds: literal.holds() }
    }
}

fn is_parameterless_observer(term: &Term) -> bool {
    let has_no_arguments =
        matches!(&term.source, Source::Observer { arguments, .. } if arguments.is_empty());
    has_no_arguments && term.path.is_empty()
}

/// The cost that `term` adds to an atom. It is about 0 for an argument.
fn compute_term_cost(term: &Term) -> f32 {
    let source = match &term.source {
        Source::Argument { call, .. } => 0.001 * *call as f32,
        Source::Result { .. } => 0.01,
        Source::Observer { arguments, .. } => {
            0.03 + arguments.iter().map(compute_term_cost).sum::<f32>()
        }
    };
    source + 0.02 * term.path.len() as f32
}

/// Whether `a` and `b` may be compared: not across variants, nor across unrelated observers.
fn are_related(a: &Term, b: &Term, kind: Kind) -> bool {
    let divergence =
        a.path.iter().zip(&b.path).find(|(a, b)| a != b).filter(|_| a.source == b.source);
    match (&a.source, &b.source, divergence) {
        (.., Some((Step::Payload { variant: one, .. }, Step::Payload { variant: other, .. }))) => {
            one == other
        }
        (
            Source::Observer { operation: one, arguments: left_arguments },
            Source::Observer { operation: other, arguments: right_arguments },
            _,
        ) => {
            one == other
                || (kind != Kind::Bool && (left_arguments.is_empty() || right_arguments.is_empty()))
        }
        _ => true,
    }
}

fn list_constants(interface: &Interface, sort: &Sort) -> impl Iterator<Item = Value> {
    let source = &interface.constants;
    let values: Vec<Value> = match sort {
        Sort::Int(int) => {
            [0].into_iter().chain(source.thresholds_of(*int)).map(Value::Int).collect()
        }
        Sort::Float { bits } => {
            let floats = [0.0].iter().chain(&source.floats).copied();
            floats.filter(|&x| *bits == 64 || f64::from(x as f32) == x).map(Value::float).collect()
        }
        _ => {
            let texts = source.texts.iter().map(|text| Value::text(text));
            let convert_text = |text: Value| match (sort, text.parts()) {
                (Sort::Char, [c]) => Some(c.clone()),
                (Sort::Text, [_, ..]) => Some(text),
                _ => None,
            };
            texts.filter_map(convert_text).collect()
        }
    };
    let is_first = |position: &usize| !values[..*position].contains(&values[*position]);
    let distinct = (0..values.len()).filter(is_first).map(|position| values[position].clone());
    distinct.take(MAX_CONSTANTS_PER_SORT).collect::<Vec<_>>().into_iter()
}
