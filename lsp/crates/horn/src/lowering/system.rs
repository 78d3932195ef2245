//! Lowers a system of Horn clauses, and translates its certificates back. Predicates and clauses
//! keep their indices.

use logic::{Atom, Clause, Op, Predicate, System, Term, TermMap, TermSet, Terms, Valuation};

use super::restore::{define_components, restore_root};
use super::{Encoding, Lowering, is_lowered_sort};
use crate::program::pairs;
use crate::{Answer, Hint, Outcome};

pub(crate) struct LoweredSystem<'a> {
    original: &'a System,
    pub(crate) system: System,
    /// By parameter of `system`: the bounds that every derivable value satisfies.
    pub(crate) ranges: TermMap<[Term; 2]>,
    lowering: Lowering,
}

impl<'a> LoweredSystem<'a> {
    /// `None` if `original` has no record, enumeration or bit-vector.
    pub(crate) fn new(terms: &mut Terms, original: &'a System) -> Option<LoweredSystem<'a>> {
        let subterms = terms.subterms(original.terms());
        subterms.into_iter().find(|&term| is_lowered_sort(terms.sorts(), terms.sort(term)))?;
        let mut lowering = Lowering::new(Encoding::list_candidates(terms, original.terms())[0]);
        let lower_predicate = |predicate: &Predicate| Predicate {
            parameters: lowering.flatten(terms, &predicate.parameters),
            ..predicate.clone()
        };
        let predicates = Vec::from_iter(original.predicates.iter().map(lower_predicate));
        let parameters = predicates.iter().flat_map(|predicate| &predicate.parameters);
        let ranges = parameters.filter_map(|&p| Some((p, lowering.get_range(terms, p)?))).collect();
        let clauses =
            original.clauses.iter().map(|c| lower_clause(terms, &mut lowering, c)).collect();
        Some(LoweredSystem { original, system: System { predicates, clauses }, ranges, lowering })
    }

    /// Converts an outcome for `self.system` to one for the original system.
    pub(crate) fn translate_back(mut self, terms: &mut Terms, mut outcome: Outcome) -> Outcome {
        let (encoding, mut definitions) = (self.lowering.encoder.encoding, TermMap::default());
        for (original, lowered) in self.original.predicates.iter().zip(&self.system.predicates) {
            let values =
                original.parameters.iter().flat_map(|&p| define_components(terms, p, encoding));
            definitions.extend(pairs(&lowered.parameters, &Vec::from_iter(values)));
        }
        // Only what mentions no component can be reused by a later run.
        let is_unchanged = |parameter: &Term| definitions.get(parameter) == Some(parameter);
        outcome
            .trace
            .iter_mut()
            .for_each(|state| state.values.retain(|pair| is_unchanged(&pair.0)));
        outcome
            .lemmas
            .retain(|Hint { formula, .. }| terms.variables([*formula]).iter().all(is_unchanged));
        match &mut outcome.answer {
            Answer::Safe(model) => {
                for invariant in &mut model.invariants {
                    *invariant = terms.rewrite(*invariant, &mut definitions, restore_root);
                }
            }
            Answer::Unsafe(derivation) => {
                for step in &mut derivation.steps {
                    let components = self.system.clauses[step.clause].variables.iter().copied();
                    let values = Valuation::default().evaluate_all(terms, &step.values);
                    let mut valuation: Valuation = components.zip(values).collect();
                    let decode = |&variable: &Term| {
                        let replacement = self.lowering.lower(terms, variable);
                        let value = valuation.evaluate(terms, replacement);
                        terms.quote_value(&value, terms.sort(variable))
                    };
                    step.values =
                        self.original.clauses[step.clause].variables.iter().map(decode).collect();
                }
            }
            Answer::Unknown => {}
        }
        outcome
    }
}

fn lower_clause(terms: &mut Terms, lowering: &mut Lowering, clause: &Clause) -> Clause {
    let inputs = find_inputs(terms, clause);
    let mut conjuncts = lowering.list_ranges(terms, &inputs);
    conjuncts.push(lowering.lower(terms, clause.constraint));
    let variables = lowering.flatten(terms, &clause.variables);
    let mut lower_atom =
        |atom: &Atom| Atom { args: lowering.flatten(terms, &atom.args), ..atom.clone() };
    let body = clause.body.iter().map(&mut lower_atom).collect();
    let head = clause.head.as_ref().map(lower_atom);
    Clause { variables, body, head, constraint: terms.and(conjuncts), span: clause.span.clone() }
}

/// The variables of `clause` that need range constraints. Any other is an argument of a premise or
/// is defined by an equation, and is in range by induction.
fn find_inputs(terms: &mut Terms, clause: &Clause) -> Vec<Term> {
    let mut definitions = Vec::new();
    for conjunct in terms.conjuncts(clause.constraint) {
        if let (Op::Eq, &[left, right]) = (terms.op(conjunct), terms.args(conjunct)) {
            let readings = [(left, right), (right, left)].into_iter();
            let readings = readings.filter(|reading| terms.is_var(reading.0));
            definitions
                .extend(readings.map(|(variable, value)| (variable, terms.variables([value]))));
        }
    }
    let defined: TermSet = definitions.iter().map(|definition| definition.0).collect();
    let mut implied: TermSet =
        clause.body.iter().flat_map(|atom| atom.args.iter().copied()).collect();
    loop {
        let known_count = implied.len();
        definitions.retain(|(variable, dependencies)| {
            let is_ready = dependencies.iter().all(|d| implied.contains(d) || !defined.contains(d));
            implied.extend(is_ready.then_some(*variable));
            !is_ready
        });
        if implied.len() == known_count {
            return clause.variables.iter().copied().filter(|v| !implied.contains(v)).collect();
        }
    }
}
