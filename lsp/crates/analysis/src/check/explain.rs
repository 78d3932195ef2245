//! Renders a certified model or derivation with the identifiers of the script.

use std::collections::{HashMap, HashSet};

use horn::certify::Instance;
use horn::z3::Z3;
use logic::infix::{conjuncts, infix};
use logic::{Atom, Derivation, Model, Op, Term, TermMap, Terms};
use smtlib::format::format_unchecked;
use smtlib::print::{definition, smtlib};
use smtlib::read::{Problem, Script};
use smtlib::syntax::excerpt;

use super::OutputTarget;
use super::report::{CheckResult, Head, Invariant, Step, Verdict};
use super::simplify::{balance_comparisons, simplify_conjunction};
use crate::check::Backend;

/// Length limits in characters. They do not apply to [`CheckResult::model`].
const MAX_INVARIANT_LENGTH: usize = 20_000;
const MAX_HEAD_INVARIANT_LENGTH: usize = 300;
const MAX_VALUE_LENGTH: usize = 200_000;

pub(super) fn render_model(
    script: &mut Script,
    problem: &Problem,
    model: &Model,
    output_target: OutputTarget,
) -> CheckResult {
    let mut result = CheckResult::new(Verdict::Safe, Backend::Auto);
    let declared: Vec<usize> =
        (0..script.relations.len()).filter(|&r| !script.relations[r].auxiliary).collect();
    let mut definitions = String::new();
    for ((predicate, &invariant), relation) in
        problem.system.predicates.iter().zip(&model.invariants).zip(&problem.relations)
    {
        let Ok(index) = declared.binary_search(relation) else { continue };
        let terms = &mut script.terms;
        let start = definitions.len();
        // The editor inserts definitions into the script. Other consumers get the certified form.
        if output_target == OutputTarget::Editor {
            let balanced = balance_comparisons(terms, invariant);
            definitions += format_unchecked(&definition(terms, predicate, balanced)).trim_end();
        } else {
            definitions += &definition(terms, predicate, invariant);
        }
        let definition = start..definitions.len();
        definitions.push('\n');
        if output_target != OutputTarget::Json {
            let parameters = Vec::from_iter(
                predicate.parameters.iter().map(|&p| infix(terms, p, MAX_HEAD_INVARIANT_LENGTH)),
            )
            .join(", ");
            let name = excerpt(&predicate.name);
            let signature =
                if parameters.is_empty() { name } else { format!("{name}({parameters})") };
            let conjuncts = conjuncts(terms, invariant, MAX_INVARIANT_LENGTH);
            result.invariants.push(Invariant {
                predicate: index,
                signature,
                conjuncts,
                definition,
            });
        }
    }
    definitions.pop();
    result.model = Some(definitions);
    if output_target == OutputTarget::Editor {
        result.heads = render_heads(script, problem, model);
    }
    result
}

fn render_heads(script: &mut Script, problem: &Problem, model: &Model) -> Vec<Head> {
    let (mut heads, mut visited_spans) = (Vec::new(), HashSet::new());
    for (clause, &index) in problem.system.clauses.iter().zip(&problem.clauses) {
        let is_declared =
            |head: &&Atom| !script.relations[problem.relations[head.predicate]].auxiliary;
        if let Some(head) = clause
            .head
            .as_ref()
            .filter(is_declared)
            .filter(|head| visited_spans.insert(head.span.clone()))
        {
            let instance = model.instance(&mut script.terms, &problem.system, head);
            let instance = simplify_conjunction(&mut script.terms, instance);
            heads.push(Head {
                clause: index,
                conjuncts: conjuncts(&mut script.terms, instance, MAX_HEAD_INVARIANT_LENGTH).into(),
            });
        }
    }
    heads
}

/// Evaluates the `get-value` terms `requested` under `model`.
pub(super) fn evaluate_in_model(
    terms: &mut Terms,
    problem: &Problem,
    model: &Model,
    requested: &[Term],
    z3: &mut Z3,
) -> Option<Vec<String>> {
    let interpret = |terms: &mut Terms, term| {
        let has_same_name =
            |p: &logic::Predicate| Some(p.name.as_str()) == terms.function_name(term);
        let Some(predicate) = problem.system.predicates.iter().position(has_same_name) else {
            return term;
        };
        let atom = Atom { predicate, args: terms.args(term).to_vec(), span: 0..0 };
        model.instance(terms, &problem.system, &atom)
    };
    let mut values: Vec<Term> = requested
        .iter()
        .map(|&term| terms.rewrite(term, &mut TermMap::default(), interpret))
        .collect();
    evaluate_with_z3(terms, &mut values, z3)
        .then(|| Vec::from_iter(values.iter().map(|&v| smtlib(terms, &[]).term(v))))
}

