//! Replaces calls of a predicate by its rules.

use logic::{TermMap, Terms};
use smt::Interrupted;

use super::{Joins, Reduced, Simplifier};
use crate::back_translation::{Origin, Removal};
use crate::program::{Rule, equations};

/// How many terms inlining one predicate may add by copying.
const MAX_GROWTH: usize = 20_000;
/// How many of the user's clauses inlining may put in one rule, as a counterexample replays them all.
const MAX_ORIGIN_SIZE: usize = 2_000;

impl Reduced {
    /// One iteration. A rule changes many times in it, but is copied only while it is unchanged,
    /// so a chain of predicates is halved, and costs n log n in all.
    pub(super) fn inline(
        &mut self,
        terms: &mut Terms,
        simplifier: &mut Simplifier,
    ) -> Result<bool, Interrupted> {
        let (definitions, uses) = (self.program.definitions(), self.program.uses());
        let mut candidates: Vec<usize> = (0..uses.len()).filter(|&p| !uses[p].is_empty()).collect();
        candidates.sort_by_key(|&p| {
            definitions[p].iter().any(|&r| !self.program.rules[r].body.is_empty())
        });
        // Each old rule turns into a group of new ones.
        let mut groups: Vec<Vec<Rule>> =
            self.program.rules.drain(..).map(|rule| vec![rule]).collect();
        let mut is_changed = vec![false; groups.len()];
        for predicate in candidates {
            let mut users = uses[predicate].clone();
            users.dedup();
            if definitions[predicate].iter().any(|&rule| is_changed[rule])
                || users.iter().any(|&user| groups[user].is_empty())
            {
                continue;
            }
            let gather =
                |rules: &[usize]| rules.iter().flat_map(|&r| &groups[r]).collect::<Vec<_>>();
            let (sources, targets) = (gather(&definitions[predicate]), gather(&users));
            if self.joins == Joins::Keep && is_join(sources.iter().copied())
                || !is_worthwhile(terms, predicate, &sources, &targets)
            {
                continue;
            }
            let (sources, targets): (Vec<Rule>, _) =
                (sources.into_iter().cloned().collect(), targets.into_iter().cloned().collect());
            for &user in &users {
                for target in std::mem::take(&mut groups[user]) {
                    groups[user]
                        .extend(sources.iter().map(|source| resolve(terms, &target, source)));
                }
                is_changed[user] = true;
            }
            definitions[predicate].iter().for_each(|&rule| groups[rule].clear());
            self.removals.push(Removal::Inlined { predicate, definitions: sources, uses: targets });
        }
        for (group, &changed) in groups.into_iter().zip(&is_changed) {
            for mut rule in group {
                if changed {
                    simplifier.simplify_rule(terms, &mut rule)?;
                }
                self.program.rules.push(rule);
            }
        }
        Ok(is_changed.contains(&true))
    }
}

/// Whether these rules are alternatives, as they are or once merged.
pub(super) fn is_join<'r>(definitions: impl IntoIterator<Item = &'r Rule>) -> bool {
    definitions.into_iter().enumerate().any(|(earlier, rule)| earlier > 0 || rule.origin.has_choice)
}

fn is_worthwhile(terms: &Terms, predicate: usize, sources: &[&Rule], targets: &[&Rule]) -> bool {
    let calls_in =
        |rule: &Rule| rule.body.iter().filter(|call| call.predicate == predicate).count();
    let calls: usize = targets.iter().map(|target| calls_in(target)).sum();
    let largest_origin = sources.iter().map(|source| source.origin.size).max().unwrap_or(0);
    let size = |rules: &[&Rule]| terms.subterms(rules.iter().flat_map(|rule| rule.terms())).len();
    if sources.iter().any(|source| source.calls(predicate))
        || targets.iter().any(|t| t.origin.size + calls_in(t) * largest_origin > MAX_ORIGIN_SIZE)
        || calls > 1 && sources.iter().any(|source| source.body.len() > 1)
    {
        return false;
    }
    match (sources.len(), calls) {
        (1, 1) => true,
        (1, _) => (calls - 1) * size(sources) <= MAX_GROWTH,
        (copies, _) => {
            calls == targets.len()
                && copies * calls <= copies + calls
                && (copies - 1) * size(targets) <= MAX_GROWTH / 10
        }
    }
}

/// `target` with each call of `source`'s head replaced by a copy of `source`.
fn resolve(terms: &mut Terms, target: &Rule, source: &Rule) -> Rule {
    let (mut rule, mut conjuncts) = (target.clone(), vec![target.constraint]);
    for (position, call) in target.body.iter().enumerate().rev() {
        if call.predicate == source.head.predicate {
            let copy = source.renamed(terms, TermMap::default());
            conjuncts.extend(equations(terms, &call.args, &copy.head.args));
            conjuncts.push(copy.constraint);
            rule.body.splice(position..=position, copy.body);
            rule.origin = Origin::inlined(rule.origin, position, copy.origin);
        }
    }
    rule.constraint = terms.and(conjuncts);
    rule
}
