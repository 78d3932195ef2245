//! Removes the arguments that no constraint depends on, directly or through other arguments.

use logic::{Term, TermSet, Terms};

use super::Reduced;
use crate::back_translation::Removal;

impl Reduced {
    pub(super) fn slice(&mut self, terms: &Terms) {
        let matters = self.arguments_that_matter(terms);
        let keep = |list: &mut Vec<Term>, predicate: usize| {
            let mut verdicts = matters[predicate].iter();
            list.retain(|_| verdicts.next() == Some(&true));
        };
        let mut successors: Vec<usize> = (0..matters.len()).collect();
        for (predicate, rules) in self.program.definitions().iter().enumerate() {
            if !rules.is_empty() && matters[predicate].contains(&false) {
                let mut parameters = self.program.parameters[predicate].clone();
                keep(&mut parameters, predicate);
                successors[predicate] = self.program.add_predicate(parameters);
                self.removals.push(Removal::Sliced { predicate, successor: successors[predicate] });
            }
        }
        for rule in &mut self.program.rules {
            for call in rule.body.iter_mut().chain([&mut rule.head]) {
                keep(&mut call.args, call.predicate);
                call.predicate = successors[call.predicate];
            }
        }
    }

    fn arguments_that_matter(&self, terms: &Terms) -> Vec<Vec<bool>> {
        let (program, definitions) = (&self.program, self.program.definitions());
        let mut matters: Vec<_> = program.parameters.iter().map(|p| vec![false; p.len()]).collect();
        // By rule: the subterms that matter, and those yet to be added to them.
        let mut known = vec![TermSet::default(); program.rules.len()];
        let mut waiting: Vec<_> = program.rules.iter().map(|rule| vec![rule.constraint]).collect();
        let mut pending: Vec<usize> = (0..program.rules.len()).collect();
        while let Some(rule) = pending.pop() {
            let roots = std::mem::take(&mut waiting[rule]);
            let found = terms.subterms_until(roots, |term| known[rule].contains(&term));
            if found.is_empty() {
                continue;
            }
            known[rule].extend(found);
            for call in &program.rules[rule].body {
                for (position, arg) in call.args.iter().enumerate() {
                    if known[rule].contains(arg) && !matters[call.predicate][position] {
                        matters[call.predicate][position] = true;
                        for &supplier in &definitions[call.predicate] {
                            waiting[supplier].push(program.rules[supplier].head.args[position]);
                            pending.push(supplier);
                        }
                    }
                }
            }
        }
        matters
    }
}
