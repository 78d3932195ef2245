//! Removes the rules that can never fire, and those that the goal does not depend on.

use logic::Term;

use super::Reduced;
use crate::back_translation::Removal;

impl Reduced {
    pub(super) fn prune(&mut self) {
        let mut is_mentioned = vec![false; self.program.parameters.len()];
        for rule in &self.program.rules {
            rule.body
                .iter()
                .chain([&rule.head])
                .for_each(|call| is_mentioned[call.predicate] = true);
        }
        self.program.rules.retain(|rule| rule.constraint != Term::FALSE);
        let is_derivable = self.derivable();
        self.program.rules.retain(|rule| rule.body.iter().all(|call| is_derivable[call.predicate]));
        let is_relevant = self.relevant();
        self.program.rules.retain(|rule| is_relevant[rule.head.predicate]);
        for (predicate, &mentioned) in is_mentioned.iter().enumerate() {
            if mentioned && !(is_derivable[predicate] && is_relevant[predicate]) {
                let invariant = is_derivable[predicate].into();
                self.removals.push(Removal::Settled { predicate, invariant });
            }
        }
    }

    fn derivable(&self) -> Vec<bool> {
        let (rules, uses) = (&self.program.rules, self.program.uses());
        let mut missing: Vec<usize> = rules.iter().map(|rule| rule.body.len()).collect();
        let mut ready: Vec<usize> = (0..rules.len()).filter(|&rule| missing[rule] == 0).collect();
        let mut is_derivable = vec![false; uses.len()];
        while let Some(rule) = ready.pop() {
            let head = rules[rule].head.predicate;
            if !std::mem::replace(&mut is_derivable[head], true) {
                for &user in &uses[head] {
                    missing[user] -= 1;
                    ready.extend((missing[user] == 0).then_some(user));
                }
            }
        }
        is_derivable
    }

    fn relevant(&self) -> Vec<bool> {
        let definitions = self.program.definitions();
        let mut is_relevant = vec![false; definitions.len()];
        let mut pending = vec![self.program.goal];
        while let Some(predicate) = pending.pop() {
            if !std::mem::replace(&mut is_relevant[predicate], true) {
                let bodies =
                    definitions[predicate].iter().flat_map(|&r| &self.program.rules[r].body);
                pending.extend(bodies.map(|call| call.predicate));
            }
        }
        is_relevant
    }
}
