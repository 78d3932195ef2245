//! Removes records, enumerations and bit-vectors from terms.
//!
//! Each variable of such a sort is replaced by a term of the same sort over new *component*
//! variables: a constructor application, a case split on an ordinal, or a conversion from an integer
//! or from bits. Rewriting then folds every observation of those terms, so that only the components
//! remain. Evaluating a variable's replacement recovers its value. The translation is exact provided
//! that each integer component is within its [range](Lowering::get_range).

mod bit_blasting;
mod bit_vectors;
mod restore;
mod system;

use logic::{BitVectorOp, Number, Op, Sort, SortTable, Term, TermMap, Terms};
use rustc_hash::FxHashMap;

use bit_vectors::BitVectorEncoder;
pub(crate) use bit_vectors::Encoding;
pub(crate) use restore::guard_selectors;
pub(crate) use system::LoweredSystem;

/// A multiplier or divider of this many bits has about a million gates.
const MAX_MULTIPLIER_WIDTH: u32 = 512;

/// The first subterm of `roots` that the built-in engine does not support.
pub fn find_unsupported_term(terms: &Terms, roots: impl IntoIterator<Item = Term>) -> Option<Term> {
    let mut support_by_sort = FxHashMap::default();
    terms.subterms(roots).into_iter().find(|&term| {
        use BitVectorOp::{Mul, Udiv, Urem};
        let sort = terms.sort(term);
        !terms.has_built_in_operator(term)
            || matches!(terms.op(term), Op::BitVector(Mul | Udiv | Urem))
                && sort.width() > MAX_MULTIPLIER_WIDTH
            || !*support_by_sort.entry(sort).or_insert_with(|| is_supported(terms.sorts(), sort))
    })
}

fn is_supported(sorts: &SortTable, sort: Sort) -> bool {
    if sorts.is_record(sort) && !sorts.is_recursive(sort) {
        return sorts.list_components(sort).into_iter().all(|field| is_supported(sorts, field));
    }
    matches!(sort, Sort::BitVec(_)) || smt::is_supported_sort(sorts, sort)
}

fn is_lowered_sort(sorts: &SortTable, sort: Sort) -> bool {
    matches!(sort, Sort::BitVec(_)) || sorts.is_record(sort) || sorts.is_enumeration(sort)
}

pub(crate) struct Lowering {
    lowered: TermMap<Term>,
    /// By replacement of an enumeration variable: its component.
    ordinals: TermMap<Term>,
    encoder: BitVectorEncoder,
}

impl Lowering {
    pub(crate) fn new(encoding: Encoding) -> Lowering {
        let (lowered, ordinals) = Default::default();
        Lowering { lowered, ordinals, encoder: BitVectorEncoder::new(encoding) }
    }

    /// An equivalent of `term` over components.
    pub(crate) fn lower(&mut self, terms: &mut Terms, term: Term) -> Term {
        let mut lowered = std::mem::take(&mut self.lowered);
        let result = terms.rewrite(term, &mut lowered, |terms, t| self.lower_root(terms, t));
        self.lowered = lowered;
        result
    }

    /// Lowers each of `list`, and concatenates their components. Those of a variable are variables.
    pub(crate) fn flatten(&mut self, terms: &mut Terms, list: &[Term]) -> Vec<Term> {
        let mut components = Vec::new();
        for &term in list {
            let lowered = self.lower(terms, term);
            for field in list_fields(terms, lowered) {
                match terms.sort(field) {
                    Sort::BitVec(_) => components.extend(self.encoder.flatten(terms, field)),
                    sort if terms.sorts().is_enumeration(sort) => {
                        components.push(self.get_ordinal(terms, field));
                    }
                    _ => components.push(field),
                }
            }
        }
        components
    }

    /// The lower and upper bound that `component` must satisfy, if it encodes a finite sort.
    pub(crate) fn get_range(&self, terms: &mut Terms, component: Term) -> Option<[Term; 2]> {
        let bounds = self.encoder.ranges.get(&component)?.clone();
        let [lower_bound, upper_bound] = bounds.map(|bound| terms.int(bound));
        Some([terms.le(lower_bound, component), terms.le(component, upper_bound)])
    }

    /// The ranges of all components of `variables`.
    pub(crate) fn list_ranges(&mut self, terms: &mut Terms, variables: &[Term]) -> Vec<Term> {
        let components = self.flatten(terms, variables).into_iter();
        components.filter_map(|component| self.get_range(terms, component)).flatten().collect()
    }

