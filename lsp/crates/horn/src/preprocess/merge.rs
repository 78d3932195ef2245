//! Joins the rules that have the same predicates in body and head into one disjunction.

use std::collections::BTreeMap;

use logic::{Term, Terms};
use smt::Interrupted;

use super::{Reduced, Simplifier};
use crate::back_translation::Origin;
use crate::program::{Call, Rule, twins};

/// Up to this many loops stay apart: their heads stay terms, which makes each check cheaper.
const FEW_LOOPS: usize = 3;

impl Reduced {
    pub(super) fn merge(
        &mut self,
        terms: &mut Terms,
        simplifier: &mut Simplifier,
    ) -> Result<bool, Interrupted> {
        let before = self.program.rules.len();
        let mut groups: BTreeMap<Vec<usize>, Vec<Rule>> = BTreeMap::new();
        for rule in self.program.rules.drain(..) {
            let calls = [&rule.head].into_iter().chain(&rule.body);
            groups.entry(calls.map(|call| call.predicate).collect()).or_default().push(rule);
        }
        for group in groups.into_values() {
            let is_loop = group[0].calls(group[0].head.predicate);
            if group.len() == 1 || is_loop && group.len() <= FEW_LOOPS {
                self.program.rules.extend(group);
                continue;
            }
            let mut rule =
                disjoin(terms, &group, &self.program.parameters[group[0].head.predicate]);
            simplifier.simplify_rule(terms, &mut rule)?;
            self.program.rules.push(rule);
        }
        Ok(self.program.rules.len() < before)
    }
}

fn disjoin(terms: &mut Terms, rules: &[Rule], parameters: &[Term]) -> Rule {
    let first = &rules[0];
    let align = |rule: &Rule| rule.renamed(terms, rule.inputs().zip(first.inputs()).collect());
    let aligned: Vec<Rule> = rules.iter().map(align).collect();
    let mut args = twins(terms, parameters);
    let mut cases: Vec<Vec<Term>> = aligned.iter().map(|rule| vec![rule.constraint]).collect();
    for (position, arg) in args.iter_mut().enumerate() {
        let value = |rule: &Rule| rule.head.args[position];
        if aligned.iter().all(|rule| value(rule) == value(&aligned[0])) {
            *arg = value(&aligned[0]);
        } else {
            cases
                .iter_mut()
                .zip(&aligned)
                .for_each(|(case, rule)| case.push(terms.eq(*arg, value(rule))));
        }
    }
    let cases: Vec<Term> = cases.into_iter().map(|case| terms.and(case)).collect();
    Rule {
        body: first.body.clone(),
        constraint: terms.or(cases),
        head: Call { predicate: first.head.predicate, args },
        origin: Origin::either(rules.iter().map(|rule| rule.origin.clone()).collect()),
    }
}
