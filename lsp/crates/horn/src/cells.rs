//! Finds universally quantified array invariants by cell abstraction (Monniaux and Gonnord, SAS 2016).
//!
//! A predicate `p(a, x)` over integer-indexed arrays is replaced by `q(a[b + i], x, i)`, which stands
//! for `forall i. q(a[b + i], x, i)`. The base `b` is a parameter that the clauses add to the array's
//! indices, or else zero. A head is proved for an arbitrary `i`. A premise is instantiated at each
//! `i` for which the clause reads one of its cells. Every model of the abstract system is therefore
//! a model of the original, but its counterexamples mean nothing.

use logic::{Atom, Clause, Linear, Model, Op, Predicate, Sort, System, Term, Terms};

use crate::program::{Call, Program, Rule, pairs};

/// Further instances of a premise are omitted, which is sound.
const MAX_INSTANCE_COUNT: usize = 6;

/// By predicate and position of an array parameter: the position of its base.
type Bases = Vec<Vec<Option<usize>>>;

pub(crate) struct CellAbstraction<'a> {
    original: &'a System,
    bases: Bases,
    pub(crate) system: System,
}

fn is_abstracted(terms: &Terms, term: Term) -> bool {
    let sort = terms.sort(term);
    matches!(sort, Sort::Array(_)) && terms.sorts().get_array_sorts(sort).0 == Sort::Int
}

/// The array and the index of each integer-indexed application of one of `operators` in `roots`.
pub(crate) fn list_accesses(
    terms: &Terms,
    roots: impl IntoIterator<Item = Term>,
    operators: &[Op],
) -> Vec<[Term; 2]> {
    let accesses =
        terms.subterms(roots).into_iter().filter(|&term| operators.contains(&terms.op(term)));
    let accesses = accesses.map(|access| [terms.args(access)[0], terms.args(access)[1]]);
    accesses.filter(|&[array, _]| is_abstracted(terms, array)).collect()
}

/// The terms that `array` is made of by stores and case splits.
fn list_sources(terms: &Terms, array: Term) -> Vec<Term> {
    let mut sources = terms.subterms_until([array], |term| terms.sort(term) != terms.sort(array));
    sources.retain(|&term| terms.is_var(term));
    sources
}

/// `args` with each abstracted array replaced by its cell at `index`, and then `index`.
fn select_cells(
    terms: &mut Terms,
    args: &[Term],
    bases: &[Option<usize>],
    index: Term,
) -> Vec<Term> {
    let select = |(&arg, base): (&Term, &Option<usize>)| {
        if !is_abstracted(terms, arg) {
            return arg;
        }
        let address = base.map_or(index, |base| terms.add(&[args[base], index]));
        let address = Linear::from_term(terms, address).to_term(terms, Sort::Int);
        terms.select(arg, address)
    };
    args.iter().zip(bases).map(select).chain([index]).collect()
}

impl<'a> CellAbstraction<'a> {
    /// Whether one of `parameters` is an array that the abstraction replaces.
    pub(crate) fn is_applicable(terms: &Terms, parameters: &[Term]) -> bool {
        parameters.iter().any(|&parameter| is_abstracted(terms, parameter))
    }

    /// `program` is `original` with simplified rules, which shows which array each read accesses.
    pub(crate) fn new(
        terms: &mut Terms,
        original: &'a System,
        program: &Program,
    ) -> CellAbstraction<'a> {
        let (bases, index) = (find_bases(terms, program), terms.variable("i", Sort::Int));
        let abstract_predicate = |(predicate, bases): (&Predicate, &Vec<_>)| {
            let mut predicate = predicate.clone();
            if Self::is_applicable(terms, &predicate.parameters) {
                let own_index = terms.twin(index);
                predicate.parameters = select_cells(terms, &predicate.parameters, bases, own_index);
                for parameter in &mut predicate.parameters {
                    if !terms.is_var(*parameter) {
                        let name = terms.name(terms.args(*parameter)[0]).to_owned();
                        *parameter = terms.variable(&name, terms.sort(*parameter));
                    }
                }
            }
            predicate
        };
        let predicates = original.predicates.iter().zip(&bases).map(abstract_predicate).collect();
        let clauses = program
            .rules
            .iter()
            .map(|rule| abstract_rule(terms, program, rule, &bases, index))
            .collect();
        CellAbstraction { original, bases, system: System { predicates, clauses } }
    }

    /// The index parameter of each abstracted predicate.
    pub(crate) fn list_indices(&self, terms: &Terms) -> Vec<Term> {
        let predicates = self.original.predicates.iter().zip(&self.system.predicates);
        let abstracted =
            predicates.filter(|(original, _)| Self::is_applicable(terms, &original.parameters));
        abstracted.filter_map(|(_, predicate)| predicate.parameters.last().copied()).collect()
    }

    /// Converts a model of the abstract system to one of the original.
    pub(crate) fn translate_back(&self, terms: &mut Terms, mut model: Model) -> Model {
        for (predicate, invariant) in model.invariants.iter_mut().enumerate() {
            let parameters = &self.original.predicates[predicate].parameters;
            if !Self::is_applicable(terms, parameters) {
                continue;
            }
            let is_free = |name: &&str| parameters.iter().all(|&p| terms.name(p) != *name);
            let name = ["i", "j", "k", "index"].into_iter().find(is_free).unwrap_or("cell_index");
            let index = terms.variable(name, Sort::Int);
            let cells = select_cells(terms, parameters, &self.bases[predicate], index);
            let mut substitution = pairs(&self.system.predicates[predicate].parameters, &cells);
            let body = terms.substitute(*invariant, &mut substitution);
            let mut conjuncts = terms.conjuncts(body);
            for conjunct in &mut conjuncts {
                if terms.variables([*conjunct]).contains(&index) {
                    *conjunct = terms.intern(Op::Forall, Sort::Bool, &[index, *conjunct]);
                }
            }
            *invariant = terms.and(conjuncts);
        }
        model
    }
}

