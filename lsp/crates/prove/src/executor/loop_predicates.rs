//! The predicate of a loop, and candidates for its invariant.

use horn::Hint;
use logic::{Atom, Number, Predicate, Sort, Term, TermMap, Valuation};

use super::SymbolicExecutor;
use crate::types::power_of_two;

/// One iteration of a loop, from any values of the variables that it changes. It goes on to the next
/// iteration under the machine's guard.
pub(super) struct LoopIteration {
    /// Older terms and atoms come from before the loop.
    pub first_term: usize,
    pub first_atom: usize,
    pub initial: Vec<Term>,
    pub current: Vec<Term>,
    pub next: Vec<Term>,
    /// The number of bits in each integer of `current`.
    pub widths: TermMap<u8>,
}

/// An integer that seems to change by the same amount in each iteration.
struct Counter {
    step: Number,
    /// Its value now less that at the start, over the predicate's parameters.
    change: Term,
    width: Option<u8>,
}

impl SymbolicExecutor<'_> {
    /// Adds the predicate that holds at the head of the loop, and leaves only the paths that exit.
    /// Beside the values now, it has those at the start and the older terms that the loop reads.
    pub(super) fn add_loop_predicate(&mut self, iteration: &LoopIteration) {
        let (continues, inner) =
            (self.state.guard, self.trace.atoms[iteration.first_atom..].to_vec());
        let inner_arguments = inner.iter().flat_map(|atom| atom.args.iter().copied());
        let roots: Vec<Term> =
            iteration.next.iter().copied().chain(inner_arguments).chain([continues]).collect();
        let is_older = |term: Term| term.index() < iteration.first_term;
        let newer = self.terms.subterms_until(roots.iter().copied(), is_older);
        let mut given: Vec<Term> =
            newer.iter().flat_map(|&term| self.terms.args(term)).chain(&roots).copied().collect();
        given.retain(|&term| is_older(term) && !self.terms.variables([term]).is_empty());
        given.sort_unstable();
        given.dedup();

        let groups =
            [("start", &iteration.initial), ("given", &given), ("now", &iteration.current)];
        let parameters = groups.map(|(name, terms)| {
            let named = terms.iter().enumerate().map(|(index, &term)| {
                self.terms.variable(&format!("{name}{index}"), self.terms.sort(term))
            });
            named.collect::<Vec<Term>>()
        });
        let predicate = self.system.predicates.len();
        self.system.predicates.push(Predicate {
            name: format!("loop{predicate}"),
            parameters: parameters.concat(),
            span: 0..0,
        });
        let atom = |now: &[Term]| Atom {
            predicate,
            args: [&iteration.initial, &given, now].concat(),
            span: 0..0,
        };
        let start = self.build_clause(Vec::new(), Term::TRUE, Some(atom(&iteration.initial)));
        let step = self.build_clause(
            [vec![atom(&iteration.current)], inner].concat(),
            continues,
            Some(atom(&iteration.next)),
        );
        self.system.clauses.extend([start, step]);
        self.trace.atoms.push(atom(&iteration.current));
        self.assume_if(continues, Term::FALSE);

        let mut candidates = self.list_loop_candidates(iteration, &given, &parameters);
        let parameters = parameters.concat();
        candidates.retain(|&candidate| {
            self.terms.variables([candidate]).iter().all(|v| parameters.contains(v))
        });
        self.hints.extend(candidates.into_iter().map(|formula| Hint { predicate, formula }));
    }

    /// Proposes that counters change in proportion, except for one wrap, and that the loop condition
    /// held in the previous iteration.
    /// Together these often say exactly what a loop computes.
    fn list_loop_candidates(
        &mut self,
        iteration: &LoopIteration,
        given: &[Term],
        [start, named, now]: &[Vec<Term>; 3],
    ) -> Vec<Term> {
        // The steps are read off one iteration, on values that are far from any limit.
        let variables = self.terms.variables(iteration.next.iter().copied());
        let typical =
            |variable| Number::from(if iteration.current.contains(&variable) { 60 } else { 90 });
        let mut valuation: Valuation =
            variables.into_iter().map(|variable| (variable, typical(variable))).collect();
        let mut earlier: TermMap<Term> = given.iter().copied().zip(named.iter().copied()).collect();
        let (mut counters, mut unchanged) = (Vec::new(), Vec::new());
        for (index, &current) in iteration.current.iter().enumerate() {
            unchanged.push(self.terms.eq(now[index], start[index]));
            if self.terms.sort(current) == Sort::Int {
                let step = &valuation.value(&self.terms, iteration.next[index])
                    - &valuation.value(&self.terms, current);
                let amount = self.terms.int(step.clone());
                earlier.insert(current, self.add_scaled(now[index], -1, amount));
                let (change, width) = (
                    self.add_scaled(now[index], -1, start[index]),
                    iteration.widths.get(&current).copied(),
                );
                counters.extend((!step.is_zero()).then_some(Counter { step, change, width }));
            }
        }
        let (is_first, zero) = (self.terms.and(unchanged), self.terms.int(0));
        let mut candidates = Vec::new();
        for condition in self.terms.conjuncts(self.state.guard) {
            let held = self.terms.substitute(condition, &mut earlier);
            candidates.push(self.terms.or([is_first, held]));
        }
        for (index, counter) in counters.iter().enumerate() {
            let (progress, stride) = (
                self.terms.scale(&counter.step, counter.change),
                self.terms.int(counter.step.abs()),
            );
            let rest = self.terms.modulo(counter.change, stride);
            candidates.extend([self.less_or_equal(zero, progress), self.equal_numbers(rest, zero)]);
            for (_, other_counter) in
                counters.iter().enumerate().filter(|(other, _)| *other != index)
            {
                let own = self.terms.scale(&other_counter.step, counter.change);
                let difference = self.add_scaled(own, -&counter.step, other_counter.change);
                let is_proportional = self.equal_numbers(difference, zero);
                candidates.push(is_proportional);
                if let Some(width) = counter.width {
                    let jump = if counter.step.is_positive() {
                        -&power_of_two(width)
                    } else {
                        power_of_two(width)
                    };
                    let jump = self.terms.int(&jump * &other_counter.step);
                    let has_wrapped = self.equal_numbers(difference, jump);
                    candidates.push(self.terms.or([is_proportional, has_wrapped]));
                }
            }
        }
        candidates
    }
}
