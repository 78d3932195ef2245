//! The observers that a pair's precondition may call.

use crate::formula::{Source, Term};
use crate::fragment::{kinds, parts};
use crate::interface::{Call, Role};
use crate::profile::TypeProfile;
use crate::value::{Sort, Value};

/// How many terms the observers may add to the fragment.
const MAX_TERM_COUNT: usize = 26;

/// The safe observers on each well-sorted choice of the `arguments`, those with plain results first.
pub(super) fn list_relevant_sources(
    profile: &TypeProfile,
    methods: [usize; 2],
    arguments: &[Source],
) -> Vec<Source> {
    let interface = profile.interface();
    let terms: Vec<(Term, &Sort)> = arguments
        .iter()
        .flat_map(|source| {
            let parts = parts(source.sort(interface, &methods)).into_iter();
            parts.map(|(path, sort)| (Term { source: source.clone(), path }, sort))
        })
        .filter(|(term, sort)| !term.may_be_absent() && **sort != Sort::Object)
        .collect();
    let count_terms = |index: usize| {
        let parts = parts(&interface.operations[index].result);
        parts
            .iter()
            .filter(|(_, sort)| !kinds(sort).is_empty() && !matches!(sort, Sort::Option(_)))
            .count()
            .max(1)
    };
    let mut observers = profile.list_safe_observers();
    observers.sort_by_key(|&index| (!methods.contains(&index), count_terms(index)));
    let (mut sources, mut term_count) = (Vec::new(), 0);
    for operation in observers {
        let mut choices: Vec<Vec<Term>> = vec![Vec::new()];
        for parameter in &interface.operations[operation].parameters {
            let iter_matching_terms =
                || terms.iter().filter(|(_, sort)| *sort == parameter).map(|(term, _)| term);
            let extend = |chosen: &Vec<Term>| {
                let unused = iter_matching_terms().filter(|term| !chosen.contains(term));
                unused.map(|term| [chosen.clone(), vec![term.clone()]].concat()).collect::<Vec<_>>()
            };
            choices = choices.iter().flat_map(extend).take(MAX_TERM_COUNT + 1).collect();
        }
        if term_count + choices.len() * count_terms(operation) <= MAX_TERM_COUNT {
            term_count += choices.len() * count_terms(operation);
            sources.extend(
                choices.into_iter().map(|arguments| Source::Observer { operation, arguments }),
            );
        }
    }
    sources
}

/// The calls that evaluate the observers among `sources`, given the pair's two calls.
pub(super) fn create_calls(sources: &[Source], pair: &[Call]) -> Vec<Call> {
    let value = |term: &Term| match term.source {
        Source::Argument { call, index } => term.select(&pair[call].arguments[index]).cloned(),
        _ => None,
    };
    let mut calls = Vec::with_capacity(sources.len() + 2);
    for source in sources {
        if let Source::Observer { operation, arguments } = source {
            let arguments = arguments.iter().map(|term| value(term).unwrap_or_else(Value::unit));
            calls.push(Call { operation: *operation, arguments: arguments.collect() });
        }
    }
    calls
}

impl TypeProfile {
    /// The operations that a formula can call without a write, a panic or a timeout.
    pub(crate) fn list_safe_observers(&self) -> Vec<usize> {
        let operations = self.interface().operations.iter().enumerate();
        let safe = operations.filter(|&(index, operation)| {
            let properties = &self.space.context.properties[index];
            operation.is_allowed_in_formulas
                && operation.is_shared
                && self.get_exclusion(index).is_none()
                && !operation.exposes_representation
                && operation.role != Role::Variant
                && !(properties.writes || properties.panics)
                && !(0..operation.parameters.len()).any(|p| self.space.limits.is_bounded(index, p))
                && !operation.result.any(&|s| matches!(s, Sort::List { .. } | Sort::Opaque))
        });
        safe.map(|(index, _)| index).collect()
    }
}
