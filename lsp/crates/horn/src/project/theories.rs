//! Model-based projection for arrays and datatypes.
//!
//! It rests on one rule: replacing an eliminated variable by any term that has the same value in
//! the model yields an under-approximation that the model still satisfies. Literals are kept in a
//! normal form without `ite`, reads of stores and selectors of constructors, by adding the case
//! that the model is in as further literals. An array is replaced by what an equality says of it,
//! or else by a table of its reads. A datatype is replaced by an equal term, or else by its
//! constructor over new variables. A scalar inside an array or datatype term is replaced by a bound
//! that is tight in the model, or else by its value. What remains is linear arithmetic.

use logic::{Linear, Number, Op, Relation, Sort, Term, TermMap, Terms, Valuation, Value, deep};
use rustc_hash::FxHashMap;

use super::implicant::Walk;

pub(super) struct TheoryProjection<'a> {
    terms: &'a mut Terms,
    model: &'a mut Valuation,
    kept: &'a TermMap<Term>,
    walk: Walk,
    normal_forms: TermMap<Term>,
    /// Each with the variables in it that are not kept.
    literals: Vec<(Term, Vec<Term>)>,
}

/// Literals that hold in `model` and imply `formulas` for some values of the variables outside
/// `kept`. Each array or datatype term in them has kept variables only.
pub(super) fn eliminate_structured_variables(
    terms: &mut Terms,
    formulas: &[Term],
    model: &mut Valuation,
    kept: &TermMap<Term>,
) -> Vec<Term> {
    let (walk, normal_forms, literals) = Default::default();
    let mut projection = TheoryProjection { terms, model, kept, walk, normal_forms, literals };
    formulas.iter().for_each(|&formula| projection.walk.visit(formula));
    projection.collect_literals();
    while let Some((variable, replacement)) = projection.choose_replacement() {
        projection.substitute(variable, replacement);
    }
    projection.literals.into_iter().map(|literal| literal.0).collect()
}

/// The array below all stores of `array`, and the indices of those stores.
fn split_stores(terms: &Terms, mut array: Term) -> (Term, Vec<Term>) {
    let mut indices = Vec::new();
    while let (Op::Store, &[inner, index, _]) = (terms.op(array), terms.args(array)) {
        indices.push(index);
        array = inner;
    }
    (array, indices)
}

