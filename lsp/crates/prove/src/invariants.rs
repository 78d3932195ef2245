//! Candidate invariants over the fields, and the selection of those that are shown.

use std::rc::Rc;

use logic::{Number, Term, Terms};
use smt::{Budget, Interrupted, Solver};

use crate::executor::{Int, SymbolicExecutor, Value, Variables};
use crate::goal::Goal;
use crate::layout::{Layout, TableLayout};
use crate::reachability::Reachability;

/// Further fields are left to the engine, since the number of candidates is cubic in it.
const MAX_FIELD_COUNT: usize = 8;
const MAX_CONSTANT_COUNT: usize = 12;

#[derive(Clone)]
pub(crate) struct Candidate {
    /// Over the parameters of the predicate for reachable states.
    pub formula: Term,
    /// Rust over `self`, or `None` if it is not shown, as for the range of a type.
    pub text: Option<String>,
    pub is_over_observers: bool,
    /// If it equates a field with a sum, the layout of the map and the index of the summed field.
    pub sum: Option<(Rc<TableLayout>, usize)>,
}

/// The integers, Booleans and sums of an object, each with its Rust expression.
#[derive(Default)]
struct Fields {
    ints: Vec<(String, Int)>,
    flags: Vec<(String, Term)>,
    sums: Vec<(String, Term, Rc<TableLayout>, usize)>,
}

impl Candidate {
    fn new(formula: Term, text: Option<String>) -> Candidate {
        Candidate { formula, text, is_over_observers: false, sum: None }
    }
}

impl Reachability<'_> {
    /// Returns the candidates over the fields, the most readable first, and then the formulas of
    /// `likely_invariants`, which are Rust over the observers.
    pub(crate) fn list_candidates(&mut self, likely_invariants: &[String]) -> Vec<Candidate> {
        let (translation, executor) = (self.translation, &mut self.executor.clone());
        executor.start_clause();
        let (layout, mut variables) = (translation.layout.widen(), Variables::typed());
        let object = executor.create_symbolic(&layout, "", &mut variables);
        let mut candidates =
            vec![Candidate::new(executor.terms.and(executor.trace.facts.clone()), None)];
        let mut fields = Fields::default();
        fields.add(&object, &layout, "self");
        fields.ints.truncate(MAX_FIELD_COUNT);
        fields.flags.truncate(MAX_FIELD_COUNT);
        let constants = translation.interface.constants.ints.iter().take(MAX_CONSTANT_COUNT);
        let constants =
            Vec::from_iter([0, 1].iter().chain(constants).map(|&constant| Number::from(constant)));
        candidates.extend(fields.list_candidates(executor, &constants));
        for text in likely_invariants {
            let holds = translation.evaluate_formula(
                executor,
                &Goal::Invariant(text.clone()),
                &object,
                Vec::new(),
                Term::TRUE,
            );
            candidates.extend(holds.map(|formula| Candidate {
                is_over_observers: true,
                ..Candidate::new(formula, None)
            }));
        }
        self.executor.terms = std::mem::take(&mut executor.terms);
        let terms = &mut self.executor.terms;
        candidates.retain(|candidate| {
            terms
                .variables([candidate.formula])
                .iter()
                .all(|variable| variables.terms.contains(variable))
        });
        for candidate in &mut candidates {
            candidate.formula =
                terms.instantiate(candidate.formula, &variables.terms, &self.parameters);
        }
        candidates
    }
}

/// Returns the texts of those `invariants` that the others do not imply.
pub(crate) fn remove_implied(
    terms: &Terms,
    invariants: &[Candidate],
    budget: &Budget,
) -> Result<Vec<String>, Interrupted> {
    let mut solver = Solver::new(budget);
    let mut kept = Vec::from_iter(
        invariants
            .iter()
            .map(|invariant| (solver.literal(terms, invariant.formula), &invariant.text)),
    );
    for index in (0..kept.len()).rev() {
        let assumptions = Vec::from_iter(
            kept.iter()
                .enumerate()
                .map(|(own, (literal, _))| if own == index { !*literal } else { *literal }),
        );
        if kept[index].1.is_some() && !solver.check(&assumptions)? {
            kept.remove(index);
        }
    }
    Ok(kept.into_iter().filter_map(|(_, text)| text.clone()).collect())
}