    /// Lowers `term`, whose arguments are lowered already.
    fn lower_root(&mut self, terms: &mut Terms, term: Term) -> Term {
        let (sort, args) = (terms.sort(term), terms.args(term));
        match (terms.op(term), args) {
            (Op::Var(_), _) if is_lowered_sort(terms.sorts(), sort) => {
                let name = terms.name(term).to_owned();
                self.create_replacement(terms, &name, sort)
            }
            (Op::Ite, &[condition, then, otherwise]) if terms.sorts().is_record(sort) => {
                let [then, otherwise] = [then, otherwise].map(|t| terms.select_fields(0, t));
                let choose = |(then, otherwise)| {
                    let field = terms.ite(condition, then, otherwise);
                    self.lower_compound(terms, field)
                };
                let fields = Vec::from_iter(then.into_iter().zip(otherwise).map(choose));
                terms.apply_constructor(sort, 0, &fields)
            }
            (Op::Eq, &[left, right]) if terms.sorts().is_record(terms.sort(left)) => {
                let [left, right] = [left, right].map(|side| terms.select_fields(0, side));
                let equate = |(left, right)| {
                    let equation = terms.eq(left, right);
                    self.lower_compound(terms, equation)
                };
                let equations = Vec::from_iter(left.into_iter().zip(right).map(equate));
                terms.and(equations)
            }
            (Op::Eq, &[left, right]) if terms.sorts().is_enumeration(terms.sort(left)) => {
                let [left, right] = [left, right].map(|side| self.get_ordinal(terms, side));
                terms.eq(left, right)
            }
            (Op::Tester(index, _), &[arg]) if terms.sorts().is_enumeration(terms.sort(arg)) => {
                let (actual, expected) =
                    (self.get_ordinal(terms, arg), terms.int(u32::from(index)));
                terms.eq(actual, expected)
            }
            (Op::Tester(..), &[arg]) if terms.sorts().is_record(terms.sort(arg)) => Term::TRUE,
            (_, &[arg, ..])
                if terms.sort(arg).width() > 0 && !is_lowered_sort(terms.sorts(), sort) =>
            {
                self.encoder.lower_observation(terms, term)
            }
            _ => term,
        }
    }

    /// [`Lowering::lower_root`] for a term that a constructor may have folded to a lowered one.
    fn lower_compound(&mut self, terms: &mut Terms, term: Term) -> Term {
        if terms.is_var(term) { term } else { self.lower_root(terms, term) }
    }

    fn create_replacement(&mut self, terms: &mut Terms, name: &str, sort: Sort) -> Term {
        let constructors = terms.sorts().get_constructors(sort).to_vec();
        match &constructors[..] {
            _ if sort.width() > 0 => self.encoder.create_replacement(terms, name, sort),
            [record] => {
                let create = |&(_, sort): &(_, Sort)| self.create_replacement(terms, name, sort);
                let fields = Vec::from_iter(record.fields.iter().map(create));
                terms.apply_constructor(sort, 0, &fields)
            }
            _ if terms.sorts().is_enumeration(sort) => {
                let (ordinal, last) =
                    (terms.variable(name, Sort::Int), constructors.len() as u16 - 1);
                let mut replacement = terms.apply_constructor(sort, last, &[]);
                for index in (0..last).rev() {
                    let expected = terms.int(u32::from(index));
                    let (condition, value) =
                        (terms.eq(ordinal, expected), terms.apply_constructor(sort, index, &[]));
                    replacement = terms.ite(condition, value, replacement);
                }
                self.ordinals.insert(replacement, ordinal);
                self.encoder.ranges.insert(ordinal, [Number::ZERO, u32::from(last).into()]);
                replacement
            }
            _ => terms.variable(name, sort),
        }
    }

    /// The index of the constructor of `term`, which is of an enumeration.
    fn get_ordinal(&mut self, terms: &mut Terms, term: Term) -> Term {
        if let Some(&ordinal) = self.ordinals.get(&term) {
            return ordinal;
        }
        let ordinal =
            if let (Op::Ite, &[condition, then, otherwise]) = (terms.op(term), terms.args(term)) {
                let [then, otherwise] =
                    [then, otherwise].map(|branch| logic::deep(|| self.get_ordinal(terms, branch)));
                terms.ite(condition, then, otherwise)
            } else {
                let last = terms.sorts().get_constructors(terms.sort(term)).len() as u16 - 1;
                (0..last).rev().fold(terms.int(u32::from(last)), |otherwise, index| {
                    let (condition, then) =
                        (terms.apply_tester(index, term), terms.int(u32::from(index)));
                    terms.ite(condition, then, otherwise)
                })
            };
        self.ordinals.insert(term, ordinal);
        ordinal
    }
}

/// The fields of `term` through all nested records, or `term` itself if it is not a record.
fn list_fields(terms: &mut Terms, term: Term) -> Vec<Term> {
    if !terms.sorts().is_record(terms.sort(term)) {
        return vec![term];
    }
    terms.select_fields(0, term).into_iter().flat_map(|field| list_fields(terms, field)).collect()
}