impl TheoryProjection<'_> {
    fn evaluate(&mut self, term: Term) -> Value {
        self.model.evaluate(self.terms, term)
    }

    /// Schedules `left = right` or its negation, whichever holds, and returns whether it is true.
    fn compare(&mut self, left: Term, right: Term) -> bool {
        let equation = self.terms.eq(left, right);
        self.walk.visit(equation);
        self.model.holds(self.terms, equation)
    }

    fn compare_elements(&mut self, left: Term, right: Term, index: Term) -> bool {
        let [left, right] = [left, right].map(|array| self.terms.select(array, index));
        self.compare(left, right)
    }

    fn add_literal(&mut self, atom: Term) {
        let atom = self.terms.polarity(atom).0;
        let is_true = self.model.holds(self.terms, atom);
        let literal = self.terms.signed(atom, is_true);
        if literal != Term::TRUE {
            let mut variables = self.terms.variables([literal]);
            variables.retain(|variable| !self.kept.contains_key(variable));
            self.literals.push((literal, variables));
        }
    }

    fn collect_literals(&mut self) {
        while let Some(atom) = self.walk.next_atom(self.terms, self.model, self.kept) {
            match (self.terms.op(atom), self.terms.args(atom)) {
                (Op::Eq, &[left, right]) if self.terms.sort(left).is_structured() => {
                    let is_true = self.model.holds(self.terms, atom);
                    let sides = [left, right].map(|side| self.reduce_root(side));
                    match self.terms.sort(left) {
                        Sort::Array(_) => self.add_array_equality(sides, is_true),
                        _ => self.add_datatype_equality(sides, is_true),
                    }
                }
                _ => {
                    let reduced = self.reduce_root(atom);
                    if reduced == atom {
                        let normal_form = self.normalize_arguments(atom);
                        self.add_literal(normal_form);
                    } else {
                        self.walk.visit(reduced);
                    }
                }
            }
        }
    }

    fn add_normalized_equality(&mut self, sides: [Term; 2]) {
        let [left, right] = sides.map(|side| self.normalize(side));
        let equation = self.terms.eq(left, right);
        self.add_literal(equation);
    }

    fn add_datatype_equality(&mut self, mut sides: [Term; 2], is_true: bool) {
        sides.sort_by_key(|&side| !matches!(self.terms.op(side), Op::Constructor(..)));
        let Op::Constructor(constructor, _) = self.terms.op(sides[0]) else {
            return self.add_normalized_equality(sides);
        };
        let tester = self.terms.apply_tester(constructor, sides[1]);
        self.walk.visit(tester);
        if !self.model.holds(self.terms, tester) {
            return;
        }
        let [left, right] = sides.map(|side| self.terms.select_fields(constructor, side));
        for (left, right) in left.into_iter().zip(right) {
            if (is_true || self.evaluate(left) != self.evaluate(right))
                && !self.compare(left, right)
            {
                return;
            }
        }
    }

    fn add_array_equality(&mut self, sides: [Term; 2], is_true: bool) {
        let [left, right] = sides.map(|side| self.normalize(side));
        let [(left_base, mut indices), (right_base, right_indices)] =
            [left, right].map(|side| split_stores(self.terms, side));
        indices.extend(right_indices);
        let bases = [left_base, right_base];
        let are_constant = bases.iter().all(|&base| self.terms.op(base) == Op::ConstArray);
        if are_constant {
            if !self.compare(self.terms.args(left_base)[0], self.terms.args(right_base)[0]) {
                return;
            }
        } else if is_true && left_base != right_base {
            self.add_normalized_equality([left, right]);
        }
        if is_true {
            return indices
                .into_iter()
                .for_each(|index| _ = self.compare_elements(left, right, index));
        }
        let [left_value, right_value] = [left, right].map(|side| self.evaluate(side));
        for &index in &indices {
            let index_value = self.evaluate(index);
            if left_value.as_array().get(&index_value) != right_value.as_array().get(&index_value) {
                self.compare_elements(left, right, index);
                return;
            }
        }
        // The sides differ outside `indices`, so their bases do, once they agree at `indices`.
        let mut aligned = left_base;
        for index in indices {
            let [own, other] = bases.map(|base| self.terms.select(base, index));
            if self.evaluate(own) == self.evaluate(other) {
                self.compare(own, other);
            } else {
                aligned = self.terms.store(aligned, index, other);
            }
        }
        self.add_normalized_equality([aligned, right_base]);
    }

    /// A term equal to `term` whose root is not an `ite`, a read of a store or a selector of a
    /// constructor.
    fn reduce_root(&mut self, mut term: Term) -> Term {
        loop {
            let (op, sort) = (self.terms.op(term), self.terms.sort(term));
            let next = match (op, self.terms.args(term)) {
                (Op::Ite, &[condition, then, otherwise]) => {
                    self.walk.visit(condition);
                    if self.model.holds(self.terms, condition) { then } else { otherwise }
                }
                (Op::Select, &[array, index]) => {
                    let array = deep(|| self.reduce_root(array));
                    match (self.terms.op(array), self.terms.args(array)) {
                        (Op::Store, &[inner, stored_index, element]) => {
                            if self.compare(index, stored_index) {
                                element
                            } else {
                                self.terms.select(inner, index)
                            }
                        }
                        _ => self.terms.select(array, index),
                    }
                }
                (Op::Tester(..), &[subject]) => {
                    let subject = deep(|| self.reduce_root(subject));
                    self.terms.apply(op, sort, &[subject])
                }
                (Op::Selector(constructor, ..), &[subject]) => {
                    let subject = deep(|| self.reduce_root(subject));
                    let tester = self.terms.apply_tester(constructor, subject);
                    self.walk.visit(tester);
                    if self.model.holds(self.terms, tester) {
                        self.terms.apply(op, sort, &[subject])
                    } else {
                        let default = self.terms.sorts().get_default_value(sort);
                        self.terms.quote_value(&default, sort)
                    }
                }
                _ => term,
            };
            if std::mem::replace(&mut term, next) == next {
                return term;
            }
        }
    }

    /// Applies [`TheoryProjection::reduce_root`] throughout `term`. A formula becomes its value.
    fn normalize(&mut self, term: Term) -> Term {
        if self.terms.sort(term) == Sort::Bool {
            self.walk.visit(term);
            return self.model.holds(self.terms, term).into();
        }
        if let Some(&normal_form) = self.normal_forms.get(&term) {
            return normal_form;
        }
        let reduced = self.reduce_root(term);
        let normal_form = deep(|| self.normalize_arguments(reduced));
        self.normal_forms.insert(term, normal_form);
        normal_form
    }

    fn normalize_arguments(&mut self, term: Term) -> Term {
        let (op, sort, mut args) =
            (self.terms.op(term), self.terms.sort(term), self.terms.args(term).to_vec());
        if args.is_empty() {
            return term;
        }
        for arg in &mut args {
            *arg = self.normalize(*arg);
            if matches!(op, Op::Select | Op::Store | Op::Constructor(..))
                && self.terms.op(*arg) == Op::Add
            {
                *arg =
                    Linear::from_term(self.terms, *arg).to_term(self.terms, self.terms.sort(*arg));
            }
        }
        self.terms.apply(op, sort, &args)
    }

    fn substitute(&mut self, variable: Term, replacement: Term) {
        let mut substitution = TermMap::from_iter([(variable, replacement)]);
        // A literal that is removed may be needed again, so visits are forgotten.
        (self.walk, self.normal_forms) = Default::default();
        for (literal, _) in self.literals.extract_if(.., |literal| literal.1.contains(&variable)) {
            let instance = self.terms.substitute(literal, &mut substitution);
            debug_assert!(self.model.holds(self.terms, instance));
            self.walk.visit(instance);
        }
        self.collect_literals();
        self.literals.sort_unstable_by_key(|literal| literal.0);
        self.literals.dedup_by_key(|literal| literal.0);
    }

    /// The next variable to eliminate, and a term without it that has the same value.
    fn choose_replacement(&mut self) -> Option<(Term, Term)> {
        let mut variables =
            Vec::from_iter(self.literals.iter().flat_map(|literal| literal.1.iter().copied()));
        variables.retain(|&variable| self.terms.sort(variable).is_structured());
        variables.sort_unstable();
        variables.dedup();
        // Oldest first, so that a chain of equalities does not return to a new variable.
        let rank = |&variable: &Term| self.terms.sorts().compute_rank(self.terms.sort(variable));
        match variables.into_iter().rev().max_by_key(rank) {
            Some(array) if matches!(self.terms.sort(array), Sort::Array(_)) => {
                Some((array, self.find_array_replacement(array)))
            }
            Some(variable) => Some((variable, self.find_datatype_replacement(variable))),
            None => {
                let variable = self.find_nested_scalar()?;
                Some((variable, self.find_scalar_replacement(variable)))
            }
        }
    }

    fn list_literals(&self, variable: Term) -> Vec<Term> {
        self.literals
            .iter()
            .filter(|literal| literal.1.contains(&variable))
            .map(|literal| literal.0)
            .collect()
    }

    fn contains(&self, term: Term, variable: Term) -> bool {
        self.terms.variables([term]).contains(&variable)
    }

    fn quote(&mut self, term: Term) -> Term {
        let value = self.evaluate(term);
        self.terms.quote_value(&value, self.terms.sort(term))
    }

    fn create_variable(&mut self, value: Value, sort: Sort) -> Term {
        let variable = self.terms.variable("projected", sort);
        self.model.assign(variable, value);
        variable
    }

    /// The other side of an equality that has `variable`, below any stores, on one side, and the
    /// indices of those stores.
    fn find_equality(&self, variable: Term) -> Option<(Term, Vec<Term>)> {
        let equalities =
            self.list_literals(variable).into_iter().filter(|&l| self.terms.op(l) == Op::Eq);
        let readings = equalities.flat_map(|equality| {
            let args = self.terms.args(equality);
            [
                (split_stores(self.terms, args[0]), args[1]),
                (split_stores(self.terms, args[1]), args[0]),
            ]
        });
        let readings = readings.filter(|((base, _), other)| {
            *base == variable
                && (matches!(self.terms.sort(variable), Sort::Array(_))
                    || !self.contains(*other, variable))
        });
        readings.map(|((_, indices), other)| (other, indices)).min_by_key(|reading| reading.1.len())
    }

    /// Removes the disequalities with `variable` as one side, if `is_harmless` accepts every other
    /// term that has it as an argument. Some value of its infinite sort satisfies them all.
    fn drop_disequalities(&mut self, variable: Term, is_harmless: impl Fn(Op, &[Term]) -> bool) {
        let (mut disequalities, mut others) = (self.list_literals(variable), Vec::new());
        disequalities.retain(|&literal| {
            let (atom, is_positive) = self.terms.polarity(literal);
            let args = self.terms.args(atom);
            let is_direct = !is_positive
                && self.terms.op(atom) == Op::Eq
                && args.contains(&variable)
                && args.iter().all(|&side| side == variable || !self.contains(side, variable));
            others.extend((!is_direct).then_some(literal));
            is_direct
        });
        let mut parents = self.terms.subterms(others).into_iter();
        if parents.all(|term| {
            !self.terms.args(term).contains(&variable)
                || is_harmless(self.terms.op(term), self.terms.args(term))
        }) {
            self.literals.retain(|literal| !disequalities.contains(&literal.0));
        }
    }

    fn find_array_replacement(&mut self, array: Term) -> Term {
        let (base, indices) = self.find_equality(array).unwrap_or_else(|| {
            self.drop_disequalities(array, |op, _| op == Op::Select);
            let subterms = self.terms.subterms(self.list_literals(array)).into_iter();
            let reads = subterms
                .filter(|&t| self.terms.op(t) == Op::Select && self.terms.args(t)[0] == array);
            let indices = reads.map(|read| self.terms.args(read)[1]).collect();
            (self.quote(array), indices)
        });
        let mut replacement = base;
        let mut index_values = Vec::new();
        for index in indices {
            let index_value = self.evaluate(index);
            if !index_values.contains(&index_value) {
                index_values.push(index_value);
                let element = self.terms.select(array, index);
                replacement = self.terms.store(replacement, index, element);
            }
        }
        // The reads of `array` become new variables, one for each index value.
        let (mut purified, mut elements) = (TermMap::default(), FxHashMap::default());
        for term in self.terms.subterms([replacement]) {
            if self.terms.op(term) == Op::Select && self.terms.args(term)[0] == array {
                let (index_value, value) =
                    (self.evaluate(self.terms.args(term)[1]), self.evaluate(term));
                let element = elements.entry(index_value);
                purified.insert(
                    term,
                    *element.or_insert_with(|| self.create_variable(value, self.terms.sort(term))),
                );
            }
        }
        let replacement = self.terms.substitute(replacement, &mut purified);
        if self.contains(replacement, array) { self.quote(array) } else { replacement }
    }

    fn find_datatype_replacement(&mut self, variable: Term) -> Term {
        if let Some((other, _)) = self.find_equality(variable) {
            return other;
        }
        let (sort, value) = (self.terms.sort(variable), self.evaluate(variable));
        if self.terms.sorts().is_infinite(sort) {
            self.drop_disequalities(variable, |_, _| false);
        }
        let (constructor, values) = value.as_constructor();
        let fields =
            self.terms.sorts().get_constructors(sort)[usize::from(constructor)].fields.clone();
        let fields = values
            .iter()
            .zip(fields)
            .map(|(value, (_, sort))| self.create_variable(value.clone(), sort));
        let fields = Vec::from_iter(fields);
        self.terms.apply_constructor(sort, constructor, &fields)
    }

    /// A variable that is not kept and occurs inside an array or datatype term.
    fn find_nested_scalar(&self) -> Option<Term> {
        let literals = self.literals.iter().filter(|literal| !literal.1.is_empty());
        let mut applications = self.terms.subterms(literals.map(|literal| literal.0));
        applications.retain(|&term| {
            self.terms.op(term) == Op::Select || self.terms.sort(term).is_structured()
        });
        self.terms
            .variables(applications)
            .into_iter()
            .rfind(|variable| !self.kept.contains_key(variable))
    }

    fn find_scalar_replacement(&mut self, variable: Term) -> Term {
        let sort = self.terms.sort(variable);
        let mut solutions = Vec::new();
        for literal in self.list_literals(variable) {
            let Some((mut sum, relation)) = Linear::from_literal(self.terms, literal) else {
                continue;
            };
            let is_tight = self.model.sum(self.terms, &sum).is_zero();
            let Some(factor) = sum.remove(variable).filter(|_| is_tight) else { continue };
            let solution = sum.scaled(&(&Number::MINUS_ONE / &factor));
            if (sort == Sort::Real || solution.is_integral(self.terms))
                && solution.leaves().all(|leaf| !self.contains(leaf, variable))
            {
                solutions.push(((relation != Relation::Eq, solution.is_constant()), solution));
            }
        }
        match solutions.into_iter().min_by_key(|solution| solution.0) {
            Some((_, solution)) => solution.to_term(self.terms, sort),
            None => self.quote(variable),
        }
    }
}