impl Fields {
    fn add(&mut self, value: &Value, layout: &Layout, path: &str) {
        match (value, layout) {
            (Value::Bool(flag), _) => self.flags.push((path.into(), *flag)),
            (Value::Int(int), _) if *layout != Layout::character() => {
                self.ints.push((path.into(), (**int).clone()))
            }
            (Value::Table(table), Layout::Table(layout)) if layout.length.is_none() => {
                self.ints
                    .extend(table.get_size().map(|size| (format!("{path}.len()"), size.clone())));
                for &field in &layout.summed_fields {
                    let text = layout.value.list_summands()[field].format_sum(path);
                    self.sums
                        .extend(table.sums[field].map(|sum| (text, sum, layout.clone(), field)));
                }
            }
            (Value::Variants(_), Layout::Variants(variants))
                if variants.len() == 2 && &*variants[1].0 == "Some" =>
            {
                self.flags.push((format!("{path}.is_some()"), value.get_variant(1).0));
            }
            (Value::Record(values), Layout::Record(layouts)) => {
                for (value, (name, layout)) in values.iter().zip(layouts.iter()) {
                    self.add(value, layout, &format!("{path}.{name}"));
                }
            }
            _ => {}
        }
    }

    fn list_candidates(
        &self,
        executor: &mut SymbolicExecutor,
        constants: &[Number],
    ) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for (sum_text, sum, layout, field) in &self.sums {
            for (name, int) in self
                .ints
                .iter()
                .filter(|(_, int)| layout.value.list_summands()[*field].fits_field(int.sort))
            {
                let candidate = Candidate::new(
                    executor.equal_numbers(int.term, *sum),
                    Some(format!("{name} == {sum_text}")),
                );
                candidates.push(Candidate { sum: Some((layout.clone(), *field)), ..candidate });
            }
        }
        let mut add = |formula, text| candidates.push(Candidate::new(formula, Some(text)));
        let list_pairs = || {
            let pairs = self.ints.iter().flat_map(|a| self.ints.iter().map(move |b| (a, b)));
            pairs.filter(|(a, b)| a.0 != b.0 && a.1.sort == b.1.sort)
        };
        for (name, int) in &self.ints {
            for value in constants.iter().filter(|&value| int.min <= *value && *value <= int.max) {
                let constant = executor.terms.int(value.clone());
                let (is_upper_bound, is_lower_bound) = (
                    executor.less_or_equal(int.term, constant),
                    executor.less_or_equal(constant, int.term),
                );
                add(executor.equal_numbers(int.term, constant), format!("{name} == {value}"));
                add(is_upper_bound, format!("{name} <= {value}"));
                add(is_lower_bound, format!("{name} >= {value}"));
                add(executor.terms.not(is_lower_bound), format!("{name} < {value}"));
            }
        }
        for ((a, left), (b, right)) in list_pairs() {
            add(executor.equal_numbers(left.term, right.term), format!("{a} == {b}"));
            let sum = executor.add_scaled(left.term, 1, right.term);
            for (c, total) in self
                .ints
                .iter()
                .filter(|(c, total)| a < b && c != a && c != b && total.sort == left.sort)
            {
                add(executor.equal_numbers(total.term, sum), format!("{c} == {a} + {b}"));
            }
        }
        for ((a, left), (b, right)) in list_pairs() {
            let is_ordered = executor.less_or_equal(left.term, right.term);
            add(is_ordered, format!("{a} <= {b}"));
            add(executor.terms.not(is_ordered), format!("{b} < {a}"));
        }
        for (name, flag) in &self.flags {
            for (other, other_flag) in self.flags.iter().filter(|(other, _)| name < other) {
                add(executor.terms.eq(*flag, *other_flag), format!("{name} == {other}"));
            }
            for (other, int) in &self.ints {
                let zero = executor.terms.int(0);
                let is_zero = executor.equal_numbers(int.term, zero);
                let agree = executor.terms.eq(*flag, is_zero);
                add(agree, format!("{name} == ({other} == 0)"));
                add(executor.terms.not(agree), format!("{name} == ({other} != 0)"));
            }
        }
        candidates
    }
}