/// A base is the one summand of a loop's index that the loop does not change. It is then passed
/// along to every predicate that receives or supplies both the array and that summand.
fn find_bases(terms: &Terms, program: &Program) -> Bases {
    let mut bases: Bases = program.parameters.iter().map(|list| vec![None; list.len()]).collect();
    for rule in &program.rules {
        let Some(call) = rule.body.iter().find(|call| call.predicate == rule.head.predicate) else {
            continue;
        };
        let find_input = |term: Term| call.args.iter().position(|&arg| arg == term);
        for [array, index] in list_accesses(terms, rule.terms(), &[Op::Select, Op::Store]) {
            let sum = Linear::from_term(terms, index);
            let unit_summands = sum.monomials().iter().filter(|monomial| monomial.1.is_one());
            let mut inputs = unit_summands.filter_map(|monomial| find_input(monomial.0));
            if sum.monomials().len() > 1
                && let Some(base) =
                    inputs.find(|&position| rule.head.args[position] == call.args[position])
            {
                for position in list_sources(terms, array).into_iter().filter_map(find_input) {
                    bases[call.predicate][position].get_or_insert(base);
                }
            }
        }
    }
    let mut is_changed = true;
    while std::mem::take(&mut is_changed) {
        for rule in &program.rules {
            for call in &rule.body {
                is_changed |= copy_bases(terms, call, &rule.head, &mut bases);
                is_changed |= copy_bases(terms, &rule.head, call, &mut bases);
            }
        }
    }
    bases
}

/// Gives the arrays of `target` the bases that they have in `source`. Returns whether any is new.
fn copy_bases(terms: &Terms, source: &Call, target: &Call, bases: &mut Bases) -> bool {
    let mut is_changed = false;
    for (position, &array) in source.args.iter().enumerate() {
        let Some(base) = bases[source.predicate][position] else { continue };
        let Some(base) = target.args.iter().position(|&arg| arg == source.args[base]) else {
            continue;
        };
        let sources = list_sources(terms, array);
        for (slot, &arg) in bases[target.predicate].iter_mut().zip(&target.args) {
            if slot.is_none()
                && is_abstracted(terms, arg)
                && list_sources(terms, arg).iter().any(|s| sources.contains(s))
            {
                (*slot, is_changed) = (Some(base), true);
            }
        }
    }
    is_changed
}

fn abstract_rule(
    terms: &mut Terms,
    program: &Program,
    rule: &Rule,
    bases: &Bases,
    index: Term,
) -> Clause {
    let instantiate = |terms: &mut Terms, call: &Call, index: Term| {
        let args = match CellAbstraction::is_applicable(terms, &call.args) {
            true => select_cells(terms, &call.args, &bases[call.predicate], index),
            false => call.args.clone(),
        };
        Atom { predicate: call.predicate, args, span: 0..0 }
    };
    let head = instantiate(terms, &rule.head, index);
    let mut reads =
        list_accesses(terms, head.args.iter().copied().chain([rule.constraint]), &[Op::Select]);
    reads.sort_by_key(|read| !terms.variables([read[1]]).contains(&index));
    let mut body = Vec::new();
    for call in &rule.body {
        let mut indices = Vec::new();
        for &[array, address] in &reads {
            // A local array may be equal to any input.
            let sources = list_sources(terms, array);
            let is_local = sources.iter().any(|&source| rule.inputs().all(|input| input != source));
            for (&arg, base) in call.args.iter().zip(&bases[call.predicate]) {
                if terms.sort(arg) == terms.sort(array) && (is_local || sources.contains(&arg)) {
                    let relative = base.map_or(address, |base| terms.sub(address, call.args[base]));
                    let relative = Linear::from_term(terms, relative).to_term(terms, Sort::Int);
                    indices.extend((!indices.contains(&relative)).then_some(relative));
                }
            }
        }
        indices.extend(indices.is_empty().then_some(index));
        indices.truncate(MAX_INSTANCE_COUNT);
        body.extend(indices.into_iter().map(|index| instantiate(terms, call, index)));
    }
    let variables = terms.variables(rule.terms().chain([index]));
    let head = (head.predicate != program.goal).then_some(head);
    Clause { variables, body, constraint: rule.constraint, head, span: 0..0 }
}
