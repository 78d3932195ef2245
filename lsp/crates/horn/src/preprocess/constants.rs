//! Finds the arguments that always hold one constant, or always equal an earlier argument, and
//! uses that in the rules. Slicing then removes them.

use logic::{Op, Term, TermMap, Terms};
use rustc_hash::FxHashMap;
use smt::Interrupted;

use super::{Reduced, Simplifier};
use crate::back_translation::Removal;
use crate::program::{Rule, equations};

/// For each parameter a constant or the first parameter equal to it; `None` while underived.
type Values = Option<Vec<Term>>;

impl Reduced {
    pub(super) fn propagate_constants(
        &mut self,
        terms: &mut Terms,
        simplifier: &mut Simplifier,
    ) -> Result<(), Interrupted> {
        let known = self.known_values(terms, simplifier)?;
        for index in 0..self.program.rules.len() {
            let mut map =
                self.substitution(terms, &self.program.rules[index], &known).expect("pruned");
            if !map.is_empty() {
                let rule = &mut self.program.rules[index];
                for term in rule.head.args.iter_mut().chain([&mut rule.constraint]) {
                    *term = simplifier.normalize(terms, *term, &mut map);
                }
                simplifier.simplify_rule(terms, rule)?;
            }
        }
        for (predicate, values) in known.iter().enumerate() {
            let parameters = &self.program.parameters[predicate];
            if let Some(values) = values.as_ref().filter(|&values| values != parameters) {
                let equations = equations(terms, parameters, values);
                self.removals.push(Removal::Assumed { predicate, fact: terms.and(equations) });
            }
        }
        Ok(())
    }

    /// Starts from the facts, and gives up equalities until the rules keep the rest.
    fn known_values(
        &self,
        terms: &mut Terms,
        simplifier: &mut Simplifier,
    ) -> Result<Vec<Values>, Interrupted> {
        let (rules, uses) = (&self.program.rules, self.program.uses());
        let mut known: Vec<Values> = vec![None; uses.len()];
        let mut pending: Vec<usize> =
            (0..rules.len()).filter(|&rule| rules[rule].body.is_empty()).collect();
        while let Some(rule) = pending.pop().map(|index| &rules[index]) {
            let Some(mut map) = self.substitution(terms, rule, &known) else { continue };
            let head = rule.head.predicate;
            let mut classes = FxHashMap::default();
            let mut values = Vec::new();
            for (position, &parameter) in self.program.parameters[head].iter().enumerate() {
                let new = simplifier.normalize(terms, rule.head.args[position], &mut map);
                let old = known[head].as_ref().map_or(new, |values| values[position]);
                let is_constant =
                    old == new && matches!(terms.op(new), Op::True | Op::False | Op::Number(_));
                values.push(if is_constant {
                    new
                } else {
                    *classes.entry((old, new)).or_insert(parameter)
                });
            }
            if known[head].as_ref() != Some(&values) {
                known[head] = Some(values);
                pending.extend(&uses[head]);
            }
            simplifier.budget.spend(10 * map.len() as u64)?;
        }
        Ok(known)
    }

    /// What the rule's inputs can be replaced by, unless one of its premises is underived.
    fn substitution(&self, terms: &Terms, rule: &Rule, known: &[Values]) -> Option<TermMap<Term>> {
        let mut map = TermMap::default();
        for call in &rule.body {
            let binding = self.program.binding(call);
            for (&arg, value) in call.args.iter().zip(known[call.predicate].as_ref()?) {
                let value = if terms.is_var(*value) { binding[value] } else { *value };
                map.extend((value != arg).then_some((arg, value)));
            }
        }
        Some(map)
    }
}