/// Evaluates the non-constant terms in `values` with z3. Arithmetic is already constant-folded.
/// Returns `false` if z3 fails.
fn evaluate_with_z3(terms: &mut Terms, values: &mut [Term], z3: &mut Z3) -> bool {
    let is_unevaluated = |terms: &Terms, value: Term| {
        matches!(terms.op(value), Op::Var(_))
            || !terms.args(value).is_empty()
                && horn::find_unsupported_term(terms, [value]).is_some()
    };
    for value in values.iter_mut() {
        if !terms.args(*value).is_empty() && !is_unevaluated(terms, *value) {
            let evaluated = logic::Valuation::default().evaluate(terms, *value);
            *value = terms.quote_value(&evaluated, terms.sort(*value));
        }
    }
    let unevaluated: Vec<&mut Term> =
        values.iter_mut().filter(|value| is_unevaluated(terms, **value)).collect();
    let requested: Vec<Term> = unevaluated.iter().map(|value| **value).collect();
    requested.is_empty()
        || z3
            .evaluate(terms, &requested)
            .map(|results| {
                unevaluated.into_iter().zip(results).for_each(|(slot, value)| *slot = value)
            })
            .is_ok()
}

/// Returns the argument values of all facts that `derivation` derives, in step order.
pub(super) fn evaluate_facts(
    script: &mut Script,
    problem: &Problem,
    derivation: &Derivation,
    z3: &mut Z3,
) -> Vec<Term> {
    let system = &problem.system;
    let is_supported = horn::find_unsupported_term(&script.terms, system.terms()).is_none();
    let mut arguments = Vec::new();
    for step in &derivation.steps {
        let (terms, clause) = (&mut script.terms, &system.clauses[step.clause]);
        let args = clause.head.as_ref().map_or(&[][..], |head| &head.args);
        arguments
            .extend(Instance::new(terms, clause, step, is_supported).evaluate_all(terms, args));
    }
    // If z3 fails, the arguments stay correct but unsimplified.
    evaluate_with_z3(&mut script.terms, &mut arguments, z3);
    arguments
}

/// `arguments` are the result of [`evaluate_facts`].
pub(super) fn render_derivation(
    script: &Script,
    problem: &Problem,
    derivation: &Derivation,
    arguments: &[Term],
) -> CheckResult {
    let (terms, system) = (&script.terms, &problem.system);
    let format_assignments = |variables: &[Term], values: &[Term]| {
        let pair = |(&variable, &value)| {
            (terms.name(variable).to_owned(), infix(terms, value, MAX_VALUE_LENGTH))
        };
        variables.iter().zip(values).map(pair).collect()
    };
    let mut fact_indices = HashMap::new();
    // A step that derives an auxiliary predicate is omitted and replaced by its premises.
    let (mut trace, mut trace_indices, mut arguments) =
        (Vec::new(), Vec::<Vec<usize>>::new(), arguments);
    for step in &derivation.steps {
        let clause = &system.clauses[step.clause];
        let predicate = clause.head.as_ref().map(|head| &system.predicates[head.predicate]);
        let parameters = predicate.map_or(&[][..], |predicate| &predicate.parameters);
        let values = arguments.split_off(..parameters.len()).expect("one value for each argument");
        let mut premises: Vec<usize> =
            step.premises.iter().flat_map(|&premise| &trace_indices[premise]).copied().collect();
        if clause
            .head
            .as_ref()
            .is_some_and(|head| script.relations[problem.relations[head.predicate]].auxiliary)
        {
            premises.sort_unstable();
            premises.dedup();
            trace_indices.push(premises);
            continue;
        }
        // A fact that is derived more than once is listed once.
        let fact = (clause.head.as_ref().map(|head| head.predicate), values);
        let index = *fact_indices.entry(fact).or_insert(trace.len());
        trace_indices.push(vec![index]);
        if index < trace.len() {
            continue;
        }
        trace.push(Step {
            clause: problem.clauses[step.clause],
            line: None,
            label: script.command_at(clause.span.start).label.clone(),
            predicate: predicate.map(|predicate| predicate.name.clone()),
            arguments: format_assignments(parameters, values),
            variables: format_assignments(&clause.variables, &step.values),
            premises,
        });
    }
    CheckResult { trace: Some(trace), ..CheckResult::new(Verdict::Unsafe, Backend::Auto) }
}
